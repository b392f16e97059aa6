"""Images of any size, gray or in color."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, check_finite, is_listed, is_table, spread_rows, take
from photelm.common.types import Array, Shape
from photelm.encoding.base import GRID, Encoding, far_outside, resampling, to_unit_range
from photelm.encoding.brightness import check_levels, levels_of, usual_levels
from photelm.encoding.outliers import usual_limits

_LARGEST_KEPT = 32  # cells per side; a larger image is reduced
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MOSAIC = np.array([[0, 1], [1, 2]])
_FITTED_ON = 500


@dataclass(frozen=True, eq=False)
class ImageEncoding(Encoding):
    """Images are averaged down to one grid. All pixels share one scale, so that a picture keeps its contrast.

    A gray pixel takes one cell. A color pixel takes four: red, green twice, and blue.
    """

    kind = "image"
    low: float
    """The pixel value that becomes 0."""
    high: float
    """The pixel value that becomes 1."""
    color: bool
    """Whether any training image has color."""
    source_shape: tuple[int, ...]
    """Of a training image."""
    bits: int
    """Per stored value in the training files, if they hold whole numbers, and otherwise 0."""
    levels: tuple[float, ...] = ()
    """The usual peaks and black levels in training. If empty, new images are not checked."""
    clipped: tuple[float, ...] = ()
    """The least and greatest training value, if some were left out of the range as outliers."""

    @classmethod
    def fit(cls, samples: Samples, side: int | None = None) -> Self:
        """Choose the grid and the range of values.

        Args:
            samples: The training images, as a stack, a list or files.
            side: The most cells per side. By default, small images keep their size.
        """
        some = take(samples, spread_rows(len(samples), _FITTED_ON))
        shapes, depths, color = [], set(), False
        for image in map(np.asarray, some):
            pixels = _channels(image[None])
            shapes.append(image.shape)
            depths.add(_bits(image))
            color = color or bool((pixels != pixels[..., :1]).any())
        bits = min(depths - {0}, default=0)
        height, width = np.median([shape[:2] for shape in shapes], axis=0)
        longest = side or (GRID if max(height, width) > _LARGEST_KEPT and not color else _LARGEST_KEPT)
        shrink = min(1, max(1, longest // (2 if color else 1)) / max(height, width))
        rows, columns = (max(1, round(size * shrink)) for size in (height, width))
        layout = np.arange(rows * columns).reshape(rows, columns)
        if color:
            layout = (3 * layout[:, None, :, None] + _MOSAIC[:, None, :]).reshape(2 * rows, 2 * columns)
        unscaled = cls(layout, 0.0, 1.0, color, shapes[0], bits)
        pixels = unscaled._resized(some)
        low, high, floor, ceiling = usual_limits(pixels)
        as_stored = not is_listed(samples) and samples.shape[1:] == layout.shape
        every = unscaled._resized(samples) if as_stored else pixels
        least, greatest = float(every.min()), float(every.max())
        # Of a large stack only some images were looked at, and the others may widen the range a little.
        low = least if floor <= least and low == pixels.min() else low
        high = greatest if greatest <= ceiling and high == pixels.max() else high
        clipped = () if (low, high) == (least, greatest) else (least, greatest)
        return cls(layout, low, high, color, shapes[0], bits, usual_levels(levels_of(pixels)), clipped)

    def _encode(self, samples: Samples) -> Array:
        return to_unit_range(self._resized(samples).reshape(len(samples), -1), self.low, self.high)

    def picture(self, values: Array) -> Array:
        """One image as (rows, columns), perhaps by 3 colors.

        Args:
            values: (values,) from `values`.
        """
        return values.reshape(*self._grid, 3) if self.color else values.reshape(self._grid)

    def notes(self) -> list[str]:
        """Whether outliers were clipped."""
        if not self.clipped:
            return []
        return [
            f"The images' values run from {self.clipped[0]:g} to {self.clipped[1]:g}. Those outside {self.low:g} to "
            f"{self.high:g} are taken as hot pixels or other outliers, and clipped."
        ]

    def check(self, samples: Samples) -> None:
        """Refuse new images that, taken together, are on another scale than the training images.

        Args:
            samples: All images of a test set, or all that are to be predicted.
        """
        if len(samples) and self.levels:
            pixels = self._resized(take(samples, spread_rows(len(samples), 100)))
            check_levels(levels_of(pixels), self.levels, "images", may_be_dim=True)

    def remarks(self, samples: Samples) -> list[str]:
        """Whether new images leave the training range. Those on another scale altogether are refused.

        Args:
            samples: The images that are to be predicted.
        """
        self.check(samples)
        pixels = self._resized(take(samples, spread_rows(len(samples), 100)))
        if far_outside(pixels, self.low, self.high).mean() < 0.01 and np.ptp(pixels) > (self.high - self.low) / 50:
            return []
        return [
            f"The images run from {pixels.min():g} to {pixels.max():g}, and the training images ran from "
            f"{self.low:g} to {self.high:g}. Check that they are on the same scale."
        ]

    @property
    def _grid(self) -> Shape:
        return (self.cells[0] // 2, self.cells[1] // 2) if self.color else self.cells

    def _resized(self, samples: Samples) -> Array:
        if is_listed(samples):
            return np.concatenate([self._resize(self._at_training_depth(np.asarray(image))[None]) for image in samples])
        images = np.asarray(samples) if is_table(samples) else samples
        if images.shape[1:] == (np.prod(self.source_shape),):
            images = images.reshape(-1, *self.source_shape)
        if self.bits and _bits(images) not in (0, self.bits):
            images = np.array([self._at_training_depth(image) for image in images])
        return self._resize(images)

    def _at_training_depth(self, image: Array) -> Array:
        """8 and 16 bits convert only if the 16 are all in use, since a camera may put 10 or 12 bits into 16."""
        if not self.bits or _bits(image) in (0, self.bits):
            return image
        if self.bits == 16 and self.high >= 2**14:
            return np.asarray(image * np.float32(257))
        if self.bits == 16 and self.high < 2**8:  # both hold 8 bits
            return image
        if self.bits == 8 and not (image % 256).any():
            return np.asarray(image / np.float32(256))
        if self.bits == 8 and (not (image % 257).any() or np.quantile(image, 0.99) >= 2**14):
            return np.asarray(image / np.float32(257))
        used = int(image.max() if self.bits == 8 else self.high).bit_length()
        deep = f"{max(8, used + used % 2)} bits in 16"
        trained, new = ("8 bits", deep) if self.bits == 8 else (deep, "8 bits")
        raise PhotelmError(
            f"the training images have {trained}, and another image has {new}, so their counts cannot be compared. "
            "Save all images with the same bit depth."
        )

    def _resize(self, images: Array) -> Array:
        """(images, rows, columns, channels) on the model's grid."""
        images = _channels(images)
        check_finite(images, "the stack of images")
        if images.shape[1:3] != self._grid:
            down, across = map(resampling, images.shape[1:3], self._grid)
            images = np.moveaxis(down @ np.moveaxis(images, 3, 1) @ across.T, 1, 3)
        if self.color:
            return np.broadcast_to(images, (*images.shape[:3], 3))
        return images if images.shape[3] == 1 else np.asarray(images @ _LUMA)[..., None]


def looks_like_images(shape: tuple[int, ...]) -> bool:
    """Whether a stack of this shape holds gray or color images.

    Args:
        shape: The shape of the whole stack.
    """
    return len(shape) == 3 or (len(shape) == 4 and (shape[3] in (1, 3, 4) or shape[1] in (1, 3)))


def _channels(images: Array) -> Array:
    """A stack as (images, rows, columns, 1 or 3)."""
    if not looks_like_images(images.shape) or not images.size:
        raise PhotelmError(
            f"the model takes images, and a sample has the shape {images.shape[1:]}. "
            "Give image files, or an array of (samples, height, width), perhaps by 3 colors."
        )
    if images.ndim == 3:
        return images[..., None]
    return images[..., :3] if images.shape[3] in (1, 3, 4) else np.moveaxis(images, 1, 3)


def _bits(image: Array) -> int:
    return 8 * image.itemsize if image.dtype.kind == "u" and image.itemsize <= 2 else 0
