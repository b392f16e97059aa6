"""A smooth error of the wavefront, in Zernike terms."""

import math
from functools import lru_cache

import numpy as np
from pydantic import Field, FiniteFloat
from scipy.special import eval_jacobi

from photelm.common.devices import phasor
from photelm.common.types import Array, Arrays
from photelm.optics.drawing import GLASS, Box, Symbol
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.products import Screen
from photelm.optics.engine.sampling import Axis
from photelm.optics.quantities import Aperture, Offset

FIRST_TERM = 4  # Noll's number for defocus. Piston does nothing, and a tilt is a shift of what follows
_STEEPEST = 1.0  # rad from one sample to the next, up to which the light's present grid is kept


class Aberration(Element):
    """A thin, clear plate that delays the light by a sum of Zernike polynomials."""

    kind: str = "aberration"
    diameter: Aperture
    """Of the disk on which the polynomials are defined. Outside it, the phase stays as it is on the rim."""
    zernike: tuple[FiniteFloat, ...] = Field((), max_length=33)
    """In rad rms, in Noll's order from number 4: defocus, two astigmatisms, two comas, two trefoils, spherical."""
    offset: tuple[Offset, Offset] = (0.0, 0.0)
    """Center of the disk, as [y, x] from the optical axis."""

    def symbol(self) -> Symbol:
        return [Box(0.03, 0.4, GLASS)]

    def facts(self) -> list[str]:
        return [f"{math.hypot(*self.zernike):.2g} rad rms"]

    def phase(self, y: Axis, x: Axis) -> Array:
        """(y.count, x.count) the delay in rad.

        Args:
            y: The grid's rows.
            x: Its columns.
        """
        terms = _polynomials(y, x, self.diameter, self.offset, len(self.zernike))
        return np.tensordot(np.array(self.zernike, np.float32), terms, 1)

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        if not any(self.zernike):
            return path
        survey = [Axis(64, self.diameter / 64, center) for center in self.offset]
        slope = path.phase_ratio * float(np.abs(np.gradient(self.phase(*survey), survey[0].pitch)).max())  # rad/m
        y, x = (section.axis for section in path.sections)
        is_sampled_here = all((section.ray[0] == (1, 0)).all() for section in path.sections)
        if is_sampled_here and slope * max(y.pitch, x.pitch) < _STEEPEST:
            return path.then(Screen(phasor(path.phase_ratio * self.phase(y, x))))
        return path.masked(lambda y, x: phasor(path.phase_ratio * self.phase(y, x)), added_band=2 * slope / math.pi)


def noll_orders(number: int) -> tuple[int, int]:
    """The radial order n and the angular order m, which is negative for a sine (Noll, JOSA 66, 207, 1976).

    Args:
        number: Noll's, from 1.
    """
    n = (math.isqrt(8 * number - 7) - 1) // 2
    place = number - n * (n + 1) // 2
    m = place - (place + n) % 2
    return n, -m if number % 2 else m


@lru_cache(maxsize=6)
def _polynomials(y: Axis, x: Axis, diameter: float, center: tuple[float, float], count: int) -> Array:
    """(count, y.count, x.count), each with an rms of 1 over the disk."""
    points = (x.positions - center[1] + 1j * (y.positions[:, None] - center[0])) / (diameter / 2)
    points = points / np.maximum(np.abs(points), 1)
    terms = np.empty((count, *points.shape), np.float32)
    for number, term in enumerate(terms, start=FIRST_TERM):
        n, m = noll_orders(number)
        around = points ** abs(m)  # rho^m exp(i m theta)
        radial = eval_jacobi((n - abs(m)) // 2, 0, abs(m), 2 * np.abs(points) ** 2 - 1)
        term[:] = math.sqrt((n + 1) * (2 if m else 1)) * radial * (around.imag if m < 0 else around.real)
    return terms
