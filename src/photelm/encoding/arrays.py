"""Plain rows of numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, check_finite, is_listed
from photelm.common.types import Array
from photelm.encoding.base import GRID, Encoding, far_outside, shuffled_layout, to_unit_range, usual_range


@dataclass(frozen=True, eq=False)
class ArrayEncoding(Encoding):
    """Each column is scaled by its own range in the training rows."""

    kind = "array"
    low: Array
    high: Array

    @classmethod
    def fit(cls, samples: Array, rng: np.random.Generator, side: int | None = None) -> Self:
        rows = samples.reshape(len(samples), -1)
        check_finite(rows, "X")
        if (layout := square_layout(rows.shape[1])) is not None:
            return cls(layout, rows.min(axis=0).astype(float), rows.max(axis=0).astype(float))
        return cls(shuffled_layout(rows.shape[1], rng, side), *usual_range(rows))

    def _encode(self, samples: Samples) -> Array:
        return to_unit_range(self._rows(samples), self.low, self.high)

    def remarks(self, samples: Samples) -> list[str]:
        count = far_outside(self._rows(samples), self.low, self.high).any(axis=1).sum()
        return [f"{count:,} samples have values well outside the training range, which are clipped."] * bool(count)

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
