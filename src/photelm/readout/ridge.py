"""Ridge solutions, in the primal or the dual form, for one penalty or many at once."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg import LinAlgError, cho_factor, cho_solve, eigvalsh_tridiagonal, lapack

from photelm.common.devices import Device, as_type, like, to_numpy
from photelm.common.resources import for_each_batch, scipy_threads_only, single_threaded
from photelm.common.types import Array
from photelm.readout.path import solve_near, solve_refined
from photelm.readout.reduction import Reduction
from photelm.readout.sums import Sums

_SMALL_PRODUCT = 1e10  # multiplications, below which double precision costs nothing noticeable
_LEAST_LARGE, _SIZE_PER_TARGET = 1500, 150
_MOST_FACTORIZED = 5  # penalties; for more, one reduction is quicker than a factorization for each
_LEAST_THREADED = 500  # rows of a matrix; below, threads cost more than they save
_SINGLE_RESOLUTION = 1e-7  # the least eigenvalue, over the greatest, that single precision still resolves


@dataclass(eq=False)
class RidgeProblem:
    """The linear system (matrix + penalty I) z = right, which minimizes the ridge loss.

    With X and Y centered, the primal form is (X'X + penalty I) W = X'Y, and the dual form is (XX' + penalty I)
    z = Y with W = X'z (Bishop, Pattern Recognition and Machine Learning, sections 3.1.4 and 6.1). Both give the
    same weights, so the smaller one is solved.

    Attributes:
        right: (features, targets) X'Y or, in the dual form, (rows, targets) Y.
        x_mean: (features,) what was subtracted from the features.
        y_mean: (targets,) what was subtracted from the targets.
        x_scale: (features,) what the features were then divided by.
    """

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
    sums: Sums | None = None
    """In the primal form, what it was made from."""
    _known: dict[float, Array] = field(default_factory=dict)

    @classmethod
    def from_sums(cls, parts: list[Sums], standardize: bool) -> Self:
        """The primal form. It may share its matrix with a single part, and leaves that as it is."""
        total = parts[0]
        if len(parts) > 1 or standardize:
            total = Sums(len(total.x_mean), len(total.y_mean), total.device)
            for part in parts:
                total.merge(part)
        scale = _deviations(total.xx.diagonal() / total.count, total.x_mean, standardize)
        if standardize:
            total.xx /= scale
            total.xx /= scale[:, None]
        right = total.xy / scale[:, None]
        return cls(total.xx, right, total.x_mean, to_numpy(total.y_mean), scale, total.precision, sums=total)

    @classmethod
    def from_rows(cls, x: Array, y: Array, standardize: bool) -> Self:
        """The dual form if there are fewer rows than features, and otherwise the primal one.

        Args:
            x: (rows, features) on any device.
            y: (rows, targets) in NumPy.
        """
        xp, device = array_namespace(x), Device.of(x)
        if len(x) * x.shape[1] * min(x.shape) < _SMALL_PRODUCT:
            x = as_type(x, "float64")
        if len(x) >= x.shape[1]:
            sums = Sums(x.shape[1], y.shape[1], device)
            sums.add(x, y)
            return cls.from_sums([sums], standardize)
        x_mean, y_mean = xp.sum(x, axis=0, dtype=xp.float64) / len(x), y.mean(axis=0)
        rows = x - xp.astype(x_mean, x.dtype)
        scale = _deviations(xp.sum(rows * rows, axis=0, dtype=xp.float64) / len(x), x_mean, standardize)
        rows /= xp.astype(scale, x.dtype)
        kernel = as_type(rows @ rows.T, "float64").T
        # Centering leaves the constant vector an eigenvalue of zero. No target points that way, so lift it.
        kernel += kernel.trace() / len(x) ** 2
        precision = np.float32 if x.dtype == xp.float32 else np.float64
        return cls(kernel, device.put(y - y_mean), x_mean, y_mean, scale, precision, rows)

    def without(self, held: Array, y: Array) -> tuple["RidgeProblem", Array]:
        """For the dual form: the problem for the other rows, and the `held` rows' kernel with those.

        That kernel then takes the place of X, so the features need not be multiplied again.

        Args:
            held: (rows,) True for each row to leave out.
            y: (rows, targets) of all the rows.
        """
        xp, kept = array_namespace(self.matrix), like(self.matrix, np.flatnonzero(~held))
        columns = xp.take(self.matrix.T, kept, axis=1)
        kernel, of_held = columns[kept], columns[like(columns, held)]
        # Center both on the mean of the kept rows alone, first down their columns and then along their rows.
        mean = xp.mean(kernel, axis=0)
        for part in (kernel, of_held):
            part -= mean
            part -= xp.mean(part, axis=1, keepdims=True)
        y_mean = y[~held].mean(axis=0)
        kernel += kernel.trace() / len(kernel) ** 2
        zeros, right = xp.zeros_like(kernel[0]), like(kernel, y[~held] - y_mean)
        return RidgeProblem(kernel.T, right, zeros, y_mean, zeros + 1, self.precision), of_held

    def less(self, x: Array, y: Array) -> "RidgeProblem | None":
        """For the unscaled primal form: the problem for the other rows, by subtraction. None if that will not do.

        Args:
            x: (rows, features) some of the rows.
            y: (rows, targets) their targets.
        """
        if self.sums is None:
            return None
        if self.sums.count - len(x) < x.shape[1] and not self.is_large:  # the dual form is then cheap, and more exact
            return None
        rest = self.sums.without(as_type(x, self.precision.__name__), y)
        # If those rows made up nearly all of the sums, the difference would be mostly rounding.
        return RidgeProblem.from_sums([rest], False) if rest.xx.trace() > self.matrix.trace() / 4 else None

    def typical_penalty(self, n_features: int) -> float:
        """The mean diagonal entry of X'X, at which a penalty halves the weights of uncorrelated features.

        Args:
            n_features: The number of features, which the dual form's matrix does not show.
        """
        return float(self.matrix.trace() / n_features) or 1.0

    @property
    def is_large(self) -> bool:
        """Whether the system is in NumPy, and `counts_as_large`."""
        return isinstance(self.matrix, np.ndarray) and counts_as_large(*self.right.shape)

    def solve(self, penalties: Array, pole: float | None = None) -> tuple[Array, Array]:
        """Weights (penalties, features, targets) and intercepts (penalties, targets), for unscaled X, in NumPy.

        Args:
            penalties: (penalties,) factors on the squared weights.
            pole: For a large system, a penalty that none of them is far below.
        """
        with scipy_threads_only() if len(self.matrix) > _LEAST_THREADED else single_threaded():
            solutions = self._solutions(penalties, pole)
            if self.rows is not None:
                solutions = _from_dual(self.rows, solutions)
            weights = to_numpy(solutions / self.x_scale[:, None])
            return weights, self.y_mean - to_numpy(self.x_mean) @ weights

    def _solutions(self, penalties: Array, pole: float | None) -> Array:
        """(penalties, size, targets) z for each penalty, by the quickest way that is accurate."""
        quick = None
        if self.is_large and len(penalties) == 1:
            quick = solve_refined(self.matrix, self.right, penalties[0])
        elif self.is_large and pole is not None:
            quick = solve_near(self.matrix, self.right, penalties, pole)
        if quick is not None:
            return quick.reshape(len(penalties), *self.right.shape)
        if not isinstance(self.matrix, np.ndarray):
            return _solve_by_eigenvectors(self.matrix, self.right, penalties)
        if len(penalties) > _MOST_FACTORIZED and len(self.matrix) > 2:
            return _solve_all(self.matrix, self.right, penalties, self.precision)
        for penalty in set(penalties) - self._known.keys():
            self._known[penalty] = _solve_one(self.matrix, self.right, penalty)
        return np.array([self._known[penalty] for penalty in penalties])


def counts_as_large(size: int, n_targets: int) -> bool:
    """Whether one factorization and some products are much quicker than reducing the matrix for all penalties."""
    return size >= max(_LEAST_LARGE, _SIZE_PER_TARGET * n_targets)


def _from_dual(rows: Array, solutions: Array) -> Array:
    """(penalties, features, targets) W = X'z, for `rows` X and `solutions` z (penalties, rows, targets)."""
    xp, device = array_namespace(rows), Device.of(rows)
    side_by_side = solutions.swapaxes(0, 1).reshape(len(rows), -1)
    weights = xp.empty((rows.shape[1], side_by_side.shape[1]), dtype=xp.float64, device=rows.device)

    def multiply(columns: slice) -> None:
        weights[columns] = as_type(rows[:, columns], "float64").T @ side_by_side

    for_each_batch(multiply, len(weights), 256 * device.batch_factor, device.is_numpy)
    by_penalty: Array = weights.reshape(len(weights), len(solutions), -1).swapaxes(0, 1)
    return by_penalty


def _deviations(variance: Array, mean: Array, standardize: bool) -> Array:
    """What each feature is divided by. One that is constant up to rounding is left alone."""
    xp = array_namespace(variance)
    deviations: Array = xp.sqrt(xp.where((variance > (1e-13 * mean) ** 2) & standardize, variance, 1.0))
    return deviations


def _solve_by_eigenvectors(matrix: Array, right: Array, penalties: Array) -> Array:
    """The quickest way on a GPU, and the safest for a matrix that rounding has left indefinite."""
    xp = array_namespace(matrix)
    values, vectors = xp.linalg.eigh(matrix)
    resolution = len(matrix) * np.finfo(float).eps * float(matrix.diagonal().max())
    # A negative eigenvalue is rounding alone, so positive ones of that size are too.
    kept = values > max(resolution, -2 * float(values[0]))
    shrunk = (vectors[:, kept].T @ right) / (values[kept, None] + like(matrix, penalties)[:, None, None])
    solutions: Array = vectors[:, kept] @ shrunk
    return solutions


def _solve_one(matrix: Array, right: Array, penalty: float) -> Array:
    shifted = matrix.copy(order="F")
    shifted[np.diag_indices_from(shifted)] += penalty
    resolution = len(matrix) * np.finfo(float).eps * matrix.diagonal().max()
    if penalty > resolution:
        try:
            factor = cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False)
            return np.asarray(cho_solve(factor, right, check_finite=False))
        except LinAlgError:  # single-precision products can leave eigenvalues just below zero
            pass
    return np.asarray(_solve_by_eigenvectors(matrix, right, np.array([penalty]))[0])


def _solve_all(matrix: Array, right: Array, penalties: Array, precision: type[np.floating]) -> Array:
    """One reduction to tridiagonal form, matrix = Q T Q', after which each penalty is nearly free.

    The solution is z = Q (T + penalty I)^-1 Q' right (Golub and Van Loan, Matrix Computations, section 8.3.1).
    """
    size, unit = len(matrix), matrix.diagonal().max() or 1.0
    scaled = np.multiply(matrix, 1 / unit, out=np.empty(matrix.shape, precision, order="F"))
    reduction = Reduction(scaled)
    diagonal, beside = reduction.diagonal, reduction.beside
    if precision == np.float32:
        least, most = (eigvalsh_tridiagonal(diagonal, beside, "i", (rank, rank))[0] for rank in (0, size - 1))
        if least < _SINGLE_RESOLUTION * most:
            return _solve_all(matrix, right, penalties, np.float64)
    rotated = reduction.rotated(right / unit)
    solutions = [lapack.dgtsv(beside, diagonal + penalty / unit, beside, rotated)[3] for penalty in penalties]
    return reduction.rotated(np.hstack(solutions), back=True).reshape(size, len(penalties), -1).swapaxes(0, 1)
