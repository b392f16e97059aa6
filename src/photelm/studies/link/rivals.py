"""The optics that one could build in the receiver's place: mode sorters, and a camera behind a lens."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from photelm.common.types import Array
from photelm.optics.atmosphere.beams import orthonormal
from photelm.optics.atmosphere.oam_spectrum import oam_spectrum
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.light import encircling

SIDE = 16  # detectors along each side of a rival's camera, unless that is tuned
KINDS = ("ports", "spectrum", "lens", "astigmatic")


@dataclass(frozen=True, eq=False)
class Sensor:
    """From fields (frames, y, x) to shares of the sent power (frames, detectors), through a linear first half."""

    amplitudes: Callable[[Array], Array]
    powers: Callable[[Array], Array]

    def __call__(self, fields: Array) -> Array:
        return self.powers(self.amplitudes(fields))


@dataclass(frozen=True, eq=False)
class Rival:
    """An ideal part, which loses only the light that misses its detectors.

    Attributes:
        kind: A sorter with "ports" for the symbols, one that gives the "spectrum" of l, or a camera behind a "lens"
            or an "astigmatic" one.
        alphabet: What is sent to it.
        defocus: Of a camera along y and x: the c of a phase pi c u^2, where u runs from -1/2 to 1/2 over the window.
        band: A camera sees this far from the axis, in cycles across the window.
        side: Its detectors along each side.
    """

    kind: str
    alphabet: Alphabet
    defocus: tuple[float, float] = (0.0, 0.0)
    band: float = 0.0
    side: int = SIDE

    @classmethod
    def plain(cls, kind: str, alphabet: Alphabet, fields: Array) -> Self:
        """Untuned, with a camera that just takes in the light of some typical fields (count, y, x)."""
        band = _band_of(fields)
        if kind != "astigmatic":
            return cls(kind, alphabet, band=1.3 * band)
        # This curvature spreads the focus as much as diffraction does, which turns OAM into a tilted stripe.
        curvature = band / encircling(fields, _across(fields.shape[-1]))
        return cls(kind, alphabet, (curvature, -curvature), 1.6 * band)

    def seeing(self, fields: Array, span: float) -> Self:
        """With a camera that is `span` times as wide as the light of some typical fields (count, y, x)."""
        down, across = (_curved(own, fields.shape[-1]) for own in self.defocus)
        return replace(self, band=span * _band_of(fields * np.outer(down, across)))

    def sensor(self, calm: Array) -> Sensor:
        """The part, built for the fields (symbols, y, x) that arrive through still air."""
        if self.kind == "spectrum":
            return Sensor(lambda fields: fields, lambda fields: oam_spectrum(fields)[1])
        if self.kind == "ports":  # no sorter can have ports that overlap
            ports = orthonormal(calm).reshape(len(calm), -1).conj().T
            return Sensor(lambda fields: fields.reshape(len(fields), -1) @ ports, lambda own: np.abs(own) ** 2)
        down, across = (self._focusing(calm.shape[-1]) * _curved(own, calm.shape[-1]) for own in self.defocus)
        return Sensor(partial(_separable, down, across), lambda own: binned(own.real**2 + own.imag**2, self.side))

    def _focusing(self, size: int) -> Array:
        """A Fourier transform out to `band`, fine enough that its squares add up to each detector's power."""
        band = min(self.band, size / 2)
        count = self.side * math.ceil(3 * band / self.side)
        step = 2 * band / count
        frequencies = (np.arange(count) - (count - 1) / 2) * step
        transform = np.exp(-2j * np.pi * np.outer(frequencies, _across(size))) * math.sqrt(step / size)
        return np.asarray(transform, np.complex64)


def binned(values: Array, side: int) -> Array:
    """(count, side^2) sums over the squares of a coarser grid.

    Args:
        values: (count, ...) square images, or the same flattened.
    """
    fine = math.isqrt(values[0].size)
    summing = np.repeat(np.eye(side, dtype=np.float32), fine // side, axis=1)
    return _separable(summing, summing, values.reshape(-1, fine, fine)).reshape(len(values), -1)


def _across(size: int) -> Array:
    return (np.arange(size) - (size - 1) / 2) / size


def _curved(defocus: float, size: int) -> Array:
    return np.asarray(np.exp(1j * np.pi * defocus * _across(size) ** 2), np.complex64)


def _band_of(fields: Array) -> float:
    size = fields.shape[-1]
    return max(encircling(np.fft.fft2(fields), np.fft.fftfreq(size, 1 / size)), 1)


def _separable(down: Array, across: Array, images: Array) -> Array:
    return np.asarray(down @ (images.reshape(-1, images.shape[-1]) @ across.T).reshape(len(images), -1, len(across)))
