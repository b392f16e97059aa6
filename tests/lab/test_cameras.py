"""Cameras as they are: least exposures, black levels, and fewer bits than they claim."""

import sys
from functools import cache

import numpy as np
import pytest

from photelm import PhotelmError, check, fit, record, run
from photelm.data import load_dataset
from photelm.lab import BenchFile, open_station, station
from photelm.lab.bit_depth import find_depth
from photelm.lab.darks import dark_frame
from photelm.lab.station import random_patterns
from photelm.lab.timing import measure_timing
from photelm.lab.virtual import VirtualClock
from photelm.studies.bench.matching import recording_scores

from support import BENCH_RIG

DIGITS = load_dataset("digits")

# A bench that shares no code with the virtual one. Its two classes meet in a file beside theirs.
TABLE = """
import numpy as np
rng = np.random.default_rng(0)
mixing = (rng.normal(size=(400, 256)) + 1j * rng.normal(size=(400, 256))) / 22.6
light = np.zeros((20, 20))
offsets = 100 + 6 * rng.normal(size=(20, 20))
"""
DEVICES = """
import numpy as np
import optical_table as table

class Panel:
    shape, bit_depth = (80, 100), 8
    def show(self, gray):
        field = np.exp(2j * np.pi * gray[8:72:4, 18:82:4].ravel() / 210)
        table.light = np.abs(table.mixing @ field).reshape(20, 20) ** 2
    def close(self): pass

class Camera:
    shape, bit_depth = (20, 20), 16
    def __init__(self, top=4095, shift=0, least=2e-4, rate=4e6, habit="clamps", stuck=None):
        vars(self).update(top=top, shift=shift, least=least, rate=rate, habit=habit, stuck=stuck)
    def set_exposure(self, seconds):
        assert seconds >= 1e-6
        if self.habit == "raises" and seconds < self.least:
            raise ValueError("out of range")
        self.seconds = max(seconds, self.least)
        return seconds if self.habit == "hides" else self.seconds
    def grab(self):
        mean = table.light * self.rate * self.seconds
        counts = table.offsets + mean + np.sqrt(mean / 8 + 1) * table.rng.normal(size=self.shape)
        counts[3, 4] = self.stuck or counts[3, 4]
        return np.clip(np.rint(counts), 0, self.top).astype(np.uint16) << self.shift
    def close(self): pass

class Automatic(Camera):
    # Steers its gain or its exposure toward a mean count, by `speed` of the way in each frame.
    def __init__(self, steers, speed):
        super().__init__(least=1e-6)
        vars(self).update(steers=steers, speed=speed, gain=1.0)
    def grab(self):
        mean = table.light * self.rate * (2e-4 if self.steers == "exposure" else self.seconds)
        counts = self.gain * (mean + np.sqrt(mean / 8 + 1) * table.rng.normal(size=self.shape))
        wanted = self.gain * (700 / max(counts.mean(), 1)) ** self.speed
        self.gain = np.clip(wanted, 1 if self.steers == "gain" else 0.01, 16)
        return np.clip(np.rint(table.offsets + counts), 0, self.top).astype(np.uint16)

class Defective(Camera):
    def __init__(self, share):
        super().__init__(least=1e-6)
        self.defects = np.random.default_rng(1).permutation(400)[: round(400 * share)]
    def grab(self):
        counts = super().grab()
        counts.flat[self.defects] = self.top
        return counts
"""


@pytest.fixture
def own_bench(tmp_path, monkeypatch):
    (tmp_path / "optical_table.py").write_text(TABLE)
    (tmp_path / "devices.py").write_text(DEVICES)
    monkeypatch.setattr(station, "Clock", VirtualClock)

    def bench(settings=None, **options):
        camera = {"driver": "devices.py:Camera", "options": options} | (settings or {})
        return BenchFile.model_validate({"slm": {"driver": "devices.py:Panel"}, "camera": camera, "folder": tmp_path})

    yield bench
    sys.modules.pop("optical_table", None)


def virtual(**faults):
    return BenchFile.model_validate({"virtual": faults})


@cache
def simulated_model(bits):
    return run(DIGITS, BENCH_RIG.with_settings({"camera.bit_depth": bits})).model


def ready(opened):
    measure_timing(opened, random_patterns(opened, 6))
    return opened


