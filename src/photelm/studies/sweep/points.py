"""One point of a sweep, and how the points that share their optics are scored together."""

import hashlib
import json
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES
from photelm.common.samples import spread_rows
from photelm.common.types import Array
from photelm.common.versions import versions
from photelm.data import Dataset
from photelm.evaluation.copies import kept_in_memory
from photelm.evaluation.inputs import Inputs
from photelm.evaluation.splits import Split, split_dataset
from photelm.model import FeatureMap
from photelm.model.training import check_training_memory
from photelm.readout import Readout, Scaling
from photelm.rig import Rig
from photelm.studies.trial import Stream, Trial, score_rows

Outcome = dict[str, Any]
"""Scores and facts of one point, ready for JSON; or its `error`."""

_LARGEST_KEPT_LIGHT = 4e9  # bytes on disk


@dataclass(frozen=True, eq=False)
class Problem:
    """One split of a data set, encoded."""

    trial: Trial
    inputs: Inputs

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        seed: int = 0,
        samples: int | None = None,
        split: Split | None = None,
        cells: int | None = None,
    ) -> Self:
        """With `samples`, training and test sets shrink alike until they hold that many together."""
        dataset = replace(dataset, samples=kept_in_memory(dataset.samples))
        split = split or split_dataset(dataset, seed)[0]
        if samples is not None and samples < 10:
            raise PhotelmError(f"{samples} samples are too few to train and test on. Ask for at least 10.")
        share = min(1, (samples or math.inf) / (len(split.train) + len(split.test)))
        train, test = (
            rows[spread_rows(len(rows), max(1, round(share * len(rows))))] for rows in (split.train, split.test)
        )
        trial = Trial(replace(dataset, task=dataset.resolve_task()[0]), replace(split, train=train, test=test))
        return cls(trial, Inputs.fit(trial, seed, cells))

    @property
    def name(self) -> str:
        return self.trial.dataset.name

    @cached_property
    def rows(self) -> Array:
        return np.union1d(self.trial.split.train, self.trial.split.test)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything in the data that a score depends on."""
        dataset, split = self.trial.dataset, self.trial.split
        digest = hashlib.sha256(f"{dataset.task} {len(split.train)}".encode())
        groups = np.zeros(0) if dataset.groups is None else dataset.groups
        for part in (split.train, split.test, dataset.targets, groups, self.inputs.encoding.layout):
            digest.update(part.tobytes())
        for block in self.inputs.raw(self.rows):
            digest.update(block.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Point:
    """Without a `rig`, the linear baseline. `labels` are its columns in a table; `error` says why it has no rig."""

    problem: Problem
    rig: Rig | None
    seed: int = 0
    labels: dict[str, Any] = field(default_factory=dict)
    penalty: float | None = None
    scaling: Scaling = "sqrt"
    detailed: bool = False
    """Whether the outcome also holds the confusion matrix and the size of each feature's weights."""
    error: str | None = None
    baseline: str = "linear"
    """Without a rig: "linear", or "cos_sin" for a ridge on the cosine and sine of the phases."""

    @cached_property
    def key(self) -> str:
        """Equal for points that must have the same outcome."""
        rig = self.rig and self.rig.to_dict() | {"name": "", "description": ""}
        files = (
            [hashlib.sha256(file.read_bytes()).hexdigest() for file in self.rig.files() if file.is_file()]
            if self.rig
            else []
        )
        facts = [self.problem.fingerprint, rig, files, self.seed, self.penalty, self.scaling, self.detailed, self.error]
        facts += [] if self.baseline == "linear" else [self.baseline]
        return hashlib.sha256(json.dumps([*facts, versions()["photelm"]]).encode()).hexdigest()[:24]


def score_together(points: Sequence[Point]) -> Iterator[tuple[str, Outcome]]:
    """Keys and outcomes. The optics is compiled once, and the light of each problem is propagated once."""
    optics = None
    for problem in dict.fromkeys(point.problem for point in points):
        own = [point for point in points if point.problem is problem]
        with ExitStack() as cleanup:
            light = None
            for point in own:
                started = time.perf_counter()
                try:
                    if point.error:
                        raise PhotelmError(point.error)
                    if point.rig is None:
                        digital = problem.inputs.raw if point.baseline == "linear" else problem.inputs.cos_sin()
                        outcome = _outcome(point, *problem.trial.fit_and_predict(digital, ""))
                    else:
                        trial = problem.trial
                        check_training_memory(
                            point.rig.camera.n_features, trial.dataset.targets[trial.split.train], trial.classes
                        )
                        optics = problem.inputs.optics(point.rig, point.seed, like=optics)
                        if light is None and len(own) > 1:
                            light = _propagated(problem, optics, cleanup)
                        stream: Stream = (
                            problem.inputs.through(optics)
                            if light is None
                            else partial(_detected, problem, optics, light)
                        )
                        outcome = _outcome(point, *trial.fit_and_predict(stream, "", point.scaling, point.penalty))
                        outcome |= _light_facts(optics)
                except Exception as failure:  # whatever went wrong, the other points must go on
                    outcome = {"error": str(failure) if isinstance(failure, PhotelmError) else repr(failure)}
                yield point.key, outcome | {"seconds": round(time.perf_counter() - started, 2)}


def _propagated(problem: Problem, optics: FeatureMap, cleanup: ExitStack) -> Array | None:
    """The light of every sample on the sensor, in a scratch file, unless that would be too large."""
    shape = (len(problem.rows), *optics.rig.camera.pixels)
    if 4 * math.prod(shape) > _LARGEST_KEPT_LIGHT:
        return None
    file = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    kind = problem.inputs.values(problem.rows[:1]).dtype
    for values in problem.inputs.raw(problem.rows, math.prod(shape[1:])):
        file.write(optics.simulator.optics(optics.encoding.patterns(values.view(kind))).data)
    file.flush()
    return np.memmap(file, np.float32, "r", shape=shape)


def _detected(problem: Problem, optics: FeatureMap, light: Array, rows: Array) -> Iterator[Array]:
    size = max(1, BLOCK_VALUES // light[0].size)
    for block in (rows[start : start + size] for start in range(0, len(rows), size)):
        yield optics.simulator.features_from(light[np.searchsorted(problem.rows, block)], block)


def _outcome(point: Point, readout: Readout, predicted: Array) -> Outcome:
    dataset, split = point.problem.trial.dataset, point.problem.trial.split
    score = score_rows(dataset, split.test, predicted, split.ties)
    low, high = score.intervals[score.metric]
    outcome = {"metric": score.metric, "test": score.value, "test_low": low, "test_high": high}
    if readout.validation is not None:
        best = readout.validation.losses.argmin()
        outcome["validation_loss"] = float(readout.validation.losses[best])
        if readout.validation.accuracies is not None:
            outcome["validation_accuracy"] = float(readout.validation.accuracies[best])
    outcome |= {"chosen_penalty": readout.penalty, "n_train": len(split.train), "n_test": len(split.test)}
    if point.detailed:
        sizes = np.sqrt(np.mean(readout.weights**2, axis=1))
        outcome["details"] = {"predicted": predicted.tolist(), "weight_sizes": sizes.tolist()}
    return outcome | {"n_features": len(readout.weights)}


def _light_facts(optics: FeatureMap) -> Outcome:
    assert optics.lighting is not None
    lighting = optics.lighting
    return {"exposure": optics.exposure, "saturated": lighting.saturated, "light_on_camera": lighting.budget["camera"]}
