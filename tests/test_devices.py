"""The GPU's code against NumPy: on a GPU if there is one, and otherwise on the CPU under CUDA's rules."""

import numpy as np
import pytest

from photelm import PhotelmError, PhotonicClassifier, Rig, design, forecast, link, run, sweep
from photelm.common.devices import Device, to_numpy
from photelm.optics.parts import noise
from photelm.readout import ReadoutTrainer
from photelm.simulation import choose_exposure

from support import SMALL, blobs, patterns, relative_error, result_in, simulator

torch = pytest.importorskip("torch")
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
    "mirrors": ("dmd", SMALL | {"glass.diameter": "0.4 mm"}),
    "two colors": ("free-space", SMALL | {"laser.bandwidth": "60 nm", "slm.flicker": 0.02, "camera.gamma": 0.8}),
    "scene": ("led", SMALL | {"plate.pixels": [24, 24]}),
    "pulses": ("kerr-fiber", SMALL | {"fiber.core_diameter": "20 um", "laser.peak_power": "0.5 MW"}),
}


@pytest.fixture
def device():
    if torch.cuda.is_available():
        yield "cuda"
        return
    from pretend_gpu import pretended

    with pretended():
        yield "cuda"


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


def test_the_noise_is_the_same(device):
    keys = noise.subkeys(np.arange(5), 3)
    assert np.array_equal(to_numpy(noise.normal(keys, 1001, Device.named(device))), noise.normal(keys, 1001))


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


def test_a_whole_run_and_an_estimator(photelm, device):
    for name in ("cpu", device):
        photelm("run", "digits", "--features", 256, "--random-features", "--device", name, "--out", name)
    assert result_in(device)["metrics"] == pytest.approx(result_in("cpu")["metrics"], abs=0.006)
    photelm("predict", "cpu", "digits", "--device", device, "--out", "p.csv")
    x, y = blobs()
    assert PhotonicClassifier(n_features=64, device=device).fit(x, y).score(x, y) > 0.95


def test_the_pretended_gpu_refuses_what_cuda_does(device):
    there = Device.named(device).put(np.ones(3))
    for wrong in (
        there.numpy,
        lambda: there + torch.ones(3),
        lambda: there * np.ones(3),
        lambda: torch.ones(3)[there > 0],
    ):
        with pytest.raises((TypeError, RuntimeError)):
            wrong()


def test_counting_photons_seldom_waits_for_the_device():
    from pretend_gpu import pretended

    keys, means = noise.subkeys(np.arange(5), 3), np.linspace(0, 40, 5000, dtype=np.float32).reshape(5, -1)
    with pretended() as gpu:
        counts = noise.poisson(keys, Device("cuda").put(means))
        assert 0 < gpu.waits <= 4
        assert np.array_equal(to_numpy(counts), noise.poisson(keys, means))


def test_a_sweep_and_a_design(device):
    data, rig = blobs(200), Rig.load("free-space").with_settings(SMALL)
    ours, theirs = (sweep(data, rig, {"camera.bit_depth": [4, 8]}, device=own) for own in ("cpu", device))
    losses = [[point.score.validation_loss for point in own.points] for own in (ours, theirs)]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
    pytest.importorskip("optuna")
    assert design(data, rig, minutes=0.01, device=device).score.value > 0.95


@pytest.mark.parametrize("reservoir", ["echo", "loop", "delay"])
def test_a_forecast(device, reservoir, tmp_path):
    series = np.sin(np.arange(200) / 3) ** 3 + np.random.default_rng(0).normal(0, 0.02, 200)
    settings = {"fiber.core_diameter": "25 um", "fiber.launch_focal_length": "5 mm"} if reservoir == "loop" else {}
    options = {"reservoir": reservoir, "n_features": 64, "view": "level", "steps": 5, "settings": settings}
    ours, theirs = (forecast(series, device=own, **options) for own in ("cpu", device))
    assert theirs.methods[reservoir].score.value == pytest.approx(ours.methods[reservoir].score.value, rel=0.2)
    theirs.save(tmp_path / "out")


@pytest.mark.parametrize(
    "training", [{}, {"train_alphabet": True, "epochs": 1, "plates": 0, "symbols": 3, "marks": False}]
)
def test_a_link(device, training, tmp_path):
    options = {
        "strehl": 0.6,
        "screens": 40,
        "modes": "-1,0,1",
        "n_features": 16,
        "settings": {"fiber.core_diameter": "25 um"},
    }
    result = link(device=device, **options | training)
    assert result.levels[0].scores["receiver"].mean > 0.6
    result.save(tmp_path / "out")


@pytest.mark.parametrize(("preset", "settings"), [("diffractive", {"slm.active_area": [96, 96]}), RIGS["scene"]])
def test_trained_optics(device, preset, settings):
    result = run(
        blobs(200),
        preset,
        settings=settings,
        n_features=4 if preset == "led" else None,
        train_optics=True,
        epochs=2,
        device=device,
    )
    assert result.score.value > 0.7


def test_an_absent_device_is_an_error():
    with pytest.raises(PhotelmError, match="there is no device cuda:99"):
        PhotonicClassifier(device="cuda:99").fit(*blobs())
