"""Kernels are trained through the saturation of each pixel."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from sklearn.datasets import load_digits  # noqa: E402

from photelm import Rig  # noqa: E402
from photelm.common.devices import Device  # noqa: E402
from photelm.data import Dataset  # noqa: E402
from photelm.evaluation import Inputs, pose_problems  # noqa: E402
from photelm.nn import OpticalLayer  # noqa: E402
from photelm.simulation import Detector, Reference  # noqa: E402
from photelm.training import descent  # noqa: E402
from photelm.training.optics import train_optics  # noqa: E402

CPU = Device("cpu")
SMALL = {"slm.active_area": [64, 64], "fan-out.copies": [3, 2], "fan-out.size": 3, "camera.pixels": [30, 20]}
SMALL |= {"camera.features": 24, "camera.binning": 4, "camera.stride": 4, "camera.saturation": 0.3}
TILED = {"slm.active_area": [64, 192], "fan-out.tiles": 3, "camera.pixels": [30, 84], "fan-out.complex_taps": True}


@pytest.mark.parametrize(("settings", "cells"), [({}, (8, 8)), (TILED, (8, 24))])
def test_the_saturated_sums_are_those_of_the_whole_sensor(settings, cells):
    rig = Rig.load("convolution").with_settings(SMALL | settings).built(0)
    patterns = np.random.default_rng(0).random((5, *cells), np.float32)
    power = Reference(rig, cells).power(patterns)
    ceiling = float(np.quantile(power.reshape(5, -1)[:, rig.pooling.feature_pixels], 0.6))
    optics = OpticalLayer(rig, cells, trainable=False).compiled()
    found = optics.light(CPU.put(patterns), ceiling=ceiling).numpy()
    assert found == pytest.approx(rig.pooling(power.clip(0, ceiling).astype(np.float32)), rel=1e-3)


@pytest.mark.parametrize("least_wide", [10, 10**6])
def test_trained_kernels_gain_and_keep_the_exposure_that_they_were_trained_at(monkeypatch, least_wide):
    monkeypatch.setattr(descent, "_LEAST_WIDE", least_wide)
    monkeypatch.setattr(descent, "_DAMPED", 6)
    digits = load_digits()
    (problem,) = pose_problems(Dataset("digits", digits.images, digits.target, "classification"))
    inputs = Inputs.fit(problem, 0)
    trained = train_optics(Rig.load("convolution").with_settings(SMALL), problem, inputs, epochs=40)
    curve = trained.descent.curve
    assert min(check.loss for check in curve) < 0.85 * curve[0].loss

    patterns = inputs.encoding.patterns(inputs.values(np.arange(50)))
    values = {name: torch.tensor(value) for name, value in trained.descent.values.items()}

    def electrons(rig, values):
        layer = OpticalLayer(rig, (8, 8))
        layer.set_values(values)
        light = layer.light(patterns).detach()
        return float(light.mean()) * Detector(rig, inputs.optics(rig, 0).exposure, 0).electrons_per_share

    assert electrons(trained.rig, {}) == pytest.approx(electrons(trained.untrained, values), rel=0.05)


def test_damping_changes_no_output_and_levels_the_strong_directions(monkeypatch):
    monkeypatch.setattr(descent, "_LEAST_WIDE", 10)
    monkeypatch.setattr(descent, "_DAMPED", 8)
    rng = np.random.default_rng(0)
    x = torch.tensor(rng.standard_normal((200, 30)) + 9 * rng.standard_normal((200, 1)), dtype=torch.float32)
    (problem,) = pose_problems(Dataset("rows", x.numpy(), np.arange(200) % 2, "classification"))
    head = descent._Head(problem, np.arange(200), descent.Learner({}, None, 30, 200, CPU), is_wide=True)
    head._matrix.data.normal_(generator=torch.Generator().manual_seed(0))
    before = head.loss(x, np.arange(200)).item()
    head.damp(x)
    assert head.loss(x, np.arange(200)).item() == pytest.approx(before, rel=1e-3)
    strengths = torch.linalg.svdvals(descent._standardized(x) @ head._scaled(torch.eye(30), head.damping[1]))
    assert strengths[0] == pytest.approx(float(strengths[7]), rel=1e-2)
