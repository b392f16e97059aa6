"""Find a table's clock and put the rows in its order, or ask where that is not certain."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array
from photelm.data.clock_names import PARTS, direction_of, is_plain_time, time_part
from photelm.data.tables.dates import DAYTIME, date_readings, named_cycle, packed_dates
from photelm.data.tables.table import Table

_PERIODS = {"quarter": 4, "month": 12, "week": 53, "day": 366, "hour": 24, "minute": 60, "second": 60}
_ROUNDS: dict[float, float] = {  # after how much a part of a time starts again, and how high the part before it goes
    **dict.fromkeys((12, 52, 53, 365, 366), 2200),
    **dict.fromkeys((28, 29, 30, 31), 12),
    60: 60,
    **dict.fromkeys((24, 86_400, 1, 1000, 1e6), np.inf),
}
_FEWEST_ROWS = 10  # fewer can run evenly by chance
_ASK = "Name the time with --time COLUMN, or say how the rows run: --in-order (oldest first) or --newest-first."


@dataclass(frozen=True, eq=False)
class _Clock:
    """A column that tells the time, or a part of it.

    Attributes:
        part: One of `PARTS`.
        readings: Each (rows,) numbers that rise with time. A date such as 01/02/2024 has two.
        period: After how much it starts again, if it does.
        can_sort: Whether rows in any order may be sorted by it without a question.
    """

    name: str
    part: str
    readings: list[Array]
    period: float | None = None
    can_sort: bool = True


@dataclass(frozen=True, eq=False)
class TimeOrder:
    """`rows` (rows,) are their positions, oldest first. `clocks` tell the time or count the rows, and are no data."""

    rows: Array
    clocks: list[str]
    is_settled: bool
    notes: list[str]


def time_order(
    table: Table,
    names: Sequence[str],
    time: Sequence[str] = (),
    direction: int = 0,
    ignored: Sequence[str] = (),
    may_repeat: bool = False,
) -> TimeOrder:
    """Find the clock among some columns, and the order that it gives.

    Args:
        time: The columns that the user gave as the time, the coarsest first.
        direction: 1 if the user said that the rows run from oldest to newest, -1 for the reverse, or else 0.
        ignored: Columns that the user left out. They count only if nothing else tells the time.
    """
    read = {name: _clock_in(table, name, name in time) for name in dict.fromkeys([*time, *names])}
    for name in time:
        if read[name] is None:
            raise PhotelmError(f"{name!r} cannot be read as a time. Write numbers, or dates like 2024-01-31.")
    found = [clock for clock in read.values() if clock]
    plain = [clock for clock in found if clock.can_sort and not clock.period and _are_distinct([clock])]
    found = [clock for clock in found if clock.name not in ignored or clock.name in time] or plain[:1]
    wheels = [] if time else _odometer(table, read)
    parts = wheels or _fewest([clock for clock in found if clock.name in time] or found)
    rows, notes = np.arange(len(table.cells))[:: direction or 1], []
    if parts and not direction:
        rows = _order(parts, is_named=bool(time))
        # A time of day may come again in rows that stand in order, but a part of a time never sorts them.
        is_cycling = parts[0].period and _direction([rows])
        if not (may_repeat or is_cycling or _are_distinct(parts)):
            _check_one_series(table, parts, rows, is_named=bool(time))
        for other in found if not time else ():
            if (
                other.part == "date"
                and other is not parts[0]
                and not any(_direction([own[rows]]) > 0 for own in other.readings)
            ):
                raise PhotelmError(f"{parts[0].name!r} and {other.name!r} give different orders in time. {_ASK}")
        steps = [np.abs(np.diff(reading[rows])) for reading in parts[0].readings]
        if len(parts) == 1 and not parts[0].period and all(len(own) and own.max() > 1.5 * own.min() for own in steps):
            notes.append("The steps in time are uneven, and count as equal.")
    # A number that is called "time" and does not run with the rows is a measured duration.
    clocks = [own.name for own in found if own.name in time or own.part != "time" or _goes_on(own.readings[0][rows])]
    clocks += [wheel.name for wheel in wheels]
    is_settled = bool(parts or direction)
    others = [name for name in names if name not in (*clocks, *ignored)]
    clocks += [name for name in others if _counts_rows(table, name, rows, is_settled)]
    return TimeOrder(rows, [name for name in read if name in clocks], is_settled, notes)


def _clock_in(table: Table, name: str, is_named: bool) -> _Clock | None:
    """The column as a time, if its cells or its name say that it is one."""
    try:
        column = table.typed(name)
    except PhotelmError:  # such as dates whose order of day and month is open: they may still sort alike
        column = table.text(name)
    is_known = (column.notna() & (table.text(name) != "" if column.dtype.kind not in "iufMm" else True)).to_numpy()
    if is_known.mean() < 0.9:
        return None
    if column.dtype.kind in "iuf":
        clock = _from_numbers(
            name, column[is_known].to_numpy(np.int64 if column.dtype.kind in "iu" else float), is_named
        )
    elif column.dtype.kind in "Mm":
        clock = _Clock(name, "date", [_seconds(column[is_known])])
    else:
        clock = _from_text(name, table.text(name)[is_known], is_named)
    if clock is None or is_known.all():
        return clock
    # A row without a time lies between its neighbors, provided that the others stand in order.
    readings = [np.interp(np.arange(len(column)), np.flatnonzero(is_known), own) for own in clock.readings]
    return _Clock(name, clock.part, readings, clock.period, can_sort=False)


def _from_text(name: str, text: Any, is_named: bool) -> _Clock | None:
    if cycle := named_cycle(text):
        return _Clock(name, cycle[0], [cycle[1]], cycle[2])
    readings = date_readings(text)
    if DAYTIME in readings:
        seconds = (readings[DAYTIME] - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        return _Clock(name, "daytime", [seconds], 86_400 if seconds.max() <= 86_400 else None)
    if readings:
        # Years of two digits do not say their century, so they can confirm an order but not make one.
        is_short = any("%y" in order for order in readings)
        return _Clock(
            name, "date", list(map(_seconds, readings.values())), 36_525 * 86_400 * is_short or None, not is_short
        )
    sign = direction_of(f"time {name}") or is_named
    if not sign or not text.str.contains(r"\d.*(?:day|:|DT)").all():
        return None
    spans = pd.to_timedelta(
        text.astype(object), errors="coerce"
    )  # such as 2 days 18:30:00, perhaps a measured duration
    if spans.isna().any():
        return None
    return _Clock(name, "time", [sign * _seconds(spans)], can_sort=is_named or _is_even(_seconds(spans)))


def _from_numbers(name: str, values: Array, is_named: bool) -> _Clock | None:
    part, sign, is_even = time_part(name), direction_of(name), _is_even(values)
    runs = _goes_on(values) or _goes_on(-values)
    if sign == -1 and (is_named or runs or is_even) and np.median(values) > 0:  # "-3 days ago" could mean either
        return _Clock(name, "time", [-values])
    if sign != 1 and not is_named:
        return None
    dates = [_seconds(reading) for reading in packed_dates(values)]
    if dates and (part in ("date", "month") or is_named or any(_direction([own]) for own in dates)):
        return _Clock(name, "date", dates if not _direction([values]) else [*dates, values])
    if name == "t" and values[-1] < values[0] and not (is_named or is_even or _is_jitter(np.diff(values))):
        return None  # a temperature
    if part is None or not is_plain_time(name):
        return _Clock(name, "time", [values], can_sort=is_named) if is_named or (part and runs) else None
    period = _PERIODS.get(part)
    if period and values.min() >= 0 and values.max() <= period and not (values % 1).any():
        # Months and weeks differ in length, so only the greatest value is known to end a round.
        return _Clock(name, part, [values], np.ptp(values) + 1 if part in ("day", "week") else period)
    is_absolute = part == "year" or values.min() > 1e8 or 1500 < values.min() <= values.max() < 2200
    if name.lower() == "ts" and not is_absolute and not is_named:
        return None  # a surface temperature
    return _Clock(name, part, [values], can_sort=is_named or is_even or is_absolute)


def _odometer(table: Table, read: dict[str, _Clock | None]) -> list[_Clock]:
    """Neighboring columns that count together like the wheels of an odometer. They are one clock under any names."""
    moving = []
    for name, clock in read.items():
        values = clock.readings[0] if clock else _plain_numbers(table, name)
        if values is None or np.ptp(values):
            moving.append((name, clock, values))
    for start, direction in product(range(len(moving) - 1), (1, -1)):
        wheels: list[_Clock] = []
        for name, clock, values in moving[start:]:
            keys = [wheel.readings[0][::direction] for wheel in wheels]
            if values is None or _direction([*keys, values[::direction]]) != 1:
                break
            is_whole_time = clock is not None and clock.part == "time"  # if that starts again, so does the series
            if wheels and (is_whole_time or not _turns(values[::direction], keys)):
                break
            wheels.append(_Clock(name, "date", [values]))
        if len(wheels) > 1 and _are_distinct(wheels):
            return wheels
    return []


def _turns(values: Array, coarser: list[Array]) -> bool:
    """Whether values rise in like steps, and start again after a round of the calendar whenever `coarser` move on."""
    steps, is_carried = np.diff(values), np.diff(_ranks(coarser)) > 0
    if values.min() < 0 or not (steps < 0).any():
        return False
    if is_carried.all():  # Minutes do so in steps of 95 minutes. But beside a single clock, a sawtooth is a signal.
        return bool(len(coarser) > 1 and values.max() < 60 and np.mean(steps % 60 == np.median(steps % 60)) > 0.8)
    forward = steps[~is_carried & (steps > 0)]
    pace = np.median(forward) if len(forward) else 1
    is_steady = 2 * np.sum(np.abs(forward - pace) < 0.2 * pace) >= len(forward)
    length = pace - np.quantile(steps[is_carried], 0.5, method="lower")
    rounds = [own for own, most in _ROUNDS.items() if abs(length - own) < 0.015 * own and coarser[-1].max() <= most]
    return bool(is_steady and rounds and values.max() <= 1.11 * max(rounds))  # other months are longer than February


def _plain_numbers(table: Table, name: str) -> Array | None:
    """(rows,) a column's values, if it holds a number in every row."""
    try:
        column = table.typed(name)
    except PhotelmError:  # a mix of numbers and text is a fault only in an input
        return None
    has_numbers = len(column) >= _FEWEST_ROWS and column.dtype.kind in "iuf" and column.notna().all()
    return np.asarray(column.to_numpy(float)) if has_numbers else None


