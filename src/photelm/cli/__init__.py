"""The `photelm` command. Heavy imports wait until a command runs, so that --help is quick."""

import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from photelm.cli import (
    calibrate,
    check,
    design,
    diagnose,
    drift,
    fit,
    forecast,
    link,
    predict,
    record,
    reproduce,
    rig,
    run,
    sweep,
)
from photelm.cli.guard import guard_commands
from photelm.common.errors import PhotelmError

app = typer.Typer(
    help="Photonic extreme learning machines: describe an optical rig, simulate it, train its readout.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(predict.predict)
app.command()(rig.rig)
app.command()(diagnose.diagnose)
app.command()(sweep.sweep)
app.command()(drift.drift)
app.command()(design.design)
app.command()(forecast.forecast)
app.command()(link.link)
app.command()(fit.fit)
app.command()(check.check)
app.command()(record.record)
app.command()(record.export)
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(reproduce.app, name="reproduce")
guard_commands(app)


@contextmanager
def _tidy_when_stopped() -> Iterator[None]:
    """Let a scheduler's SIGTERM, or a closed terminal, unwind the command as Ctrl-C does."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # nohup's choice stands
    if threading.current_thread() is not threading.main_thread():
        stops = []
    for stop in stops:
        signal.signal(stop, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


def main(arguments: list[str] | None = None) -> None:
    """Run the command, and exit.

    Args:
        arguments: What follows `photelm`; by default, that of this process.
    """
    gc.set_threshold(100_000)  # importing and drawing make many objects, and little garbage
    atexit.register(gc.freeze)  # nor need they be searched for garbage on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _tidy_when_stopped():
            app(arguments, prog_name="photelm")
    except (PhotelmError, OSError, MemoryError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
