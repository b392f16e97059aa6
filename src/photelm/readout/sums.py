"""All that ridge regression needs to know about any number of rows."""

import numpy as np
from scipy.linalg.blas import dsyr

from photelm.common.resources import for_each_batch, single_threaded
from photelm.common.types import Array

_PANEL = 512


class Sums:
    """Means and centered products of features X and targets Y, kept in double precision.

    Attributes:
        xx: (features, features) the centered X'X, of which only the lower triangle is valid.
        xy: (features, targets) the centered X'Y.
        precision: The coarsest in which any rows were multiplied.
    """

    def __init__(self, n_features: int, n_targets: int) -> None:
        self.count = 0
        self.precision: type[np.floating] = np.float64
        self.x_mean, self.y_mean = np.zeros(n_features), np.zeros(n_targets)
        self.xx = np.zeros((n_features, n_features), order="F")
        self.xy = np.zeros((n_features, n_targets))

    def add(self, x: Array, y: Array) -> None:
        """Take in float rows (n, features) and their targets (n, targets)."""
        if not len(x):
            return
        self.precision = np.float32 if x.dtype == np.float32 else self.precision
        x_mean, y_mean = np.empty(x.shape[1]), y.mean(axis=0, dtype=float)
        y_centered = (y - y_mean).astype(x.dtype)
        panels: dict[int, Array] = {}

        def center(columns: slice) -> None:
            # Counts have a large mean, which would swamp single-precision products.
            x_mean[columns] = x[:, columns].mean(axis=0, dtype=float)
            panels[columns.start] = x[:, columns] - x_mean[columns].astype(x.dtype)
            self.xy[columns] += panels[columns.start].T @ y_centered

        for_each_batch(center, x.shape[1], _PANEL)
        # Squares on the diagonal come last: they take half the time, and so even out the threads.
        pairs = sorted(((i, j) for i in panels for j in panels if i >= j), key=lambda pair: pair[0] == pair[1])

        def multiply(task: slice) -> None:
            i, j = pairs[task.start]
            self.xx[i : i + _PANEL, j : j + _PANEL] += (panels[j].T @ panels[i]).T

        for_each_batch(multiply, len(pairs), 1)
        self._shift(len(x), x_mean, y_mean)

    def merge(self, other: "Sums") -> None:
        """Take in the rows that `other` has seen."""
        if other.count:
            self.precision = np.float32 if other.precision == np.float32 else self.precision
            self.xx += other.xx
            self.xy += other.xy
            self._shift(other.count, other.x_mean, other.y_mean)

    def _shift(self, count: int, x_mean: Array, y_mean: Array) -> None:
        """Add the spread between the old rows' mean and the new rows' mean."""
        dx, dy = x_mean - self.x_mean, y_mean - self.y_mean
        share = count / (self.count + count)
        with single_threaded():
            self.xx = dsyr(self.count * share, dx, a=self.xx, lower=True, overwrite_a=True)
        self.xy += self.count * share * np.outer(dx, dy)
        self.x_mean += share * dx
        self.y_mean += share * dy
        self.count += count
