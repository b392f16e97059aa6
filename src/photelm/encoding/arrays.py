"""Plain rows of numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import check_finite
from photelm.common.types import Array
from photelm.encoding.base import GRID, Encoding, shuffled_layout, to_unit_range


@dataclass(frozen=True, eq=False)
class ArrayEncoding(Encoding):
    """Each column is scaled by its own range in the training rows."""

    kind = "array"
    low: Array
    high: Array

    @classmethod
    def fit(cls, samples: Array, rng: np.random.Generator) -> Self:
        rows = samples.reshape(len(samples), -1)
        check_finite(rows, "X")
        count, side = rows.shape[1], math.isqrt(rows.shape[1])
        # A large square number of columns is a flattened image more often than not, and its order does no harm.
        layout = (
            np.arange(count).reshape(side, side) if side**2 == count and side >= GRID else shuffled_layout(count, rng)
        )
        return cls(layout, rows.min(axis=0).astype(float), rows.max(axis=0).astype(float))

    def values(self, samples: Array) -> Array:
        rows = np.asarray(samples).reshape(len(samples), -1)
        if rows.shape[1] != len(self.low):
            raise PhotelmError(
                f"each sample has {rows.shape[1]} values, and the model was trained on {len(self.low)}. "
                f"Give an array of shape (samples, {len(self.low)})."
            )
        check_finite(rows, "X")
        return to_unit_range(rows, self.low, self.high)
