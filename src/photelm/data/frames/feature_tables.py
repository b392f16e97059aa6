"""Measured numbers in tables: one sample in each row, or one frame in each file."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.table_schema import SCHEMA_KEY, ColumnFormat, TableSchema
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Reading
from photelm.data.frames.stack import FrameStack
from photelm.data.tables.column_types import rough_number
from photelm.data.tables.columns import read_table_samples
from photelm.data.tables.table import Table, read_table


def read_grid(path: Path, sheet: str | None = None) -> Array:
    """(height, width) from a table that holds one frame, or (values,) if it has one row or column.

    Args:
        path: The table. A header, and a first column without a name that counts the rows, are left out.
        sheet: Its sheet, if it is a workbook with several.
    """
    grid = _bare_grid(path)
    grid = _any_grid(path, sheet) if grid is None else grid
    return grid.ravel() if 1 in grid.shape else grid


def _bare_grid(path: Path) -> Array | None:
    """The numbers of a file that holds nothing else. NumPy reads those a hundred times as fast as `read_table`."""
    for delimiter in (",", None):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            grid: Array = np.loadtxt(path, comments="# ", delimiter=delimiter, ndmin=2, encoding="utf-8-sig")
            # Two columns may be one with decimal commas, and a first row of 0, 1, 2, ... is a header.
            if grid.shape[1] > 2 and np.isfinite(grid).all() and (grid[0] != np.arange(grid.shape[1])).any():
                return grid
    return None


def _any_grid(path: Path, sheet: str | None) -> Array:
    table = read_table(path, sheet, has_header=False)
    first = [table.text(name).iloc[0] for name in table.names]
    has_index = first[0] == "" and len(first) > 1
    names = first[1:] if has_index else first
    counts_columns = len(names) > 1 and names == [str(number) for number in range(len(names))]
    if counts_columns or all(name and np.isnan(rough_number(name)) for name in names):
        table = replace(table, cells=table.cells.iloc[1:, int(has_index) :])
    cells = table.cells
    # Typed as one column, all cells share one decimal mark, and a wide frame is quick to read.
    together = pd.concat([cells[name] for name in cells])
    values = Table(path, together.to_frame("counts").set_axis(np.arange(len(together))), [])
    try:
        numbers = values.typed("counts")
    except PhotelmError:
        numbers = None
    if numbers is None or numbers.dtype.kind not in "iuf" or numbers.isna().any():
        # Column by column, a message can name the line.
        return _numbers(pd.DataFrame({name: table.typed(name) for name in cells}), path.name, "Correct the file.")
    return np.asarray(numbers.to_numpy(float).reshape(cells.shape[::-1]).T)


def read_feature_columns(
    path: Path, sheet: str | None, trained: TableSchema | None = None, reading: Reading | None = None
) -> tuple[Any, list[str]]:
    """A DataFrame of the features in a table without labels, and notes. Its `attrs` hold the file's schema.

    Args:
        path: The table, with one sample in each row.
        sheet: What follows the # in its name, as for `read_table`.
        trained: The schema of the training table, if this is a later one.
        reading: Its columns to ignore are left out, and so are any with the names of its targets and groups.
    """
    if trained is not None:
        return read_table_samples(path, sheet, trained)
    table = read_table(path, sheet)
    reading = reading or Reading()
    labels = {folded(name) for name in (*reading.targets, reading.group) if name and not name.isdecimal()}
    ignored = [table.find(name) for name in reading.ignore]
    names = [name for name in table.names if name not in ignored and folded(name) not in labels]
    features = pd.DataFrame({name: table.typed(name) for name in names})
    inputs = {name: table.formats[name] for name in names}
    features.attrs[SCHEMA_KEY] = TableSchema(table.names, inputs, [], table.has_header, table.separator).to_json()
    return features, table.notes


def without_words(dataset: Dataset) -> Dataset:
    """The data less its columns without any number, such as remarks, with a note that names them.

    Args:
        dataset: Its samples are a DataFrame.
    """
    features = dataset.samples
    others = [name for name, dtype in features.dtypes.items() if dtype.kind not in "iuf"]
    words = [name for name in others if all(np.isnan(rough_number(str(cell))) for cell in features[name].unique())]
    words += list(features.columns[features.isna().all()].difference(words))
    if len(words) == features.shape[1]:
        raise PhotelmError(f"{dataset.name} has no column of numbers to learn from.")
    if not words:
        return dataset
    note = f"Left out, since they hold no numbers: the columns {listed(words)}."
    return replace(dataset, samples=features.drop(columns=words), notes=(*dataset.notes, note))


def schema_of(features: Any) -> TableSchema:
    """How to read later tables for these features.

    Args:
        features: The user's own DataFrame, or one that was read from a table, perhaps less some of its columns.
    """
    if SCHEMA_KEY not in features.attrs:
        return TableSchema(list(features.columns), {name: ColumnFormat() for name in features.columns})
    schema = TableSchema.from_json(features.attrs[SCHEMA_KEY])
    return replace(schema, inputs={name: schema.inputs[name] for name in features.columns})


def table_stack(features: Any, name: str) -> FrameStack:
    """The rows of a DataFrame as frames of shape (features,).

    Args:
        features: One column for each feature, indexed by line number.
        name: The table's name, for messages.
    """
    rows = _numbers(features, name, "Correct it, or leave the column out of training with --ignore.")
    return FrameStack(len(rows), rows.shape[1:], rows.__getitem__)


def _numbers(table: Any, name: str, remedy: str) -> Array:
    texts = [column for column, dtype in table.dtypes.items() if dtype.kind not in "iuf"]
    if texts or not table.size:
        raise PhotelmError(f"measurements are numbers, and the column {listed(texts)} of {name} is not. {remedy}")
    values: Array = table.to_numpy(float, na_value=np.nan)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise PhotelmError(
            f"{name}, line {table.index[row]}: the value in column {table.columns[column]!r} is missing. {remedy}"
        )
    return values
