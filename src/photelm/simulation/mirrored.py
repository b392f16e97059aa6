"""Shortcuts for light that must be followed plane by plane, where large separable steps are nearly all the work.

Centered optics treats the even and the odd part of a field separately, which halves the products. The way from
the camera's modes to its nodes can be made real, which halves that one too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from photelm.common.types import Array
from photelm.optics.engine.products import Separable
from photelm.optics.engine.steps import Step

_LEAST_SIDE = 64  # with smaller matrices, the additions cost more than they save
_WEAKEST = 1e-5  # share of the strongest mode's power that the nodes allow for in any mode


@dataclass(frozen=True, eq=False, repr=False)
class Mirrored(Separable):
    """The same map in NumPy, for matrices of even size that stay the same when both their axes are reversed."""

    @cached_property
    def _halves(self) -> list[tuple[Array, Array]]:
        halves = []
        for matrix in (self.rows, self.columns):
            upper = matrix[: len(matrix) // 2] / 2
            even, odd = _folded(upper.T)
            halves.append((np.ascontiguousarray(even.T), np.ascontiguousarray(odd.T)))
        return halves

    def __call__(self, fields: Array) -> Array:
        down, across = self._halves
        # Mirroring whole rows is quicker than mirroring within them, so the larger field gets the rows.
        if len(self.rows) < fields.shape[-2]:
            return _along_columns(across, _along_rows(down, fields))
        return _along_rows(down, _along_columns(across, fields))


def _folded(array: Array) -> tuple[Array, Array]:
    """Twice the even and twice the odd part of (..., rows, columns), on the upper half of the rows."""
    half = array.shape[-2] // 2
    upper, lower = array[..., :half, :], array[..., : half - 1 : -1, :]
    return upper + lower, upper - lower


def _along_rows(halves: tuple[Array, Array], fields: Array) -> Array:
    even, odd = (matrix @ part for matrix, part in zip(halves, _folded(fields), strict=True))
    half = even.shape[-2]
    result = np.empty((*even.shape[:-2], 2 * half, even.shape[-1]), even.dtype)
    np.add(even, odd, out=result[..., :half, :])
    np.subtract(even, odd, out=result[..., : half - 1 : -1, :])
    return result


def _along_columns(halves: tuple[Array, Array], fields: Array) -> Array:
    half = fields.shape[-1] // 2
    left, right = fields[..., :half], np.ascontiguousarray(fields[..., : half - 1 : -1])
    even, odd = (left + right) @ halves[0].T, (left - right) @ halves[1].T
    return np.concatenate([even + odd, (even - odd)[..., ::-1]], axis=-1)


def mirrored(step: Step) -> Step:
    """The step as a `Mirrored` one, if it is one and that pays."""
    if step.factors is None:
        return step
    for matrix in step.factors:
        if min(matrix.shape) < _LEAST_SIDE or any(side % 2 for side in matrix.shape) or not is_centered(matrix):
            return step
    return Mirrored(*step.factors)


def is_centered(matrix: Array) -> bool:
    """Whether it stays the same when both its axes are reversed."""
    return bool(np.linalg.norm(matrix - matrix[::-1, ::-1]) <= 1e-5 * np.linalg.norm(matrix))


def real_modes(at_nodes: Array, weights: Array, light: Array, tolerance: float) -> tuple[Array, Array] | None:
    """Real modes for the camera along one direction, in mirrored pairs and weighted by the light in them.

    Args:
        at_nodes: (nodes, modes) the field of each of the camera's complex modes.
        weights: (pixels, nodes) the rule that integrates the intensity.
        light: (modes, many) examples of the light, as rich in detail as it can be.

    Returns:
        The new modes' fields (nodes, rank), and the map (rank, modes) onto them. None if that would not pay.
    """
    if len(at_nodes) % 2 or len(light) < _LEAST_SIDE or not light.any():
        return None
    root = np.sqrt(weights.sum(axis=0))[:, None]
    parts = _folded(root * at_nodes)
    spread = light.astype(complex) @ light.conj().T
    (even_powers, even), (odd_powers, odd) = (np.linalg.eigh((part @ spread @ part.conj().T).real) for part in parts)
    powers = even_powers + odd_powers
    kept = np.cumsum(powers) >= tolerance**2 * powers.sum()
    strengths = np.sqrt(np.maximum(powers[kept] / powers[-1], _WEAKEST))
    strengths = np.concatenate([strengths, strengths[::-1]])
    # The sum of an even and an odd mode is the mirror image of their difference.
    sums, differences = even[:, kept] + odd[:, kept], even[:, kept] - odd[:, kept]
    upper = np.hstack([sums, differences[:, ::-1]]) / 2
    modes = np.vstack([upper, upper[::-1, ::-1]])
    return modes * strengths / root, (modes / strengths).T @ (root * at_nodes)
