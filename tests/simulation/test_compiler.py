import numpy as np
import pytest

from photelm.optics.engine.products import DenseOnReals, ThreeProductDense
from photelm.rig import Rig
from photelm.simulation import Reference

from support import SMALL, fourier_lens, gap, patterns, relative_error, simulator

FIBER = {"fiber.core_diameter": "20 um", "fiber.launch_focal_length": "2 mm"}
PIXEL_MASK = {"embedding.kind": "noise", "embedding.block": 1, "embedding.blur": 2}
CASES = {
    "separable": ("free-space", {}, "separable"),
    "round iris": ("free-space", {"iris.shape": "round"}, "dense"),
    "round iris, staged": ("free-space", {"iris.shape": "round"}, "staged"),
    "pixel mask": ("free-space", PIXEL_MASK, "dense"),
    "fourier mask": ("free-space", PIXEL_MASK | {"embedding.kind": "fourier"}, None),
    "few gray levels": ("free-space", {"slm.gray_levels": 4}, None),
    "gaussian beam": ("free-space", {"laser.profile": "gaussian", "laser.field_stop": False}, None),
    "lens with a rim": ("free-space", {"relay-out.diameter": "1 mm"}, None),
    "thin": ("fiber", FIBER, "thin"),
    "dense fiber": ("fiber", FIBER, "dense"),
    "unmixed fiber": ("fiber", FIBER | {"fiber.mixing": "none"}, None),
    "amplitude": ("fiber", FIBER | {"slm.encoding": "amplitude"}, None),
    "complex": ("fiber", FIBER | {"slm.encoding": "complex"} | PIXEL_MASK, None),
    "two layers": ("scattering", {"diffuser.layers": 2, "diffuser.diameter": "1 mm"}, None),
}


@pytest.mark.parametrize(("preset", "settings", "form"), CASES.values(), ids=CASES)
def test_compiled_optics_equals_plain_propagation(preset, settings, form):
    bench = simulator(Rig.load(preset).with_settings(SMALL | settings), (7, 6), form=form)
    shown = patterns(3, (7, 6))
    assert form in (None, bench.optics.operator.form)
    assert relative_error(bench.optics(shown), bench.optics.reference.power(shown)) < 3e-3


@pytest.mark.parametrize("preset", ["dmd", "ground-glass"])
def test_fine_speckle_is_read_by_few_real_modes_of_each_pixel(preset):
    bench = simulator(Rig.load(preset), (7, 7), form="dense")
    shown, (rows, *_) = patterns(3, (7, 7)), bench.optics.operator.sensor.matrices
    assert np.isrealobj(rows) and len(rows) < 3.5 * 64
    found, expected = bench.optics(shown), bench.optics.reference.power(shown)
    assert relative_error(found, expected) < 2e-3
    assert found.sum() == pytest.approx(expected.sum(), rel=5e-4)


def test_a_product_for_real_fields_takes_complex_ones_too():
    matrix, fields = (np.random.default_rng(0).normal(size=(rows, 40)).astype("f4").view("c8") for rows in (20, 3))
    for own in (fields, fields.real.astype("c8")):
        assert relative_error(DenseOnReals(matrix, (4, 5))(own).reshape(3, 20), own @ matrix) < 1e-6


@pytest.mark.parametrize("preset", ["free-space", "fiber", "scattering"])
def test_finer_sampling_leaves_a_presets_features_unchanged(preset):
    rig, shown = Rig.load(preset), patterns(2, (28, 28))
    compiled = simulator(rig, (28, 28)).optics(shown)
    finer = Reference(rig.with_settings({"sampling": 2}).built(0), (28, 28)).power(shown)
    assert relative_error(compiled, finer) < 5e-3  # the shot noise of a full well is 6e-3


SMALL_FIBER = {"core_diameter": 15e-6, "na": 0.15, "launch_focal_length": 1e-3}


def random_element(rng):
    return rng.choice(
        [
            gap(10 ** rng.uniform(-4, -1)),
            {"kind": "lens", "focal_length": rng.choice([-1, 1]) * rng.uniform(0.05, 0.3)},
            {"kind": "iris", "diameter": rng.uniform(0.1e-3, 0.6e-3), "shape": rng.choice(["round", "square"])},
            {"kind": "polarizer", "angle": rng.uniform(0, 1)},
            {"kind": "scattering", "angle": 0.005, "diameter": 0.6e-3},
            {"kind": "fiber", "mixing": rng.uniform(0, 1), "bend": 0.01, "launch_tilt": [0.05, 0]} | SMALL_FIBER,
            {"kind": "fiber-loop", "gap": rng.uniform(0, 1e-4), "split": rng.uniform(0.3, 0.9)} | SMALL_FIBER,
        ]
    )


@pytest.mark.parametrize("seed", range(24))
def test_no_random_rig_gains_power(seed):
    rng = np.random.default_rng(seed)
    rig = {
        "slm": {"active_area": [16, 16], "pixel_pitch": 16e-6, "unmodulated": rng.uniform(0, 0.1)},
        "laser": {"diameter": 250e-6, "linewidth": rng.choice([0, 3e7])},
        "elements": [random_element(rng) for _ in range(3)],
        "camera": {"pixels": [24, 24], "pixel_pitch": 20e-6},
    }
    if sum(element["kind"] == "fiber-loop" for element in rig["elements"]) > 1:
        rig["laser"]["linewidth"] = 0  # their round trips would multiply past the limit
    bench, shown = simulator(rig), patterns(2)
    left = [1, *bench.optics.reference.light_budget(shown).values()]
    assert np.diff(left).max() <= 2e-3
    assert bench.optics(shown).sum() / 2 <= min(left) * 1.005


def test_a_lossless_relay_delivers_all_the_light():
    rig = {
        "laser": {"profile": "gaussian", "diameter": 0.2e-3},
        "slm": {"active_area": [64, 64]},
        "elements": [*fourier_lens(0.1), *fourier_lens(0.05)],
    }
    assert simulator(rig).optics(patterns(1)).sum() == pytest.approx(1, abs=2e-3)


def test_three_real_products_make_a_complex_one():
    rng = np.random.default_rng(0)
    matrix, fields = (rng.normal(size=(*shape, 2)) @ [1, 1j] for shape in ((300, 20), (5, 1, 15, 20)))
    product = ThreeProductDense(matrix.astype("c8"), (4, 5), matrix[0].astype("c8"))(fields.astype("c8"))
    assert relative_error(product.reshape(5, 20), fields.reshape(5, 300) @ matrix + matrix[0]) < 1e-6
