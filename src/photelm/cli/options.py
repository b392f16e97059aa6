"""Options that several commands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from photelm.rig import Rig

DATA_HELP = "A table, an array file, a folder, or: digits, mnist, fashion-mnist, fsdd, mushroom, abalone."
Data = Annotated[str, Argument(help=DATA_HELP)]
RigName = Annotated[str, Option("--rig", metavar="RIG", help="A preset or a TOML file.")]
Target = Annotated[list[str] | None, Option(metavar="COLUMN", help="What to predict. Repeat it for several numbers.")]
Test = Annotated[str | None, Option(metavar="DATA", help="Separate test data.")]
Task = Annotated[Literal["classification", "regression"] | None, Option(help="[default: inferred]")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="Keep these groups, such as speakers, whole in a split.")]
Ignore = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out.")]
Use = Annotated[list[str] | None, Option(metavar="COLUMN", help="Keep a column that looks like an identifier.")]
ClassWeights = Annotated[bool, Option(help="Weight classes of uneven size, as far as validation favors it.")]
KeepSamples = Annotated[
    bool, Option("--keep-samples", help="Let the result hold and show some of your samples, and your groups' names.")
]
Folds = Annotated[int | None, Option(metavar="K", min=2, help="Cross-validate, instead of holding out one test set.")]
Penalty = Annotated[float | None, Option(help="Fix the ridge penalty. [default: validated]")]
Scaling = Annotated[Literal["sqrt", "none", "sample", "feature"], Option(help="Of the camera's counts.")]
Repeats = Annotated[int, Option(metavar="N", min=1, help="Repeat with this many seeds.")]
Samples = Annotated[int | None, Option(metavar="N", help="Use only this many samples, training and test together.")]
Vary = Annotated[list[str], Option(metavar="KEY=A,B,...", help="A rig field and its values. Repeat it for a grid.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on the cluster of this Dask scheduler.")]
Bench = Annotated[str, Option("--bench", metavar="FILE", help="The file that names the devices, or virtual.")]
Key = Annotated[str | None, Option(metavar="NAME", help="Which array of a file holds the frames.")]
Axis = Annotated[Literal["first", "last"] | None, Option(help="Which axis counts the frames, where that is unclear.")]
DeviceName = Annotated[str, Option("--device", metavar="NAME", help="cpu, cuda or cuda:N.")]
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


def parse_grid(vary: list[str]) -> dict[str, list[Any]]:
    """The values of each "KEY=A,B,...". A comma inside brackets belongs to its value."""
    from photelm.rig.rig_file import parse_setting

    grid: dict[str, list[Any]] = {}
    for setting in vary:
        key, values = parse_setting(setting)[0], re.split(r",(?![^\[]*\])", setting.partition("=")[2])
        grid.setdefault(key, []).extend(parse_setting(f"{key}={value}")[1] for value in values if value.strip())
    return {key: [v for n, v in enumerate(values) if v not in values[:n]] for key, values in grid.items()}
