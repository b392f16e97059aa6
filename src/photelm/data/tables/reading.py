"""From a file to a table with named columns, or to one frame."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.table_schema import TableSchema
from photelm.common.types import Array
from photelm.data.dataset import counted
from photelm.data.tables.block import Block, find_block, header_cells
from photelm.data.tables.cells import TYPED_SUFFIXES, Lines, framed, read_lines, read_typed_table
from photelm.data.tables.column_types import kind_of
from photelm.data.tables.headers import is_header, name_key, numbers_in
from photelm.data.tables.table import Table
from photelm.data.tables.trained import is_trained_header, names_by_header, names_by_position, orders_of

_HEADER_WORDS = {"header": True, "no-header": False}


def read_table(
    path: Path,
    sheet: str | None = None,
    expected: Collection[str] = (),
    has_header: bool | None = None,
    trained: TableSchema | None = None,
) -> Table:
    """The table in a text, spreadsheet, Parquet or JSON file.

    Args:
        sheet: What the user wrote after its name and a #: a sheet, "header" or "no-header", or both.
        expected: Columns that the user has named, which help to find the header.
        has_header: Whether a row holds names, if that is known.
        trained: The schema of a training file. The table then has its input columns, under their names.
    """
    if path.suffix.lower() in TYPED_SUFFIXES:
        return _named_as_trained(Table(path, read_typed_table(path), trained=trained))
    source = f"{path}#{sheet}" if sheet else str(path)
    before, _, word = (sheet or "").rpartition("#")
    if word in _HEADER_WORDS:
        sheet, has_header = before or None, _HEADER_WORDS[word]
    lines, sought = read_lines(path, sheet), expected
    if trained is not None:
        sought = [*expected, *trained.inputs] if trained.has_header else ()
    block = find_block(lines, path, () if has_header is False else sought, keeps_all=trained is not None)
    if has_header is False:
        block = replace(block, header=None)
    elif block.header is None and (has_header or _starts_with_names(lines, block, path, source, expected, trained)):
        block = Block(block.start, block.start + 1, block.stop)
    cells, filled = _rows_of(lines, block, path)
    table = Table(path, cells, list(lines.notes), block.set_aside(lines), block.header is not None, lines.separator)
    table.trained = trained
    if block.header is None:
        names = [str(number) for number in range(1, cells.shape[1] + 1)]
        used = _used_columns(cells, filled, trained)
        _check_widths(table, filled, len(lines[block.start]), lines.numbers[block.start])
        if used.sum() < filled.any(axis=0).sum():
            table.set_aside.append("the settings beside the data")
    else:
        header = _aligned(header_cells(lines, block.header), lines, block, table)
        _check_widths(table, filled, len(header), lines.numbers[block.header])
        table.cells = cells.reindex(columns=range(max(len(header), cells.shape[1]))).astype(cells.dtypes.iloc[0])
        header += [""] * (table.cells.shape[1] - len(header))
        used = (np.array(header) != "") | np.pad(filled.any(axis=0), (0, len(header) - cells.shape[1]))
        names = _distinct([name or f"column {number}" for number, name in enumerate(header, 1)], expected, path)
        _drop_repeated_head(table, list(lines.cut(0, block.header + 1)))
    table.cells = table.cells.set_axis(names, axis=1)
    table.cells = table.cells if used.all() else table.cells.loc[:, used]
    return _named_as_trained(table)


def read_grid(path: Path, sheet: str | None = None) -> Array:
    """(height, width) from a table that holds one frame, or (values,) if it has one row or column.

    A first row or column that labels the others, or is their axis, is left out.
    """
    lines = read_lines(path, sheet)
    block = find_block(lines, path)
    rows = [row[:-1] if row[-1] == "" else row for row in lines.cut(block.start, block.stop) if any(row)]
    grid = None
    with suppress(ValueError):  # NumPy reads plain numbers a hundred times as fast as a table's columns do
        grid = np.array([[cell or "nan" for cell in rows[0]], *rows[1:]], float)
    if grid is None:
        cells = _rows_of(lines, block, path)[0]
        if cells.shape[1] > 2 and "number" not in map(kind_of, cells[0]):  # the rows' labels
            cells = cells.drop(columns=0)
        elif len(cells) > 1 and _is_axis(*numbers_in(cells.iloc[:2, 1:].to_numpy(object, na_value=""))):
            cells.iloc[0, 0] = ""  # the corner may name the axes
        table = Table(path, cells.rename(columns=lambda place: str(place + 1)), separator=lines.separator)
        columns = [table.typed(name) for name in table.names if table.text(name).ne("").any()]
        if any(column.dtype.kind != "f" for column in columns):
            raise PhotelmError(f"{path} holds text, where a frame has numbers. Remove the file, or correct it.")
        grid = np.column_stack(columns)
    if block.header is None and len(grid) > 1 and _is_axis(grid[0][int(np.isnan(grid[0, 0])) :], grid[1]):
        grid = grid[1:]
    if grid.shape[1] > 1 and _is_axis(grid[:, 0], grid[:, 1]):
        grid = grid[:, 1:]
    for row, column in np.argwhere(~np.isfinite(grid))[:1]:
        raise PhotelmError(f"{path}: row {row + 1} of the frame lacks its value in column {column + 1}. Correct it.")
    return grid.ravel() if 1 in grid.shape else grid


def _is_axis(values: Array, beside: Array) -> bool:
    """Whether values count from 0 or 1, or run as steadily as wavelengths do, and those beside them are no ramp too."""
    steps, steps_beside = np.diff(values), np.diff(beside[-len(values) :])
    if len(values) > 2 and values[0] in (0, 1) and (steps == 1).all():
        return not (steps_beside == 1).all()
    if len(values) < 8:  # so few can run steadily by chance
        return False
    is_ramp = np.ptp(steps_beside) < 0.8 * np.abs(steps_beside).max()
    return bool(np.ptp(steps) < 0.4 * np.abs(steps).max() and not is_ramp)


def _rows_of(lines: Lines, block: Block, path: Path) -> tuple[Any, Array]:
    """The rows of the block that hold something, and (rows, columns) which of their cells do."""
    if not any(map(any, lines.cut(block.start, min(block.stop, block.start + 1000)))):
        raise PhotelmError(f"{path} has a header and no rows.")
    cells = framed(lines, block.start, block.stop, path)
    filled = np.column_stack([own.array.to_numpy(object, na_value="") != "" for _, own in cells.items()])
    occupied = np.asarray(filled.any(axis=1))
    if filled.any(axis=0).sum() == 1:  # in a table of one column, an empty line between others is a missing cell
        occupied = np.maximum.accumulate(occupied)
    return (cells, filled) if occupied.all() else (cells[occupied], filled[occupied])


def _used_columns(cells: Any, filled: Array, trained: TableSchema | None) -> Array:
    """(columns,) which hold data, in a table without names. Some instruments write their settings beside it."""
    used = np.asarray(filled.any(axis=0))
    if trained is not None and len(used) in orders_of(trained, len(used)):
        return np.ones_like(used)  # in a few new samples, a whole column can be empty
    ends_early = used & ~filled[len(filled) // 2 :].any(axis=0)
    has_keys = ends_early.sum() > 1 and kind_of(cells.iloc[:1].fillna("").iloc[0, ends_early.argmax()]) == "word"
    return np.asarray(used & ~ends_early) if has_keys else used


def _starts_with_names(
    lines: Lines, block: Block, path: Path, source: str, expected: Collection[str], trained: TableSchema | None
) -> bool:
    count = max(50, min(1000, 30_000 // len(lines[block.start])))
    cells, filled = _rows_of(lines, replace(block, stop=min(block.stop, block.start + count)), path)
    rows = cells.to_numpy(object, na_value="")[:, _used_columns(cells, filled, trained)]
    verdict = is_header(rows, expected) if trained is None else is_trained_header(rows, trained)
    if verdict is None:
        raise PhotelmError(
            f"line {cells.index[0]} of {path.name} ({listed(rows[0], 4)}) may be a header or a sample. "
            f"Say which: give the file as '{source}#header' or '{source}#no-header'."
        )
    return verdict


def _aligned(header: list[str], lines: Lines, block: Block, table: Table) -> list[str]:
    """R's write.table starts each row with a name that has no cell in the header."""
    cells = table.cells
    if len(header) + 1 != cells.shape[1] or cells.iloc[:, -1].isna().any() or (cells.iloc[:, -1] == "").all():
        return header
    # R quotes the names, or else counts the rows. Without either, a cell may just hold the separator.
    is_quoted = all(row.startswith('"') for row in lines.rows[block.start : block.stop] if row)
    is_counted = cells[0].tolist() == [str(number) for number in range(1, len(cells) + 1)]
    if not (cells[0].is_unique and (is_quoted or (is_counted and lines.separator != "," and len(header) > 1))):
        return header
    table.notes.append(f"The header of {table.path.name} is one cell short, as R writes it: column 1 names the rows.")
    return ["", *header]


