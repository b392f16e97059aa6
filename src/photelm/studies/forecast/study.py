"""Forecast a series with optical reservoirs, beside a digital one, linear autoregression and persistence."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array, Progress, no_progress
from photelm.data.series import Series
from photelm.evaluation.metrics import Score, score_values
from photelm.model.digital_reservoir import UNITS, DigitalReservoir
from photelm.model.forecaster import Forecaster, check_steps
from photelm.model.tuning import train_in_time
from photelm.rig import Rig

TEST_SHARE = 0.2
TITLES = {
    "echo": "Optical echo network",
    "loop": "Passive fast loop",
    "esn": f"Digital echo state network of {UNITS} units",
    "linear": "Linear autoregression",
    "persistence": "Persistence",
}
_LAGS = 64
_BLOCKS = 20  # errors of neighboring steps are alike, so intervals resample stretches of time
_STARTS, _LONGEST_JUDGED = 20, 1000


@dataclass(frozen=True, eq=False)
class Forecast:
    """Forecasts of a series' last fifth. NRMSE is over each output's standard deviation there.

    Args:
        series: What was forecast, with notes on how.
        horizon: How many steps ahead.
        n_train: The number of training steps.
        forecasters: The optical ones, by kind.
        digital: The digital echo state network.
        truth: (test steps, outputs).
        predictions: Each method's (test steps, outputs).
        starts: The first step of each free run.
        free_runs: Each method's (starts, steps, channels).
        future: (steps, channels) the chosen reservoir's free run past the end of the series.
    """

    series: Series
    horizon: int
    n_train: int
    forecasters: dict[str, Forecaster]
    digital: Forecaster
    truth: Array
    predictions: dict[str, Array]
    starts: list[int]
    free_runs: dict[str, Array]
    future: Array | None

    @property
    def best(self) -> str:
        """The optical reservoir that validated better."""
        return min(self.forecasters, key=lambda kind: self.forecasters[kind].validation_loss or 0)

    @property
    def baselines(self) -> list[str]:
        """The methods without optics."""
        return [name for name in self.predictions if name not in self.forecasters]

    def score(self, name: str) -> Score:
        """The errors on the test steps.

        Args:
            name: One of `TITLES`.
        """
        stretches = np.arange(len(self.truth)) * _BLOCKS // len(self.truth)
        return score_values(self.truth, self.predictions[name], self.truth.std(axis=0), stretches)

    def explained(self, name: str) -> Array:
        """(outputs,) the share of each output's variance. For the series `memory`, their sum is the capacity.

        Args:
            name: One of `TITLES`.
        """
        errors = np.mean((self.predictions[name] - self.truth) ** 2, axis=0)
        return np.asarray(np.maximum(1 - errors / self.truth.var(axis=0), 0))

    def valid_steps(self, name: str) -> Array:
        """(starts,) how long each free run stays within 0.4 standard deviations of the truth.

        Args:
            name: One of `TITLES`.
        """
        runs, values = self.free_runs[name], self.series.values
        truth = values[np.add.outer(self.starts, np.arange(runs.shape[1]))]
        errors = (runs - truth) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
        is_close = np.sqrt(np.mean(errors**2, axis=2)) <= 0.4
        return np.asarray(np.cumprod(is_close, axis=1).sum(axis=1))

    def headline(self) -> str:
        """One sentence with the chosen reservoir's error, and every baseline that has a lower one."""
        errors = {name: self.score(name).value for name in self.predictions}
        ranked = sorted(self.baselines, key=errors.__getitem__)
        winners = [name for name in ranked if errors[name] < errors[self.best]]
        names = {name: TITLES[name].lower() for name in ranked} | {"esn": f"a {TITLES['esn'].lower()}"}
        rivals = " and ".join(f"{names[name]} ({errors[name]:.3g})" for name in winners or ranked[:1])
        error = f"{errors[self.best]:.3g}"
        own = f"The simulated {TITLES[self.best].lower()} has an NRMSE of {error}"
        if self.forecasters[self.best].is_idle:
            own = f"The forecast is persistence (NRMSE {error}), which the optics did not clearly beat in validation"
        if winners:
            return f"{own}, and it loses to {rivals}."
        return f"{own}, and no baseline does better; the best is {rivals}."

    def summary(self) -> dict[str, Any]:
        """What result.json holds."""
        best = self.forecasters[self.best]
        return {
            "format": 1,
            "simulated": True,
            "headline": self.headline(),
            "data": {"name": self.series.name, "credit": self.series.credit, "notes": self.series.notes},
            "horizon": self.horizon,
            "n_train": self.n_train,
            "n_test": len(self.truth),
            "n_features": len(best.readout.weights),
            "reservoir": self.best,
            "metrics": self.score(self.best).values,
            "nrmse_unit": "standard deviation",
            "baselines": {name: self._facts(name) for name in self.baselines},
            "reservoirs": {
                kind: self._facts(kind) | {"rig": own.rig.to_dict()} for kind, own in self.forecasters.items()
            },
            "seed": best.reservoir.seed,
        }

    def _facts(self, name: str) -> dict[str, Any]:
        score = self.score(name)
        facts: dict[str, Any] = score.values | {"confidence_intervals": score.intervals}
        if self.series.name == "memory":
            facts["memory_capacity"] = float(self.explained(name).sum())
        if name in self.free_runs:
            facts["free_run_steps"] = int(np.median(self.valid_steps(name)))
            facts["free_run_steps_by_start"] = self.valid_steps(name).tolist()
        own = self.digital if name == "esn" else self.forecasters.get(name)
        if own and own.view:
            facts |= {"knobs": own.knobs, "view": own.view.kind, "is_idle": own.is_idle}
        return facts


