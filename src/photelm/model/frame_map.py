"""From measured frames to features."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES
from photelm.common.samples import check_finite
from photelm.common.types import Array, Shape

_DEFAULT_FEATURES = 4096


@dataclass(frozen=True, eq=False)
class FrameMap:
    """Each feature sums a square of `binning` pixels from its corner in `positions` (features, 2), less `dark`."""

    pixels: Shape
    positions: Array
    binning: int
    dark: Array
    """(features,)"""
    exposure: float | None = None
    """In s, if it is known."""
    simulated: bool = False

    @classmethod
    def of(
        cls, shape: tuple[int, ...], region: tuple[int, ...] | None, binning: int | None, dark: Array | None
    ) -> Self:
        """`region` is (top, left, height, width).

        By default, frames are binned to at most 4,096 features, and rows not at all.
        """
        side = math.isqrt(shape[0])
        pixels = (shape[0], shape[1]) if len(shape) == 2 else (side, side) if side**2 == shape[0] else (1, shape[0])
        top, left, height, width = region or (0, 0, *pixels)
        if min(top, left) < 0 or min(height, width) < 1 or top + height > pixels[0] or left + width > pixels[1]:
            raise PhotelmError(f"the region {region} does not lie in frames of {pixels}. Give TOP,LEFT,HEIGHT,WIDTH.")
        if binning is None:
            fitting = (b for b in range(1, min(height, width)) if (height // b) * (width // b) <= _DEFAULT_FEATURES)
            binning = next(fitting, 1) if len(shape) == 2 else 1
        if not 1 <= binning <= min(height, width):
            raise PhotelmError(f"a region of {height} x {width} pixels cannot be binned by {binning}.")
        positions = np.indices((height // binning, width // binning)).reshape(2, -1).T * binning + [top, left]
        plain = cls(pixels, positions, binning, np.zeros(len(positions), np.float32))
        if dark is not None and dark[0].size != math.prod(pixels):
            raise PhotelmError(f"the dark frame has the shape {dark.shape[1:]}, and the frames {shape}.")
        return plain if dark is None else cls(pixels, positions, binning, plain.features(dark).mean(axis=0))

    @cached_property
    def feature_pixels(self) -> Array:
        """(features, binning^2) indices into a flattened frame."""
        square = np.arange(self.binning)[:, None] * self.pixels[1] + np.arange(self.binning)
        return np.asarray((self.positions @ [self.pixels[1], 1])[:, None] + square.ravel())

    def features(self, frames: Array) -> Array:
        """(frames, features) in float32."""
        if frames.shape[1:] not in (tuple(self.pixels), (math.prod(self.pixels),)):
            raise PhotelmError(f"the model takes frames of shape {tuple(self.pixels)}, not {frames.shape[1:]}.")
        check_finite(frames, "a block of frames")
        flat = frames.reshape(len(frames), -1)
        return np.asarray(flat.take(self.feature_pixels.T, axis=1).sum(axis=1, dtype=np.float32) - self.dark)

    def stream(self, frames: Array) -> Iterator[Array]:
        size = max(1, BLOCK_VALUES // math.prod(self.pixels))
        return (self.features(np.asarray(frames[start : start + size])) for start in range(0, len(frames), size))
