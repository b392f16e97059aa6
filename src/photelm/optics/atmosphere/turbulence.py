"""Phase screens, and the ways of stating their strength."""

import math
from functools import lru_cache

import numpy as np
from scipy.fft import fft, fft2, next_fast_len
from scipy.special import gamma, kv

from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch, require_memory
from photelm.common.types import Array

_KOLMOGOROV = 2 * (24 / 5 * gamma(6 / 5)) ** (5 / 6)  # 6.88


def r0_from_strehl(strehl: float, waist: float) -> float:
    """Fried's parameter in m by the convention SR = 1 / (1 + 6.88 (waist / r0)^(5/3)); infinite at SR = 1.

    Args:
        strehl: The Strehl ratio SR, above 0 and at most 1.
        waist: Of the beam, in m.
    """
    if not 0 < strehl <= 1:
        raise PhotelmError(f"a Strehl ratio lies above 0 and at most at 1, not at {strehl:g}.")
    return math.inf if strehl == 1 else float(waist * (6.88 / (1 / strehl - 1)) ** 0.6)


def strehl_from_r0(r0: float, waist: float) -> float:
    """The reverse of `r0_from_strehl`.

    Args:
        r0: Fried's parameter, in m.
        waist: Of the beam, in m.
    """
    return float(1 / (1 + 6.88 * (waist / r0) ** (5 / 3)))


def r0_from_cn2(cn2: float, distance: float, wavelength: float) -> float:
    """Fried's parameter in m for a plane wave, r0 = (0.423 k^2 Cn2 L)^(-3/5).

    Args:
        cn2: The structure constant of the refractive index, in m^(-2/3).
        distance: The length L of the path, in m.
        wavelength: In m.
    """
    if not 0 <= cn2 <= 1e-7 or not distance > 0:
        raise PhotelmError(
            f"give Cn2 in m^(-2/3), such as 1e-14, and a distance above 0, not {cn2:g} and {distance:g} m."
        )
    return float((0.423 * (2 * math.pi / wavelength) ** 2 * cn2 * distance) ** -0.6) if cn2 else math.inf


def cn2_integral(r0: float, wavelength: float) -> float:
    """The integral of Cn2 along a path in m^(1/3): the reverse of `r0_from_cn2`.

    Args:
        r0: Fried's parameter for a plane wave, in m.
        wavelength: In m.
    """
    return float(r0 ** (-5 / 3) / (0.423 * (2 * math.pi / wavelength) ** 2))


def structure_function(separation: Array, r0: float, outer_scale: float = math.inf) -> Array:
    """The mean squared phase difference in rad^2: Kolmogorov's, or von Karman's for a finite `outer_scale`.

    Args:
        separation: Distances between two points, in m, of any shape.
        r0: Fried's parameter, in m.
        outer_scale: In m.
    """
    if outer_scale > 1e5 * np.max(separation):
        return np.asarray(_KOLMOGOROV * (separation / r0) ** (5 / 3))
    z, nu = np.maximum(2 * np.pi * separation / outer_scale, 1e-30), 5 / 6
    plateau = _KOLMOGOROV * (outer_scale / (np.pi * r0)) ** (5 / 3) * gamma(1 + nu) / gamma(1 - nu)
    return np.asarray(plateau * (1 - 2 * (z / 2) ** nu * kv(nu, z) / gamma(nu)))


def phase_screens(
    count: int,
    size: int,
    pitch: float,
    r0: float,
    rng: int | np.random.Generator,
    outer_scale: float = math.inf,
    inner_scale: float = 0.0,
) -> Array:
    """(count, size, size) independent screens in rad, each of zero mean.

    Their structure function is exact in expectation at every separation, tilt included. The method is the
    intrinsic circulant embedding of Stein (2002), in the general form of Gneiting et al. (2006).

    Args:
        count: How many screens to draw.
        size: Samples along each side.
        pitch: The distance between samples, in m.
        r0: Fried's parameter, in m.
        rng: A seed or a generator.
        outer_scale: Of von Karman turbulence, in m; infinite for Kolmogorov's.
        inner_scale: In m. The spectrum falls as exp(-(kappa inner_scale / 5.92)^2), after Tatarskii.
    """
    if count < 1 or size < 2 or not (0 < pitch < math.inf and r0 > 0 and outer_scale > 0 and inner_scale >= 0):
        raise PhotelmError("screens need a count of at least 1, a size of at least 2, and lengths above 0, in m.")
    require_memory(4 * (count + 200) * size**2, f"{count:,} screens of {size} x {size}", "Draw fewer at a time.")
    screens = np.zeros((count + count % 2, size, size), np.float32)
    if r0 == math.inf:
        return screens[:count]
    amplitudes, tilt = _embedding(size, outer_scale / pitch)
    if inner_scale:
        damping = np.exp(-((2 * np.pi * np.fft.fftfreq(len(amplitudes), pitch) * inner_scale / 5.92) ** 2) / 2)
        amplitudes = amplitudes * np.outer(damping, damping).astype(np.float32)
    seeds = np.random.default_rng(rng).integers(2**63, size=len(screens) // 2)
    line = np.arange(size, dtype=np.float32) * np.float32(tilt)

    def draw(pairs: slice) -> None:
        for pair in range(len(seeds))[pairs]:
            own = np.random.default_rng(seeds[pair])
            white = own.standard_normal((len(amplitudes), 2 * len(amplitudes)), np.float32).view(np.complex64)
            white *= amplitudes
            both = fft(fft(white, axis=1, overwrite_x=True)[:, :size], axis=0)[:size]
            for number, part in enumerate((both.real, both.imag)):
                down, across = own.standard_normal(2, np.float32)
                screen = part + down * line[:, None] + across * line
                screens[2 * pair + number] = (screen - screen.mean()) * (pitch / r0) ** (5 / 6)

    for_each_batch(draw, len(seeds), 4)
    return screens[:count]


@lru_cache(maxsize=16)
def _embedding(size: int, outer_scale: float) -> tuple[Array, float]:
    """Fourier amplitudes on a torus and the rms slope of the added tilt, for lengths in pixels and r0 = 1."""
    diagonal = math.sqrt(2) * size

    def variogram(t: Array) -> Array:
        return structure_function(t * diagonal, 1.0, outer_scale if outer_scale < 1e5 * diagonal else math.inf) / 2

    before, value, after = variogram(np.array([0.99, 1, 1.01]))
    slope, bend = (after - before) / 0.02, (after - 2 * value + before) / 1e-4
    quadratic = max((slope - bend) / 18 + slope / 3 + bend / 6, 0)
    # The covariance ends at two diagonals, so a period of that plus the screen keeps its images apart.
    period = next_fast_len(math.ceil(2 * diagonal + size))
    covariance = np.zeros((period, period))
    for y in (np.arange(period), np.arange(period) - period):
        for x in (np.arange(period), np.arange(period) - period):
            t = np.hypot(y[:, None], x) / diagonal
            part = (slope - bend) / 18 * np.maximum(2 - t, 0) ** 3 / np.maximum(t, 1)
            near = t[t < 1]
            part[t < 1] = (slope - bend) / 18 + quadratic * (near**2 - 1) + value - variogram(np.append(near, 1))[:-1]
            covariance += part
    amplitudes = np.sqrt(np.maximum(fft2(covariance).real, 0)) / period
    amplitudes[0, 0] = 0
    return amplitudes.astype(np.float32), math.sqrt(2 * quadratic) / diagonal
