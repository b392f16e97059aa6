"""Forecast a series with optical reservoirs, beside persistence and linear autoregression."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress, no_progress
from photelm.data.series import Series
from photelm.model.forecaster import Forecaster, train_in_time
from photelm.model.metrics import Score, score_values
from photelm.rig import Rig

TEST_SHARE = 0.2
_LAGS = 64
_BLOCKS = 20  # errors of neighboring steps are alike, so intervals resample stretches of time


@dataclass(frozen=True, eq=False)
class Forecast:
    """`truth` and `predictions` are (test steps, outputs). NRMSE is over each output's standard deviation."""

    series: Series
    horizon: int
    n_train: int
    forecasters: dict[str, Forecaster]
    truth: Array
    predictions: dict[str, Array]
    free_runs: dict[str, Array]
    """From the end of the training steps, into the test steps."""
    future: Array | None
    """The best reservoir's free run past the end of the series."""

    @property
    def best(self) -> str:
        """The reservoir that validated better."""
        return min(self.forecasters, key=lambda kind: self.forecasters[kind].validation_loss)

    def score(self, name: str) -> Score:
        stretches = np.arange(len(self.truth)) * _BLOCKS // len(self.truth)
        return score_values(self.truth, self.predictions[name], self.truth.std(axis=0), stretches)

    def explained(self, name: str) -> Array:
        """(outputs,) the share of each output's variance. For the series `memory`, their sum is the memory capacity."""
        return np.asarray(
            np.maximum(1 - np.mean((self.predictions[name] - self.truth) ** 2, axis=0) / self.truth.var(axis=0), 0)
        )

    def valid_steps(self, name: str) -> int:
        """How long the free run stays within 0.4 standard deviations of the truth."""
        run, values = self.free_runs[name], self.series.values
        errors = (run - values[self.n_train :][: len(run)]) / np.where(
            np.ptp(values, axis=0) > 0, values.std(axis=0), 1
        )
        return int(np.argmax([*(np.sqrt(np.mean(errors**2, axis=1)) > 0.4), True]))

    def summary(self) -> dict[str, Any]:
        def facts(name: str) -> dict[str, Any]:
            found: dict[str, Any] = self.score(name).values | {"confidence_intervals": self.score(name).intervals}
            found |= {"memory_capacity": float(self.explained(name).sum())} if self.series.name == "memory" else {}
            return found | ({"free_run_steps": self.valid_steps(name)} if name in self.free_runs else {})

        best = self.forecasters[self.best]
        return {
            "format": 1,
            "simulated": True,
            "data": {"name": self.series.name, "credit": self.series.credit, "notes": self.series.notes},
            "horizon": self.horizon,
            "n_train": self.n_train,
            "n_test": len(self.truth),
            "n_features": len(best.readout.weights),
            "reservoir": self.best,
            "metrics": self.score(self.best).values,
            "nrmse_unit": "standard deviation",
            "baselines": {name: facts(name) for name in self.predictions if name not in self.forecasters},
            "reservoirs": {
                kind: facts(kind) | {"knobs": own.knobs, "rig": own.reservoir.realization.rig.to_dict()}
                for kind, own in self.forecasters.items()
            },
            "seed": best.reservoir.seed,
        }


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
    """Train each reservoir in `rigs` on the first four fifths of the series, and test it on the rest.

    `steps` is the length of the free runs.
    """
    horizon, values = series.horizon if horizon is None else horizon, series.values
    goal = values if series.targets is None else series.targets
    n_train = round((1 - TEST_SHARE) * len(values))
    if not np.ptp(goal[:n_train], axis=0).all():
        raise PhotelmError("a column is constant over the training steps. Leave it out with --ignore.")
    targets = None if series.targets is None else goal[:n_train]
    fitted = {
        kind: Forecaster.fit(kind, rig, values[:n_train], targets, horizon, washout, seed, progress)
        for kind, rig in rigs.items()
    }
    made_at = slice(n_train - horizon, len(values) - horizon)
    predictions = {kind: own.predict(values)[made_at] for kind, own in fitted.items()}

    lags = min(_LAGS, max(1, n_train // 10))
    standard = (values - values[:n_train].mean(axis=0)) / np.maximum(values[:n_train].std(axis=0), 1e-300)
    windows = sliding_window_view(np.pad(standard, ((lags - 1, 0), (0, 0))), lags, axis=0).reshape(len(values), -1)
    predictions["linear"] = train_in_time(windows[:n_train], goal, horizon, washout).scores(windows[made_at])
    if horizon:
        predictions["persistence"] = goal[made_at]
    found = Forecast(series, horizon, n_train, fitted, goal[n_train:], predictions, {}, None)
    if series.targets is not None or steps < 1:
        return found
    count = min(steps, len(values) - n_train)
    runs = {kind: own.run_free(values[:n_train], count) for kind, own in fitted.items()}
    linear, recent = train_in_time(windows[:n_train], standard, 1, washout), list(standard[n_train - lags : n_train])
    for _ in range(count):
        recent.append(np.clip(linear.scores(np.transpose(recent[-lags:]).reshape(1, -1))[0], -100, 100))
    runs["linear"] = values[:n_train].mean(axis=0) + values[:n_train].std(axis=0) * np.array(recent[lags:])
    return Forecast(
        series, horizon, n_train, fitted, found.truth, predictions, runs, fitted[found.best].run_free(values, steps)
    )
