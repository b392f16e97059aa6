"""Readouts that are trained on the cross entropy: logistic regression, alone or behind one hidden layer.

Least squares lets the outer classes of a row mask the inner ones, unless it has many features (Hastie et al., The
Elements of Statistical Learning, 4.2). The cross entropy does not, but it needs all rows in memory.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from photelm.common.resources import single_threaded
from photelm.common.types import Array
from photelm.readout.calibration import calibrate
from photelm.readout.fitted import Readout, Validation
from photelm.readout.scaling import Scaling, scale_rows

_RELATIVE_PENALTIES = np.logspace(-1, -8.5, 11)  # per row, over the features' mean variance
_LEAST_GAIN = 0.003  # of the loss; a smaller penalty that brings less is not worth its longer solve
_TYPICAL_CURVATURE = 0.05  # of the cross entropy along a score
_MOST_ITERATIONS = 200
_NETWORK_STEPS, _NETWORK_BATCH = 3000, 256
_NETWORK_PENALTY = 3.0  # on half the squared weights, beside the summed cross entropy


def hidden_units(n_classes: int) -> int:
    """The width of a network's hidden layer."""
    return max(64, 2 * n_classes)


def logistic_readout(
    features: Array, labels: Array, held_out: Sequence[Array], scaling: Scaling, penalty: float | None = None
) -> Readout:
    """Validate falling penalties for as long as they help, and then train on all rows.

    Args:
        features: (rows, features) unscaled, in NumPy.
        labels: (rows,).
        held_out: For each validation fold, (rows,) whether a row is in it.
        penalty: The factor on half the squared weights, beside the summed cross entropy: scikit-learn's 1 / C.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    one_hot = np.eye(len(classes), dtype=np.float32)[codes]
    x = scale_rows(features, scaling)
    center = x.mean(axis=0, dtype=float)
    units = _spreads(x) if scaling == "feature" else np.ones(len(center))
    x = ((x - center) / units).astype(np.float32)
    # Along the features' principal axes, one factor for each axis makes the problem easy to descend.
    variances, axes = np.linalg.eigh((x.T @ x).astype(float) / len(x))
    variances, x = variances.clip(0), x @ axes.astype(np.float32)
    penalties = _RELATIVE_PENALTIES * len(x) * (variances.mean() or 1) if penalty is None else np.array([penalty])

    truth = np.concatenate([one_hot[held] for held in held_out])
    folds = [(x[~held], one_hot[~held]) for held in held_out]
    solutions = [np.zeros((len(classes), len(center) + 1))] * len(folds)
    tried = []
    with single_threaded():
        for own in penalties:
            solutions = [_solved(*fold, variances, own, start) for fold, start in zip(folds, solutions, strict=True)]
            scores = [x[held] @ found[:, :-1].T + found[:, -1] for held, found in zip(held_out, solutions, strict=True)]
            sharpness, loss = calibrate(np.concatenate(scores), truth)
            tried.append((loss, own, sharpness, np.concatenate(scores), solutions[0]))
            if len(tried) > 2 and loss > (1 - _LEAST_GAIN) * tried[-2][0]:
                break
        _, best, sharpness, _, start = min(tried, key=lambda own: own[0])
        found = _solved(x, one_hot, variances, best, start)

    weights = axes @ found[:, :-1].T / units[:, None]
    losses, penalties, _, answers, _ = map(np.array, zip(*reversed(tried), strict=True))
    accuracies = np.mean(answers.argmax(axis=2) == truth.argmax(axis=1), axis=1)
    validation = Validation(penalties, losses, accuracies, len(truth))
    intercept = found[:, -1] - center @ weights
    return Readout(weights, intercept, scaling, float(best), classes, sharpness, True, validation, kind="logistic")


def network_readout(features: Array, labels: Array, held_out: Sequence[Array], scaling: Scaling) -> Readout:
    """As `logistic_readout`, behind a layer of rectifiers that is trained on the rows which no fold holds."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    x = scale_rows(features, scaling).astype(np.float32)
    center = x.mean(axis=0)
    units = _spreads(x) if scaling == "feature" else np.full(len(center), np.sqrt(x.var(axis=0).mean()) or 1)
    rows = ~np.any(held_out, axis=0)
    size = min(_NETWORK_BATCH, int(rows.sum()))
    epochs = min(300, math.ceil(_NETWORK_STEPS * size / rows.sum()))
    network = MLPClassifier(
        (hidden_units(len(np.unique(labels))),),
        alpha=_NETWORK_PENALTY * size / rows.sum(),
        batch_size=size,
        learning_rate_init=5e-3,
        max_iter=epochs,
        random_state=0,
    )
    with warnings.catch_warnings(), single_threaded():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the number of steps is fixed on purpose
        network.fit(((x[rows] - center) / units).astype(np.float32), labels[rows])
    weights = network.coefs_[0] / units[:, None]
    hidden = np.vstack([weights, network.intercepts_[0] - center @ weights]).astype(float)
    last = logistic_readout((x @ hidden[:-1] + hidden[-1]).clip(0), labels, held_out, "none")
    return replace(last, scaling=scaling, hidden=hidden, kind="network")


def _spreads(x: Array) -> Array:
    return np.where(np.ptp(x, axis=0) > 0, x.std(axis=0, dtype=float), 1)


def _solved(x: Array, one_hot: Array, variances: Array, penalty: float, start: Array) -> Array:
    """(classes, features + 1) the best weights, with the intercepts last."""
    per_row = np.append(np.full(len(variances), penalty / len(x)), 0)
    steps = (_TYPICAL_CURVATURE * np.append(variances, 1) + per_row + 1e-12 * variances.max(initial=1e-30)) ** -0.5
    truth = np.ascontiguousarray(one_hot.T)

    def loss_and_slope(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(start.shape) * steps
        single = weights.astype(np.float32)
        scores = single[:, :-1] @ x.T + single[:, -1:]
        scores -= scores.max(axis=0)
        odds = np.exp(scores.clip(-50))  # subnormal numbers are slow
        total = odds.sum(axis=0)
        loss = np.mean(np.log(total) - (scores * truth).sum(axis=0), dtype=float) + np.sum(per_row * weights**2) / 2
        errors = odds / total - truth
        slope = np.column_stack([errors @ x, errors.sum(axis=1)]) / len(x) + per_row * weights
        return float(loss), (slope * steps).ravel()

    options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-5, "gtol": 1e-5}
    found = minimize(loss_and_slope, (start / steps).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(start.shape) * steps)
