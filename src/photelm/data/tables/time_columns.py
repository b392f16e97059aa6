"""Which columns of a table tell the time, and what they say."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import folded
from photelm.common.types import Array
from photelm.data.tables.table import Table

# Parts of a time, from the coarsest to the finest. `moment` is a whole date, or a time since some start.
UNITS = ("year", "quarter", "month", "week", "moment", "day", "weekday", "daytime", "hour", "minute", "second", "tick")
_PERIODS = {"quarter": 4, "month": 12, "week": 53, "day": 366, "hour": 24, "minute": 60, "second": 60}
_NAMES = {
    "year": "year|yr|yyyy|decimal year|fiscal year",
    "quarter": "quarter|qtr",
    "month": "month|mon|mnth|mo",
    "week": "week|wk",
    "moment": "(decimal )?dates?|date ?times?|time ?stamps?|epoch|unix( ?time)?|m?jd",
    "day": "day|doy|day of (year|month)",
    "hour": "hour|hr",
    "minute": "minute",
    "second": "second",
    "tick": "t|(elapsed )?time|(time ?)?step",
}
# These can name a measured duration too, so they are a clock only if they run one way.
_DURATIONS = (
    r"((rel(ative)?|abs(olute)?|elapsed|total|test|run|log|sample|scan|acquisition|measurement)\.? ?)?time( elapsed)?"
    r"|(elapsed )?((milli|micro|nano)?(seconds|secs?)|millis|minutes|hours|days|weeks|months|years)"
    r"( elapsed| since .*)?"
    r"|times|elapsed|uptime|zeit|tiempo|tijd|czas|\u0432\u0440\u0435\u043c\u044f|\u65f6\u95f4|\u6642\u9593"
)
_TIME_WORDS = (
    r"\b(time|(date|timestamp|year|yr|quarter|month|week|day|hour|hr|minute|second)s?|millis|ts|epoch|elapsed|period"
    r"|zeit|jahre?n?|tagen?|temps|tempo|tiempo|tijd|tid|czas)\b"
)
_AGES = r"\b(age|ka|kyrs?|myrs?|kya|mya|ybp|cal bp)\b"
_BEFORE_NOW = r"\b(ago|bp|ybp|kya|mya|b2k|bce?|before (present|now|today))\b"
_PERHAPS_BEFORE = r"\b(before|prior|back|until|till|to|left|remaining|countdown|ma|vor)\b"
_UNIT_OF_NAME = r"\s*[(\[/].*| (in )?([mun\u03bc]?s|sec|seconds|min|h|utc|local)$"
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_DAYTIME = r"(\d+):(\d\d)(?::(\d\d))?([.,]\d+)? ?([ap]m)?"
_ZONE = r"(?: ?(?P<zone>z|utc|(?!oct|sat|sept)[a-z]{1,3}t)\b)?(?: ?(?P<hours>[+-]\d\d):?(?P<minutes>\d\d))?"
_TIME_IN_DATE = rf"(?:^|(?<=\d)t|[ _,-]|(?<=/\d{{4}}):)(?=\d\d?:)(?P<daytime>{_DAYTIME}){_ZONE}"
_SPAN = r"-?\d+ days?(,? \+?\d+:\d\d:\d\d(\.\d+)?)?|\d+:\d\d:\d\d(\.\d+)?|p\d+dt\d+h\d+m[\d.]+s"
_DATES = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%b %Y", "%Y %b", "%Ym%m")
_PACKED_DATES = {  # by their number of digits
    6: ("%Y%m", "%y%m%d"),
    8: ("%Y%m%d",),
    10: ("%Y%m%d%H",),
    12: ("%Y%m%d%H%M",),
    14: ("%Y%m%d%H%M%S",),
}


@dataclass(frozen=True, eq=False)
class TimeColumn:
    """A column that tells the time, or a part of it.

    Args:
        name: The column's name.
        unit: One of `UNITS`.
        readings: Each (rows,) numbers that rise with time. A date such as 01/02/2024 has two.
        period: After how much it starts again, if it does, in the unit of the readings.
        can_sort: Whether rows in any order may be sorted by it without a question.
    """

    name: str
    unit: str
    readings: list[Array]
    period: float | None = None
    can_sort: bool = True


def time_column(table: Table, name: str, is_named: bool = False) -> TimeColumn | None:
    """The column as a time, if its cells or its name say that it is one.

    Args:
        table: The table.
        name: One of its columns.
        is_named: Whether the user gave it as the time.
    """
    try:
        column = table.typed(name)
    except PhotelmError:  # such as dates whose order of day and month is open: they may still sort alike
        column = table.text(name)
    if column.isna().any():
        return None
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float if column.dtype.kind == "f" else np.int64)  # unsigned steps cannot fall
        return _from_year_last(name, values, is_named) or _from_numbers(name, values, is_named)
    if column.dtype.kind in "Mm":
        return TimeColumn(name, "moment", [_seconds(column)])
    text = table.text(name).astype(object).str.lower()
    return (
        _from_names(name, text)
        or _from_daytimes(name, text)
        or _from_spans(name, text, is_named)
        or _from_periods(name, text)
        or _from_dates(name, text)
    )


def has_time_word(name: str) -> bool:
    """Whether a column's name speaks of time.

    Args:
        name: The name.
    """
    return bool(re.search(_TIME_WORDS, _words(name))) or name == "t"


def may_count_backward(name: str) -> bool:
    """Whether a name such as "age" or "days left" leaves open if greater numbers are earlier or later.

    Args:
        name: The column's name.
    """
    words = _words(name)
    is_distance = has_time_word(name) and re.search(_PERHAPS_BEFORE, words)
    return bool(is_distance or re.search(_AGES, words) or _counts_backward(name))


def _counts_backward(name: str) -> bool:
    """As in "days ago" and "year BP". BP alone is a blood pressure."""
    words = _words(name)
    is_time = has_time_word(name) or re.search(_AGES, words)
    return bool(is_time and re.search(_BEFORE_NOW, words))


def _words(name: str) -> str:
    """The name in lower case, with "daysAgo" taken apart and "B.P." put together."""
    return folded(re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name)).replace("b.p.", "bp")


def runs_one_way(values: Array) -> bool:
    """Whether numbers never fall or never rise, and mostly move.

    Args:
        values: (rows,) numbers.
    """
    steps = np.diff(values)
    return bool(((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) > len(steps) / 2)


def is_even(values: Array) -> bool:
    """Whether the values, once sorted, are distinct and equally spaced up to rounding.

    Args:
        values: (rows,) numbers.
    """
    steps = np.diff(np.sort(values)).astype(float)
    return len(steps) > 1 and bool(steps.min() > 0 and np.ptp(steps) <= 0.02 * steps.max())


def looks_like_dates(values: Array) -> bool:
    """Whether numbers could be dates that sort rightly, as 2024.5, 202401, 20240131 and seconds since 1970 do.

    Args:
        values: (rows,) numbers.
    """
    ranges = ((1500, 2200), (15e4, 22e4), (15e6, 22e6), (1e8, np.inf))
    return any(low < values.min() and values.max() < high for low, high in ranges)


def as_packed_dates(values: Array) -> list[Array]:
    """Each way to read whole numbers as the digits of a date, such as 202010 or 20201026, in seconds.

    Args:
        values: (rows,) numbers.
    """
    if (values % 1).any():
        return []
    text = pd.Series([f"{value:.0f}" for value in values])
    readings = []
    for form in _PACKED_DATES.get(len(text[0]), ()):
        dates = pd.to_datetime(text, format=form, errors="coerce")
        if dates.notna().all():
            readings.append(_seconds(dates))
    return readings


def _from_numbers(name: str, values: Array, is_named: bool) -> TimeColumn | None:
    is_ordered = is_named or runs_one_way(values) or is_even(values)
    if _counts_backward(name) and is_ordered and np.median(values) > 0:  # "-3 days ago" could mean either
        return TimeColumn(name, "tick", [-values.astype(float)])
    if may_count_backward(name) and not is_named:
        return None
    bare = re.sub(_UNIT_OF_NAME, "", folded(name))
    if re.fullmatch(_DURATIONS, bare) and runs_one_way(values):
        return TimeColumn(name, "tick", [values])
    unit = next((unit for unit, pattern in _NAMES.items() if re.fullmatch(pattern, bare)), None)
    if bare == "ts" and values.min() > 1e8:  # seconds since 1970, and no surface temperature
        unit = "moment"
    if bare == "t" and name.startswith("T") and not is_even(values):  # a temperature
        unit = None
    is_in_seconds = re.fullmatch(r"t\W+[mun\u03bc]?s(ec)?\W?", folded(name))
    if bare == "t" and (np.diff(values) < 0).all() and not (is_even(values) or is_named or is_in_seconds):
        return None  # it may be one too
    if unit is None:
        return TimeColumn(name, "tick", [values]) if is_named else None
    period = _PERIODS.get(unit)
    if period and values.min() >= 0 and values.max() <= period and not (values % 1).any():
        # Months and weeks differ in length, so only the greatest value is known to end a round.
        return TimeColumn(name, unit, [values], np.ptp(values) + 1 if unit in ("day", "week") else period)
    can_sort = (
        is_named or unit == "year" or is_even(values) or (looks_like_dates(values) and unit in ("moment", "tick"))
    )
    return TimeColumn(name, unit, [values], can_sort=can_sort)


def _from_year_last(name: str, values: Array, is_named: bool) -> TimeColumn | None:
    """Dates that pass for numbers but do not sort as such: 01.1985, 011985 and 31011985."""
    if not (values.min() > 1 and values.max() < 32e6):
        return None
    digits = values.astype(float) * (10_000 if values.max() < 13 else 1)
    leads, years = np.divmod(digits.round().astype(int), 10_000)
    if years.min() < 1500 or years.max() >= 2200 or not np.ptp(leads) or np.abs(digits - digits.round()).max() > 0.01:
        return None
    parts = [leads, years] if leads.max() <= 12 else [*np.divmod(leads, 100), years]
    dates = _from_dates(name, pd.Series([" ".join(map(str, row)) for row in zip(*parts, strict=True)]))
    if dates is None or is_named or re.search(r"\b(date|month)", _words(name)):
        return dates
    return dates if any(map(runs_one_way, dates.readings)) else None


def _from_names(name: str, text: Any) -> TimeColumn | None:
    """Names of months, weekdays or quarters."""
    for unit, words in (("month", _MONTHS), ("weekday", _WEEKDAYS), ("quarter", "q1 q2 q3 q4")):
        numbers = {form: number for number, word in enumerate(words.split()) for form in (word, word[:3])}
        if text.isin(numbers).all():
            return TimeColumn(name, unit, [text.map(numbers).to_numpy(float)], len(words.split()))
    return None


def _from_daytimes(name: str, text: Any) -> TimeColumn | None:
    """Times such as 8:15, 23:59:58.5 and 1:30 PM."""
    if not text.str.fullmatch(_DAYTIME).all():
        return None
    parts = text.str.replace(",", ".").str.extract(_DAYTIME)
    hours, minutes, seconds, fraction = parts.iloc[:, :4].astype(float).fillna(0).to_numpy().T
    hours = np.where(parts[4].notna(), hours % 12 + 12 * (parts[4] == "pm"), hours)
    period = 86_400 if hours.max() <= 24 else None
    return TimeColumn(name, "daytime", [3600 * hours + 60 * minutes + seconds + fraction], period)


def _from_spans(name: str, text: Any, is_named: bool) -> TimeColumn | None:
    """Lengths of time as pandas and Python write them, such as 2 days 18:30:00. They may be measured durations."""
    if not text.str.fullmatch(_SPAN).all():
        return None
    spans = pd.to_timedelta(text.where(text.str[0] != "p", text.str.upper()), errors="coerce")
    is_backward = re.search(_BEFORE_NOW, _words(name))
    is_doubtful = re.search(f"{_PERHAPS_BEFORE}|{_AGES}", _words(name)) and not (is_backward or is_named)
    if is_doubtful or spans.isna().any():
        return None
    seconds = _seconds(-spans if is_backward else spans)
    return TimeColumn(name, "tick", [seconds], can_sort=is_named or is_even(seconds))


def _from_periods(name: str, text: Any) -> TimeColumn | None:
    """Quarters and weeks, such as 2020Q1, Q1 2020 and 2020-W05."""
    year, part = r"(?P<year>\d{4})", r"(?P<letter>[qw])(?P<part>\d\d?)"
    for pattern in (f"{year}[ /:-]*{part}", f"{part}[ /-]+{year}"):
        if text.str.fullmatch(pattern).all():
            found = text.str.extract(pattern)
            per_year = np.where(found["letter"] == "q", 4, 53)
            return TimeColumn(
                name, "moment", [(found["year"].astype(int) * per_year + found["part"].astype(int)).values]
            )
    return None


def _from_dates(name: str, text: Any) -> TimeColumn | None:
    """Dates, in every order of day, month and year that suits all cells. A time of day may stand anywhere in them."""
    times = text.str.extract(_TIME_IN_DATE)
    daytime = _from_daytimes(name, times["daytime"].fillna("0:00").str.strip())
    if daytime is None or daytime.period is None:
        return None
    hours, minutes = times[["hours", "minutes"]].astype(float).fillna(0).to_numpy().T
    after_midnight = daytime.readings[0] - 3600 * hours - 60 * np.copysign(minutes, hours)
    has_one_zone = times["zone"].nunique() <= 1  # names such as CET and CEST do not say how far apart they are
    text = text.str.replace(_TIME_IN_DATE, " ", n=1, regex=True).str.replace("[ ./,:-]+", " ", regex=True).str.strip()
    text = text.str.replace(f"^({'|'.join(day[:3] for day in _WEEKDAYS.split())})[a-z]* ", "", regex=True)
    dates = dict.fromkeys([*_DATES, *(date.replace("%b", "%B") for date in _DATES)])
    # Years of two digits do not say their century, so they can confirm an order but not make one.
    for year, period, can_sort in (("%Y", None, has_one_zone), ("%y", 36_525 * 86_400, False)):
        readings = []
        for form in (date.replace("%Y", year) for date in dates):
            if pd.isna(pd.to_datetime(text.iloc[0], format=form, errors="coerce")):
                continue
            read = pd.to_datetime(text, format=form, errors="coerce")
            if read.notna().all():
                readings.append(_seconds(read) + after_midnight)
        if readings:
            return TimeColumn(name, "moment", readings, period, can_sort)
    return None


def _seconds(times: Any) -> Array:
    return np.asarray((times - times.iloc[0]).dt.total_seconds(), float)
