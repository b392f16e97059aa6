"""The Kerr fiber against closed forms, and against a split-step Fourier solver that knows no modes."""

import numpy as np
import pytest

from photelm import PhotelmError, Rig, run
from photelm.simulation import Optics, Reference

from support import patterns, relative_error

WAVELENGTH, RADIUS, NA, INDEX, N2 = 1030e-9, 25e-6, 0.2, 1.45, 2.6e-20
WAVENUMBER = 2 * np.pi / WAVELENGTH
WAIST = np.sqrt(2 * RADIUS / (WAVENUMBER * NA))  # of a parabolic profile's first mode
FLAT = Rig.load("kerr-fiber").with_settings({"laser.pulse": "flat", "fiber.mixing": 0})


def core(settings):
    """The step between the amplitudes of the modes, in sqrt(W), and the fiber's arrays."""
    rig = FLAT.with_settings(settings).built()
    (step,) = (own for own in Reference(rig, (4, 4)).path.steps if own.takes_watts)
    return step, rig.arrays_of("fiber")


def test_one_mode_gains_its_self_phase():
    step, arrays = core({"fiber.length": "20 mm", "laser.peak_power": "100 kW"})
    first = np.eye(len(arrays["beta"]), dtype=np.complex64)[:1, None, None]
    power = 30e3
    phase = np.angle(step(first * power**0.5)[0, 0, 0, 0] / step(first)[0, 0, 0, 0])
    assert phase == pytest.approx(WAVENUMBER * N2 * power * 20e-3 / (np.pi * WAIST**2), rel=0.01)


def test_a_strong_beam_goes_as_on_a_grid():
    """A centered Gaussian that is too wide breathes in the fiber. The Kerr effect changes it by a third."""
    step, arrays = core({"fiber.length": "2 mm", "fiber.accuracy": 0.003})
    power, width, count = 1.2e6, 1.15 * WAIST, 1000
    places = (np.arange(64) - 32) * 1.1e-6
    squares, frequencies = places**2 + places[:, None] ** 2, 2 * np.pi * np.fft.fftfreq(64, 1.1e-6)
    spreading = np.exp(-1j * (frequencies**2 + frequencies[:, None] ** 2) / (2 * WAVENUMBER * INDEX) * 1e-3 / count)

    def on_grid(n2):
        field = np.sqrt(2 * power / np.pi) / width * np.exp(-squares / width**2)
        for _ in range(count):
            field = np.fft.ifft2(np.fft.fft2(field) * spreading)
            index = -(NA**2) / (2 * INDEX) * np.minimum(squares / RADIUS**2, 1) + n2 * np.abs(field) ** 2
            field = np.fft.ifft2(np.fft.fft2(field * np.exp(1j * WAVENUMBER * index * 2e-3 / count)) * spreading)
        return np.abs(field[32, 32:]) ** 2

    radii, profiles = arrays["radii"], arrays["profiles"] * (arrays["azimuthal"] == 0)[:, None]
    launched = np.sqrt(2 * power / np.pi) / width * np.exp(-((radii / width) ** 2))
    amplitudes = np.trapezoid(profiles * launched * 2 * np.pi * radii, radii).astype(np.complex64)
    found = np.interp(places[32:], radii, np.abs(step(amplitudes[None, None, None])[0, 0, 0] @ profiles) ** 2)
    assert relative_error(found, on_grid(N2)) < 0.02
    assert relative_error(found, on_grid(0)) > 0.2


