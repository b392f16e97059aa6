"""Time series: the usual benchmarks, and users' files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.names import listed
from photelm.common.samples import check_finite
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays
from photelm.common.types import Array
from photelm.data.array_files import find_array
from photelm.data.downloads import fetch
from photelm.data.loading import locate

_STEPS = 10_000
MEMORY_DELAYS = 60


@dataclass(frozen=True, eq=False)
class Series:
    """`values` (steps, channels) in time order.

    Without `targets` (steps, outputs), the values themselves are forecast.
    """

    name: str
    values: Array
    columns: Sequence[str] = ("value",)
    """The names of what is forecast."""
    targets: Array | None = None
    horizon: int = 1
    credit: str = ""
    notes: Sequence[str] = ()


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
    source: str | Path,
    targets: Sequence[str] = (),
    ignore: Sequence[str] = (),
    time: Sequence[str] = (),
    in_order: bool = False,
) -> Series:
    """A named series, a table with one row per step, or an array file.

    Args:
        source: The name or the file.
        targets: The columns to forecast from the others; by default all are forecast.
        ignore: Columns to leave out.
        time: The columns of a table that tell the time, where that is not certain.
        in_order: Whether a table's rows run from oldest to newest, whatever its columns say.
    """
    if source in NAMED:
        if targets or ignore or time:
            raise PhotelmError(f"{source} has its own columns. Leave --target, --ignore and --time out.")
        return NAMED[str(source)]()
    if not Path(str(source).partition("#")[0]).is_file():
        raise PhotelmError(f"{str(source)!r} is neither a file nor a named series. {suggest(str(source), NAMED)}")
    path, sheet = locate(source)
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return _from_table(path, sheet, targets, ignore, time, in_order)
    if time or ignore:
        raise PhotelmError(
            f"{path.name} holds arrays, which are read whole and in order. Leave --time and --ignore out."
        )
    arrays = open_arrays(path)
    names = [next(iter(arrays)) if len(arrays) == 1 else "X", *targets]
    parts = [np.atleast_1d(find_array(arrays, name, path).read().squeeze()) for name in names]
    for name, part in zip(names, parts, strict=True):
        check_finite(part, f"{name} in {path}")
        if part.ndim > 2 or len(part) != len(parts[0]):
            raise PhotelmError(
                f"{name} in {path} has the shape {part.shape}. Give (steps, channels), equally long for all."
            )
    values, *goals = (part.reshape(len(part), -1).astype(float) for part in parts)
    goal = np.hstack(goals) if goals else None
    return Series(
        path.name, values, [f"channel {n + 1}" for n in range((values if goal is None else goal).shape[1])], goal
    )


def _from_table(
    path: Path, sheet: str | None, targets: Sequence[str], ignore: Sequence[str], time: Sequence[str], in_order: bool
) -> Series:
    from photelm.data.tables.table import read_table
    from photelm.data.tables.time_order import time_order

    table = read_table(path, sheet, [*targets, *time])
    goals, left_out, clocks = ([table.find(name) for name in names] for names in (targets, ignore, time))
    if both := set(goals) & {*left_out, *clocks}:
        raise PhotelmError(f"{listed(sorted(both))} cannot be a target and also be ignored or be the time.")
    # A clock that is ignored as an input still orders the rows.
    candidates = [name for name in table.names if name not in goals] if len(table.names) > 1 else []
    order = time_order(table, candidates, clocks, in_order, left_out)
    inputs = [name for name in table.names if name not in (*goals, *left_out, *order.clocks)]
    # Once the order is settled, a column of remarks can be no clock that went unread.
    is_settled = in_order or order.has_clock
    skipped = [name for name in inputs if _holds_no_numbers(table.typed(name), is_settled)]
    if skipped:
        table.notes.append(f"These columns hold no numbers, and are left out: {listed(skipped)}.")
        inputs = [name for name in inputs if name not in skipped]
    if not inputs and not goals:
        raise PhotelmError(
            f"{path.name} has no column of numbers besides the time. Name what to forecast with --target."
        )

    def numbers(names: list[str]) -> Array:
        return np.column_stack([_numbers(table.typed(name), name, path) for name in names])[order.rows]

    values = numbers(inputs or goals)
    goal = numbers(goals) if inputs and goals else None
    notes = [*table.notes, *order.notes, f"Inputs: {listed(inputs or goals)}."]
    return Series(path.name, values, goals or inputs, goal, notes=list(dict.fromkeys(notes)))


def _holds_no_numbers(column: Any, may_be_text: bool) -> bool:
    return bool(column.isna().all() or (may_be_text and column.dtype.kind not in "iuf"))


def _numbers(column: Any, name: str, path: Path) -> Array:
    if column.isna().any():
        raise PhotelmError(f"{path.name}, line {column.index[column.isna()][0]}: {name!r} is empty. Fill the gap in.")
    if column.dtype.kind not in "iuf":
        raise PhotelmError(
            f"the column {name!r} holds text, such as {column.iloc[0]!r}. Leave it out with --ignore. If it tells "
            "the time, write it like 2024-01-31 08:00, or give --in-order for rows that run from oldest to newest."
        )
    return np.asarray(column.to_numpy(float))
