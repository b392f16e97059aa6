"""A user's table: its header found, and its columns typed."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.categories import spelled_as_trained
from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name, folded, listed
from photelm.common.table_schema import ColumnFormat, TableSchema
from photelm.common.types import Array
from photelm.data.tables.cells import TEXT, read_parquet_cells, read_sheet_cells, read_text_cells
from photelm.data.tables.column_types import TextColumn, rough_number
from photelm.data.tables.headers import is_header, is_header_by, is_units_row, trained_names
from photelm.data.tables.row_index import may_start_with_index

_HEADER_WITHIN = 50
_HEADER_WORDS = {"header": True, "no-header": False}


@dataclass(eq=False)
class Table:
    """A file's table, whose columns of text are typed on request.

    Attributes:
        path: The file.
        cells: A DataFrame indexed by line number.
        notes: What the user should know about how it was read.
        has_header: Whether its first row held the columns' names.
    """

    path: Path
    cells: Any
    notes: list[str]
    has_header: bool = True
    separator: str | None = None
    """None if the file is no text."""
    trained: TableSchema | None = None
    """The schema of the training file, if this table is read by it."""
    formats: dict[str, ColumnFormat] = field(default_factory=dict, init=False)
    """How each column that has been typed was read."""
    _text: dict[str, TextColumn] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        """The columns, in the file's order."""
        return list(self.cells.columns)

    def find(self, name: str) -> str:
        """A column's name as the table spells it.

        Args:
            name: The name up to case and spaces, or else the column's number, counted from 1.
        """
        names = self.names
        if self.has_header and name not in names and name.isdecimal() and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        return names[find_name(name, names, self.path.name)]

    def text(self, name: str) -> Any:
        """A column as text, empty where a cell is missing.

        Args:
            name: One of `names`.
        """
        cells = self.cells[name]
        if cells.dtype == np.float32:
            cells = cells.astype(str).astype(float)  # or 0.1 would become 0.10000000149
        if cells.dtype != TEXT:
            cells = cells.astype(object).map(as_text, na_action="ignore").astype(TEXT)
        return cells.fillna("") if cells.array.isna().any() else cells

    def typed(self, name: str) -> Any:
        """A column as it was typed in training; or as floats or dates if all its cells are, and else as text.

        Args:
            name: One of `names`.
        """
        trained = self.trained.inputs.get(name) if self.trained else None
        cells = self.cells[name]
        where = f"column {name!r} of {self.path.name}"
        if self.trained is not None and trained is not None and trained.kind == "text":
            return spelled_as_trained(self.text(name), self.trained.categories.get(name, ()), where).astype(TEXT)
        if cells.dtype.kind in "iufm":
            found = ColumnFormat("number")
        elif cells.dtype.kind == "M":
            found = ColumnFormat("date")
        elif cells.dtype != TEXT and trained is None:
            found = ColumnFormat("text")
        else:
            column = self.column(name)
            cells, found = column.typed(self._marks() if column.is_doubtful else set(), self.notes, trained)
        if self.separator is None and not found.is_percent:
            found = replace(found, is_percent=None)  # a stored 0.05 may have been shown as 5%
        self.formats[name] = found
        if trained is None:
            return cells
        if cells.isna().all():
            return cells.astype("datetime64[ms]") if trained.kind == "date" else cells
        _check_format(found, trained, where)
        return cells

    def column(self, name: str) -> TextColumn:
        """The text of a column, with what is known about it.

        Args:
            name: One of `names`.
        """
        if name not in self._text:
            self._text[name] = TextColumn(self.text(name), f"column {name!r} of {self.path.name}")
        return self._text[name]

    def _marks(self) -> set[str]:
        """The decimal marks that this file shows, or else those of a training file that was saved alike."""
        if self._own_marks or self.trained is None:
            return self._own_marks
        if self.separator != self.trained.separator and len(self.names) > 1:
            return set()
        return {written.decimal_mark for written in self.trained.inputs.values() if written.decimal_mark}

    @cached_property
    def _own_marks(self) -> set[str]:
        marks = (self.column(name).marks for name in self.names if self.cells[name].dtype == TEXT)
        return {found[0] for found in marks if len(found) == 1}


