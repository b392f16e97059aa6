"""Whether the first rows of a table hold names, units or samples. None stands for doubt, which is asked about."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from photelm.common.names import folded
from photelm.common.table_schema import TableSchema
from photelm.common.types import Array
from photelm.data.tables.column_types import is_date, is_missing, rough_number

TARGET_NAMES = ("label", "labels", "target", "class", "y")
_NUMERIC_NAME = re.compile(r"-?\d+([.,]\d*)?")
_ONE_UNIT = (
    r"([fpnuµμmcdhkMGT]?(m|g|s|A|K|V|W|J|N|Hz|Pa|bar|eV|mol|M|[lL]|Ω|[oO]hm|F|C|T|S|rad|sr|lm|lx|cd)"
    r"|°[CF]?|deg ?[CF]?|%|dB[mc]?|min|h|sec|pp[mb]|px|counts?|cps|rpm|[aA]\.? ?[uU]\.?|arb\..*|OD|RIU|Å)"
    r"(\^?-?\d|⁻?[¹²³])?"
)
_UNIT = re.compile(rf"\[\D.*\]|\(?(1/)?{_ONE_UNIT}([/*· ]{_ONE_UNIT})*\)?")


def name_key(name: str) -> str:
    """What two spellings of a column's name have in common: 400.0 is 400, and Mass is mass.

    Args:
        name: A cell of a header.
    """
    return repr(float(name.replace(",", "."))) if _NUMERIC_NAME.fullmatch(name) else folded(name)


def trained_names(header: Iterable[str], schema: TableSchema) -> list[str]:
    """A header with the training file's spelling of each name that both have.

    Args:
        header: Its cells.
        schema: The training file's columns.
    """
    names = list(header)
    given, known = set(names), set(schema.names)
    spellings = {name_key(name): name for name in schema.names}
    rounded = _rounded_names(names, schema)
    for number, name in enumerate(names):
        spelled = spellings.get(name_key(name), rounded.get(name, name))
        if name not in known and spelled not in given:
            names[number] = spelled
    return names


def is_units_row(rows: Array) -> bool:
    """Whether the first row below a header holds units, such as mV, and no sample.

    Args:
        rows: (rows, columns) the text of the first rows below the header.
    """
    if len(rows) < 2:
        return False
    units = []
    for cell, below in zip(rows[0], rows[1:].T, strict=True):
        if is_missing(cell):
            continue
        if is_date(cell) or not np.isnan(rough_number(cell)) or cell in below:
            return False
        if _holds_quantities(below):
            units.append(bool(_UNIT.fullmatch(cell)))
    # Words such as "n.d." above numbers are a sample that failed.
    return any(units) and 2 * sum(units) >= len(units)


def is_header(rows: Array, expected: Collection[str] = ()) -> bool | None:
    """Whether the first row holds names, judged by how it differs from those below.

    Args:
        rows: (rows, columns) the text of a table's first rows.
        expected: Columns that the user has named, or given by number.
    """
    first, below = rows[0], rows[1:][(rows[1:] != rows[0]).any(axis=1)]
    if any(name.isdecimal() and int(name) > len(first) and name in first for name in expected):
        return True
    top, numbers = _numbers(first), _numbers(below)
    is_number = ~np.isnan(top)
    is_word = ~is_number & np.array([not is_missing(cell) and not is_date(cell) for cell in first])
    by_numbers = _numbers_are_names(top[is_number], numbers[:, is_number])

    words = np.flatnonzero(is_word)
    is_repeated = np.array([first[column] in below[:, column] for column in words], bool)
    if any(_holds_quantities(below[:, column]) for column in words):
        # Beside measured values, a word above numbers may as well be a slip in the first sample.
        return None if by_numbers is False and np.count_nonzero(top[is_number] % 1) > 1 else True
    if len(below) < len(rows) - 1 and not is_number.any() and not is_repeated.any():
        # Words that come again only as a whole row: equal samples, or the headers of joined files.
        return False if len(first) == 1 else None
    if any(folded(first[column]) in TARGET_NAMES for column in words) and not is_repeated.any():
        return True
    is_counted = first[first != ""].tolist() == [str(number) for number in range(np.count_nonzero(first != ""))]
    # pandas names columns 0, 1, 2, ... A first sample can begin so too, but hardly goes on so.
    is_unlike = is_number.sum() > 2 or np.isnan(numbers[:, is_number]).all(axis=0).any()
    if is_counted and is_unlike and len(below) and not (numbers == top).any(axis=0).all():
        return True
    if is_number.any():
        return by_numbers
    if not len(words) or any(map(is_date, first)):
        return False
    if is_repeated.any():
        with_repeats = sum(len(set(rows[:, column])) < len(rows) for column in words)
        return False if 2 * is_repeated.sum() >= with_repeats else None
    # Nothing but words, none of them met again. Whoever gives a column by number may have no names.
    return None if any(name.isdecimal() for name in expected) else True


def is_header_by(schema: TableSchema, rows: Array, names: Sequence[str]) -> bool | None:
    """Whether the first row holds names, judged by what a sample of the training file looks like.

    Args:
        schema: The training file's columns.
        rows: (rows, columns) the text of a table's first rows.
        names: The training column that stands in each position.
    """
    fits, known, quantities = [], [], []
    for column, (name, cell) in enumerate(zip(names, rows[0], strict=True)):
        if name not in schema.inputs or is_missing(cell):
            continue
        if schema.inputs[name].kind == "text":
            known.append(folded(cell) in map(folded, schema.categories.get(name, ())))
        else:
            fits.append(is_date(cell) or not np.isnan(rough_number(cell)))
            quantities.append(column)
    if not all(fits):
        return True if not any(fits) and not any(known) else None
    if not fits:
        if 2 * sum(known) >= len(known):
            return False
        return True if len(known) > 2 and not any(known) else None

    top = _numbers(rows[0, quantities])
    is_number = ~np.isnan(top)
    trained = _numbers(np.array([names[column] for column in quantities], object))
    if schema.has_header and not np.isnan(trained).any() and not any(known):
        # The names were numbers, so other numbers in the same order may be other wavelengths.
        is_alike = len(top) > 2 and np.array_equal(np.sign(np.diff(top)), np.sign(np.diff(trained)))
        if is_alike or np.isin(top, trained).mean() >= 0.5:
            return None
    return _numbers_are_names(top[is_number], _numbers(rows[1:, quantities])[:, is_number])


def _rounded_names(names: list[str], schema: TableSchema) -> dict[str, str]:
    """The training name of each cell, if the cells hold the whole training axis with more decimals or fewer."""
    axis, cells = (list(filter(_NUMERIC_NAME.fullmatch, own)) for own in (schema.inputs, names))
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


def _numbers(cells: Array) -> Array:
    return np.array([rough_number(cell) for cell in cells.flat], float).reshape(cells.shape)


def _holds_quantities(cells: Array) -> bool:
    """Whether the filled cells are numbers or dates, but for a rare slip."""
    fits = [is_date(cell) or not np.isnan(rough_number(cell)) for cell in cells if not is_missing(cell)]
    return sum(fits) > 0.9 * len(fits)


def _numbers_are_names(top: Array, below: Array) -> bool | None:
    """Whether `top` (columns,) is an axis, such as wavelengths, above the values `below` (rows, columns)."""
    if len(top) < 2 or not len(below):
        return False
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    is_far = (top < 2 * low - high) | (top > 2 * high - low)
    is_rounder = (top % 1 == 0) & (np.mean(below % 1 > 0, axis=0) > 0.8)
    is_foreign = (is_far | is_rounder) & (len(below) >= 5)
    steps, steps_below = np.diff(top), np.diff(below)
    is_ordered = len(top) > 2 and bool((steps > 0).all() or (steps < 0).all())
    is_even = is_ordered and np.allclose(steps, steps[0])
    stands_out = np.mean((np.sign(steps_below) == np.sign(steps)).all(axis=1)) < 0.5
    is_met_again = (below == top).any(axis=0).all()
    if is_ordered and is_foreign.mean() > 0.5:
        return True if is_even or stands_out else None
    if is_even and stands_out and len(top) > 5 and top[0] in (0, 1) and steps[0] == 1:
        return True  # the columns' own numbers, as pandas writes them
    if stands_out and ((is_even and not is_met_again) or (is_ordered and len(top) > 6)):
        return None
    if is_far.all() and len(below) >= 10:
        return None
    return False
