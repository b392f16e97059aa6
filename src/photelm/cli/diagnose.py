"""photelm diagnose"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from photelm.cli import options
from photelm.cli.display import show_table
from photelm.cli.output import writing


def diagnose(
    source: Annotated[
        Path, Argument(help="The folder of a result, or a file with features H, targets y and inputs X.")
    ],
    data: Annotated[str | None, typer.Option(metavar="PATH", help="The result's data, if it has moved.")] = None,
    test: Annotated[str | None, typer.Option(metavar="PATH", help="Likewise its test data.")] = None,
    labels: Annotated[str | None, typer.Option(metavar="PATH", help="Likewise its labels.")] = None,
    task: options.Task = None,
    seed: options.Seed = 0,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: a new folder under results/]")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Explain a result: distances, kernels, class separation, rank."""
    from photelm.common.errors import PhotelmError
    from photelm.studies.diagnose.figures import DIAGNOSIS_OUTPUTS, diagnosis_lines, write_diagnosis
    from photelm.studies.diagnose.study import diagnose_file, diagnose_result

    if out is not None and (out / "model.npz").exists():
        raise PhotelmError(f"{out} holds a model, whose report would be replaced. Choose another --out.")
    with writing(out, f"diagnose-{source.resolve().stem}", DIAGNOSIS_OUTPUTS, overwrite) as (folder, out, progress):
        found = (
            diagnose_file(source, task, seed, progress)
            if source.is_file()
            else diagnose_result(source, seed, progress, {"data": data, "test": test, "labels": labels})
        )
        write_diagnosis(found, folder, progress)
    typer.echo(found.regime[1])
    show_table([*diagnosis_lines(found), ("Report", str(out / "report.html"))])
