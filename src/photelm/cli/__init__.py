"""The `photelm` command. Heavy imports wait until a command runs, so that --help is quick."""

import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

import photelm
from photelm.cli.commands import command_for, study_summaries
from photelm.cli.rig import rig
from photelm.common.errors import explanation

_GROUPS = {
    "calibrate": "Measure an SLM's phase response, or a whole bench's twin.",
    "reproduce": "Simulate a paper's experiments, beside its figures.",
}


class _Group(click.Group):
    """Lists its commands in the order of a user's work, rather than by the alphabet."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)  # as a shell reports it; Click's own code would be that of any error


def _app(arguments: list[str]) -> click.Group:
    """All commands. Only the one that `arguments` names is imported; the others are there to be listed."""
    app = _Group(help=photelm.__doc__)
    click.version_option(photelm.__version__, message="photelm %(version)s")(app)
    groups = {name: _Group(name, help=text) for name, text in _GROUPS.items()}
    for name, summary in study_summaries().items():
        words = name.split("_")
        command = click.Command(None, help=summary)
        if arguments[: len(words)] == words:
            from photelm.cli.carry_out import carry_out

            command = command_for(getattr(photelm, name), carry_out)
        (groups[words[0]] if len(words) > 1 else app).add_command(command, words[-1])
    for command in (rig, *groups.values()):
        app.add_command(command)
    return app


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
    arguments = sys.argv[1:] if arguments is None else arguments
    gc.set_threshold(100_000)  # importing and drawing make many objects, and little garbage
    atexit.register(gc.freeze)  # nor need they be searched for garbage on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _tidy_when_stopped():
            _app(arguments)(arguments, prog_name="photelm")
    except Exception as error:
        if (message := explanation(error)) is None:
            raise
        click.echo(f"Error: {message}", err=True)
        sys.exit(1)
