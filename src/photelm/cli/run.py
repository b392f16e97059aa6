"""photelm run"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from photelm.cli.display import progress_bars, show_table
from photelm.cli.options import Features, Out, Overwrite, Seed, Settings, build_rig


def run(
    data: Annotated[str, Argument(help="A .npz file holding X and y, or: digits, mnist, fashion-mnist.")],
    rig: Annotated[str, Option("--rig", metavar="RIG", help="A preset or a TOML file.")] = "free-space",
    target: Annotated[str | None, Option(metavar="COLUMN", help="What to predict.")] = None,
    test: Annotated[str | None, Option(metavar="DATA", help="Separate test data.")] = None,
    task: Annotated[Literal["classification", "regression"] | None, Option(help="[default: inferred]")] = None,
    features: Features = None,
    settings: Settings = None,
    penalty: Annotated[float | None, Option(help="Fix the ridge penalty. [default: validated]")] = None,
    scaling: Annotated[Literal["sqrt", "none", "sample", "feature"], Option(help="Of the camera's counts.")] = "sqrt",
    repeats: Annotated[int, Option(metavar="N", min=1, help="Repeat with this many seeds.")] = 1,
    random_features: Annotated[
        bool, Option("--random-features", help="Also score digital random features of equal width.")
    ] = False,
    seed: Seed = 0,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a rig on a data set, train its readout, and write a report."""
    from photelm import studies
    from photelm.data import load_dataset
    from photelm.model.folder import result_folder, unused_folder
    from photelm.report import RUN_OUTPUTS, write_report

    bench = build_rig(rig, features, settings)
    dataset = load_dataset(data, target, test, task)
    out = out or unused_folder(f"{Path(data).stem}-{Path(rig).stem}")
    with result_folder(out, RUN_OUTPUTS, overwrite) as folder, progress_bars() as progress:
        result = studies.run(
            dataset,
            bench,
            seed,
            penalty=penalty,
            scaling=scaling,
            repeats=repeats,
            random_features=random_features,
            progress=progress,
        )
        result.save(folder)
        write_report(result, folder, progress)

    for note in result.data["notes"]:
        typer.echo(f"Note: {note}")
    typer.echo(result.headline())
    show_table([*result.score_lines(), ("Light", result.light_line()), ("Report", str(out / "report.html"))])
