"""Camera frames as labs store them, in their order and with their counts unchanged."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays, readable
from photelm.common.types import Array
from photelm.data.array_names import find_samples
from photelm.data.frames.file_order import series_order
from photelm.data.frames.stack import FrameStack, SampleAxis, array_stack
from photelm.data.image_files import IMAGE_SUFFIXES, count_images, linked_images, read_images
from photelm.data.media import all_files, unread_notes

__all__ = ["FrameStack", "SampleAxis", "open_frames", "read_frames", "saturation_level"]
_GRID_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".xlsx")
_KINDS = (IMAGE_SUFFIXES, ARRAY_SUFFIXES, _GRID_SUFFIXES)
_ENDINGS = ", ".join(ending for kind in _KINDS for ending in kind)
_Place = tuple[Path, int]  # a file, and the number of a frame in it


def read_frames(path: str | Path, axis: SampleAxis | None = None, key: str | None = None) -> Array:
    """The stored counts as (frames, height, width), with a last axis of 3 if the colors differ anywhere.

    Args:
        path: A folder of frames, an image file or stack, an array file, or a table with one frame.
        axis: Which axis of an array counts the frames, where that is unclear.
        key: Which array of a file holds the frames.
    """
    stack = open_frames(Path(path), axis=axis, key=key, single_frames=True)
    size = 8 * stack.count * math.prod(stack.shape)
    require_memory(size, f"holding all frames of {path}", "`photelm fit` streams them.")
    frames = np.concatenate(list(stack.blocks()))
    return frames[..., 0] if frames.ndim == 4 and (frames == frames[..., :1]).all() else frames


def open_frames(
    path: Path,
    count: int | None = None,
    axis: SampleAxis | None = None,
    key: str | None = None,
    shape: tuple[int, ...] | None = None,
    single_frames: bool = False,
    skip: Collection[Path] = (),
) -> FrameStack:
    """The frames of a file or folder, still on disk.

    Args:
        path: As for `read_frames`.
        count: The number of labels, if it is known. It tells which axis of an array counts the frames.
        axis: That axis, if the user has named it.
        key: Which array of a file holds the frames. Of a file with its own split, the test frames are taken.
        shape: The shape of a frame, if it is known. It tells the axis too.
        single_frames: Whether a matrix is one frame, rather than rows of features.
        skip: Files in a folder that are no frames, such as the labels.
    """
    suffix = path.suffix.lower()
    if not path.exists():
        raise PhotelmError(f"there is no {path}.")
    if path.is_dir():
        return _folder(path, axis, key, skip)
    if suffix in IMAGE_SUFFIXES or suffix in _GRID_SUFFIXES:
        return _joined(linked_images(path) or _places(path, axis, key), axis, key)
    if suffix not in ARRAY_SUFFIXES:
        raise PhotelmError(f"cannot take frames from {path}. Give a folder, or a file ending in {_ENDINGS}.")
    stored = find_samples(open_arrays(path), path, key, "" if key else "test")
    is_picture = len(stored.shape) == 2 or (stored.shape[2:] == (3,) and min(stored.shape[:2]) > 3)
    is_one = stored.shape == shape or (single_frames and is_picture and (axis is None or len(stored.shape) == 2))
    if is_one and stored.dtype.kind in "biuf" and not stored.samples_first:
        with readable(path):
            frame = stored.read()[None]
        return FrameStack(1, stored.shape, lambda rows: frame)
    return array_stack(stored, path, count, axis, shape)


def saturation_level(counts: Array) -> int | None:
    """The count at which frames saturate, even if 12 bits lie at the top of 16; None for floats.

    Args:
        counts: Some frames.
    """
    if counts.dtype.kind not in "iu":
        return None
    used = int(np.bitwise_or.reduce(counts, axis=None))
    spare = max((used & -used).bit_length() - 1, 0)
    if counts.itemsize == 2 and spare in (2, 4, 6, 8):
        return 65536 - (1 << spare)
    return int(2 ** max(8, used.bit_length() + used.bit_length() % 2) - 1)


def _folder(folder: Path, axis: SampleAxis | None, key: str | None, skip: Collection[Path]) -> FrameStack:
    skipped = {file.resolve() for file in skip}
    found = [file for file in all_files(folder) if file.resolve() not in skipped]
    by_kind = [[file for file in found if file.suffix.lower() in kind] for kind in _KINDS]
    # Beside a few stacks of images there may be more logs and settings than stacks.
    is_stacked = bool(by_kind[0]) and count_images(by_kind[0][0]) > 1
    files = by_kind[0] if is_stacked else max(by_kind, key=len)
    if not files:
        raise PhotelmError(f"{folder} holds no frames. Apart from any labels, it has no files ending in {_ENDINGS}.")
    notes = unread_notes(files, len(found))

    parts: dict[Path, list[_Place]] = {}  # the frames that each file stands for
    covered: set[Path] = set()
    for file in files:
        if file not in covered:
            own = linked_images(file) or _places(file, axis, key)
            for linked in {place[0] for place in own}:
                covered.add(linked)
                parts.pop(linked, None)
            parts[file] = own
    heads = list(parts)
    order, is_ordered = _order(heads, folder, any(len(own) > 1 for own in parts.values()))
    places = [place for position in order for place in parts[heads[position]]]
    return replace(_joined(places, axis, key), files=[file for file, _ in places], notes=notes, is_ordered=is_ordered)


def _order(files: Sequence[Path], folder: Path, are_stacks: bool) -> tuple[list[int], bool]:
    """The positions of files in the order of recording, and whether a list of labels must mean that order."""
    paths = [file.relative_to(folder).with_suffix("").as_posix().removesuffix(".ome") for file in files]
    by_path = series_order(paths, are_stacks)
    # One counter that runs through all subfolders tells the order of recording best.
    by_name = series_order([path.rpartition("/")[2] for path in paths], are_stacks)
    if order := by_name or by_path:
        return order, order == by_path
    order = []
    for _, siblings in groupby(range(len(files)), key=lambda position: files[position].parent):
        positions = list(siblings)
        own = series_order([paths[position] for position in positions], are_stacks)
        order += [positions[number] for number in own] if own else positions
    return order, False


def _places(file: Path, axis: SampleAxis | None, key: str | None) -> list[_Place]:
    count = _array_file(file, axis, key).count if file.suffix.lower() in ARRAY_SUFFIXES else count_images(file)
    return [(file, number) for number in range(count)]


def _array_file(file: Path, axis: SampleAxis | None, key: str | None) -> FrameStack:
    """The frames in one of many array files. There, a vector is the features of one sample."""
    stored = find_samples(open_arrays(file), file, key)
    if stored.size not in stored.shape or stored.dtype.kind not in "biuf":
        return open_frames(file, axis=axis, key=key, single_frames=True)
    return FrameStack(1, (stored.size,), lambda rows: stored.read().reshape(1, -1))


def _read(file: Path, numbers: list[int], axis: SampleAxis | None, key: str | None) -> list[Array]:
    if file.suffix.lower() in IMAGE_SUFFIXES:
        return read_images(file, numbers)
    if file.suffix.lower() in ARRAY_SUFFIXES:
        frames = _array_file(file, axis, key).read(slice(numbers[0], numbers[-1] + 1))
        return list(frames.astype(frames.dtype.newbyteorder("=")))
    from photelm.data.frames.feature_tables import read_grid

    return [read_grid(file)]


def _joined(places: Sequence[_Place], axis: SampleAxis | None, key: str | None) -> FrameStack:
    first = _read(places[0][0], [places[0][1]], axis, key)[0]

    def like_first(frame: Array, file: Path) -> Array:
        # Programs that shrink files save an image without color as gray, and others as three equal colors.
        if frame.ndim == 3 and first.ndim == 2 and (frame == frame[..., :1]).all():
            frame = frame[..., 0]
        elif frame.ndim == 2 and first.ndim == 3:
            frame = np.repeat(frame[..., None], 3, axis=2)
        same_type = frame.dtype == first.dtype or frame.dtype.kind == first.dtype.kind == "f"
        if frame.shape != first.shape or not same_type:
            raise PhotelmError(
                f"{file} is {frame.dtype} {frame.shape}, and {places[0][0]} is {first.dtype} {first.shape}. "
                "Remove the odd one."
            )
        return frame

    def read(rows: slice) -> Array:
        frames = []
        for file, own in groupby(places[rows], key=lambda place: place[0]):
            frames += [like_first(frame, file) for frame in _read(file, [number for _, number in own], axis, key)]
        return np.array(frames)

    return FrameStack(len(places), first.shape, read)
