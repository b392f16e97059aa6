"""photelm reproduce"""

from typing import Annotated

import typer
from typer import Option

from photelm.cli import link, options
from photelm.cli.display import show_table
from photelm.cli.output import scoring

app = typer.Typer(
    help="Simulate a paper's experiments, beside its figures.", no_args_is_help=True, rich_markup_mode=None
)
Quick = Annotated[bool, Option("--quick", help="A small version, in a minute or two.")]
Repeats = Annotated[int | None, Option(metavar="N", min=1, help="Number of seeds. [default: 3, or 2 if quick]")]


@app.command()
def multimodal(
    quick: Quick = False,
    coarse: Annotated[
        bool, Option("--coarse", help="Simulate the camera's pixels in blocks of 5 x 5, several times faster.")
    ] = False,
    samples: options.Samples = None,
    repeats: Repeats = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Images, speech, tables and regression through one free-space rig. The same command resumes."""
    from photelm.studies.papers.multimodal_figures import (
        MULTIMODAL_OUTPUTS,
        masks_table,
        multimodal_table,
        write_multimodal,
    )
    from photelm.studies.papers.multimodal_paper import multimodal_points

    points = multimodal_points(quick, seed, repeats or (2 if quick else 3), samples, coarse)
    with scoring(points, out, "multimodal", MULTIMODAL_OUTPUTS, overwrite, scheduler) as (outcomes, folder, progress):
        write_multimodal(outcomes, folder, quick or samples is not None, progress)
        for table in (multimodal_table(outcomes), masks_table(outcomes)):
            show_table([table.header, *table.rows])


@app.command()
def fiber(
    quick: Quick = False,
    samples: options.Samples = None,
    features: options.Features = None,
    repeats: Repeats = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """The design map, a verdict on each claim, and the assumptions that reverse it. The same command resumes."""
    from photelm.studies.papers.fiber_figures import FIBER_OUTPUTS, claims_table, write_fiber
    from photelm.studies.papers.fiber_paper import fiber_assumptions, fiber_points

    assumed = fiber_assumptions(quick, features)
    points = fiber_points(assumed, quick, seed, repeats or (2 if quick else 3), samples)
    with scoring(points, out, "fiber", FIBER_OUTPUTS, overwrite, scheduler) as (outcomes, folder, progress):
        write_fiber(outcomes, assumed, folder, quick or samples is not None, progress)
        table = claims_table(outcomes)
        show_table([table.header, *table.rows])


@app.command()
def oam(
    quick: Quick = False,
    fec: link.Fec = False,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Eleven OAM modes through turbulence, against an ideal mode sorter."""
    from photelm.optics import Channel, r0_from_strehl
    from photelm.studies.link.coding import Code, sample_message
    from photelm.studies.link.frames import Weather

    rig, channel = options.build_rig("link", 1024 if quick else None, None), Channel()
    r0s = [r0_from_strehl(value, channel.waist) for value in link.numbers(link.PAPERS_STREHLS, "")]
    weather = Weather(channel, rig.laser.wavelength, r0s, 50 if quick else 200, seed)
    link.run_link(weather, rig, Code(sample_message()) if fec else None, out, overwrite, with_claims=True)
