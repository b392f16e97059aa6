"""What the readouts share that hold all rows in memory, and try one penalty after another."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from photelm.common.types import Array
from photelm.readout.calibration import calibrate, probabilities
from photelm.readout.class_weights import are_uneven, choose_class_weights
from photelm.readout.fitted import Readout, Validation
from photelm.readout.scaling import Scaling, scale_rows

_LEAST_GAIN = 0.003  # of the loss; a smaller penalty that brings less is not worth its longer solve


@dataclass(frozen=True, eq=False)
class Judged:
    """The best penalty, with its calibrating sharpness and its scores (held-out rows, targets)."""

    penalty: float
    sharpness: float
    scores: Array
    validation: Validation


@dataclass(frozen=True, eq=False)
class Standardized:
    """Scaled features, less their mean.

    Attributes:
        x: (rows, features) in float32.
        units: (features,) by which they were divided.
    """

    x: Array
    center: Array
    units: Array
    scaling: Scaling

    @classmethod
    def of(cls, features: Array, scaling: Scaling) -> Self:
        """From unscaled features (rows, features), in NumPy."""
        x = scale_rows(features, scaling)
        center, units = x.mean(axis=0, dtype=float), np.ones(x.shape[1])
        if scaling == "feature":
            units = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0, dtype=float), 1)
        centered = np.subtract(x, center, out=np.empty(x.shape, np.float32), casting="same_kind")
        return cls(np.divide(centered, units, out=centered, casting="same_kind"), center, units, scaling)

    def readout(
        self, weights: Array, intercept: Array, best: Judged, classes: Array | None, kind: str, is_single: bool = True
    ) -> Readout:
        """The readout on unscaled features whose weights (features, targets) on `x` are given."""
        weights = weights / self.units[:, None]
        settled = self.scaling, best.penalty, classes, best.sharpness, is_single, best.validation
        return Readout(weights, intercept - self.center @ weights, *settled, kind=kind)


def best_on_path(scores_at: Callable[[float], Array], penalties: Array, truth: Array, is_classifier: bool) -> Judged:
    """Go down the penalties until one brings no gain.

    Args:
        scores_at: Trains at a penalty, and gives the scores (held-out rows, targets).
        truth: Their targets, which for classes are one-hot.
    """
    tried: list[tuple[float, float, float, Array]] = []
    variance = np.where(np.ptp(truth, axis=0) > 0, truth.var(axis=0), 1)
    for penalty in penalties:
        scores = scores_at(float(penalty))
        sharpness, loss = (
            calibrate(scores, truth) if is_classifier else (1.0, np.mean((scores - truth) ** 2 / variance))
        )
        tried.insert(0, (float(loss), float(penalty), sharpness, scores))
        if len(tried) > 2 and loss > (1 - _LEAST_GAIN) * tried[1][0]:
            break
    losses, penalties, _, answers = map(np.array, zip(*tried, strict=True))
    accuracies = np.mean(answers.argmax(axis=2) == truth.argmax(axis=1), axis=1) if is_classifier else None
    _, best, sharpness, scores = tried[int(losses.argmin())]
    return Judged(best, sharpness, scores, Validation(penalties, losses, accuracies, len(truth)))


def classified(readout: Readout, best: Judged, truth: Array, counts: Array) -> Readout:
    """The readout, with the odds of rare classes raised as far as validation favors it.

    Args:
        truth: (held-out rows, classes) one-hot.
        counts: (classes,) the training rows of each.
    """
    if readout.classes is None or not are_uneven(counts):
        return readout
    factors = choose_class_weights(probabilities(best.scores, best.sharpness), truth, counts)
    return replace(readout, intercept=readout.intercept + np.log(factors) / best.sharpness, class_weights=factors)
