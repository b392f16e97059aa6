"""photelm run"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from photelm.cli import options
from photelm.cli.display import show_result
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError


def run(
    data: options.Data,
    rig: options.RigName = "free-space",
    target: options.Target = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    test: options.Test = None,
    group: options.Group = None,
    folds: options.Folds = None,
    features: options.Features = None,
    settings: options.Settings = None,
    cells: Annotated[int | None, Option(metavar="N", help="SLM cells per side. [default: about 28]")] = None,
    penalty: options.Penalty = None,
    scaling: options.Scaling = "sqrt",
    repeats: options.Repeats = 1,
    random_features: Annotated[
        bool, Option("--random-features", help="Also score digital random features of equal width.")
    ] = False,
    class_weights: options.ClassWeights = True,
    keep_samples: options.KeepSamples = False,
    device: options.DeviceName = "cpu",
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate a rig on a data set, train its readout, and write a report."""
    from photelm import studies
    from photelm.data import load_dataset
    from photelm.data.source import Source
    from photelm.report import RUN_OUTPUTS, write_report

    if test and folds:
        raise PhotelmError("--test and --folds are two ways to choose the test samples. Give one of them.")
    bench = options.build_rig(rig, features, settings)
    reading: dict[str, Any] = {"target": target, "task": task, "group": group, "ignore": ignore or ()}
    dataset = load_dataset(data, test=test, **reading)
    source = Source.of({"data": data, "test": test}, reading)
    stem = f"{Path(dataset.name).stem}-{Path(rig).stem}"
    with writing(out, stem, RUN_OUTPUTS, overwrite) as (folder, out, progress):
        result = studies.run(
            dataset,
            bench,
            seed,
            penalty=penalty,
            scaling=scaling,
            cells=cells,
            folds=folds,
            repeats=repeats,
            random_features=random_features,
            class_weights=class_weights,
            use=use or (),
            keep_samples=keep_samples,
            device=device,
            progress=progress,
        )
        result = replace(result, source=source.relative_to(out))
        result.save(folder)
        write_report(result, folder, progress)

    show_result(result, out)
