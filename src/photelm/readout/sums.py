"""All that ridge regression needs to know about any number of rows."""

import math
from collections.abc import Callable

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg.blas import dsyr

from photelm.common.devices import NUMPY, Device, as_type
from photelm.common.resources import for_each_batch, single_threaded
from photelm.common.types import Array

PANEL = 512
"""The columns of X that are multiplied at once."""


def for_each_pair(work: Callable[[int, int], None], n_columns: int, width: int, threaded: bool = True) -> None:
    """Call `work` for each block of a square matrix's lower triangle, on several threads."""
    starts = range(0, n_columns, width)
    # Squares on the diagonal come last: they take half the time, and so even out the threads.
    pairs = sorted(((i, j) for i in starts for j in starts if i >= j), key=lambda pair: pair[0] == pair[1])
    for_each_batch(lambda task: work(*pairs[task.start]), len(pairs), 1, threaded)


class Sums:
    """Means and centered products of features X and targets Y, kept in double precision.

    Two sets of n and m rows, whose means differ by d, join as S = S1 + S2 + d d' n m / (n + m) (Chan, Golub and
    LeVeque, "Algorithms for computing the sample variance", 1983).

    Args:
        n_features: The columns of X.
        n_targets: The columns of Y.
        device: Where the sums are kept.

    Attributes:
        xx: (features, features) the centered X'X, of which only the lower triangle is valid.
        xy: (features, targets) the centered X'Y.
        precision: The coarsest in which any rows were multiplied.
    """

    def __init__(self, n_features: int, n_targets: int, device: Device = NUMPY) -> None:
        self.count, self.device = 0, device
        self.precision: type[np.floating] = np.float64
        self.x_mean, self.y_mean = device.put(np.zeros(n_features)), device.put(np.zeros(n_targets))
        self.xy = device.put(np.zeros((n_features, n_targets)))
        xp, square = array_namespace(self.xy), (n_features, n_features)
        self.xx = xp.zeros(square, dtype=self.xy.dtype, device=self.xy.device).T  # in LAPACK's order

    def add(self, x: Array, y: Array) -> None:
        """Take in more rows.

        Args:
            x: (rows, features) floats on this device. They are multiplied in their own precision.
            y: (rows, targets).
        """
        if not len(x):
            return
        xp, y = array_namespace(x), self.device.put(y)
        self.precision = np.float32 if x.dtype == xp.float32 else self.precision
        x_mean, y_mean = xp.empty_like(self.x_mean), xp.mean(as_type(y, "float64"), axis=0)
        y_centered = xp.astype(y - y_mean, x.dtype)
        width = PANEL * (2 if x.shape[1] > 6 * PANEL else 1) * self.device.batch_factor
        panels: dict[int, Array] = {}
        weight = math.sqrt(self.count * len(x) / (self.count + len(x)))

        def center(columns: slice) -> None:
            # Counts have a large mean, which would swamp single-precision products.
            x_mean[columns] = xp.sum(x[:, columns], axis=0, dtype=xp.float64) / len(x)
            panel = xp.empty((len(x) + 1, len(x_mean[columns])), dtype=x.dtype, device=x.device)
            xp.subtract(x[:, columns], xp.astype(x_mean[columns], x.dtype), out=panel[:-1])
            # One more row carries the spread between the old and the new mean, which saves a pass over `xx`.
            panel[-1] = weight * (x_mean[columns] - self.x_mean[columns])
            panels[columns.start] = panel
            self.xy[columns] += panel[:-1].T @ y_centered

        def multiply(i: int, j: int) -> None:
            self.xx[i : i + width, j : j + width] += (panels[j].T @ panels[i]).T

        for_each_batch(center, x.shape[1], width, self.device.is_numpy)
        for_each_pair(multiply, x.shape[1], width, self.device.is_numpy)
        self.shift(len(x), x_mean, y_mean)

    def merge(self, other: "Sums") -> None:
        """Take in the rows that other sums have seen.

        Args:
            other: Of the same size and device. They are not changed.
        """
        if other.count:
            self.precision = np.float32 if other.precision == np.float32 else self.precision
            self.xx += other.xx
            dx = other.x_mean - self.x_mean
            weight = self.count * other.count / (self.count + other.count)
            if weight and self.device.is_numpy:
                with single_threaded():
                    self.xx = dsyr(weight, dx, a=self.xx, lower=True, overwrite_a=True)
            elif weight:
                self.xx += (weight * dx[:, None]) * dx
            self.xy += other.xy
            self.shift(other.count, other.x_mean, other.y_mean)

    def without(self, x: Array, y: Array) -> "Sums":
        """New sums that lack some of these rows. It is a `merge` in which each of them counts minus once.

        Args:
            x: (rows, features) as for `add`.
            y: (rows, targets).
        """
        rest = Sums(x.shape[1], y.shape[1], self.device)
        rest.add(x, y)
        rest.count *= -1
        rest.xx *= -1
        rest.xy *= -1
        rest.merge(self)
        return rest

    def shift(self, count: int, x_mean: Array, y_mean: Array) -> None:
        """Move the means to take in more rows, and add the spread between old and new to `xy`.

        Args:
            count: How many rows. Their own products, and the spread that `xx` needs, are added already.
            x_mean: (features,) of those rows.
            y_mean: (targets,) likewise.
        """
        dx, dy = x_mean - self.x_mean, y_mean - self.y_mean
        share = count / (self.count + count)
        self.xy += (self.count * share * dx[:, None]) * dy
        self.x_mean += share * dx
        self.y_mean += share * dy
        self.count += count
