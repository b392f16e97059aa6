"""Many small convolutions of one field, as one real matrix product."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numpy.lib.stride_tricks import sliding_window_view

from photelm.common.devices import Device
from photelm.common.types import Array, Shape
from photelm.optics.engine.steps import FieldShape, Linear

_CACHED_VALUES = 2**18


@dataclass(frozen=True, eq=False, repr=False)
class Convolutions(Linear):
    """Kernels that are each slid over the whole field. The results, called copies, are laid side by side.

    Attributes:
        taps: (parts, copies, tiles * size^2) the kernels' real parts and, if they have any, their imaginary parts.
        copies: (rows, columns) in which the results are laid out.
        tiles: The field is this many tiles side by side, and a kernel has one square of taps on each.
    """

    multiplies_out = False  # its own method is far quicker than a matrix
    makes_copies = True

    taps: Array
    copies: Shape
    size: int
    tiles: int = 1

    def __call__(self, fields: Array) -> Array:
        xp, batch = array_namespace(fields), len(fields)
        height, width = copy_size(fields.shape[2:], self.size, self.tiles)
        slid = self._slid(self.patches(fields, (0, 0), (height, width)))
        copies = xp.reshape(slid, (batch, 2, *self.copies, height, width))
        # Real and imaginary parts go on as two channels: only the camera follows, and it adds their squares.
        parts: Array = xp.reshape(xp.permute_dims(copies, (0, 1, 2, 4, 3, 5)), (batch, 2, self.copies[0] * height, -1))
        return parts

    def shape(self, before: FieldShape) -> FieldShape:
        height, width = copy_size(before[1:], self.size, self.tiles)
        return 2, self.copies[0] * height, self.copies[1] * width

    def parts_in(self, fields: Array, corner: Shape, extent: Shape) -> Iterator[tuple[slice, Array]]:
        """(frames, 2, copies * pixels) the real and the imaginary light on one rectangle of every copy.

        One frame may fill a processor's cache, so they come in pieces, each with its rows of the batch.

        Args:
            fields: (batch, 1, rows, columns).
            extent: Its (rows, columns).
        """
        windows, per_frame = self._windows(fields, corner, extent), 2 * self.taps.shape[1] * extent[0] * extent[1]
        size = max(1, _CACHED_VALUES * Device.of(fields).batch_factor // per_frame)
        for start in range(0, len(fields), size):
            some = windows[start : start + size]
            parts = self._slid(some.reshape(len(some), 2, self.taps.shape[2], -1))
            yield slice(start, start + len(some)), parts.reshape(len(some), 2, -1)

    def under(self, fields: Array, corner: Shape, extent: Shape) -> Array:
        """(batch, 2, tiles, rows, columns) the real and the imaginary field that reaches a rectangle of the copies.

        Args:
            fields: (batch, 1, rows, columns).
            extent: Its (rows, columns). The result is larger by `size` less one.
        """
        xp, (batch, _, height, width) = array_namespace(fields), fields.shape
        tile = width // self.tiles
        above, beside = self.size - 1, self.size - 1 + width - tile
        padded = xp.zeros((batch, 2, height + 2 * above, width + 2 * beside), dtype=xp.float32, device=fields.device)
        padded[:, 0, above : above + height, beside : beside + width] = xp.real(fields[:, 0, ...])
        padded[:, 1, above : above + height, beside : beside + width] = xp.imag(fields[:, 0, ...])
        lines = padded[:, :, corner[0] : corner[0] + extent[0] + self.size - 1]
        lefts = range(corner[1], corner[1] + width, tile)
        parts: Array = xp.stack([lines[..., left : left + extent[1] + self.size - 1] for left in lefts], axis=2)
        return parts

    def patches(self, fields: Array, corner: Shape, extent: Shape) -> Array:
        """(batch, 2, taps, pixels) the real and the imaginary field under each tap, for a rectangle of a copy."""
        patches: Array = self._windows(fields, corner, extent).reshape(len(fields), 2, self.taps.shape[2], -1)
        return patches

    def _windows(self, fields: Array, corner: Shape, extent: Shape) -> Any:
        """(batch, 2, tiles, size, size, *extent) as `patches`, but as a view that takes no memory."""
        parts: Any = self.under(fields, corner, extent)
        if isinstance(parts, np.ndarray):
            return sliding_window_view(parts, extent, axis=(3, 4))
        return parts.unfold(3, extent[0], 1).unfold(4, extent[1], 1)

    def _slid(self, patches: Array) -> Array:
        """(batch, 2, copies, pixels) the real and the imaginary part of each kernel's product with each patch."""
        slid: Array = self.taps[0] @ patches
        if len(self.taps) == 2:
            turned = self.taps[1] @ patches
            slid[:, 0] -= turned[:, 1]
            slid[:, 1] += turned[:, 0]
        return slid


def copy_size(cells: tuple[int, ...], size: int, tiles: int) -> Shape:
    """(rows, columns) of all the places at which a kernel touches the field.

    Args:
        cells: (rows, columns) of the field.
    """
    return cells[0] + size - 1, 2 * cells[1] - cells[1] // tiles + size - 1
