"""A rig as a layer, used as a PyTorch user would."""

import copy
import io
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

torch = pytest.importorskip("torch")

from torch.utils.checkpoint import checkpoint  # noqa: E402

import photelm  # noqa: E402
from photelm import PhotelmError, Rig  # noqa: E402
from photelm.nn import OpticalLayer  # noqa: E402
from photelm.rig import preset_names  # noqa: E402
from photelm.simulation import Reference, forward  # noqa: E402

from support import BENCH_RIG  # noqa: E402

CELLS = (8, 8)
PATTERNS = 0.2 + 0.6 * torch.rand((3, *CELLS), generator=torch.Generator().manual_seed(0))
SMALL = {"slm.active_area": [48, 48], "camera.pixel_pitch": "60 um", "camera.region_step": 30}
NARROW = {"slm.active_area": [64, 64], "camera.pixels": [160, 160], "camera.features": 64}


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def quick(name):
    """The preset with a thin fiber and a small panel. benchmarks/layer.py takes each as it is."""
    rig = Rig.load(name)
    thin = {f"{own.name}.core_diameter": "15 um" for own in rig.elements if "core_diameter" in dict(own)}
    return rig.with_settings(thin | (NARROW if name == "multimodal" else {}))


@pytest.mark.parametrize("name", [name for name in preset_names() if Rig.load(name).slm.encoding != "field"])
def test_every_preset_gives_the_plain_light_and_its_slope(name):
    rig = quick(name).built(3)
    layer, plain = OpticalLayer(quick(name), CELLS, seed=3).eval(), Reference(rig, CELLS)
    shown = 0.2 + 0.6 * np.random.default_rng(0).random((24 if rig.slm.has_mirrors else 3, *CELLS), np.float32)
    patterns = torch.tensor(shown, requires_grad=True)
    features, truth = layer(patterns), rig.pooling(plain.power(shown))
    assert error((features * layer.unit).detach().numpy(), truth) < 3e-3

    weights = np.random.default_rng(0).normal(size=truth.shape) / float(layer.unit)
    (features * layer.unit * torch.tensor(weights)).sum().backward()
    assert all(parameter.grad.abs().max() > 0 for parameter in layer.parameters())
    # Mirrors and wrapping gratings make the light jump, so only their slope over a wide step means anything.
    jumps = not rig.slm.adds_gray_levels
    change = patterns.grad.sign().numpy() * (0.125 if rig.slm.has_mirrors else 1 / 16 if jumps else 1 / 64)
    up, down = (rig.pooling(plain.power(shown + own)) for own in (change, -change))
    slope = np.sum(weights * (up - down)) / 2
    assert slope == pytest.approx(np.sum(patterns.grad.numpy() * change), rel=0.25 if jumps else 0.03)


def test_only_training_is_noisy_and_the_noise_is_shot_noise():
    layer = OpticalLayer("free-space", CELLS, n_features=256, trainable=False)
    assert not list(layer.parameters())
    shots = layer(PATTERNS[:1].expand(400, *CELLS)).numpy()
    clean = layer.eval()(PATTERNS[:1]).numpy()[0]
    assert np.array_equal(clean, layer(PATTERNS[:1]).numpy()[0])
    assert error(shots.mean(axis=0), clean) < 2e-3
    assert np.mean(shots.var(axis=0) / clean) == pytest.approx(clean.mean() / 2500, rel=0.03)


def test_a_network_learns_on_both_sides_and_its_rig_serves_a_study(tmp_path):
    torch.manual_seed(0)
    digits = load_digits()
    images, labels = torch.tensor(digits.data / 16, dtype=torch.float32), torch.tensor(digits.target)
    nn, layer = torch.nn, OpticalLayer("diffractive", CELLS, settings=SMALL)
    front = nn.Sequential(nn.Linear(64, 64), nn.Sigmoid(), nn.Unflatten(1, CELLS))
    network = nn.Sequential(front, layer, nn.BatchNorm1d(20), nn.Linear(20, 10))
    optimizer, start = torch.optim.Adam(network.parameters(), 0.01), layer.values()["embedding/mask"].detach()
    for _ in range(150):
        rows = torch.randint(1400, (64,))
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(images[rows]), labels[rows]).backward()
        optimizer.step()
    assert (network.eval()(images[1400:]).argmax(1) == labels[1400:]).float().mean() > 0.85
    assert (layer.values()["embedding/mask"] - start).abs().mean() > 0.05

    layer.to_rig().save(tmp_path / "rig.toml")
    rig = Rig.load(tmp_path / "rig.toml")
    assert error(rig.pooling(forward(rig, PATTERNS.numpy())), layer.light(PATTERNS).detach().numpy()) < 3e-3
    assert torch.allclose(OpticalLayer(rig, CELLS).eval()(PATTERNS), layer(PATTERNS), rtol=1e-3)
    assert photelm.run("digits", rig).score.value > 0.5


