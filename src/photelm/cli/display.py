"""Progress bars and summaries."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from photelm.common.types import Progress
    from photelm.studies.run.result import Result


@contextmanager
def progress_bars(time_left: bool = False) -> "Iterator[Progress]":
    """One bar per stage, on standard error if that is a terminal. They vanish when the work ends."""
    from rich import console, progress

    terminal = console.Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn() if time_left else progress.TimeElapsedColumn(),
    )
    hidden, both = not terminal.is_terminal, sys.stdout.isatty()
    with progress.Progress(*columns, console=terminal, transient=True, disable=hidden, redirect_stdout=both) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        yield update


def show_table(lines: Iterable[Sequence[str]]) -> None:
    rows = list(lines)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("".join(f"  {cell:<{width}}" for cell, width in zip(row, widths, strict=True)).rstrip())


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}")


def show_result(result: "Result", out: Path) -> None:
    show_notes(result.data["notes"])
    typer.echo(result.headline())
    lines = [*result.score_lines(), ("Light", result.light_line()), ("Report", str(out / "report.html"))]
    show_table(line for line in lines if line[1])
