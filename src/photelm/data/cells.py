"""The cells of a CSV or spreadsheet file, as text."""

import csv
import datetime
import io
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name, listed, tidy
from photelm.common.resources import require_memory

TEXT = "string[pyarrow]"
_SEPARATORS = ("\t", ";", "|", ",", " ")  # a tie goes to the first, since commas may be decimal marks
_ROWS_AT_ONCE = 20_000
_MOST_COLUMNS = 100_000


def read_text_cells(path: Path) -> tuple[Any, list[str]]:
    """A DataFrame of stripped text, indexed by line number and null where a line ends early, and notes."""
    from bs4 import UnicodeDammit

    require_memory(8 * path.stat().st_size, f"reading {path}", "Use fewer rows, or save it as Parquet.")
    content = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    text, encoding = content.unicode_markup or "", content.original_encoding or "utf-8"
    if "\0" in text or not encoding.startswith(("utf", "windows-1252")):
        raise PhotelmError(f"{path} is not text in a known encoding. Save it as CSV UTF-8.")
    notes = [f"{path.name} is not Unicode, and was read as Western Windows text."] * (encoding == "windows-1252")
    lines = io.TextIOWrapper(io.BytesIO(tidy(text).lstrip("\ufeff").encode()), "utf-8", newline="")
    del content, text
    start = list(islice(lines, 200))
    separator = max(_SEPARATORS, key=lambda separator: _even_lines(start, separator))
    lines.seek(0)
    return _framed(_records(lines, separator if _even_lines(start, separator) else "\t", path), path), notes


def read_sheet_cells(path: Path, sheet: str | None) -> tuple[Any, list[str]]:
    """As `read_text_cells`, for one sheet of a workbook."""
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
    return _framed(((line, [_cell_text(cell) for cell in row]) for line, row in enumerate(rows, 1)), path), []


def _cell_text(cell: object) -> str:
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else as_text(cell)


def _even_lines(lines: list[str], separator: str) -> float:
    """How many lines the separator cuts into equally many cells."""
    try:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return 0
    even = max((count for width, count in widths.items() if width > 1), default=0)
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
    pieces, size = [], 100
    while some := list(islice(records, size)):
        lines, rows = zip(*some, strict=True)
        width = max(1, *map(len, rows))
        if width > _MOST_COLUMNS:
            raise PhotelmError(f"{path} has {width:,} columns, and the limit is {_MOST_COLUMNS:,}. Use a .npz file.")
        padded = [row if len(row) == width else [*row, *[None] * (width - len(row))] for row in rows]
        pieces.append(pd.DataFrame(padded, index=lines, dtype=object).astype(TEXT))
        size = max(100, min(_ROWS_AT_ONCE, 2_000_000 // width))
    if not pieces:
        raise PhotelmError(f"{path} is empty.")
    cells = pd.concat(pieces)
    del pieces
    for column in cells:
        cells[column] = cells[column].astype(TEXT).str.strip()
    return cells
