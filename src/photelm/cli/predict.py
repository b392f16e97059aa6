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
    out: Annotated[Path, Option(metavar="FILE.csv", help="A .csv or .tsv file, for one row per sample.")],
    key: Key = None,
    axis: Axis = None,
    device: DeviceName = "cpu",
    overwrite: Overwrite = False,
) -> None:
    """Apply a trained model to new samples."""
    from photelm.common.files import table_delimiter
    from photelm.model import Model
    from photelm.studies.predict.study import write_predictions

    table_delimiter(out)  # refuses a name such as .xlsx before the work starts
    if out.is_dir():
        raise PhotelmError(f"{out} is a folder. Give --out the name of a file.")
    if out.exists() and not overwrite:
        raise PhotelmError(f"{out} exists. Choose another --out, or pass --overwrite.")
    with progress_bars() as progress:
        count, notes = write_predictions(Model.load(result, device), data, out, progress, axis, key)
    show_notes(notes)
    typer.echo(f"Wrote {count:,} predictions to {out}")
