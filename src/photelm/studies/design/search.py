"""Try rigs on training samples, with Optuna choosing which."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress
from photelm.evaluation import Inputs, Problem, sources, validate
from photelm.evaluation.scoring import check_training
from photelm.model import FeatureMap
from photelm.readout.fitted import HeldOut
from photelm.rig import Rig
from photelm.rig.catalog import Product
from photelm.studies.design.budget import Budget, Tried, operations_of
from photelm.studies.design.rounding import to_catalog
from photelm.studies.design.schedule import Schedule
from photelm.studies.design.spaces import Family, Space, Span, field_value

_RUNGS = (250, 1000, 3500)  # training samples
_PROMOTED_SHARE = 0.3
_HOPELESS = 2  # times the least loss on as many samples
_FINALISTS = 3
_WITHIN_LUCK = 1.5  # a loss more than so many times the least is no matter of luck
_SOLVES_PER_GROWTH = 1 / 8  # a trial validates on several folds, while more samples only lengthen the sums
_NO_LIMITS = Budget()
_SHARES_OF_BUDGET = (1 / 4, 1 / 16, 1 / 64)
ERROR = 0.05
"""How wrongly a field is set, to see how the score holds up."""


@dataclass
class Trial:
    """One rig that was tried. Its losses are on held-out training samples.

    Attributes:
        number: Its place in the search, from 0.
        family: The rig that it varies.
        settings: Its changes to that rig, in SI units.
        state: "complete", "pruned" after a poor loss on few samples, or "failed".
        quick_loss: On a very small share of the training samples.
        first_loss: On a small share, unless the trial was pruned before.
        loss: On a larger share, if the trial is complete.
        second_loss: Likewise, when a finalist is built again from another seed.
        simulating: The part of that time which went to the features of its larger share; None if unknown.
        tried: Its costs and its validation on the larger share, if the trial is complete.
    """

    number: int
    family: str
    settings: dict[str, Any]
    state: str = "complete"
    first_loss: float | None = None
    loss: float | None = None
    second_loss: float | None = None
    error: str | None = None
    seconds: float = 0.0
    simulating: float | None = None
    tried: Tried | None = None
    quick_loss: float | None = None

    def test_seconds(self, growth: float) -> float:
        """About how long a whole run of this rig will take.

        Args:
            growth: How many times more samples that has than the trial's larger share.
        """
        simulating = self.seconds if self.simulating is None else self.simulating
        return growth * simulating + (self.seconds - simulating) * (1 + growth * _SOLVES_PER_GROWTH)


class Judge:
    """Validation losses of rigs, on growing shares of the training samples.

    Args:
        problem: The data and its split. No test sample is read.
        n_features: The number of camera features; None for each rig's own.
        photons: The most photons per frame, at the laser; None for no limit.
        products: The SLM and the camera that every rig must fit on.
        budget: The most that a rig may cost.
    """

    def __init__(
        self,
        problem: Problem,
        inputs: Inputs,
        n_features: int | None,
        photons: float | None,
        products: Sequence[Product] = (),
        budget: Budget = _NO_LIMITS,
    ) -> None:
        self.budget, self.tried = budget, Tried({}, math.inf, None)  # the latter is of the latest loss
        self._products = products
        self._problem, self._inputs = problem, inputs
        self._n_features, self._photons = n_features, photons
        self.sizes = [min(size, len(problem.split.train)) for size in _RUNGS]
        self.simulating = 0.0  # how long the features of the latest loss took, in s
        self._last: FeatureMap | None = None

    def within_limits(self, rig: Rig, seed: int) -> Rig:
        """The rig with the user's limits. Fewer photons mean a shorter exposure, and a higher gain."""
        may_merge = all(product.role != "camera" for product in self._products)
        rig = self.budget.applied(
            rig.with_features(self._n_features), self._inputs.encoding.cells, self._n_outputs, may_merge
        )
        for product in self._products:
            product.check(rig)
        check_training(self._problem.on_rows(self._problem.split.train[: self.sizes[-1]]), rig.camera.n_features)
        if self._photons is None:
            return rig
        usual = self._built(rig, seed).exposure
        assert usual is not None
        laser, camera = rig.laser, rig.camera
        per_second = laser.power * camera.electrons_per_joule(laser.mean_wavelength) / camera.quantum_efficiency
        exposure = self._photons / per_second
        if usual <= exposure:
            return rig
        full_well = min(camera.full_well, max(camera.max_count, camera.full_well * exposure / usual))
        return rig.with_settings({"camera.exposure": exposure, "camera.full_well": full_well})

    def losses(self, rig: Rig, seed: int, sizes: Sequence[int]) -> Iterator[float]:
        """Yields the least validation loss for each size. Each is computed only when it is asked for."""
        optics = self._built(self.within_limits(rig, seed), seed)
        source, costs = sources.simulated(self._inputs, optics), self._costs(optics)
        train = self._problem.split.train

        def timed(rows: Array) -> Iterator[Array]:
            started = time.perf_counter()
            blocks = list(source.stream(rows))
            self.simulating = time.perf_counter() - started
            return iter(blocks)

        @cache
        def validated(size: int) -> HeldOut:
            return validate(self._problem.on_rows(train[spread_rows(len(train), size)]), replace(source, stream=timed))

        for found in map(validated, sizes):
            self.tried = Tried(costs, found.loss, None if found.accuracies is None else found.accuracy)
            yield found.loss

    def with_less(self, rig: Rig, seed: int, progress: Progress) -> list[Tried]:
        """How a rig does on smaller shares of each limit."""
        whole, found = self.budget, []
        cuts = [{name: share * limit} for name, limit in whole.limits.items() for share in _SHARES_OF_BUDGET]
        for done, cut in enumerate(cuts):
            progress("Smaller budgets", done, len(cuts))
            with suppress(PhotelmError):  # so little may not be enough to build it
                self.budget = replace(whole, **cut)  # type: ignore[arg-type]
                next(self.losses(rig, seed, self.sizes[-1:]))
                found.append(self.tried)
        self.budget = whole
        return found

    @property
    def _n_outputs(self) -> int:
        classes = self._problem.classes
        return self._problem.dataset.targets[0].size if classes is None else len(classes)

    def _costs(self, optics: FeatureMap) -> dict[str, float]:
        assert optics.lighting is not None
        photons = (optics.lighting.detected or 0) * optics.simulator.detector.electrons_per_share
        operations = operations_of(optics.rig, optics.encoding.cells, self._n_outputs)
        return {
            "photons": optics.rig.camera.frames * photons,
            "detectors": len(optics.positions),
            "operations": operations,
        }

    def _built(self, rig: Rig, seed: int) -> FeatureMap:
        self._last = self._inputs.optics(rig, seed, self._last)
        return self._last


