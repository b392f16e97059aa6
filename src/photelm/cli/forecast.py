"""photelm forecast"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from photelm.cli import options
from photelm.cli.display import show_notes, show_table
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError


def forecast(
    data: Annotated[
        str, Argument(help="A table or array with a row per step, or: mackey-glass, narma10, santafe, memory.")
    ],
    target: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Forecast this from the others. [default: all]")
    ] = None,
    ignore: options.Ignore = None,
    time: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Sort the rows by this. [default: a column that is a clock]")
    ] = None,
    in_order: Annotated[bool, Option("--in-order", help="The rows already run from oldest to newest.")] = False,
    horizon: Annotated[
        int | None, Option(metavar="N", min=0, help="Steps ahead. [default: 1; mackey-glass, 10]")
    ] = None,
    steps: Annotated[int, Option(metavar="N", min=0, max=10**6, help="Length of the free runs.")] = 200,
    washout: Annotated[int, Option(metavar="N", min=0, help="First steps, which only fill the memory.")] = 100,
    reservoir: Annotated[Literal["echo", "loop"] | None, Option(help="[default: both; validation chooses]")] = None,
    rig: Annotated[
        str | None, Option("--rig", metavar="RIG", help="For that reservoir. [default: echo, fast-loop]")
    ] = None,
    features: options.Features = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Forecast a time series with an optical echo state network and a passive fast loop."""
    from photelm.data.series import load_series
    from photelm.model.reservoirs import DEFAULT_RIGS
    from photelm.studies.forecast.figures import FORECAST_OUTPUTS, forecast_table, write_forecast
    from photelm.studies.forecast.study import forecast

    if rig and not reservoir:
        raise PhotelmError("say with --reservoir whether that rig is the echo network's or the fast loop's.")
    rigs = {
        kind: options.build_rig(rig or preset, features, settings)
        for kind, preset in DEFAULT_RIGS.items()
        if reservoir in (None, kind)
    }
    series = load_series(data, target or (), ignore or (), time or (), in_order)
    with writing(out, f"forecast-{Path(series.name).stem}", FORECAST_OUTPUTS, overwrite) as (folder, out, progress):
        found = forecast(series, rigs, horizon, washout=washout, steps=steps, seed=seed, progress=progress)
        write_forecast(found, folder)
    table = forecast_table(found)
    show_notes(found.series.notes)
    echo(found.headline())
    show_table([table.header, *table.rows])
    show_table([("Report", str(out / "report.html"))])
