"""Where the data stands in a file: it is the long run of lines with like fields.

Titles, an instrument's settings, units and footers are all told from it by their shape alone. A line that looks like
data is never set aside. If such a line cannot be read, the column's type will say so.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, is_unit
from photelm.data.clock_names import PARTS
from photelm.data.dataset import counted
from photelm.data.roles import TARGET_NAMES
from photelm.data.tables.cells import Lines
from photelm.data.tables.column_types import kind_of
from photelm.data.tables.headers import name_key

_WINDOW = 50  # rows that show the shape: at the top, in the middle and at the end
_FEWEST_ROWS = 10  # fewer do not show the shape well enough to tell a footer from a sample
_COLUMNS_SEEN = 40
_SUMMARY = re.compile(r"(?i)(totals?|sum|mean|average|min|max|std)\b")  # such rows are full of numbers, too
_WORD_WEIGHT = 0.25  # against a number's, so that a long list of settings does not outweigh the measurements


@dataclass(frozen=True)
class Block:
    """Positions among a file's rows.

    Attributes:
        header: The row that names the columns, if one stands above the data.
        start: The first row that looks like data. It may yet be a header of numbers or of words like those below.
    """

    header: int | None
    start: int
    stop: int

    def set_aside(self, lines: Lines) -> list[str]:
        """Phrases that count the lines which are not read."""
        above = sum(map(any, lines.cut(0, self.start))) - (self.header is not None)
        below = sum(map(any, lines.cut(self.stop, len(lines))))
        places = ((above, "above"), (below, "below"))
        return [f"{counted(count, 'line')} {place} the data" for count, place in places if count]


class _Shape:
    """What a row of data looks like: its width, and the kind of each column that it fills."""

    def __init__(self, rows: list[list[str]]) -> None:
        weights: dict[tuple[int, ...], float] = {}
        found: dict[tuple[int, ...], dict[int, str]] = {}
        for row in rows:
            places = sorted({*range(min(len(row), _COLUMNS_SEEN)), len(row) - 1})
            kinds = {place: kind for place in places if (kind := kind_of(row[place]))}
            words = [place for place in kinds if kinds[place] == "word"]
            look = (len(row), *words)  # gaps among the numbers do not change it
            weights[look] = weights.get(look, 0) + len(kinds) - (1 - _WORD_WEIGHT) * len(words)
            found.setdefault(look, {}).update(kinds)
        commonest = max(weights, key=weights.__getitem__)
        self.width, self.kinds = commonest[0], found[commonest]
        self.has_quantities = any(kind != "word" for kind in self.kinds.values())
        self.first_cells = Counter(next(filter(None, row)).lower() for row in rows)

    def fit(self, row: list[str]) -> tuple[int, int]:
        """How many of the columns of numbers or dates hold such a value in this row, and how many something else."""
        pairs = [(kind, kind_of(row[place])) for place, kind in self.kinds.items() if place < len(row)]
        fits = [found == kind for kind, found in pairs if found and kind != "word"]
        return sum(fits), len(fits) - sum(fits)

    def is_filled(self, row: list[str]) -> bool:
        return 2 * sum(place < len(row) and row[place] != "" for place in self.kinds) > len(self.kinds)

    def is_whole(self, row: list[str]) -> bool:
        return len(row) > max(self.kinds, default=0)

    def is_typical(self, row: list[str]) -> bool:
        fits, misfits = self.fit(row)
        has_values = bool(fits) or not self.has_quantities
        is_inside = not any(row[self.width :]) and not self.has_label(row)
        return has_values and not misfits and self.is_filled(row) and is_inside

    def has_label(self, row: list[str]) -> bool:
        """Whether a row starts in front of the data's first column, as a setting with a value for each column does."""
        return any(row[: min(self.kinds, default=0)])

    def looks_like_data(self, row: list[str]) -> bool:
        """A setting starts with its own name. A sample with a slip in it starts as the others do."""
        fits, misfits = self.fit(row)
        first = next(filter(None, row))
        has_key = kind_of(first) == "word" and self.first_cells[first.lower()] < 2 and not re.match(r"\W?\d", first)
        has_key |= first[0] in "#%" and not first.startswith(("#N", "#DIV", "#VAL"))  # a comment, but no failed formula
        if misfits:
            return (fits > misfits and not _SUMMARY.match(first)) or (self.is_whole(row) and not has_key)
        return bool(fits) or self.is_filled(row) or not has_key


