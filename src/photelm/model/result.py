"""The outcome of training and testing a model."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.archive import save_archive
from photelm.common.files import write_columns, write_json, write_text
from photelm.common.names import listed
from photelm.common.types import Array
from photelm.data.source import Source
from photelm.model import excerpt
from photelm.model.feature_map import FeatureMap
from photelm.model.metrics import Score, recalls, show
from photelm.model.model import FILE_NAME, Model
from photelm.optics import FanOut

FORMAT = 1
SOURCE = "source.npz"
_PUPIL = "pupil.npz"
FILES = (FILE_NAME, excerpt.FILE_NAME, "rig.toml", "test-predictions.csv", "result.json", _PUPIL)
_BASELINE_TITLES = {
    "constant": "Constant guess",
    "linear": "Linear baseline",
    "cos_sin": "Ridge on cos and sin",
    "random_features": "Digital random features",
}


@dataclass(frozen=True, eq=False)
class Result:
    """A model, its scores on the test samples, and all that is needed to make them again."""

    model: Model
    data: dict[str, Any]
    """Name, credit, split and notes of the data."""
    n_train: int
    test_rows: Array
    truth: Array
    predicted: Array
    score: Score
    baselines: dict[str, Score]
    repeats: dict[int, Score]
    """The score for each seed, starting with the model's own."""
    folds: list[Score]
    """The score of each fold, if the data was cross-validated."""
    excerpt: excerpt.Excerpt | None
    """Some of the samples, if the data is public or the user asked to keep them."""
    excerpt_rows: tuple[Array, Array]
    """The row numbers of the samples that `diagnose` looks at, and which of them were tested."""
    seconds: float
    source: Source | None = None
    """Where the data lies, if it came from files."""

    @property
    def task(self) -> str:
        return "regression" if self.model.readout.classes is None else "classification"

    @property
    def title(self) -> str:
        front, name = self.model.front, self.data["name"]
        if isinstance(front, FeatureMap):
            return f"{name} through {front.rig.name} (simulated)"
        return f"{name} on a virtual bench (simulated)" if front.simulated else f"{name} (measured)"

    @property
    def rig_text(self) -> str:
        """The rig as TOML, if it is known."""
        front = self.model.front
        return front.rig.to_toml() if isinstance(front, FeatureMap) else str(self.data.get("rig", ""))

    def headline(self) -> str:
        metric, tested = self.score.metric, len(self.truth)
        sizes = (
            f"{tested:,} samples in {len(self.folds)} folds"
            if self.folds
            else f"{self.n_train:,} training and {tested:,} test samples"
        )
        return (
            f"{self.title}: {sizes}, {len(self.model.readout.weights):,} features. "
            f"Test {metric.replace('_', ' ') if metric.endswith('accuracy') else metric.upper()}, with 95% intervals:"
        )

    def light_line(self) -> str:
        """Empty if nothing is known about the light."""
        facts = self._front_facts()
        parts = (
            [f"{100 * facts['light_budget']['camera']:.3g}% of the laser's power on the camera"]
            if "light_budget" in facts
            else []
        )
        if facts["exposure"]:
            parts += [f"{1e3 * facts['exposure']:.3g} ms exposure", f"{facts['saturated']:.1%} of pixels saturated"]
        return ", ".join(parts)

    def _front_facts(self) -> dict[str, Any]:
        front = self.model.front
        if not isinstance(front, FeatureMap):
            frames = {"pixels": front.pixels, "first_pixel": front.positions[0], "binning": front.binning}
            return {"frames": frames, "exposure": front.exposure, "saturated": self.data.get("saturated")}
        assert front.lighting is not None
        return {
            "encoding": {"kind": front.encoding.kind, "cells": front.encoding.cells},
            "exposure": front.exposure,
            "saturated": front.lighting.saturated,
            "light_budget": front.lighting.budget,
            "rig": front.rig.to_dict(),
        }

    def score_lines(self) -> list[tuple[str, str]]:
        """What to tell a reader: titles, each with a score and its spread."""
        lines = [("Optical readout", self.score.describe())]
        if len(self.repeats) > 1:
            mean, deviation = (
                show(self.score.metric, self._over_seeds()[k][self.score.metric]) for k in ("mean", "std")
            )
            lines.append((f"Mean of {len(self.repeats)} seeds", f"{mean} (standard deviation {deviation})"))
        if self.folds:
            lines.append(("By fold", ", ".join(show(fold.metric, fold.value) for fold in self.folds)))
        sign = 1 if self.task == "classification" else -1
        for name, score in self.baselines.items():
            verdict = ", better than the optics" if sign * (score.value - self.score.value) > 0 else ""
            lines.append((_BASELINE_TITLES[name], score.describe() + verdict))
        if self.score.metric == "balanced_accuracy":
            constant = show("accuracy", self.baselines["constant"].values["accuracy"])
            lines.append(("Plain accuracy", f"{self.score.describe('accuracy')}; the constant guess has {constant}"))
            by_class = sorted(recalls(self.truth, self.predicted).items(), key=lambda pair: pair[1])
            lines.append(("Recall per class", listed(f"{label} {share:.1%}" for label, share in by_class)))
        return lines

    def summary(self) -> dict[str, Any]:
        """The content of result.json."""
        readout = self.model.readout
        return {
            "format": FORMAT,
            "simulated": self.model.front.simulated,
            "data": self.data,
            "task": self.task,
            "n_train": self.n_train,
            "n_test": len(self.truth),
            "n_features": len(readout.weights),
            "metrics": self.score.values,
            "recall": recalls(self.truth, self.predicted) if self.task == "classification" else None,
            "confidence_intervals": {"level": 0.95, **self.score.intervals},
            "baselines": {
                name: {**score.values, "confidence_intervals": score.intervals}
                for name, score in self.baselines.items()
            },
            "repeats": self._over_seeds() if len(self.repeats) > 1 else None,
            "folds": [fold.values for fold in self.folds] or None,
            "readout": {"penalty": readout.penalty, "scaling": readout.scaling, "class_weights": readout.class_weights},
            **self._front_facts(),
            "seed": next(iter(self.repeats)),
            "versions": versions(),
            "seconds": round(self.seconds, 2),
        }

    def save(self, folder: Path) -> None:
        """Write the model, the excerpt, the rig, the test predictions and result.json."""
        model_file, excerpt_file, rig_file, predictions_file, summary_file, _ = (folder / name for name in FILES)
        self.model.save(model_file)
        if isinstance(self.model.front, FeatureMap):
            _save_pupil(self.model.front, folder / _PUPIL)
        if self.excerpt is not None:
            self.excerpt.save(excerpt_file)
        if self.source is not None:
            save_archive(folder / SOURCE, {"format": FORMAT, "source": vars(self.source), "rows": self.excerpt_rows})
        if isinstance(self.model.front, FeatureMap):
            self.model.front.rig.save(rig_file)
        elif self.rig_text:
            write_text(rig_file, self.rig_text)
        table = {
            "sample": self.test_rows,
            **named_columns("truth", self.truth),
            **named_columns("prediction", self.predicted),
        }
        write_columns(predictions_file, table)
        write_json(summary_file, self.summary())

    def _over_seeds(self) -> dict[str, Any]:
        values = {metric: [score.values[metric] for score in self.repeats.values()] for metric in self.score.values}
        return {
            "seeds": list(self.repeats),
            "metrics": values,
            "mean": {metric: float(np.mean(numbers)) for metric, numbers in values.items()},
            "std": {metric: float(np.std(numbers, ddof=1)) for metric, numbers in values.items()},
        }


def _save_pupil(optics: FeatureMap, path: Path) -> None:
    """The mask of a fan-out, if the rig has one, sampled finely enough to be made."""
    rig = optics.rig
    for element in rig.elements:
        if isinstance(element, FanOut) and rig.slm.macropixel:
            specimen, group = optics.realization.specimen(element.name), rig.slm.macropixel
            mask = element.pupil(specimen, (rig.slm.active_area[0] // group, rig.slm.active_area[1] // group), 2)
            period = rig.laser.wavelength * element.focal_length / (group * rig.slm.pixel_pitch)
            np.savez(path, format=1, transmission=mask.astype(np.complex64), period=period, kernels=specimen["kernels"])


def named_columns(name: str, values: Array) -> dict[str, Array]:
    """A vector under `name`; the columns of a matrix as `name`, `name_2` and so on."""
    columns = values.reshape(len(values), -1).T
    return {name if number == 1 else f"{name}_{number}": column for number, column in enumerate(columns, start=1)}


def versions() -> dict[str, str]:
    packages = ("photelm", "numpy", "scipy", "scikit-learn")
    return {"python": platform.python_version()} | {package: version(package) for package in packages}
