"""Samples and targets in NumPy, MATLAB and HDF5 files."""

import math
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.resources import require_memory
from photelm.common.samples import check_finite
from photelm.common.stored_arrays import ARRAY_SUFFIXES, StoredArray, open_arrays
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Reading

Stored = dict[str, StoredArray]


def read_array_dataset(path: Path, reading: Reading) -> Dataset:
    arrays = open_arrays(path)
    if path.suffix.lower() == ".npy":
        return _single_array_dataset(path, arrays["X"], reading)
    is_split = has_array(arrays, "X_train") and not has_array(arrays, "X")
    samples, targets, groups = [], [], []
    for part in ("_train", "_test") if is_split else ("",):
        columns = [read_targets(find_array(arrays, name + part, path), path) for name in reading.targets or ("y",)]
        if len({len(column) for column in columns}) > 1:
            raise PhotelmError(f"the targets in {path} differ in length. Give one value per sample in each.")
        stored = find_array(arrays, "X" + part, path)
        target = columns[0] if len(columns) == 1 else np.column_stack(columns)
        if target.ndim == 2 and len(target) not in stored.shape and target.shape[1] in stored.shape:
            target = target.T
        samples.append(_samples(stored, sample_axis(stored.shape, len(target), path), path))
        targets.append(target)
        if reading.group:
            groups.append(read_targets(find_array(arrays, reading.group + part, path), path))
    if not is_split:
        return Dataset(path.name, samples[0], targets[0], reading.task, groups=groups[0] if groups else None)
    if samples[0].shape[1:] != samples[1].shape[1:] or targets[0].shape[1:] != targets[1].shape[1:]:
        raise PhotelmError(f"in {path}, the test samples or targets have another shape than the training ones.")
    is_test = np.repeat([False, True], [len(part) for part in targets])
    joined = np.concatenate(groups) if groups else None
    return Dataset(path.name, np.concatenate(samples), np.concatenate(targets), reading.task, is_test, joined)


def read_array_samples(path: Path, sample_shape: tuple[int, ...]) -> Array:
    """The samples of a file. `sample_shape` is that of a training sample, and tells which axis counts them."""
    arrays = open_arrays(path)
    name = next(iter(arrays)) if len(arrays) == 1 else "X_test" if has_array(arrays, "X_test") else "X"
    stored = find_array(arrays, name, path)
    if stored.shape == sample_shape and sample_shape != (1,):
        return _samples(stored, 0, path)[None]
    comes_last = stored.shape[:-1] == sample_shape and stored.shape[1:] != sample_shape
    return _samples(stored, -1 if comes_last else 0, path)


def has_array(arrays: Stored, name: str) -> bool:
    return any(folded(key.rpartition("/")[2]) == folded(name) for key in arrays)


def find_array(arrays: Stored, name: str, path: Path) -> StoredArray:
    matches = [name] if name in arrays else [key for key in arrays if has_array({key: arrays[key]}, name)]
    if len(matches) != 1:
        raise PhotelmError(
            f"{path} holds {listed(arrays) or 'no array of numbers or text'}, and no {name!r}. "
            "Name the samples X and the targets y, or give the targets' name as --target."
        )
    return arrays[matches[0]]


def read_targets(stored: StoredArray, path: Path) -> Array:
    """A vector, however it was stored, or else a matrix. MATLAB's whole doubles become integers."""
    values = stored.read()
    if values.dtype.kind == "S":
        values = np.char.decode(values, "utf-8")
    values = values.ravel() if values.size in values.shape or not values.ndim else values
    is_whole = values.dtype.kind == "f" and bool(np.all(np.abs(values) < 1e15)) and not (values % 1).any()
    return values.astype(int) if is_whole and path.suffix.lower() == ".mat" else values


def sample_axis(shape: tuple[int, ...], count: int, path: Path) -> int:
    """Whether `count` samples run along the first axis or, as is usual for images in MATLAB, the last."""
    first, last = (bool(shape) and shape[axis] == count for axis in (0, -1))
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


def _samples(stored: StoredArray, axis: int, path: Path) -> Array:
    if not stored.shape:
        raise PhotelmError(f"X in {path} is a single number. Give one sample per row.")
    require_memory(2 * math.prod(stored.shape) * stored.dtype.itemsize, f"reading {path}", "Use fewer samples.")
    samples = stored.read(axis=axis)
    check_finite(samples.real if samples.dtype.kind == "c" else samples, f"X in {path}")
    return samples


def _single_array_dataset(path: Path, stored: StoredArray, reading: Reading) -> Dataset:
    """A .npy file, whose targets are in another file or are some of its columns."""
    if len(reading.targets) == 1 and reading.targets[0].lower().endswith(ARRAY_SUFFIXES):
        other = Path(reading.targets[0])
        arrays = open_arrays(other)
        targets = read_targets(find_array(arrays, next(iter(arrays)) if len(arrays) == 1 else "y", other), other)
        return Dataset(
            path.name, _samples(stored, sample_axis(stored.shape, len(targets), path), path), targets, reading.task
        )
    numbers = [int(name) - 1 for name in reading.targets if name.isdecimal()]
    if len(stored.shape) != 2 or not numbers or not all(0 <= number < stored.shape[1] for number in numbers):
        raise PhotelmError(
            f"{path} is one array, of shape {stored.shape}. Give its targets as --target FILE.npy or, "
            "if they are one of its columns, as --target NUMBER, counted from 1."
        )
    rows = _samples(stored, 0, path)
    targets = rows[:, numbers[0]] if len(numbers) == 1 else rows[:, numbers]
    return Dataset(path.name, np.delete(rows, numbers, axis=1), targets, reading.task)