def _fewest(clocks: list[_Clock]) -> list[_Clock]:
    """The fewest columns that tell all rows apart, the coarsest first. A whole date needs no year beside it."""
    if not all(clock.part == "time" for clock in clocks):
        clocks = sorted(clocks, key=lambda clock: PARTS.index(clock.part))
    finer = [clock for clock in clocks if PARTS.index(clock.part) >= PARTS.index("date")]
    if any(clock.part == "date" for clock in clocks) and _are_distinct(finer):
        clocks = finer
    return next((clocks[:count] for count in range(1, len(clocks)) if _are_distinct(clocks[:count])), clocks)


def _order(parts: list[_Clock], is_named: bool) -> Array:
    """The rows' positions, oldest first."""
    title, period = listed(repr(clock.name) for clock in parts), parts[0].period
    readings = [list(keys) for keys in product(*(clock.readings for clock in parts))]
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
    if direction:
        return np.arange(len(ranks))[::direction]
    # Times of day in any order are certain only if they leave most of the day free, which shows where they start.
    is_cyclic = period is not None and np.ptp(readings[0][0]) >= period / 2
    # A clock without a date that steps back only now and then has started again, or was set.
    starts_again = parts[0].part in ("daytime", "second", "time") and (_goes_on(ranks) or _goes_on(-ranks))
    if not all(clock.can_sort for clock in parts) or ((is_cyclic or starts_again) and not is_named):
        raise PhotelmError(f"the values in {title} neither rise nor fall throughout, and may not sort the rows. {_ASK}")
    return np.argsort(ranks, kind="stable")