def search(
    study: Any, rigs: Mapping[str, Family], judge: Judge, schedule: Schedule, seed: int, progress: Progress
) -> list[Trial]:
    """Try rigs while the last steps still fit into the time, and return all trials, the earlier ones too.

    Args:
        schedule: The clock. It is told the time of the earlier trials.
    """
    import optuna
    from optuna.trial import TrialState

    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=8, multivariate=True, group=True, seed=seed + len(study.trials)
        )
    trials = [Trial(**stored.user_attrs["record"]) for stored in study.trials if "record" in stored.user_attrs]
    trials = [replace(own, tried=Tried(**own.tried)) if isinstance(own.tried, dict) else own for own in trials]
    schedule.earlier = sum(trial.seconds for trial in trials)
    while not trials or _has_time_for_another(trials, rigs, schedule):
        progress("Searching", int(schedule.spent), math.ceil(max(schedule.spent, schedule.seconds)))
        started = time.perf_counter()
        is_opening = len(trials) < len(rigs)
        if is_opening:  # first, each family as it was given
            name = list(rigs)[len(trials)]
            start = _starting_point(rigs[name].rig, rigs[name].space)
            study.enqueue_trial({"family": name} | {f"{name}/{key}": value for key, value in start.items()})
        asked = study.ask()
        name = asked.suggest_categorical("family", list(rigs))
        settings = {key: _suggest(asked, f"{name}/{key}", span) for key, span in rigs[name].space.items()}
        trial = Trial(len(trials), name, settings)
        try:
            trial.settings = settings = to_catalog(rigs[name], settings)
            _climb(trial, judge.losses(rigs[name].rig.with_settings(settings), seed, judge.sizes), trials, is_opening)
            for rung, loss in enumerate((trial.quick_loss, trial.first_loss)):
                if loss is not None:
                    asked.report(loss, rung)
            if trial.state == "complete":
                trial.simulating, trial.tried = judge.simulating, judge.tried
        except PhotelmError as error:
            trial.state, trial.error = "failed", str(error)
        trial.seconds = time.perf_counter() - started
        asked.set_user_attr("record", asdict(trial))
        study.tell(asked, trial.loss, TrialState.COMPLETE if trial.state == "complete" else TrialState.PRUNED)
        trials.append(trial)
        if len(trials) >= 5 * len(rigs) and all(other.error for other in trials):
            break
    return trials