def _check_widths(table: Table, filled: Array, width: int, line: int) -> None:
    if (spilled := filled[:, width:].any(axis=1)).any():
        raise PhotelmError(
            f"{table.path}, line {table.cells.index[spilled][0]}: there are more cells than the {width} of line "
            f"{line}. Give every column a name, also one of row names, and put quotation marks around any cell that "
            "holds the separator."
        )
    used = np.flatnonzero(filled.mean(axis=0) >= 0.5)  # a column of rare remarks may well be left off
    if len(used) > 1 and (short := table.cells.iloc[:, used[-1]].isna()).any():
        lines = listed(table.cells.index[short])
        table.notes.append(f"In {table.path.name}, line {lines} ends early; its last cells count as missing.")


def _distinct(names: list[str], expected: Collection[str], path: Path) -> list[str]:
    """A name that comes again gets a number, unless the user means one of those columns."""
    met: Counter[str] = Counter()
    for place, name in enumerate(names):
        met[name] += 1
        if met[name] > 1 and name_key(name) in map(name_key, expected):
            raise PhotelmError(f"{path.name} has two columns named {name!r}. Give the one that you mean by its number.")
        names[place] = name if met[name] == 1 else f"{name} ({met[name]})"
    return names


def _drop_repeated_head(table: Table, head: list[list[str]]) -> None:
    """Where files or segments are joined, the header comes again, and so may the settings above it."""
    header = head[-1]
    repeated = np.full(len(table.cells), len(header) > 1)
    for place, name in enumerate(header[: table.cells.shape[1]]):
        if name and repeated.any():
            repeated &= table.cells.iloc[:, place].eq(name).to_numpy(bool, na_value=False)
    if repeated.any():
        table.set_aside.append(f"the repeated header in line {listed(table.cells.index[repeated])}")
        keys = [row[0] for row in head[:-1] if row and kind_of(row[0]) == "word"]
        is_setting = table.cells.iloc[:, 0].isin(keys).to_numpy(bool)
        for row in np.flatnonzero(is_setting[:-1])[::-1]:
            repeated[row] |= repeated[row + 1]
        if count := np.sum(repeated & is_setting):
            table.set_aside[-1] += f", with {counted(count, 'line')} of settings"
        table.cells = table.cells[~repeated]


def _named_as_trained(table: Table) -> Table:
    """The table with the training file's names: matched by name if both have a header, or else by position."""
    trained, own, file = table.trained, table.names, table.path.name
    if trained is None:
        return table
    if table.has_header and trained.has_header:
        names = names_by_header(own, trained, file)
    else:
        names = names_by_position(lambda place: table.text(own[place]), len(own), trained, file)
        table.notes.append(f"The columns of {file} are taken in the training file's order: {listed(names)}.")
    return replace(table, cells=table.cells.set_axis(names, axis=1))
