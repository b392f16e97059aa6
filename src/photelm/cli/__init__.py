"""The `photelm` command. Heavy imports wait until a command runs, so that --help is quick."""

import atexit
import gc
import io
import sys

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


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(100_000)  # importing and drawing make many objects, and little garbage
    atexit.register(gc.freeze)  # nor need they be searched for garbage on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="photelm")
    except (PhotelmError, OSError, MemoryError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
