"""How long a readout stays good while its rig drifts, and what training over several states buys."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.diagnostics.geometry import correlation
from photelm.evaluation.metrics import Score
from photelm.model.training import check_training_memory
from photelm.rig import Rig
from photelm.studies.sweep.points import Problem
from photelm.studies.trial import score_rows


@dataclass(frozen=True, eq=False)
class Drift:
    """For each of the `states` of the field `key`: how like the first its speckle is, and two readouts' scores."""

    name: str
    rig: Rig
    key: str
    states: Sequence[Any]
    trained_states: Sequence[Any]
    correlations: list[float]
    single: list[Score]
    """Of the readout trained in the first state."""
    several: list[Score]
    """Of the readout whose training samples were dealt among `trained_states`."""

    def good_until(self, scores: list[Score]) -> Any:
        """The last state before a score falls out of the 95% interval of the undisturbed one, if any state is in it."""
        metric = self.single[0].metric
        low, high = self.single[0].intervals[metric]
        good = [score.value >= low if metric.endswith("accuracy") else score.value <= high for score in scores]
        count = [*good, False].index(False)
        return self.states[count - 1] if count else None


def drift(
    dataset: Dataset,
    rig: Rig,
    key: str,
    states: Sequence[Any],
    trained_states: Sequence[Any] | None = None,
    *,
    seed: int = 0,
    samples: int | None = None,
    progress: Progress = no_progress,
) -> Drift:
    """Test one specimen of `rig` at each value in `states` of the field `key`, with its exposure frozen.

    By default, the readout for several states sees every other one. It gets no more frames than the first.
    """
    trained_states = trained_states or [*states[:-1:2], states[-1]]
    if len(states) < 2:
        raise PhotelmError(f"drift needs at least two values of {key}. The first is the state at training.")
    rigs = {repr(state): rig.with_settings({key: state}) for state in (*states, *trained_states)}
    problem = Problem.of(dataset, seed, samples, cells=rig.slm.most_cells)
    trial, inputs = replace(problem.trial, progress=progress), problem.inputs
    check_training_memory(rig.camera.n_features, trial.dataset.targets[trial.split.train], trial.classes)
    first = inputs.optics(rigs[repr(states[0])], seed)
    optics = {repr(states[0]): first}
    for name, own in list(rigs.items())[1:]:
        progress("Building each state", len(optics), len(rigs))
        optics[name] = inputs.optics(own, seed).at(own.camera.exposure or first.exposure)
        if optics[name].rig.arrays != first.rig.arrays:
            raise PhotelmError(
                f"{key} makes another rig, not a drifted one. Use `sweep`, or a field such as fiber.warming."
            )

    def dealt(rows: Array) -> Iterator[Array]:
        for block in np.array_split(rows, -(-len(rows) // 2000)):
            features = np.empty((len(block), rig.camera.n_features), np.float32)
            turns = np.random.default_rng(block[0]).permutation(len(block)) % len(trained_states)
            for turn in np.unique(turns):
                own_optics = optics[repr(trained_states[turn])]
                features[turns == turn] = np.concatenate(list(inputs.through(own_optics)(block[turns == turn])))
            yield features

    readouts = trial.fit(inputs.through(first), "One state", "sqrt"), trial.fit(dealt, "Several states", "sqrt")
    correlations: list[float] = []
    scores: tuple[list[Score], list[Score]] = ([], [])
    shown = inputs.encoding.patterns(inputs.values(trial.split.test[:64]))
    for state in states:
        progress("Testing", len(correlations), len(states))
        before, after = (own.simulator.optics(shown).astype(float) for own in (first, optics[repr(state)]))
        correlations.append(correlation((before - before.mean(axis=0)).ravel(), (after - after.mean(axis=0)).ravel()))
        blocks = inputs.through(optics[repr(state)])(trial.split.test)
        outputs = zip(*([readout.scores(block) for readout in readouts] for block in blocks), strict=True)
        for readout, output, own_scores in zip(readouts, outputs, scores, strict=True):
            own_scores.append(score_rows(trial.dataset, trial.split.test, readout.decide(np.concatenate(output))))
    return Drift(dataset.name, rig, key, states, trained_states, correlations, *scores)
