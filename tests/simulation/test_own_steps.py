"""Steps that a user writes: a nonlinear one is right, and a false claim to be linear is refused."""

import numpy as np
import pytest

import photelm
from photelm import PhotelmError, Rig
from photelm.optics import SLM, Camera, Element, FreeSpace, Laser, Lens, Linear, Nonlinear, phasor
from photelm.simulation import Optics, Reference, forward

PATTERNS = np.random.default_rng(0).random((4, 8, 8), np.float32)
FLAT = np.zeros((1, 8, 8), np.float32)


class ThinKerr(Element):
    kind: str = "test-kerr"
    rad_per_intensity: float = 1e-4

    def trace(self, path, arrays):
        return path.nonlinear(lambda intensity: phasor(self.rad_per_intensity * intensity), 6e-4, added_band=2e4)


class TwoPhotonLoss(Nonlinear):
    """Keeps 1 / (1 + P / 1 mW) of a frame's power P."""

    def __call__(self, fields):
        return fields / (1 + (abs(fields) ** 2).sum((1, 2, 3), keepdims=True) / 1e-3) ** 0.5


class FalseKerr(Linear):
    def __call__(self, fields):
        return fields * np.exp(2e3j * np.abs(fields) ** 2)


class Upturn(Linear):
    def __call__(self, fields):
        return fields[:, :, ::-1]


class Glow(Linear):
    def __call__(self, fields):
        return fields + 1e-3


class Restless(Linear):
    def __call__(self, fields):
        return fields * (1 if len(fields) < 8 else 2)


class InPlace(Linear):
    def __call__(self, fields):
        fields *= 0.5
        return fields


class OneStep(Element):
    kind: str = "test-one-step"
    step: str = ""

    def trace(self, path, arrays):
        return path.sampled(6e-4).then(globals()[self.step]())


def rig_with(*elements, power=1e-3, **camera):
    return Rig(
        laser=Laser(power=power, profile="gaussian", diameter=4e-4),
        slm=SLM(active_area=(128, 128)),
        elements=[*elements, Lens(focal_length=0.05), FreeSpace(distance=0.05)],
        camera=Camera(**{"pixels": (32, 32), "pixel_pitch": 2e-5} | camera),
    )


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("peak_phase", [1.0, 3.0])
def test_a_kerr_screen_dims_a_gaussian_focus_as_the_closed_form_says(peak_phase):
    # With u = exp(-2 r^2 / w^2), the focus is the integral of exp(i phase u) / (2 sqrt(u)) from 0 to 1: Fresnel's.
    from scipy.special import fresnel

    power, waist = 2e-3, 2e-4
    kerr = ThinKerr(rad_per_intensity=peak_phase / (2 * power / (np.pi * waist**2)))
    focus = [forward(rig_with(*own, power=power, pixels=(1, 1), pixel_pitch=1e-6), FLAT) for own in ([kerr], [])]
    end = np.sqrt(2 * peak_phase / np.pi)
    assert (focus[0] / focus[1]).item() == pytest.approx(np.hypot(*fresnel(end)) ** 2 / end**2, rel=0.01)


@pytest.mark.parametrize("power", [1e-6, 1e-3, 1e-2])
def test_a_nonlinear_step_gets_watts_and_each_color_by_itself(power):
    rig = rig_with(OneStep(step="TwoPhotonLoss"), power=power).built()
    budget = Reference(rig, (8, 8)).light_budget(FLAT)
    assert budget["test-one-step"] == pytest.approx(1 / (1 + power / 1e-3), rel=5e-3)
    optics = Optics.compile(rig, (8, 8))
    assert error(optics(np.moveaxis(PATTERNS[None, :3], 1, 3))[0], optics(PATTERNS[:3]).mean(axis=0)) < 1e-5


def test_compiled_nonlinear_optics_is_the_plain_one_and_a_sweep_over_the_power_compiles_anew():
    rig = rig_with(ThinKerr()).built()
    plain = Reference(rig, (8, 8)).power(PATTERNS)
    assert error(forward(rig, PATTERNS), plain) < 3e-3
    faint = rig.with_settings({"laser.power": 1e-9})
    assert 0.05 < error(forward(faint, PATTERNS), plain) < 2
    assert faint.optics_key() != rig.optics_key()


def test_a_false_claim_to_be_linear_is_refused_by_name():
    rig = rig_with(OneStep(step="FalseKerr"))
    with pytest.raises(PhotelmError, match=r"test-one-step.*FalseKerr is declared linear.*Nonlinear"):
        photelm.run("digits", rig)
    with pytest.raises(PhotelmError, match="Glow is declared linear"):
        forward(rig_with(OneStep(step="Glow")), PATTERNS)
    with pytest.raises(PhotelmError, match="disagrees with plain propagation"):
        Optics.compile(rig_with(OneStep(step="Restless")).built(), (8, 8), form="dense")


def test_a_true_claim_is_multiplied_out():
    optics = Optics.compile(rig_with(OneStep(step="Upturn")).built(), (8, 8))
    assert optics.operator.form == "dense"
    assert error(optics(PATTERNS), forward(rig_with(), PATTERNS[:, ::-1])) < 0.02


def test_gradients_pass_a_nonlinear_screen():
    torch = pytest.importorskip("torch")
    layer = photelm.nn.OpticalLayer(rig_with(ThinKerr()), (8, 8), settings={"slm.gray_levels": 65536})
    patterns, weights = torch.tensor(0.1 + 0.8 * PATTERNS, requires_grad=True), torch.linspace(-1, 1, 1024)
    (layer.light(patterns) * weights).sum().backward()
    change = 0.005 * patterns.grad.sign().numpy()
    up, down = (Reference(layer.to_rig(), (8, 8)).power(0.1 + 0.8 * PATTERNS + own) for own in (change, -change))
    slope = np.sum((up - down).reshape(4, -1) * weights.numpy()) / 2
    assert slope == pytest.approx(np.sum(patterns.grad.numpy() * change), rel=0.01)


def test_a_step_may_overwrite_its_fields():
    planes = rig_with(OneStep(step="InPlace")).trace(FLAT[0])
    assert planes["test-one-step"].share == pytest.approx(planes["slm"].share / 4, rel=5e-3)
    assert error(4 * forward(rig_with(OneStep(step="InPlace")), PATTERNS), forward(rig_with(), PATTERNS)) < 0.02


@pytest.mark.parametrize(("step", "message"), [("Upturn", "test-one-step.*PyTorch"), ("Restless", "disagrees")])
def test_a_layer_names_a_step_that_it_cannot_take(step, message):
    pytest.importorskip("torch")
    with pytest.raises(PhotelmError, match=message):
        photelm.nn.OpticalLayer(rig_with(OneStep(step=step)), (8, 8), trainable=False)
