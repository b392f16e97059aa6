"""photelm sweep"""

from typing import Annotated

from typer import Argument

from photelm.cli import options
from photelm.cli.display import show_notes, show_table
from photelm.cli.output import scoring


def sweep(
    data: Annotated[list[str], Argument(help=options.DATA_HELP)],
    vary: options.Vary,
    rig: options.RigName = "free-space",
    target: options.Target = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    group: options.Group = None,
    samples: options.Samples = None,
    features: options.Features = None,
    settings: options.Settings = None,
    penalty: options.Penalty = None,
    scaling: options.Scaling = "sqrt",
    repeats: options.Repeats = 1,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Vary rig fields over a grid, on one data set or several. The same command resumes."""
    from photelm.common.errors import PhotelmError
    from photelm.data import load_dataset
    from photelm.evaluation.identifiers import without_identifiers
    from photelm.studies.run.study import describe_data
    from photelm.studies.sweep.figures import SWEEP_OUTPUTS, sweep_table, write_sweep
    from photelm.studies.sweep.study import sweep_points

    grid = options.parse_grid(vary)
    if "rig" in grid and settings:
        raise PhotelmError("--set changes one rig, and this sweep varies the rig. Write it as --vary KEY=VALUE.")
    bench = options.build_rig(rig, None, settings)
    datasets = [load_dataset(source, target, task=task, group=group, ignore=ignore or ()) for source in data]
    datasets = [without_identifiers(dataset, use or ()) for dataset in datasets]
    points = sweep_points(
        datasets,
        bench,
        grid,
        seed=seed,
        repeats=repeats,
        samples=samples,
        features=features,
        penalty=penalty,
        scaling=scaling,
    )
    problems = {point.problem.name: point.problem for point in points}
    for dataset in datasets:
        problem = problems[dataset.name]
        show_notes(describe_data(dataset, [problem.trial.split])["notes"] + problem.inputs.encoding.notes())
    with scoring(points, out, "sweep", SWEEP_OUTPUTS, overwrite, scheduler) as (outcomes, folder, progress):
        write_sweep(outcomes, grid, folder, progress)
        table = sweep_table(outcomes, grid)
        show_table([table.header, *table.rows])
