"""A user's table: its header found, and its columns typed."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name, folded, listed
from photelm.data.cells import TEXT, read_sheet_cells, read_text_cells
from photelm.data.column_types import TextColumn

_HEADER_WITHIN = 50


@dataclass(eq=False)
class Table:
    """`cells` is a DataFrame indexed by line number. Its text columns are typed on request."""

    path: Path
    cells: Any
    notes: list[str]
    _text: dict[str, TextColumn] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, name: str) -> str:
        return self.names[find_name(name, self.names, self.path.name)]

    def text(self, name: str) -> Any:
        """A column as text, empty where a cell is missing."""
        cells = self.cells[name]
        if cells.dtype != TEXT:
            cells = cells.astype(object).map(as_text, na_action="ignore").astype(TEXT)
        return cells.fillna("")

    def typed(self, name: str) -> Any:
        """A column as floats or dates if all its cells are, and otherwise as text."""
        if self.cells[name].dtype != TEXT:
            return self.cells[name]
        column = self._column(name)
        doubtful = len(column.marks) == 2 and column.cells.str.contains("[.,]").any()
        return column.typed(self._decimal_marks if doubtful else set(), self.notes)

    def _column(self, name: str) -> TextColumn:
        if name not in self._text:
            self._text[name] = TextColumn(self.text(name), f"column {name!r} of {self.path.name}")
        return self._text[name]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        marks = (self._column(name).marks for name in self.names if self.cells[name].dtype == TEXT)
        return {found[0] for found in marks if len(found) == 1}


def read_table(path: Path, sheet: str | None = None, expected: Collection[str] = (), has_header: bool = True) -> Table:
    """The table in a CSV, TSV, spreadsheet or Parquet file. Column names that are `expected` help find its header."""
    if path.suffix.lower() in (".parquet", ".pq"):
        return Table(path, _read_parquet(path), [])
    is_text = path.suffix.lower() not in (".xlsx", ".xlsm", ".xls", ".ods")
    cells, notes = read_text_cells(path) if is_text else read_sheet_cells(path, sheet)
    filled = pd.DataFrame({column: cells[column].fillna("") != "" for column in cells}).to_numpy(bool)
    # In a table of one column, an empty line between others is a missing cell.
    occupied = filled.any(axis=1)
    if filled.any(axis=0).sum() == 1:
        occupied = np.maximum.accumulate(occupied) & np.maximum.accumulate(occupied[::-1])[::-1]
    cells, filled = cells[occupied], filled[occupied]
    if not len(cells):
        raise PhotelmError(f"{path} is empty.")
    top, holds_names = _header_row(cells.iloc[: 4 * _HEADER_WITHIN].fillna(""), expected)
    has_header &= holds_names
    if top:
        notes.append(f"The table in {path.name} starts in line {cells.index[top]}; what stands above is not read.")
    header, used = cells.iloc[top], filled[top:].any(axis=0)
    _check_widths(cells.iloc[top:], filled[top:], path, notes)
    if has_header:
        names = [name or f"column {number}" for number, name in enumerate(header.fillna(""), 1)]
    else:
        names = [str(number) for number in range(1, len(header) + 1)]
        notes.append(f"{path.name} has no header, so its columns are named 1 to {len(names)}.")
    body = cells.iloc[top + has_header :].set_axis(names, axis=1).loc[:, used]
    for name in body.columns[body.columns.duplicated()]:
        raise PhotelmError(f"{path.name} has two columns named {name!r}. Give it a header row of distinct names.")
    repeated = np.logical_and.reduce([body[name].fillna("").eq(name).to_numpy(bool) for name in body.columns[:3]])
    if has_header and len(body.columns) > 1 and repeated.any():
        notes.append(f"The header of {path.name} is repeated, and skipped, in line {listed(body.index[repeated])}.")
        body = body[~repeated]
    if not len(body):
        raise PhotelmError(f"{path} has a header and no rows.")
    return Table(path, body, notes)


def _header_row(cells: Any, expected: Collection[str]) -> tuple[int, bool]:
    """The position of the table's first row, and whether that row holds names."""
    counts = (cells != "").sum(axis=1).to_numpy()
    wide = np.flatnonzero(counts > np.quantile(counts, 0.75) / 2)
    wanted = {folded(name) for name in expected if not name.isdecimal()}
    named = [row for row in wide[:_HEADER_WITHIN] if wanted & set(map(folded, cells.iloc[row]))]
    top = int(named[0] if named else wide[0])
    first = cells.iloc[top]
    if named or first[first != ""].tolist() == [str(number) for number in range(counts[top])]:
        return top, True
    numeric = TextColumn(first, "").fits
    return top, not (numeric["."] | numeric[","]).any()


def _check_widths(cells: Any, filled: Any, path: Path, notes: list[str]) -> None:
    width = int(cells.iloc[0].notna().sum())
    if (spilled := filled[:, width:].any(axis=1)).any():
        raise PhotelmError(
            f"{path}, line {cells.index[spilled][0]}: there are more cells than the {width} of line {cells.index[0]}. "
            "Put quotation marks around any cell that holds the separator."
        )
    short = cells.iloc[:, np.flatnonzero(filled[0])[-1]].isna()
    if width > 1 and short.any():
        notes.append(f"In {path.name}, line {listed(cells.index[short])} ends early; its last cells count as missing.")


def _read_parquet(path: Path) -> Any:
    from pyarrow import ArrowException

    try:
        stored = pd.read_parquet(path)
    except (ArrowException, OSError) as cause:
        raise PhotelmError(f"cannot read {path} ({cause}). Save it again as Parquet.") from None
    stored = stored.reset_index(drop=not any(stored.index.names)).rename(columns=lambda name: str(name).strip())
    for name in stored:
        if stored[name].dtype.kind not in "iufMm" and not isinstance(stored[name].dtype, pd.CategoricalDtype):
            is_text = isinstance(stored[name].dtype, pd.StringDtype)
            text = stored[name] if is_text else stored[name].astype(object).map(as_text, na_action="ignore")
            stored[name] = text.astype(TEXT).str.strip()
    return stored.set_axis(np.arange(1, len(stored) + 1))
