"""The GPU's code against NumPy: on PyTorch's CPU device, and on a GPU if there is one."""

import numpy as np
import pytest

from photelm import PhotelmError, PhotonicClassifier, Rig
from photelm.common.devices import Device, to_numpy
from photelm.optics.parts import noise
from photelm.readout import ReadoutTrainer
from photelm.simulation import choose_exposure

from support import SMALL, blobs, patterns, relative_error, result_in, simulator

torch = pytest.importorskip("torch")
DEVICES = ["torch", *["cuda"] * torch.cuda.is_available()]
FIBER = SMALL | {"fiber.core_diameter": "20 um", "fiber.launch_focal_length": "2 mm"}
RIGS = {
    "separable": ("free-space", SMALL),
    "round beam": ("free-space", SMALL | {"laser.field_stop": False, "iris.shape": "round", "camera.binning": 2}),
    "patches": ("free-space", SMALL | {"camera.binning": 8}),
    "few photons": ("free-space", SMALL | {"camera.full_well": 255, "camera.read_noise": 1}),
    "holograms": ("fiber", FIBER | {"slm.encoding": "complex"}),
    "incoherent loop": ("fiber-loop", FIBER | {"laser.linewidth": 1e8}),
    "mask in the loop": ("fiber-loop-mask", FIBER),
    "two passes": ("multi-pass", {"slm.active_area": [28, 28]}),
    "convolution": ("convolution", {}),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("preset", "settings"), RIGS.values(), ids=RIGS)
def test_light_and_features_agree(device, preset, settings):
    rig, shown, ids = Rig.load(preset).with_settings(settings), patterns(20, (7, 7)), np.arange(20)
    ours, theirs = (simulator(rig, (7, 7), device=Device.named(name)) for name in ("cpu", device))
    assert relative_error(theirs.optics(shown), ours.optics(shown)) < 2e-3
    ours = choose_exposure(ours, shown)[0]
    theirs = theirs.at(ours.exposure)
    features = theirs.features(shown, ids)
    assert isinstance(features, torch.Tensor)
    assert relative_error(to_numpy(features), ours.features(shown, ids)) < 0.01


@pytest.mark.parametrize("device", DEVICES)
def test_the_noise_is_the_same(device):
    keys = noise.subkeys(np.arange(5), 3)
    assert np.array_equal(to_numpy(noise.normal(keys, 1001, Device.named(device))), noise.normal(keys, 1001))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("rows", "width"), [(300, 40), (60, 200), (13_000, 30)], ids=["primal", "dual", "sums"])
@pytest.mark.parametrize("scaling", ["sqrt", "feature", "sample"])
def test_readouts_agree(device, rows, width, scaling):
    x, y = blobs(rows, width)
    x = (x + 20 + np.random.default_rng(1).normal(0, 8, x.shape)).astype(np.float32)
    scores = []
    for own in (Device(), Device.named(device)):
        trainer = ReadoutTrainer(scaling, classes=np.arange(3))
        for block in np.array_split(np.arange(rows), 3):
            trainer.add(own.put(x[block]), y[block])
        scores.append(trainer.finish().scores(own.put(x)))
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_a_whole_run_and_an_estimator(photelm, device):
    for name in ("cpu", device):
        photelm("run", "digits", "--features", 256, "--random-features", "--device", name, "--out", name)
    assert result_in(device)["metrics"] == pytest.approx(result_in("cpu")["metrics"], abs=0.006)
    photelm("predict", "cpu", "digits", "--device", device, "--out", "p.csv")
    x, y = blobs()
    assert PhotonicClassifier(n_features=64, device=device).fit(x, y).score(x, y) > 0.95


def test_an_absent_device_is_an_error():
    with pytest.raises(PhotelmError, match="there is no device cuda:99"):
        PhotonicClassifier(device="cuda:99").fit(*blobs())
