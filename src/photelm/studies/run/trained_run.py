"""The part of `run` that trains the optics. It needs PyTorch."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from photelm.common.types import Progress
from photelm.evaluation import FeatureSource, Inputs, Problem
from photelm.evaluation.sources import ReadoutKind
from photelm.model import FeatureMap
from photelm.rig import Rig
from photelm.studies.run.comparison import Contenders
from photelm.studies.run.result import RunResult
from photelm.studies.run.trained import examine
from photelm.training.digital_network import digital_network
from photelm.training.optics import TrainedOptics, forget, train_optics


class TrainedRun:
    """Trains the optics anew for every fold and seed, and remembers the training that gives the model.

    Args:
        epochs: The most passes over the training samples; None for the default.
    """

    def __init__(self, rig: Rig, seed: int, epochs: int | None, readout: ReadoutKind, progress: Progress) -> None:
        self._rig, self._seed, self._epochs, self._progress = rig, seed, epochs, progress
        self._readout = readout
        self._checkpoints: list[Path] = []
        self._last: tuple[TrainedOptics, Problem, Inputs]

    def contenders(
        self,
        fixed: Contenders,
        simulated: Callable[[int, Rig], tuple[FeatureMap, FeatureSource]],
        problem: Problem,
        inputs: Inputs,
    ) -> Contenders:
        """Trained optics in place of the fixed one, with two more baselines.

        Args:
            simulated: Takes a seed and a rig, and gives its optics and features.
        """

        def train(seed: int) -> TrainedOptics:
            return train_optics(
                self._rig, problem, inputs, seed, self._epochs, self._checkpoints, self._progress, self._readout
            )

        def optical(seed: int) -> tuple[FeatureMap, FeatureSource]:
            trained = first if seed == self._seed else train(seed)
            optics, source = simulated(seed, trained.rig)
            return optics, replace(source, unseen=trained.descent.held_out) if trained.descent.has_helped else source

        first = train(self._seed)
        self._last = first, problem, inputs
        baselines = dict(fixed.baselines)
        if len(problem.split.test):
            baselines["untrained"] = simulated(self._seed, self._rig)[1]
            width = self._rig.camera.n_features
            baselines["digital_network"] = digital_network(
                problem, inputs, width, first.epochs, self._seed, self._progress
            )
        return replace(fixed, optical=optical, baselines=baselines)

    def finished(self, result: RunResult) -> RunResult:
        """The result with the trained rig, and with what that tolerates."""
        started, (trained, problem, inputs) = perf_counter(), self._last
        training = examine(trained, result.model, problem, inputs, self._progress)
        forget(self._checkpoints)
        notes = list(result.data.notes)
        if training.resumed_at:
            notes.append(f"An interrupted training was resumed at epoch {training.resumed_at:.3g}.")
        if not trained.descent.has_helped:
            notes.append("Training did not help on the validation samples, so the optics stays as it was.")
        return replace(
            result,
            rig=trained.rig,
            training=training,
            data=replace(result.data, notes=tuple(notes)),
            seconds=result.seconds + perf_counter() - started,
        )
