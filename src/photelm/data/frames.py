"""Camera frames as labs store them, read piece by piece and with their counts unchanged."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.resources import BLOCK_VALUES, require_memory
from photelm.common.stored_arrays import ARRAY_SUFFIXES, StoredArray, open_arrays, readable
from photelm.common.types import Array
from photelm.data.array_files import find_array, has_array
from photelm.data.media import files_in

SampleAxis = Literal["first", "last"]
FRAME_SUFFIXES = (".tif", ".tiff", ".png", ".bmp", ".pgm")
_USUAL_NAMES = ("H", "frames", "features", "X", "images", "data")


@dataclass(frozen=True, eq=False)
class FrameStack:
    """`count` frames, each of `shape`: (height, width), or (features,)."""

    count: int
    shape: tuple[int, ...]
    read: Callable[[slice], Array]
    files: Sequence[Path] = ()
    notes: Sequence[str] = ()

    def blocks(self) -> Iterator[Array]:
        size = max(1, BLOCK_VALUES // math.prod(self.shape))
        return (self.read(slice(start, min(start + size, self.count))) for start in range(0, self.count, size))

    def followed_by(self, other: "FrameStack") -> "FrameStack":
        if other.shape != self.shape:
            raise PhotelmError(f"the training frames have the shape {self.shape}, and the test frames {other.shape}.")

        def read(rows: slice) -> Array:
            own = slice(rows.start, min(rows.stop, self.count))
            later = slice(max(rows.start - self.count, 0), rows.stop - self.count)
            return np.concatenate(
                [stack.read(part) for stack, part in ((self, own), (other, later)) if part.stop > part.start]
            )

        return FrameStack(self.count + other.count, self.shape, read)


def read_frames(path: str | Path, axis: SampleAxis | None = None, key: str | None = None) -> Array:
    """(frames, height, width) from a folder of images, a TIFF stack or an array file. Counts stay as stored."""
    stack = open_frames(Path(path), axis=axis, key=key, single_frames=True)
    require_memory(
        8 * stack.count * math.prod(stack.shape), f"holding all frames of {path}", "`photelm fit` streams them."
    )
    return np.concatenate(list(stack.blocks()))


def open_frames(
    path: Path,
    count: int | None = None,
    axis: SampleAxis | None = None,
    key: str | None = None,
    shape: tuple[int, ...] | None = None,
    single_frames: bool = False,
) -> FrameStack:
    """The `count` of labels or the `shape` of a frame, if known, tells which axis of an array counts the frames.

    A matrix is rows of features, unless `single_frames` makes it one frame.
    """
    if not path.exists():
        raise PhotelmError(f"there is no {path}.")
    if path.is_dir():
        return _folder(path)
    if path.suffix.lower() in FRAME_SUFFIXES:
        return _image_file(path)
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise PhotelmError(
            f"cannot take frames from {path}. Give a folder, or one of {', '.join(FRAME_SUFFIXES + ARRAY_SUFFIXES)}."
        )
    stored = _frames_array(open_arrays(path), key, path)
    if len(stored.shape) == 2 and (single_frames or stored.shape == shape):
        return FrameStack(1, stored.shape, lambda rows: stored.read()[None])
    return array_stack(stored, path, count, axis, shape)


def array_stack(
    stored: StoredArray, path: Path, count: int | None, axis: SampleAxis | None, shape: tuple[int, ...] | None = None
) -> FrameStack:
    whole = stored.shape
    sizes = tuple(size for number, size in enumerate(whole) if size > 1 or len(whole) < 4 or number not in (1, 2, 3))
    if len(sizes) not in (2, 3) or stored.dtype.kind not in "biuf" or 0 in sizes:
        raise PhotelmError(
            f"{path} holds {stored.dtype} of shape {whole}. Give real (frames, height, width) or (frames, features)."
        )
    if axis is not None:
        first, last = axis == "first", axis == "last"
    elif count is not None:
        first, last = sizes[0] == count, sizes[-1] == count
        if not first and not last:
            raise PhotelmError(
                f"{path} holds an array of shape {whole}, and there are {count:,} labels. "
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
            f"the array in {path} has the shape {whole}, so its frames could run along the first axis or the "
            "last. Say which with --axis."
        )
    own = sizes[1:] if first else sizes[:-1]
    along = 0 if first else max(number for number, size in enumerate(whole) if size == sizes[-1])
    return FrameStack(whole[along], own, lambda rows: stored.read(rows, along).reshape(-1, *own))


def saturation_level(counts: Array) -> int | None:
    """The count at which these frames saturate, even if 12 bits lie at the top of 16; None for floats."""
    if counts.dtype.kind not in "iu":
        return None
    used = int(np.bitwise_or.reduce(counts, axis=None))
    spare = max((used & -used).bit_length() - 1, 0)
    if counts.itemsize == 2 and spare in (2, 4, 6, 8):
        return 65536 - (1 << spare)
    return int(2 ** max(8, used.bit_length() + used.bit_length() % 2) - 1)


def _frames_array(arrays: dict[str, StoredArray], key: str | None, path: Path) -> StoredArray:
    if key is not None:
        return find_array(arrays, key, path)
    names = [name for name, array in arrays.items() if sum(size > 1 for size in array.shape) > 1 or len(arrays) == 1]
    usual = [name for suffix in ("", "_test") for stem in _USUAL_NAMES if has_array(arrays, name := stem + suffix)]
    if len(names) != 1 and not usual:
        raise PhotelmError(f"{path} holds {listed(arrays) or 'no array'}. Say which holds the frames with --key.")
    return arrays[names[0]] if len(names) == 1 else find_array(arrays, usual[0], path)


def _folder(folder: Path) -> FrameStack:
    files, notes = files_in(folder, FRAME_SUFFIXES)

    def one(file: Path) -> Array:
        stack = _image_file(file)
        if stack.count > 1:
            raise PhotelmError(
                f"{file} holds {stack.count} frames, so files and labels cannot be paired. "
                "Give that file alone, or one frame per file."
            )
        return np.asarray(stack.read(slice(0, 1))[0])

    first = one(files[0])

    def read(rows: slice) -> Array:
        frames = [one(file) for file in files[rows]]
        for file, frame in zip(files[rows], frames, strict=True):
            if (frame.shape, frame.dtype) != (first.shape, first.dtype):
                raise PhotelmError(
                    f"{file} is {frame.dtype} {frame.shape}, and {files[0]} is {first.dtype} {first.shape}. "
                    "Remove the odd one."
                )
        return np.array(frames)

    return FrameStack(len(files), first.shape, read, files, notes)


def _image_file(path: Path) -> FrameStack:
    import tifffile
    from PIL import Image

    if path.suffix.lower() not in (".tif", ".tiff"):
        with readable(path), Image.open(path) as image:
            if image.mode.startswith("RGB") and any(";16" in str(tile.args) for tile in image.tile):
                raise PhotelmError(f"{path} is 16-bit color, which would lose its low bits. Save gray frames, or TIFF.")
            frame = _gray(np.asarray(image.convert("RGB") if image.mode in ("P", "1", "LA") else image)[None], path)
        return FrameStack(1, frame.shape[1:], lambda rows: frame)
    with readable(path), tifffile.TiffFile(path) as tiff:
        page, pages = tiff.pages.first, len(tiff.pages)
        # A few frames saved at once end up as the "colors" of one page; a large ImageJ stack has one page, too.
        count = tiff.series[0].size // (page.imagelength * page.imagewidth) if pages == 1 else pages
        shape, axes = (page.imagelength, page.imagewidth), page.axes

    def read(rows: slice) -> Array:
        with readable(path), tifffile.TiffFile(path) as tiff:
            if pages > 1:
                return _gray(np.array([tiff.pages[number].asarray() for number in range(count)[rows]]), path)
            whole = tifffile.memmap(path, mode="r") if count > 4 and tiff.series[0].dataoffset else tiff.asarray()
            return _gray(whole[None], path) if axes == "YXS" else np.array(whole.reshape(-1, *shape)[rows])

    return FrameStack(1 if axes == "YXS" and pages == 1 else count, shape, read)


def _gray(frames: Array, path: Path) -> Array:
    """A monochrome camera's frames are often saved as three equal colors."""
    if frames.ndim == 4 and (frames[..., :3] != frames[..., :1]).any():
        raise PhotelmError(f"{path} is in color. Save the one channel that the laser lights, as a gray image.")
    return frames[..., 0] if frames.ndim == 4 else frames.astype(frames.dtype.newbyteorder("="), copy=False)
