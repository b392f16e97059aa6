"""Two lists meet on their names or, failing that, on the numbers in them."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import folded
from photelm.common.types import Array

ENDING = re.compile(r"(\.ome)?\.([a-z]{3,4}|h5|hdf5|jp2|mp[34])$")
_NO_DIFFERENCE = re.compile(r"(?<!\d)(?<!\d[.,p])0+(?=\d)|(?<=[a-z]) (?=\d)")  # but not the zeros of 0.05


@dataclass(frozen=True, eq=False)
class Pairing:
    """`rows` (own,) is each one's position in the other list, or -1. `by_name` is false if only numbers met."""

    rows: Array
    by_name: bool


def pair_by_key(own: Sequence[str], other: Sequence[str], where: str) -> Pairing | None:
    """The strictest kind of key that pairs the most, or None unless it pairs more than half of the shorter list.

    Args:
        own: The paths of the samples' files within their folder, or their numbers.
    """
    paths = [[folded(name.replace("\\", "/")).split("/") for name in names] for names in (own, other)]
    exact = [[path[-1] for path in side] for side in paths]
    loose = [list(map(stem_of, side)) for side in exact]
    numbers = list(map(_numbers_in, loose))
    best = Pairing(np.full(len(own), -1), True)
    kinds: list[Sequence[Sequence[Hashable]]] = [exact, loose, numbers]
    for names, depth in product(kinds, range(max(map(len, paths[0])), 0, -1)):
        rows = _matched(_keys(paths[0], names[0], depth), _keys(paths[1], names[1], depth))
        if np.sum(rows >= 0) > np.sum(best.rows >= 0):
            best = Pairing(rows, names is not numbers and not all(map(str.isdecimal, exact[1])))
    n_paired = np.sum(best.rows >= 0)
    if n_paired < max(len(own), len(other)) and (shifted := _from_other_start(numbers, best, where)):
        return shifted
    return best if 2 * n_paired > min(len(own), len(other)) else None


def skipped_numbers(files: Sequence[str]) -> list[int]:
    """The numbers that are missing where files are otherwise counted one by one."""
    keys = _numbers_in(list(map(stem_of, files))) if files else []
    numbers = {key[0] for key in keys if isinstance(key, tuple) and len(key) == 1}
    if not numbers or max(numbers) - min(numbers) > 1.25 * len(numbers):
        return []
    return [number for number in range(min(numbers), max(numbers)) if number not in numbers]


def stem_of(name: str) -> str:
    """A file's name without its folder, ending and leading zeros, so that img_007.tiff meets img7.tif."""
    return _NO_DIFFERENCE.sub("", ENDING.sub("", folded(name.replace("\\", "/")).rpartition("/")[2]))


def _keys(paths: list[list[str]], names: Sequence[Hashable], depth: int) -> list[Hashable]:
    """Each name with the folders above it, up to `depth` parts in all."""
    return [(*path[-depth:-1], name) for path, name in zip(paths, names, strict=True)]


def _numbers_in(names: list[str]) -> list[Hashable]:
    """Of each name, the numbers that tell it from the others. A name of another form has none."""
    found = [tuple(map(int, re.findall(r"\d+", name))) for name in names]
    usual = Counter(map(len, found)).most_common(1)[0][0]
    alike = [numbers for numbers in found if len(numbers) == usual]
    variety = [len(set(field)) for field in zip(*alike, strict=True)]
    counters = [field for field, count in enumerate(variety) if count == len(alike)]
    fields = counters if len(counters) == 1 else [field for field, count in enumerate(variety) if count > 1]
    return [tuple(own[field] for field in fields) if len(own) == usual and fields else object() for own in found]


def _matched(own: Sequence[Hashable], other: Sequence[Hashable]) -> Array:
    """(own,) positions in `other`. If a key that both have is not unique, it pairs nothing."""
    positions, counts = {key: row for row, key in enumerate(other)}, Counter(own) + Counter(other)
    if any(counts[key] > 2 for key in own if key in positions):
        positions = {}
    return np.array([positions.get(key, -1) for key in own])


def _from_other_start(numbers: list[list[Hashable]], best: Pairing, where: str) -> Pairing | None:
    """One program counts from 0 and another from 1. That is certain only if it then pairs all."""
    counters = [[key[0] if isinstance(key, tuple) and len(key) == 1 else None for key in side] for side in numbers]
    own, other = ([number for number in side if number is not None] for side in counters)
    if not own or not other or not (shift := min(other) - min(own)):
        return None
    rows = _matched([object() if number is None else number + shift for number in counters[0]], counters[1])
    has_met = 2 * np.sum(best.rows >= 0) > min(len(own), len(other))
    is_shifted = np.sum(rows >= 0) == len(own) == len(other)
    if is_shifted and not (has_met and best.by_name):
        return Pairing(rows, False)
    may_be_shifted = shift * (max(other) - max(own)) > 0 or {min(own), min(other)} == {0, 1}
    if has_met and (is_shifted or (may_be_shifted and not best.by_name)):
        raise PhotelmError(
            f"the samples are numbered from {min(own)} to {max(own)}, and {where} from {min(other)} to {max(other)}. "
            "Either some are missing, or the two count from different starts. Make both start at the same number: "
            "remove what has no partner there, or number one of them anew."
        )
    return None
