"""photelm rig"""

from typing import Annotated

import typer
from typer import Argument

from photelm.cli.display import show_table
from photelm.cli.options import Features, Settings, build_rig


def rig(
    name: Annotated[str | None, Argument(help="A preset or a TOML file.")] = None,
    features: Features = None,
    settings: Settings = None,
) -> None:
    """List the presets, or print a rig as commented TOML."""
    from photelm.rig import Rig, preset_names

    if name is None:
        show_table((preset, Rig.load(preset).description) for preset in preset_names())
    else:
        typer.echo(build_rig(name, features, settings).to_toml(), nl=False)