@pytest.mark.parametrize("mixing", [0, 0.5, "full"])
def test_it_keeps_the_power(mixing):
    step, arrays = core({"fiber.mixing": mixing, "fiber.polarization_mixing": 2})
    rng = np.random.default_rng(0)
    amplitudes = 60 * (rng.normal(size=(4, 1, 1, len(arrays["beta"]), 2)) @ [1, 1j]).astype(np.complex64)
    before, after = (np.sum(np.abs(own) ** 2, axis=(1, 2, 3)) for own in (amplitudes, step(amplitudes)))
    assert after == pytest.approx(before, rel=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"mixing": 0},
        {"mixing": "full", "bend": 0.01, "warming": 3},
        {"mixing": "full", "polarization_mixing": 20, "mode_dependent_loss": 100},
        {"mixing": 0.5, "polarization_mixing": None, "length": "1 m", "bend": 0.01},
    ],
)
def test_at_low_power_it_is_the_linear_fiber(settings):
    kerr = FLAT.with_settings({f"fiber.{key}": own for key, own in settings.items()} | {"laser.peak_power": "1 mW"})
    fields = kerr.elements[0].model_dump(exclude={"n2", "accuracy"}) | {"kind": "fiber"}
    linear = Rig(laser=kerr.laser, slm=kerr.slm, elements=[fields, *kerr.elements[1:]], camera=kerr.camera)
    found, expected = (Reference(own.built(), (4, 4)).power(patterns(2)) for own in (kerr, linear))
    assert relative_error(found, expected) < 1e-4


def test_the_steps_follow_the_accuracy():
    shown, rigs = patterns(3, (8, 8), seed=3), [FLAT.with_settings({"fiber.accuracy": own}) for own in (0.02, 1e-3)]
    rough, fine = (Optics.compile(rig.built(), (8, 8))(shown) for rig in rigs)
    assert 1e-3 < relative_error(rough, fine) < 0.04


def test_a_pulse_is_the_sum_of_its_slices():
    rig = FLAT.with_settings({"fiber.core_diameter": "25 um", "fiber.accuracy": 0.003, "laser.peak_power": "0.5 MW"})
    levels = np.exp(-(((np.arange(12) + 0.5) / 4) ** 2))
    slices = [Reference(rig.with_settings({"laser.peak_power": 5e5 * own}).built(), (4, 4)) for own in levels]
    expected = np.average([own.power(patterns(1)) for own in slices], axis=0, weights=levels)
    pulsed = Reference(rig.with_settings({"laser.pulse": "gaussian", "laser.accuracy": 0.003}).built(), (4, 4))
    assert relative_error(pulsed.power(patterns(1)), expected) < 0.01
    assert relative_error(slices[0].power(patterns(1)), expected) > 0.03


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"laser.peak_power": "10 MW"}, "half the critical power"),
        ({"fiber.length": "100 m"}, "Kerr phase reaches"),
        ({"laser.bandwidth": "10 nm"}, "one plain wave"),
    ],
)
def test_what_the_model_cannot_follow_is_refused(settings, cause):
    with pytest.raises(PhotelmError, match=cause):
        Reference(FLAT.with_settings(settings).built(), (4, 4))


@pytest.mark.parametrize(
    ("preset", "power", "note"),
    [
        ("kerr-fiber", "1.5 mW", "by 0.0% rms"),
        ("kerr-fiber", "1.5 MW", "changes the frames by 1"),
        ("free-space", "1 MW", "no effect"),
    ],
)
def test_a_result_says_whether_the_pulses_acted(preset, power, note):
    samples = patterns(40, (28, 28)) ** 8
    result = run((samples, samples[:, 0, 0]), preset, settings={"laser.peak_power": power}, n_features=16)
    assert any(note in own for own in result.data.notes)


def test_gradients_pass_through_it():
    torch = pytest.importorskip("torch")
    from photelm.nn import OpticalLayer

    layer = OpticalLayer(FLAT.with_settings({"fiber.core_diameter": "25 um", "laser.peak_power": "0.5 MW"}), (4, 4))
    shown = torch.from_numpy(0.2 + 0.6 * patterns(1)).requires_grad_()
    weights = torch.from_numpy(patterns(1, (1, 4096), seed=1)[0])
    (layer.light(shown) * weights).sum().backward()
    nudge = 0.04 * shown.grad.sign()
    change = ((layer.light(shown + nudge) - layer.light(shown - nudge)) * weights).sum() / 2
    assert change.item() == pytest.approx((shown.grad * nudge).sum().item(), rel=0.1)
