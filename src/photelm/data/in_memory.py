"""Data that the user holds in Python: data frames, arrays, and lists of images or sounds."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name, listed
from photelm.common.samples import Files, Samples, Sound, is_table
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Task
from photelm.data.loading import joined, load_dataset, part_of


def dataset_in_memory(
    data: Any, target: Any, test: Any, task: Task | None, group: Any, ignore: tuple[str, ...]
) -> Dataset:
    """A data set of which at least the training or the test part is held in Python.

    Args:
        data: A `Dataset`, a data frame, an array, a list of samples, a pair (samples, targets), or a path.
        target: The names of a data frame's target columns, or the targets themselves.
        test: Test data in the same form, or None. Its targets are in those columns, or else it is a pair.
        task: Inferred from the targets if it is not given.
        group: The name of a data frame's column, or (samples,) each sample's group.
        ignore: Columns to leave out.
    """
    dataset = _dataset("data", data, target, task, group, ignore)
    if test is None:
        return dataset
    task = dataset.resolve_task()[0]
    named_group = group if isinstance(group, str) else None
    names = target if _are_names(target, dataset, data) else None
    held_out = _dataset("the test data", test, names, task, named_group, ignore)
    return joined(part_of(dataset, is_test=False), part_of(held_out, is_test=True), task)


def as_samples(given: Any) -> Samples:
    """Samples in one of the forms that the encodings take.

    Args:
        given: A data frame, anything that makes an array, or a collection of images or sounds.
    """
    if is_table(given):
        return given.rename(columns=str)
    if isinstance(given, Files):
        return given
    is_collection = isinstance(given, list | tuple) or (np.ndim(given) == 1 and np.asarray(given).dtype == object)
    first = next(iter(given), None) if is_collection else None
    if isinstance(first, Sound) or (isinstance(first, np.ndarray) and first.ndim >= 2):
        return list(given)
    try:
        samples = np.asarray(given)
    except ValueError:
        samples = np.empty(())
    if not samples.ndim or samples.dtype.kind not in "biufc":
        raise PhotelmError(
            f"cannot take samples from this {type(given).__name__}. Give a data frame, an array of numbers with one "
            "sample in each row, or a list of images or sounds."
        )
    return samples[:, None] if samples.ndim == 1 else samples


def _are_names(target: Any, dataset: Any, data: Any) -> bool:
    """A list of texts as long as the data is its labels, and a shorter one names columns."""
    if isinstance(target, list | tuple) and (is_table(data) or isinstance(data, str | os.PathLike)):
        return len(target) != len(getattr(dataset, "targets", dataset))
    return isinstance(target, str | int)


def _dataset(name: str, data: Any, target: Any, task: Task | None, group: Any, ignore: tuple[str, ...]) -> Dataset:
    if isinstance(data, str | os.PathLike):
        return load_dataset(os.fspath(data), target, task=task, group=group, ignore=ignore)
    if isinstance(data, Dataset):
        if target is not None or group is not None or ignore:
            raise PhotelmError("a Dataset has its own targets and groups. Leave target, group and ignore out.")
        return replace(data, task=task or data.task)
    if isinstance(data, tuple) and len(data) == 2 and target is None:
        data, target = data
    if target is None:
        raise PhotelmError(f"{name} has no targets. Give target=, or the data as a pair (samples, targets).")
    samples = as_samples(data)
    target_names = np.atleast_1d(target).tolist() if _are_names(target, samples, samples) else []
    named = [*target_names, *([group] if isinstance(group, str) else []), *ignore]
    if named and not is_table(samples):
        raise PhotelmError(f"only a data frame has columns such as {listed(named)}. Give the values themselves.")
    if named:
        columns = [samples.columns[find_name(own, samples.columns, name)] for own in named]
        if target_names:
            target = samples[columns[0] if len(target_names) == 1 else columns[: len(target_names)]]
        if isinstance(group, str):
            group = samples[columns[len(target_names)]]
        samples = samples.drop(columns=columns)
    groups = None if group is None else _values(group, "group")
    return Dataset(name, samples, _values(target, "target"), task, groups=groups)


def _values(given: Any, what: str) -> Array:
    """Numbers as they are, and all else as text."""
    import pandas as pd

    values = np.asarray(given)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if not values.ndim or (missing := np.argwhere(pd.isna(values))).size:
        where = f" at position {missing[0, 0]}" if values.ndim else ""
        raise PhotelmError(f"the {what} is missing{where}. Give one for each sample, or drop those that have none.")
    if values.dtype == object:
        values = np.array(values.tolist())
    return values if values.dtype.kind in "biufU" else np.vectorize(as_text, otypes=[str])(values)
