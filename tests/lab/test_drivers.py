"""slmsuite's real drivers, on stand-ins for the vendors' libraries and on Basler's emulator."""

import codecs
import ctypes
import json
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from photelm import PhotelmError
from photelm.lab import BenchFile, open_station, station
from photelm.lab.devices import open_devices
from photelm.lab.slmsuite_devices import SlmsuiteDisplay
from photelm.lab.virtual import VirtualClock
from photelm.lab.writer import Writer
from photelm.rig.catalog import Product

from support import BENCH_RIG

pytest.importorskip("slmsuite")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of vendors' libraries that are not installed

CAMERA = """
class Camera:
    shape, bit_depth = (20, 20), 8
    set_exposure = grab = close = lambda *_: 1e-3
"""


def bench_with(tmp_path, driver, **slm):
    (tmp_path / "camera.py").write_text(CAMERA)
    devices = {"slm": {"driver": f"slmsuite:{driver}"} | slm, "camera": {"driver": "camera.py:Camera"}}
    return BenchFile.model_validate(devices | {"folder": tmp_path})


class SantecLibrary:
    USHORT = ctypes.c_ushort
    SLM_STATUS_DICT = {0: ("SLM_OK", "")}  # noqa: RUF012
    SLM_DRIVEBOARD_ERROR = SLM_OPTIONBOARD_ERROR = {}  # noqa: RUF012

    def __init__(self):
        self.nm, self.calls = 532, []

    def __getattr__(self, name):
        if not name.startswith("SLM_"):
            raise AttributeError(name)
        return lambda *_: self.calls.append(name) or 0

    def SLM_Ctrl_ReadWL(self, number, nm, phase):
        nm.value, phase.value = self.nm, 200
        return 0

    def SLM_Ctrl_WriteWL(self, number, nm, phase):
        self.nm = nm.value
        return 0

    def SLM_Disp_Info2(self, number, width, height, name):
        width.value, height.value, name.value = 100, 80, b"LCOS-SLM,SOC,8001,2018021001"
        return 0

    def SLM_Disp_Data(self, number, width, height, flags, data):
        self.shown = np.frombuffer(data, np.uint16).reshape(height, width).copy()
        return 0


@pytest.fixture
def santec(monkeypatch):
    from slmsuite.hardware.slms import santec

    def windows_codec(name):
        return codecs.lookup("ascii") if name == "mbcs" else None

    codecs.register(windows_codec)
    monkeypatch.setattr(santec, "slm_funcs", SantecLibrary())
    yield santec.slm_funcs
    codecs.unregister(windows_codec)


@pytest.mark.parametrize("nm", [532, 633, 1001, 1023, 1550])
def test_a_santec_at_the_rigs_wavelength_is_left_alone(tmp_path, santec, nm):
    santec.nm = nm
    with open_devices(bench_with(tmp_path, "santec"), nm * 1e-9) as (display, _):
        display.show(np.arange(8000).reshape(80, 100) % 1024)
    assert santec.nm == nm and "SLM_Ctrl_WriteAW" not in santec.calls
    assert display.phase_sign == -1 and santec.shown[10, 23] == 1023


@pytest.mark.parametrize("options", [{}, {"wav_um": 0.633}, {"wav_design_um": 0.8}])
def test_a_santec_is_reprogrammed_only_on_request(tmp_path, santec, options):
    bench = bench_with(tmp_path, "santec", options=options)
    with pytest.raises(PhotelmError, match=r"532 nm.*allow_permanent_writes.*0\.5321"), open_devices(bench, 633e-9):
        pass
    assert santec.nm == 532 and "SLM_Ctrl_WriteAW" not in santec.calls and santec.calls[-1] == "SLM_Ctrl_Close"
    with open_devices(bench_with(tmp_path, "santec", options={"wav_design_um": 0.5321}), 633e-9):
        assert santec.nm == 532
    with open_devices(bench_with(tmp_path, "santec", allow_permanent_writes=True), 633e-9):
        assert santec.nm == 633 and "SLM_Ctrl_WriteAW" in santec.calls


