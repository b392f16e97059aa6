"""A user's table, whose columns of text are typed on request."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.categories import spelled_as_trained
from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name
from photelm.common.table_schema import ColumnFormat, TableSchema
from photelm.data.tables.cells import TEXT
from photelm.data.tables.column_types import TextColumn


@dataclass(eq=False)
class Table:
    """Named columns, from a file or a data frame.

    Attributes:
        notes: What the user should know about how it was read.
    """

    path: Path
    cells: Any
    notes: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    has_header: bool = True
    separator: str | None = None
    """None if the file is no text."""
    trained: TableSchema | None = None
    """The schema of the training file, if this table is read by it."""
    beside: Sequence[str] = ()
    """Columns that only came with the data, such as an index. They may be its clock, but are never inputs."""
    formats: dict[str, ColumnFormat] = field(default_factory=dict, init=False)
    """How each column that has been typed was read."""
    _text: dict[str, TextColumn] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        """The columns, in the file's order."""
        return list(self.cells.columns)

    def find(self, name: str) -> str:
        """The column that the user means: by its name up to case and spaces, or by its number counted from 1."""
        names = self.names
        if self.has_header and name not in names and name.isdecimal() and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        return names[find_name(name if name in names else name.strip("'"), names, self.path.name)]

    def text(self, name: str) -> Any:
        """A column as text, empty where a cell is missing."""
        cells = self.cells[name]
        if cells.dtype == np.float32:
            cells = cells.astype(str).astype(float)  # or 0.1 would become 0.10000000149
        if cells.dtype != TEXT:
            cells = cells.astype(object).map(as_text, na_action="ignore").astype(TEXT)
        return cells.fillna("") if cells.array.isna().any() else cells

    def typed(self, name: str) -> Any:
        """A column as it was typed in training; or as floats or dates if all its cells are, and else as text."""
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
        """The text of a column, with what is known about it."""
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


def _check_format(found: ColumnFormat, trained: ColumnFormat, where: str) -> None:
    if trained.kind not in (None, found.kind):
        raise PhotelmError(f"{where} held {trained.kind}s in training, and holds {found.kind}s here.")
    if {found.is_percent, trained.is_percent} == {True, False}:
        had = "had" if trained.is_percent else "had no"
        raise PhotelmError(f"{where} {had} percent signs in training, so its scale is not certain. Write it as there.")
