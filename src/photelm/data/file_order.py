"""The order in which files were recorded, as far as their names tell it.

Names may be read in several ways: 03-04 is a day and a month or the reverse, and in x1_y2 either number may run
fastest. An order is certain only if every plausible reading gives the same one.
"""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise, permutations
from typing import Any

_Key = tuple[Any, ...]  # by which one name is sorted
_COUNTER = r"\d+"
_DECIMAL = r"\d+(?:[.,p]\d+)?(?:e[-+]\d+)?"
# A hyphen is a minus sign only if some names lack it, and a point is a decimal mark unless 1.1 and 1.10 both occur.
_NUMBERS = (_DECIMAL, f"[-+]?{_DECIMAL}", _COUNTER)
_ALL_NEGATIVE = re.compile(r"(^|[-_ =/])-#")
_FRAME_WORD = re.compile(r"(^|[^a-z])(frames?|fr?|img|im|image|pic|shot|snap|capture|index|idx|no|nr|num)[-_ =]?$")
_BATCH_WORD = re.compile(r"(^|[^a-z])(run|day|session|batch|set|series|seq|part|block|round|trial)[-_ =]?$")
_MOST_FIELDS = 5

_YEAR, _TWO, _SHORT = r"(?P<year>(?:19|20)\d\d)", r"(?P<year>\d\d)", r"\d\d?"
_DATES = [
    re.compile(rf"(?<!\d){first}{mark}{second}{again}{third}{end}")
    for year, digits, mark, again, end in (
        (_YEAR, _SHORT, r"(?P<mark>[-_./ ])", "(?P=mark)", r"(?!\d)"),
        (_YEAR, r"\d\d", "", "", r"(?=\d{4}(\d\d(\d{3})?)?(?!\d)|(?!\d))"),
        (_TWO, r"\d\d", r"(?P<mark>[-_./])", "(?P=mark)", r"(?!\d)"),
        (_TWO, r"\d\d", "", "", r"(?=[-_ t]\d)"),
    )
    for month, day in [(f"(?P<month>{digits})", f"(?P<day>{digits})")]
    for first, second, third in ((year, month, day), (day, month, year), (month, day, year))
]
_CLOCK = re.compile(r"(?<!\d)([01]\d|2[0-3])[-_.:h]?([0-5]\d)(?:[-_.:m]?([0-5]\d))?(?!\d)")
_DAY = 86_400  # s


def series_order(names: Sequence[str], first_is_bare: bool = False) -> list[int] | None:
    """The positions of `names` in the order of recording, or None unless that order is certain.

    Args:
        first_is_bare: Whether the first name may lack its number, as in stack, stack_1, stack_2.
    """
    texts = [name.casefold().replace("\u2212", "-") for name in names]
    if len(texts) < 2:
        return list(range(len(texts)))
    bare = min(texts, key=len)
    later = [position for position, text in enumerate(texts) if text != bare]
    suffix = r"\W*_?(x|part|file)?[-_ ]?\d+\)?" if first_is_bare else r" ?\(\d+\)"
    if len(later) == len(texts) - 1 and all(re.fullmatch(re.escape(bare) + suffix, texts[n]) for n in later):
        rest = series_order([texts[position] for position in later])
        return rest and [texts.index(bare), *(later[position] for position in rest)]
    readings = _by_date(texts) or _by_clock(texts) or _by_numbers(texts)
    orders = {tuple(sorted(range(len(texts)), key=keys.__getitem__)) for keys in readings}
    are_distinct = all(len(set(keys)) == len(keys) for keys in readings)
    return list(orders.pop()) if len(orders) == 1 and are_distinct else None


def _by_date(texts: list[str]) -> list[list[_Key]]:
    """The keys of all names for each way to read a date in them."""
    if len({re.sub(_COUNTER, "#", text) for text in texts}) > 1:
        return []
    readings: list[list[_Key]] = []
    for number, pattern in enumerate(_DATES):
        if readings and number % 3 == 0:  # a year of four digits leaves no doubt about where the date is
            break
        found = [match for text in texts if (match := pattern.search(text))]
        try:
            days = [date(2000 + int(own["year"]) % 100, int(own["month"]), int(own["day"])) for own in found]
        except ValueError:
            continue
        if len(found) < len(texts):
            continue
        rests = [own.string[: own.start()] + "@" + own.string[own.end() :] for own in found]
        if len(set(days)) == 1 and len(set(rests)) > 1:
            readings += _by_clock(rests, same_day=True) or _by_numbers(rests)
        elif len(set(days)) > 1:
            readings += _over_days(days, rests)
    return readings


def _over_days(days: list[date], rests: list[str]) -> list[list[_Key]]:
    """The keys for names from several days. `rests` are the names with an @ in place of the date."""
    within_days: list[list[_Key]] = [[()] * len(days)]
    if len(set(days)) < len(days):
        within_days = _by_clock(rests, same_day=True)
    if not within_days:  # no time of day, so the other numbers may count on through the days or start anew
        within_days = _by_numbers([f"day {day.toordinal()} {rest}" for day, rest in zip(days, rests, strict=True)])
    if not within_days:
        return [[()] * len(days)]  # which tells no two names apart
    return [[(day, *key) for day, key in zip(days, keys, strict=True)] for keys in within_days]


