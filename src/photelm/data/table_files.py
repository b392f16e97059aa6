"""Which columns of a table are samples, targets and groups."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.samples import Files, Samples
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Reading
from photelm.data.media import MEDIA_SUFFIXES, as_files
from photelm.data.tables import Table, read_table

_TARGET_NAMES = ("label", "labels", "target", "class", "y")
_COUNTER_NAME = re.compile(r"column \d+|unnamed.*|id|index|row|sample|no\.?|nr\.?|#|(sample|row) (id|no\.?|number)")


def read_table_dataset(path: Path, sheet: str | None, reading: Reading) -> Dataset:
    table = read_table(path, sheet, reading.targets)
    names = target_names(table, reading.targets)
    targets = [table.typed(name) for name in names]
    known = np.logical_and.reduce([(c.notna() & (c != "")).to_numpy(bool) for c in targets])
    if not known.any():
        raise PhotelmError(f"{path.name} has no row with a value for {listed(names)}.")
    if not known.all():
        table.notes.append(
            f"Left out for want of a target: {(~known).sum():,} rows of {path.name}, "
            f"in line {listed(table.cells.index[~known])}."
        )
        table = Table(path, table.cells[known], table.notes)
    group = reading.group and table.find(reading.group)
    groups = table.text(group).to_numpy(str) if group else None
    if groups is not None and (groups == "").any():
        raise PhotelmError(f"{path.name}, line {table.cells.index[groups == ''][0]}: {group!r} is empty. Fill it in.")
    left_out = {*names, group, *map(table.find, reading.ignore)}
    samples = _samples(table, [name for name in table.names if name not in left_out], reading)
    values = np.column_stack([target_values(table, name, c[known]) for name, c in zip(names, targets, strict=True)])
    dataset = Dataset(path.name, samples, values[:, 0] if len(names) == 1 else values, reading.task, groups=groups)
    if values.dtype.kind == "f" and dataset.resolve_task()[0] == "classification":
        dataset = replace(dataset, targets=own_labels(dataset.targets, table.text(names[0])), task=reading.task)
    return replace(dataset, notes=tuple(table.notes))


def read_table_samples(path: Path, sheet: str | None, reading: Reading) -> tuple[Samples, list[str]]:
    table = read_table(path, sheet, reading.columns or ())
    return _samples(table, table.names, reading), table.notes


def target_names(table: Table, given: tuple[str, ...]) -> list[str]:
    if given:
        return [table.find(name) for name in given]
    usual = [name for name in table.names if folded(name) in _TARGET_NAMES]
    if len(usual) != 1:
        raise PhotelmError(f"say what to predict with --target. {table.path.name} has: {listed(table.names, 30)}.")
    table.notes.append(f"The target is the column {usual[0]!r}; --target overrides that.")
    return usual


def target_values(table: Table, name: str, column: Any) -> Array:
    if column.dtype.kind in "iuf":
        return np.asarray(column.to_numpy(float))
    codes, distinct = table.text(name).factorize()
    if max(map(len, distinct)) > 200:
        raise PhotelmError(f"the column {name!r} holds long text, not labels. Choose another --target.")
    if len({folded(label).rstrip(".") for label in distinct}) < len(distinct):
        table.notes.append(
            f"Some labels differ only in letter case, spacing or a period, and stay apart: {listed(distinct)}."
        )
    return np.asarray(np.array(distinct, str)[codes])


def own_labels(numbers: Array, texts: Any) -> Array:
    """Numeric class labels as the file spells them, so that 007 does not come back as 7.0."""
    distinct, first, codes = np.unique(numbers, return_index=True, return_inverse=True)
    spelled = np.array(texts.iloc[first].tolist())
    whole = np.abs(distinct).max() < 1e15 and np.array_equal(spelled, distinct.astype(int).astype(str))
    return numbers.astype(int) if whole else np.asarray(spelled[codes])


def _samples(table: Table, names: list[str], reading: Reading) -> Samples:
    if reading.columns is not None:
        found = {name: table.find(name) for name in reading.columns}
        return pd.DataFrame(
            {name: table.text(own) if reading.columns[name] else table.typed(own) for name, own in found.items()}
        )
    if (files := _named_files(table, names)) is not None:
        return files
    columns = {name: table.typed(name) for name in names}
    for name, column in list(columns.items()):
        # Files are often sorted by class, and then a row number gives the answer away.
        if _COUNTER_NAME.fullmatch(folded(name)) and column.dtype.kind in "iuf" and _counts_up(column):
            table.notes.append(f"The column {name!r} only numbers the rows, and is not used.")
            del columns[name]
    if not columns:
        raise PhotelmError(f"{table.path.name} has no column to learn from besides the target. Check its separators.")
    return pd.DataFrame(columns)


def _counts_up(column: Any) -> bool:
    return bool(len(column) > 2 and column.is_monotonic_increasing and column.is_unique and (column % 1 == 0).all())


def _named_files(table: Table, names: list[str]) -> Files | None:
    """The images or sounds that a column names, relative to the table's folder."""
    naming = [name for name in names if str(table.cells[name].iloc[0]).lower().endswith(MEDIA_SUFFIXES)]
    if len(naming) > 1:
        raise PhotelmError(f"the columns {listed(naming)} all name files. Leave all but one out with --ignore.")
    if not naming:
        return None
    paths = [table.path.parent / name.replace("\\", "/") for name in table.text(naming[0])]
    for line, path in zip(table.cells.index, paths, strict=True):
        if not path.is_file():
            raise PhotelmError(
                f"{table.path.name}, line {line}: there is no file {path}. Name files relative to the table's folder, "
                f"or learn from the other columns with --ignore '{naming[0]}'."
            )
    if len(names) > 1:
        table.notes.append(f"The samples are the files in the column {naming[0]!r}; no other column is an input.")
    return as_files(paths)