@pytest.mark.parametrize("alignment", ["left", "right"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_bits_in_16_are_found_in_bounded_bench_time(bits, alignment):
    with open_station(virtual(bits_in_16=bits, alignment=alignment, black_level=16), BENCH_RIG) as opened:
        frames = ready(opened).expose(random_patterns(opened, 6))
        assert opened.camera.bit_depth == bits and opened.clock.now() < 60
        assert 0.005 < np.mean(frames == 2**bits - 1) < 0.02


@pytest.mark.parametrize(
    ("options", "bits"),
    [
        ({"top": 4094}, 12),
        ({"top": 1023, "shift": 6, "rate": 5e5}, 10),
        ({"top": 16383, "rate": 3e4, "stuck": 1023}, 14),
    ],
)
def test_odd_clipping_and_stuck_pixels_do_not_mislead(own_bench, options, bits):
    with open_station(own_bench(**options), BENCH_RIG) as opened:
        assert ready(opened).expose(random_patterns(opened, 6)).max() == 2**bits - 1 == opened.camera.max_count


def test_a_depth_that_cannot_be_seen_is_asked_for(own_bench):
    with open_station(own_bench(rate=200), BENCH_RIG) as opened, pytest.raises(PhotelmError, match="set bit_depth"):
        ready(opened)
    with open_station(own_bench({"bit_depth": 12}, rate=200), BENCH_RIG) as opened:
        assert ready(opened).exposure == 1 and opened.camera.bit_depth == 12
    with pytest.raises(PhotelmError, match="fills 12 bits"), open_station(own_bench({"bit_depth": 10}), BENCH_RIG):
        pass


@pytest.mark.parametrize("habit", ["clamps", "raises", "hides"])
def test_the_dark_frame_is_the_sensors_own_pattern(own_bench, habit):
    with open_station(own_bench(habit=habit), BENCH_RIG) as opened:
        errors = dark_frame(ready(opened)) - sys.modules["optical_table"].offsets
    # The least exposure's frame is 800 counts above it, and the offsets differ by 6.
    assert abs(errors.mean()) < 2 and errors.std() < 6.5


def test_the_dark_frame_finds_a_fixed_pattern_where_short_exposures_allow(own_bench):
    with open_station(own_bench(least=1e-6), BENCH_RIG) as opened:
        assert np.std(dark_frame(ready(opened)) - sys.modules["optical_table"].offsets) < 3.3


@pytest.mark.parametrize(("power", "message"), [("1 mW", "least exposure of 200 us"), ("0.01 pW", "is dark")])
def test_light_beyond_the_cameras_range_is_told_quickly(power, message):
    with open_station(virtual(least_exposure=2e-4), BENCH_RIG.with_settings({"laser.power": power})) as opened:
        with pytest.raises(PhotelmError, match=message):
            ready(opened)
        assert opened.clock.now() < 30


@pytest.mark.parametrize(
    "faults",
    [
        {"least_exposure": 1.65e-4},  # just above the exposure that this rig asks for
        {"least_exposure": 1e-4, "exposure_step": 7e-5, "black_level": 12, "flicker": 0.01},
        {"bits_in_16": 12},
        {"stale": 0.3, "lag": 1, "least_exposure": 1.65e-4},
    ],
    ids=str,
)
def test_no_false_alarm_and_a_simulated_model_holds(tmp_path, faults):
    recording = record(DIGITS, BENCH_RIG, bench=virtual(**faults), out=tmp_path, samples=300)
    assert not any("drifted" in note or ("power" in note and "flicker" not in faults) for note in recording.notes())
    assert np.abs(recording["darks"][:] - faults.get("black_level", 0)).mean() < 0.5
    model = simulated_model(faults.get("bits_in_16", 8))
    assert np.mean(model.readout.decide(recording_scores(model, recording)) == recording.column("targets")) > 0.97


def test_record_then_fit_on_ones_own_devices(own_bench, tmp_path):
    recording = record(DIGITS, BENCH_RIG, bench=own_bench(habit="raises"), out=tmp_path / "recording", samples=600)
    assert recording.notes() == recording.facts["notes"]
    assert fit(recording.path).score.value > 0.93


def test_zero_bits_at_the_bottom_alone_prove_no_depth():
    frames = [np.arange(256).reshape(16, 16) << 2] * 3  # 10 bits in steps of four, or 14 that stay dim
    assert not find_depth(frames, 16, None).is_certain


@pytest.mark.parametrize("speed", [1, 0.05])
@pytest.mark.parametrize("steers", ["gain", "exposure"])
def test_a_camera_that_adjusts_itself_is_refused(own_bench, tmp_path, steers, speed):
    bench = own_bench({"driver": "devices.py:Automatic", "bit_depth": 12}, steers=steers, speed=speed)
    assert "automatic gain" in check(bench=bench, rig=BENCH_RIG, seconds=1).failure
    with pytest.raises(PhotelmError, match="automatic gain"):
        record(DIGITS, BENCH_RIG, bench=bench, out=tmp_path / "recording", samples=64)


@pytest.mark.parametrize("habit", ["clamps", "raises", "hides"])
def test_a_least_exposure_is_no_automatic_control(own_bench, habit):
    assert check(bench=own_bench(habit=habit), rig=BENCH_RIG, seconds=1).failure is None


@pytest.mark.parametrize("share", [0.005, 0.02, 0.2])
def test_many_stuck_pixels_are_named(own_bench, share):
    bench = own_bench({"driver": "devices.py:Defective"}, share=share)
    failure = check(bench=bench, rig=BENCH_RIG, seconds=1).failure
    assert failure is None if share < 0.01 else f"{share:.1%} of the camera's pixels seem stuck" in failure
    if failure:  # one of the remedies
        assert check(bench=bench, rig=BENCH_RIG, settings={"camera.exposure": 2e-4}, seconds=1).failure is None
