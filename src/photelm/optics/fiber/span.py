"""The transmission matrix of one length of fiber."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from photelm.common.types import Array, Arrays
from photelm.optics.engine.spectrum import LIGHT_SPEED
from photelm.optics.fiber.coupling import Deformation, haar_unitary, on_both_polarizations, turn_polarizations

_THERMAL_STRETCH = 7.4e-6  # of silica's optical path, per K: dn/dT over n, plus expansion
_STAGES, _BENDS = 4, 8  # polarizations turn once per stage of so many bends
_SQUEEZE_WIDTH = 10e-3  # m; so long a deformation couples only modes of one group
_WITHIN_GROUPS = 10  # assumed: how much stronger than bending the core's ellipticity and birefringence are


class Glass(Protocol):
    """The fields of a `Fiber` on which its propagation depends."""

    @property
    def core_diameter(self) -> float: ...
    @property
    def n_core(self) -> float: ...
    @property
    def na(self) -> float: ...
    @property
    def mixing(self) -> float | Literal["none", "full"]: ...
    @property
    def bend_width(self) -> float: ...
    @property
    def polarization_mixing(self) -> float | None: ...
    @property
    def mode_dependent_loss(self) -> float: ...
    @property
    def warming(self) -> float: ...
    def normalized_frequency(self, wavelength: float) -> float: ...


@dataclass(frozen=True, eq=False, repr=False)
class Propagation:
    """What all lengths of one fiber share. Matrices are `out = T @ in`, horizontal polarization first.

    Attributes:
        modes: Its arrays, with each mode's beta, delay and profile.
        wavelength: In m.
    """

    fiber: Glass
    modes: Arrays
    wavelength: float

    def draw(self, rng: np.random.Generator) -> Arrays:
        """What is random in one length. The same draws serve every strength, length and temperature."""
        count, fiber = len(self.modes["beta"]), self.fiber
        if fiber.mixing == "full":
            scrambler = haar_unitary(count * (2 if fiber.polarization_mixing is None else 1), rng)
            return {"scrambler": scrambler, "rotations": rng.standard_normal((1, 3, count))}
        shape = (_STAGES, _BENDS, 2)  # the last axis: a bend, and a squeeze
        return {
            "gaps": rng.dirichlet(np.ones(_STAGES * _BENDS)).reshape(shape[:2]),
            "strengths": rng.standard_normal(shape),
            "directions": rng.uniform(0, 2 * np.pi, shape),
            "rotations": rng.standard_normal((_STAGES, 3, count)),
        }

    def matrix(self, draws: Arrays, length: float, detuning: float = 0.0, bend: float = 0.0) -> Array:
        """(2 modes, 2 modes) the transmission matrix of one length.

        Args:
            length: In m.
            detuning: From the line's center, in rad/s.
            bend: The angle of a kink half-way along, in rad.
        """
        fiber, count = self.fiber, len(self.modes["beta"])
        delays = self.modes["delay"]
        # Warming scales every optical path, just as a higher frequency does.
        warmer = 2 * np.pi * LIGHT_SPEED / self.wavelength * _THERMAL_STRETCH * fiber.warming
        change = 1j * (delays * warmer + (delays - delays.mean()) * detuning) - self._attenuation
        kink = np.pi * fiber.core_diameter * fiber.n_core / self.wavelength * bend
        mixing = 0.0 if isinstance(fiber.mixing, str) else fiber.mixing
        turning = _WITHIN_GROUPS * mixing if fiber.polarization_mixing is None else fiber.polarization_mixing
        rotations = draws["rotations"] * turning * math.sqrt(length / len(draws["rotations"]) / 3)

        if fiber.mixing == "full":
            total = self._scrambled(draws["scrambler"], change * length, kink)
            return (
                total if len(total) > count else turn_polarizations(np.kron(np.eye(2, dtype="f4"), total), rotations[0])
            )
        kick = mixing * fiber.normalized_frequency(self.wavelength) * math.sqrt(length / (_STAGES * _BENDS))
        total = np.eye(2 * count, dtype=np.complex64)
        for stage in range(_STAGES):
            part = np.eye(count, dtype=np.complex64)
            if kink and stage == _STAGES // 2:
                part = self._bend(part, kink)
            for step in range(_BENDS):
                strengths, directions = draws["strengths"][stage, step] * kick, draws["directions"][stage, step]
                along = (1j * self.modes["beta"] + change) * length * draws["gaps"][stage, step]
                part *= np.exp(along).astype(np.complex64)[:, None]
                if kick:
                    part = self._bend(part, strengths[0], directions[0])
                if kick and step % 4 == 0:
                    part = self._squeeze(part, 2 * _WITHIN_GROUPS * strengths[1], directions[1])
            total = (
                on_both_polarizations(_flushed(part), total)
                if stage
                else np.kron(np.eye(2, dtype="f4"), _flushed(part))
            )
            total = turn_polarizations(total, rotations[stage])
        return total

    def _scrambled(self, scrambler: Array, change: Array, kink: float) -> Array:
        """A scrambler at each end, conj(U) first and U U^T last, so that an unchanged fiber is simply U."""
        if not change.any() and not kink:
            return scrambler
        half = np.exp(change / 2).astype(np.complex64)[:, None]
        parts = [half * part for part in np.split(scrambler.conj(), len(scrambler) // len(change))]
        inside = np.vstack([half * (self._bend(part, kink) if kink else part) for part in parts])
        return np.asarray(scrambler @ (scrambler.T @ inside))

    @cached_property
    def _attenuation(self) -> Array:
        """Of each mode's amplitude, per m. It is assumed to grow with the fourth power of the mode's angle."""
        k = 2 * np.pi / self.wavelength
        steepness = ((k * self.fiber.n_core) ** 2 - self.modes["beta"] ** 2) / (k * self.fiber.na) ** 2
        return np.asarray(self.fiber.mode_dependent_loss * math.log(10) / 20 * steepness**2)

    @cached_property
    def _bend(self) -> Deformation:
        return Deformation(self.modes, self.fiber.core_diameter / 2, 1, self.fiber.bend_width)

    @cached_property
    def _squeeze(self) -> Deformation:
        return Deformation(self.modes, self.fiber.core_diameter / 2, 2, _SQUEEZE_WIDTH)


def _flushed(matrix: Array) -> Array:
    """Without entries so small that their products would be subnormal, and slow."""
    return np.where(np.abs(matrix) < 1e-12, 0, matrix)
