"""The PyTorch pass against the NumPy one, and its gradients against finite differences of the NumPy one."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from photelm import PhotelmError, Rig  # noqa: E402
from photelm.common.devices import like, phasor  # noqa: E402
from photelm.nn import OpticalLayer  # noqa: E402
from photelm.nn.trainables import with_trainable_mask, with_values  # noqa: E402
from photelm.optics import Element, Trainable  # noqa: E402
from photelm.simulation import Reference  # noqa: E402
from photelm.simulation.panel import MASK  # noqa: E402

CELLS = (6, 5)
PATTERNS = np.random.default_rng(0).random((3, *CELLS), np.float32)
FINE = {"slm.gray_levels": 65536}
SMALL = FINE | {"slm.active_area": [42, 42], "camera.pixel_pitch": "60 um", "camera.region_step": 30}


class Wedge(Element):
    """A user's element whose trainable value is a field."""

    kind: str = "test-wedge"
    slope: float = 2.0

    def trace(self, path, arrays):
        def transmission(y, x, slope):
            return phasor(slope * like(slope, np.add.outer(0 * y.positions, 1e4 * x.positions)))

        return path.masked(transmission, 2e-4, added_band=1e4, slope=Trainable(self.slope, 0.1))


def with_wedge():
    fields = Rig.load("diffractive").with_settings(SMALL | {"slm.crosstalk": 0, "embedding.kind": "none"}).to_dict()
    return Rig.from_dict(fields | {"elements": [Wedge(), *fields["elements"]]})


def preset(name, **settings):
    return lambda: Rig.load(name).with_settings({key.replace("__", "."): value for key, value in settings.items()})


LOOP = {"fiber.mask": "random", "fiber.core_diameter": "15 um", "slm.active_area": [30, 30]}
RIGS = {
    "folded mask": (preset("diffractive", **SMALL, slm__crosstalk=0, slm__phase_scale=1.04), {MASK}),
    "no field stop": (preset("diffractive", **SMALL, slm__crosstalk=0, laser__field_stop=False), {MASK}),
    "amplitude": (preset("diffractive", **SMALL, slm__encoding="complex", slm__carrier_period=4), {MASK}),
    "plates": (preset("diffractive-stack", **FINE), {MASK, "first-plate/phase", "second-plate/phase"}),
    "two passes": (preset("multi-pass", **FINE, slm__active_area=[18, 20], slm__crosstalk=0.5), {MASK}),
    "kernels": (
        preset(
            "convolution",
            slm__active_area=[48, 48],
            camera__pixels=[22, 22],
            camera__features=8,
            camera__stride=2,
            **{"fan-out.copies": [2, 2]},
        ),
        {"fan-out/kernels"},
    ),
    "loop": (preset("fiber-loop", **LOOP, embedding__kind="none", laser__linewidth=0), {"fiber/mask"}),
    "loop, broad line": (preset("fiber-loop", **LOOP, embedding__kind="none", laser__linewidth=1e8), {"fiber/mask"}),
    "field": (with_wedge, {"test-wedge.slope"}),
}


def plain(rig):
    return rig.pooling(Reference(rig, CELLS).power(PATTERNS)).astype(float)


@pytest.mark.parametrize("name", RIGS)
def test_light_and_gradients_are_those_of_the_plain_propagation(name):
    make, expected = RIGS[name]
    layer = OpticalLayer(with_trainable_mask(make().built(1), CELLS, may_shift=True), CELLS)
    rig, optics = layer.to_rig(), layer.compiled()
    assert set(layer.trainables) == expected
    start = {key: value.detach().numpy() for key, value in layer.values().items()}
    values = {key: torch.tensor(value, requires_grad=True) for key, value in start.items()}
    light, truth = optics.light(torch.tensor(PATTERNS), values), plain(rig)
    in_pytorch = rig.pooling(optics.reference.power(torch.tensor(PATTERNS), values))
    assert in_pytorch.detach().numpy() == pytest.approx(truth, rel=2e-3, abs=1e-4 * truth.max())
    assert light.detach().numpy() == pytest.approx(truth, rel=2e-3, abs=1e-4 * truth.max())

    weights = np.random.default_rng(1).standard_normal(truth.shape) / truth.std()
    (light * torch.tensor(weights)).sum().backward()
    for key, value in start.items():
        gradient = values[key].grad.numpy()
        # A plate has 256 levels, so it moves by exactly one.
        change = np.sign(gradient) * (2 * np.pi / 256 if "plate" in key else 0.001)
        if name == "amplitude":  # there the light jumps where the grating wraps, which no gradient tells
            panel = optics.reference.panel
            jump = panel.hologram(PATTERNS, value + change) - panel.hologram(PATTERNS, value - change)
            change *= np.abs(jump).max(axis=0) < 200
        up, down = (with_values(rig, CELLS, start | {key: value + sign * change}) for sign in (1, -1))
        if name == "kernels":  # training holds the total light, which a real pupil mask changes a little
            up, down = (plain(own) * plain_scale(rig) / plain_scale(own) for own in (up, down))
        else:
            up, down = plain(up), plain(down)
        assert np.sum(weights * (up - down)) / 2 == pytest.approx(np.sum(gradient * change), rel=0.02)


def plain_scale(rig):
    return np.sum(Reference(rig, CELLS).path.steps[-1].taps.astype(float) ** 2)


def test_the_rough_optics_of_training_leaves_out_only_the_crosstalk_of_the_data_and_faint_modes():
    layer = OpticalLayer("diffractive", CELLS)
    uniform = np.full((1, *CELLS), 0.4, np.float32)
    light = layer.compiled(0).light(torch.tensor(uniform), layer.values()).detach().numpy()
    truth = layer.to_rig().pooling(Reference(layer.to_rig(), CELLS).power(uniform))
    assert light.sum() == pytest.approx(0.98 * truth.sum(), rel=0.02)
    assert np.corrcoef(light, truth)[0, 1] > 0.995


def test_a_trainable_value_must_belong_to_its_element():
    class Stray(Element):
        kind: str = "test-stray"

        def trace(self, path, arrays):
            return path.masked(lambda y, x, depth: np.ones((y.count, x.count)), 1e-4, depth=Trainable(1.0, 0.1))

    with pytest.raises(PhotelmError, match="none of its arrays or fields"):
        Reference(Rig(elements=[Stray()]).built(), CELLS)
