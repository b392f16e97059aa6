"""photelm check"""

import contextlib
from typing import TYPE_CHECKING, Annotated

from typer import Option

from photelm.cli import options
from photelm.cli.display import show_table
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError

if TYPE_CHECKING:
    from photelm.lab import Station


def check(
    bench: options.Bench,
    rig: options.RigName = "free-space",
    features: options.Features = None,
    settings: options.Settings = None,
    live: Annotated[bool, Option("--live", help="Only show the camera, for alignment, until Ctrl-C.")] = False,
    seconds: Annotated[float | None, Option(min=0, help="How long to watch. [default: 60; live, without end]")] = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure a bench before a long recording, with a verdict and a remedy for each finding."""
    from photelm.lab import BenchFile, open_station
    from photelm.studies.bench.check import check
    from photelm.studies.bench.figures import CHECK_OUTPUTS, check_table, write_check

    with open_station(BenchFile.load(bench), options.build_rig(rig, features, settings), seed) as station:
        if live:
            _watch(station, seconds)
            return
        with writing(out, "check", CHECK_OUTPUTS, overwrite) as (folder, out, progress):
            found = check(station, 60 if seconds is None else seconds, progress)
            write_check(found, folder)
    show_table(check_table(found).rows)
    show_table([("Report", str(out / "report.html"))])
    if bad := [finding for finding in found.findings if finding.verdict == "bad"]:
        raise PhotelmError(f"do not record yet. {bad[0].what}: {bad[0].text}. {bad[0].remedy}")


def _watch(station: "Station", seconds: float | None) -> None:
    import time

    from rich.live import Live

    from photelm.lab.live import live_views

    start = time.monotonic()
    with Live(auto_refresh=False) as screen, contextlib.suppress(KeyboardInterrupt):
        for view in live_views(station, screen.console.width, screen.console.height - 3):
            screen.update(view, refresh=True)
            if seconds is not None and time.monotonic() - start >= seconds:
                break
            time.sleep(0.05)
