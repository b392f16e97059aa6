"""How long a readout stays good while its rig drifts, and what training over several states buys."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Progress
from photelm.data.loading import load
from photelm.data.roles import Roles
from photelm.diagnostics.geometry import correlation
from photelm.evaluation import Evaluation, FeatureSource, Inputs, evaluate, pose_problems, sources
from photelm.evaluation.scoring import check_training
from photelm.studies.arguments import Data, RigSource, Settings, grid_of, rig_of, takes_roles
from photelm.studies.drift.result import DriftResult
from photelm.studies.options import RigOptions, SampleOptions, WorkOptions

_DEALT_AT_ONCE = 2000
_CORRELATED_FRAMES = 64


@takes_roles()
@shares_options(RigOptions, SampleOptions, WorkOptions)
def drift(
    data: Data,
    rig: RigSource = "fiber",
    *,
    vary: str | Mapping[str, Sequence[Any]],
    train: str | Sequence[Any] | None = None,
    samples: int | None = None,
    n_features: int | None = None,
    settings: Settings = (),
    seed: int = 0,
    progress: Progress | None = None,
    **roles: Any,
) -> DriftResult:
    """Train in one state of a rig, or in several, and test as it drifts.

    The rig's random parts and its exposure stay as they are in the first state. Both readouts get equally many frames.

    Args:
        data: A table, an array file, a folder or a named set. In Python whatever `run` takes.
        vary: What drifts and its states, such as fiber.warming=0,1,2. In Python also {"fiber.warming": [0, 1, 2]}.
        train: The states to train over, such as 0,2; by default every other one. In Python also a list.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        Both readouts' scores and the speckle's correlation, in each state.
    """
    progress = progress or ProgressBar()
    key, states, trained_states = _states(vary, train)
    bench = rig_of(rig, n_features, settings)
    dataset = load(data, Roles(**roles))
    bench = bench.suited_to(dataset.samples)
    rigs = {repr(state): bench.with_settings({key: state}) for state in (*states, *trained_states)}
    problem = pose_problems(dataset, seed, rigs=[bench])[0].shrunk(samples)
    check_training(problem, bench.camera.n_features)
    inputs = Inputs.fit(problem, seed, bench.slm.most_cells, progress=progress, color=bench.slm.color)

    first = inputs.optics(rigs[repr(states[0])], seed)
    optics = {repr(states[0]): first}
    for name, drifted in list(rigs.items())[1:]:
        progress("Building each state", len(optics), len(rigs))
        optics[name] = inputs.optics(drifted, seed).at(drifted.camera.exposure or first.exposure)
        if optics[name].rig.arrays != first.rig.arrays:
            raise PhotelmError(
                f"{key} makes another rig, not a drifted one. Use `sweep`, or a field such as fiber.warming."
            )
    features = {name: sources.simulated(inputs, built) for name, built in optics.items()}
    one = evaluate(problem, features[repr(states[0])], progress, "One state")
    dealt = _dealt_among([features[repr(state)] for state in trained_states])
    several = evaluate(problem, dealt, progress, "Several states")

    patterns = inputs.encoding.patterns(inputs.values(problem.split.test[:_CORRELATED_FRAMES]))
    undisturbed = _speckle(first.simulator.optics(patterns))
    correlations, one_state, several_states = [], [], []
    for done, name in enumerate(map(repr, states)):
        progress("Testing", done, len(states))
        correlations.append(correlation(undisturbed, _speckle(optics[name].simulator.optics(patterns))))
        one_state.append(Evaluation.of(one.readout, problem, features[name]).score)
        several_states.append(Evaluation.of(several.readout, problem, features[name]).score)
    return DriftResult(
        data=problem.facts(),
        rig=bench,
        seed=seed,
        key=key,
        states=states,
        trained_states=trained_states,
        correlations=correlations,
        one_state=one_state,
        several_states=several_states,
    )


def _states(
    vary: str | Mapping[str, Sequence[Any]], train: str | Sequence[Any] | None
) -> tuple[str, list[Any], list[Any]]:
    grid = grid_of(vary)
    if len(grid) != 1:
        raise PhotelmError(f"drift varies one field, not {len(grid)}. Use `sweep` for a grid.")
    ((key, states),) = grid.items()
    if len(states) < 2:
        raise PhotelmError(f"drift needs at least two values of {key}. The first is the state at training.")
    given = grid_of(f"{key}={train}" if isinstance(train, str) else {key: [] if train is None else train})[key]
    return key, states, given or [*states[:-1:2], states[-1]]


def _dealt_among(states: Sequence[FeatureSource]) -> FeatureSource:
    """Each sample is seen in just one of the states, and they take turns at random."""

    def stream(rows: Array) -> Iterator[Array]:
        for block in np.array_split(rows, math.ceil(len(rows) / _DEALT_AT_ONCE)):
            features = np.empty((len(block), states[0].n_features), np.float32)
            turns = np.random.default_rng(block[0]).permutation(len(block)) % len(states)
            for turn in np.unique(turns):
                features[turns == turn] = np.concatenate(list(states[turn].stream(block[turns == turn])))
            yield features

    return replace(states[0], stream=stream)


def _speckle(frames: Array) -> Array:
    """What differs between the frames, as one vector."""
    return np.ravel(frames - frames.mean(axis=0, dtype=float))
