"""The results of studies that are made of points."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.types import Columns
from photelm.evaluation import DataFacts
from photelm.studies.results import Result
from photelm.studies.results.written_files import Written
from photelm.studies.sweep.outcomes import Outcomes

BASELINES = {"linear": "Linear baseline", "cos_sin": "Cos and sin baseline", "mean_image": "Mean image"}
"""The title of each digital baseline, by its label in the column `model`."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PointsResult(Result, Outcomes):
    """What a sweep and the papers' reproductions have in common.

    Attributes:
        data: What is known about each data set.
        name: The kind of study and a checksum of its points, such as "sweep-1a2b3c4d".
    """

    told_by = "photelm.studies.sweep.charts:points_methods"
    data: list[DataFacts]
    name: str

    @property
    def folder_name(self) -> str:
        return self.name

    def continues(self, folder: Path) -> bool:
        return Written.read(folder).study == self.name

    def findings(self) -> dict[str, Any]:
        rows = [point.row() | {"full_rig": point.full_rig} for point in self.points]
        return {"simulated": True, "points": rows}

    def columns(self) -> dict[str, Columns]:
        rows = self.rows()
        header = dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row)
        return {"points": {key: [row.get(key) for row in rows] for key in header}}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SweepResult(PointsResult):
    """A score for each combination of values, data set and seed. `tables["points"]` has them all.

    Attributes:
        grid: The values of each varied key.
    """

    study = "sweep"
    drawn_by = "photelm.studies.sweep.page:sweep_page"
    grid: dict[str, list[Any]]

    @property
    def baselines(self) -> dict[str, str]:
        """Those of `BASELINES` that were scored."""
        return {model: title for model, title in BASELINES.items() if self.where(model=model).points}

    @property
    def best(self) -> dict[str, dict[str, Any]]:
        """By data set, the settings with the least validation loss. Choosing by the test score would flatter it."""
        best = {}
        for facts in self.data:
            losses: dict[str, list[float]] = {}
            for point in self.where(data=facts.name, model="optical").points:
                loss = point.score.validation_loss if point.score else None
                settings = {key: point.labels[key] for key in self.grid}
                losses.setdefault(repr(settings), []).append(math.inf if loss is None else loss)
            candidates = combinations(self.grid)
            means = [np.mean(losses.get(repr(settings), math.inf)) for settings in candidates]
            best[facts.name] = candidates[np.argmin(means)]
        return best

    def findings(self) -> dict[str, Any]:
        metrics, best = {}, self.best
        for name, settings in best.items():
            chosen = self.where(data=name, model="optical", **settings)
            prefix = f"{name}/" if len(best) > 1 else ""
            if chosen.points:
                metrics[prefix + chosen.metric] = chosen.mean_and_deviation()[0]
        return {"metrics": metrics, "grid": self.grid, "best": best, **super().findings()}


def combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every way to give each key one of its values."""
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
