"""Time series: the usual benchmarks, and users' files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.names import listed
from photelm.common.samples import check_finite
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays
from photelm.common.types import Array
from photelm.data.array_files import find_array
from photelm.data.downloads import fetch
from photelm.data.loading import locate
from photelm.data.wild_values import Outliers, tamed

if TYPE_CHECKING:
    from photelm.data.tables.table import Table

_STEPS = 10_000
MEMORY_DELAYS = 60


@dataclass(frozen=True, eq=False)
class Series:
    """Steps in time order.

    Attributes:
        name: Of the file or the named series.
        values: (steps, channels) the inputs.
        columns: The names of what is forecast.
        targets: (steps, outputs) what is forecast; by default the values themselves.
        horizon: How many steps ahead it is usually forecast.
        credit: Whom public data is owed to.
        notes: What the user should know about how it was read.
        public: Whether it is a named series, whose values a result may show.
        filled: The steps at which a value is interpolated, and so is no truth to score against.
        wild: The steps with a wild value that the user chose to keep.
    """

    name: str
    values: Array
    columns: Sequence[str] = ("value",)
    targets: Array | None = None
    horizon: int = 1
    credit: str = ""
    notes: Sequence[str] = ()
    public: bool = False
    filled: Sequence[int] = ()
    wild: Sequence[int] = ()

    @property
    def goal(self) -> Array:
        """(steps, outputs) what is forecast."""
        return self.values if self.targets is None else self.targets


def mackey_glass() -> Series:
    """dx/dt = 0.2 x(t - 17) / (1 + x(t - 17)^10) - 0.1 x, by the trapezoidal rule in steps of 0.1, sampled at 1."""
    x = [1.2] * 171
    for _ in range(10 * (_STEPS + 500)):
        drive = sum(0.2 * past / (1 + past**10) for past in x[-171:-169]) / 2
        x.append((x[-1] * (1 - 0.005) + 0.1 * drive) / (1 + 0.005))
    return Series(
        "mackey-glass", np.array(x[-10 * _STEPS :: 10])[:, None], horizon=10, credit="Mackey and Glass (1977)."
    )


def narma10() -> Series:
    """y(t + 1) = 0.3 y(t) + 0.05 y(t) sum of the last ten y + 1.5 u(t - 9) u(t) + 0.1, for u uniform in [0, 0.5]."""
    u, y = np.random.RandomState(0).uniform(0, 0.5, _STEPS), np.zeros(_STEPS)
    for t in range(9, _STEPS - 1):
        y[t + 1] = 0.3 * y[t] + 0.05 * y[t] * y[t - 9 : t + 1].sum() + 1.5 * u[t - 9] * u[t] + 0.1
    return Series("narma10", u[:, None], ("y",), y[:, None], credit="Atiya and Parlos (2000).")


def santafe() -> Series:
    """The intensity of a chaotic far-infrared laser. It is downloaded once."""
    path = fetch(
        "santafe",
        "santafe_laser.npy",
        "8c07281200935596f8e28bc94e1bb25e9964ab7d7f63c5e27ac87b810ac3b33a",
        (
            "https://raw.githubusercontent.com/reservoirpy/reservoirpy/1fc11351bfba7f4b9a35464a1b99d804a5d6ccea/"
            "reservoirpy/datasets/",
        ),
    )
    credit = "U. Huebner, N. B. Abraham and C. O. Weiss; Santa Fe competition, set A, in ReservoirPy's copy."
    return Series("santafe", np.load(path).astype(float), ("intensity",), credit=credit)


def memory() -> Series:
    """White noise, with its own past as the targets."""
    u = np.random.RandomState(0).uniform(size=_STEPS + MEMORY_DELAYS)
    delays = np.arange(1, MEMORY_DELAYS + 1)
    past = u[np.arange(MEMORY_DELAYS, len(u))[:, None] - delays]
    return Series("memory", u[MEMORY_DELAYS:, None], [f"delay {k}" for k in delays], past, horizon=0)


NAMED: dict[str, Callable[[], Series]] = {
    "mackey-glass": mackey_glass,
    "narma10": narma10,
    "santafe": santafe,
    "memory": memory,
}


def load_series(
    source: str | Path | Any,
    targets: Sequence[str] | Any = (),
    ignore: Sequence[str] = (),
    time: Sequence[str] = (),
    in_order: bool = False,
    newest_first: bool = False,
    outliers: Outliers | None = None,
) -> Series:
    """A named series, a table with one row per step, or an array.

    Args:
        source: A name, a file, an array (steps,) or (steps, channels), a pandas Series or a data frame.
        targets: The names of what to forecast from the rest or, for data in memory, the values (steps, outputs).
        ignore: Columns to leave out.
        time: The columns of a table that tell the time, where that is not certain.
        in_order: Whether the rows run from oldest to newest, whatever the columns say.
        newest_first: Whether they run the other way.
        outliers: Whether to "fill" wild values in or to "keep" them. By default, they are asked about.
    """
    if in_order and newest_first:
        raise PhotelmError("--in-order and --newest-first contradict each other. Give one of them.")
    direction = int(in_order) - int(newest_first)
    are_names = isinstance(targets, list | tuple) and all(isinstance(name, str) for name in targets)
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, Series) or (is_path and source in NAMED):
        if len(targets) or ignore or time or newest_first:
            raise PhotelmError("that series has its own columns and order. Leave the options for them out.")
        return source if isinstance(source, Series) else replace(NAMED[source](), public=True)
    if hasattr(source, "iloc"):
        goal = None if are_names else _steps_of(targets, "the target")
        table = _table_of(source, goal)
        names = targets if goal is None else table.names[-goal.shape[1] :]
        return _from_table(table, names, ignore, time, direction, outliers, "row")
    if is_path != are_names and len(targets):
        raise PhotelmError("give the target as names for a file or a data frame, and as values for an array.")
    name, arrays = "data", [("the data", source)]
    if is_path:
        if not Path(str(source).partition("#")[0]).expanduser().is_file():
            raise PhotelmError(f"{str(source)!r} is neither a file nor a named series. {suggest(str(source), NAMED)}")
        path, sheet = locate(source)
        if path.suffix.lower() not in ARRAY_SUFFIXES:
            from photelm.data.tables.table import read_table

            table = read_table(path, sheet, [*targets, *time])
            return _from_table(table, targets, ignore, time, direction, outliers, "line")
        stored = open_arrays(path)
        keys = [next(iter(stored)) if len(stored) == 1 else "X", *targets]
        name, arrays = path.name, [(f"{key} in {path}", find_array(stored, key, path).read()) for key in keys]
    elif len(targets):
        arrays.append(("the target", targets))
    if time or ignore:
        raise PhotelmError(f"{name} holds arrays, which have no named columns. Leave --time and --ignore out.")
    return _from_arrays(name, [_steps_of(array, what) for what, array in arrays], direction, outliers)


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


def _check_lengths(parts: Sequence[Any]) -> None:
    if len({len(part) for part in parts}) > 1:
        raise PhotelmError(f"inputs and targets have {listed(map(len, parts))} steps. Give equally many of each.")


def _table_of(given: Any, targets: Array | None) -> "Table":
    """A pandas object as a table, with any targets as its last columns. An index of times becomes a column."""
    import pandas as pd

    from photelm.data.tables.cells import TEXT
    from photelm.data.tables.table import Table

    frame = given.to_frame("value" if given.name is None else given.name) if given.ndim == 1 else given
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if isinstance(frame.index, pd.PeriodIndex):
        frame = frame.to_timestamp()
    is_copy = all(name in frame.columns for name in frame.index.names)
    counts_rows = frame.index.dtype.kind in "iu" and not any(frame.index.names)
    frame = frame.reset_index(drop=is_copy or counts_rows, allow_duplicates=True)
    if targets is not None:
        _check_lengths([frame, targets])
        frame = pd.concat([frame, pd.DataFrame(targets).rename(columns=lambda n: f"target {n + 1}")], axis=1)
    if frame.empty or frame.columns.has_duplicates:
        raise PhotelmError("the data frame needs some rows, and columns with distinct names.")
    for name in frame.select_dtypes(exclude=["number", "datetime", "datetimetz", "timedelta"]):
        frame[name] = frame[name].astype(float if frame[name].dtype == bool else TEXT)
    return Table(Path("data"), frame, [])


def _from_arrays(name: str, parts: list[Array], direction: int, outliers: Outliers | None) -> Series:
    """The first part holds the inputs, and any others the targets."""
    _check_lengths(parts)
    rows = np.arange(len(parts[0]))[:: direction or 1]
    n_inputs, n_targets = parts[0].shape[1], sum(part.shape[1] for part in parts[1:])
    names = [f"channel {n + 1}" for n in range(n_inputs)] + [f"target {n + 1}" for n in range(n_targets)]
    return _series_of(name, np.hstack(parts)[rows], names, n_inputs, ("row", rows), outliers, [])


def _from_table(
    table: "Table",
    targets: Sequence[str],
    ignore: Sequence[str],
    time: Sequence[str],
    direction: int,
    outliers: Outliers | None,
    row_word: str,
) -> Series:
    from photelm.data.tables.time_order import time_order

    goals, left_out, clocks = ([table.find(name) for name in names] for names in (targets, ignore, time))
    if both := set(goals) & {*left_out, *clocks}:
        raise PhotelmError(f"{listed(sorted(both))} cannot be a target and also be ignored or be the time.")
    # A clock that is ignored as an input still orders the rows.
    candidates = [name for name in table.names if name not in goals] if len(table.names) > 1 else []
    order = time_order(table, candidates, clocks, direction, left_out)
    inputs = [name for name in table.names if name not in (*goals, *left_out, *order.clocks)]
    # Once the order is settled, a column of remarks can be no clock that went unread.
    is_settled = bool(direction) or order.has_clock
    skipped = [name for name in inputs if _holds_no_numbers(table.typed(name), is_settled)]
    if skipped:
        table.notes.append(f"These columns hold no numbers, and are left out: {listed(skipped)}.")
        inputs = [name for name in inputs if name not in skipped]
    if not inputs and not goals:
        raise PhotelmError(
            f"{table.path.name} has no column of numbers besides the time. Name what to forecast with --target."
        )
    names = [*inputs, *goals]
    values = np.column_stack([_numbers(table, name, row_word) for name in names])[order.rows]
    notes = [*table.notes, *order.notes, f"Inputs: {listed(inputs or goals)}."]
    places = (row_word, table.cells.index.to_numpy()[order.rows])
    return _series_of(table.path.name, values, names, len(inputs or goals), places, outliers, notes)


def _series_of(
    name: str,
    values: Array,
    columns: list[str],
    n_inputs: int,
    places: tuple[str, Array],
    outliers: Outliers | None,
    notes: list[str],
) -> Series:
    """The first `n_inputs` columns are the inputs, and any others the targets."""
    check_finite(values, name)
    clean = tamed(values, columns, places, outliers)
    return Series(
        name,
        clean.values[:, :n_inputs],
        columns[n_inputs:] or columns,
        clean.values[:, n_inputs:] if columns[n_inputs:] else None,
        notes=list(dict.fromkeys([*notes, *clean.notes])),
        filled=clean.filled,
        wild=clean.kept,
    )


def _holds_no_numbers(column: Any, may_be_text: bool) -> bool:
    return bool(column.isna().all() or (may_be_text and column.dtype.kind not in "iuf"))


def _numbers(table: "Table", name: str, row_word: str) -> Array:
    column = table.typed(name)
    if column.isna().any():
        first = column.index[column.isna()][0]
        raise PhotelmError(f"{table.path.name}, {row_word} {first}: {name!r} is empty. Fill the gap in.")
    if column.dtype.kind not in "iuf":
        raise PhotelmError(
            f"the column {name!r} holds text, such as {column.iloc[0]!r}. Leave it out with --ignore. If it tells "
            "the time, write it like 2024-01-31 08:00, or give --in-order for rows that run from oldest to newest."
        )
    return np.asarray(column.to_numpy(float))
