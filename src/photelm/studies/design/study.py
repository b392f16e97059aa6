"""Search for the rig that suits a data set."""

import json
import math
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import spread_rows
from photelm.common.types import Progress, no_progress
from photelm.data import Dataset
from photelm.model import FeatureMap
from photelm.model.training import check_training_memory
from photelm.rig import Rig
from photelm.studies.design.journal import open_study
from photelm.studies.design.spaces import Space, Span, field_value
from photelm.studies.run.result import Result
from photelm.studies.run.study import run
from photelm.studies.sweep.points import Problem

FORMAT = 1
_RUNGS = (1000, 3500)  # training samples
_FINALISTS = 3
ERROR = 0.05
"""How wrongly a field is set, to see how the score holds up."""


@dataclass(frozen=True, eq=False)
class Design:
    """Losses are on held-out training samples. Only `result` and `default` have seen the test set."""

    rig: Rig
    family: str
    settings: dict[str, Any]
    trials: list[dict[str, Any]]
    importances: dict[str, float]
    loss: float
    tolerances: dict[str, tuple[float, float]]
    """The loss with each field set too low and too high."""
    result: Result
    default: Result
    """Of the first family, as it was given."""
    seconds: float


class _Judge:
    """Validation losses of rigs, on growing shares of the training samples."""

    def __init__(self, problem: Problem, features: int | None, photons: float | None) -> None:
        self._problem, self._features, self._photons = problem, features, photons
        self.sizes = sorted({min(size, len(problem.trial.split.train)) for size in _RUNGS})
        self._last: FeatureMap | None = None

    def optics(self, rig: Rig, seed: int) -> FeatureMap:
        """The rig within the user's limits.

        Fewer photons mean a shorter exposure, and a higher gain to make up for it.
        """
        inputs = self._problem.inputs
        self._last = optics = inputs.optics(rig.with_features(self._features), seed, self._last)
        assert optics.exposure is not None
        laser, camera = optics.rig.laser, optics.rig.camera
        per_second = laser.power * camera.electrons_per_joule(laser.wavelength) / camera.quantum_efficiency
        if self._photons is None or optics.exposure * per_second <= self._photons:
            return optics
        exposure = self._photons / per_second
        full_well = min(camera.full_well, max(camera.max_count, camera.full_well * exposure / optics.exposure))
        return inputs.optics(
            rig.with_features(self._features).with_settings(
                {"camera.exposure": exposure, "camera.full_well": full_well}
            ),
            seed,
            optics,
        )

    def loss(self, optics: FeatureMap, size: int) -> float:
        trial = self._problem.trial
        train = trial.split.train[spread_rows(len(trial.split.train), size)]
        trial = replace(trial, split=replace(trial.split, train=train))
        check_training_memory(optics.rig.camera.n_features, trial.dataset.targets[train], trial.classes)
        validation = trial.fit(self._problem.inputs.through(optics), "", "sqrt").validation
        assert validation is not None
        return float(validation.losses.min())


