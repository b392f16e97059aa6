"""Light that is not one wave, as a few waves whose intensities add: across a spectrum, a source and a pulse."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from scipy.linalg import eigh_tridiagonal

from photelm.common.types import Array

SPECTRUM_REACH = 1.4
"""In full widths at half maximum, to either side. Beyond lies a thousandth of a Gaussian's power."""
PulseShape = Literal["gaussian", "sech2", "flat"]
_FINE = 4096  # points that stand for a distribution


@dataclass(frozen=True)
class Wave:
    """A part of the light that adds to the others in intensity, with the beam's own profile.

    Attributes:
        wavelength: In m.
        direction: (y, x) in rad from the optical axis.
        share: Of the photons.
        level: The power in this slice of a pulse, over the peak's.
    """

    wavelength: float
    direction: tuple[float, float] = (0.0, 0.0)
    share: float = 1.0
    level: float = 1.0


@lru_cache
def spectrum_points(count: int) -> list[tuple[float, float]]:
    """Offsets from the center of a Gaussian line, in its full widths at half maximum, with their shares."""
    angles = (np.arange(_FINE) + 0.5) * np.pi / _FINE  # crowded at the ends, as the rule's own points are
    offsets = SPECTRUM_REACH * np.cos(angles)
    return _gauss_rule(offsets, 2.0 ** (-4 * offsets**2) * np.sin(angles), count)


@lru_cache
def disk_points(rings: int) -> list[tuple[float, float, float]]:
    """Places (y, x) on an evenly bright disk of diameter 1, with their shares. No rings leave only its center."""
    points = [] if rings else [(0.0, 0.0, 1.0)]
    squares, weights = np.polynomial.legendre.leggauss(rings) if rings else ((), ())
    for ring, (square, weight) in enumerate(zip(squares, weights, strict=True)):
        radius = math.sqrt((square + 1) / 2)
        count = 2 * math.ceil(2 * rings * radius) + 2  # even, so that the source stays symmetric
        turns = 2 * np.pi * (np.arange(count) + ring % 2 / 2) / count
        points += [(radius / 2 * math.sin(turn), radius / 2 * math.cos(turn), weight / 2 / count) for turn in turns]
    return points


@lru_cache
def pulse_points(shape: PulseShape, count: int) -> list[tuple[float, float]]:
    """The powers of slices of a pulse, over its peak, with their shares of its energy."""
    if shape == "flat":
        return [(1.0, 1.0)]
    times = (np.arange(_FINE) + 0.5) * 6 / _FINE
    levels = np.exp(-(times**2)) if shape == "gaussian" else np.cosh(times) ** -2.0
    return _gauss_rule(levels, levels, count)


def _gauss_rule(values: Array, weights: Array, count: int) -> list[tuple[float, float]]:
    """The points and shares that average polynomials of a distribution exactly, to degree 2 count - 1.

    The points are the eigenvalues of its Lanczos matrix, whose eigenvectors give the shares (Golub and Welsch).
    """
    vector, before, diagonal, beside = np.sqrt(weights / weights.sum()), np.zeros(len(values)), [], [0.0]
    for _ in range(count):
        diagonal.append(values @ vector**2)
        rest = (values - diagonal[-1]) * vector - beside[-1] * before
        beside.append(float(np.linalg.norm(rest)))
        before, vector = vector, rest / beside[-1]
    points, vectors = eigh_tridiagonal(diagonal, beside[1:-1])
    return list(zip(points.round(12).tolist(), (vectors[0] ** 2).tolist(), strict=True))
