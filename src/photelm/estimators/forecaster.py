"""An optical reservoir as a scikit-learn estimator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.data.wild_values import find_wild
from photelm.estimators.base import seed_of
from photelm.model.reservoirs import DEFAULT_RIGS
from photelm.model.series_view import Kind
from photelm.rig import Rig
from photelm.training.forecasting import default_washout, fit_forecaster

_TIME_INDEXES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")


class PhotonicForecaster(BaseEstimator):  # type: ignore[misc]
    """An optical reservoir for a time series X of shape (steps,) or (steps, channels).

    Args:
        reservoir: 'echo' feeds the camera back to the SLM; 'loop' is the passive fast loop; 'delay' shows the last
            few steps at once.
        horizon: How many steps ahead to forecast.
        washout: The first steps, which only fill the memory; by default a fifth of the steps, and at most 100.
        rig: A preset, a TOML file or a `Rig`; by default the reservoir's own preset.
        n_features: The number of camera features; by default the rig's.
        settings: Changes to the rig's fields, such as {"camera.bit_depth": 12}.
        random_state: Fixes the optics, the noise and the candidates that are tuned.
        keep_outliers: Train on wild values and on codes such as -999, which are otherwise refused.
        view: Show the reservoir the 'level', its 'change' or its 'growth'; by default validation chooses.
    """

    def __init__(
        self,
        reservoir: str = "echo",
        horizon: int = 1,
        washout: int | None = None,
        rig: str | Path | Rig | None = None,
        n_features: int | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        keep_outliers: bool = False,
        view: Kind | None = None,
    ) -> None:
        self.reservoir = reservoir
        self.horizon = horizon
        self.washout = washout
        self.rig = rig
        self.n_features = n_features
        self.settings = settings
        self.random_state = random_state
        self.keep_outliers = keep_outliers
        self.view = view

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to forecast X itself or, if it is given, the series y that X drives.

        Args:
            X: (steps,) or (steps, channels), oldest first.
            y: (steps,) or (steps, outputs) at the same steps.
        """
        rig = Rig.load(self.rig or DEFAULT_RIGS.get(self.reservoir, "echo"))
        rig = rig.with_settings(self.settings or {}).with_features(self.n_features)
        check_consistent_length(X, y)
        series = _as_series(X)
        targets, seed = None if y is None else _as_series(y), seed_of(self.random_state)
        if not self.keep_outliers:
            _refuse_wild(series, "X")
            if targets is not None:
                _refuse_wild(targets, "y")
        self.washout_ = default_washout(len(series), self.horizon) if self.washout is None else self.washout
        self.forecaster_ = fit_forecaster(
            self.reservoir, rig, series, targets, self.horizon, self.washout_, seed, view_kind=self.view
        )
        self.is_vector_ = np.ndim(X if y is None else y) == 1
        return self

    def predict(self, X: Any) -> Array:
        """Row t is the forecast for step t + horizon, from X up to step t. X starts from an empty memory.

        Args:
            X: (steps,) or (steps, channels), oldest first.
        """
        check_is_fitted(self)
        forecasts = self.forecaster_.predict(_as_series(X))
        return forecasts[:, 0] if self.is_vector_ else forecasts

    def forecast(self, X: Any, steps: int) -> Array:
        """The `steps` that follow X, each forecast serving as the next input.

        Args:
            X: (steps,) or (steps, channels), oldest first.
            steps: How many to add.
        """
        check_is_fitted(self)
        future = self.forecaster_.run_free(_as_series(X), steps)
        return future[:, 0] if self.is_vector_ else future

    def score(self, X: Any, y: Any = None) -> float:
        """R^2 after the washout.

        Args:
            X: (steps,) or (steps, channels), oldest first.
            y: (steps,) or (steps, outputs) at the same steps, if the forecaster was trained on targets.
        """
        forecasts = self.predict(X)[self.washout_ :]
        truth = _as_series(X if y is None else y)[self.washout_ + self.horizon :]
        return float(r2_score(truth, forecasts[: len(truth)]))


def _as_series(X: Any) -> Array:
    # Sorting here would break the promise that row t of a prediction belongs to row t of X.
    if hasattr(X, "iloc") and X.index.inferred_type in _TIME_INDEXES and not X.index.is_monotonic_increasing:
        raise PhotelmError("the times in the index do not run from oldest to newest. Call .sort_index() first.")
    series: Array = check_array(X, ensure_2d=False, dtype=float)
    return series.reshape(len(series), -1)


def _refuse_wild(series: Array, name: str) -> None:
    for column in series.T:
        steps = np.flatnonzero(np.logical_or(*find_wild(column)))
        if len(steps):
            raise PhotelmError(
                f"{name} has values far from all others, first {column[steps[0]]:g} at index {steps[0]}. "
                "Fill them in if they are faults or missing values, or give keep_outliers=True if they are real."
            )