def test_a_santec_inside_ones_own_class_is_guarded_too(tmp_path, santec):
    (tmp_path / "own.py").write_text("from slmsuite.hardware.slms.santec import Santec\ndef make(): return Santec()")
    bench = bench_with(tmp_path, "santec").model_dump()
    bench["slm"]["driver"] = "own.py:make"
    with pytest.raises(PhotelmError, match="1000 nm"), open_devices(BenchFile.model_validate(bench), 532e-9):
        pass
    assert santec.nm == 532


@pytest.mark.parametrize("ending", ["\r\n", ",\n"])
def test_santecs_flatness_file_is_added_as_its_driver_would(tmp_path, santec, ending):
    levels = np.random.default_rng(0).integers(1024, size=(80, 100))
    rows = [["Y/X", *range(100)], *([number, *row] for number, row in enumerate(levels))]
    (tmp_path / "flat.csv").write_bytes("".join(",".join(map(str, row)) + ending for row in rows).encode())
    rig = BENCH_RIG.with_settings({"slm.gray_levels": 1024, "embedding.kind": "none"})
    with open_station(bench_with(tmp_path, "santec", flatness="flat.csv"), rig) as opened:
        opened.writer.write(opened.writer.blank)
    assert np.array_equal(santec.shown, levels)


def test_the_catalogs_santec_is_sent_all_of_its_10_bits(tmp_path, santec):
    rig = Product.load("slm", "santec-slm-200").put_into(BENCH_RIG).with_settings({"slm.pixels": [80, 100]})
    with open_station(bench_with(tmp_path, "santec"), rig) as opened:
        assert sorted(opened.writer.table) == list(range(1024))


def test_a_hamamatsu_is_not_switched_from_dvi(tmp_path, monkeypatch):
    from slmsuite.hardware.slms import hamamatsu

    library = MagicMock()
    for name in ("Open_Dev", "Check_HeadSerial", "Mode_Check", "Close_Dev"):
        getattr(library, name).return_value = 1  # success; the mode stays 0, which is DVI
    monkeypatch.setattr(hamamatsu, "Lcoslib", library)
    with (
        pytest.raises(PhotelmError, match=r"DVI.*allow_permanent"),
        open_devices(bench_with(tmp_path, "hamamatsu"), 1e-6),
    ):
        pass
    assert not library.Mode_Select.called and not library.Reboot.called


def test_a_holoeye_is_told_the_wavelength(tmp_path, monkeypatch):
    from slmsuite.hardware.slms import holoeye

    sdk = MagicMock()
    panel = sdk.SLM.Init()
    panel.width_px.return_value, panel.height_px.return_value, panel.pixelsize_um.return_value = 100, 80, 8
    monkeypatch.setattr(holoeye, "HEDS", sdk)
    monkeypatch.setattr(holoeye.Holoeye, "_handle_error", lambda *_: None)
    monkeypatch.setattr(holoeye, "heds_types", MagicMock(), raising=False)
    with open_devices(bench_with(tmp_path, "holoeye"), 633e-9):
        assert panel.setWavelength.call_args.args[0] == pytest.approx(633)