def _check_one_series(table: Table, parts: list[_Clock], rows: Array, is_named: bool) -> None:
    """A coarse clock repeats. But if another column tells the rows of each time apart, they are several series."""
    times = _ranks([clock.readings[0] for clock in parts])
    title, remedy = listed(repr(clock.name) for clock in parts), "Keep one series, with one row a step."
    for name in [] if is_named else table.names:
        labels = table.cells[name].factorize()[0]
        if 0 < labels.max() < len(labels) / 10 and len(np.unique(_ranks([times, labels]))) == len(labels):
            raise PhotelmError(
                f"there is a series for each {name!r}, with the same {title}. {remedy} If it is one: {_ASK}"
            )
    if not (np.diff(rows) == 1).all() and not (is_named and (np.diff(rows) == -1).all()):
        raise PhotelmError(f"several rows have the same time in {title}. {remedy} If it is one: {_ASK}")


def _counts_rows(table: Table, name: str, rows: Array, is_settled: bool) -> bool:
    """Whether a column that no name marks as a time is one by its values. One that may reorder rows is asked about."""
    if (values := _plain_numbers(table, name)) is None:
        return False
    values = values[rows]
    is_bare = name.removeprefix("column ").removeprefix("channel ").isdecimal() or name == "index"
    is_first = table.cells[name].equals(table.cells.iloc[:, 0]) or name in table.beside  # or a copy of it
    is_row_number = _is_even(values) and np.ptp(values) == len(values) - 1 and (is_settled or values.min() in (0, 1))
    is_falling = np.sum(np.sign(np.diff(values))) < 0
    forward = -values if is_falling else values
    if not is_settled and direction_of(name) != 1 and (_goes_on(forward) or _is_even(values)):
        raise PhotelmError(
            f"the column {name!r} may count forward or backward in time. Name it with --time COLUMN, and add "
            "--in-order if the first row is the oldest, or --newest-first if it is the newest."
        )
    if not is_falling and _ticks(values) and (is_first or is_bare or is_row_number):
        return True
    if is_settled:
        return is_row_number and is_first
    like_a_clock = _goes_on(forward) and _is_jitter(np.diff(forward).clip(0))
    if is_falling:  # it would turn the rows around
        is_in_doubt = _ticks(forward) or (is_first and like_a_clock)
        is_in_doubt |= _goes_on(forward) and ((is_first and is_bare) or time_part(name) is not None)
    else:
        is_in_doubt = is_first and is_bare and like_a_clock and name != "index"
    if is_in_doubt or (_is_even(values) and not _goes_on(values)):
        raise PhotelmError(
            f"the column {name!r} runs like a clock, but may be a measurement. {_ASK} "
            f"If it is a measurement, give --use {name!r}."
        )
    return False


