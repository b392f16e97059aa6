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
from photelm.common.stored_arrays import ARRAY_SUFFIXES
from photelm.common.types import Array
from photelm.data.downloads import fetch
from photelm.data.loading import locate
from photelm.data.wild_values import Outliers, tamed

if TYPE_CHECKING:
    from photelm.data.series_tables import SeriesTable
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
        time: The columns, or the arrays of a file, that tell the time, where that is not certain.
        in_order: Whether the rows run from oldest to newest, whatever the columns say.
        newest_first: Whether they run the other way.
        outliers: Whether to "fill" wild values in or to "keep" them. By default, they are asked about.
    """
    if in_order and newest_first:
        raise PhotelmError("--in-order and --newest-first contradict each other. Give one of them.")
    direction = int(in_order) - int(newest_first)
    is_path = isinstance(source, str | os.PathLike)
    if isinstance(source, Series) or (is_path and source in NAMED):
        if len(targets) or ignore or time or newest_first:
            raise PhotelmError("that series has its own columns and order. Leave the options for them out.")
        return source if isinstance(source, Series) else replace(NAMED[source](), public=True)
    return _from_table(_as_table(source, targets, time), ignore, time, direction, outliers)


def _as_table(source: Any, targets: Any, time: Sequence[str]) -> "SeriesTable":
    from photelm.data.series_tables import SeriesTable, from_array_file, from_arrays, from_pandas
    from photelm.data.tables.table import read_table

    are_names = isinstance(targets, list | tuple) and all(isinstance(name, str) for name in targets)
    is_path = isinstance(source, str | os.PathLike)
    if hasattr(source, "iloc"):
        return replace(from_pandas(source), targets=targets) if are_names else from_pandas(source, targets)
    if is_path != are_names and len(targets):
        raise PhotelmError("give the target as names for a file or a data frame, and as values for an array.")
    if not is_path:
        return from_arrays(source, targets if len(targets) else None)
    if not Path(str(source).partition("#")[0]).expanduser().is_file():
        raise PhotelmError(f"{str(source)!r} is neither a file nor a named series. {suggest(str(source), NAMED)}")
    path, sheet = locate(source)
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return from_array_file(path, targets)
    return SeriesTable(read_table(path, sheet, [*targets, *time]), targets, row_word="line")


def _from_table(
    given: "SeriesTable", ignore: Sequence[str], time: Sequence[str], direction: int, outliers: Outliers | None
) -> Series:
    from photelm.data.tables.time_order import time_order

    table = given.table
    goals, left_out, clocks = ([table.find(name) for name in names] for names in (given.targets, ignore, time))
    if both := set(goals) & {*left_out, *clocks}:
        raise PhotelmError(f"{listed(sorted(both))} cannot be a target and also be ignored or be the time.")
    own = [name for name in table.names if name not in given.beside]
    # A clock that is ignored as an input still orders the rows.
    candidates = [name for name in (table.names if len(own) > 1 else given.beside) if name not in goals]
    order = time_order(table, candidates, clocks, direction, left_out, given.beside)
    inputs = [name for name in own if name not in (*goals, *left_out, *order.clocks)]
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
    if not inputs:  # the targets are then forecast from their own past
        inputs, goals = goals, []
    names = [*inputs, *goals]
    values = np.column_stack([_numbers(table, name, given.row_word) for name in names])[order.rows]
    check_finite(values, table.path.name)
    clean = tamed(values, names, (given.row_word, table.cells.index.to_numpy()[order.rows]), outliers)
    notes = [*table.notes, *order.notes]
    if len(table.names) - len(goals) > 1:  # a lone input needs no naming
        notes.append(f"Inputs: {listed(inputs)}.")
    return Series(
        table.path.name,
        clean.values[:, : len(inputs)],
        goals or inputs,
        clean.values[:, len(inputs) :] if goals else None,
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