@pytest.mark.parametrize("name", ["scattering", "dmd"])
def test_a_state_brings_the_whole_realization_and_a_layer_can_be_copied(name):
    first, second = (OpticalLayer(name, CELLS, seed, n_features=64).eval() for seed in (1, 2))
    expected, file = first(PATTERNS), io.BytesIO()
    assert not torch.allclose(second(PATTERNS), expected, rtol=0.1)
    torch.save(torch.nn.Sequential(first).state_dict(), file)
    torch.nn.Sequential(second).load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert torch.allclose(second(PATTERNS), expected, rtol=1e-4, atol=1e-6)
    assert torch.allclose(copy.deepcopy(first).to("cpu").double()(PATTERNS[:, None].double()).float(), expected)
    torch.save(first, io.BytesIO())
    unused_copy = copy.deepcopy(OpticalLayer(name, CELLS, 3, n_features=64).eval())
    unused_copy.load_state_dict(first.state_dict())
    assert torch.allclose(unused_copy(PATTERNS), expected, rtol=1e-4, atol=1e-6)


def test_on_a_bench_the_light_is_measured_and_the_gradient_is_the_twins():
    twin, gradients = OpticalLayer(BENCH_RIG, CELLS).eval(), []
    with OpticalLayer(BENCH_RIG, CELLS, bench="virtual") as layer:
        for own in (layer, twin):
            patterns = PATTERNS.clone().requires_grad_()
            features = own(patterns)
            (features * torch.linspace(-1, 1, features.shape[1]).sign()).sum().backward()
            gradients.append(torch.cat([patterns.grad.ravel(), next(own.parameters()).grad.ravel()]).numpy())
        assert 0.003 < error(layer(PATTERNS).detach().numpy(), features.detach().numpy()) < 0.15
        assert layer.frames_taken >= 6
    assert error(*gradients) < 0.25


@pytest.mark.parametrize(
    ("patterns", "message"), [(torch.rand(2, 64), "Unflatten"), (PATTERNS - 0.5, "Sigmoid"), (PATTERNS * np.nan, "nan")]
)
def test_bad_patterns_are_named(patterns, message):
    with pytest.raises(PhotelmError, match=message):
        OpticalLayer("free-space", CELLS, n_features=64)(patterns)


def test_the_tutorial_comes_out_as_its_text_says():
    found = runpy.run_path(str(Path(__file__).parents[2] / "docs/tutorials/in_a_network.py"))
    assert 0.92 < found["accuracy"] < 1
    assert found["on_bench"] > 0.85


def test_pytorchs_own_tools_change_no_gradient():
    layer, gradients = OpticalLayer("diffractive", CELLS, settings=SMALL, tolerances=True), []
    with torch.inference_mode():
        layer(PATTERNS), layer.eval()(PATTERNS), layer.compiled(5)
    for call in (
        layer.train(),
        torch.autocast("cpu")(layer),
        lambda patterns: checkpoint(layer, patterns, use_reentrant=False),
    ):
        torch.manual_seed(0)
        patterns = PATTERNS.clone().requires_grad_()
        call(patterns).square().sum().backward()
        gradients.append(patterns.grad.numpy())
    assert error(gradients[1], gradients[0]) < 1e-5 > error(gradients[2], gradients[0])
    assert layer.compiled(5).light(patterns, layer.values()).requires_grad


def test_a_bench_follows_the_light_that_training_gathers():
    with OpticalLayer("diffractive", CELLS, settings=SMALL | {"laser.power": "100 nW"}, bench="virtual") as layer:
        optimizer, start = torch.optim.Adam(layer.parameters(), 0.01), layer(PATTERNS)[:, 7].mean().item()
        for _ in range(15):
            optimizer.zero_grad()
            (-layer(PATTERNS)[:, 7].mean()).backward()
            optimizer.step()
        measured, simulated = layer(PATTERNS)[:, 7].mean(), layer.light(PATTERNS)[:, 7].mean() / layer.unit
    assert measured.item() == pytest.approx(simulated.item(), rel=0.1)
    assert measured > 20 * start
