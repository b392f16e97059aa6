"""The usual alternative: one Gaussian beam, coupled into a single-mode fiber and keyed in its power."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from photelm.common.types import Array
from photelm.evaluation.metrics import mean_interval
from photelm.optics import Camera
from photelm.optics.atmosphere.correction import fiber_mode, flattened, without_tilt
from photelm.readout import soft
from photelm.studies.link.detectors import detected
from photelm.studies.link.transmissions import TRACKER_PASSES

SINGLE_MODES = {"single_mode_tip_tilt": "Single mode, tip-tilt", "single_mode_adaptive": "Single mode, adaptive optics"}
_SYMBOLS = 4000  # that are sent to estimate a rate
_MOST_BITS = 8  # assumed, as of a fast converter


@dataclass(frozen=True)
class Keyed:
    """How a single-mode link does at one strength.

    Attributes:
        coupled: The mean share of the sent power in the fiber.
        error_rate: Of on-off keying.
        interval: Its 95% interval over screens.
        bits_per_symbol: Achievable with soft decoding, at the best number of power levels.
    """

    coupled: float
    error_rate: float
    interval: tuple[float, float]
    bits_per_symbol: float
    power_levels: int


def coupled_light(beams: Array, calm: Array, ao_order: int) -> dict[str, Array]:
    """(states, 1) shares of the sent power: in the fiber for each of `SINGLE_MODES`, and behind the "aperture".

    Args:
        beams: (states, y, x) the Gaussian beam behind the aperture.
        calm: (y, x) the same through still air.
    """
    mode, tracked = fiber_mode(calm), without_tilt(beams[:, None], beams)[:, 0]
    light = {"aperture": np.sum(np.abs(beams) ** 2, axis=(1, 2))[:, None]}
    for name, fields in zip(SINGLE_MODES, (tracked, flattened(tracked, ao_order)), strict=True):
        light[name] = TRACKER_PASSES * np.abs(np.tensordot(fields, mode, 2))[:, None] ** 2
    return light


def keyed(coupled: Array, photons: float, camera: Camera, seed: int) -> Keyed:
    """Send as many levels of power as help. The receiver knows the present fade, which lasts for many symbols.

    Args:
        coupled: (states,) shares of the sent power in the fiber.
        photons: Sent per symbol, on average.
    """
    rng, fades = np.random.default_rng(seed), np.resize(coupled, max(_SYMBOLS, len(coupled)))[:, None]
    ids = np.arange(len(fades))

    def sent_with(bits: int, exponent: int) -> tuple[float, Array]:
        """The rate and the errors, for levels that are even in power (1), or in amplitude (2) as suits shot noise."""
        powers, symbols = np.linspace(0, 1, 2**bits) ** exponent, rng.integers(2**bits, size=len(fades))
        light = fades * powers / powers.mean()
        electrons = detected(light[ids, symbols, None], photons, camera, ids, seed, "single mode")
        means = light * photons * camera.quantum_efficiency
        # Poisson counts plus read noise are close to Poisson counts on a background of its variance.
        background = camera.read_noise**2 + 1e-3
        chances = softmax((electrons + background) * np.log(means + background) - means, axis=1)
        rate = soft.achievable_rate(soft.bit_llrs(chances), soft.gray_labels(2**bits)[symbols])
        return rate, (chances.argmax(axis=1) != symbols).astype(float)

    (rate, errors), levels = sent_with(1, 1), 2
    for bits in range(2, _MOST_BITS + 1):
        more = max(sent_with(bits, exponent)[0] for exponent in (1, 2))
        if more <= rate:
            break
        rate, levels = more, 2**bits
    return Keyed(float(coupled.mean()), float(errors.mean()), mean_interval(errors, ids % len(coupled)), rate, levels)


def on_off_information(coupled: Array, photons: float, camera: Camera) -> Array:
    """(states,) the mutual information of on-off keying in bits, for Poisson counts with Gaussian read noise.

    Args:
        coupled: (states, 1) shares of the sent power in the fiber.
        photons: Sent per symbol, on average.
    """
    light = np.tile(coupled * [0, 2], 100)  # 100 symbols of each kind
    electrons = detected(light, photons, camera, np.arange(len(light)), 0, "on-off")
    on, background = 2 * coupled * photons * camera.quantum_efficiency, camera.read_noise**2 + 1e-3
    for_on = (electrons + background) * np.log1p(on / background) - on
    return np.asarray(1 - np.logaddexp(0, for_on * np.tile([1, -1], 100)).mean(axis=1) / np.log(2))
