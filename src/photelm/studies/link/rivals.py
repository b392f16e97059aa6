"""The optics that one could build in the receiver's place: mode sorters, and a camera behind a lens."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.types import Array
from photelm.optics.atmosphere.oam_spectrum import oam_spectrum
from photelm.studies.link.light import encircling

SIDE = 16  # detectors along each side of a rival's camera


@dataclass(frozen=True, eq=False)
class Rivals:
    """Ideal parts, which lose only the light that misses their detectors.

    Attributes:
        modes: (modes, y, x) what a sorter with a port for each mode projects on.
        lens: (samples, y) along one direction, from the window to the field in a lens's focal plane.
        astigmatic: The same behind a cylindrical lens. Along the other direction, its curvature is opposite.
    """

    modes: Array
    lens: Array
    astigmatic: tuple[Array, Array]

    @classmethod
    def sized_for(cls, modes: Array, fields: Array) -> Self:
        """The rivals whose cameras just take in the light.

        Args:
            modes: (modes, y, x) undisturbed.
            fields: (count, y, x) typical arriving fields.
        """
        size = fields.shape[-1]
        positions = np.arange(size) - (size - 1) / 2
        band = max(encircling(np.fft.fft2(fields), np.fft.fftfreq(size)), 1 / size)
        # This curvature spreads the focus as much as diffraction does, which turns OAM into a tilted stripe.
        curved = np.exp(1j * np.pi * band / encircling(fields, positions) * positions**2).astype(np.complex64)
        wider = _focusing(positions, 1.6 * band)
        return cls(modes, _focusing(positions, 1.3 * band), (wider * curved, wider * curved.conj()))

    def __call__(self, fields: Array) -> dict[str, Array]:
        """(fields, detectors) shares of the sent power: "ports", "spectrum", "lens" and "astigmatic".

        Args:
            fields: (fields, y, x) behind the aperture.
        """
        projections = fields.reshape(len(fields), -1) @ self.modes.reshape(len(self.modes), -1).conj().T
        return {
            "ports": np.abs(projections) ** 2,
            "spectrum": oam_spectrum(fields)[1],
            "lens": _on_camera(fields, self.lens, self.lens),
            "astigmatic": _on_camera(fields, *self.astigmatic),
        }


def binned(values: Array, side: int) -> Array:
    """(count, side^2) sums over the squares of a coarser grid.

    Args:
        values: (count, ...) square images, or the same flattened.
    """
    fine = math.isqrt(values[0].size)
    summing = np.repeat(np.eye(side, dtype=np.float32), fine // side, axis=1)
    return np.asarray(summing @ values.reshape(-1, fine, fine) @ summing.T).reshape(len(values), -1)


def _focusing(positions: Array, band: float) -> Array:
    """A Fourier transform out to `band` cycles per sample, fine enough that its squares add up to powers."""
    band = min(band, 0.5)
    count = SIDE * math.ceil(2 * band * len(positions) / SIDE)
    step = 2 * band / count
    frequencies = (np.arange(count) - (count - 1) / 2) * step
    return np.asarray(np.exp(-2j * np.pi * np.outer(frequencies, positions)) * math.sqrt(step), np.complex64)


def _on_camera(fields: Array, down: Array, across: Array) -> Array:
    half_way = (fields.reshape(-1, fields.shape[-1]) @ across.T).reshape(len(fields), -1, len(across))
    return binned(np.abs(down @ half_way) ** 2, SIDE)
