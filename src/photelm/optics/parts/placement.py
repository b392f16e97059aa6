"""Where the rig's region really lies on a camera's sensor, and frames as an aligned camera would take them."""

import cmath
import math
from typing import Self

import numpy as np
from pydantic import Field

from photelm.common.spec import Spec
from photelm.common.types import Array, Shape
from photelm.optics import Camera

_TAPS = np.arange(-2, 4)


class Placement(Spec):
    """The table [camera.placement] of a bench file: the image is turned, flipped, scaled, and then shifted."""

    shift: tuple[float, float] = (0.0, 0.0)
    """[rows, columns] of pixels by which the image's middle lies off the middle of the rig's region."""
    rotation: float = Field(0.0, ge=-180, le=180)
    """In degrees, from the direction of rising columns toward that of rising rows."""
    scale: float = Field(1.0, ge=0.1, le=10)
    """The size of the image, over the size that the rig gives it."""
    flip_rows: bool = False
    """Whether the image is upside down."""
    flip_columns: bool = False
    """Whether its left and right are exchanged."""

    @classmethod
    def of(cls, factor: complex, shift: complex, mirrored: bool) -> Self:
        """The placement that takes a point z = column + i row to factor z + shift, with the least rotation.

        Args:
            factor: The scale times exp(i rotation).
            shift: In pixels.
        """
        turned = factor.real < 0  # half a turn is the same as two flips
        angle = math.degrees(cmath.phase(-factor if turned else factor))
        return cls(
            shift=(float(shift.imag), float(shift.real)),
            rotation=-angle if mirrored else angle,
            scale=float(abs(factor)),
            flip_rows=bool(mirrored != turned),
            flip_columns=bool(turned),
        )

    def moved(self, points: Array) -> Array:
        """Where some points of the rig's region land.

        Args:
            points: Each is column + i row, in pixels from the region's middle, as is the result.
        """
        points = points * cmath.rect(self.scale, math.radians(self.rotation))
        columns = -points.real if self.flip_columns else points.real
        rows = -points.imag if self.flip_rows else points.imag
        return np.asarray(columns + self.shift[1] + 1j * (rows + self.shift[0]))

    def __str__(self) -> str:
        words = "shifted by [{:z.1f}, {:z.1f}] pixels".format(*self.shift)
        words += f", turned by {self.rotation:z.2f} degrees, scaled by {self.scale:.3f}"
        if self.flip_rows:
            words += ", upside down"
        if self.flip_columns:
            words += ", flipped left to right"
        return words


def pixel_points(camera: Camera) -> Array:
    """(rows, columns) each pixel of a frame as column + i row, counted from the middle of the rig's region."""
    rows, columns = (lines - lines[-1] / 2 for lines in camera.sensor_lines)
    return np.asarray(columns + 1j * rows[:, None])


def middle_of(camera: Camera, corner: tuple[int, int]) -> complex:
    """The middle of the rig's region on the sensor, as column + i row.

    Args:
        corner: (row, column) of the region's first pixel.
    """
    return complex(corner[1] + (camera.extent[1] - 1) / 2, corner[0] + (camera.extent[0] - 1) / 2)


class Resampling:
    """Reads images between their pixels, through Lanczos's kernel sinc(x) sinc(x / 3).

    Args:
        points: Where to read, each as column + i row. Beyond the edge, the last pixel is taken to repeat.
        shape: (height, width) of the images.

    Attributes:
        outside: The share of the points that lie beyond the edge.
    """

    def __init__(self, points: Array, shape: Shape) -> None:
        self._shape, lines, weights = points.shape, [], []
        inside = np.ones(points.size, bool)
        for position, count in zip((points.imag.ravel(), points.real.ravel()), shape, strict=True):
            inside &= (position > -1) & (position < count)
            near = np.floor(position)[:, None] + _TAPS
            away = (near - position[:, None]).astype(np.float32)
            kernel = np.sinc(away) * np.sinc(away / 3)
            weights.append(kernel / kernel.sum(axis=1, keepdims=True))
            lines.append(near.clip(0, count - 1).astype(int))
        self._pixels = (lines[0][:, :, None] * shape[1] + lines[1][:, None, :]).reshape(points.size, -1)
        self._weights = (weights[0][:, :, None] * weights[1][:, None, :]).reshape(points.size, 1, -1)
        self.outside = float(1 - inside.mean())

    def __call__(self, image: Array) -> Array:
        """The values at the points, in float32.

        Args:
            image: (height, width), or (height, width, layers) for a result with that last axis too.
        """
        near = image.reshape(image.shape[0] * image.shape[1], -1).take(self._pixels, axis=0)
        return np.asarray(self._weights @ near.astype(np.float32)).reshape(*self._shape, *image.shape[2:])
