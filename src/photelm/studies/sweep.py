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
from photelm.studies.ledger import Outcomes, score_points
from photelm.studies.points import Point, Problem

_MOST_POINTS = 100_000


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
    """Every combination of the values in `grid`, for each data set and seed, and each set's linear baseline.

    The keys of `grid` are rig fields, or "rig", "features", "penalty" and "scaling".
    """
    count = math.prod(map(len, grid.values())) * len(datasets) * repeats
    if not 0 < count <= _MOST_POINTS:
        raise PhotelmError(f"the sweep has {count:,} points. Give it from 1 to {_MOST_POINTS:,}.")
    if len({dataset.name for dataset in datasets}) < len(datasets):
        raise PhotelmError("two data sets have the same name. Rename one of the files.")
    variants = []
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
    problems = [Problem.of(dataset, seed, samples, cells=rig.slm.most_cells) for dataset in datasets]
    points = [
        Point(problem, seed=own, **variant | {"labels": {"model": "optical"} | variant["labels"]})
        for problem in problems
        for variant in variants
        for own in range(seed, seed + repeats)
    ]
    return points + [Point(problem, None, seed, {"model": "linear"}) for problem in problems]
