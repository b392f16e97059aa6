"""What a column's name says about time. Names only break the ties that the values leave."""

import re

from photelm.common.names import folded

PARTS = ("year", "quarter", "month", "week", "date", "day", "weekday", "daytime", "hour", "minute", "second", "time")
"""The parts of a time, from the coarsest to the finest."""
_OTHER_WORDS = {
    "year": "yr yyyy jahr",
    "quarter": "qtr",
    "month": "mon mnth mo",
    "week": "wk",
    "date": "datetime timestamp ts epoch unix utc jd mjd",
    "day": "doy tag tagen",
    "hour": "hr",
    "second": "sec millisecond microsecond nanosecond millis micros",
    "time": "t step timestep elapsed uptime clock zeit uhrzeit temps tiempo tijd czas \u0432\u0440\u0435\u043c\u044f"
    " \u65f6\u95f4 \u6642\u9593",
}
_PART_OF = {word: part for part in PARTS for word in (part, *_OTHER_WORDS.get(part, "").split())}
_AGES = {"age", "ka", "kyr", "myr", "kya", "mya", "ybp"}
_BACKWARD = {"ago", "bp", "ybp", "kya", "mya", "b2k", "bc", "bce"}
_EITHER_WAY = {"before", "prior", "back", "until", "till", "to", "left", "remaining", "countdown", "ma", "vor"}


def words_of(name: str) -> list[str]:
    """The words of a name in lower case, with "daysAgo" taken apart and "B.P." put together."""
    return re.findall(r"[^\W_]+|#", folded(re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name)).replace("b.p.", "bp"))


def time_part(name: str) -> str | None:
    """Which of `PARTS` a name speaks of, if any. A capital T is rather a temperature."""
    words = [word for word in words_of(name) if word != "t" or name.startswith("t")]
    parts = [_PART_OF.get(word) or _PART_OF.get(word.removesuffix("s")) for word in words]
    return next(filter(None, parts), None)


def is_plain_time(name: str) -> bool:
    """Whether a name is a word for time and nothing more. "Hours" or "reaction time" may be a measured duration."""
    words = words_of(re.sub(r"[(\[/].*|[_ ]([mun]?s|utc)$|^(?i:decimal|fiscal)|(?i: of year)", "", name))
    word = "".join(words)
    return (word in _PART_OF or _PART_OF.get(word[:-1]) == "date") and time_part(name) is not None


def direction_of(name: str) -> int | None:
    """1 for a name that counts forward or not at all, -1 for "days ago", and None for "age" or "days left"."""
    words, is_time = set(words_of(name)), time_part(name) is not None
    if (is_time or words & _AGES) and (words & _BACKWARD or {"before", "present"} <= words):
        return -1
    return None if words & _AGES or (is_time and words & _EITHER_WAY) else 1
