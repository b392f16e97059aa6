"""Measured frames as blocks of one shape, wherever they lie."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.resources import BLOCK_VALUES
from photelm.common.samples import Files, Samples, is_table, spread_rows, take
from photelm.common.types import Array


def frame_blocks(frames: Samples) -> Iterator[Array]:
    """All frames in order, as arrays of (some frames, height, width), perhaps by 3 colors, or (some, features)."""
    frames = _numbers(frames) if is_table(frames) else frames
    first = np.asarray(next(iter(take(frames, slice(1)))))
    shape = first.shape[:2] if first.shape[2:] == (1,) else first.shape
    if not shape or shape[2:] not in ((), (3,)) or first.dtype.kind not in "biuf" or not first.size:
        raise PhotelmError(
            f"a frame is {first.dtype} of shape {first.shape}. "
            "Give real numbers of (frames, features) or (frames, height, width), perhaps by 3 colors."
        )
    size = max(1, BLOCK_VALUES // first.size)
    if isinstance(frames, np.ndarray):
        yield from (frames[start : start + size].reshape(-1, *shape) for start in range(0, len(frames), size))
        return
    alike = (_like(first, np.asarray(frame), frames, number) for number, frame in enumerate(frames))
    for frame in alike:
        yield np.array(list(chain([frame], islice(alike, size - 1)))).reshape(-1, *shape)


def some_frames(frames: Samples, rows: Array) -> Iterator[Array]:
    """Up to a hundred frames from all over these rows, which is enough to tell the color and the scale of all."""
    if len(rows):
        yield from chain.from_iterable(frame_blocks(take(frames, rows[spread_rows(len(rows), 100)])))


def saturation_level(counts: Array) -> int | None:
    """The count at which frames saturate, even if 12 bits lie at the top of 16; None for floats."""
    if counts.dtype.kind not in "iu":
        return None
    used = int(np.bitwise_or.reduce(counts, axis=None))
    spare = max((used & -used).bit_length() - 1, 0)
    if counts.itemsize == 2 and spare in (2, 4, 6, 8):
        return 65536 - (1 << spare)
    return int(2 ** max(8, used.bit_length() + used.bit_length() % 2) - 1)


def _like(first: Array, frame: Array, frames: Samples, number: int) -> Array:
    # Programs that shrink files save an image without color as gray, and others as three equal colors.
    if frame.ndim == 3 and first.ndim == 2 and (frame == frame[..., :1]).all():
        frame = frame[..., 0]
    elif frame.ndim == 2 and first.shape[2:] == (3,):
        frame = np.repeat(frame[..., None], 3, axis=2)
    if frame.shape != first.shape or not (frame.dtype == first.dtype or frame.dtype.kind == first.dtype.kind == "f"):
        names = frames.paths if isinstance(frames, Files) else [f"frame {n}" for n in range(len(frames))]
        raise PhotelmError(
            f"the frames have several sizes or types: {names[number]} is {frame.dtype} {frame.shape}, and {names[0]} "
            f"is {first.dtype} {first.shape}. Remove the odd one, or crop them to one size."
        )
    return frame


def _numbers(table: Samples) -> Array:
    remedy = "Correct it, or leave the column out of training with --ignore."
    if texts := [column for column, dtype in table.dtypes.items() if dtype.kind not in "biuf"]:
        raise PhotelmError(f"measurements are numbers, and the column {listed(texts)} is not. {remedy}")
    values: Array = table.to_numpy(float, na_value=np.nan)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise PhotelmError(
            f"line {table.index[row]}: the value in column {table.columns[column]!r} is missing. {remedy}"
        )
    return values