def find_block(lines: Lines, path: Path, expected: Collection[str] = (), keeps_all: bool = False) -> Block:
    """The data and its header.

    Args:
        expected: Names of columns, which point to the header.
        keeps_all: Whether every line that could be a sample is one, as it must be where each gets a prediction.
    """
    middle, end = len(lines) // 2, len(lines) - _WINDOW
    seen = {start + step for start in (0, middle, end) for step in range(_WINDOW)}
    rows = [row for position in sorted(seen) if 0 <= position < len(lines) and any(row := lines[position])]
    rows = rows or list(filter(any, lines.cut(0, len(lines))))[:_WINDOW]
    if not rows:
        raise PhotelmError(f"{path} is empty.")
    shape = _Shape(rows)
    start = _edge(lines, shape, range(len(lines)), False)
    last = _edge(lines, shape, range(len(lines))[::-1], keeps_all or len(rows) < _FEWEST_ROWS)
    header = _named_line(lines, shape, start, expected)
    if header is None:
        header = _line_above(lines, shape, start)
    if header is None:
        while start < last and not (shape.is_whole(lines[start]) and any(lines[start])):
            start += 1  # such as the size of the frame
        return Block(None, start, last + 1)
    between = [row for row in lines.cut(header + 1, start) if any(row)]
    are_samples = all(shape.fit(row)[0] or (keeps_all and not _holds_units(row)) for row in between)
    start = header + 1 if are_samples else start
    return Block(header, start, max(start, last + 1))


def _edge(lines: Lines, shape: _Shape, inward: range, keeps_all: bool) -> int:
    """The outermost row of data: the first typical one, and then back out as far as rows look like data."""
    depth = next((depth for depth, position in enumerate(inward) if shape.is_typical(lines[position])), None)
    if depth is None:
        return next(position for position in inward if any(lines[position]))
    edge, is_apart = inward[depth], False
    for position in reversed(inward[:depth]):
        row = lines[position]
        if not any(row):
            is_apart = True
            continue
        is_kept = keeps_all and not is_apart and shape.is_whole(row) and shape.is_filled(row)
        if not is_kept and (not shape.looks_like_data(row) or (is_apart and shape.fit(row)[1] and position > edge)):
            break
        edge = position
    return edge


def _named_line(lines: Lines, shape: _Shape, start: int, expected: Collection[str]) -> int | None:
    """The line nearest to the data that holds most of the expected names."""
    wanted = {name_key(name) for name in expected if kind_of(name) != "number"}
    best, most = None, len(wanted) / 2
    if not wanted and shape.width == 1:  # in a list of labels, nothing else tells a title from the header
        wanted = {name for name in TARGET_NAMES if shape.first_cells[name] == 1}
    for position in [*range(start, -1, -1), *range(start + 1, min(start + _WINDOW, len(lines)))] if wanted else ():
        row = header_cells(lines, position)
        is_aligned = lines.separator != " " or len(row) <= shape.width
        if shape.is_filled(row) and is_aligned and (count := len(wanted & set(map(name_key, row)))) > most:
            best, most = position, count
        if most == len(wanted):
            break
    return best


def _line_above(lines: Lines, shape: _Shape, start: int) -> int | None:
    """The nearest line above the data that has its width. A line of units passes that on to the line above it."""
    above = [position for position in range(start - 1, -1, -1) if any(lines[position])]
    head = [header_cells(lines, position) for position in above[:3]]
    for depth in range(len(head) - 1, 0, -1):
        if all(_describes(row, head[depth]) for row in head[:depth]):
            return above[depth]
    header = None
    for depth, position in enumerate(above):
        row = header_cells(lines, position)
        is_aligned = len(row) <= shape.width or lines.separator != " "
        is_setting = shape.has_label(row) and "word" not in map(kind_of, row[1:])
        # Among settings, "Source,CH1" is one more of them if the line below it names the time.
        is_setting |= depth == 1 and position - 1 in above and _names_time(head[0]) and not _names_time(row)
        if is_setting:
            break
        # A file's first line counts even if it is short, so that an error can name the cells without a name.
        if not (shape.is_filled(row) and is_aligned and (shape.is_whole(row) or position == above[-1])):
            break
        header = position
        if not _holds_units(row):
            break
    return header


def _describes(row: list[str], names: list[str]) -> bool:
    """Whether a row says more about the columns that `names` name: it holds a unit, or its cells repeat."""
    are_names = len(set(names)) == len(names) == len(row) > 2 and all(kind_of(name) == "word" for name in names)
    words = [cell for cell in row if cell]
    has_unit = any(len(word) > 1 and is_unit(word) for word in words)  # V or T may well be a name
    has_repeats = len(set(words)) < len(words) or not any(row[:2])
    return are_names and not _holds_units(names) and not _names_time(row) and (has_unit or has_repeats)


def _names_time(row: list[str]) -> bool:
    return any(folded(cell).split(" (")[0] in ("t", *PARTS) for cell in row[:1])


def _holds_units(row: list[str]) -> bool:
    words = [cell for cell in row if kind_of(cell) == "word"]
    return 2 * sum(is_unit(cell) or not re.search(r"\w", cell) for cell in words) >= len(words) and words != ["s"]


def header_cells(lines: Lines, position: int) -> list[str]:
    """A row as names: without a comment's mark in front or single quotes around each."""
    row = lines[position]
    if lines.separator == " ":  # a unit in brackets belongs to the name before it
        row = re.sub(r"\0(?=[(\[])", " ", "\0".join(row[row[:1] in (["#"], ["%"]) :])).split("\0")
    row = [re.sub(r"^[#%] +", "", cell) for cell in row[:1]] + row[1:]
    return [cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell for cell in row]
