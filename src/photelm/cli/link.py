"""photelm link"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from photelm.cli import options
from photelm.cli.display import show_table
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError

if TYPE_CHECKING:
    from photelm.rig import Rig
    from photelm.studies.link.coding import Code
    from photelm.studies.link.frames import Weather

PAPERS_STREHLS = "1,0.9,0.8,0.7,0.6,0.5,0.4,0.3,0.2,0.1"
Strehl = Annotated[str | None, Option(metavar="A,B,...", help="Strehl ratios. [default: 1 to 0.1 in tenths]")]
Screens = Annotated[int, Option(metavar="N", help="Screens per strength; a fifth is for testing.")]
Fec = Annotated[bool, Option("--fec", help="Send a message through the 5G LDPC code. Needs the extra `fec`.")]


def link(
    strehl: Strehl = None,
    r0: Annotated[str | None, Option(metavar="A,B,...", help="Or Fried parameters, such as 2cm,1cm.")] = None,
    cn2: Annotated[str | None, Option(metavar="A,B,...", help="Or Cn2 in m^(-2/3), with --distance.")] = None,
    screens: Screens = 200,
    modes: Annotated[str | None, Option(metavar="L[:P],...", help="The alphabet. [default: l from -5 to 5]")] = None,
    waist: Annotated[
        str | None, Option(metavar="LENGTH", help="At the transmitter. [default: 1 cm, or wider to suit --distance]")
    ] = None,
    distance: Annotated[str | None, Option(metavar="LENGTH", help="Of the path. [default: one thin screen]")] = None,
    layers: Annotated[
        int | None, Option(metavar="N", help="Screens along the path. [default: 4 with --distance]")
    ] = None,
    outer_scale: Annotated[str | None, Option(metavar="LENGTH", help="For von Karman turbulence.")] = None,
    aperture: Annotated[str | None, Option(metavar="LENGTH", help="Diameter of the receiver.")] = None,
    jitter: Annotated[str | None, Option(metavar="ANGLE", help="Rms pointing error, such as 5urad.")] = None,
    rig: options.RigName = "link",
    features: options.Features = None,
    settings: options.Settings = None,
    fec: Fec = False,
    code_rate: Annotated[float | None, Option(help="Implies --fec. [default: 0.5]")] = None,
    message: Annotated[Path | None, Option(metavar="FILE", help="What to send. Implies --fec.")] = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Send OAM modes through turbulence into a receiver, and compare it with ideal mode sorters."""
    from photelm.common.spec import explained
    from photelm.common.units import Quantity
    from photelm.optics import Channel, r0_from_cn2, r0_from_strehl
    from photelm.studies.link.coding import LONGEST_MESSAGE, Code, sample_message
    from photelm.studies.link.frames import Weather
    from photelm.studies.link.light import default_waist

    if sum(given is not None for given in (strehl, r0, cn2)) > 1:
        raise PhotelmError("--strehl, --r0 and --cn2 are three ways to give the strength. Use one of them.")
    bench = options.build_rig(rig, features, settings)
    fields = {
        "modes": modes and [[*mode.split(":"), 0][:2] for mode in modes.split(",")],
        "waist": waist,
        "distance": distance,
        "layers": 4 if distance and layers is None else layers,
        "outer_scale": outer_scale,
        "aperture": aperture,
        "jitter": jitter,
    }
    with explained():
        channel = Channel.model_validate({key: value for key, value in fields.items() if value is not None})
    if waist is None:
        channel = channel.model_copy(update={"waist": default_waist(channel.distance, bench.laser.wavelength)})
    if r0 is not None:
        r0s = numbers(r0, "--r0", Quantity("m", 1e-6, 1e3, "2 cm").parse)
    elif cn2 is not None:
        r0s = [r0_from_cn2(value, channel.distance, bench.laser.wavelength) for value in numbers(cn2, "--cn2")]
    else:
        r0s = [
            r0_from_strehl(value, channel.waist)
            for value in numbers(PAPERS_STREHLS if strehl is None else strehl, "--strehl")
        ]
    weather = Weather(channel, bench.laser.wavelength, r0s, screens, seed)
    content = None
    if message is not None:
        with message.open("rb") as file:
            content = file.read(LONGEST_MESSAGE + 1)
    wanted = fec or message is not None or code_rate is not None
    code = (
        Code(sample_message() if content is None else content, 0.5 if code_rate is None else code_rate)
        if wanted
        else None
    )
    has_objective = any("launch_focal_length" in setting or "launch_fill" in setting for setting in settings or ())
    run_link(weather, bench, code, out, overwrite, with_claims=False, size_launch=rig == "link" and not has_objective)


def numbers(text: str, option: str, parse: Any = float) -> list[float]:
    try:
        return list(dict.fromkeys(parse(part) for part in text.split(",")))
    except ValueError as cause:
        raise PhotelmError(f"{option} takes numbers with commas between them: {cause}.") from None


def run_link(
    weather: "Weather",
    rig: "Rig",
    code: "Code | None",
    out: Path | None,
    overwrite: bool,
    with_claims: bool,
    size_launch: bool = True,
) -> None:
    """Simulate a link, write its folder, and print its summary.

    Args:
        weather: The channel and its screens.
        rig: The receiver.
        code: The message to send, if any.
        out: The folder; by default a new one.
        overwrite: Whether an earlier result there may be replaced.
        with_claims: Whether to judge the fiber paper's claims.
        size_launch: Whether to replace the fiber's objective by one that suits the arriving light.
    """
    from photelm.studies.link.coding import decode_link
    from photelm.studies.link.masks import optical_masks
    from photelm.studies.link.page import LINK_OUTPUTS, link_tables, write_link
    from photelm.studies.link.study import link
    from photelm.studies.papers.oam_paper import vary_assumptions

    with writing(out, "oam" if with_claims else "link", LINK_OUTPUTS, overwrite) as (folder, out, progress):
        found = link(weather, rig, progress, size_launch)
        masks = optical_masks(found)
        decoding = decode_link(found, code, progress) if code else None
        variations = vary_assumptions(found, progress) if with_claims else []
        write_link(found, masks, decoding, folder, variations, progress)
    typer.echo(found.headline())
    for table in link_tables(found, masks, decoding, variations):
        typer.echo(f"{table.title} (simulated):")
        show_table([table.header, *table.rows] if table.header else table.rows)
    show_table([("Report", str(out / "report.html"))])
