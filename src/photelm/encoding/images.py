"""Images of any size, gray or in color."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, Sound, check_finite, is_listed, is_table, spread_rows, take
from photelm.common.types import Array, Color, Shape
from photelm.encoding.base import GRID, Encoding, far_outside, resampling, to_unit_range
from photelm.encoding.brightness import check_levels, check_one_scale, levels_of, usual_levels
from photelm.encoding.outliers import usual_limits
from photelm.encoding.underflow import check_no_underflow

_LARGEST_KEPT = 32  # cells per side; a larger image is reduced
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MOSAIC = np.array([[0, 1], [1, 2]])
_FITTED_ON = 500
_CELLS_PER_PIXEL = {"mosaic": (2, 2), "tiles": (1, 3), "exposures": (1, 1)}
_COLOR_WORDS = {
    "mosaic": "as a mosaic in which a pixel takes 2 by 2 cells",
    "tiles": "as a red, a green and a blue tile side by side",
    "exposures": "as a red, a green and a blue pattern in turn, whose light adds in intensity",
}


@dataclass(frozen=True, eq=False)
class ImageEncoding(Encoding):
    """Images are averaged down to one grid. All pixels share one scale, so that a picture keeps its contrast.

    A gray pixel takes one cell. How a color pixel is shown, `shown_as` says.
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
    shown_as: Color = "mosaic"
    """The SLM's `color`. For exposures, the layout has a last axis with the three colors."""

    @classmethod
    def fit(cls, samples: Samples, grid: Shape | None = None, shown_as: Color = "mosaic") -> Self:
        """Choose the grid and the range of values.

        Args:
            grid: The most rows and columns of cells. By default, small images keep their size.
            shown_as: How colors reach the light. Tiles show a gray image three times.
        """
        some = take(samples, spread_rows(len(samples), _FITTED_ON))
        check_no_underflow(take(some, spread_rows(len(some), 100)))
        shapes, depths, color = [], set(), shown_as == "tiles"
        for image in map(np.asarray, some):
            shapes.append(image.shape)
            depths.add(_bits(image))
            color = _is_colored(image) or color
        bits = min(depths - {0}, default=0)
        height, width = np.median([shape[:2] for shape in shapes], axis=0)
        usual = GRID if max(height, width) > _LARGEST_KEPT and not color else _LARGEST_KEPT
        room = np.maximum(np.array(grid or (usual, usual)) // (2 if color and shown_as == "mosaic" else 1), 1)
        shrink = min(1, *(room / (height, width)))
        rows, columns = (max(1, round(size * shrink)) for size in (height, width))
        layout = np.arange(rows * columns).reshape(rows, columns)
        if color:
            layout = _color_layout(layout, shown_as)
        unscaled = cls(layout, 0.0, 1.0, color, shapes[0], bits, shown_as=shown_as)
        pixels = unscaled._resized(some)
        low, high, floor, ceiling = usual_limits(pixels)
        as_stored = not is_listed(samples) and not color and samples.shape[1:] == layout.shape
        every = unscaled._resized(samples) if as_stored else pixels
        least, greatest = float(every.min()), float(every.max())
        # Of a large stack only some images were looked at, and the others may widen the range a little.
        low = least if floor <= least and low == pixels.min() else low
        high = greatest if greatest <= ceiling and high == pixels.max() else high
        clipped = () if (low, high) == (least, greatest) else (least, greatest)
        return cls(layout, low, high, color, shapes[0], bits, usual_levels(levels_of(pixels)), clipped, shown_as)

    def _encode(self, samples: Samples) -> Array:
        return to_unit_range(self._resized(samples).reshape(len(samples), -1), self.low, self.high)

    def picture(self, values: Array) -> Array:
        """One image as (rows, columns), perhaps by 3 colors.

        Args:
            values: (values,) from `values`.
        """
        return values.reshape(*self._grid, 3) if self.color else values.reshape(self._grid)

    def notes(self) -> list[str]:
        """How the colors are shown, and whether outliers were clipped."""
        notes = []
        if self.color:
            size = "{} by {} pixels".format(*self._grid)
            notes.append(f"Color images are shown at {size}, {_COLOR_WORDS[self.shown_as]}; slm.color sets that.")
        if self.clipped:
            notes.append(
                f"The images' values run from {self.clipped[0]:g} to {self.clipped[1]:g}. Those outside {self.low:g} "
                f"to {self.high:g} are taken as hot pixels or other outliers, and clipped."
            )
        return notes

    def check(self, samples: Samples) -> None:
        """Refuse new images that, taken together, are on another scale than the training images.

        Args:
            samples: All images of a test set, or all that are to be predicted.
        """
        if len(samples) and self.levels:
            pixels = self._resized(take(samples, spread_rows(len(samples), 100)))
            check_levels(levels_of(pixels), self.levels, "images", may_be_dim=True)

    def remarks(self, samples: Samples) -> list[str]:
        """Whether new images leave the training range. Those on another scale altogether are refused."""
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
        down, across = _CELLS_PER_PIXEL[self.shown_as] if self.color else (1, 1)
        return self.cells[0] // down, self.cells[1] // across

    def _resized(self, samples: Samples) -> Array:
        if is_listed(samples):
            resized, types = [], []
            for image in map(np.asarray, samples):
                resized.append(self._resize(self._at_training_depth(image)[None]))
                types.append("8 or 16 bits" if self.bits and _bits(image) else image.dtype.name)
            pixels = np.concatenate(resized)
            check_one_scale(pixels, types)
            return pixels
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
    """Whether a stack of this shape holds gray or color images."""
    return len(shape) == 3 or (len(shape) == 4 and (shape[3] in (1, 3, 4) or shape[1] in (1, 3)))


def are_color_images(samples: Samples) -> bool:
    """Whether these are images, and some of them have color."""
    if not is_listed(samples) and (not looks_like_images(samples.shape) or samples.dtype.kind == "c"):
        return False
    some = take(samples, spread_rows(len(samples), _FITTED_ON))
    return any(_is_colored(np.asarray(image)) for image in takewhile(lambda own: not isinstance(own, Sound), some))


def _is_colored(image: Array) -> bool:
    pixels = _channels(image[None])
    return bool((pixels != pixels[..., :1]).any())


def _color_layout(pixels: Array, shown_as: Color) -> Array:
    """Which value each cell shows, from the pixels' numbers (rows, columns). A pixel's three values are adjacent."""
    if shown_as == "tiles":
        return np.hstack([3 * pixels + channel for channel in range(3)])
    if shown_as == "exposures":
        return np.asarray(3 * pixels[..., None] + np.arange(3))
    return np.asarray(3 * pixels[:, None, :, None] + _MOSAIC[:, None, :]).reshape(2 * len(pixels), -1)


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
