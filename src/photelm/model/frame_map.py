"""From measured frames to features."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import find_name
from photelm.common.resources import BLOCK_VALUES
from photelm.common.samples import Samples, check_finite, is_table, spread_rows
from photelm.common.table_schema import TableSchema
from photelm.common.types import Array
from photelm.encoding.brightness import check_levels, levels_of
from photelm.encoding.outliers import usual_limits
from photelm.optics.parts.pooling import Pooling

_DEFAULT_FEATURES = 4096


@dataclass(frozen=True, eq=False)
class FrameMap(Pooling):
    """Each feature sums a square of `binning` pixels from its corner in `positions` (features, 2), less `dark`."""

    dark: Array
    """(features,)"""
    exposure: float | None = None
    """In s, if it is known."""
    simulated: bool = False
    """Whether the frames came from a virtual bench."""
    color: bool = False
    """Whether frames have three colors. These lie side by side in `pixels`, and each has features of its own."""
    schema: str = ""
    """The `TableSchema` as JSON, if the features came from a table."""
    levels: tuple[float, ...] = ()
    """The usual peaks and black levels in training. If empty, new frames are not checked."""
    limits: Array | None = None
    """(2, features) the values to which outliers, such as cosmic rays, are clipped."""
    exported: dict[str, Any] | None = None
    """The `Setup` as a tree, if the frames are the finished features of an exported recording."""

    @classmethod
    def of(
        cls, shape: tuple[int, ...], region: tuple[int, ...] | None, binning: int | None, dark: Array | None
    ) -> Self:
        """Lay out the features.

        Args:
            shape: Of a frame: (height, width), (height, width, 3) or (features,).
            region: (top, left, height, width) in pixels; by default the whole frame.
            binning: Pixels per side of a feature. By default, frames are binned to at most 4,096 features, and
                rows of features not at all.
            dark: (frames, *shape) frames without light, whose mean is subtracted.
        """
        colors, side = (3 if len(shape) == 3 else 1), math.isqrt(shape[0])
        plane = (shape[0], shape[1]) if len(shape) > 1 else (1, shape[0])
        if len(shape) == 1 and side**2 == shape[0]:
            plane = (side, side)
        top, left, height, width = region or (0, 0, *plane)
        if min(top, left) < 0 or min(height, width) < 1 or top + height > plane[0] or left + width > plane[1]:
            raise PhotelmError(f"the region {region} does not lie in frames of {plane}. Give TOP,LEFT,HEIGHT,WIDTH.")
        if binning is None:
            most = _DEFAULT_FEATURES // colors
            fitting = (b for b in range(1, min(height, width)) if (height // b) * (width // b) <= most)
            binning = next(fitting, 1) if len(shape) > 1 else 1
        if not 1 <= binning <= min(height, width):
            raise PhotelmError(f"a region of {height} x {width} pixels cannot be binned by {binning}.")
        corners = np.indices((height // binning, width // binning)).reshape(2, -1).T * binning + [top, left]
        positions = np.concatenate([corners + np.array([0, color * plane[1]]) for color in range(colors)])
        no_dark = np.zeros(len(positions), np.float32)
        plain = cls((plane[0], colors * plane[1]), positions, binning, no_dark, color=colors == 3)
        if dark is None:
            return plain
        if dark[0].size not in (math.prod(plane), colors * math.prod(plane)):
            raise PhotelmError(f"the dark frame has the shape {dark.shape[1:]}, and the frames {shape}.")
        dark = dark.reshape(len(dark), -1) if len(shape) == 1 else dark
        if plain.color and dark.ndim == 3:
            dark = np.repeat(dark[..., None], 3, axis=3)
        return replace(plain, dark=plain.features(dark).mean(axis=0))

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """(height, width), or (height, width, 3) for color."""
        height, width = self.pixels
        return (height, width // 3, 3) if self.color else (height, width)

    @property
    def columns(self) -> list[str]:
        """The names of the features, if they came from a table."""
        return list(TableSchema.from_json(self.schema).inputs) if self.schema else []

    def counts(self, frames: Array) -> Array:
        """(frames, binning^2, features): the pixels that each feature sums.

        Args:
            frames: (frames, *frame_shape), or rows of as many values.
        """
        check_finite(frames, "a block of frames")
        if not self.color and frames.shape[1:] == (*self.pixels, 3):
            if (frames != frames[..., :1]).any():
                raise PhotelmError("some frames are in color, and the model takes gray ones. Give frames of one kind.")
            frames = frames[..., 0]
        if frames.shape[1:] not in (self.frame_shape, (math.prod(self.pixels),)):
            raise PhotelmError(f"the model takes frames of shape {self.frame_shape}, not {frames.shape[1:]}.")
        if self.color:
            frames = frames.reshape(-1, *self.frame_shape).swapaxes(2, 3)
        return frames.reshape(len(frames), -1).take(self.feature_pixels.T, axis=1)

    def features(self, frames: Array) -> Array:
        """(frames, features) in float32."""
        features = self.counts(frames).sum(axis=1, dtype=np.float32) - self.dark
        return np.asarray(features if self.limits is None else features.clip(*self.limits))

    def clipping_outliers(self, features: Array) -> Self:
        """The same map, with limits far outside the usual values.

        Args:
            features: (frames, features) of some training frames.
        """
        height = len(np.unique(self.positions[:, 0]))
        grids = features.reshape(len(features), 3 if self.color else 1, height, -1)
        floor, ceiling = usual_limits(np.moveaxis(grids, 1, 3))[2:]
        # A feature that is always bright, such as the zero order, does a readout no harm and keeps its own range.
        low, high = np.quantile(features, [0.1, 0.9], axis=0)
        margin = 2 * (high - low)
        limits = np.array([np.minimum(floor, low - margin), np.maximum(ceiling, high + margin)], np.float32)
        return replace(self, limits=limits)

    def check(self, frames: Iterable[Array]) -> None:
        """Refuse new frames that, taken together, are on another scale than the training frames."""
        if self.levels:
            check_levels(levels_of(self.counts(frame[None]) for frame in frames), self.levels, "frames")

    def stream(self, frames: Samples) -> Iterator[Array]:
        """The features (block, features) of new frames, block by block.

        Args:
            frames: An array or a list of frames, or a DataFrame with the model's columns.
        """
        if is_table(frames) and self.columns:
            frames = frames.iloc[:, [find_name(name, frames.columns, "the table") for name in self.columns]]
        frames = frames.to_numpy(float) if is_table(frames) else frames
        self.check(np.asarray(frames[row]) for row in spread_rows(len(frames), 100).tolist())
        size = max(1, BLOCK_VALUES // math.prod(self.pixels))
        return (self.features(np.asarray(frames[start : start + size])) for start in range(0, len(frames), size))
