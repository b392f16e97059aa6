"""Summing squares of sensor pixels into features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import like
from photelm.common.types import Array, Shape


@dataclass(frozen=True, eq=False, repr=False)
class Pooling:
    """Each feature sums a square of pixels.

    Attributes:
        pixels: (rows, columns) of a frame.
        positions: (features, 2) the row and column of each square's first pixel.
        binning: The side of a square, in pixels.
    """

    pixels: Shape
    positions: Array
    binning: int

    @cached_property
    def feature_pixels(self) -> Array:
        """(features, binning^2) indices into a flattened frame."""
        square = np.arange(self.binning)[:, None] * self.pixels[1] + np.arange(self.binning)
        return np.asarray((self.positions @ [self.pixels[1], 1])[:, None] + square.ravel())

    def __call__(self, frames: Array) -> Array:
        """(frames, features) in float32.

        Args:
            frames: (frames, rows, columns) counts in float32.
        """
        flat = frames.reshape(len(frames), -1)
        if self.binning == 1 and np.array_equal(self.feature_pixels.ravel(), np.arange(flat.shape[1])):
            return flat
        xp = array_namespace(flat)
        squares = xp.take(flat, like(flat, self.feature_pixels.T.ravel()), axis=1)
        sums: Array = xp.sum(squares.reshape(len(flat), -1, len(self.positions)), axis=1, dtype=xp.float32)
        return sums
