import numpy as np
import pytest
from PIL import Image

from photelm import PhotelmError, Rig
from photelm.lab import BenchFile, open_station
from photelm.lab.bench_file import Faults
from photelm.lab.calibration import phase_response
from photelm.lab.slmsuite_devices import SlmsuiteDisplay, SlmsuiteSensor, driver_class
from photelm.lab.writer import read_number_table

from support import BENCH_RIG, data_path, patterns, relative_error, simulator

OWN_DEVICES = """
import numpy as np

class Panel:
    shape, bit_depth, closed = (80, 100), 8, False
    def show(self, gray): self.gray = gray
    def close(self): self.closed = True

class Camera:
    shape = (40, 50)
    def __init__(self, bit_depth=8): self.bit_depth = bit_depth
    def set_exposure(self, seconds): return seconds
    def grab(self): return np.resize(np.array([0, 16, 65520] if self.bit_depth > 8 else [1], np.uint16), self.shape)
    def close(self): pass
"""


def own_bench(tmp_path, slm="", camera=""):
    (tmp_path / "mine.py").write_text(OWN_DEVICES)
    text = f'[slm]\ndriver = "mine.py:Panel"\n{slm}\n[camera]\ndriver = "mine.py:Camera"\n{camera}'
    (tmp_path / "bench.toml").write_text(text)
    return BenchFile.load(tmp_path / "bench.toml")


@pytest.mark.parametrize("settings", [{}, {"laser.field_stop": False, "slm.carrier_period": 4}])
def test_the_virtual_bench_sees_what_the_simulator_does(settings):
    rig, shown = BENCH_RIG.with_settings(settings | {"camera.exposure": 1e-4}), patterns(3, (8, 8))
    with open_station(BenchFile(), rig) as station:
        station.exposure = 1e-4
        assert relative_error(station.expose(shown), simulator(rig, (8, 8)).expose(shown, np.arange(3))) < 0.03


def test_corrections_are_applied_once(tmp_path):
    Image.fromarray(np.full((80, 100), 64, np.uint8)).save(tmp_path / "flat.bmp")
    (tmp_path / "half.lut").write_text("".join(f"{level} {level // 2}\r\n" for level in range(256)))
    rig = BENCH_RIG.with_settings({"slm.gray_levels": 256, "embedding.kind": "none", "slm.phase_depth": "1 pi"})
    with open_station(own_bench(tmp_path, 'lut = "half.lut"\nflatness = "flat.bmp"'), rig) as station:
        writer = station.writer
        writer.write(writer.hologram(np.ones((1, 1))))
        first = writer._display.gray
        writer.write(writer.levels)
    assert (first[0, 0], first[40, 50]) == (32, 96)
    assert np.array_equal(writer._display.gray, first) and writer._display.closed


@pytest.mark.parametrize("claimed", [12, 16])
def test_twelve_bits_at_the_top_of_sixteen_are_known_to_saturate(tmp_path, claimed):
    with open_station(own_bench(tmp_path, camera=f"options.bit_depth = {claimed}"), BENCH_RIG) as station:
        assert np.unique(station.grab()).tolist() == [0, 1, station.camera.max_count] == [0, 1, 4095]


def test_a_rig_that_does_not_fit_the_devices_is_refused(tmp_path):
    with pytest.raises(PhotelmError, match=r"\[80, 100\] pixels"), open_station(own_bench(tmp_path), Rig()):
        pass


def test_the_adapters_through_slmsuites_base_classes(tmp_path):
    slms = pytest.importorskip("slmsuite.hardware.slms.slm")
    from slmsuite.hardware.cameras.camera import Camera

    from photelm.lab import Station
    from photelm.lab.timing import measure_timing
    from photelm.lab.virtual import virtual_bench

    rig = BENCH_RIG.with_settings({"slm.gray_levels": 256, "camera.pixels": [20, 24]})
    display, sensor, clock = virtual_bench(rig, Faults(lag=2, settling=0.02))

    class Panel(slms.SLM):
        def __init__(self):
            super().__init__((100, 80), gpu=False)

        def _set_phase_hw(self, gray):
            display.show(-gray)  # phase falls with the gray level, as slmsuite has it

        def close(self):
            pass

    class Sensor(Camera):
        def __init__(self):
            self.seconds = 1e-3
            super().__init__((24, 20), averaging=4, exposure_bounds_s=(1e-6, 1))

        def _get_exposure_hw(self):
            return self.seconds

        def _set_exposure_hw(self, seconds):
            self.seconds = sensor.set_exposure(seconds)

        def _get_image_hw(self, timeout_s):
            return sensor.grab()

        def close(self):
            pass

    panel, shown = Panel(), patterns(4, (8, 8))
    station = Station(rig.built(0), BenchFile(), SlmsuiteDisplay(panel), SlmsuiteSensor(Sensor()), clock)
    assert measure_timing(station, shown).lag == 2
    expected = simulator(rig.with_settings({"camera.exposure": station.exposure}), (8, 8)).expose(shown, np.arange(4))
    assert relative_error(station.expose(shown), expected) < 0.03

    panel.set_phase(panel.display.copy())  # slmsuite's own reading of the gray levels that were sent
    ours = np.exp(2j * np.pi * station.writer.levels / 256)
    assert np.exp(1j * panel.phase[8:72, 18:82]) == pytest.approx(ours, abs=1e-5)

    with pytest.raises(PhotelmError, match="Did you mean 'meadowlark'"):
        driver_class("medowlark", "slm")


def test_a_real_diffractive_calibration():
    folder = data_path("measured/slm-calibration")
    phases = phase_response.phases_from_power(read_number_table(folder / "Raw0.csv"))
    assert phases[[0, 166, 210, 238]] / np.pi == pytest.approx([0, 1, 2, 3], abs=0.05)
    assert read_number_table(folder / "lut820_diffractivecalibration.lut")[[0, -1]].tolist() == [727, 4096]


def test_phases_come_back_from_a_gratings_power():
    phases = 2.6 * np.pi * np.linspace(0, 1, 256) ** 1.7
    assert phase_response.phases_from_power(5 + 80 * np.sin(phases / 2) ** 2) == pytest.approx(phases, abs=0.03)