def read_table(
    path: Path,
    sheet: str | None = None,
    expected: Collection[str] = (),
    has_header: bool | None = None,
    trained: TableSchema | None = None,
) -> Table:
    """The table in a CSV, TSV, spreadsheet or Parquet file.

    Args:
        path: The file.
        sheet: What the user wrote after its name and a #: a sheet, "header" or "no-header", or both.
        expected: Names of columns, which help to find the header.
        has_header: Whether the first row holds names, if that is known.
        trained: The schema of a training file. The table then has its input columns, under their names.
    """
    if path.suffix.lower() in (".parquet", ".pq"):
        table = Table(path, read_parquet_cells(path), [], trained=trained)
        return table if trained is None else _named_as_trained(table, trained)
    source = f"{path}#{sheet}" if sheet else str(path)
    before, _, word = (sheet or "").rpartition("#")
    if word in _HEADER_WORDS:
        sheet, has_header = before or None, _HEADER_WORDS[word]
    separator = None
    notes: list[str] = []
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        cells = read_sheet_cells(path, sheet)
    elif sheet:
        raise PhotelmError(f"{path} has no sheets. Only #header or #no-header can follow its name.")
    else:
        cells, separator, notes = read_text_cells(path)
    cells, filled = _without_empty_rows(cells, path)

    rows = cells.iloc[: max(_HEADER_WITHIN, min(1000, 30_000 // cells.shape[1]))].to_numpy(object, na_value="")
    if trained is not None:
        expected = [*expected, *trained.inputs] if trained.has_header else ()
    top, is_named = _first_row(rows, expected)
    if top:
        notes.append(f"The table in {path.name} starts in line {cells.index[top]}; what stands above is not read.")
    _check_widths(cells.iloc[top:], filled[top:], path, notes)
    used = np.asarray(filled[top:].any(axis=0))
    if trained is not None and len(used) in _orders(trained, len(used)):
        used[:] = True  # in a few new samples, a whole column can be empty
    if has_header is None:
        has_header = True if is_named else _holds_names(rows[top:, used], expected, trained)
    if has_header is None:
        raise PhotelmError(
            f"line {cells.index[top]} of {path.name} ({listed(rows[top, used], 4)}) may be a header or a sample. "
            f"Say which: give the file as '{source}#header' or '{source}#no-header'."
        )

    if has_header:
        names = [name or f"column {number}" for number, name in enumerate(rows[top], 1)]
    else:
        names = [str(number) for number in range(1, len(used) + 1)]
    body = cells.iloc[top + has_header :].set_axis(names, axis=1)
    body = body if used.all() else body.loc[:, used]
    for name in body.columns[body.columns.duplicated()]:
        raise PhotelmError(f"{path.name} has two columns named {name!r}. Give it a header row of distinct names.")
    if has_header and is_units_row(rows[top + 1 :, used]):
        notes.append(f"Line {body.index[0]} of {path.name} holds units, and is skipped.")
        body = body.iloc[1:]
    if has_header:
        body = _without_repeated_header(body, path, notes)
    elif trained is None:
        notes.append(f"{path.name} has no header, so its columns are named 1 to {len(names)}.")
    if not len(body):
        raise PhotelmError(f"{path} has a header and no rows.")
    table = Table(path, body, notes, has_header, separator, trained)
    return table if trained is None else _named_as_trained(table, trained)


def _without_empty_rows(cells: Any, path: Path) -> tuple[Any, Array]:
    """The rows that hold something, and (rows, columns) which of their cells do."""
    filled = np.column_stack([own.array.to_numpy(object, na_value="") != "" for _, own in cells.items()])
    occupied = np.asarray(filled.any(axis=1))
    # In a table of one column, an empty line between others is a missing cell.
    if filled.any(axis=0).sum() == 1:
        occupied = np.maximum.accumulate(occupied) & np.maximum.accumulate(occupied[::-1])[::-1]
    if not occupied.any():
        raise PhotelmError(f"{path} is empty.")
    return (cells, filled) if occupied.all() else (cells[occupied], filled[occupied])


def _without_repeated_header(body: Any, path: Path, notes: list[str]) -> Any:
    repeated = np.full(len(body), len(body.columns) > 1)
    for name in body.columns:
        if repeated.any() and not name.startswith("column "):
            repeated &= body[name].eq(name).to_numpy(bool, na_value=False)
    if not repeated.any():
        return body
    notes.append(f"The header of {path.name} is repeated, and skipped, in line {listed(body.index[repeated])}.")
    return body[~repeated]


def _first_row(rows: Array, expected: Collection[str]) -> tuple[int, bool]:
    """The position of the table's first row below any title, and whether it holds an expected name."""
    counts = (rows != "").sum(axis=1)
    wide = np.flatnonzero(counts > np.quantile(counts, 0.75) / 2)
    wanted = {folded(name) for name in expected if np.isnan(rough_number(name))}
    if wanted:
        found = []
        for row in wide[:_HEADER_WITHIN]:
            found.append(len(wanted & set(map(folded, rows[row]))))
            if found[-1] == len(wanted):
                break
        if 2 * max(found) > len(wanted):
            return int(wide[np.argmax(found)]), True
    # A row of numbers with gaps is a sample, however few cells it fills.
    top = int(wide[0])
    while top and _is_sparse_sample(rows[top - 1]):
        top -= 1
    return top, False


def _is_sparse_sample(row: Array) -> bool:
    cells = row[row != ""]
    return bool(len(cells)) and not np.isnan([rough_number(cell) for cell in cells]).any()


def _holds_names(rows: Array, expected: Collection[str], trained: TableSchema | None) -> bool | None:
    """Whether the first of `rows` is a header, or None if that is in doubt."""
    if trained is None:
        return is_header(rows, expected)
    if trained.has_header and set(trained_names(rows[0], trained)) >= trained.inputs.keys():
        # Measured wavelengths may round to the names of their columns, but then the next row does so too.
        is_sample = len(rows) > 1 and (rows[1] != rows[0]).any()
        if not is_sample or not set(trained_names(rows[1], trained)) >= trained.inputs.keys():
            return True
    order = _orders(trained, rows.shape[1]).get(rows.shape[1])
    if order is None:
        return is_header(rows) is not False  # either way, an error will say which columns are needed
    return is_header_by(trained, rows, order)


def _orders(trained: TableSchema, width: int) -> dict[int, list[str]]:
    """The training columns that a file without their names holds, for each width that it can have."""
    without_targets = [name for name in trained.names if name not in trained.targets]
    orders = [list(trained.inputs), without_targets, trained.names]
    if not trained.is_complete and width > len(trained.names):
        orders.append([str(number) for number in range(1, width + 1)])
    return {len(order): order for order in orders}


def _named_as_trained(table: Table, trained: TableSchema) -> Table:
    """The table with the training file's names: matched by name if both have a header, or else by position."""
    names = table.names
    if table.has_header and trained.has_header:
        names = trained_names(names, trained)
        present = Counter(names)
        for name in trained.inputs:
            if present[name] != 1:
                find_name(name, names, table.path.name)
    else:
        orders = _orders(trained, len(names))
        if len(names) not in orders:
            raise PhotelmError(
                f"{table.path.name} has {len(names)} columns, which cannot be matched by name. Give the "
                f"{len(trained.names)} of the training file in their order ({listed(trained.names)}), "
                "with or without the target."
            )
        could_be_shorter = len(names) - 1 in orders and (table.text(names[-1]) == "").all()
        names = orders[len(names)]
        if could_be_shorter and names[-1] in trained.inputs and names[:-1] != orders[len(names) - 1]:
            raise PhotelmError(
                f"the last column of {table.path.name} is empty, so its first may or may not be {names[0]!r}. "
                "Leave the target out, and end no line with a spare separator."
            )
        shifted = orders.get(len(names) - 1)
        if shifted and may_start_with_index(lambda place: table.text(table.names[place]), names, shifted, trained):
            raise PhotelmError(
                f"the first column of {table.path.name} ({listed(table.text(table.names[0]), 3)}) may be a row index "
                f"and not {names[0]!r}, which would shift every column. Save the file without its index, as with "
                f"to_csv(index=False). If it is no index, give just these columns: {listed(shifted)}."
            )
        table.notes.append(f"The columns of {table.path.name} are taken in the training file's order: {listed(names)}.")
    return replace(table, cells=table.cells.set_axis(names, axis=1))


def _check_format(found: ColumnFormat, trained: ColumnFormat, where: str) -> None:
    if trained.kind not in (None, found.kind):
        raise PhotelmError(f"{where} held {trained.kind}s in training, and holds {found.kind}s here.")
    if {found.is_percent, trained.is_percent} == {True, False}:
        had = "had" if trained.is_percent else "had no"
        raise PhotelmError(f"{where} {had} percent signs in training, so its scale is not certain. Write it as there.")


def _check_widths(cells: Any, filled: Any, path: Path, notes: list[str]) -> None:
    width = int(cells.iloc[0].notna().sum())
    if (spilled := filled[:, width:].any(axis=1)).any():
        raise PhotelmError(
            f"{path}, line {cells.index[spilled][0]}: there are more cells than the {width} of line {cells.index[0]}. "
            "Give every column a name, also one of row names, and put quotation marks around any cell that holds "
            "the separator."
        )
    short = cells.iloc[:, np.flatnonzero(filled[0])[-1]].isna()
    if width > 1 and short.any():
        notes.append(f"In {path.name}, line {listed(cells.index[short])} ends early; its last cells count as missing.")
