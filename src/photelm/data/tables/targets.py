"""The targets in a table's text: numbers, or labels as the user spells them."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Task
from photelm.data.labels import spelled_labels
from photelm.data.tables.table import Table

_FEW_VALUES = 20
_NO_LABEL = ("", "?", "n/a", "N/A", "#N/A", "NaN", "<NA>", "NULL")


def targets_in(table: Table, names: list[str], task: Task | None) -> Array:
    """(rows,) labels or numbers from one column, or (rows, targets) from several. Every row must have them."""
    if len(names) > 1:
        return np.column_stack([_values(table, name) for name in names])
    name = names[0]
    if task == "classification":
        return _labels(table, name)
    values = _values(table, name)
    if task == "regression" or values.dtype.kind != "f":
        return values
    if Dataset(table.path.name, values, values).resolve_task()[0] == "classification":
        return _labels(table, name)
    if len(np.unique(values)) <= max(_FEW_VALUES, len(values) / 20):
        _check_spellings(table, name, values)
    return values


def _values(table: Table, name: str) -> Array:
    column = table.typed(name)
    return np.asarray(column.to_numpy(float)) if column.dtype.kind in "iuf" else _labels(table, name)


def has_target(table: Table, name: str) -> Array:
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
