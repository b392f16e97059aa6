"""photelm rig"""

import os
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from photelm.common.errors import PhotelmError

if TYPE_CHECKING:
    from photelm.rig import Rig


@click.command()
@click.argument("name", required=False, help="A preset or a TOML file.")
@click.option("--features", type=int, help="The number of camera features; by default the rig's.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Change a field.")
@click.option("--slm", help="Build it with this SLM: a name in the catalog, or a TOML file.")
@click.option("--camera", help="Likewise with this camera.")
@click.option("--trust", is_flag=True, help="Let the file name arrays outside its own folder.")
@click.option(
    "--out", type=click.Path(path_type=Path), metavar="FILE.toml", help="Write a new file, with its arrays beside it."
)
def rig(
    name: str | None,
    features: int | None,
    settings: tuple[str, ...],
    slm: str | None,
    camera: str | None,
    trust: bool,
    out: Path | None,
) -> None:
    """List the presets, or print a rig as commented TOML, with what it demands of the hardware.

    \f
    Args:
        name: A preset or a TOML file.
        features: The number of camera features.
        settings: Changes of the form KEY=VALUE.
        slm: The SLM to build it with.
        camera: The camera to build it with.
        trust: Whether the file may name arrays outside its own folder.
        out: A new file to write in place of printing.
    """
    from photelm.rig import Rig, catalog, preset_names
    from photelm.rig.rig_file import parse_setting

    if name is None:
        for preset in preset_names():
            click.echo(f"  {preset:<16} {Rig.load(preset).description}")
        click.echo(f"\nFor --slm: {', '.join(catalog.product_names('slm'))}")
        click.echo(f"For --camera: {', '.join(catalog.product_names('camera'))}")
        return
    changes = dict(map(parse_setting, settings))
    described, products = Rig.load(name, trust), catalog.products(slm, camera)
    for product in products:
        described = product.put_into(described)
    described = described.with_settings(changes).with_features(features)
    for product in products:
        product.check(described)
    if out is not None:
        if os.path.lexists(out) or out.suffix.lower() != ".toml":
            raise PhotelmError(f"cannot write {out}. Give --out a new name that ends in .toml.")
        described.save(out)
        click.echo(_demands(described))
        return
    folder = Path(name).parent
    has_files = bool(described.files() or described.arrays)
    if has_files and (redirected := _redirected_file()):
        folder = redirected.parent
        if described.arrays or not all(file.resolve().is_relative_to(folder) for file in described.files()):
            described = described.with_files_in(folder)
            click.echo(f"Copied the rig's arrays to {folder}.", err=True)
    elif has_files:
        click.echo("Keep the array files beside this text, or let --out FILE.toml copy them.", err=True)
    click.echo(described.to_toml(folder))
    click.echo(textwrap.indent(_demands(described), "# "))


def _demands(described: "Rig") -> str:
    from photelm.simulation.demands import Demands, light_efficiency

    try:
        lines = Demands.of(described, light_efficiency(described)).lines()
    except PhotelmError as cause:  # a rig that cannot be simulated yet must still print, so that it can be mended
        lines = [*Demands.of(described).lines(), ("Light efficiency", f"unknown: {cause}")]
    return "\n".join(["What this rig demands", *(f"  {title}: {text}" for title, text in lines)])


def _redirected_file() -> Path | None:
    """The file in `photelm rig NAME > FILE`. The names of arrays must start at its folder."""
    import psutil

    with suppress(OSError, psutil.Error):
        output = os.fstat(sys.stdout.fileno())
        for opened in psutil.Process().open_files():
            with suppress(OSError):
                if os.path.samestat(output, Path(opened.path).stat()):
                    return Path(opened.path).resolve()
    return None
