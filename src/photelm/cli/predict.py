"""photelm predict"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from photelm.cli.display import progress_bars, show_notes
from photelm.cli.options import Axis, DeviceName, Key, Overwrite
from photelm.common.errors import PhotelmError


def predict(
    result: Annotated[Path, Argument(metavar="DIR", help="The folder of a result, or a model file.")],
    data: Annotated[str, Argument(metavar="INPUT", help="Samples in any form that `run` or `fit` takes.")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write one row per sample.")],
    key: Key = None,
    axis: Axis = None,
    device: DeviceName = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Apply a trained model to new samples."""
    from photelm.model import Model
    from photelm.studies.predict import write_predictions

    if out.exists() and not overwrite:
        raise PhotelmError(f"{out} exists. Choose another --out, or pass --overwrite.")
    with progress_bars() as progress:
        count, notes = write_predictions(Model.load(result, device), data, out, progress, axis, key)
    show_notes(notes)
    typer.echo(f"Wrote {count:,} predictions to {out}")
