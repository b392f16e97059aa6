"""A shortcut into a fiber. Its modes are real, and each is even or odd along y and along x.

So each needs only a real product with one quarter of the grid, which is an eighth of the work. A centered lens in
front keeps those symmetries, and gives each mode one phase.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from photelm.common.types import Array
from photelm.optics.engine.products import Dense
from photelm.optics.engine.steps import Step

_LEAST_MODES = 200  # with fewer, the additions cost more than they save


@dataclass(frozen=True, eq=False, repr=False)
class OntoModes(Dense):
    """The same map in NumPy, from a square grid onto modes that have those symmetries."""

    @cached_property
    def _phasors(self) -> Array:
        """(modes,) the factor that each mode has beside its real shape."""
        return np.asarray(np.exp(0.5j * np.angle(np.einsum("ij,ij->j", self.matrix, self.matrix))), np.complex64)

    @cached_property
    def _quarters(self) -> list[tuple[Array, Array]]:
        """For each of the four symmetries, its modes' numbers and their matrix (a quarter's samples, modes)."""
        parts = _by_symmetry(np.ascontiguousarray((self.matrix.T * self._phasors.conj()[:, None]).real))
        symmetry = np.argmax([np.einsum("ij,ij->i", part, part) for part in parts], axis=0)
        return [(np.flatnonzero(symmetry == own), part[symmetry == own].T) for own, part in enumerate(parts)]

    def is_exact(self, tolerance: float) -> bool:
        """Whether the modes do have those symmetries, as a few random fields show."""
        fields = np.random.default_rng(0).standard_normal((2, 2 * len(self.matrix)), np.float32).view(np.complex64)
        exact = fields @ self.matrix
        return bool(np.linalg.norm(self._times(fields) - exact) <= tolerance * np.linalg.norm(exact))

    def _times(self, rows: Array) -> Array:
        few = range(0, len(rows), 16)  # at a time, they stay in the cache
        pieces = [_by_symmetry(part[start : start + 16]) for part in (rows.real, rows.imag) for start in few]
        product = np.empty((len(rows), self.matrix.shape[1]), rows.dtype)
        for parts, (modes, matrix) in zip(zip(*pieces, strict=True), self._quarters, strict=True):
            product.real[:, modes], product.imag[:, modes] = np.split(np.concatenate(parts) @ matrix, 2)
        product *= self._phasors
        return product


def _by_symmetry(flat: Array) -> list[Array]:
    """The four parts of real, flattened squares (count, side^2) that are even or odd along each axis.

    Each is given on one quarter of the square, scaled so that all inner products stay the same.
    """
    side = math.isqrt(flat.shape[1])
    squares, half, parts = flat.reshape(-1, side, side), (side + 1) // 2, []
    scale = np.full(half, 0.5**0.5, np.float32)
    scale[side // 2 :] = 0.5  # a middle line is its own mirror image
    upper, lower = squares[:, :half], squares[:, ::-1][:, :half]
    for lines in (upper + lower, upper - lower):
        left, right = lines[..., :half], np.ascontiguousarray(lines[..., ::-1][..., :half])
        parts += [(part * np.outer(scale, scale)).reshape(len(flat), -1) for part in (left + right, left - right)]
    return parts


def onto_modes(steps: Sequence[Step], tolerance: float) -> list[Step]:
    """The same map, with the last step as an `OntoModes` one if it is one, and with a lens before it taken in."""
    *before, last = steps
    if last.flat_matrix is None or last.flat_matrix.shape[1] < _LEAST_MODES:
        return list(steps)
    whole = last.flat_matrix
    candidates = [(before, whole)]
    if before and (lens := before[-1].factors) and len(lens[0]) * len(lens[1]) == len(whole):
        modes = lens[0].T @ whole.T.reshape(-1, len(lens[0]), len(lens[1])) @ lens[1]
        if modes[0].size < 2 * len(whole):
            candidates.insert(0, (before[:-1], modes.reshape(len(modes), -1).T))
    for others, matrix in candidates:
        quicker = OntoModes.in_place_of(last, matrix)
        if math.isqrt(len(matrix)) ** 2 == len(matrix) and quicker.is_exact(tolerance):
            return [*others, quicker]
    return list(steps)
