"""Scores, with their confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array

_Z = 1.959964  # 95%, two-sided
_RESAMPLES = 1000


@dataclass(frozen=True)
class Score:
    """Values and 95% intervals, both keyed by metric. The last metric is the headline."""

    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    @property
    def metric(self) -> str:
        return list(self.values)[-1]

    @property
    def value(self) -> float:
        return self.values[self.metric]

    def describe(self, metric: str | None = None) -> str:
        metric = metric or self.metric
        value, low, high = (show(metric, number) for number in (self.values[metric], *self.intervals[metric]))
        return f"{value} ({low} to {high})"


def show(metric: str, number: float) -> str:
    return f"{number:.2%}" if metric == "accuracy" else f"{number:#.4g}"


def score_labels(truth: Array, predicted: Array) -> Score:
    """Accuracy, with Wilson's interval."""
    count, share = len(truth), float(np.mean(truth == predicted))
    center = (count * share + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    return Score(
        {"accuracy": share}, {"accuracy": (max(min(center - half, share), 0.0), min(max(center + half, share), 1.0))}
    )


def score_values(truth: Array, predicted: Array, span: Array) -> Score:
    """RMSE, and NRMSE, which divides each target's error by its `span`, with bootstrap intervals."""
    errors = np.reshape(predicted - truth, (len(truth), -1))
    squares = np.stack([np.mean(errors**2, axis=1), np.mean((errors / np.where(span > 0, span, 1)) ** 2, axis=1)], 1)
    # Large test sets are resampled in a thousand interleaved groups, which has the same variance.
    groups = np.arange(len(squares)) % 1000
    sizes = np.bincount(groups)
    totals = np.stack([np.bincount(groups, column) for column in squares.T], axis=1)
    draws = np.random.default_rng(0).multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), _RESAMPLES)
    low, high = np.sqrt(np.quantile(draws @ totals / (draws @ sizes)[:, None], [0.025, 0.975], axis=0)).tolist()
    names = ("rmse", "nrmse")
    return Score(
        dict(zip(names, np.sqrt(squares.mean(axis=0)).tolist(), strict=True)),
        dict(zip(names, zip(low, high, strict=True), strict=True)),
    )
