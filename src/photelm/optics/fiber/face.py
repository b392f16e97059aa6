"""A fiber's end face: its modes on a grid, and an air gap between two such faces."""

import math
from functools import cached_property

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg import eigh

from photelm.common.devices import as_type, like, phasor
from photelm.common.types import Array, Arrays
from photelm.optics.engine.sampling import Axis, Section
from photelm.optics.fiber.modes import mode_fields


class Face:
    """A fiber's modes on a square grid, `axis`, that holds their tails in position and in angle.

    Args:
        core_diameter: In m.
        wavelength: In m.
        sampling: Makes the grid this many times finer.
    """

    def __init__(self, modes: Arrays, core_diameter: float, na: float, wavelength: float, sampling: float = 1) -> None:
        radii, self._wavelength, self._reach = modes["radii"], wavelength, core_diameter / 2 / na
        self._core = core_diameter
        enclosed = np.cumsum(np.mean(modes["profiles"] ** 2, axis=0) * radii * np.gradient(radii))
        radius = radii[np.searchsorted(enclosed, enclosed[-1] * (1 - 5e-4 / sampling))]
        radius = min(radius + wavelength / na, sampling * (core_diameter / 2 + 8 * wavelength / na))
        pitch = 0.5 / (1.1 * na / wavelength + 6 / core_diameter) / sampling
        self.axis = Axis(math.ceil(2 * radius / pitch), pitch)
        fields = mode_fields(radii, modes["profiles"], modes["azimuthal"], self.axis.positions, self.axis.positions)
        self._sampled = fields.reshape(len(fields), -1) * np.float32(pitch)
        self._powers, self._vectors = eigh(self._sampled @ self._sampled.T, driver="evd")

    @property
    def basis(self) -> Array:
        """(modes, samples), corrected so that sampling cannot add power to any superposition."""
        return self._normalized(np.maximum(self._powers, 1))

    def arriving(self, gap: float) -> Array:
        """(modes, samples) each mode's field after a stretch of air.

        Args:
            gap: Its length, in m.
        """
        section = Section(self.axis, self._wavelength, ray=np.array([[1, gap], [0, 1]]))
        spread = (section.at(self.axis.positions) * math.sqrt(self.axis.pitch)).astype(np.complex64)
        return np.asarray(spread @ self.orthonormal.reshape(-1, *spread.shape) @ spread.T).reshape(
            self.orthonormal.shape
        )

    def across(self, gap: float, phases: Array | None = None) -> Array:
        """(modes, modes) what reaches each mode of a like fiber across a gap.

        Args:
            gap: In m.
            phases: (rows, columns) a mask in front of the second fiber, in rad.
        """
        if not gap and phases is None:
            return np.eye(len(self._powers), dtype=np.complex64)
        arrived = self.arriving(gap)
        if phases is not None:
            arrived = like(phases, arrived.astype(np.complex64)) * self.masks(phases[None])
        modes = like(arrived, self.orthonormal.astype(np.float32))
        parts = array_namespace(arrived).stack([arrived.real, arrived.imag])  # a real product is half the work
        real, imaginary = modes @ as_type(parts, "float32").mT
        coupled: Array = real + 1j * imaginary
        return coupled

    def masks(self, phases: Array) -> Array:
        """(batch, samples) the transmission of phase masks whose cells span the core.

        Args:
            phases: (batch, rows, columns) in rad.
        """
        edges = self.axis.edges[:, None] / self._core + 0.5
        down, across = (
            np.diff(np.clip(edges - np.arange(count) / count, 0, 1 / count), axis=0) * (self._core / self.axis.pitch)
            for count in phases.shape[1:]
        )
        inside = np.outer(down.sum(axis=1), across.sum(axis=1))
        down, across, outside = (like(phases, part.astype(np.complex64)) for part in (down, across.T, 1 - inside))
        transmission: Array = down @ as_type(phasor(phases), "complex64") @ across + outside
        return transmission.reshape(len(phases), -1)

    def gap_for(self, decibels: float) -> float:
        """The gap in m that has a given loss, for a fiber whose modes are equally lit."""
        from scipy.optimize import brentq

        def excess(log_gap: float) -> float:
            passed = np.sum(np.abs(self.across(math.exp(log_gap))) ** 2) / len(self._powers)
            return float(-10 * np.log10(passed) - decibels)

        short, long = math.log(self._reach) - 12, math.log(self._reach) + 8
        return 0.0 if decibels < 0.01 else math.exp(brentq(excess, short, long, xtol=1e-3))

    @cached_property
    def orthonormal(self) -> Array:
        """With the tails that the grid cuts off made good, so that a vanishing gap loses nothing."""
        return self._normalized(self._powers)

    def _normalized(self, powers: Array) -> Array:
        return np.asarray((self._vectors / np.sqrt(powers)) @ self._vectors.T @ self._sampled)
