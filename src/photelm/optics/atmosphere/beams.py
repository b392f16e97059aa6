"""What a transmitter can send: Laguerre-Gauss and Hermite-Gauss modes, the modes of a disk, or any sampled fields."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import eval_genlaguerre, eval_hermite, gammaln, jn_zeros, jnp_zeros, jv, xlogy

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics.engine.sampling import Axis, Section

_TAIL = 2.5  # waists beyond a mode's outermost ring, where its field is under 1e-4


def laguerre_gauss(azimuthal: int, radial: int, waist: float, y: Array, x: Array) -> Array:
    """(y, x) a mode at its waist, in 1/m and of unit power. Its phase is +l phi.

    Args:
        azimuthal: The order l, which is the orbital angular momentum per photon in units of hbar.
        radial: The order p, at least 0.
        waist: The radius w0, in m.
        y: (y,) the positions of the rows, in m.
        x: (x,) the positions of the columns, in m.
    """
    if radial < 0 or not waist > 0:
        raise PhotelmError(f"a mode needs p of at least 0 and a waist above 0, not {radial} and {waist}.")
    order, u = abs(azimuthal), 2 * (y[:, None] ** 2 + x**2) / waist**2
    envelope = np.exp((xlogy(order, u) - u + gammaln(radial + 1) - gammaln(radial + order + 1)) / 2)
    winding = np.exp(1j * azimuthal * np.arctan2(y[:, None], x))
    return np.asarray(math.sqrt(2 / math.pi) / waist * envelope * eval_genlaguerre(radial, order, u) * winding)


def hermite_gauss(along_x: int, along_y: int, waist: float, y: Array, x: Array) -> Array:
    """As `laguerre_gauss`, for the mode with so many dark lines across x and across y."""

    def line(order: int, positions: Array) -> Array:
        norm = (2 / math.pi) ** 0.25 * math.exp(-(order * math.log(2) + gammaln(order + 1) + math.log(waist)) / 2)
        return np.asarray(
            norm * eval_hermite(order, math.sqrt(2) * positions / waist) * np.exp(-((positions / waist) ** 2))
        )

    return np.outer(line(along_y, y), line(along_x, x)).astype(complex)


def grid_for(order: int, waist: float) -> Axis:
    """A grid that holds the Gaussian modes up to an order, in position and in angle."""
    extent = math.sqrt(order + 1) + _TAIL
    pitch = math.pi * waist / (2 * extent)
    return Axis(2 * math.ceil(extent * waist / pitch), pitch)


def disk_modes(positions: Array, highest: float, is_dark_rim: bool) -> tuple[Array, Array]:
    """The Fourier-Bessel modes J_l(a r) exp(i l phi) of a disk (modes, y, x), coarsest first, and each one's l.

    Args:
        positions: (size,) of the grid's rows and columns, in radii of the disk.
        highest: The greatest a.
        is_dark_rim: Whether they fall to 0 at the rim. Otherwise they are level there.
    """
    found = []
    for order in range(math.ceil(highest)):
        count = math.ceil(highest / 3) + 1
        roots = jn_zeros(order, count) if is_dark_rim else np.append([] if order else [0], jnp_zeros(order, count))
        found += [(root, own) for root in roots[roots <= highest] for own in {order, -order}]
    found.sort()
    points = positions + 1j * positions[:, None]
    radii, places = np.unique(np.abs(points), return_inverse=True)  # Bessel functions are slow, and radii repeat
    inside = radii < 1 if is_dark_rim else radii < 1 + (positions[1] - positions[0]) / 4
    modes = np.array([(jv(abs(l), a * radii) * inside)[places] * np.exp(1j * l * np.angle(points)) for a, l in found])  # noqa: E741
    modes /= np.linalg.norm(modes, axis=(1, 2), keepdims=True)
    return modes.astype(np.complex64), np.array([order for _, order in found])


def orthonormal(fields: Array) -> Array:
    """The orthonormal fields that are nearest to some (count, y, x), after Löwdin. Too many become a tight frame."""
    left, sizes, right = np.linalg.svd(fields.reshape(len(fields), -1), full_matrices=False)
    kept = sizes > 1e-3 * sizes[0]
    return np.asarray(left[:, kept] @ right[kept]).reshape(fields.shape)


@dataclass(frozen=True, eq=False)
class Beams:
    """Fields at a transmitter.

    Attributes:
        fields: (beams, y, x) on a square grid. Their squared entries are shares of the sent power.
        pitch: Of that grid, in m.
        orders: (beams,) if each one's phase winds a whole number of times around the axis, that number.
    """

    fields: Array
    pitch: float
    orders: Array | None = None

    @classmethod
    def laguerre_gauss(cls, modes: Sequence[tuple[int, int]], waist: float) -> Self:
        """The modes (l, p) of one waist in m."""
        grid = grid_for(max(abs(azimuthal) + 2 * radial for azimuthal, radial in modes), waist)
        fields = np.array([laguerre_gauss(*mode, waist, grid.positions, grid.positions) for mode in modes])
        return cls((fields * grid.pitch).astype(np.complex64), grid.pitch, np.array(modes)[:, 0])

    @property
    def grid(self) -> Axis:
        """Along y and x alike."""
        return Axis(self.fields.shape[-1], self.pitch)

    def on(self, grid: Axis, ray: Array, wavelength: float, pointing: Array | None = None) -> Array:
        """(beams, y, x) on another grid, behind a paraxial system.

        Args:
            ray: (2, 2) the system's ray matrix.
            pointing: (2,) the transmitter's tilt along y and x, in rad.
        """
        section, sides = Section(self.grid, wavelength, ray=ray), []
        for tilt in (0.0,) if pointing is None else pointing:
            # A tilted beam is the same beam, carried along its own central ray.
            shift, angle = ray[:, 1] * tilt
            ramp = np.exp(2j * np.pi / wavelength * angle * (grid.positions - shift))
            sides.append(
                (ramp[:, None] * section.at(grid.positions - shift) * math.sqrt(grid.pitch)).astype(np.complex64)
            )
        return np.asarray(sides[0] @ self.fields @ sides[-1].T)

    def radius(self, distance: float, wavelength: float) -> float:
        """Of the widest beam after a distance in m. For a Gaussian mode of order N it is w sqrt(N + 1)."""
        spread = distance * wavelength
        return math.sqrt(2 * float(np.max(np.array([1, 2 * spread, spread**2]) @ self._moments)))

    @property
    def band(self) -> float:
        """Likewise in spatial frequency, in cycles/m."""
        return math.sqrt(2 * float(self._moments[2].max()))

    @cached_property
    def _moments(self) -> Array:
        """(3, beams) the means of r^2, r f and f^2, for the position r and the spatial frequency f."""
        fields, positions = self.fields.astype(complex), self.grid.positions
        frequencies = np.fft.fftfreq(len(positions), self.pitch)
        moments = np.zeros((3, len(fields)))
        for own in (fields, fields.swapaxes(1, 2)):
            r, f = own * positions, np.fft.ifft(np.fft.fft(own) * frequencies)
            moments += [np.sum(first.conj() * second, axis=(1, 2)).real for first, second in ((r, r), (r, f), (f, f))]
        return np.asarray(moments / np.sum(np.abs(fields) ** 2, axis=(1, 2)))
