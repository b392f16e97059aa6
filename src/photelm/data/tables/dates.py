"""Dates and times as programs write them. pandas parses them, in every order that suits all cells."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.types import Array

_DAYTIME = (
    r"(?:^|(?<=\d)t|[ _,:-])(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d))?(?P<rest>[.,]\d+|:\d{3})?"
    r"(?![:\d]| \d+:)"
    r" ?(?P<half>[ap]m)?(?: ?(?P<zone>z|utc|(?!oct|sat|sept)[a-z]{1,3}t)\b)?(?: ?(?P<ahead>[+-]\d\d):?(?P<more>\d\d))?"
)
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]* "
_ORDERS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d%b%Y"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%Ym%m", "%Y %m %d %H %M %S"),
)
_PACKED = {  # by their number of digits
    6: ("%Y%m", "%m%Y", "%y%m%d"),
    8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"),
    10: ("%Y%m%d%H",),
    12: ("%Y%m%d%H%M",),
    14: ("%Y%m%d%H%M%S",),
}
_CYCLES = {
    "month": "january february march april may june july august september october november december",
    "weekday": "monday tuesday wednesday thursday friday saturday sunday",
    "quarter": "q1 q2 q3 q4",
}
DAYTIME = "%H %M"
"""The order of a time without a date."""


def date_readings(cells: Any) -> dict[str, Any]:
    """For each order of the parts, such as "%d %m %Y", that suits all cells: a Series of times in UTC."""
    if cells.str.match(r"\d{4}-\d\d-\d\d").all():
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        if dates.notna().all():
            return {_ORDERS[0]: dates.dt.tz_localize(None)}
    if len(cells) > 20 and not date_readings(cells.iloc[:20]):  # most text fails early
        return {}
    text = cells.astype(object).str.lower()
    times = text.str.extract(_DAYTIME)
    if times["zone"].nunique() > 1:  # names such as CET and CEST do not say how far apart they are
        return {}
    daytimes = pd.to_timedelta(_seconds(times), "s")
    days = text.str.replace(_DAYTIME, " ", n=1, regex=True).str.replace("[ ./,:_-]+", " ", regex=True).str.strip()
    if (days == "").all():
        return {DAYTIME: pd.Series(pd.Timestamp(0) + daytimes, cells.index)}
    days = days.str.replace(_WEEKDAY, "", regex=True)
    days = days.str.replace(r" ?q([1-4])\b", lambda quarter: f" {3 * int(quarter[1]) - 2}", regex=True).str.strip()
    if days.str.fullmatch(r"\d{4} ?w\d\d?").all():
        mondays = pd.to_datetime(days.str.replace(" ", "") + " 1", format="%Gw%V %u", errors="coerce")
        return {"%G %V": mondays} if mondays.notna().all() else {}
    for year in ("%Y", "%y"):
        forms = {order.replace("%Y", year).replace("%b", month) for order, month in product(_ORDERS, ("%b", "%B"))}
        forms = {form for form in forms if pd.notna(pd.to_datetime(days.iloc[0], format=form, errors="coerce"))}
        readings = {form: pd.to_datetime(days, format=form, errors="coerce") for form in sorted(forms)}
        if whole := {form: dates + daytimes for form, dates in readings.items() if dates.notna().all()}:
            return whole
    return {}


def _seconds(times: Any) -> Any:
    """Since midnight in UTC, from the parts of `_DAYTIME`."""
    times = times.assign(rest=times["rest"].astype(object).map(lambda text: f"0.{text[1:]}", na_action="ignore"))
    parts = times[["hour", "minute", "second", "rest", "ahead", "more"]].astype(float).fillna(0)
    hour, minute, second, rest, ahead, more = parts.to_numpy().T
    hour = np.where(times["half"].notna(), hour % 12 + 12 * (times["half"] == "pm"), hour)
    return 3600 * (hour - ahead) + 60 * (minute - np.copysign(more, ahead)) + second + rest


def packed_dates(values: Array) -> list[Any]:
    """Each way to read numbers as the digits of a date, such as 20240131, 31012024 or 01.2024, as a Series."""
    digits = values * 10_000.0 if values.max() < 13 else values.astype(float)
    if digits.min() < 11_500 or digits.max() > 1e14 or np.abs(digits - digits.round()).max() > 0.01:
        return []
    width = len(f"{digits.max():.0f}")
    width += width % 2  # a number loses the zero in front
    readings = []
    for form in _PACKED.get(width, ()) if values.max() > 13 else ("%m%Y",):
        for some in (digits[:20], digits):  # most numbers fail early
            dates = pd.to_datetime(pd.Series([f"{value:0{width}.0f}" for value in some]), format=form, errors="coerce")
            if not dates.dt.year.between(1500, 2199).all():
                break
        else:
            readings += [dates] if dates.dt.day_of_year.nunique() > 1 or not form.endswith("Y") else []
    return readings


def named_cycle(text: Any) -> tuple[str, Array, int] | None:
    """For names of months, weekdays or quarters: which of those they are, (rows,) their numbers, and how many exist."""
    for part, words in _CYCLES.items():
        numbers = {form: number for number, word in enumerate(words.split()) for form in (word, word[:3])}
        if text.iloc[0].lower() in numbers and (lower := text.str.lower()).isin(numbers).all():
            return part, lower.map(numbers).to_numpy(float), len(words.split())
    return None