def design(
    dataset: Dataset,
    rigs: Mapping[str, tuple[Rig, Space]],
    seconds: float,
    journal: Path | None = None,
    *,
    features: int | None = None,
    photons: float | None = None,
    seed: int = 0,
    keep_samples: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Design:
    """Search for the rig with the least validation loss, and then test it.

    Args:
        dataset: The search sees only its training samples.
        rigs: Each family's rig and space, as `families` gives them.
        seconds: The time for the search in all, counting the trials that `journal` already holds.
        journal: An SQLite file that keeps the trials, so that the search can resume.
        features: The number of camera features; by default each rig's own.
        photons: The most photons per frame, at the laser.
        seed: Fixes the split, the rigs' random parts and the search.
        keep_samples: Whether the result may hold some of the samples.
        overwrite: Whether another search in `journal` is dropped, instead of refused.
        progress: Is told how far each stage is.
    """
    if not 0 < seconds < math.inf or (photons is not None and not 1 <= photons < math.inf):
        raise PhotelmError("a search needs a time above 0, and at least one photon per frame.")
    problem = Problem.of(
        dataset, seed, cells=min((rig.slm.most_cells for rig, _ in rigs.values() if rig.slm.most_cells), default=None)
    )
    judge = _Judge(problem, features, photons)
    identity = [
        problem.fingerprint,
        {name: [rig.to_dict(), repr(space)] for name, (rig, space) in rigs.items()},
        features,
        photons,
        seed,
    ]
    with open_study(journal, json.dumps([FORMAT, identity]), overwrite) as study:
        trials = _search(study, rigs, judge, seconds, seed, progress)
        studied = study.trials
    finished = sorted((trial for trial in trials if trial["state"] == "complete"), key=lambda trial: trial["loss"])
    if not finished:
        raise PhotelmError(f"no rig could be built within the limits. The first failure: {trials[0]['error']}")

    # The best of many noisy scores is partly luck, so the finalists are built again from another seed.
    finalists = finished[:_FINALISTS] + [trial for trial in finished[_FINALISTS:] if trial["number"] == 0]
    for done, trial in enumerate(finalists):
        progress("Finalists", done, len(finalists))
        again = judge.optics(rigs[trial["family"]][0].with_settings(trial["settings"]), seed + 1)
        trial["second_loss"] = judge.loss(again, judge.sizes[-1])
    best = min(finalists, key=lambda trial: trial["loss"] + trial["second_loss"])
    base, space = rigs[best["family"]]
    chosen = base.with_settings(best["settings"])
    tolerances: dict[str, tuple[float, float]] = {}
    for key in (key for key, span in space.items() if isinstance(span, Span) and field_value(chosen, key)):
        progress("Tolerances", len(tolerances), len(space))
        low, high = (
            _loss_or_nan(judge, chosen, {key: field_value(chosen, key) * (1 + error)}, seed)
            for error in (-ERROR, ERROR)
        )
        tolerances[key] = low, high

    winner = (
        judge.optics(chosen, seed).rig.without_arrays().with_arrays(chosen.arrays).with_settings({"name": "designed"})
    )
    first = judge.optics(next(iter(rigs.values()))[0], seed).rig
    result = run(dataset, winner, seed, keep_samples=keep_samples, progress=progress)
    default = result if best["number"] == 0 else run(dataset, first, seed, progress=progress)
    spent = sum(trial["seconds"] for trial in trials)
    return Design(
        winner,
        best["family"],
        best["settings"],
        trials,
        _importances(studied, best["family"]),
        best["loss"],
        tolerances,
        result,
        default,
        spent,
    )


def _search(
    study: Any, rigs: Mapping[str, tuple[Rig, Space]], judge: _Judge, seconds: float, seed: int, progress: Progress
) -> list[dict[str, Any]]:
    import optuna
    from optuna.trial import TrialState

    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=8, multivariate=True, group=True, seed=seed + len(study.trials)
        )
    records = [trial.user_attrs["record"] for trial in study.trials if "record" in trial.user_attrs]
    while not records or (spent := sum(record["seconds"] for record in records)) < seconds:
        progress("Searching", int(spent) if records else 0, math.ceil(seconds))
        started = time.perf_counter()
        if len(records) < len(rigs):  # first, each family as it was given
            name = list(rigs)[len(records)]
            study.enqueue_trial(
                {"family": name} | {f"{name}/{key}": value for key, value in _starting_point(*rigs[name]).items()}
            )
        trial = study.ask()
        name = trial.suggest_categorical("family", list(rigs))
        settings = {key: _suggest(trial, f"{name}/{key}", span) for key, span in rigs[name][1].items()}
        record = {
            "number": len(records),
            "family": name,
            "settings": settings,
            "state": "complete",
            "loss": None,
            "error": None,
        }
        try:
            optics = judge.optics(rigs[name][0].with_settings(settings), seed)
            record["first_loss"] = loss = judge.loss(optics, judge.sizes[0])
            rivals = [other["first_loss"] for other in records if "first_loss" in other]
            trial.report(loss, 0)
            if len(records) >= len(rigs) and len(judge.sizes) > 1 and loss > np.quantile(rivals or [loss], 0.3):
                record["state"] = "pruned"
            else:
                record["loss"] = judge.loss(optics, judge.sizes[-1]) if len(judge.sizes) > 1 else loss
        except PhotelmError as error:
            record |= {"state": "failed", "error": str(error)}
        record["seconds"] = time.perf_counter() - started
        trial.set_user_attr("record", record)
        study.tell(trial, record["loss"], TrialState.COMPLETE if record["state"] == "complete" else TrialState.PRUNED)
        records.append(record)
        if len(records) >= 5 * len(rigs) and all(other["error"] for other in records):
            break
    return records


def _starting_point(rig: Rig, space: Space) -> dict[str, Any]:
    """The rig's own values, as far as the space allows them."""
    start = {}
    for key, span in space.items():
        own = field_value(rig, key)
        if isinstance(span, Span):
            start[key] = float(np.clip(span.low if own is None else own, span.low, span.high))
        else:
            start[key] = next(
                (n for n, value in enumerate(span) if field_value(rig.with_settings({key: value}), key) == own), 0
            )
    return start


def _suggest(trial: Any, name: str, span: Any) -> Any:
    if isinstance(span, Span):
        return trial.suggest_float(name, span.low, span.high, log=span.is_log)
    return span[trial.suggest_categorical(name, list(range(len(span))))]


def _loss_or_nan(judge: _Judge, rig: Rig, settings: dict[str, Any], seed: int) -> float:
    try:
        return judge.loss(judge.optics(rig.with_settings(settings), seed), judge.sizes[-1])
    except PhotelmError:
        return math.nan


def _importances(trials: list[Any], family: str) -> dict[str, float]:
    """By a random forest on the first losses of the winning family, which pruned trials have too."""
    from sklearn.ensemble import RandomForestRegressor

    own = [t for t in trials if t.params.get("family") == family and 0 in t.intermediate_values]
    keys = [key for key in own[0].params if key != "family"]
    if len(own) < 6 or not keys:
        return {}
    forest = RandomForestRegressor(200, max_features=0.5, random_state=0)
    forest.fit(
        [[t.params[key] for key in keys] for t in own], [math.log(t.intermediate_values[0] + 1e-12) for t in own]
    )
    return dict(zip((key.rpartition("/")[2] for key in keys), forest.feature_importances_.tolist(), strict=True))
