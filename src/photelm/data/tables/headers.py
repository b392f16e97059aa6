"""Whether a first row that looks like data holds names after all. None stands for doubt, which is asked about."""

import re
from collections.abc import Collection

import numpy as np

from photelm.common.names import folded
from photelm.common.types import Array
from photelm.data.roles import TARGET_NAMES
from photelm.data.tables.column_types import kind_of, rough_number

NUMERIC_NAME = re.compile(r"-?\d+([.,]\d*)?")


def name_key(name: str) -> str:
    """What two spellings of a column's name have in common: 400.0 is 400, and 'Mass' is mass."""
    return repr(float(name.replace(",", "."))) if NUMERIC_NAME.fullmatch(name) else folded(name).strip("'#% ")


def numbers_in(cells: Array) -> Array:
    """Floats of the same shape, with NaN for all that is no number."""
    return np.array([rough_number(cell) for cell in cells.flat], float).reshape(cells.shape)


def is_header(rows: Array, expected: Collection[str] = ()) -> bool | None:
    """Whether the first row holds names, judged by how it differs from those below.

    Args:
        rows: (rows, columns) the text of a table's first rows.
    """
    first, below = rows[0], rows[1:][(rows[1:] != rows[0]).any(axis=1)]
    if any(name.isdecimal() and int(name) > len(first) and name in first for name in expected):
        return True
    top, numbers = numbers_in(first), numbers_in(below)
    is_number = ~np.isnan(top)
    by_numbers = numbers_are_names(top[is_number], numbers[:, is_number])
    words = [column for column, cell in enumerate(first) if kind_of(cell) == "word"]
    recurring = sum(first[column] in below[:, column] for column in words)
    if any(_holds_quantities(below[:, column]) for column in words):
        # Beside measured values, a word above numbers may as well be a slip in the first sample.
        return None if by_numbers is False and np.count_nonzero(top[is_number] % 1) > 1 else True
    if len(below) < len(rows) - 1 and not is_number.any() and not recurring:
        # Words that come again only as a whole row: equal samples, or the headers of joined files.
        return False if len(first) == 1 else None
    if any(folded(first[column]) in TARGET_NAMES for column in words) and not recurring:
        return True
    is_counted = first[first != ""].tolist() == [str(number) for number in range(np.count_nonzero(first != ""))]
    # pandas names columns 0, 1, 2, ... A first sample can begin so too, but hardly goes on so.
    is_unlike = is_number.sum() > 2 or np.isnan(numbers[:, is_number]).all(axis=0).any()
    if is_counted and is_unlike and len(below) and not (numbers == top).any(axis=0).all():
        return True
    if is_number.any():
        return by_numbers
    if not words or "date" in map(kind_of, first):
        return False
    if recurring:
        with_repeats = sum(len(set(rows[:, column])) < len(rows) for column in words)
        return False if 2 * recurring >= with_repeats else None
    # Nothing but words, none of them met again. Whoever gives a column by number may have no names.
    return None if any(name.isdecimal() for name in expected) else True


def numbers_are_names(top: Array, below: Array) -> bool | None:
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
    return None if is_far.all() and len(below) >= 10 else False


def _holds_quantities(cells: Array) -> bool:
    """Whether the filled cells are numbers or dates, but for a rare slip."""
    kinds = [kind for kind in map(kind_of, cells) if kind]
    return kinds.count("word") < 0.1 * len(kinds)
