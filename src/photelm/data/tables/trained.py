"""Match a new file's columns with those of the training file. What the schema does not settle is an error."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import find_name, folded, listed
from photelm.common.table_schema import Content, TableSchema
from photelm.common.types import Array
from photelm.data.tables.column_types import kind_of, rough_number
from photelm.data.tables.headers import NUMERIC_NAME, is_header, name_key, numbers_are_names, numbers_in

_ROWS_SEEN = 1000


def orders_of(trained: TableSchema, width: int) -> dict[int, list[str]]:
    """The training columns that a file without their names holds, for each width that it can have."""
    without_targets = [name for name in trained.names if name not in trained.targets]
    orders = [list(trained.inputs), without_targets, trained.names]
    if not trained.is_complete and width > len(trained.names):
        orders.append([str(number) for number in range(1, width + 1)])
    return {len(order): order for order in orders}


def is_trained_header(rows: Array, trained: TableSchema) -> bool | None:
    """Whether the first of `rows` (rows, columns) holds names, judged by what a training sample looks like."""
    if trained.has_header and set(_spelled(rows[0], trained)) >= trained.inputs.keys():
        # Measured wavelengths may round to the names of their columns, but then the next row does so too.
        is_sample = len(rows) > 1 and (rows[1] != rows[0]).any()
        if not is_sample or not set(_spelled(rows[1], trained)) >= trained.inputs.keys():
            return True
    names = orders_of(trained, rows.shape[1]).get(rows.shape[1])
    if names is None:
        return is_header(rows) is not False  # either way, an error will say which columns are needed
    filled = [place for place, name in enumerate(names) if name in trained.inputs and kind_of(rows[0, place])]
    texts = [place for place in filled if trained.inputs[names[place]].kind == "text"]
    quantities = [place for place in filled if place not in texts]
    known = [folded(rows[0, place]) in map(folded, trained.categories.get(names[place], ())) for place in texts]
    fits = [kind_of(rows[0, place]) != "word" for place in quantities]
    if not all(fits):
        return True if not any(fits) and not any(known) else None
    if not fits:
        if 2 * sum(known) >= len(known):
            return False
        return True if len(known) > 2 and not any(known) else None
    top, axis = numbers_in(rows[0, quantities]), numbers_in(np.array(names, object)[quantities])
    if trained.has_header and not np.isnan(axis).any() and not any(known):
        # The names were numbers, so other numbers in the same order may be other wavelengths.
        is_alike = len(top) > 2 and np.array_equal(np.sign(np.diff(top)), np.sign(np.diff(axis)))
        if is_alike or np.isin(top, axis).mean() >= 0.5:
            return None
    return numbers_are_names(top[~np.isnan(top)], numbers_in(rows[1:, quantities])[:, ~np.isnan(top)])


def names_by_header(header: Iterable[str], trained: TableSchema, file: str) -> list[str]:
    """A header in the training file's spelling. It must have every input."""
    names = _spelled(header, trained)
    present = Counter(names)
    for name in trained.inputs:
        if present[name] != 1:
            find_name(name, names, file)
    return names


def names_by_position(column: Callable[[int], Any], width: int, trained: TableSchema, file: str) -> list[str]:
    """The training column in each position. `column` gives the text in a position, as a Series."""
    orders = orders_of(trained, width)
    if width not in orders:
        raise PhotelmError(
            f"{file} has {width} columns, which cannot be matched by name. Give the {len(trained.names)} of the "
            f"training file in their order ({listed(trained.names)}), with or without the target."
        )
    names, shorter = orders[width], orders.get(width - 1)
    if shorter and (column(width - 1) == "").all() and names[-1] in trained.inputs and names[:-1] != shorter:
        raise PhotelmError(
            f"the last column of {file} is empty, so its first may or may not be {names[0]!r}. "
            "Leave the target out, and end no line with a spare separator."
        )
    if shorter and _may_start_with_index(column, names, shorter, trained):
        raise PhotelmError(
            f"the first column of {file} ({listed(column(0), 3)}) may be a row index and not {names[0]!r}, which "
            "would shift every column. Save the file without its index, as with to_csv(index=False). "
            f"If it is no index, give just these columns: {listed(shorter)}."
        )
    return names


def content_of(cells: Any) -> Content | None:
    """What a Series of text holds, or None if it is empty."""
    numbers = np.array([rough_number(cell) for cell in cells.iloc[:_ROWS_SEEN] if kind_of(cell)])
    if not len(numbers):
        return None
    if np.isnan(numbers).any():
        return "text"
    if (numbers % 1).any():
        return "fractions"
    is_distinct = len(np.unique(numbers)) == min(len(cells), _ROWS_SEEN)
    return "index" if is_distinct and numbers.min() >= 0 else "whole"


def _may_start_with_index(
    column: Callable[[int], Any], names: Sequence[str], shifted: Sequence[str], trained: TableSchema
) -> bool:
    """Whether a file may as well hold a row index and then the columns `shifted`, as the columns `names`."""
    moved = [(place, name) for place, name in enumerate(shifted, 1) if name in trained.inputs and name != names[place]]
    if content_of(column(0)) != "index" or not moved:
        return False
    if any(kind_of(column(place).iloc[0]) == "word" and trained.inputs[name].kind != "text" for place, name in moved):
        return False  # shifted, a word would stand among numbers
    for name in trained.contents.keys() & names:
        contents = {trained.contents[name], content_of(column(names.index(name)))} - {None}
        if len(contents) > 1 and contents != {"index", "whole"}:  # a few whole numbers are often distinct by chance
            return True
    steps = np.diff([rough_number(cell) for cell in column(0).iloc[:_ROWS_SEEN]])
    is_counting = len(steps) > 1 and bool((steps == 1).all())
    return is_counting and names[0] in trained.inputs and trained.contents.get(names[0]) != "index"


def _spelled(header: Iterable[str], trained: TableSchema) -> list[str]:
    """The header with the training file's spelling of each name that both have."""
    names = list(header)
    given, known = set(names), set(trained.names)
    spellings = {name_key(name): name for name in trained.names}
    rounded = _rounded_names(names, trained)
    for number, name in enumerate(names):
        spelled = spellings.get(name_key(name), rounded.get(name, name))
        if name not in known and spelled not in given:
            names[number] = spelled
    return names


def _rounded_names(names: list[str], trained: TableSchema) -> dict[str, str]:
    """The training name of each cell, if the cells hold the whole training axis with more decimals or fewer."""
    axis, cells = (list(filter(NUMERIC_NAME.fullmatch, own)) for own in (trained.inputs, names))
    if len(axis) < 2 or len(cells) < len(axis):
        return {}
    values = np.array([cell.replace(",", ".") for cell in cells], float)
    found, margins, sizes, offsets = {}, [], [], []
    for name in axis:
        value = float(name.replace(",", "."))
        cell = cells[int(np.abs(values - value).argmin())]
        decimals = min(len(text.replace(",", ".").partition(".")[2].rstrip("0")) for text in (name, cell))
        margin = 0.5001 * 10.0**-decimals
        offsets.append(float(cell.replace(",", ".")) - value)
        if abs(offsets[-1]) > margin or cell in found:
            return {}
        found[cell] = name
        margins.append(margin)
        sizes.append(abs(value))
    if min(offsets) > 0 or max(offsets) < 0:
        return {}  # rounding goes both ways, so this axis is shifted
    # With fewer than three digits, a sample could round to the names by chance.
    return found if np.median(margins) < 0.005 * np.median(sizes) else {}
