"""Which array of a file holds the samples, and which the targets."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.stored_arrays import StoredArray
from photelm.data.roles import TARGET_NAMES

Stored = dict[str, StoredArray]
SAMPLE_NAMES = ("X", "images", "frames", "features", "data", "H")
FRAME_NAMES = ("H", "frames", "features", "X", "images", "data")
_PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_WORD_BREAK = re.compile(r"[-/]|(?<=[a-z])(?=[A-Z])|(?i:(?<=\b[xyh])(?=train|test))")


def matching(arrays: Collection[str], name: str, part: str = "") -> list[str]:
    """The arrays that a name can stand for. Letter case, groups and the words "train" and "test" may differ.

    Args:
        name: What the user calls the array, such as `labels` or `train_labels`.
        part: "train" or "test" to prefer the array of that part, such as `test_labels`.
    """
    leaves = {key: key if "/" in name else key.rpartition("/")[2] for key in arrays}
    alike = [key for key, leaf in leaves.items() if _stem(leaf) == _stem(name)]
    of_part = [key for key in alike if part and part_of(key) == part]
    if name in arrays and (name in of_part or not of_part):
        return [name]
    return of_part or [key for key in alike if part_of(key) == part_of(name)] or alike


def part_of(name: str) -> str:
    """Whether a name says "train" or "test"; otherwise the result is empty."""
    return next((_PARTS[word] for word in _words(name) if word in _PARTS), "")


def find_array(arrays: Stored, name: str, path: Path, part: str = "") -> StoredArray:
    """The one array that a name stands for."""
    found = matching(arrays, name, part)
    if len(found) > 1:
        raise PhotelmError(f"in {path}, {name!r} could be any of {listed(found)}. Give the full name.")
    if not found:
        raise PhotelmError(f"{path} holds {contents(arrays)}, and no {name!r}.")
    return arrays[found[0]]


def is_export(arrays: Stored) -> bool:
    """Whether a file is an exported recording."""
    has_rig = "rig" in arrays and arrays["rig"].dtype.kind == "U" and arrays["rig"].size == 1
    return has_rig and "mask" in arrays and all(matching(arrays, name) for name in ("H", "times"))


def find_samples(
    arrays: Stored, path: Path, key: str | None, part: str, taken: Collection[StoredArray], usual: Sequence[str]
) -> StoredArray:
    """The array of samples: the one that is named, the only one that could be it, or one with a usual name.

    Args:
        taken: The arrays that serve as targets or groups, and so cannot be the samples.
    """
    free = {name: array for name, array in arrays.items() if array not in taken}
    if key is not None:
        if (found := find_array(arrays, key, path, part)) in taken:
            raise PhotelmError(f"{key!r} in {path} cannot be both the samples and their targets. Name two arrays.")
        return found
    if any(part_of(name) == part for name in free) and part:
        free = {name: array for name, array in free.items() if part_of(name) in (part, "")}
    wide = {name: array for name, array in free.items() if sum(size > 1 for size in array.shape) > 1}
    wide |= {name: array for name, array in free.items() if array.samples_first and array.dtype == object}
    for candidates in (wide, {} if wide else free):
        for name in usual:
            if matching(candidates, name):
                return find_array(candidates, name, path, part)
    labels = [key for name in TARGET_NAMES for key in matching(arrays, name, part)]
    others = [name for name in (wide or free) if name not in labels or len(arrays) == 1]
    if len(others) != 1:
        raise PhotelmError(f"{path} holds {contents(arrays)}. Say which holds the samples with --key.")
    return arrays[others[0]]


def _words(name: str) -> list[str]:
    return folded(_WORD_BREAK.sub(" ", name)).split()


def _stem(name: str) -> str:
    return "".join(word for word in _words(name) if word not in _PARTS)


def contents(arrays: Stored) -> str:
    """The names and shapes of a file's arrays, for a message."""
    return listed(f"{name} {array.shape}" for name, array in arrays.items()) or "no array of numbers or text"
