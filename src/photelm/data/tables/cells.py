"""The lines of a text file or a sheet, cut into cells."""

import csv
import datetime
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError, missing_extra
from photelm.common.names import as_text, find_name, listed, tidy
from photelm.common.resources import require_memory
from photelm.common.stored_arrays import readable
from photelm.data.tables.column_types import kind_of

TEXT = pd.StringDtype()  # pandas 3 keeps it in Arrow's compact form if pyarrow is installed
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TYPED_SUFFIXES = (".parquet", ".pq", ".json")
_SEPARATORS = ("\t", ";", "|", ",", " ")  # a tie goes to the first, since commas may be decimal marks
_STAMP = re.compile(r"^(\d\d:[\d:.]+) -> ")  # a serial monitor puts the time in front of each line
_CELLS_AT_ONCE = 2_000_000
_MOST_COLUMNS = 100_000


@dataclass(frozen=True, eq=False)
class Lines:
    """The rows of a file. Text is cut into cells only when it is asked for, since Python's strings are large.

    Attributes:
        rows: The text of each row, or for a sheet its cells.
        numbers: The line in which each row starts. A quoted cell can span several.
        separator: None for a sheet.
    """

    rows: Sequence[Any]
    numbers: Sequence[int]
    separator: str | None = None
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: int) -> list[str]:
        return next(self.cut(position, position + 1))

    def cut(self, start: int, stop: int) -> Iterator[list[str]]:
        """The stripped cells of some rows."""
        rows = self.rows[start:stop]
        return iter(rows) if self.separator is None else _cut(rows, self.separator)


