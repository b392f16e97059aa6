"""Plain rows of numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, check_finite, is_listed
from photelm.common.types import Array
from photelm.encoding.base import GRID, Encoding, far_outside, shuffled_layout, to_unit_range
from photelm.encoding.scales import fit_bends


@dataclass(frozen=True, eq=False)
class ArrayEncoding(Encoding):
    """Each column is scaled by its own range in the training rows, along a line or a bend."""

    kind = "array"
    low: Array
    high: Array
    bent: Array | None = None
    """(bent columns,) the columns whose scale is no straight line."""
    bends: Array | None = None
    """(bent columns, 2, knots) their knots and levels."""

    @classmethod
    def fit(cls, samples: Array, rng: np.random.Generator, side: int | None = None) -> Self:
        """The encoding for these training samples.

        Args:
            samples: (samples, values) finite numbers.
            rng: Shuffles the values over the cells.
            side: Cells per side, if not the usual number.
        """
        rows = samples.reshape(len(samples), -1)
        check_finite(rows, "X")
        layout = square_layout(rows.shape[1])
        if layout is None:
            layout = shuffled_layout(rows.shape[1], rng, side)
        low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
        found = fit_bends(rows)
        if not found:
            return cls(layout, low, high)
        bends = np.array([(bend.knots, bend.levels) for bend in found.values()])
        return cls(layout, low, high, np.array(list(found)), bends)

    def _encode(self, samples: Samples) -> Array:
        rows = self._rows(samples)
        values = to_unit_range(rows, self.low, self.high)
        if self.bent is not None and self.bends is not None:
            for column, (knots, levels) in zip(self.bent, self.bends, strict=True):
                values[:, column] = np.interp(rows[:, column], knots, levels)
        return values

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
