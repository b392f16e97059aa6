"""Data for a reconstruction: samples or frames, each with the image that is to be recovered from it."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.samples import Samples, check_finite, is_listed, take
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays
from photelm.common.types import Array
from photelm.data.array_names import SAMPLE_NAMES, TARGET_NAMES, find_array, find_samples, matching
from photelm.data.array_names import part_of as named_part
from photelm.data.dataset import Dataset
from photelm.data.frames.file_order import series_order
from photelm.data.frames.in_memory import memory_stack
from photelm.data.frames.labeled import LabeledFrames
from photelm.data.frames.opening import open_frames
from photelm.data.frames.stack import FrameStack, SampleAxis, array_stack
from photelm.data.image_files import IMAGE_SUFFIXES
from photelm.data.in_memory import as_samples
from photelm.data.loading import load_dataset, load_samples
from photelm.data.media import as_files, files_in
from photelm.data.named import NAMED

LONGEST_SIDE = 64
"""In pixels. Larger target images are averaged down."""


@dataclass(frozen=True, eq=False)
class _Part:
    """Samples or frames, before they have targets."""

    name: str
    samples: Samples  # or a FrameStack
    files: Sequence[Path] = ()
    folder: Path = Path()
    is_test: Array | None = None
    notes: Sequence[str] = ()
    is_ordered: bool = True
    images: Samples | None = None

    def __len__(self) -> int:
        return self.samples.count if isinstance(self.samples, FrameStack) else len(self.samples)

    @property
    def stems(self) -> list[str]:
        return [file.relative_to(self.folder).with_suffix("").as_posix() for file in self.files]


def reconstruction_dataset(data: Any, target: Any, test: Any, group: Any = None) -> Dataset:
    """What `run` and its kin take for a reconstruction.

    Args:
        data: A named set, a folder, an array file, a TIFF stack, a `Dataset`, samples, or a pair (samples, images).
        target: The images: a folder, a file, the name of an array in `data`, or themselves. By default the samples.
        test: Separate test data, in the same form.
        group: (samples,) the groups that stay whole in a split.
    """
    if isinstance(group, str):
        raise PhotelmError("a reconstruction reads no groups by name. Give the groups to test on as --test.")
    known = data if isinstance(data, Dataset) else None
    if isinstance(data, str) and data in NAMED:
        known = load_dataset(data)
    if known is not None and known.image_shape and target is None and test is None:
        return known
    parts = _parts(known or data, target, test, None, _samples)
    samples = parts[0].samples if len(parts) == 1 else _together([part.samples for part in parts])
    dataset = _dataset(parts, samples)
    if known is not None and test is None:
        dataset = replace(dataset, groups=known.groups, credit=known.credit, public=known.public and target is None)
    return dataset if group is None else replace(dataset, groups=np.asarray(group))


def reconstruction_frames(
    frames: Any, images: Any, test: Any, test_images: Any, axis: SampleAxis | None, keys: tuple[str | None, str | None]
) -> LabeledFrames:
    """What `fit` takes for a reconstruction.

    Args:
        frames: A folder, an array file, a TIFF stack, an array, or a pair (frames, images).
        images: As `target` for `reconstruction_dataset`. By default, an array with a usual name beside the frames.
        test: Separate test frames, or None.
        test_images: Their images, if those are not with them.
        axis: Which axis of an array counts the frames, where that is unclear.
        keys: Which arrays hold the training frames and the test frames.
    """

    def opened(given: Any, name: str | None, part: str) -> _Part:
        if not isinstance(given, Path):
            return _Part("data", memory_stack(given, axis))
        if not _is_array_file(given):
            stack = open_frames(given, axis=axis)
            return _in_folder(given, stack, stack.files, stack.notes, stack.is_ordered)
        arrays = open_arrays(given)
        taken = [find_array(arrays, name, given, part)] if name else []
        stored = find_samples(arrays, given, (part == "test" and keys[1]) or keys[0], part, taken)
        return _Part(given.name, array_stack(stored, given, None, axis))

    parts = _parts(frames, images, test, test_images, opened)
    if any(part.images is None for part in parts):
        raise PhotelmError("a reconstruction needs the image of each frame. Give them with --labels and --test-labels.")
    stack = parts[0].samples if len(parts) == 1 else parts[0].samples.followed_by(parts[1].samples)
    return LabeledFrames(stack, _dataset(parts, np.arange(stack.count)))


def _parts(
    data: Any, target: Any, test: Any, test_target: Any, opened: Callable[[Any, str | None, str], _Part]
) -> list[_Part]:
    """One part, or a training and a test part, with their images unless those are the samples."""
    data, test = (Path(own).expanduser() if isinstance(own, str | os.PathLike) else own for own in (data, test))
    if test is None and _is_array_file(data) and {"train", "test"} <= set(map(named_part, open_arrays(data))):
        test = data
    if test is None:
        return [_paired(data, target, "", opened)]
    if test_target is None and _array_name(data, target):
        test_target = target
    parts = [_paired(data, target, "train", opened), _paired(test, test_target, "test", opened)]
    if any(part.is_test is not None for part in parts):
        raise PhotelmError("the data has its own test set. Leave --test out, or give the two parts alone.")
    if (parts[0].images is None) != (parts[1].images is None):
        raise PhotelmError(
            "only one of the training and test sets has target images. Give both, as arrays beside the samples, "
            "or lay out samples and targets alike in the folders train and test."
        )
    return parts


def _paired(data: Any, target: Any, part: str, opened: Callable[[Any, str | None, str], _Part]) -> _Part:
    if isinstance(data, tuple) and len(data) == 2 and target is None:
        data, target = data
        target = target if np.ndim(target[0]) >= 2 else None  # labels play no part
    name = _array_name(data, target)
    found = opened(data, name, part)
    if name:
        stack = array_stack(find_array(open_arrays(data), name, data, part), data, len(found), None)
        images = stack.read(slice(0, stack.count))
    elif target is None:
        return found
    elif isinstance(target, str | os.PathLike):
        images = _stored_images(Path(target).expanduser(), found)
    else:
        _check_order(found)
        images = as_samples(target)
    if len(images) != len(found):
        raise PhotelmError(f"there are {len(found):,} samples and {len(images):,} target images. Give one for each.")
    return replace(found, images=images)


def _is_array_file(given: Any) -> bool:
    return isinstance(given, Path) and given.suffix.lower() in ARRAY_SUFFIXES and given.is_file()


def _array_name(data: Any, target: Any) -> str | None:
    """The array beside the samples that holds their images: the one that is named, or a stack with a usual name."""
    if not _is_array_file(data) or not (target is None or isinstance(target, str)):
        return None
    if target is not None:
        return None if Path(target).expanduser().exists() and not matching(open_arrays(data), target) else target
    arrays = open_arrays(data)
    stacks = {name: array for name, array in arrays.items() if sum(size > 1 for size in array.shape) > 2}
    return next((name for name in TARGET_NAMES if matching(stacks, name)), None)


def _samples(given: Any, name: str | None, part: str) -> _Part:
    if isinstance(given, Dataset):
        return _Part(given.name, given.samples, is_test=given.is_test, notes=given.notes)
    if not isinstance(given, Path):
        return _Part("data", as_samples(given))
    if given.is_dir():
        files, notes = files_in(given)
        return _in_order(_in_folder(given, as_files(files), files, notes, True))
    if _is_array_file(given):
        arrays = open_arrays(given)
        taken = [find_array(arrays, name, given, part)] if name else []
        stored = find_samples(arrays, given, None, part, taken, SAMPLE_NAMES, "Name the samples X.")
        stack = array_stack(stored, given, None, None)
    elif given.suffix.lower() in IMAGE_SUFFIXES:
        stack = open_frames(given)
    else:
        return _Part(given.name, load_samples(given)[0])
    return _Part(given.name, stack.read(slice(0, stack.count)))


def _in_folder(path: Path, samples: Any, files: Sequence[Path], notes: Sequence[str], is_ordered: bool) -> _Part:
    tops = np.array([file.relative_to(path).parts[0].lower() for file in files])
    is_test = tops == "test" if set(tops) == {"train", "test"} else None
    return _Part(path.resolve().name, samples, files, path, is_test, notes, is_ordered)


def _in_order(part: _Part) -> _Part:
    """The files in the order of their counter, if they are one numbered series."""
    order = series_order(part.stems, False)
    if not order:
        return replace(part, is_ordered=False)
    rows = np.array(order)
    is_test = None if part.is_test is None else part.is_test[rows]
    return replace(part, samples=take(part.samples, rows), files=take(list(part.files), rows), is_test=is_test)


def _stored_images(path: Path, samples: _Part) -> Samples:
    """The images in the samples' order: by their files' names or else, where that is certain, by their numbers."""
    if not path.is_dir():
        _check_order(samples)
        stack = open_frames(path, count=len(samples))
        return stack.read(slice(0, stack.count))
    files = files_in(path, IMAGE_SUFFIXES)[0]
    images = _Part(path.name, as_files(files), files, path)
    by_stem = dict(zip(images.stems, files, strict=True))
    if samples.files and len(by_stem) == len(files) and len(set(samples.stems)) == len(samples):
        if by_stem.keys() >= set(samples.stems):
            return as_files([by_stem[stem] for stem in samples.stems])
        if shared := by_stem.keys() & set(samples.stems):
            missing = listed(stem for stem in samples.stems if stem not in shared)
            raise PhotelmError(f"{path} has no image for {missing}. Give each sample one with its own file's name.")
    images = _in_order(images)
    _check_order(samples)
    _check_order(images)
    return images.samples


def _check_order(part: _Part) -> None:
    if not part.is_ordered:
        raise PhotelmError(
            f"the files in {part.name} are not one numbered series, so it is not certain which image belongs to "
            "which sample. Give each target image the name of its sample's file, or number both with one counter."
        )


def _together(parts: list[Samples]) -> Samples:
    first, second = parts
    if hasattr(first, "paths") and hasattr(second, "paths"):
        return as_files([*first.paths, *second.paths])
    if is_listed(first) or is_listed(second):
        return [*first, *second]
    if first.shape[1:] != second.shape[1:]:
        raise PhotelmError(f"the training samples have the shape {first.shape[1:]}, and the others {second.shape[1:]}.")
    return np.concatenate(parts)


def _dataset(parts: list[_Part], samples: Samples) -> Dataset:
    images, notes = _one_size(chain.from_iterable(own.samples if own.images is None else own.images for own in parts))
    is_test = parts[0].is_test if len(parts) == 1 else np.repeat([False, True], list(map(len, parts)))
    if parts[0].images is None:
        notes.append("The images that are reconstructed are the samples themselves; --target gives others.")
    return Dataset(
        parts[0].name,
        samples,
        images.reshape(len(images), -1),
        "reconstruction",
        is_test,
        notes=(*(note for part in parts for note in part.notes), *notes),
        image_shape=images.shape[1:],
    )


def _one_size(images: Iterable[Any]) -> tuple[Array, list[str]]:
    """A stack at the size of the first image, or at most `LONGEST_SIDE`; and a note if any was resized."""
    kept: list[Array] = []
    size, is_resized = None, False
    for image in map(_image, images):
        shrink = min(1, LONGEST_SIDE / max(image.shape[:2]))
        size = size or (max(1, round(shrink * image.shape[0])), max(1, round(shrink * image.shape[1])))
        if kept and image.dtype != kept[0].dtype and {image.dtype.kind, kept[0].dtype.kind} != {"f"}:
            raise PhotelmError(f"the target images are {kept[0].dtype} and {image.dtype}. Save all with one bit depth.")
        is_resized |= image.shape[:2] != size
        kept.append(image if image.shape[:2] == size else _averaged(image, size))
    if size is None:
        raise PhotelmError("there are no images to reconstruct. Give at least a few.")
    colors = max(image.shape[2] for image in kept)
    stack = np.array([image if image.shape[2] == colors else image.repeat(colors, axis=2) for image in kept])
    check_finite(stack, "the stack of target images")
    is_gray = colors == 1 or (stack == stack[..., :1]).all()
    notes = ["The target images are averaged to {} by {} pixels.".format(*size)] if is_resized else []
    return stack[..., 0] if is_gray else stack, notes


def _image(given: Any) -> Array:
    """(rows, columns, 1 or 3)."""
    image = np.asarray(given)
    image = image[..., None] if image.ndim == 2 else image
    if image.ndim == 3 and image.shape[2] not in (1, 3, 4) and len(image) in (1, 3):
        image = np.moveaxis(image, 0, 2)
    if image.ndim != 3 or image.shape[2] not in (1, 3, 4) or image.dtype.kind not in "biuf" or not image.size:
        raise PhotelmError(
            f"a reconstruction needs images as its targets, and one has the shape {np.shape(given)}. "
            "Give images of (height, width), perhaps by 3 colors, as the data or with --target."
        )
    return image[..., :3].astype(np.uint8) if image.dtype.kind == "b" else image[..., :3]


def _averaged(image: Array, size: tuple[int, int]) -> Array:
    planes = [Image.fromarray(plane) for plane in np.moveaxis(image, 2, 0).astype(np.float32)]
    smaller = np.stack([np.asarray(plane.resize(size[::-1], Image.Resampling.BOX)) for plane in planes], axis=2)
    return (smaller if image.dtype.kind == "f" else smaller.round()).astype(image.dtype)
