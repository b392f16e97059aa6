"""What every encoding does."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from photelm.common.samples import Samples
from photelm.common.types import Array, Shape

GRID = 28
"""Cells per side for data that has no geometry of its own. The presets are laid out for about this many."""


@dataclass(frozen=True, eq=False)
class Encoding(ABC):
    """Fitted on training samples, and saved with the model field by field."""

    kind: ClassVar[str]
    layout: Array
    """(rows, columns) which of a sample's values each cell shows."""

    @property
    def cells(self) -> Shape:
        return self.layout.shape[0], self.layout.shape[1]

    @property
    def n_values(self) -> int:
        return int(self.layout.max()) + 1

    @abstractmethod
    def values(self, samples: Samples) -> Array:
        """(samples, values) in float32, from 0 to 1."""

    def patterns(self, values: Array) -> Array:
        """(samples, rows, columns) for the result of `values`."""
        return values.take(self.layout, axis=1)

    def picture(self, values: Array) -> Array:
        """One sample's values (values,) as a person would look at them: (rows, columns)."""
        return values[None]


def to_unit_range(values: Array, low: Array | float, high: Array | float) -> Array:
    """Scale `low` to 0 and `high` to 1. What lies outside is clipped, or it would wrap round in phase."""
    span = np.subtract(high, low, dtype=float)
    precision = np.result_type(values.dtype, np.float32)
    scaled = np.subtract(values, low, dtype=precision)
    scaled *= (1 / np.where(span > 0, span, np.inf)).astype(precision)
    return np.asarray(np.clip(scaled, 0, 1, out=scaled), np.float32)


def shuffled_layout(n_values: int, rng: np.random.Generator) -> Array:
    """Repeat the values until the grid is full, each time in a new order, so that every pair meets somewhere."""
    side = max(GRID, math.ceil(math.sqrt(n_values)))
    copies = [rng.permutation(n_values) for _ in range(math.ceil(side**2 / n_values))]
    return np.concatenate(copies)[: side**2].reshape(side, side)
