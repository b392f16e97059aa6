"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from photelm.rig import Rig

Features = Annotated[int | None, Option(metavar="N", help="Number of camera features. [default: the rig's]")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a rig field, as in camera.bit_depth=12.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Fixes the split, the rig's random parts and the noise.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: a new folder under results/]")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output.")]


def build_rig(source: str, features: int | None, settings: list[str] | None) -> "Rig":
    from photelm.rig import Rig
    from photelm.rig.rig_file import parse_setting

    return Rig.load(source).with_settings(dict(map(parse_setting, settings or []))).with_features(features)
