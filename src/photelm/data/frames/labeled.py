"""Measured frames or features with their labels, from wherever those are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import find_name, listed
from photelm.common.samples import Samples, is_table
from photelm.common.stored_arrays import ARRAY_SUFFIXES, StoredArray, open_arrays
from photelm.common.table_schema import TableSchema
from photelm.data.array_files import in_rows, is_one_hot, read_targets, target_columns
from photelm.data.array_names import Stored, find_array, find_samples, matching, own_parts, target_names
from photelm.data.dataset import Dataset, Reading
from photelm.data.export import is_export
from photelm.data.frames.in_memory import labels_in_memory, memory_stack
from photelm.data.frames.opening import open_frames
from photelm.data.frames.stack import FrameStack, SampleAxis, array_stack
from photelm.data.in_memory import as_samples, dataset_in_memory
from photelm.data.loading import TABLE_SUFFIXES, joined, locate
from photelm.data.media import folder_labels


@dataclass(frozen=True, eq=False)
class LabeledFrames:
    """Measurements, each with its target.

    Attributes:
        stack: The frames; None for a table of features.
        dataset: Its samples are the frames' numbers in `stack`, or else a DataFrame of features.
    """

    stack: FrameStack | None
    dataset: Dataset


@dataclass(frozen=True)
class HeldOut:
    """A separate test set.

    Attributes:
        path: Its frames, in any form that `load_frames` takes.
        labels: Its labels, if they are not with the frames.
        key: The exact name of its array. By default, that of training is adapted.
        targets: Likewise the names of its targets.
    """

    path: Path | Any
    labels: str | Path | Any = None
    key: str | None = None
    targets: tuple[str, ...] = ()


def load_frames(
    path: Path | Any,
    labels: str | Path | Any = None,
    reading: Reading | None = None,
    axis: SampleAxis | None = None,
    key: str | None = None,
    test: HeldOut | None = None,
) -> LabeledFrames:
    """Frames in the order of their recording, each with its label.

    Args:
        path: A folder of frames, a stack, an array file or a table of features. Or else an array, a data frame
            or a pair (frames, labels).
        labels: A table, an array file or the values. By default they are in `path`, or name its subfolders.
        reading: The names of the targets and groups, the columns to ignore, and the task.
        axis: Which axis of an array counts the frames, where that is unclear.
        key: Which array of a file holds the frames.
        test: A separate test set.
    """
    reading = reading or Reading()
    if test is None and _has_own_split(path, labels, reading):
        test = HeldOut(path, labels)
    train = _load(path, labels, reading, axis, key, "train" if test else "")
    trained = None
    if train.stack is None:
        from photelm.data.frames.feature_tables import schema_of, without_words

        train = replace(train, dataset=without_words(train.dataset))
        trained = schema_of(train.dataset.samples)
    if test is None:
        return _with_classes(train)
    if train.dataset.is_test is not None:
        raise PhotelmError(f"{path} has its own test folder. Leave --test out, or give its train folder alone.")
    if trained is not None and (test.targets or test.labels):
        trained = replace(trained, targets=[])
    task = train.dataset.resolve_task()[0]
    reading = replace(reading, targets=test.targets or reading.targets, task=task)
    held = _load(test.path, test.labels, reading, axis, test.key or key, "test", test, trained)
    if held.dataset.is_test is not None:
        raise PhotelmError(f"{test.path} holds both train and test. Give its test folder alone.")
    if (train.stack is None) != (held.stack is None):
        raise PhotelmError("one of the training and test sets is a table, and the other is not. Give both alike.")
    if trained is not None:
        for name in trained.inputs:
            find_name(name, held.dataset.samples.columns, held.dataset.name)
    dataset = joined(train.dataset, held.dataset, task)
    if train.stack is None or held.stack is None:
        return _with_classes(LabeledFrames(None, dataset))
    stack = train.stack.followed_by(held.stack)
    return _with_classes(LabeledFrames(stack, replace(dataset, samples=np.arange(stack.count))))


def read_labels(
    labels: Any, reading: Reading, part: str = "", files: Sequence[Path] = (), folder: Path = Path()
) -> tuple[Dataset, bool]:
    """Targets and groups that are given apart from their frames, and whether they named the frames' files.

    Args:
        labels: A table, an array file, or the values themselves.
        reading: The names of the targets and groups, the columns to ignore, and the task.
        part: "train" or "test", to which the names of arrays are adapted; or empty.
        files: The file of each frame, if they come from a folder.
        folder: That folder.
    """
    if not isinstance(labels, str | Path):
        return labels_in_memory(labels, reading, files, folder)
    source, sheet = locate(labels)
    if _is_array_file(source):
        arrays = open_arrays(source)
        names = _label_names(arrays, reading, source, is_alone=True)
        return _from_arrays(arrays, names, source, reading, part)[0], False
    from photelm.data.frames.label_tables import read_label_table

    return read_label_table(source, sheet, reading, files, folder)


def _from_arrays(
    arrays: Stored, names: list[str], path: Path, reading: Reading, part: str
) -> tuple[Dataset, list[StoredArray]]:
    """The targets and groups in an array file, and the arrays that they came from."""
    taken = [find_array(arrays, name, path, part) for name in names]
    targets, groups = target_columns(taken, path), None
    exported = "groups" if is_export(arrays) and matching(arrays, "groups") else None
    if group := reading.group or exported:
        taken.append(find_array(arrays, group, path, part))
        groups = read_targets(taken[-1], path)
        targets = in_rows(targets, groups.shape)
    return Dataset(path.name, np.arange(len(targets)), targets, reading.task, groups=groups), taken


def _in_memory(data: Any, labels: Any, reading: Reading, axis: SampleAxis | None, part: str) -> LabeledFrames:
    if isinstance(data, tuple) and len(data) == 2 and labels is None:
        data, labels = data
    name = "the test data" if part == "test" else "data"
    if labels is None:
        dataset = dataset_in_memory(data, reading.targets or None, None, reading.task, reading.group, reading.ignore)
        data = dataset.samples
    else:
        dataset = read_labels(labels, reading, part)[0]
        if is_table(data):
            data = as_samples(data)
            data = data.drop(columns=[data.columns[find_name(own, data.columns, name)] for own in reading.ignore])
            dataset = _one_for_each(dataset, len(data))
            _check_labels_are_apart(data, dataset, Path(name))
    if is_table(data):
        return LabeledFrames(None, replace(dataset, name=name, samples=data))
    stack = memory_stack(data, axis)
    dataset = _one_for_each(dataset, stack.count)
    return LabeledFrames(stack, replace(dataset, name=name, samples=np.arange(stack.count)))


def _is_array_file(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES and not path.is_dir()


def _has_own_split(path: Path | Any, labels: Any, reading: Reading) -> bool:
    if labels is not None or not isinstance(path, Path) or not _is_array_file(path):
        return False
    arrays = open_arrays(path)
    return len(own_parts(arrays, _label_names(arrays, reading, path, is_alone=False)[0])) == 2


def _load(
    path: Path | Any,
    labels: str | Path | Any,
    reading: Reading,
    axis: SampleAxis | None,
    key: str | None,
    part: str,
    exact: HeldOut | None = None,
    trained: TableSchema | None = None,
) -> LabeledFrames:
    """One set of frames. `part` is "train", "test" or empty, and `exact` holds names that must not be adapted."""
    if not isinstance(path, Path):
        return _in_memory(path, labels, reading, axis, part)
    source = locate(labels) if isinstance(labels, str | Path) else (path, None)
    is_features = not path.is_dir() and (not path.exists() or path.suffix.lower() in TABLE_SUFFIXES)
    if is_features and labels is None:
        return LabeledFrames(None, _table_with_labels(path, reading, trained))
    arrays = open_arrays(path) if _is_array_file(path) else {}
    stack = None
    if not is_features and not _is_array_file(path):
        stack = open_frames(path, axis=axis, key=key, skip=[source[0]])

    taken: list[StoredArray] = []
    label_part = "" if exact and exact.targets else part
    if arrays and (labels is None or (isinstance(labels, str | Path) and source[0].samefile(path))):
        names = _label_names(arrays, reading, path, is_alone=False)
        dataset, taken = _from_arrays(arrays, names, path, reading, label_part)
        is_paired = False
    elif labels is None:
        dataset, is_paired = _from_subfolders(path, stack, reading, part), True
    else:
        dataset, is_paired = read_labels(labels, reading, label_part, stack.files if stack else (), path)

    if is_features:
        from photelm.data.frames.feature_tables import read_feature_columns

        if isinstance(labels, str | Path) and locate(path) == source:
            raise PhotelmError(f"{path} holds both features and labels. Leave --labels out, and give --target.")
        features, notes = read_feature_columns(*locate(path), trained, reading)
        dataset = _one_for_each(dataset, len(features))
        _check_labels_are_apart(features, dataset, path)
        return LabeledFrames(None, replace(dataset, name=path.name, samples=features, notes=(*notes, *dataset.notes)))
    if stack is None:
        stored = find_samples(arrays, path, key, "" if exact and exact.key else part, taken)
        stack = array_stack(stored, path, len(in_rows(dataset.targets, stored.shape)), axis)
    if not is_paired and not stack.is_ordered:
        names = list(dict.fromkeys(file.relative_to(path).as_posix() for file in stack.files))
        raise PhotelmError(
            f"the files in {path} are not one numbered series ({listed(names, 3)}), or their names can be read in "
            "several ways, as when a counter starts anew after 9999, so their order is not certain. "
            "Give --labels a table with a column of file names, or number the files with one running counter."
        )
    dataset = _one_for_each(dataset, stack.count)
    notes = [*stack.notes, *dataset.notes]
    dataset = replace(dataset, name=path.resolve().name, samples=np.arange(stack.count), notes=tuple(notes))
    return LabeledFrames(stack, dataset)


def _label_names(arrays: Stored, reading: Reading, path: Path, is_alone: bool) -> list[str]:
    """`is_alone` says that the file holds only labels, so that a single array needs no name."""
    if len(arrays) == 1 and is_alone:
        return list(arrays)
    if len(arrays) == 1:
        raise PhotelmError(f"{path} holds one array, which cannot be both frames and labels. Give --labels.")
    return list(target_names(arrays, reading.targets, path))


def _table_with_labels(path: Path, reading: Reading, trained: TableSchema | None) -> Dataset:
    from photelm.data.tables.columns import read_table_dataset

    dataset = read_table_dataset(*locate(path), replace(reading, ignore=()) if trained else reading, trained)
    if not is_table(dataset.samples):
        raise PhotelmError(f"{path} names files. Give the folder of those files, and this table as --labels.")
    return dataset


def _from_subfolders(folder: Path, stack: FrameStack | None, reading: Reading, part: str) -> Dataset:
    option = "--test-labels" if part == "test" else "--labels"
    if stack is None or not stack.files:
        raise PhotelmError(f"{folder} holds no labels. Give them with {option}.")
    if all(file.parent == folder for file in stack.files):
        raise PhotelmError(f"{folder} has no subfolder for each class. Give the labels with {option}.")
    targets, is_test, groups = folder_labels(folder, stack.files, reading.group, reading.task)
    return Dataset(folder.name, np.arange(stack.count), targets, reading.task or "classification", is_test, groups)


def _one_for_each(dataset: Dataset, frames: int) -> Dataset:
    """The labels with one row for each of so many frames."""
    targets = in_rows(dataset.targets, (frames,))
    labels = len(targets)
    if frames != labels:
        remedy = " If the camera split the stack over several files, give their folder." if frames < labels else ""
        raise PhotelmError(f"there are {frames:,} frames and {labels:,} labels. Give one label for each frame.{remedy}")
    return replace(dataset, samples=np.arange(frames), targets=targets)


def _check_labels_are_apart(features: Samples, labels: Dataset, path: Path) -> None:
    """A table of features may hold the labels too, although they are given separately."""
    for target in labels.targets.reshape(len(features), -1).T:
        for name in features.columns[(features.to_numpy(object) == target.astype(object)[:, None]).all(axis=0)]:
            raise PhotelmError(f"the column {name!r} of {path} equals the labels. Leave it out with --ignore '{name}'.")


def _with_classes(frames: LabeledFrames) -> LabeledFrames:
    dataset, targets = frames.dataset, frames.dataset.targets
    if not is_one_hot(targets) or dataset.task == "regression":
        return frames
    notes = (*dataset.notes, "The targets are one-hot, and taken as classes counted from 0.")
    return replace(frames, dataset=replace(dataset, targets=targets.argmax(axis=1), notes=notes))