def _by_clock(texts: list[str], same_day: bool = False) -> list[list[_Key]]:
    """The keys for a time of day in the names, and for the other ways to read it."""
    found = [match for text in texts if (match := _CLOCK.search(text))]
    if len(found) < len(texts) or len({len(own[0]) for own in found}) > 1:
        return []
    if len({own.string[: own.start()] for own in found}) > 1 and not (same_day and found[0][3]):
        return []
    if len({re.sub(_COUNTER, "#", text) for text in texts}) > 1:
        return []
    seconds = [3600 * int(own[1]) + 60 * int(own[2]) + int(own[3] or 0) for own in found]
    rests = [_whole_numbers(own.string[own.end() :]) for own in found]
    if found[0][0].isdecimal() and len(set(rests)) > 1 and not same_day:  # 0001_0002 is rather two counters
        return []
    starts = [0]
    times = sorted(set(seconds))
    pause, resumed = max(((after - before, after) for before, after in pairwise(times)), default=(0, 0))
    if not same_day and pause >= times[0] + _DAY - times[-1]:  # the recording may have run through midnight
        starts.append(resumed)
    if re.search(r"\d ?_?[ap]m(?![a-z])", texts[0]):  # 12 o'clock comes before 1
        seconds = [second % (_DAY // 2) for second in seconds]
    readings: list[list[_Key]] = [
        [((second - start) % _DAY, *rest) for second, rest in zip(seconds, rests, strict=True)] for start in starts
    ]
    # 03_04 may be a place in a raster, and so may 01_02_03 if no minute or second is high.
    has_seconds = any(own[3] and max(int(own[2]), int(own[3])) >= 30 for own in found)
    if same_day or has_seconds or re.search("[:h]", found[0][0]):
        return readings
    as_numbers = _by_numbers(texts)
    return readings + as_numbers if as_numbers else []


def _by_numbers(texts: list[str]) -> list[list[_Key]]:
    """The keys of all names for each plausible ranking of the numbers in them."""
    for number in _NUMBERS:
        forms = {re.sub(number, "#", text.replace("#", " ")) for text in texts}
        keys = [tuple(map(_value, re.findall(number, text))) for text in texts]
        if len(forms) == 1 and len(set(keys)) == len(keys):
            fields = list(zip(*keys, strict=True))
            rankings = _rankings(forms.pop(), fields)
            return [
                [tuple(own[field][row] for field in ranking) for row in range(len(keys))]
                for own in (fields, list(map(_unwrapped, fields)))
                for ranking in rankings
            ]
    return []


def _unwrapped(field: _Key) -> _Key:
    """The numbers as they would have run on, if they may be a counter that started anew, as in 9998, 9999, 0001."""
    values = sorted(set(field))
    if len(values) < 2 or not all(isinstance(value, int) and value >= 0 for value in values):
        return field
    gap, start = max((after - before, after) for before, after in pairwise(values))
    end = min(end for end in (10 ** len(str(values[-1])), 2**8, 2**12, 2**16, 2**32) if end > values[-1])
    if gap <= 10 * (values[0] + end - values[-1]):  # the step from the last number round to the first
        return field
    return tuple((value - start) % end for value in field)


def _rankings(form: str, fields: list[_Key]) -> list[tuple[int, ...]]:
    """The plausible ways to rank the fields that vary, slowest first. `form` has a # for each field."""
    before = form.split("#")  # the text in front of each field
    varying = [number for number, field in enumerate(fields) if len(set(field)) > 1]
    if any(form.count("#", 0, sign.start()) in varying for sign in _ALL_NEGATIVE.finditer(form)):
        return []  # z_-1, z_-2 may run either way
    if len(varying) > 1 and any({1, 12} <= set(field) <= {1, 2, 3, 10, 11, 12} for field in fields):
        return []  # months around a new year, without the year
    distinct = [number for number in varying if len(set(fields[number])) == len(fields[number])]
    counters: list[tuple[int, ...]] = [
        (number,)
        for number in distinct
        if all(after - earlier == 1 for earlier, after in pairwise(sorted(fields[number])))
        and (len(distinct) == 1 or number == varying[-1] or _FRAME_WORD.search(before[number]))
    ]
    if counters or len(varying) > _MOST_FIELDS:
        return counters

    def is_slower(first: int, second: int) -> bool:
        """Whether the names say so, as in run1_7, z1_frame7, 1/7 and version 1.7."""
        between = "#".join(before[first + 1 : second + 1])
        is_named = _BATCH_WORD.search(before[first]) or _FRAME_WORD.search(before[second])
        return bool(is_named or "/" in between or between == ".")

    known = [(first, second) for first in varying for second in varying if first < second and is_slower(first, second)]
    # A number that is never repeated may be a counter with gaps, wherever it stands.
    return [
        ranking
        for ranking in permutations(varying)
        if ranking[0] in distinct or all(ranking.index(first) < ranking.index(second) for first, second in known)
    ]


def _whole_numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(_COUNTER, text)))


def _value(text: str) -> int | float:
    """Whole numbers stay exact, since a time in ns has more digits than a float."""
    return int(text) if text.lstrip("+-").isdecimal() else float(re.sub("[,p]", ".", text))
