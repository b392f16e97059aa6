"""Frames that stay on disk, and are read piece by piece."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES
from photelm.common.samples import spread_rows
from photelm.common.stored_arrays import StoredArray, readable
from photelm.common.types import Array

SampleAxis = Literal["first", "last"]


@dataclass(frozen=True, eq=False)
class FrameStack:
    """Frames of one shape.

    Attributes:
        count: How many there are.
        shape: Of each: (height, width), (height, width, 3) or (features,).
        read: Gives (frames, *shape) for a range of frame numbers.
        notes: What the user should know about how they were read.
    """

    count: int
    shape: tuple[int, ...]
    read: Callable[[slice], Array]
    files: Sequence[Path] = ()
    """The file of each frame, if they come from a folder."""
    notes: Sequence[str] = ()
    is_ordered: bool = True
    """Whether the order of the frames is certain, so that they can be paired with a plain list of labels."""

    def blocks(self) -> Iterator[Array]:
        """All frames in order, as arrays of (some frames, *shape)."""
        size = max(1, BLOCK_VALUES // math.prod(self.shape))
        return (self.read(slice(start, min(start + size, self.count))) for start in range(0, self.count, size))

    def some(self, rows: Array) -> Iterator[Array]:
        """Up to a hundred frames, one by one, which is enough to tell the color and the scale of all.

        Args:
            rows: The frame numbers from all over which they are taken.
        """
        for row in rows[spread_rows(len(rows), 100)].tolist():
            yield self.read(slice(row, row + 1))[0]

    def followed_by(self, other: "FrameStack") -> "FrameStack":
        """These frames, and then those of a test set.

        Args:
            other: The test frames.
        """
        if other.shape != self.shape:
            raise PhotelmError(f"the training frames have the shape {self.shape}, and the test frames {other.shape}.")

        def read(rows: slice) -> Array:
            own = slice(rows.start, min(rows.stop, self.count))
            later = slice(max(rows.start - self.count, 0), rows.stop - self.count)
            return np.concatenate(
                [stack.read(part) for stack, part in ((self, own), (other, later)) if part.stop > part.start]
            )

        return FrameStack(self.count + other.count, self.shape, read)


def array_stack(
    stored: StoredArray, path: Path, count: int | None, axis: SampleAxis | None, shape: tuple[int, ...] | None = None
) -> FrameStack:
    """The frames in an array.

    Args:
        stored: The array, with its frames along the first axis or the last.
        path: Its file.
        count: The number of labels, if it is known. It tells which axis counts the frames.
        axis: That axis, if the user has named it.
        shape: The shape of a frame, if it is known. It tells the axis too.
    """
    whole = stored.shape
    if stored.samples_first and stored.dtype == object:
        raise PhotelmError(f"the cells in {path} hold frames of several sizes. Crop them to one size.")
    sizes = whole if len(whole) < 4 else (whole[0], *(size for size in whole[1:] if size > 1))
    axis = "first" if stored.samples_first else axis
    if len(sizes) == 4 and axis is None and (sizes[2] == 3) != (sizes[3] == 3):
        axis = "first" if sizes[3] == 3 else "last"
    if len(sizes) not in (2, 3, 4) or stored.dtype.kind not in "biuf" or 0 in sizes:
        raise _not_frames(stored, path)
    is_first = (axis or _frame_axis(sizes, path, count, shape)) == "first"
    own = sizes[1:] if is_first else sizes[:-1]
    along = 0 if is_first else max(number for number, size in enumerate(whole) if size == sizes[-1])
    colors_first = len(own) == 3 and own[2] != 3
    if colors_first and own[0] != 3:
        raise _not_frames(stored, path)

    def read(rows: slice) -> Array:
        with readable(path):
            frames = stored.read(rows, along).reshape(-1, *own)
        return np.moveaxis(frames, 1, 3) if colors_first else frames

    return FrameStack(whole[along], (*own[1:], 3) if colors_first else own, read)


def _frame_axis(sizes: tuple[int, ...], path: Path, count: int | None, shape: tuple[int, ...] | None) -> SampleAxis:
    if count is not None:
        first, last = sizes[0] == count, sizes[-1] == count
        if not first and not last:
            raise PhotelmError(
                f"{path} holds an array of shape {sizes}, and there are {count:,} labels. "
                "Give one label for each frame."
            )
    elif shape is not None:
        first, last = (math.prod(part) == math.prod(shape) for part in (sizes[1:], sizes[:-1]))
        first = first or not last
    else:  # MATLAB users stack either way; square frames give it away
        is_matlab = path.suffix.lower() == ".mat"
        first, last = not is_matlab or sizes[-2] == sizes[-1], is_matlab and sizes[0] == sizes[1]
    if first == last:
        raise PhotelmError(
            f"the array in {path} has the shape {sizes}, so its frames could run along the first axis or the "
            "last. Say which with --axis."
        )
    return "first" if first else "last"


def _not_frames(stored: StoredArray, path: Path) -> PhotelmError:
    return PhotelmError(
        f"{path} holds {stored.dtype} of shape {stored.shape}. "
        "Give real numbers of (frames, features) or (frames, height, width), perhaps by 3 colors."
    )
