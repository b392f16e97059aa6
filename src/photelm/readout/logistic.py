"""Readouts that are trained on the cross entropy: logistic regression, alone or behind one hidden layer.

Least squares lets the outer classes of a row mask the inner ones, unless it has many features (Hastie et al., The
Elements of Statistical Learning, 4.2). The cross entropy does not, but it needs all rows in memory.
"""

import math
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from photelm.common.resources import single_threaded
from photelm.common.types import Array
from photelm.readout.fitted import Readout
from photelm.readout.penalty_path import Standardized, best_on_path, classified

_RELATIVE_PENALTIES = np.logspace(-1, -8.5, 11)  # per row, over the features' mean variance
_THREADED_WORK = 1e9  # multiplications in one product
_TYPICAL_CURVATURE = 0.05  # of the cross entropy along a score
_MOST_ITERATIONS = 200
_NETWORK_STEPS, _NETWORK_BATCH = 3000, 256
_NETWORK_PENALTY = 3.0  # on half the squared weights, beside the summed cross entropy


def hidden_units(n_classes: int) -> int:
    """The width of a network's hidden layer."""
    return max(64, 2 * n_classes)


def logistic_readout(
    rows: Standardized, labels: Array, held_out: Sequence[Array], penalty: float | None = None, weighs: bool = False
) -> Readout:
    """Validate falling penalties for as long as they help, and then train on all rows.

    Args:
        labels: (rows,).
        held_out: For each validation fold, (rows,) whether a row is in it.
        penalty: The factor on half the squared weights, beside the summed cross entropy: scikit-learn's 1 / C.
        weighs: Whether validation also chooses weights for classes of uneven size.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    one_hot = np.eye(len(classes), dtype=np.float32)[codes]
    # Along the features' principal axes, one factor for each axis makes the problem easy to descend.
    variances, axes = np.linalg.eigh((rows.x.T @ rows.x).astype(float) / len(codes))
    variances = variances.clip(0)
    x = axes.T.astype(np.float32) @ rows.x.T  # (features, rows), with which products are quickest
    penalties = _RELATIVE_PENALTIES * len(codes) * (variances.mean() or 1) if penalty is None else np.array([penalty])

    truth = np.concatenate([one_hot[held] for held in held_out])
    folds = [(x.compress(~held, axis=1), one_hot[~held]) for held in held_out]
    solutions = [np.zeros((len(classes), len(axes) + 1))] * len(folds)
    starts = {}

    def scores_at(own: float) -> Array:
        solutions[:] = [_solved(*fold, variances, own, start) for fold, start in zip(folds, solutions, strict=True)]
        starts[own] = solutions[0]
        return np.concatenate(
            [x.T[held] @ found[:, :-1].T + found[:, -1] for held, found in zip(held_out, solutions, strict=True)]
        )

    with single_threaded() if x.size * len(classes) < _THREADED_WORK else nullcontext():
        best = best_on_path(scores_at, penalties, truth, is_classifier=True)
        found = _solved(x, one_hot, variances, best.penalty, starts[best.penalty])
    readout = rows.readout(axes @ found[:, :-1].T, found[:, -1], best, classes, "logistic")
    return classified(readout, best, truth, one_hot.sum(axis=0)) if weighs else readout


def network_readout(rows: Standardized, labels: Array, held_out: Sequence[Array], weighs: bool = False) -> Readout:
    """As `logistic_readout`, behind a layer of rectifiers that is trained on the rows which no fold holds."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    unit, is_seen = np.float32(rows.x.std() or 1), ~np.any(held_out, axis=0)
    size = min(_NETWORK_BATCH, int(is_seen.sum()))
    network = MLPClassifier(
        (hidden_units(len(np.unique(labels))),),
        alpha=_NETWORK_PENALTY * size / is_seen.sum(),
        batch_size=size,
        learning_rate_init=5e-3,
        max_iter=min(300, math.ceil(_NETWORK_STEPS * size / is_seen.sum())),
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), single_threaded():  # steps are fixed
        network.fit(rows.x[is_seen] / unit, labels[is_seen])
    weights, biases = network.coefs_[0] / unit, network.intercepts_[0]
    last = logistic_readout(
        Standardized.of((rows.x @ weights + biases).clip(0), "none"), labels, held_out, None, weighs
    )
    weights = weights / rows.units[:, None]
    return replace(
        last, scaling=rows.scaling, hidden=np.vstack([weights, biases - rows.center @ weights]), kind="network"
    )


def _solved(x: Array, one_hot: Array, variances: Array, penalty: float, start: Array) -> Array:
    """(classes, features + 1) the best weights, with the intercepts last, for `x` (features, rows)."""
    from scipy.optimize import minimize

    per_row = np.append(np.full(len(variances), penalty / len(one_hot)), 0)
    steps = (_TYPICAL_CURVATURE * np.append(variances, 1) + per_row + 1e-12 * variances.max(initial=1e-30)) ** -0.5
    truth = np.ascontiguousarray(one_hot.T)

    def loss_and_slope(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(start.shape) * steps
        single = weights.astype(np.float32)
        scores = single[:, :-1] @ x + single[:, -1:]
        scores -= scores.max(axis=0)
        odds = np.exp(scores.clip(-50))  # subnormal numbers are slow
        total = odds.sum(axis=0)
        loss = np.mean(np.log(total) - (scores * truth).sum(axis=0), dtype=float) + np.sum(per_row * weights**2) / 2
        errors = odds / total - truth
        slope = np.column_stack([(x @ errors.T).T, errors.sum(axis=1)]) / len(one_hot) + per_row * weights
        return float(loss), (slope * steps).ravel()

    options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-5, "gtol": 1e-5}
    found = minimize(loss_and_slope, (start / steps).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(start.shape) * steps)
