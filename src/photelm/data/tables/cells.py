"""The cells of a CSV or spreadsheet file, as text."""

import csv
import datetime
import io
import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name, listed, tidy
from photelm.common.resources import require_memory

TEXT = pd.StringDtype()  # pandas 3 keeps it in Arrow's compact form if pyarrow is installed
_SEPARATORS = ("\t", ";", "|", ",", " ")  # a tie goes to the first, since commas may be decimal marks
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 20_000, 4_000_000
_MOST_COLUMNS = 100_000


def read_text_cells(path: Path) -> tuple[Any, str, list[str]]:
    """A DataFrame of stripped text, the file's separator, and notes.

    The DataFrame is indexed by line number, and is null where a line ends early.

    Args:
        path: A text file in UTF-8, UTF-16 or Windows-1252.
    """
    require_memory(12 * path.stat().st_size, f"reading {path}", "Use fewer rows, or save it as Parquet.")
    content, notes = path.read_bytes(), []
    try:
        text = content.decode(json.detect_encoding(content))  # any of the Unicode encodings
    except UnicodeDecodeError:
        text = content.decode("windows-1252", errors="replace").replace("\ufffd", "\0")
        notes.append(f"{path.name} is not Unicode, and was read as Western Windows text.")
    if "\0" in text:
        raise PhotelmError(f"{path} is not text in a known encoding. Save it as CSV UTF-8.")
    lines = io.TextIOWrapper(io.BytesIO(tidy(text).lstrip("\ufeff").encode()), "utf-8", newline="")
    del content, text
    start = list(islice(lines, 200))
    separator = max(_SEPARATORS, key=lambda separator: _even_lines(start, separator))
    lines.seek(0)
    if not _even_lines(start, separator):
        separator = "\t"
    cells = _framed(_records(lines, separator, path), path)
    if _has_row_names(cells, start, separator):
        cells.iloc[0] = ["", *cells.iloc[0, :-1]]
        notes.append(f"The header of {path.name} is one cell short, as R writes it, so column 1 holds row names.")
    return cells, separator, notes


def read_sheet_cells(path: Path, sheet: str | None) -> Any:
    """A DataFrame with the text of one sheet, indexed by line number.

    Args:
        path: A workbook.
        sheet: The sheet's name, which is needed if several hold data.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            read = partial(book.get_sheet_by_name, load_merged_cells=False)
            filled = [name for name in book.sheet_names if read(name).height > 1]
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
    return _framed(((line, [_cell_text(cell) for cell in row]) for line, row in enumerate(rows, 1)), path)


def read_parquet_cells(path: Path) -> Any:
    """A DataFrame of numbers, dates, categories and stripped text, with rows counted from 1.

    Args:
        path: A Parquet file.
    """
    try:
        from pyarrow import ArrowException
    except ImportError:
        raise PhotelmError(f"reading {path.name} needs an extra: pip install 'photelm[parquet]'") from None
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
    return stored.set_axis(range(1, len(stored) + 1))


def _cell_text(cell: object) -> str:
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else as_text(cell)


def _has_row_names(cells: Any, start: list[str], separator: str) -> bool:
    """Whether each row starts with a name that has no cell in the header, as R's write.table saves it."""
    if len(cells) < 2 or cells.shape[1] < 2 or cells.iloc[0].isna().sum() != 1:
        return False
    body = cells.iloc[1:].dropna(how="all")
    names = body.iloc[:, 0]
    if body.empty or body.iloc[:, -1].isna().any() or (body.iloc[:, -1] == "").all() or not names.is_unique:
        return False
    # R quotes the names, or else counts the rows. Without either, a cell may just hold the separator.
    is_counted = names.tolist() == [str(number) for number in range(1, len(names) + 1)]
    return _starts_quoted(start[1:]) or (is_counted and separator != "," and cells.shape[1] > 2)


def _starts_quoted(lines: list[str]) -> bool:
    return all(line.startswith('"') for line in lines if line.strip())


def _even_lines(lines: list[str], separator: str) -> float:
    """How many lines the separator cuts into equally many cells."""
    try:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return 0
    even = max((count for width, count in widths.items() if width > 1), default=0)
    if even and even == len(lines) - 1 and _starts_quoted(lines[1:]):
        even += 1  # R's header has no cell above the row names
    # Text has spaces of its own, so they separate only where nothing else does.
    return (0.5 if even > 0.9 * len(lines) else 0) if separator == " " else even * (3 * even >= len(lines) or even > 1)


def _records(lines: io.TextIOWrapper, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    try:
        for row in reader:
            if reader.line_num > line + 1 and any(cell.count(separator) >= max(2, len(row)) for cell in row):
                raise csv.Error("a quotation mark is not closed")
            yield line + 1, row
            line = reader.line_num
    except csv.Error as cause:
        raise PhotelmError(f"{path}, line {line + 1}: {cause}. Check the quotation marks there.") from None


def _framed(records: Iterator[tuple[int, list[str]]], path: Path) -> Any:
    """Python's strings are large, so only some rows at a time are held as such."""
    pieces, width = [], 1
    rows: dict[int, list[str]] = {}
    for line, row in records:
        rows[line], width = list(map(str.strip, row)), max(width, len(row))
        if width > _MOST_COLUMNS:
            raise PhotelmError(f"{path} has {width:,} columns, and the limit is {_MOST_COLUMNS:,}. Use a .npz file.")
        if len(rows) >= _ROWS_AT_ONCE or len(rows) * width >= _CELLS_AT_ONCE:
            pieces.append(_piece(rows, width))
            rows = {}
    if rows:
        pieces.append(_piece(rows, width))
    if not pieces:
        raise PhotelmError(f"{path} is empty.")
    return pieces[0] if len(pieces) == 1 else pd.concat(pieces).astype(TEXT)


def _piece(rows: dict[int, list[str]], width: int) -> Any:
    cells = np.full((width, len(rows)), None, object)
    for number, row in enumerate(rows.values()):
        cells[: len(row), number] = row
    columns = {number: pd.array(column, TEXT) for number, column in enumerate(cells)}
    return pd.DataFrame(columns, index=list(rows), copy=False)
