"""Scores, with their confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array

_Z = 1.959964  # 95%, two-sided
_RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    """How good some predictions are.

    Attributes:
        values: By metric. The last one is the headline.
        intervals: By metric, the ends of its 95% interval.
    """

    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    @property
    def metric(self) -> str:
        """The name of the headline metric."""
        return list(self.values)[-1]

    @property
    def value(self) -> float:
        """The value of the headline metric."""
        return self.values[self.metric]

    def beats(self, other: "Score") -> bool:
        """Whether this score is the better one."""
        return self.value < other.value if self.metric.endswith("rmse") else self.value > other.value

    def describe(self, metric: str | None = None) -> str:
        """A value with its interval, as text.

        Args:
            metric: By default the headline.
        """
        metric = metric or self.metric
        value, low, high = (show(metric, number) for number in (self.values[metric], *self.intervals[metric]))
        return f"{value} ({low} to {high})"


def show(metric: str, number: float) -> str:
    """A number as text: an accuracy in percent, and an error to four digits."""
    return f"{number:.2%}" if metric.endswith("accuracy") else f"{number:#.4g}"


def score_labels(
    truth: Array, predicted: Array, groups: Array | None = None, uneven: bool = False, copies: Array | None = None
) -> Score:
    """Accuracy and balanced accuracy, which is the mean recall over classes.

    Args:
        truth: (samples,) labels.
        predicted: (samples,) labels.
        groups: (samples,) if given, an interval is widened where whole groups vary more.
        uneven: Whether the classes differ much in size. Balanced accuracy is then the headline.
        copies: (samples,) numbers that are equal for copies, which count as one sample in an interval.
    """
    right = np.asarray(truth == predicted)
    _, codes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    weightings = {"balanced_accuracy": 1 / sizes[codes], "accuracy": np.ones(len(right))}
    values, intervals = {}, {}
    for name in reversed(weightings) if uneven else weightings:
        weights = weightings[name]
        share = float(np.average(right, weights=weights))
        # Wilson's interval, for as many equal samples as would be this precise (Kish's effective size).
        count = weights.sum() ** 2 / np.sum((weights if copies is None else np.bincount(copies, weights)) ** 2)
        center = (count * share + _Z**2 / 2) / (count + _Z**2)
        half = _Z * math.sqrt(max(count * share * (1 - share), 0) + _Z**2 / 4) / (count + _Z**2)
        ends = [center - half, center + half, share, *([] if groups is None else mean_interval(right, groups, weights))]
        values[name], intervals[name] = share, (float(max(min(ends), 0)), float(min(max(ends), 1)))
    return Score(values, intervals)


def recalls(truth: Array, predicted: Array) -> dict[str, float]:
    """For each class, the share of its samples that are recognized.

    Args:
        truth: (samples,) labels.
        predicted: (samples,) labels.
    """
    labels, codes = np.unique(truth, return_inverse=True)
    shares = np.bincount(codes, truth == predicted) / np.bincount(codes)
    return dict(zip(map(str, labels.tolist()), shares.tolist(), strict=True))


def score_values(truth: Array, predicted: Array, span: Array, groups: Array | None = None) -> Score:
    """RMSE and NRMSE, with bootstrap intervals.

    Args:
        truth: (samples,) or (samples, targets).
        span: (targets,) what each target's error is divided by for NRMSE.
        groups: (samples,) if given, an interval is widened where whole groups vary more.
    """
    errors = np.reshape(predicted - truth, (len(truth), -1))
    values, intervals = {}, {}
    for name, unit in (("rmse", 1.0), ("nrmse", np.where(span > 0, span, 1))):
        squares = np.mean((errors / unit) ** 2, axis=1)
        ends = [*mean_interval(squares), *([] if groups is None else mean_interval(squares, groups))]
        values[name], intervals[name] = math.sqrt(squares.mean()), (math.sqrt(min(ends)), math.sqrt(max(ends)))
    return Score(values, intervals)


def mean_interval(values: Array, groups: Array | None = None, weights: Array | None = None) -> tuple[float, float]:
    """A 95% bootstrap interval for a mean.

    Args:
        values: (samples,) what is averaged.
        groups: (samples,) if given, whole groups are resampled.
        weights: (samples,) how much each sample counts; by default alike.
    """
    # Many samples or groups are resampled in a thousand interleaved sets, which has the same variance.
    sets = (np.arange(len(values)) if groups is None else np.unique(groups, return_inverse=True)[1]) % 1000
    weights = np.ones(len(values)) if weights is None else weights
    sizes, totals = np.bincount(sets, weights), np.bincount(sets, weights * values)
    draws = np.random.default_rng(0).integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    low, high = np.quantile(totals[draws].sum(axis=1) / sizes[draws].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)