def _climb(trial: Trial, losses: Iterator[float], earlier: Sequence[Trial], is_opening: bool) -> None:
    """Enter the losses on more and more samples, for as long as they keep up with those of the earlier trials."""
    for name, loss in zip(("quick_loss", "first_loss"), losses, strict=False):
        setattr(trial, name, loss)
        rivals = [own for other in earlier if (own := getattr(other, name)) is not None] or [loss]
        if loss > _HOPELESS * min(rivals) or (not is_opening and loss > np.quantile(rivals, _PROMOTED_SHARE)):
            trial.state = "pruned"
            return
    trial.loss = next(losses)


def _finalists(trials: Sequence[Trial]) -> list[Trial]:
    """The trials with the least losses, and the first one."""
    complete = [trial for trial in trials if trial.loss is not None]
    best = sorted(complete, key=lambda trial: trial.loss or 0.0)[:_FINALISTS]
    best = [trial for trial in best if (trial.loss or 0.0) <= _WITHIN_LUCK * (best[0].loss or 0.0)]
    return best + [trial for trial in complete if trial.number == 0 and trial not in best]


def _has_time_for_another(trials: Sequence[Trial], rigs: Mapping[str, Family], schedule: Schedule) -> bool:
    """Whether one more trial leaves time for the finalists, the tolerances and the tests, if the leader wins."""
    finalists, longest = _finalists(trials), max(trial.seconds for trial in trials[-20:])
    judging = sum(trial.seconds for trial in finalists)
    winning = finalists[0].test_seconds(schedule.growth) if finalists else 0.0
    ranges = [sum(isinstance(span, Span) for span in rigs[trial.family].space.values()) for trial in finalists]
    erring = max((2 * count * trial.seconds for count, trial in zip(ranges, finalists, strict=True)), default=0.0)
    # The tolerances of a slow rig may be cut short, or they would leave no time to search.
    erring = min(erring, schedule.seconds / 6)
    return schedule.has_time_for(longest + judging + erring, winning + trials[0].test_seconds(schedule.growth))


def best_trial(
    trials: Sequence[Trial], rigs: Mapping[str, Family], judge: Judge, schedule: Schedule, seed: int, progress: Progress
) -> Trial:
    """The winner. The best of many noisy losses is partly luck, so each finalist gets a `second_loss`.

    Args:
        schedule: A finalist drops out if its test would not fit into the time. If the leader's would not, it wins.
    """
    finalists = _finalists(trials)
    if not finalists:
        raise PhotelmError(f"no rig could be built within the limits. The first failure: {trials[0].error}")
    judging, first_test = sum(trial.seconds for trial in finalists), trials[0].test_seconds(schedule.growth)
    in_time = [
        trial for trial in finalists if schedule.has_time_for(judging, first_test + trial.test_seconds(schedule.growth))
    ]
    if finalists[0] not in in_time:
        return finalists[0]
    for done, trial in enumerate(in_time):
        progress("Finalists", done, len(in_time))
        rig = rigs[trial.family].rig.with_settings(trial.settings)
        trial.second_loss = next(judge.losses(rig, seed + 1, judge.sizes[-1:]))
    return min(in_time, key=lambda trial: (trial.loss or 0.0) + (trial.second_loss or 0.0))


def tolerances(
    rig: Rig, space: Space, judge: Judge, seed: int, has_time: Callable[[], bool], progress: Progress
) -> dict[str, list[float | None]]:
    """For each field with a range, the loss when it is too low by `ERROR`, and when it is too high.

    Args:
        has_time: Whether there is time for one more field. The others are left out.
    """

    def loss_with(key: str, error: float) -> float | None:
        try:
            wrong = rig.with_settings({key: field_value(rig, key) * (1 + error)})
            return next(judge.losses(wrong, seed, judge.sizes[-1:]))
        except PhotelmError:
            return None

    keys = [key for key, span in space.items() if isinstance(span, Span) and field_value(rig, key)]
    found = {}
    for done, key in enumerate(keys):
        if not has_time():
            break
        progress("Tolerances", done, len(keys))
        found[key] = [loss_with(key, -ERROR), loss_with(key, ERROR)]
    return found


def importances(trials: Sequence[Trial], space: Space) -> dict[str, float]:
    """Each field's importance to a random forest that predicts the quick losses, which pruned trials have too.

    Args:
        trials: Those of one family. With fewer than six, the answer is empty.
    """
    from sklearn.ensemble import RandomForestRegressor

    places, losses = [], []
    for trial in trials:
        if trial.quick_loss is not None:
            places.append([_place(span, trial.settings[key]) for key, span in space.items()])
            losses.append(math.log(trial.quick_loss + 1e-12))
    if len(losses) < 6 or not space:
        return {}
    forest = RandomForestRegressor(200, max_features=0.5, random_state=0).fit(places, losses)
    return dict(zip(space, forest.feature_importances_.tolist(), strict=True))


def _place(span: Span | Sequence[Any], value: Any) -> float:
    return float(value if isinstance(span, Span) else span.index(value))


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
