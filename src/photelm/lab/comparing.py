"""Whether two frames show the same light."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array


@dataclass(frozen=True)
class Comparer:
    """Compares probes, which are even samples (..., pixels) of a frame's pixels.

    Attributes:
        stride: Between the pixels of a probe, along both sides.
        max_count: Saturated pixels are left out.
        noise: The `discrepancy` of two good frames, once that is known.
    """

    stride: int
    max_count: int
    noise: float | None = None

    def probe(self, frames: Array) -> Array:
        """(..., pixels) in float32, for counts (..., rows, columns)."""
        some = frames[..., :: self.stride, :: self.stride]
        return some.astype(np.float32).reshape(*some.shape[:-2], -1)

    def squares(self, first: Array, second: Array) -> Array:
        """Each pixel's squared difference in units that go as shot noise, once a change in power is taken out."""
        fair = (np.maximum(first, second) < self.max_count).astype(np.float32)
        scale = np.clip((np.vecdot(first, fair) + 1) / (np.vecdot(second, fair) + 1), 0.7, 1.4)
        fair *= (fair.shape[-1] / np.maximum(fair.sum(axis=-1), 1))[..., None]
        return np.asarray((first - scale[..., None] * second) ** 2 / (first + second + 2) * fair)

    def discrepancy(self, first: Array, second: Array) -> float:
        """The root of the mean of those; for many pairs of probes, the largest."""
        return math.sqrt(self.squares(first, second).mean(axis=-1).max())

    def alike(self, first: Array, second: Array, averaged: int = 1) -> bool:
        """Whether they differ by no more than noise does.

        Args:
            averaged: How many frames each is the mean of.
        """
        assert self.noise is not None
        return self.discrepancy(first, second) <= (1.6 * self.noise + 0.02) / math.sqrt(averaged)
