"""The ridge solutions for many penalties from one Cholesky factorization, for large systems with few targets.

The solutions for all penalties near a chosen one, the pole, lie close to a small space: that of the right side,
multiplied again and again by the matrix and by the inverse of the matrix plus the pole (Druskin and Knizhnerman,
"Extended Krylov subspaces", 1998). In that space, each penalty is nearly free.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh, lapack
from scipy.linalg.blas import dsymm

from photelm.common.types import Array

_SETTLED = 5e-6  # the share by which the fit may still grow in the last round
_MOST_ROUNDS = 40


def inverse_at(matrix: Array, penalty: float) -> Callable[[Array], Array] | None:
    """Multiplies by about the inverse of (matrix + penalty I); None if single precision cannot factorize that.

    Args:
        matrix: (size, size) of which the lower triangle is read.
    """
    unit = matrix.diagonal().max() + penalty or 1.0
    shifted = np.multiply(matrix, 1 / unit, out=np.empty(matrix.shape, np.float32, order="F"))
    shifted[np.diag_indices_from(shifted)] += penalty / unit
    factor, failed = lapack.spotrf(shifted, lower=True, overwrite_a=True, clean=False)

    def times(columns: Array) -> Array:
        size = np.abs(columns).max() or 1.0
        solved, _ = lapack.spotrs(factor, (columns / size).astype(np.float32), lower=True)
        return np.asarray(solved.astype(float) * (size / unit))

    return None if failed else times


def solve_refined(matrix: Array, right: Array, penalty: float) -> Array | None:
    """(size, targets) the solution in double precision, from a factor in single; None if that is too coarse.

    Args:
        matrix: (size, size) of which the lower triangle is read.
        right: (size, targets).
    """
    if (inverse := inverse_at(matrix, penalty)) is None:
        return None
    solution = inverse(right)
    for _ in range(8):
        change = inverse(right - dsymm(1.0, matrix, solution, lower=True) - penalty * solution)
        solution += change
        if (np.linalg.norm(change, axis=0) <= 1e-9 * np.linalg.norm(solution, axis=0)).all():
            return solution
    return None


def solve_near(matrix: Array, right: Array, penalties: Array, pole: float) -> Array | None:
    """(penalties, size, targets) the solutions; None if they do not settle.

    Args:
        matrix: (size, size) of which the lower triangle is read.
        right: (size, targets).
        penalties: (penalties,) none far below the pole.
    """
    if (inverse := inverse_at(matrix, pole)) is None:
        return None
    most = (2 * _MOST_ROUNDS + 1) * right.shape[1]
    basis, projected, filled = np.empty((most, len(right))), np.zeros((most, most)), 0

    def extend(*blocks: Array) -> list[tuple[Array, Array]]:
        """Add what is new in each block to the basis. Returns that, with its product with the matrix."""
        nonlocal filled
        ends = [filled]
        for block in blocks:
            block = block / np.linalg.norm(block, axis=0).clip(1e-300)
            for least in (1e-12, 0.25):  # twice, so that rounding leaves nothing of the old directions
                block = block - basis[:filled].T @ (basis[:filled] @ block)
                powers, directions = np.linalg.eigh(block.T @ block)
                block = block @ (directions[:, powers > least] / np.sqrt(powers[powers > least]))
            basis[filled : filled + block.shape[1]] = block.T
            filled += block.shape[1]
            ends.append(filled)
        new = basis[ends[0] : filled].T
        images = dsymm(1.0, matrix, new, lower=True) if new.size else new
        projected[ends[0] : filled, :filled] = (basis[:filled] @ images).T
        borders = np.subtract(ends[1:-1], ends[0])
        return list(zip(np.split(new, borders, axis=1), np.split(images, borders, axis=1), strict=True))

    ((inverted, multiplied),) = extend(right)
    if not filled:
        return np.zeros((len(penalties), *right.shape))
    earlier = np.zeros((len(penalties), 1))
    for _ in range(_MOST_ROUNDS):
        (inverted, _), (_, multiplied) = extend(inverse(inverted) if inverted.size else inverted, multiplied)
        values, vectors = eigh(projected[:filled, :filled], driver="evd")
        rotated = vectors.T @ (basis[:filled] @ right)
        shrunk = rotated / (values.clip(0)[:, None] + penalties[:, None, None])
        fits = np.sum(rotated * shrunk, axis=1)  # each grows toward its true value, as in any Galerkin method
        if (fits - earlier <= _SETTLED * fits).all():
            return np.asarray(basis[:filled].T @ (vectors @ shrunk))
        earlier = fits
    return None
