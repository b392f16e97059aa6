"""photelm drift"""

from typing import Annotated

from typer import Option

from photelm.cli import options
from photelm.cli.display import show_notes, show_table
from photelm.cli.output import writing


def drift(
    data: options.Data,
    vary: Annotated[str, Option(metavar="KEY=A,B,...", help="What drifts, such as fiber.warming=0,1,2.")],
    train: Annotated[str | None, Option(metavar="A,B,...", help="States to train over. [default: every other]")] = None,
    rig: options.RigName = "fiber",
    target: options.Target = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    group: options.Group = None,
    samples: options.Samples = None,
    features: options.Features = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train in one state of a rig, or in several, and test as it drifts."""
    from photelm.data import load_dataset
    from photelm.evaluation.identifiers import without_identifiers
    from photelm.studies.drift.figures import DRIFT_OUTPUTS, drift_table, write_drift
    from photelm.studies.drift.study import drift

    ((key, states),) = options.parse_grid([vary]).items()
    trained = options.parse_grid([f"{key}={train}"])[key] if train else None
    bench = options.build_rig(rig, features, settings)
    dataset = load_dataset(data, target, task=task, group=group, ignore=ignore or ())
    dataset = without_identifiers(dataset, use or ())
    show_notes(dataset.notes)
    with writing(out, "drift", DRIFT_OUTPUTS, overwrite) as (folder, out, progress):
        found = drift(dataset, bench, key, states, trained, seed=seed, samples=samples, progress=progress)
        write_drift(found, seed, folder, progress)
    table = drift_table(found)
    show_table([table.header, *table.rows])
    show_table([("Report", str(out / "report.html"))])