def read_lines(path: Path, sheet: str | None = None) -> Lines:
    """A sheet of a workbook, or a text file of any ending in UTF-8, UTF-16 or Windows-1252."""
    if path.suffix.lower() in SHEET_SUFFIXES:
        rows = _sheet_rows(path, sheet)
        return Lines(rows, range(1, len(rows) + 1))
    if sheet:
        raise PhotelmError(f"{path} has no sheets. Only #header or #no-header can follow its name.")
    require_memory(12 * path.stat().st_size, f"reading {path}", "Use fewer rows, or save it as Parquet.")
    content, notes = path.read_bytes(), []
    try:
        text = content.decode(json.detect_encoding(content))  # any of the Unicode encodings
    except UnicodeDecodeError:
        text = content.decode("windows-1252", errors="replace").replace("\ufffd", "\0")
        notes.append(f"{path.name} is not Unicode, and was read as Western Windows text.")
    text = tidy(text).strip("\ufeff\0\x1a")  # instruments pad their files, and DOS marks the end
    if "\0" in text:
        raise PhotelmError(
            f"{path} is not text in a known encoding, and its ending names no other kind of data that photelm reads. "
            "Save it as CSV UTF-8, or as a .npz file."
        )
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    some = [line for line in (*lines[:: 1 + len(lines) // 60], *lines[:2]) if line.strip()]
    with readable(path):
        separator = _separator_of([_STAMP.sub("", line) for line in some])
    if any(map(_STAMP.match, some)):
        lines = [_STAMP.sub(rf"\1{separator}", line) for line in lines]
    numbers: Sequence[int] = range(1, len(lines) + 1)
    if '"' in text and any(line.count('"') % 2 for line in lines):
        lines, numbers = _whole_rows(lines, separator, path)
    return Lines(lines, numbers, separator, notes)


def read_typed_table(path: Path) -> Any:
    """A DataFrame of numbers, dates, categories and stripped text from Parquet or JSON, with rows counted from 1."""
    with readable(path):
        try:
            is_json = path.suffix.lower() == ".json"
            stored = pd.read_json(path, dtype=False, convert_dates=False) if is_json else pd.read_parquet(path)
        except ImportError:
            raise missing_extra(f"reading {path.name}", "parquet") from None
    stored = stored.reset_index(drop=not any(stored.index.names)).rename(columns=lambda name: str(name).strip())
    for name in stored:
        if stored[name].dtype.kind not in "iufMm" and not isinstance(stored[name].dtype, pd.CategoricalDtype):
            is_text = isinstance(stored[name].dtype, pd.StringDtype)
            text = stored[name] if is_text else stored[name].astype(object).map(as_text, na_action="ignore")
            stored[name] = text.astype(TEXT).str.strip()
    return stored.set_axis(range(1, len(stored) + 1))


def framed(lines: Lines, start: int, stop: int, path: Path) -> Any:
    """Some rows as a DataFrame of text. It is indexed by line number, and is null where a line ends early."""
    width = len(lines[start])
    if width > _MOST_COLUMNS:
        raise PhotelmError(f"{path} has {width:,} columns, and the limit is {_MOST_COLUMNS:,}. Use a .npz file.")
    pieces, step = [], min(20_000, 1 + _CELLS_AT_ONCE // max(width, 1))
    for first in range(start, stop, step):
        with readable(path):
            rows = list(lines.cut(first, min(first + step, stop)))
        cells = np.full((max(map(len, rows)), len(rows)), None, object)
        for number, row in enumerate(rows):
            cells[: len(row), number] = row
        columns = {number: pd.array(column, TEXT) for number, column in enumerate(cells)}
        pieces.append(pd.DataFrame(columns, index=list(lines.numbers[first : first + len(rows)]), copy=False))
    return pieces[0] if len(pieces) == 1 else pd.concat(pieces).astype(TEXT)


def _cut(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return (list(map(str.strip, row)) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _separator_of(some: list[str]) -> str:
    """The separator that cuts most lines into equally many cells. Lines that become numbers count double."""

    def merit(separator: str) -> tuple[bool, float]:
        weights: Counter[int] = Counter()
        widths = []
        for line in some:
            row = next(_cut([line], separator)) if separator in line else [line]
            numbers = "".join(cell for cell in row[:20] if kind_of(cell) in ("number", "date"))
            weights[len(row)] += 1 + len(numbers) / max(1, len("".join(row[:20])))  # type: ignore[assignment]
            widths.append(len(row))
        width = max(weights, key=lambda width: (width > 1, weights[width]), default=1)
        # Text has spaces of its own, and so have dates and long numbers.
        if width == 1 or (separator == " " and weights[width] <= weights[1] + len(some) / 2):
            return False, 0
        return len(set(widths)) == 1, round(weights[width], 6)

    return max(_SEPARATORS, key=merit)


def _whole_rows(lines: list[str], separator: str, path: Path) -> tuple[list[str], list[int]]:
    """The lines, joined where a quoted cell spans several, and the number of each row's first line."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, numbers, done = [], [], 0
    try:
        for cells in reader:
            if reader.line_num > done + 1 and any(cell.count(separator) >= max(2, len(cells)) for cell in cells):
                raise csv.Error("a quotation mark is not closed")
            rows.append("\n".join(lines[done : reader.line_num]))
            numbers.append(done + 1)
            done = reader.line_num
    except csv.Error as cause:
        raise PhotelmError(f"{path}, line {done + 1}: {cause}. Check the quotation marks there.") from None
    return rows, numbers


def _sheet_rows(path: Path, sheet: str | None) -> list[list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            read = partial(book.get_sheet_by_name, load_merged_cells=False)
            filled = [name for name in book.sheet_names if read(name).height > 1]
            if sheet is None and len(filled) > 1:  # a sheet of remarks holds no numbers
                cells = {name: chain.from_iterable(read(name).to_python(nrows=100)) for name in filled}
                filled = [name for name in filled if any(isinstance(cell, float) for cell in cells[name])] or filled
            if sheet is not None:
                filled = [book.sheet_names[find_name(sheet, book.sheet_names, path.name, "sheet")]]
            if len(filled) != 1:
                raise PhotelmError(
                    f"{path} has data on the sheets {listed(filled)}. Name one, as in '{path}#{filled[0]}'."
                    if filled
                    else f"{path} holds no table."
                )
            rows = read(filled[0]).to_python(skip_empty_area=False)
    except CalamineError as cause:
        raise PhotelmError(f"cannot read {path} ({cause}). Save it again as .xlsx, without a password.") from None
    times = datetime.date | datetime.time
    return [[cell.isoformat() if isinstance(cell, times) else as_text(cell) for cell in row] for row in rows]