def forecast(
    series: Series,
    rigs: Mapping[str, Rig],
    horizon: int | None = None,
    *,
    washout: int = 100,
    steps: int = 200,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Forecast:
    """Train each reservoir on the first four fifths of the series, and test it on the rest.

    Args:
        series: What to forecast.
        rigs: The rig of each optical reservoir, 'echo' or 'loop'.
        horizon: How many steps ahead; by default the series' own.
        washout: The first steps, which only fill the memory.
        steps: The length of the free runs.
        seed: Draws the reservoirs and their noise.
        progress: Told of the tuning.
    """
    horizon = series.horizon if horizon is None else horizon
    goal = series.values if series.targets is None else series.targets
    n_train = round((1 - TEST_SHARE) * len(goal))
    targets = None if series.targets is None else goal[:n_train]
    n_features = max(2 * UNITS, *(rig.camera.n_features for rig in rigs.values()))
    check_steps(series.values[:n_train], targets, horizon, washout, n_features)
    if not np.ptp(goal[:n_train], axis=0).all():
        raise PhotelmError("a column is constant over the training steps. Leave it out with --ignore.")

    def train_digital(inputs: Array) -> Forecaster:
        reservoir = DigitalReservoir(inputs.shape[1], seed)
        return Forecaster.train(reservoir, inputs[:n_train], targets, horizon, washout, progress)

    digital = train_digital(series.values)
    if targets is not None and horizon and _persistence_wins(digital, targets, horizon):
        note = (
            "In validation, persistence forecast the targets better than the inputs did, "
            f"so their own past follows as further inputs: {listed(series.columns)}."
        )
        series = replace(series, values=np.hstack([series.values, goal]), notes=[*series.notes, note])
        digital = train_digital(series.values)
    values = series.values
    optical = {
        kind: Forecaster.fit(kind, rig, values[:n_train], targets, horizon, washout, seed, progress)
        for kind, rig in rigs.items()
    }
    trained = optical | {"esn": digital}
    made_at = slice(n_train - horizon, len(values) - horizon)
    predictions = {name: own.predict(values)[made_at] for name, own in trained.items()}
    windows = _windows(values, n_train)
    flat = windows.reshape(len(windows), -1)
    linear, _ = train_in_time(flat[washout : n_train - horizon], goal[washout + horizon : n_train])
    predictions["linear"] = linear.scores(flat[made_at])
    if horizon:
        predictions["persistence"] = goal[made_at]

    found = Forecast(series, horizon, n_train, optical, digital, goal[n_train:], predictions, [], {}, None)
    chosen = optical[found.best]
    if not chosen.is_idle and (aside := chosen.stands_aside(values)[made_at].sum()):
        stand_in = "persistence" if chosen.view and chosen.view.persists else "a straight line in the inputs"
        note = f"At {aside:,} test steps the series had left its training range, so the forecast is {stand_in}."
        found = replace(found, series=replace(series, notes=[*series.notes, note]))
    if targets is not None or steps < 1:
        return found
    # Half of the test steps at most, so that the starts can spread over the other half.
    count = min(steps, len(found.truth) // 2, _LONGEST_JUDGED)
    starts = np.unique(np.linspace(n_train, len(values) - count, _STARTS).astype(int))
    runs = {name: own.free_runs(values, starts.tolist(), count) for name, own in trained.items()}
    standard = _linear_runs(windows, n_train, washout, starts, count)
    runs["linear"] = values[:n_train].mean(axis=0) + values[:n_train].std(axis=0) * standard
    runs["persistence"] = np.repeat(values[starts - 1, None], count, axis=1)
    return replace(found, starts=starts.tolist(), free_runs=runs, future=chosen.run_free(values, steps))


def _persistence_wins(trained: Forecaster, targets: Array, horizon: int) -> bool:
    """Whether the targets' last values forecast them better, on the steps that validated `trained`."""
    assert trained.readout.validation is not None and trained.validation_loss is not None
    changes = (targets[horizon:] - targets[:-horizon])[-trained.readout.validation.n_rows :]
    return bool(np.mean(changes**2 / targets.var(axis=0)) < trained.validation_loss)


def _windows(values: Array, n_train: int) -> Array:
    """(steps, channels, lags) the latest values at each step, standardized on the training steps."""
    lags = min(_LAGS, max(1, n_train // 10))
    spread = np.where(np.ptp(values[:n_train], axis=0) > 0, values[:n_train].std(axis=0), 1)
    standard = (values - values[:n_train].mean(axis=0)) / spread
    return sliding_window_view(np.pad(standard, ((lags - 1, 0), (0, 0))), lags, axis=0)


def _linear_runs(windows: Array, n_train: int, washout: int, starts: Array, count: int) -> Array:
    """(starts, count, channels) free runs of linear autoregression, in the windows' units."""
    known = windows[washout : n_train - 1]
    readout, _ = train_in_time(known.reshape(len(known), -1), windows[washout + 1 : n_train, :, -1])
    recent = windows[starts - 1]
    runs = np.empty((len(starts), count, windows.shape[1]))
    for step in range(count):
        runs[:, step] = np.clip(readout.scores(recent.reshape(len(starts), -1)), -1e12, 1e12)  # it may be unstable
        recent = np.concatenate([recent[:, :, 1:], runs[:, step, :, None]], axis=2)
    return runs
