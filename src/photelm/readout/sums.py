"""All that ridge regression needs to know about any number of rows."""

import math

import numpy as np
from array_api_compat import array_namespace
from scipy.linalg.blas import dsyr

from photelm.common.devices import NUMPY, Device, as_type
from photelm.common.resources import for_each_batch, single_threaded
from photelm.common.types import Array

_PANEL = 512
BYTE_ROWS = 4096
"""The most rows of bytes that are multiplied at once. More would leave the cache, and 33,000 would overflow."""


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
        width = _PANEL * (2 if x.shape[1] > 6 * _PANEL else 1) * self.device.batch_factor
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

        for_each_batch(center, x.shape[1], width, self.device.is_numpy)
        # Squares on the diagonal come last: they take half the time, and so even out the threads.
        pairs = sorted(((i, j) for i in panels for j in panels if i >= j), key=lambda pair: pair[0] == pair[1])

        def multiply(task: slice) -> None:
            i, j = pairs[task.start]
            self.xx[i : i + width, j : j + width] += (panels[j].T @ panels[i]).T

        for_each_batch(multiply, len(pairs), 1, self.device.is_numpy)
        self._shift(len(x), x_mean, y_mean)

    def add_bytes(self, x: Array, y: Array, step: float) -> None:
        """Take in rows of whole numbers. Their products are exact, and about three times quicker.

        Args:
            x: (rows, features) in uint8, in NumPy.
            y: (rows, targets).
            step: The features are `x` times this.
        """
        for rows in np.array_split(np.arange(len(x)), max(1, math.ceil(len(x) / BYTE_ROWS))):
            if len(rows):
                self._add_bytes(x[rows[0] : rows[-1] + 1], y[rows[0] : rows[-1] + 1], step)

    def _add_bytes(self, x: Array, y: Array, step: float) -> None:
        import numkong

        y_mean, count = y.mean(axis=0), len(x)
        y_centered = (y - y_mean).astype(np.float32)
        y_centered = np.column_stack([y_centered, np.ones(count, np.float32)])  # the last column adds the rows up
        totals, panels, packed = np.zeros((x.shape[1], y_centered.shape[1])), {}, {}

        def turn(columns: slice) -> None:
            panel = np.empty((columns.stop - columns.start, count), np.uint8)
            for start in range(0, count, 256):  # in pieces that stay in the cache, and whose sums are exact
                rows = slice(start, start + 256)
                piece = np.ascontiguousarray(x[rows, columns])
                for first in range(0, len(piece), 64):
                    panel[:, start + first : start + first + 64] = piece[first : first + 64].T
                totals[columns] += piece.astype(np.float32).T @ y_centered[rows]
            panels[columns.start], packed[columns.start] = panel, numkong.dots_pack(panel, dtype="uint8")

        for_each_batch(turn, x.shape[1], _PANEL)
        means = totals[:, -1] / count
        self.xy += step * (totals[:, :-1] - np.outer(means, y_centered[:, :-1].sum(axis=0, dtype=float)))
        # Taking this batch's mean out, and adding the spread between the old and the new mean, is of rank two.
        sides = np.column_stack([means, step * means - self.x_mean])
        weighted = sides * [-count * step**2, self.count * count / (self.count + count)]
        pairs = [(i, j) for i in panels for j in panels if i >= j]

        def multiply(task: slice) -> None:
            i, j = pairs[task.start]
            products = numkong.dots_symmetric(panels[i]) if i == j else numkong.dots_packed(panels[j], packed[i])
            block = step**2 * np.asarray(products)
            block += weighted[j : j + _PANEL] @ sides[i : i + _PANEL].T
            self.xx[i : i + _PANEL, j : j + _PANEL] += block.T

        for_each_batch(multiply, len(pairs), 1)
        self._shift(count, step * means, y_mean)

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
            self._shift(other.count, other.x_mean, other.y_mean)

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

    def _shift(self, count: int, x_mean: Array, y_mean: Array) -> None:
        """Move the means to take in more rows, and add the spread between old and new to `xy`."""
        dx, dy = x_mean - self.x_mean, y_mean - self.y_mean
        share = count / (self.count + count)
        self.xy += (self.count * share * dx[:, None]) * dy
        self.x_mean += share * dx
        self.y_mean += share * dy
        self.count += count
