"""What every encoding does."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from photelm.common.samples import Samples
from photelm.common.types import Array, Shape

GRID = 28
"""Cells per side, unless the data or the user asks for another number. The presets are laid out for about this many."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """Samples that are encoded already, to save reading their files again.

    Attributes:
        values: (samples, values) from 0 to 1.
    """

    values: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Encoded":
        return Encoded(self.values[rows])


@dataclass(frozen=True, eq=False)
class Encoding(ABC):
    """Fitted on training samples, and saved with the model field by field."""

    kind: ClassVar[str]
    layout: Array
    """(rows, columns) which of a sample's values each cell shows."""

    @property
    def cells(self) -> Shape:
        """The rows and columns of cells on the SLM."""
        return self.layout.shape[0], self.layout.shape[1]

    @property
    def n_values(self) -> int:
        """How many values an encoded sample has."""
        return int(self.layout.max()) + 1

    def values(self, samples: Samples) -> Array:
        """(samples, values) in float32, from 0 to 1.

        Args:
            samples: Of the kind that it was fitted to, or `Encoded` ones.
        """
        return samples.values if isinstance(samples, Encoded) else self._encode(samples)

    @abstractmethod
    def _encode(self, samples: Samples) -> Array: ...

    def patterns(self, values: Array) -> Array:
        """(samples, rows, columns) what the cells show.

        Args:
            values: (samples, values) from `values`.
        """
        return values.take(self.layout, axis=1)

    def picture(self, values: Array) -> Array:
        """One sample as a person would look at it: (rows, columns), perhaps by 3 colors.

        Args:
            values: (values,) of one sample.
        """
        return values[None]

    def notes(self) -> list[str]:
        """What the user should know about how the training samples were taken."""
        return []

    def check(self, samples: Samples) -> None:  # noqa: B027 (most encodings have nothing to check)
        """Refuse new samples that, taken together, cannot be of the training samples' kind."""

    def remarks(self, samples: Samples) -> list[str]:
        """How new `samples` differ from the training samples, where that makes a prediction doubtful."""
        return []


def to_unit_range(values: Array, low: Array | float, high: Array | float) -> Array:
    """Scale `low` to 0 and `high` to 1. What lies outside is clipped, or it would wrap round in phase.

    Args:
        values: (samples, columns).
        low: One number, or (columns,).
    """
    span = np.subtract(high, low, dtype=float)
    precision = np.result_type(values.dtype, np.float32)
    scaled = np.subtract(np.clip(values, low, high) if precision == np.float64 else values, low, dtype=precision)
    scaled *= (1 / np.where(span > 0, span, np.inf)).astype(precision)
    return np.asarray(np.clip(scaled, 0, 1, out=scaled), np.float32)


def far_outside(values: Array, low: Array | float, high: Array | float) -> Array:
    """Which values lie beyond the training range by more than a tenth of it.

    Args:
        values: (samples, columns).
        low: The least training value: one number, or (columns,).
    """
    margin = 0.1 * np.subtract(high, low)
    return np.asarray((values < low - margin) | (values > high + margin))


def shuffled_layout(n_values: int, rng: np.random.Generator, grid: Shape | None = None) -> Array:
    """Repeat the values until the grid is full, each time in a new order, so that every pair meets somewhere.

    Args:
        grid: The rows and columns of cells, if not the usual numbers.
    """
    rows, columns = grid or (GRID, GRID)
    if n_values > rows * columns:
        rows = columns = math.ceil(math.sqrt(n_values))
    copies = [rng.permutation(n_values) for _ in range(math.ceil(rows * columns / n_values))]
    return np.concatenate(copies)[: rows * columns].reshape(rows, columns)


def resampling(before: int, after: int) -> Array:
    """(after, before) weights that average evenly spaced values over new, evenly spaced intervals."""
    edges = np.arange(after + 1)[:, None] * (before / after)
    return np.asarray(np.diff(np.clip(edges - np.arange(before), 0, 1), axis=0) * (after / before), np.float32)
