"""All that ridge regression needs to know about any number of rows."""

import numpy as np
from scipy.linalg.blas import dsyr, get_blas_funcs

from photelm.common.types import Array


class Sums:
    """Means and centered products of features X and targets Y, kept in double precision.

    Attributes:
        xx: (features, features) the lower triangle of the centered X'X.
        xy: (features, targets) the centered X'Y.
    """

    def __init__(self, n_features: int, n_targets: int) -> None:
        self.count = 0
        self.x_mean, self.y_mean = np.zeros(n_features), np.zeros(n_targets)
        self.xx = np.zeros((n_features, n_features), order="F")
        self.xy = np.zeros((n_features, n_targets))

    def add(self, x: Array, y: Array) -> None:
        """Take in float rows (n, features) and their targets (n, targets)."""
        if not len(x):
            return
        x_mean, y_mean = x.mean(axis=0, dtype=float), y.mean(axis=0, dtype=float)
        # Counts have a large mean, which would swamp single-precision products.
        centered = np.subtract(x, x_mean.astype(x.dtype), order="C")
        self.xx += get_blas_funcs("syrk", (centered,))(1.0, centered.T, lower=True)
        self.xy += centered.T @ (y - y_mean).astype(x.dtype)
        self._shift(len(x), x_mean, y_mean)

    def merge(self, other: "Sums") -> None:
        """Take in the rows that `other` has seen."""
        if other.count:
            self.xx += other.xx
            self.xy += other.xy
            self._shift(other.count, other.x_mean, other.y_mean)

    def _shift(self, count: int, x_mean: Array, y_mean: Array) -> None:
        """Add the spread between the old rows' mean and the new rows' mean."""
        dx, dy = x_mean - self.x_mean, y_mean - self.y_mean
        share = count / (self.count + count)
        self.xx = dsyr(self.count * share, dx, a=self.xx, lower=True, overwrite_a=True)
        self.xy += self.count * share * np.outer(dx, dy)
        self.x_mean += share * dx
        self.y_mean += share * dy
        self.count += count
