"""Plain rows of numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, check_finite, is_listed, spread_rows, take
from photelm.common.types import Array, Shape
from photelm.encoding.base import GRID, Encoded, Encoding, far_outside, shuffled_layout, to_unit_range
from photelm.encoding.brightness import check_levels, levels_of, usual_levels
from photelm.encoding.scales import fit_bends
from photelm.encoding.underflow import check_no_underflow

_LEAST_PIXELS = 48


@dataclass(frozen=True, eq=False)
class ArrayEncoding(Encoding):
    """Each column is scaled by its own range in the training rows, along a line or a bend."""

    kind = "array"
    low: Array
    """(columns,) the value that becomes 0."""
    high: Array
    """(columns,) the value that becomes 1."""
    bent: Array | None = None
    """(bent columns,) the columns whose scale is no straight line."""
    bends: Array | None = None
    """(bent columns, 2, knots) their knots and levels."""
    levels: tuple[float, ...] = ()
    """The usual peaks and black levels in training, if the columns share one scale as pixels do."""

    @classmethod
    def fit(cls, samples: Array, rng: np.random.Generator, grid: Shape | None = None) -> Self:
        """The encoding for these training samples.

        Args:
            samples: (samples, values) finite numbers.
            grid: The rows and columns of cells, if not the usual numbers.
        """
        rows = samples.reshape(len(samples), -1)
        check_finite(rows, "X")
        layout = square_layout(rows.shape[1])
        if layout is None:
            layout = shuffled_layout(rows.shape[1], rng, grid)
        low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
        reach = np.maximum(np.abs(low), np.abs(high))
        are_pixels = len(reach) >= _LEAST_PIXELS and np.median(reach) >= np.quantile(reach, 0.99) / 4
        if are_pixels:
            check_no_underflow(rows[spread_rows(len(rows), 100)])
        levels = usual_levels(levels_of(rows[spread_rows(len(rows), 500)])) if are_pixels else ()
        found = fit_bends(rows)
        if not found:
            return cls(layout, low, high, levels=levels)
        bends = np.array([(bend.knots, bend.levels) for bend in found.values()])
        return cls(layout, low, high, np.array(list(found)), bends, levels)

    def _encode(self, samples: Samples) -> Array:
        rows = self._rows(samples)
        values = to_unit_range(rows, self.low, self.high)
        if self.bent is not None and self.bends is not None:
            for column, (knots, levels) in zip(self.bent, self.bends, strict=True):
                values[:, column] = np.interp(rows[:, column], knots, levels)
        return values

    def check(self, samples: Samples) -> None:
        """Refuse flattened images or spectra that, taken together, are on another scale than in training.

        Args:
            samples: (samples, values) a whole test set, or all that is to be predicted.
        """
        if len(samples) and self.levels and not isinstance(samples, Encoded):
            rows = self._rows(take(samples, spread_rows(len(samples), 100)))
            check_levels(levels_of(rows), self.levels, "samples", may_be_dim=True)

    def remarks(self, samples: Samples) -> list[str]:
        """How many samples leave the training range.

        Args:
            samples: (samples, values) new ones.
        """
        count = far_outside(self._rows(samples), self.low, self.high).any(axis=1).sum()
        if not count:
            return []
        return [f"{count:,} samples have values well outside the training range, which are clipped."]

    def _rows(self, samples: Samples) -> Array:
        rows = np.asarray(list(samples) if is_listed(samples) else samples).reshape(len(samples), -1)
        if rows.shape[1] != len(self.low):
            raise PhotelmError(
                f"each sample has {rows.shape[1]} values, and the model was trained on {len(self.low)}. "
                f"Give an array of shape (samples, {len(self.low)})."
            )
        check_finite(rows, "X")
        return rows


def square_layout(count: int) -> Array | None:
    """A large square number of columns is a flattened image more often than not, and its order does no harm."""
    side = math.isqrt(count)
    return np.arange(count).reshape(side, side) if side**2 == count and side >= GRID else None
