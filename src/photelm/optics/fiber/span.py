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
        count, change = len(self.modes["beta"]), self._change(detuning)
        rotations = self._rotations(draws, length)
        if self.fiber.mixing == "full":
            total = self._scrambled(draws["scrambler"], change * length, self._kink(bend))
            return total if len(total) > count else turn_polarizations(_on_both(total), rotations[0])
        total = np.eye(2 * count, dtype=np.complex64)
        for stage in range(_STAGES):
            part = np.eye(count, dtype=np.complex64)
            for step in range(_BENDS):
                along = (1j * self.modes["beta"] + change) * length * draws["gaps"][stage, step]
                part *= np.exp(along).astype(np.complex64)[:, None]
                part = self._deformed(part, draws, (stage, step), length)
            total = on_both_polarizations(_flushed(part), total) if stage else _on_both(_flushed(part))
            total = self._stage_end(total, rotations, stage, bend)
        return total

    def pieces(self, draws: Arrays, length: float, bend: float = 0.0) -> tuple[Array, list[tuple[float, Array]]]:
        """The same length as straight stretches, along which each mode's amplitude changes at its own `rates`.

        Returns:
            The matrix in front of the first stretch, over one polarization or both; and for each stretch its length
            in m, and the matrix (2 modes, 2 modes) behind it.
        """
        count, rotations = len(self.modes["beta"]), self._rotations(draws, length)
        if self.fiber.mixing == "full":
            # The scrambler at the end stands for the modes' own phases too, so those are taken back.
            scrambler, back = draws["scrambler"], np.diag(np.exp(-1j * self._beats * length / 2)).astype(np.complex64)
            last = scrambler @ scrambler.T
            last = last if len(last) > count else turn_polarizations(_on_both(last), rotations[0])
            middle = _on_both(back.conj() @ self._bend(back, self._kink(bend)) if bend else np.eye(count, dtype="f4"))
            return scrambler.conj(), [(length / 2, middle), (length / 2, last @ _on_both(back @ back))]
        stretches = []
        for stage, step in np.ndindex(_STAGES, _BENDS):
            gap = float(length * draws["gaps"][stage, step])
            common = np.exp(1j * self.modes["beta"][0] * gap) * np.eye(count)
            after = _on_both(self._deformed(common.astype(np.complex64), draws, (stage, step), length))
            stretches.append((gap, self._stage_end(after, rotations, stage, bend) if step == _BENDS - 1 else after))
        return np.eye(count, dtype=np.complex64), stretches

    @property
    def rates(self) -> Array:
        """(modes,) in 1/m: i times beta less the first mode's, with warming and loss."""
        return np.asarray(1j * self._beats + self._change(0.0))

    @property
    def turning(self) -> float:
        """The rms turn of each mode's polarization in 1 m, in rad."""
        fiber = self.fiber
        return _WITHIN_GROUPS * self._mixing if fiber.polarization_mixing is None else fiber.polarization_mixing

    @property
    def _mixing(self) -> float:
        return 0.0 if isinstance(self.fiber.mixing, str) else self.fiber.mixing

    @property
    def _beats(self) -> Array:
        return np.asarray(self.modes["beta"] - self.modes["beta"][0])

    def _change(self, detuning: float) -> Array:
        """(modes,) in 1/m, beyond i beta. Warming scales every optical path, just as a higher frequency does."""
        delays = self.modes["delay"]
        warmer = 2 * np.pi * LIGHT_SPEED / self.wavelength * _THERMAL_STRETCH * self.fiber.warming
        return np.asarray(1j * (delays * warmer + (delays - delays.mean()) * detuning) - self._attenuation)

    def _kink(self, bend: float) -> float:
        return np.pi * self.fiber.core_diameter * self.fiber.n_core / self.wavelength * bend

    def _rotations(self, draws: Arrays, length: float) -> Array:
        return np.asarray(draws["rotations"] * self.turning * math.sqrt(length / len(draws["rotations"]) / 3))

    def _deformed(self, amplitudes: Array, draws: Arrays, place: tuple[int, int], length: float) -> Array:
        """(modes, columns) behind one microbend, and at every fourth a squeeze."""
        kick = self._mixing * self.fiber.normalized_frequency(self.wavelength) * math.sqrt(length / (_STAGES * _BENDS))
        strengths, directions = draws["strengths"][place] * kick, draws["directions"][place]
        if kick:
            amplitudes = self._bend(amplitudes, strengths[0], directions[0])
        if kick and place[1] % 4 == 0:
            amplitudes = self._squeeze(amplitudes, 2 * _WITHIN_GROUPS * strengths[1], directions[1])
        return amplitudes

    def _stage_end(self, amplitudes: Array, rotations: Array, stage: int, bend: float) -> Array:
        """(2 modes, columns) after the polarizations have turned, and half-way along after the kink."""
        amplitudes = turn_polarizations(amplitudes, rotations[stage])
        if bend and stage + 1 == _STAGES // 2:
            return np.vstack([self._bend(own, self._kink(bend)) for own in np.split(amplitudes, 2)])
        return amplitudes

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


def _on_both(matrix: Array) -> Array:
    return np.kron(np.eye(2, dtype=np.float32), matrix)


def _flushed(matrix: Array) -> Array:
    """Without entries so small that their products would be subnormal, and slow."""
    return np.where(np.abs(matrix) < 1e-12, 0, matrix)
