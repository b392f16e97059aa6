from pathlib import Path

import numpy as np
import pytest

from photelm import Rig

from support import blobs, result_in

SMALL = ("--rig", "free-space", "--set", "camera.pixels=[12,12]", "--set", "embedding.block=8")


def test_a_search_keeps_its_limits_resumes_and_never_sees_the_test_set(photelm):
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    np.savez("train.npz", X=x, y=np.sin(4 * x[:, 0]) * x[:, 1])
    np.savez("test.npz", X=x[:50], y=np.zeros(50))  # nothing could be learned from these
    command = ("design", "train.npz", "--test", "test.npz", *SMALL, "--photons", 1e7, "--out", "d")
    command += ("--vary", "iris.diameter=2 mm,2.7 mm", "--vary", "to-camera.distance=51 mm:56 mm")
    photelm(*command, "--minutes", 0.01)
    before = result_in("d")["design"]["trials"]
    photelm(*command, "--minutes", 0.06)
    found = result_in("d")["design"]
    assert [trial["settings"] for trial in found["trials"][: len(before)]] == [trial["settings"] for trial in before]
    assert len(found["trials"]) > len(before) and found["loss"] < found["trials"][0]["loss"]
    assert found["loss"] < 0.5 and "slm.phase_depth" in found["tolerances"]

    rig = Rig.load(Path("d/rig.toml"))
    assert rig.elements[3].diameter in (2e-3, 2.7e-3) and 0.051 <= rig.elements[-1].distance <= 0.056
    assert rig.laser.power * rig.camera.exposure / (1.98645e-25 / 532e-9) == pytest.approx(1e7, rel=1e-4)
    assert "other data or limits" in photelm(*command, "--features", 9, fails=True).err


def test_a_misspelled_field_is_refused(photelm):
    np.savez("d.npz", **dict(zip("Xy", blobs(), strict=True)))
    assert "iris.diamter" in photelm("design", "d.npz", "--vary", "iris.diamter=1 mm", fails=True).err
