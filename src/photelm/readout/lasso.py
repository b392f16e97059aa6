"""The lasso: least squares whose penalty sets most weights to 0 (Tibshirani, 1996)."""

import warnings
from collections.abc import Sequence

import numpy as np

from photelm.common.types import Array
from photelm.readout.fitted import Readout
from photelm.readout.penalty_path import Judged, Standardized, best_on_path, classified

_RELATIVE_PENALTIES = np.logspace(-0.5, -6, 12)  # over the least at which all weights are 0
_MOST_SWEEPS, _TOLERANCE = 300, 1e-3


def lasso_readout(
    rows: Standardized,
    targets: Array,
    held_out: Sequence[Array],
    is_classifier: bool,
    penalty: float | None,
    weighs: bool,
) -> Readout:
    """Validate falling penalties for as long as they help, and then train on all rows.

    Args:
        targets: (rows,) labels or values, or (rows, targets).
        held_out: For each validation fold, (rows,) whether a row is in it.
        penalty: The factor on the weights' sizes, beside half the mean squared error: scikit-learn's alpha.
        weighs: Whether validation also chooses weights for classes of uneven size.
    """
    classes = np.unique(targets) if is_classifier else None
    y = targets.reshape(len(targets), -1).astype(float) if classes is None else (targets[:, None] == classes) * 1.0
    x, gram, products = rows.x, (rows.x.T @ rows.x).astype(float), rows.x.T @ (y - y.mean(axis=0)).astype(np.float32)
    penalties = _RELATIVE_PENALTIES * (np.abs(products).max() or 1) / len(x) if penalty is None else np.array([penalty])

    def solver(held: Array) -> "_Solver":
        """For the rows that are not held out. Their sums are those of all rows, less the others'."""
        count, out = int(np.sum(~held)), x[held]
        center, mean = -out.sum(axis=0, dtype=float) / count, y[~held].mean(axis=0)
        own_products = products - out.T @ (y[held] - y.mean(axis=0)) - count * np.outer(center, mean - y.mean(axis=0))
        return _Solver(
            gram - out.T @ out - count * np.outer(center, center), own_products, y[~held] - mean, center, mean
        )

    folds = [solver(held) for held in held_out]
    truth = np.concatenate([y[held] for held in held_out])

    def scores_at(own: float) -> Array:
        return np.concatenate([fold.solve(own).scores(x[held]) for fold, held in zip(folds, held_out, strict=True)])

    best: Judged = best_on_path(scores_at, penalties, truth, is_classifier)
    whole = solver(np.zeros(len(x), bool))
    whole.weights = folds[0].weights
    whole.solve(best.penalty)
    readout = rows.readout(whole.weights, whole.mean, best, classes, "lasso", targets.ndim == 1)
    return classified(readout, best, truth, y.sum(axis=0)) if weighs else readout


class _Solver:
    """Coordinate descent on centered sums, which starts from its last solution."""

    def __init__(self, gram: Array, products: Array, targets: Array, center: Array, mean: Array) -> None:
        self._gram, self._products, self._targets = np.ascontiguousarray(gram), products, targets
        self._center, self.mean = center, mean
        self.weights = np.zeros(products.shape)

    def solve(self, penalty: float) -> "_Solver":
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import lasso_path

        shape_only = np.broadcast_to(0.0, (len(self._targets), len(self._gram)))  # with the sums, no row is read
        options = {"precompute": self._gram, "check_input": False, "max_iter": _MOST_SWEEPS, "tol": _TOLERANCE}
        columns = []
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # validation judges the outcome
            for target, products, start in zip(self._targets.T, self._products.T, self.weights.T, strict=True):
                sums = {"Xy": np.array(products, float), "coef_init": start.copy()}
                columns.append(lasso_path(shape_only, target.copy(), alphas=[penalty], **sums, **options)[1][:, 0])
        self.weights = np.column_stack(columns)
        return self

    def scores(self, x: Array) -> Array:
        return np.asarray(x @ self.weights.astype(np.float32) + self.mean - self._center @ self.weights)
