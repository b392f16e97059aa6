"""A mirror array on the bench: recording, bit planes, and ViALUX's driver."""

import csv
import io
import sys
import types
import zipfile

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import photelm
from photelm.common.errors import PhotelmError
from photelm.lab import BenchFile
from photelm.lab.alp import AlpDisplay
from photelm.lab.virtual import VirtualDisplay
from photelm.lab.writer import Writer
from photelm.rig import Rig
from photelm.simulation import Reference

SMALL = {"slm.pixels": [41, 48], "slm.active_area": [32, 32], "glass.diameter": 3e-4, "glass.distance": 4e-3}
RIG = Rig.load("dmd").with_settings(SMALL | {"camera.pixels": [12, 12], "laser.power": 2e-6, "iris.diameter": 3e-3})
DIGITS = load_digits()
DATA = DIGITS.images[:300], DIGITS.target[:300]


def test_a_recording_scores_as_the_simulation_and_exports_what_was_shown(tmp_path, monkeypatch):
    shown, show = set(), VirtualDisplay.show
    monkeypatch.setattr(VirtualDisplay, "show", lambda self, gray: (shown.add(gray.tobytes()), show(self, gray)))
    recording = photelm.record(DATA, RIG, bench="virtual", out=tmp_path / "recording")
    fitted, simulated = photelm.fit(recording), photelm.run(DATA, RIG)
    assert fitted.model.setup.rig.slm == simulated.model.front.rig.slm
    assert fitted.metrics["accuracy"] == pytest.approx(simulated.metrics["accuracy"], abs=0.05)
    assert fitted.metrics["accuracy"] > 0.85

    with zipfile.ZipFile(photelm.export(recording, out=tmp_path / "planes.zip")) as archive:
        rows = list(csv.DictReader(io.StringIO(archive.read("patterns.csv").decode())))
        images = {name: np.array(Image.open(archive.open(name))) for name in archive.namelist()[:-1]}
    assert (len(images), sorted(int(row["sample"]) for row in rows)) == (13, list(range(300)))
    for row in rows:
        channel, bit = divmod(int(row["plane"]), 8)
        assert (images[row["image"]][..., "RGB".index("GRB"[channel])] >> bit & 1).tobytes() in shown
        assert row["bit"] == f"{'GRB'[channel]}{bit}"


def test_a_display_gets_black_and_white_alone():
    frames = []
    display = types.SimpleNamespace(shape=(41, 48), bit_depth=8, phase_sign=-1, show=frames.append)
    writer = Writer(display, RIG.with_arrays({"embedding/mask": np.zeros((1, 1))}), BenchFile())
    writer.write(writer.hologram(np.eye(4)))
    assert np.array_equal(frames[0][4:36, 8:40], 255 * np.kron(np.eye(4), np.ones((8, 8))))
    assert frames[0].sum() == 255 * 4 * 64


class FakeAlp:
    """A controller that refuses to be changed while it runs."""

    nSizeY, nSizeX = 41, 48

    def __init__(self, **options):
        self.options, self.uploads, self.controls, self.lit = options, 0, {}, None

    def __getattr__(self, name):
        assert name in ("Initialize", "SetTiming", "FreeSeq", "Free")
        assert self.lit is None
        return lambda *arguments, **options: None

    def SeqAlloc(self, nbImg, bitDepth):
        self.controls = {"first": 0, "last": nbImg - 1}
        return bitDepth

    def SeqPut(self, data, sequence):
        self.uploads, self.memory = self.uploads + 1, data.reshape(-1, 41, 48) >> 7

    def SeqControl(self, name, value, sequence):
        self.controls[name] = value
        assert self.lit is None
        assert self.controls["first"] <= self.controls["last"]

    def Halt(self):
        self.lit = None

    def Run(self, sequence, loop):
        (self.lit,) = self.memory[self.controls["first"] : self.controls["last"] + 1]


def test_a_block_is_uploaded_once_and_each_pattern_selected(monkeypatch):
    names = {"ALP_FIRSTFRAME": "first", "ALP_LASTFRAME": "last", "ALP_BIN_MODE": "mode", "ALP_BIN_UNINTERRUPTED": 1}
    monkeypatch.setitem(sys.modules, "ALP4", types.SimpleNamespace(ALP4=FakeAlp, **names))
    display = AlpDisplay()
    writer = Writer(display, RIG.with_arrays({"embedding/mask": np.zeros((1, 1))}), BenchFile())
    patterns = np.random.default_rng(0).random((5, 8, 8))
    writer.preload(patterns)
    for pattern in patterns[[3, 0, 4, 1]]:
        writer.write(writer.hologram(pattern))
        assert np.array_equal(display._device.lit[4:36, 8:40], writer.levels)
    assert display._device.uploads == 1
    display.close()


@pytest.mark.parametrize(("version", "text"), [(4.3, "4.3"), ("4.3", "4.3"), (5, "5.0")])
@pytest.mark.parametrize("folder", ["api", "api/x64", "api/X64/"])
def test_alp4lib_gets_its_version_as_text_and_appends_x64_itself(monkeypatch, version, text, folder):
    monkeypatch.setitem(sys.modules, "ALP4", types.SimpleNamespace(ALP4=FakeAlp))
    assert AlpDisplay(version, folder)._device.options == {"version": text, "libDir": "api"}


def test_mirrors_alone_are_not_trained_but_a_plate_behind_them_is():
    pytest.importorskip("torch")

    with pytest.raises(PhotelmError, match="mirrors are only on or off"):
        photelm.run(DATA, RIG, train_optics=True)
    plate = {"kind": "phase-plate", "pixels": [16, 16], "start": "flat"}
    rig = RIG.with_settings({"elements": [plate, {"kind": "free-space", "distance": 5e-3}]})
    rig = rig.built(0)
    layer = photelm.nn.OpticalLayer(rig, (8, 8))
    (phase,) = layer.parameters()
    patterns = (DATA[0][:3] / 16).astype(np.float32)
    light = layer.light(patterns)
    light.sum().backward()
    plain = Reference(rig, (8, 8)).power(patterns).reshape(3, -1)
    assert np.linalg.norm(light.detach().numpy() - plain) < 0.01 * np.linalg.norm(plain)
    assert phase.grad.abs().max() > 0