def _goes_on(values: Array) -> bool:
    """Whether numbers rise, though they may repeat, and now and then step back or start again."""
    steps = np.diff(values)
    return bool(
        np.sum(steps > 0) >= min(_FEWEST_ROWS, len(steps) / 2) and np.sum(steps < 0) <= 0.05 * np.sum(steps > 0)
    )


def _ticks(values: Array) -> bool:
    """Whether numbers rise at a steady pace, up to their rounding or jitter. A measurement changes its pace."""
    if not _goes_on(values):
        return False
    steps = np.diff(values)
    steps = steps[steps >= -3 * np.median(steps[steps > 0])]  # a longer way back is a new start
    strays = np.cumsum(steps - steps.mean())
    is_straight = np.ptp(strays) <= 1.5 * np.quantile(steps[steps > 0], 0.9) and _is_jitter(steps)
    return bool(_is_even(np.cumsum(steps)) or is_straight or (steps.std() < 0.2 * steps.mean() and _is_jitter(steps)))


def _is_jitter(steps: Array) -> bool:
    """Whether each step is unrelated to the last, as a clock's are. A discharge or a cooling changes pace smoothly."""
    deviations = steps - steps.mean()
    return bool(deviations[1:] @ deviations[:-1] <= 0.4 * (deviations @ deviations))


def _is_even(values: Array) -> bool:
    """Whether the values, once sorted, are distinct and equally spaced up to rounding."""
    steps = np.diff(np.sort(values)).astype(float)
    return len(steps) > 1 and bool(steps.min() > 0 and np.ptp(steps) <= 0.02 * steps.max())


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


def _are_distinct(clocks: list[_Clock]) -> bool:
    return bool(np.diff(np.sort(_ranks([clock.readings[0] for clock in clocks]))).all())


def _ranks(keys: Sequence[Array]) -> Array:
    """(rows,) whole numbers that sort as the `keys` do, the first key first."""
    ranks = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        ranks = np.unique(ranks * len(key) + np.unique(key, return_inverse=True)[1], return_inverse=True)[1]
    return ranks


def _direction(keys: Sequence[Array]) -> int:
    """1 if the keys never fall, -1 if they never rise, and otherwise 0."""
    steps = np.diff(_ranks(keys))
    if (steps >= 0).all():
        return 1
    return -1 if (steps <= 0).all() else 0


def _seconds(times: Any) -> Array:
    return np.asarray((times - times.iloc[0]).dt.total_seconds(), float)
