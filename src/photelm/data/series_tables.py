"""Arrays, array files and pandas objects as tables, so that one set of rules finds the clock of any series."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.samples import check_finite
from photelm.common.stored_arrays import StoredArray, open_arrays
from photelm.common.types import Array
from photelm.data.array_files import find_array
from photelm.data.tables.cells import TEXT
from photelm.data.tables.table import Table


@dataclass(frozen=True, eq=False)
class SeriesTable:
    """A series as a table with one row per step.

    Attributes:
        table: All its columns.
        targets: The names of those to forecast.
        beside: Those that only came with the data, such as an index. They may be its clock, but are never inputs.
        row_word: What messages call a row.
    """

    table: Table
    targets: Sequence[str]
    beside: Sequence[str] = ()
    row_word: str = "row"


def from_arrays(data: Any, targets: Any = None) -> SeriesTable:
    """Arrays in memory.

    Args:
        data: (steps,) or (steps, channels).
        targets: (steps,) or (steps, outputs), if there are any.
    """
    return _joined(Path("data"), _channels(_steps_of(data, "the data")), _given(targets), {})


def from_array_file(path: Path, targets: Sequence[str]) -> SeriesTable:
    """The array X of a file, or its only one, with every other vector that has one value per step.

    Args:
        path: A .npy, .npz, .mat or HDF5 file.
        targets: The names of the arrays to forecast.
    """
    stored = open_arrays(path)
    keys = [next(iter(stored)) if len(stored) == 1 else "X", *targets]
    taken = [find_array(stored, key, path) for key in keys]
    values, *goals = (_steps_of(array.read(), f"{key} in {path}") for key, array in zip(keys, taken, strict=True))
    home = next(name for name, array in stored.items() if array is taken[0]).rpartition("/")[0]
    beside = {}
    for name, array in stored.items():
        group, _, leaf = name.rpartition("/")
        is_vector = array.size == len(values) and array.size in array.shape
        # Of two arrays with one name, the clock is the one in the data's own group.
        if is_vector and array not in taken and (leaf not in beside or group == home):
            beside[leaf] = _vector(array)
    return _joined(path, _channels(values), goals, beside)


def from_pandas(given: Any, targets: Any = None) -> SeriesTable:
    """A pandas object, with its index as a column.

    Args:
        given: A Series or a data frame.
        targets: (steps,) or (steps, outputs), if there are any.
    """
    frame = given.to_frame("value" if given.name is None else given.name) if given.ndim == 1 else given
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    index = frame.index
    is_copy = all(name in frame.columns for name in index.names)
    is_bare = index.dtype.kind in "iuf" and index.name is None
    # 0, 1, 2, ... is pandas' own numbering, which stays on the rows when someone puts them in order.
    is_own = is_bare and np.array_equal(index.sort_values(), np.arange(len(index)))
    beside = {"index": index.to_numpy()} if is_bare and not is_own else {}
    frame = frame.reset_index(drop=is_copy or is_bare, allow_duplicates=True)
    return _joined(Path("data"), frame, _given(targets), beside)


def _given(targets: Any) -> list[Array]:
    return [] if targets is None else [_steps_of(targets, "the target")]


def _steps_of(given: Any, what: str) -> Array:
    """(steps, channels) floats."""
    try:
        array = np.atleast_1d(np.asarray(given).squeeze())
    except ValueError:
        raise PhotelmError(f"the steps of {what} differ in length. Give (steps, channels).") from None
    check_finite(array, what)
    if array.ndim > 2 or not array.size:
        raise PhotelmError(f"{what} has the shape {array.shape}. Give (steps, channels).")
    return array.reshape(len(array), -1).astype(float)


def _channels(values: Array, word: str = "channel") -> Any:
    return pd.DataFrame(values, columns=[f"{word} {n + 1}" for n in range(values.shape[1])])


def _vector(stored: StoredArray) -> Array:
    """(steps,) in a type that pandas holds. What can be no time, or is unsafe to load, counts as missing."""
    if stored.dtype.kind not in "iufMmUS":
        return np.full(stored.size, np.nan)
    values = stored.read().ravel()
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8", "replace")
    return values.astype(values.dtype.newbyteorder("="))


def _joined(path: Path, frame: Any, goals: list[Array], beside: dict[str, Array]) -> SeriesTable:
    """The inputs come first, so that a column's number is that of its channel."""
    lengths = [len(part) for part in (frame, *goals)]
    if len(set(lengths)) > 1:
        raise PhotelmError(f"inputs and targets have {listed(lengths)} steps. Give equally many of each.")
    targets = _channels(np.hstack(goals), "target") if goals else pd.DataFrame()
    others = pd.DataFrame(beside).rename(columns=lambda name: f"the {name}" if name in [*frame, *targets] else name)
    frame = pd.concat([frame, targets, others], axis=1)
    if frame.empty or frame.columns.has_duplicates:
        raise PhotelmError("the data frame needs some rows, and columns with distinct names.")
    for name in frame.select_dtypes(exclude=["number", "datetime", "datetimetz", "timedelta"]):
        frame[name] = frame[name].astype(float if frame[name].dtype == bool else TEXT)
    return SeriesTable(Table(path, frame, []), list(targets), list(others))
