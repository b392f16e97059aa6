"""A row index in front of a file without names. It shifts every column, and the last input passes for the target."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from photelm.common.table_schema import Content, TableSchema
from photelm.data.tables.column_types import is_date, is_missing, rough_number

_ROWS_SEEN = 1000


def content_of(cells: Any) -> Content | None:
    """What a column holds, or None if it is empty.

    Args:
        cells: A Series of its text.
    """
    numbers = np.array([rough_number(cell) for cell in cells.iloc[:_ROWS_SEEN] if not is_missing(cell)])
    if not len(numbers):
        return None
    if np.isnan(numbers).any():
        return "text"
    if (numbers % 1).any():
        return "fractions"
    is_distinct = len(np.unique(numbers)) == min(len(cells), _ROWS_SEEN)
    return "index" if is_distinct and numbers.min() >= 0 else "whole"


def may_start_with_index(
    column: Callable[[int], Any], names: Sequence[str], shifted: Sequence[str], trained: TableSchema
) -> bool:
    """Whether a file may as well hold a row index and then the columns `shifted`, as the columns `names`.

    Args:
        column: Gives the text of the file's column in a position, as a Series.
        names: The training columns that a file of its width holds.
        shifted: Those of a file with one column less.
        trained: The schema of the training file.
    """
    if content_of(column(0)) != "index":
        return False
    moved = [(place, name) for place, name in enumerate(shifted, 1) if name in trained.inputs and name != names[place]]
    if not moved:
        return False
    for place, name in moved:
        cell = column(place).iloc[0]
        is_word = np.isnan(rough_number(cell)) and not is_missing(cell) and not is_date(cell)
        if is_word and trained.inputs[name].kind != "text":
            return False  # shifted, a word would stand among numbers
    for name in trained.contents.keys() & names:
        contents = {trained.contents[name], content_of(column(names.index(name)))} - {None}
        # A few whole numbers are often distinct by chance.
        if len(contents) > 1 and contents != {"index", "whole"}:
            return True
    steps = np.diff([rough_number(cell) for cell in column(0).iloc[:_ROWS_SEEN]])
    is_counting = len(steps) > 1 and bool((steps == 1).all())
    return is_counting and names[0] in trained.inputs and trained.contents.get(names[0]) != "index"
