"""The result of `run` and of `fit`."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from photelm.common.files import write_text
from photelm.common.types import Array, Columns
from photelm.data.source import Source
from photelm.evaluation import DataFacts, Score
from photelm.evaluation.metrics import recalls
from photelm.evaluation.paired import Pair
from photelm.evaluation.sources import BASELINE_TITLES
from photelm.model import FeatureMap, Model
from photelm.model.excerpt import Excerpt
from photelm.model.ledger import Ledger
from photelm.rig import Rig
from photelm.rig.exports import write_exports
from photelm.studies.results import Result
from photelm.studies.run.networks import EQUAL_COST, Network, matching_operations
from photelm.studies.run.reconstruction import Reconstruction
from photelm.studies.run.trained import Training


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RunResult(Result):
    """A trained model, and how it did on samples that it had not seen.

    Attributes:
        model: The encoding, the built rig and the readout.
        rig: If the features were simulated, the rig as it was given or trained. With `seed` it gives the model's.
        rig_file: The stem of the file that the rig came from, if it did.
        data: What is known about the data.
        seed: It fixed the split, the rig's random parts and the noise.
        n_train: The number of samples that the model was trained on.
        test_rows: (test samples,) their row numbers in the data.
        truth: (test samples,) their targets, or (test samples, targets). A reconstruction keeps none.
        predicted: Likewise, the predictions.
        score: Of those predictions.
        baselines: The scores of readouts without optics, by name.
        repeats: The score for each seed, starting with the model's own.
        folds: The score of each fold, if the data was cross-validated.
        excerpt: Some of the samples, if the data is public or the user asked to keep them.
        excerpt_rows: The row numbers of the samples that `diagnose` looks at, and which of them were tested.
        source: Where the data lies, if it came from files.
        saturated: The share of saturated pixels in a recording.
        training: What is known about the trained optics, if it was trained.
        reconstruction: If the targets were images, each one's scores and perhaps a few of them.
        seconds: How long the study took.
        predictions: As `predicted`, for each of the baselines.
        pairs: The paired test of every two methods. The optics goes by "optical".
        networks: The size and the shape of those baselines that are digital networks.
    """

    study = "run"
    drawn_by = "photelm.studies.run.page:run_page"
    told_by = "photelm.studies.run.methods:run_methods"
    model: Model
    rig: Rig | None = None
    rig_file: str = ""
    data: DataFacts
    seed: int
    n_train: int
    test_rows: Array
    truth: Array
    predicted: Array
    score: Score
    baselines: dict[str, Score]
    repeats: dict[int, Score]
    folds: list[Score]
    excerpt: Excerpt | None
    excerpt_rows: tuple[Array, Array]
    source: Source | None = None
    saturated: float | None = None
    training: Training | None = None
    reconstruction: Reconstruction | None = None
    seconds: float
    predictions: dict[str, Array] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)
    networks: dict[str, Network] = field(default_factory=dict)

    @cached_property
    def cost(self) -> Ledger:
        """Of one sample: its photons, conversions, digital operations, seconds and joules."""
        recorded = self.model.recorded_with
        return Ledger.of(self.model, recorded.rig if recorded else None)

    def title_of(self, baseline: str) -> str:
        """A baseline in words.

        Args:
            baseline: A key of `baselines`.
        """
        if baseline not in self.networks:
            return BASELINE_TITLES[baseline]
        size = f"{self.networks[baseline].operations:,} multiply-adds"
        return f"Network of equal cost, {size}" if baseline == EQUAL_COST else f"Network, {size}"

    @property
    def verdict(self) -> str:
        """How large a digital network must be to match the optics, in words; empty without `--rivals`."""
        if not self.networks:
            return ""
        bound, size = matching_operations(self.networks, self.baselines, self.score)
        times = size / self.cost.operations_to_read
        level = {pair.second for pair in self.pairs if pair.first == "optical" and pair.p > 0.05}
        least = min((own.operations for name, own in self.networks.items() if name in level), default=size)
        doubt = f" The test set is too small to tell the optics from one of {least:,}." if least < size / 2 else ""
        return (
            f"A digital network needs {bound} {float(f'{size:.2g}'):,.0f} multiply-adds to match the optics, which is "
            f"{float(f'{times:.2g}'):,g} times the {self.cost.operations_to_read:,} operations behind the detectors."
            f"{doubt}"
        )

    @property
    def task(self) -> str:
        """One of "classification", "regression" and "reconstruction"."""
        if self.reconstruction is not None:
            return "reconstruction"
        return "regression" if self.model.readout.classes is None else "classification"

    @property
    def described_rig(self) -> Rig | None:
        """The rig that was simulated or recorded on; None for plain frames."""
        recorded = self.model.recorded_with
        return self.rig or (recorded.described_rig if recorded else None)

    @property
    def folder_name(self) -> str:
        stem = Path(self.data.name).stem
        return f"{stem}-{self.rig_file or Path(self.rig.name).name}" if self.rig else f"fit-{stem}"

    def findings(self) -> dict[str, Any]:
        readout = self.model.readout
        return {
            "simulated": self.model.front.simulated,
            "data": asdict(self.data),
            "task": self.task,
            "n_train": self.n_train,
            "n_test": len(self.truth),
            "n_features": len(readout.weights),
            "metrics": self.score.values,
            "recall": recalls(self.truth, self.predicted) if self.task == "classification" else None,
            "confidence_intervals": {"level": 0.95, **self.score.intervals},
            "baselines": {
                name: {**score.values, "confidence_intervals": score.intervals}
                | (asdict(self.networks[name]) if name in self.networks else {})
                for name, score in self.baselines.items()
            },
            "repeats": self._over_seeds() if len(self.repeats) > 1 else None,
            "folds": [fold.values for fold in self.folds] or None,
            "cost": self.cost.to_dict(),
            "pairs": [asdict(pair) for pair in self.pairs],
            "matching_network": self._matching(),
            "readout": {
                "kind": readout.kind,
                "penalty": readout.penalty,
                "scaling": readout.scaling,
                "class_weights": readout.class_weights,
            },
            **self._light(),
            **self._trained(),
            "rig": self.described_rig.to_dict() if self.described_rig else None,
            "seed": self.seed,
            "seconds": round(self.seconds, 2),
        }

    def columns(self) -> dict[str, Columns]:
        scores = {"optical": self.score, **self.baselines}
        table: Columns = {"readout": list(scores)}
        for metric in reversed(self.score.values):
            table[metric] = [score.values[metric] for score in scores.values()]
            for end, name in enumerate(("low", "high")):
                table[f"{metric}_{name}"] = [score.intervals[metric][end] for score in scores.values()]
        if self.reconstruction is not None:
            return {"scores": table, "test-images": {"sample": self.test_rows, **self.reconstruction.scores}}
        predictions = named_columns("truth", self.truth) | named_columns("prediction", self.predicted)
        tables = {"scores": table, "test-predictions": {"sample": self.test_rows, **predictions}}
        if self.pairs:
            tables["baseline-predictions"] = {"sample": self.test_rows}
            for name, own in self.predictions.items():
                tables["baseline-predictions"] |= named_columns(name, own)
            tables["pairs"] = {key: [vars(pair)[key] for pair in self.pairs] for key in vars(self.pairs[0])}
        return tables

    def write_extras(self, folder: Path) -> None:
        if self.rig is not None:
            self.rig.save(folder / "rig.toml")
            write_exports(folder, self.model.feature_map.rig.exports())
        elif self.described_rig is not None:  # a recording names the rig's files, and does not have them
            if self.described_rig.arrays:
                self.described_rig.arrays.save(folder)
            write_text(folder / "rig.toml", self.described_rig.to_toml())

    def placed_in(self, folder: Path) -> Self:
        return replace(self, source=self.source and self.source.relative_to(folder))

    def taken_from(self, folder: Path) -> Self:
        return replace(self, source=self.source and self.source.starting_at(folder))

    def _light(self) -> dict[str, Any]:
        front = self.model.front
        if not isinstance(front, FeatureMap):
            frames = {"pixels": front.pixels, "first_pixel": front.positions[0], "binning": front.binning}
            return {"frames": frames, "exposure": front.exposure, "saturated": self.saturated}
        assert front.lighting is not None
        return {
            "encoding": {"kind": front.encoding.kind, "cells": front.encoding.cells},
            "exposure": front.exposure,
            "saturated": front.lighting.saturated,
            "light_budget": front.lighting.budget,
        }

    def _matching(self) -> dict[str, Any] | None:
        if not self.networks:
            return None
        bound, size = matching_operations(self.networks, self.baselines, self.score)
        return {"bound": bound, "operations": round(size), "sentence": self.verdict}

    def _trained(self) -> dict[str, Any]:
        if self.training is None:
            return {}
        numbers = {key: value for key, value in asdict(self.training).items() if key not in ("masks", "group_light")}
        return {"training": numbers | {"misalignment_loss": self.training.misalignment_loss}}

    def _over_seeds(self) -> dict[str, Any]:
        values = {metric: [score.values[metric] for score in self.repeats.values()] for metric in self.score.values}
        return {
            "seeds": list(self.repeats),
            "metrics": values,
            "mean": {metric: float(np.mean(numbers)) for metric, numbers in values.items()},
            "std": {metric: float(np.std(numbers, ddof=1)) for metric, numbers in values.items()},
        }


def named_columns(name: str, values: Array) -> Columns:
    """A vector under `name`, or the columns of a matrix as `name`, `name_2` and so on.

    Args:
        values: (rows,) or (rows, columns).
    """
    columns = values.reshape(len(values), -1).T
    return {name if number == 1 else f"{name}_{number}": column for number, column in enumerate(columns, start=1)}
