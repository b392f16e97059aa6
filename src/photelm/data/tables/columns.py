"""Which columns of a table are samples, targets and groups."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.samples import Files, Samples, is_table
from photelm.common.table_schema import SCHEMA_KEY, TableSchema
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Reading, Task
from photelm.data.labels import spelled_labels
from photelm.data.media import MEDIA_SUFFIXES, as_files
from photelm.data.tables.headers import TARGET_NAMES
from photelm.data.tables.row_index import content_of
from photelm.data.tables.table import Table, read_table

_FEW_VALUES = 20

_NO_LABEL = ("", "?", "n/a", "N/A", "#N/A", "NaN", "<NA>", "NULL")


def read_table_dataset(path: Path, sheet: str | None, reading: Reading, trained: TableSchema | None = None) -> Dataset:
    """The samples, targets and groups of a table. A DataFrame of samples holds the file's schema.

    Args:
        path: The file.
        sheet: What follows the # in its name, as for `read_table`.
        reading: The columns of targets and groups, those to leave out, and the task.
        trained: The schema of the training file, if this is a test file.
    """
    table = read_table(path, sheet, reading.targets, trained=trained)
    if trained is not None and trained.targets:
        for name in set(trained.targets) - set(table.names):
            raise PhotelmError(f"{path.name} has no column {name!r}. A test file needs the targets too.")
        names = trained.targets
    else:
        names = target_names(table, reading.targets)
    known = np.logical_and.reduce([_has_target(table, name) for name in names])
    if not known.any():
        raise PhotelmError(f"{path.name} has no row with a value for {listed(names)}.")
    if not known.all():
        table.notes.append(
            f"Left out for want of a target: {(~known).sum():,} rows of {path.name}, "
            f"in line {listed(table.cells.index[~known])}."
        )
        table = replace(table, cells=table.cells[known])
    group = reading.group and table.find(reading.group)
    groups = table.text(group).to_numpy(str) if group else None
    if groups is not None and (groups == "").any():
        raise PhotelmError(f"{path.name}, line {table.cells.index[groups == ''][0]}: {group!r} is empty. Fill it in.")
    left_out = {*names, group, *map(table.find, reading.ignore)}
    samples = _samples(table, [name for name in table.names if name not in left_out])
    if trained is None and is_table(samples):
        inputs = {name: table.formats[name] for name in samples.columns}
        contents = {name: content_of(table.text(name)) for name in [*table.names[:2], table.names[-1]]}
        schema = TableSchema(table.names, inputs, names, table.has_header, table.separator, contents=contents)
        samples.attrs[SCHEMA_KEY] = schema.to_json()
    targets = read_targets_of(table, names, reading.task)
    return Dataset(path.name, samples, targets, reading.task, groups=groups, notes=tuple(table.notes))


def read_table_samples(path: Path, sheet: str | None, trained: TableSchema | None) -> tuple[Samples, list[str]]:
    """The samples to predict, with notes.

    Args:
        path: The file.
        sheet: What follows the # in its name, as for `read_table`.
        trained: The schema of the training file, if the model was trained on a table.
    """
    table = read_table(path, sheet, trained=trained)
    return _samples(table, table.names), table.notes


def target_names(table: Table, given: tuple[str, ...]) -> list[str]:
    """The columns to predict.

    Args:
        table: The table.
        given: The user's names for them. Without any, one column must have a usual name, such as "label".
    """
    if given:
        return [table.find(name) for name in given]
    usual = [name for name in table.names if folded(name) in TARGET_NAMES]
    if len(usual) != 1:
        raise PhotelmError(f"say what to predict with --target. {table.path.name} has: {listed(table.names, 30)}.")
    table.notes.append(f"The target is the column {usual[0]!r}; --target overrides that.")
    return usual


def read_targets_of(table: Table, names: list[str], task: Task | None) -> Array:
    """(rows,) labels or numbers from one column, or (rows, targets) from several.

    Args:
        table: The table. A row without a target is an error.
        names: The columns of targets.
        task: What the user says that they are, if anything.
    """
    for name in names:
        if not (known := _has_target(table, name)).all():
            raise PhotelmError(f"{table.path}, line {table.cells.index[~known][0]}: the label is missing. Fill it in.")
    if len(names) > 1:
        return np.column_stack([target_values(table, name, table.typed(name)) for name in names])
    name = names[0]
    if task == "classification":
        return _labels(table, name)
    values = target_values(table, name, table.typed(name))
    if task == "regression" or values.dtype.kind != "f":
        return values
    if Dataset(table.path.name, values, values).resolve_task()[0] == "classification":
        return _labels(table, name)
    if len(np.unique(values)) <= max(_FEW_VALUES, len(values) / 20):
        _check_spellings(table, name, values)
    return values


def target_values(table: Table, name: str, column: Any) -> Array:
    """(rows,) floats if the column holds numbers, and otherwise labels.

    Args:
        table: The table.
        name: The column of targets.
        column: That column, typed.
    """
    return np.asarray(column.to_numpy(float)) if column.dtype.kind in "iuf" else _labels(table, name)


def _has_target(table: Table, name: str) -> Array:
    """(rows,) which are filled. Among text, a word such as "none" or "NA" is a label like any other."""
    cells = table.cells[name]
    if cells.dtype.kind in "iufMm":
        return np.asarray(cells.notna())
    column = table.column(name)
    are_numbers = column.marks and column.filled.any()
    return np.asarray(column.filled if are_numbers else ~np.isin(column.cells, _NO_LABEL), bool)


def _labels(table: Table, name: str) -> Array:
    texts = table.text(name)
    labels, spellings = spelled_labels(texts), texts.unique()
    distinct = np.unique(labels).astype(str)
    if max(map(len, distinct)) > 200:
        raise PhotelmError(f"the column {name!r} holds long text, not labels. Choose another --target.")
    if len(distinct) < len(spellings):
        table.notes.append(f"Labels that spell the same whole number are one class: {listed(sorted(spellings))}.")
    if len({folded(label).rstrip(".") for label in distinct}) < len(distinct):
        table.notes.append(
            f"Some labels differ only in letter case, spacing or a period, and stay apart: {listed(distinct)}."
        )
    return labels


def _check_spellings(table: Table, name: str, values: Array) -> None:
    """Ask about targets with few values that would be a regression, but are spelled as codes or versions are."""
    seen: dict[float, str] = {}
    codes, spellings = table.text(name).factorize()
    for text, value in zip(spellings, values[np.unique(codes, return_index=True)[1]], strict=True):
        twin = seen.setdefault(value, text)
        is_code = text.isdecimal() and len(text) > 1 and text.startswith("0")
        if is_code or (twin != text and value % 1):
            raise PhotelmError(
                f"the column {name!r} holds {listed(dict.fromkeys([twin, text]))}, which may be labels or numbers. "
                "Say which, with --task classification or --task regression."
            )


def _samples(table: Table, names: list[str]) -> Samples:
    if table.trained is not None:
        names = list(table.trained.inputs)
    elif (files := _named_files(table, names)) is not None:
        return files
    if not names:
        raise PhotelmError(f"{table.path.name} has no column to learn from besides the target. Check its separators.")
    return pd.DataFrame({name: table.typed(name) for name in names})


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
