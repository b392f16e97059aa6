"""Vary rig fields over a grid."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.types import Progress, no_progress
from photelm.data import Dataset
from photelm.readout import ReadoutTrainer, Scaling
from photelm.rig import Rig
from photelm.studies.sweep.outcomes import Outcomes, score_points
from photelm.studies.sweep.points import Point, Problem

_MOST_POINTS = 100_000
BASELINES = {"linear": "Linear baseline", "cos_sin": "Cos and sin baseline"}
"""The title of each digital baseline, by its label in the column `model`."""


def sweep(
    datasets: Sequence[Dataset],
    rig: Rig,
    grid: Mapping[str, Sequence[Any]],
    folder: Path | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Outcomes:
    """Score every point of `sweep_points`, which takes the `options`. A `folder` lets a killed sweep resume."""
    return score_points(sweep_points(datasets, rig, grid, **options), folder, scheduler, progress)


def sweep_points(
    datasets: Sequence[Dataset],
    rig: Rig,
    grid: Mapping[str, Sequence[Any]],
    *,
    seed: int = 0,
    repeats: int = 1,
    samples: int | None = None,
    features: int | None = None,
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
) -> list[Point]:
    """Every combination of the values in `grid`, for each data set and seed, and each set's baselines.

    Args:
        datasets: Each is split once, for all points.
        rig: What the grid changes.
        grid: Values by key. The keys are rig fields, or "rig", "features", "penalty" and "scaling".
        seed: Of the split, and the first of the rigs' seeds.
        repeats: The number of seeds.
        samples: How many to use, training and test together; by default all.
        features: The number of camera features; by default each rig's own.
        penalty: The ridge penalty; by default it is validated.
        scaling: Of the camera's counts.
    """
    count = math.prod(map(len, grid.values())) * len(datasets) * repeats
    if not 0 < count <= _MOST_POINTS:
        raise PhotelmError(f"the sweep has {count:,} points. Give it from 1 to {_MOST_POINTS:,}.")
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise PhotelmError("two data sets have the same name. Rename one of the files.")
    variants: list[dict[str, Any]] = []
    for values in itertools.product(*grid.values()):
        labels = dict(zip(grid, values, strict=True))
        settings: dict[str, Any] = {"rig": rig, "features": features, "penalty": penalty, "scaling": scaling} | labels
        base, width = settings.pop("rig"), settings.pop("features")
        readout: dict[str, Any] = {"scaling": settings.pop("scaling"), "penalty": settings.pop("penalty")}
        readout["penalty"] = None if readout["penalty"] == "auto" else readout["penalty"]
        try:
            ReadoutTrainer(**readout)
            varied = Rig.load(base).with_settings(settings).with_features(width)
            variants.append({"rig": varied, "labels": labels, **readout})
        except PhotelmError as error:
            variants.append({"rig": None, "labels": labels, "error": str(error)})
    if all("error" in variant for variant in variants):
        raise PhotelmError(variants[0]["error"])
    # Macropixels limit the cells that a rig can show, so the data is encoded once for each such limit.
    limits = {variant["rig"].slm.most_cells for variant in variants if variant["rig"]}
    loosest = None if None in limits else max(limits)
    points, baselines = [], []
    for dataset in datasets:
        problems = {cells: Problem.of(dataset, seed, samples, cells=cells) for cells in limits}
        for variant in variants:
            problem = problems[variant["rig"].slm.most_cells if variant["rig"] else loosest]
            fields = variant | {"labels": {"model": "optical"} | variant["labels"]}
            points += [Point(problem, seed=own, **fields) for own in range(seed, seed + repeats)]
        baselines += [Point(problems[loosest], None, seed, {"model": name}, baseline=name) for name in BASELINES]
    return points + baselines
