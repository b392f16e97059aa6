"""Samples and targets in NumPy, MATLAB and HDF5 files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.samples import Samples, check_finite
from photelm.common.stored_arrays import ARRAY_SUFFIXES, StoredArray, open_arrays, readable
from photelm.common.types import Array
from photelm.data.array_names import SAMPLE_NAMES, find_array, find_samples, own_parts, target_names
from photelm.data.dataset import Dataset, Reading

__all__ = ["find_array", "read_array_dataset", "read_array_samples", "read_targets", "sample_axis", "target_columns"]
_REMEDY = "Name the samples X and the targets y."


def read_array_dataset(path: Path, reading: Reading) -> Dataset:
    """The samples and targets of an array file, with its own split if it has one.

    Args:
        path: A .npy, .npz, .mat or HDF5 file.
        reading: The names of the targets and the groups, and the task.
    """
    arrays = open_arrays(path)
    if path.suffix.lower() == ".npy":
        return _single_array_dataset(path, arrays["X"], reading)
    names = target_names(arrays, reading.targets, path)
    samples, targets, groups = [], [], []
    for part in own_parts(arrays, names[0]):
        taken = [find_array(arrays, name, path, part) for name in names]
        target = target_columns(taken, path)
        if reading.group:
            taken.append(find_array(arrays, reading.group, path, part))
            groups.append(read_targets(taken[-1], path))
        stored = find_samples(arrays, path, None, part, taken, SAMPLE_NAMES, _REMEDY)
        target = in_rows(target, stored.shape)
        samples.append(_samples(stored, sample_axis(stored, len(target), path), path))
        targets.append(target)
    if len(samples) == 1:
        return Dataset(path.name, samples[0], targets[0], reading.task, groups=groups[0] if groups else None)
    is_listed = any(isinstance(part, list) for part in samples)
    if targets[0].shape[1:] != targets[1].shape[1:] or not (is_listed or samples[0].shape[1:] == samples[1].shape[1:]):
        raise PhotelmError(f"in {path}, the test samples or targets have another shape than the training ones.")
    together = [*samples[0], *samples[1]] if is_listed else np.concatenate(samples)
    is_test = np.repeat([False, True], [len(part) for part in targets])
    joined = np.concatenate(groups) if groups else None
    return Dataset(path.name, together, np.concatenate(targets), reading.task, is_test, joined)


def read_array_samples(path: Path, sample_shape: tuple[int, ...]) -> Samples:
    """The samples of an array file, or its test samples if it has its own split.

    Args:
        path: A .npy, .npz, .mat or HDF5 file.
        sample_shape: The shape of a training sample, which tells which axis counts the samples.
    """
    stored = find_samples(open_arrays(path), path, None, "test", (), SAMPLE_NAMES, "Name the samples X.")
    if stored.samples_first:
        return _samples(stored, 0, path)
    if stored.shape == sample_shape and sample_shape != (1,):
        return _samples(stored, 0, path)[None]
    comes_last = stored.shape[:-1] == sample_shape and stored.shape[1:] != sample_shape
    return _samples(stored, -1 if comes_last else 0, path)


def read_targets(stored: StoredArray, path: Path) -> Array:
    """A vector, however it was stored, or else a matrix. MATLAB's whole doubles become integers.

    Args:
        stored: The array of targets or groups.
        path: Its file.
    """
    with readable(path):
        values = stored.read()
        if values.dtype.kind == "S":
            values = np.char.decode(values, "utf-8")
    if values.dtype.kind not in "biufU" or not values.size:
        raise PhotelmError(f"the targets in {path} are {values.dtype} {values.shape}. Give real numbers or text.")
    values = values.ravel() if values.size in values.shape or not values.ndim else values
    values = values.T if is_one_hot(values.T) and not is_one_hot(values) else values
    is_whole = values.dtype.kind == "f" and bool(np.all(np.abs(values) < 1e15)) and not (values % 1).any()
    return values.astype(int) if is_whole and path.suffix.lower() == ".mat" else values


def is_one_hot(targets: Array) -> bool:
    """Whether each row marks one class with a 1, among zeros.

    Args:
        targets: Of any shape.
    """
    return bool(targets.ndim == 2 and np.isin(targets, (0, 1)).all() and (targets.sum(axis=1) == 1).all())


def in_rows(targets: Array, shape: tuple[int, ...]) -> Array:
    """The targets with a row for each sample, although MATLAB users give each sample a column.

    Args:
        targets: A vector or a matrix.
        shape: Of the samples, which run along the first axis or the last.
    """
    counts = shape[:1] + shape[-1:]
    return targets.T if targets.ndim == 2 and len(targets) not in counts and targets.shape[1] in counts else targets


def target_columns(arrays: Sequence[StoredArray], path: Path) -> Array:
    """(samples,) or (samples, targets) from one array of targets or several.

    Args:
        arrays: The arrays of targets.
        path: Their file.
    """
    columns = [read_targets(stored, path) for stored in arrays]
    if len({len(column) for column in columns}) > 1 or any(column.ndim > 2 for column in columns):
        shapes = ", ".join(str(column.shape) for column in columns)
        raise PhotelmError(f"the targets in {path} have the shape {shapes}. Give one value or row for each sample.")
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def sample_axis(stored: StoredArray, count: int, path: Path) -> int:
    """Whether the samples run along the first axis (0) or, as is usual for images in MATLAB, the last (-1).

    Args:
        stored: The array of samples.
        count: The number of targets.
        path: The file.
    """
    shape = stored.shape
    first = shape[:1] == (count,)
    last = shape[-1:] == (count,) and not stored.samples_first
    if first and last and len(shape) > 2 and path.suffix.lower() == ".mat":
        raise PhotelmError(
            f"the array in {path} has the shape {shape}, so its {count} samples could run along the first axis or "
            "the last. Save one sample more or fewer, or save a .npy file with the samples first."
        )
    if not first and not last:
        raise PhotelmError(
            f"{path} has {shape[0] if shape else 1:,} samples, in an array of shape {shape}, and there are "
            f"{count:,} targets. Give one target for each sample."
        )
    return 0 if first else -1


def _samples(stored: StoredArray, axis: int, path: Path) -> Samples:
    if not stored.shape or not stored.size:
        raise PhotelmError(f"the samples in {path} have the shape {stored.shape}. Give one sample per row.")
    require_memory(2 * stored.size * stored.dtype.itemsize, f"reading {path}", "Use fewer samples.")
    with readable(path):
        samples = stored.read(axis=axis)
    if samples.dtype == object:  # cells with images of several sizes
        return list(samples)
    check_finite(samples.real if samples.dtype.kind == "c" else samples, f"X in {path}")
    return samples


def _single_array_dataset(path: Path, stored: StoredArray, reading: Reading) -> Dataset:
    """A .npy file, whose targets are in another file or are some of its columns."""
    if len(reading.targets) == 1 and reading.targets[0].lower().endswith(ARRAY_SUFFIXES):
        other = Path(reading.targets[0])
        if other.resolve() == path.resolve():
            raise PhotelmError(f"{path} cannot be both the samples and their targets. Give two files.")
        arrays = open_arrays(other)
        names = list(arrays) if len(arrays) == 1 else target_names(arrays, (), other)
        targets = in_rows(read_targets(find_array(arrays, names[0], other), other), stored.shape)
        samples = _samples(stored, sample_axis(stored, len(targets), path), path)
        return Dataset(path.name, samples, targets, reading.task)
    numbers = [int(name) - 1 for name in reading.targets if name.isdecimal()]
    if len(stored.shape) != 2 or not numbers or not all(0 <= number < stored.shape[1] for number in numbers):
        raise PhotelmError(
            f"{path} is one array, of shape {stored.shape}. Give its targets as --target FILE.npy or, "
            "if they are one of its columns, as --target NUMBER, counted from 1."
        )
    rows = _samples(stored, 0, path)
    targets = rows[:, numbers[0]] if len(numbers) == 1 else rows[:, numbers]
    return Dataset(path.name, np.delete(rows, numbers, axis=1), targets, reading.task)
