"""A table or an array as a series: its rows in the order of time, and its gaps filled."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array
from photelm.data.dataset import counted, understood
from photelm.data.loading import locate, open_container, reading_of
from photelm.data.named_series import NAMED, Series
from photelm.data.roles import Reading, Roles, is_path
from photelm.data.wild_values import Outliers, tamed

if TYPE_CHECKING:
    from photelm.data.tables.table import Table

__all__ = ["NAMED", "Series", "load_series"]


def load_series(
    source: str | Path | Any,
    targets: Sequence[str] | Any = (),
    ignore: Sequence[str] = (),
    time: Sequence[str] = (),
    in_order: bool = False,
    newest_first: bool = False,
    outliers: Outliers | None = None,
    **roles: Any,
) -> Series:
    """A named series, a table with one row per step, or an array.

    Args:
        source: A name, a file, an array (steps,) or (steps, channels), a pandas Series or a data frame.
        targets: The names of what to forecast from the rest, or the values (steps, outputs).
        time: The columns, or the arrays of a file, that tell the time, where that is not certain.
        in_order: Whether the rows run from oldest to newest, whatever the columns say.
        outliers: Whether to "fill" wild values in or to "keep" them. By default, they are asked about.
        **roles: `use`, `key` and `axis`, as in `Roles`.
    """
    if in_order and newest_first:
        raise PhotelmError("--in-order and --newest-first contradict each other. Give one of them.")
    reading = reading_of(source, Roles(target=targets, ignore=ignore, time=time, **roles))
    if isinstance(source, Series) or (isinstance(source, str) and source in NAMED):
        if reading.given().keys() - {"part"} or newest_first:
            raise PhotelmError("that series has its own columns and order. Leave the options for them out.")
        return source if isinstance(source, Series) else replace(NAMED[source](), public=True)
    if is_path(source):
        locate(source, NAMED)  # so that a slip in a name meets the names of series
    table, goals = open_container(source, reading).steps()
    if reading.labels is not None:
        table, goals = _with_targets(table, reading)
    return _from_table(table, goals, reading, int(in_order) - int(newest_first), outliers)


def _with_targets(table: "Table", reading: Reading) -> tuple["Table", list[str]]:
    """The table with the targets that are given apart, and their names in it."""
    apart = open_container(reading.labels, Reading()).steps()[0]
    values = apart.cells.drop(columns=apart.beside).to_numpy()
    if len(values) != len(table.cells):
        raise PhotelmError(f"inputs and targets have {len(table.cells)}, {len(values)} steps. Give equally many.")
    goals = {f"target {number}": column for number, column in enumerate(values.T, 1)}
    return replace(table, cells=table.cells.assign(**goals)), list(goals)


def _from_table(
    table: "Table", goals: list[str], reading: Reading, direction: int, outliers: Outliers | None
) -> Series:
    from photelm.data.clocks import time_order

    ignored, time, used = (
        [table.find(name) for name in names] for names in (reading.ignore, reading.time, reading.use)
    )
    if both := set(goals) & {*ignored, *time}:
        raise PhotelmError(f"{listed(sorted(both))} cannot be a target and also be ignored or be the time.")
    own = [name for name in table.names if name not in table.beside]
    # A clock that is ignored as an input still orders the rows.
    candidates = [name for name in (table.names if len(own) > 1 else table.beside) if name not in (*goals, *used)]
    order = time_order(table, candidates, time, direction, ignored)
    inputs = [name for name in own if name not in (*goals, *ignored, *order.clocks)]
    for name in goals or (inputs if len(inputs) == 1 else ()):
        _refuse_slips(table, name)
    if not order.is_settled:
        _refuse_unread_clock(table, [name for name in candidates if name not in (*order.clocks, *ignored)])
    aside = [*table.set_aside, *(f"the column {name!r}, as asked" for name in ignored)]
    if skipped := [name for name in inputs if not _is_measured(table, name)]:
        aside.append(f"the columns that hold few numbers or none ({listed(skipped)})")
        inputs = [name for name in inputs if name not in skipped]
    steady = [name for name in inputs if table.typed(name).nunique() == 1]
    if steady and len(steady) < len(inputs) + len(goals):
        aside.append(f"the columns that never change ({listed(steady)})")
        inputs = [name for name in inputs if name not in steady]
    if not inputs and not goals:
        raise PhotelmError(f"{table.path.name} has no column of numbers besides the time. Name one with --target.")
    if not inputs:  # the targets are then forecast from their own past
        inputs, goals = goals, []
    values = np.column_stack([_numbers(table, name) for name in (*inputs, *goals)])[order.rows]
    whole = np.flatnonzero(np.isfinite(values).all(axis=1))
    if not len(whole):
        raise PhotelmError(f"no row of {table.path.name} has all its values. Leave columns out with --ignore.")
    kept = slice(whole[0], whole[-1] + 1)  # there is nothing to interpolate from beyond these
    if cut := len(values) - len(values[kept]):
        aside.append(f"{counted(cut, 'row')} at the ends, for want of a value")
    places = ("line" if table.separator else "row", table.cells.index.to_numpy()[order.rows][kept])
    clean = tamed(values[kept], [*inputs, *goals], places, outliers)
    roles = [f"the target is {listed(goals)}" if goals else "all are forecast"]
    roles += [f"the time is {listed(order.clocks)}"] if order.clocks else []
    if (np.diff(order.rows) != 1).any():
        roles.append("the rows are put oldest first")
    return Series(
        table.path.name,
        clean.values[:, : len(inputs)],
        goals or inputs,
        clean.values[:, len(inputs) :] if goals else None,
        notes=list(dict.fromkeys([*table.notes, *order.notes, *clean.notes])),
        filled=clean.filled,
        wild=clean.kept,
        understood=understood(f"{len(clean.values):,} steps", table.path.name, inputs, roles, aside),
    )


def _refuse_slips(table: "Table", name: str) -> None:
    """A column that is forecast cannot be left out, so text among its numbers must be corrected."""
    if table.cells[name].dtype.kind == "O" and (slip := table.column(name).slip()):
        raise PhotelmError(f"{slip}. Correct or empty such cells.")


def _refuse_unread_clock(table: "Table", names: list[str]) -> None:
    """Without a clock, a column of text may be one in a form that is not read, and may run backward."""
    from photelm.data.clock_names import time_part

    for name in names:
        if name in table.beside and time_part(name) is None:
            continue
        is_filled = (table.text(name) != "").mean() > 0.5 and table.cells[name].nunique() > 2
        if (is_filled and not _is_measured(table, name)) or (name in table.beside and table.cells[name].isna().any()):
            raise PhotelmError(
                f"{name!r} may tell the time, but cannot be read as one. Write it like 2024-01-31 08:00, or in MATLAB "
                "save posixtime(t). Or say how the rows run: --in-order (oldest first) or --newest-first."
            )


def _is_measured(table: "Table", name: str) -> bool:
    """Whether most cells of a column are numbers. Dates are not, even if they cannot be read."""
    from photelm.data.tables.column_types import kind_of

    if kind_of(str(table.cells[name].iloc[0])) == "date":
        return False
    column = table.typed(name)
    return bool(column.dtype.kind in "iuf" and column.notna().mean() > 0.5)


def _numbers(table: "Table", name: str) -> Array:
    column = table.typed(name)
    if column.dtype.kind not in "iuf":
        raise PhotelmError(f"the column {name!r} holds text, such as {column.iloc[0]!r}. Only numbers can be forecast.")
    return np.asarray(column.to_numpy(float, na_value=np.nan))