def test_a_mirror_array_rises_in_phase_by_its_uneven_levels(monkeypatch):
    pytest.importorskip("yaml")
    from slmsuite.hardware.slms import slm, texasinstruments

    def without_a_window(self, number, slm_resolution, **options):
        self.display_number = number
        slm.SLM.__init__(self, slm_resolution, gpu=False, **options)
        self.display_shape, self.window = (160, 200), None
        self._window_thread = MagicMock()

    model = texasinstruments.PLM.load_model_config("p67") | {"shape": (80, 100)}
    monkeypatch.setattr(texasinstruments.PLM, "load_model_config", staticmethod(lambda _: model))
    monkeypatch.setattr(texasinstruments, "_WindowThread", SimpleNamespace(wait=lambda _: None))
    monkeypatch.setattr(texasinstruments.ScreenMirrored, "__init__", without_a_window)
    monkeypatch.setattr(texasinstruments.PLM, "_set_phase_hw", lambda self, display: None)
    monkeypatch.setattr(texasinstruments.PLM, "close", lambda self: None)
    mirrors = texasinstruments.PLM("p67", 1)
    display = SlmsuiteDisplay(mirrors)
    rig = BENCH_RIG.with_settings({"slm.gray_levels": 16})
    writer = Writer(display, rig.built(0), BenchFile())
    writer.write(writer.blank)
    errors = np.angle(np.exp(1j * (mirrors.phase[8:72, 18:82] - 2 * np.pi * writer.blank / 16)))
    assert display.phase_sign == 1
    assert np.abs(errors).max() <= np.pi * np.diff([*display.turns, 1]).max()


@pytest.fixture
def emulator(monkeypatch):
    """A bench file for Basler's emulator. Only its transport layer is asked for cameras."""
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    pylon = pytest.importorskip("pypylon.pylon")
    from slmsuite.hardware.cameras.basler import Basler

    monkeypatch.setattr(Basler, "sdk", pylon.TlFactory.GetInstance().CreateTl("BaslerCamEmu"))
    monkeypatch.setattr(station, "Clock", VirtualClock)  # a simulated SLM needs no time to settle
    return (
        '[slm]\ndriver = "slmsuite:simulated"\noptions = { resolution = [100, 80] }\n'
        '[camera]\ndriver = "slmsuite:basler"\noptions = { serial = "0815-0000" }\nlongest_exposure = "20 ms"\n'
    )


def test_check_comes_to_its_verdict_on_baslers_emulator(photelm, emulator, tmp_path):
    (tmp_path / "bench.toml").write_text(emulator)
    (tmp_path / "rig.toml").write_text(BENCH_RIG.to_toml())
    told = photelm("check", "--bench", "bench.toml", "--rig", "rig.toml", "--out", "c", fails=True)
    assert "do not record yet" in told.err and "do not follow the SLM" in told.err
    assert json.loads((tmp_path / "c/result.json").read_text())["findings"][0]["verdict"] == "bad"
    assert "do not follow the SLM" in (tmp_path / "c/report.html").read_text(encoding="utf-8")


def test_an_exposure_that_the_basler_refuses_becomes_its_least(emulator, tmp_path):
    (tmp_path / "bench.toml").write_text(emulator + 'least_exposure = "1 ns"')
    with open_station(BenchFile.load(tmp_path / "bench.toml"), BENCH_RIG) as opened:
        opened.exposure = 1e-9
        assert opened.exposure == pytest.approx(opened.sensor._camera.cam.ExposureTime.Min * 1e-6, rel=0.06)


@pytest.mark.parametrize("bits", [10, 12])
def test_a_basler_tells_its_depth_by_its_pixel_format(emulator, tmp_path, bits):
    (tmp_path / "own.py").write_text(
        "from slmsuite.hardware.cameras.basler import Basler\n"
        "def camera(serial):\n"
        "    opened = Basler(serial)\n"
        f"    opened.cam.PixelFormat.Value = 'Mono{bits}'\n"
        "    opened.bitdepth = opened.get_adc_bitdepth()\n"
        "    return opened\n"
    )
    text = emulator.replace("slmsuite:basler", "own.py:camera").replace("20 ms", "100 us")
    (tmp_path / "bench.toml").write_text(text)
    with open_station(BenchFile.load(tmp_path / "bench.toml"), BENCH_RIG) as opened:
        assert opened.sensor._camera.bitdepth == 16 and opened.camera.bit_depth == bits
        assert 2 ** (bits - 1) < opened.grab(whole=True).max() < 2**bits
