"""Put a table's rows in the order of time, or ask where that is not certain."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.types import Array
from photelm.data.tables.table import Table
from photelm.data.tables.time_columns import (
    UNITS,
    TimeColumn,
    as_packed_dates,
    has_time_word,
    is_even,
    looks_like_dates,
    may_count_backward,
    runs_one_way,
    time_column,
)

_UNNAMED = ("0", "1", "column 1", "channel 1", "unnamed: 0", "index")
_FEWEST_ROWS = 10  # fewer can run evenly by chance
_ASK = "Name the time with --time COLUMN, or say how the rows run: --in-order (oldest first) or --newest-first."


@dataclass(frozen=True, eq=False)
class TimeOrder:
    """How a table's rows follow each other.

    Args:
        rows: (rows,) their positions, oldest first.
        clocks: The columns that tell the time or count the rows, and so are no data.
        has_clock: Whether a clock gave the order.
        notes: What the user is told.
    """

    rows: Array
    clocks: list[str]
    has_clock: bool
    notes: list[str]


def time_order(
    table: Table,
    names: Sequence[str],
    time: Sequence[str] = (),
    direction: int = 0,
    ignored: Sequence[str] = (),
    beside: Sequence[str] = (),
) -> TimeOrder:
    """Find the clock among some columns, and the order that it gives.

    Args:
        table: The table.
        names: The columns that may be a clock.
        time: The columns that the user gave as the time, the coarsest first.
        direction: 1 if the user said that the rows run from oldest to newest, -1 for the reverse, or else 0.
        ignored: Columns that the user left out. They count only if they alone are plainly a time.
        beside: Columns that only came with the data, such as an index. Each is judged as a first column is.
    """
    read = {name: time_column(table, name, name in time) for name in dict.fromkeys([*time, *names])}
    for name in time:
        if read[name] is None:
            raise PhotelmError(
                f"not every cell of {name!r} is a time. Fill its gaps, and write numbers or dates like 2024-01-31."
            )
    found = [column for column in read.values() if column]
    plain = [column for column in found if column.can_sort and not column.period]
    wanted = [column for column in found if column.name not in ignored or column.name in time]
    found = wanted or [column for column in plain if _are_distinct([column])][:1]
    # A calendar orders by its coarsest part first, wherever that column stands.
    clock = [column for column in found if column.name in time] or found
    if not time or all(column.unit != "tick" for column in clock):
        clock = sorted(clock, key=lambda column: UNITS.index(column.unit))
    clock = _enough(clock)

    rows, notes = np.arange(len(table.cells))[:: direction or 1], []
    if clock and not direction:
        rows = _order(clock, is_named=bool(time))
        notes.append(_describe(clock, rows))
        for other in found:
            is_rival = not time and other.unit == "moment" and other is not clock[0]
            if is_rival and not any(_direction([own[rows]]) > 0 for own in other.readings):
                raise PhotelmError(f"{clock[0].name!r} and {other.name!r} give different orders in time. {_ASK}")
    # A number that is called "time" and does not run with the rows is a measured duration.
    clocks = [
        column.name
        for column in found
        if column.name in time or column.unit != "tick" or _direction([column.readings[0][rows]]) > 0
    ]
    may_be_clock, firsts = not clock and not direction, {table.names[0], *beside}
    for name in names:
        if name in (*clocks, *ignored):
            continue
        if may_be_clock and name in beside and has_time_word(name) and not _is_numeric(table, name):
            raise PhotelmError(f"{name!r} may tell the time, but not every cell of it can be read as one. {_ASK}")
        if _is_axis(table, name, rows, name in firsts, may_be_clock):
            clocks.append(name)
    if clocks:
        notes.append(f"These columns tell the time or count the rows, and are no inputs: {listed(clocks)}.")
    return TimeOrder(rows, clocks, bool(clock), notes)


def _enough(clock: list[TimeColumn]) -> list[TimeColumn]:
    """The fewest columns that tell all rows apart. A whole date needs no year or month beside it."""
    if any(column.unit == "moment" for column in clock):
        finer = [column for column in clock if column.unit not in ("year", "quarter", "month", "week")]
        clock = finer if _are_distinct(finer) else clock
    return next((clock[:count] for count in range(1, len(clock)) if _are_distinct(clock[:count])), clock)


def _are_distinct(clock: list[TimeColumn]) -> bool:
    return bool(np.diff(np.sort(_ranks([column.readings[0] for column in clock]))).all())


def _ranks(keys: Sequence[Array]) -> Array:
    """(rows,) whole numbers that sort as the `keys` do, the first key first."""
    ranks = np.column_stack([np.unique(key, return_inverse=True)[1] for key in keys])
    return np.asarray(np.unique(ranks, axis=0, return_inverse=True)[1].ravel())


def _direction(keys: Sequence[Array]) -> int:
    """1 if the keys never fall, -1 if they never rise, and otherwise 0."""
    steps = np.diff(_ranks(keys))
    if (steps >= 0).all():
        return 1
    return -1 if (steps <= 0).all() else 0


def _order(clock: list[TimeColumn], is_named: bool) -> Array:
    """The rows' positions, oldest first."""
    title, period = listed(repr(column.name) for column in clock), clock[0].period
    readings = [list(keys) for keys in product(*(column.readings for column in clock))]
    if period:
        readings = [[_unwrapped(keys[0], period), *keys[1:]] for keys in readings]
    # Of the ways to read a date, one in which the rows already run one way is no accident.
    readings = [keys for keys in readings if _direction(keys)] or readings
    ranks, direction = _ranks(readings[0]), _direction(readings[0])
    if any((_ranks(keys) != ranks).any() for keys in readings[1:]):
        raise PhotelmError(
            f"the order of day and month in {title} is not certain. Write the dates like 2024-01-31, "
            "or give --in-order if the rows already run from oldest to newest."
        )
    if ranks.max() + 1 < len(ranks) and not (is_named and direction):
        raise PhotelmError(
            f"several rows have the same time in {title}. Keep one series, with one row a step. If it is one: {_ASK}"
        )
    if direction:
        return np.arange(len(ranks))[::direction]
    # Times of day in any order are certain only if they leave most of the day free, which shows where they start.
    is_cyclic = period is not None and np.ptp(readings[0][0]) >= period / 2
    # One that steps back only now and then has started again, as a 12-hour clock or minutes and seconds do.
    starts_again = clock[0].unit == "daytime" and abs(np.sign(np.diff(ranks)).mean()) > 0.8
    if not all(column.can_sort for column in clock) or ((is_cyclic or starts_again) and not is_named):
        raise PhotelmError(
            f"the values in {title} neither rise nor fall throughout, and may not sort the rows rightly. {_ASK}"
        )
    return np.argsort(ranks)


