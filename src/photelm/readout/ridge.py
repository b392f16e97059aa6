"""Ridge solutions, in the primal or the dual form, for one penalty or many at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, eigh, eigvalsh_tridiagonal, get_lapack_funcs, lapack
from scipy.linalg.blas import get_blas_funcs

from photelm.common.types import Array
from photelm.readout.sums import Sums

_SMALL_PRODUCT = 1e10  # multiplications, below which double precision costs nothing noticeable
_SINGLE_RESOLUTION = 1e-7  # the least eigenvalue, over the greatest, that single precision still resolves


@dataclass(eq=False)
class RidgeProblem:
    """The system (matrix + penalty I) z = right."""

    matrix: Array
    """The lower triangle of X'X or, in the dual form, of XX'."""
    right: Array
    x_mean: Array
    y_mean: Array
    x_scale: Array
    precision: type[np.floating]
    """In which the products were formed."""
    rows: Array | None = None
    """In the dual form, the centered and scaled X, which turns z into weights."""

    @classmethod
    def from_sums(cls, parts: list[Sums], standardize: bool) -> Self:
        total = Sums(*parts[0].xy.shape)
        for part in parts:
            total.merge(part)
        scale = _deviations(total.xx.diagonal() / total.count, total.x_mean, standardize)
        if standardize:
            total.xx /= scale
            total.xx /= scale[:, None]
        return cls(total.xx, total.xy / scale[:, None], total.x_mean, total.y_mean, scale, total.precision)

    @classmethod
    def from_rows(cls, x: Array, y: Array, standardize: bool) -> Self:
        """The dual form if there are fewer rows than features, and otherwise the primal one."""
        if x.size * min(x.shape) < _SMALL_PRODUCT:
            x = x.astype(float, copy=False)
        if len(x) >= x.shape[1]:
            sums = Sums(x.shape[1], y.shape[1])
            sums.add(x, y)
            return cls.from_sums([sums], standardize)
        x_mean, y_mean = x.mean(axis=0, dtype=float), y.mean(axis=0)
        rows = np.subtract(x, x_mean.astype(x.dtype), order="C")
        scale = _deviations(np.einsum("ij,ij->j", rows, rows) / len(x), x_mean, standardize)
        rows /= scale.astype(x.dtype)
        kernel = get_blas_funcs("syrk", (rows,))(1.0, rows.T, trans=1, lower=True).astype(float, copy=False)
        # Centering leaves the constant vector an eigenvalue of zero. No target points that way, so lift it.
        kernel += np.trace(kernel) / len(x) ** 2
        return cls(kernel, y - y_mean, x_mean, y_mean, scale, x.dtype.type, rows)

    @property
    def typical_penalty(self) -> float:
        """The mean diagonal entry of X'X, at which a penalty halves the weights of uncorrelated features."""
        return float(np.trace(self.matrix) / len(self.x_mean)) or 1.0

    def solve(self, penalties: Array) -> tuple[Array, Array]:
        """Weights (penalties, features, targets) and intercepts (penalties, targets), for unscaled X."""
        if len(penalties) == 1 or len(self.matrix) < 3:
            solutions = np.array([_solve_one(self.matrix, self.right, penalty) for penalty in penalties])
        else:
            solutions = _solve_many(self.matrix, self.right, penalties, self.precision)
        if self.rows is not None:
            solutions = np.moveaxis(np.tensordot(self.rows.T.astype(float), solutions, (1, 1)), 1, 0)
        weights = solutions / self.x_scale[:, None]
        return weights, self.y_mean - self.x_mean @ weights


def _deviations(variance: Array, mean: Array, standardize: bool) -> Array:
    """What each feature is divided by. One that is constant up to rounding is left alone."""
    varies = standardize & (variance > (1e-13 * mean) ** 2)
    return np.sqrt(np.where(varies, variance, 1.0))


def _solve_one(matrix: Array, right: Array, penalty: float) -> Array:
    shifted = matrix.copy(order="F")
    shifted[np.diag_indices_from(shifted)] += penalty
    resolution = len(matrix) * np.finfo(float).eps * matrix.diagonal().max()
    if penalty > resolution:
        try:
            return np.asarray(cho_solve(cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False), right))
        except LinAlgError:  # single-precision products can leave eigenvalues just below zero
            pass
    values, vectors = eigh(matrix, lower=True, driver="evd")
    kept = values > max(resolution, -2 * values[0])
    return np.asarray(vectors[:, kept] / (values[kept] + penalty) @ (vectors[:, kept].T @ right))


def _solve_many(matrix: Array, right: Array, penalties: Array, precision: type[np.floating]) -> Array:
    """One reduction to tridiagonal form, matrix = Q T Q', after which each penalty is nearly free."""
    size, unit = len(matrix), matrix.diagonal().max() or 1.0
    scaled = np.multiply(matrix, 1 / unit, out=np.empty(matrix.shape, precision, order="F"))
    reduce, reflect = get_lapack_funcs(("sytrd", "ormqr"), (scaled,))
    packed, diagonal, beside, tau, _ = reduce(scaled, lower=True, lwork=64 * size, overwrite_a=True)
    diagonal, beside = diagonal.astype(float), beside.astype(float)
    if precision == np.float32:
        least, most = (eigvalsh_tridiagonal(diagonal, beside, "i", (rank, rank))[0] for rank in (0, size - 1))
        if least < _SINGLE_RESOLUTION * most:
            return _solve_many(matrix, right, penalties, np.float64)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def rotate(columns: Array, transpose: str) -> Array:
        workspace = 64 * (columns.shape[1] + 65)
        return np.vstack([columns[:1], reflect("L", transpose, reflectors, tau, columns[1:], workspace)[0]])

    rotated = rotate(right / unit, "T")
    solutions = np.hstack(
        [lapack.dgtsv(beside, diagonal + penalty / unit, beside, rotated)[3] for penalty in penalties]
    )
    return rotate(solutions, "N").reshape(size, len(penalties), -1).swapaxes(0, 1)
