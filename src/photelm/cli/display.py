"""Progress bars and summaries."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from photelm.common.types import Progress


@contextmanager
def progress_bars() -> "Iterator[Progress]":
    """One bar per stage, on standard error if that is a terminal. They vanish when the work ends."""
    from rich import console, progress

    terminal = console.Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=terminal, transient=True, disable=not terminal.is_terminal) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield update


def show_table(lines: Iterable[tuple[str, str]]) -> None:
    rows = list(lines)
    width = max(len(title) for title, _ in rows)
    for title, text in rows:
        typer.echo(f"  {title:<{width}}  {text}")