def _unwrapped(values: Array, period: float) -> Array:
    """A time that starts again, such as at midnight, as one that goes on."""
    unwrapped = np.unwrap(values.astype(float), period=period)
    if _direction([unwrapped]):
        return unwrapped
    if _direction([values]):
        return values
    ordered = np.sort(values)
    gaps = np.diff(ordered, prepend=ordered[-1] - period)
    return np.asarray((values - ordered[gaps.argmax()]) % period) if gaps.max() > period / 2 else values


def _describe(clock: list[TimeColumn], rows: Array) -> str:
    note = f"The rows are taken oldest first, by {listed(column.name for column in clock)}."
    if len(clock) == 1 and not clock[0].period and len(rows) > 1:
        readings = [*clock[0].readings, *as_packed_dates(clock[0].readings[0])]
        steps = [np.abs(np.diff(reading[rows])) for reading in readings]
        if all(own.max() > 1.5 * own.min() for own in steps):
            note += " The steps are uneven, and count as equal."
    return note


def _is_numeric(table: Table, name: str) -> bool:
    try:
        column = table.typed(name)
    except PhotelmError:  # a mix of numbers and text is a fault only in an input
        return False
    return column.dtype.kind in "iuf" and not column.isna().any()


def _is_axis(table: Table, name: str, rows: Array, is_first: bool, may_be_clock: bool) -> bool:
    """Whether a column that is not plainly a time only counts the rows. One that may reorder them is asked about."""
    if len(rows) < _FEWEST_ROWS or not _is_numeric(table, name):
        return False
    values = table.typed(name).to_numpy(float)
    steps = np.diff(values[rows])
    is_row_number = is_even(values) and values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    if not may_be_clock:
        return is_row_number and is_first
    if may_count_backward(name) and (runs_one_way(values) or is_even(values)):
        raise PhotelmError(
            f"the column {name!r} may count forward or backward in time. Name it with --time COLUMN, and add "
            "--in-order if the first row is the oldest, or --newest-first if it is the newest."
        )
    has_jitter_only = runs_one_way(values) and _is_jitter(steps)
    is_steady = is_even(values) or (has_jitter_only and steps.std() < 0.2 * abs(steps.mean()))
    if (steps > 0).all():  # whatever it is, the rows keep their order
        return is_row_number or has_time_word(name) or (is_first and is_steady)
    is_unnamed = folded(name) in _UNNAMED
    like_dates = looks_like_dates(values) and not (values % 1).any()
    is_suspect = is_steady or has_time_word(name) or (is_first and (is_unnamed or like_dates or has_jitter_only))
    falls = runs_one_way(values) and values[-1] < values[0]
    if is_even(values) or (is_suspect and falls):
        raise PhotelmError(f"the column {name!r} runs like a clock, but may be a measurement. {_ASK}")
    return False


def _is_jitter(steps: Array) -> bool:
    """Whether each step is unrelated to the last, as a clock's are. A discharge or a cooling changes pace smoothly."""
    deviations = steps - steps.mean()
    return bool(deviations[1:] @ deviations[:-1] <= 0.4 * (deviations @ deviations))
