"""Pair frames with their labels, or say why that cannot be done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays
from photelm.common.types import Array
from photelm.data.array_files import find_array, has_array, read_targets
from photelm.data.dataset import Dataset, Reading
from photelm.data.frames import FrameStack, SampleAxis, array_stack, open_frames
from photelm.data.loading import locate
from photelm.data.media import folder_labels


@dataclass(frozen=True, eq=False)
class LabeledFrames:
    """The samples of `dataset` are the frames' numbers in `stack`."""

    stack: FrameStack
    dataset: Dataset


def load_frames(
    path: Path,
    labels: str | Path | None = None,
    reading: Reading | None = None,
    axis: SampleAxis | None = None,
    key: str | None = None,
) -> LabeledFrames:
    """Labels come from a table or an array file, from the frames' own file, or from the names of subfolders."""
    reading, is_test, groups = reading or Reading(), None, None
    notes: list[str] = []
    is_array = path.suffix.lower() in ARRAY_SUFFIXES and path.is_file()
    stack = None if is_array else open_frames(path)
    source, sheet = (path, None) if labels is None else locate(labels)
    if labels is None and not is_array:
        if stack is None or not stack.files:
            raise PhotelmError(f"{path} holds no labels. Give them with --labels.")
        if all(file.parent == path for file in stack.files):
            raise PhotelmError(f"{path} has no subfolder for each class. Give the labels with --labels.")
        targets, is_test, groups = folder_labels(path, stack.files, reading.group)
        reading = replace(reading, task=reading.task or "classification")
    elif source.suffix.lower() in ARRAY_SUFFIXES:
        arrays = open_arrays(source)
        if labels is None and has_array(arrays, "y_train"):
            parts = [read_targets(find_array(arrays, f"y_{part}", path), path) for part in ("train", "test")]
            stem = key or ("H" if has_array(arrays, "H_train") else "X")
            train, test = (
                array_stack(find_array(arrays, f"{stem}_{part}", path), path, len(own), axis)
                for part, own in zip(("train", "test"), parts, strict=True)
            )
            stack, targets, is_test = (
                train.followed_by(test),
                np.concatenate(parts),
                np.repeat([False, True], list(map(len, parts))),
            )
        else:
            usual = [name for name in ("y", "labels", "label", "targets") if has_array(arrays, name)]
            names = reading.targets or usual[:1] or (list(arrays) if labels and len(arrays) == 1 else [])
            if not names:
                raise PhotelmError(
                    f"{source} holds {listed(arrays)}, and no y. Name the labels with --target, or give --labels."
                )
            targets = read_targets(find_array(arrays, names[0], source), source)
            groups = read_targets(find_array(arrays, reading.group, source), source) if reading.group else None
            _check_order(stack, path)
    else:
        targets, groups, notes = _from_table(source, sheet, reading, stack, path)
    stack = stack or open_frames(path, len(targets), axis, key)
    if stack.count != len(targets):
        raise PhotelmError(
            f"there are {stack.count:,} frames and {len(targets):,} labels. Give one label for each frame."
        )
    if reading.group and groups is None:
        raise PhotelmError(f"{path} has no groups to split by. Leave --group out.")
    if (
        targets.ndim == 2
        and np.isin(targets, (0, 1)).all()
        and (targets.sum(axis=1) == 1).all()
        and reading.task != "regression"
    ):
        targets, notes = (
            targets.argmax(axis=1),
            [*notes, "The targets are one-hot, and taken as classes counted from 0."],
        )
    name, notes = path.resolve().name, [*stack.notes, *notes]
    return LabeledFrames(
        stack, Dataset(name, np.arange(stack.count), targets, reading.task, is_test, groups, notes=tuple(notes))
    )


def _check_order(stack: FrameStack | None, folder: Path) -> None:
    """Labels without file names pair only with files that are numbered in one series."""
    names = [file.relative_to(folder).with_suffix("").as_posix() for file in stack.files] if stack else []
    series = {re.sub(r"\d+", "#", name): name for name in names}
    numbers = {tuple(map(int, re.findall(r"\d+", name))) for name in names}
    if len(series) > 1 or len(numbers) < len(names):
        raise PhotelmError(
            f"the files in {folder} are not one numbered series ({listed(series.values(), 3)}), so their order is not "
            "certain. Give the labels as a table with a column of file names."
        )


def _from_table(
    source: Path, sheet: str | None, reading: Reading, stack: FrameStack | None, folder: Path
) -> tuple[Array, Array | None, list[str]]:
    from photelm.data.table_files import own_labels, target_names, target_values
    from photelm.data.tables import read_table

    table = read_table(source, sheet, reading.targets)
    files = stack.files if stack else ()
    spellings = _spellings(files, folder)
    # A first line that reads like the others is no header.
    if any(
        _spelling(name) in spellings or (len(table.names) == 1 and (table.text(name) == name).any())
        for name in table.names
        if not name.isdecimal()
    ):
        table = read_table(source, sheet, has_header=False)
    paired = {name: [spellings.get(_spelling(text), -1) for text in table.text(name)] for name in table.names if files}
    naming = (
        next((name for name, found in paired.items() if len(set(found) - {-1}) > len(found) / 2), None)
        if len(table.names) > 1
        else None
    )
    group = reading.group and table.find(reading.group)
    others = [name for name in table.names if name not in (naming, group)]
    names = others if len(others) == 1 and not reading.targets else target_names(table, reading.targets)
    order = np.arange(len(table.cells))
    if naming is None:
        _check_order(stack, folder)
    else:
        found = np.array(paired[naming])
        unnamed = [files[number].name for number in np.setdiff1d(np.arange(len(files)), found)]
        if unnamed or len(found) != len(files):
            raise PhotelmError(
                f"{source} must name each of the {len(files):,} frames once, and has {len(found):,} labels. Not named: "
                f"{listed(unnamed, 3) or 'none'}. Not found: {listed(table.text(naming)[found < 0], 3) or 'none'}."
            )
        order = np.argsort(found)
    columns = [table.typed(name) for name in names]
    for column in columns:
        if (missing := column.isna() | (column == "")).any():
            raise PhotelmError(f"{source}, line {column.index[missing][0]}: the label is missing. Fill it in.")
    targets = np.column_stack([target_values(table, name, column) for name, column in zip(names, columns, strict=True)])
    targets = targets[:, 0] if len(names) == 1 else targets
    if targets.dtype.kind == "f" and Dataset("", order, targets, reading.task).resolve_task()[0] == "classification":
        targets = own_labels(targets, table.text(names[0]))
    return targets[order], table.text(group).to_numpy(str)[order] if group else None, table.notes


def _spelling(text: str) -> str:
    return folded(text.replace("\\", "/").removeprefix("./"))


def _spellings(files: Sequence[Path], folder: Path) -> dict[str, int]:
    """The number of the file that each way of naming it stands for; -1 where that is more than one."""
    numbers: dict[str, int] = {}
    for number, file in enumerate(files):
        inside = file.relative_to(folder)
        for form in {inside, inside.with_suffix(""), Path(folder.name) / inside, file.resolve(), Path(file.name)}:
            text = _spelling(form.as_posix())
            numbers[text] = number if numbers.get(text, number) == number else -1
    return numbers
