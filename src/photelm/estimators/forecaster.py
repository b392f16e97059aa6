"""An optical reservoir as a scikit-learn estimator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted

from photelm.common.types import Array
from photelm.estimators.base import seed_of
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import DEFAULT_RIGS
from photelm.rig import Rig


class PhotonicForecaster(BaseEstimator):  # type: ignore[misc]
    """An optical reservoir for a time series X of shape (steps,) or (steps, channels).

    Parameters:
        reservoir: 'echo' feeds the camera back to the SLM; 'loop' is the passive fast loop.
        horizon: How many steps ahead to forecast.
        washout: The first steps, which only fill the memory.
        rig, n_features, settings, random_state: As for `OpticalFeatures`; each reservoir has its default rig.
    """

    def __init__(
        self,
        reservoir: str = "echo",
        horizon: int = 1,
        washout: int = 100,
        rig: str | Path | Rig | None = None,
        n_features: int | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.reservoir = reservoir
        self.horizon = horizon
        self.washout = washout
        self.rig = rig
        self.n_features = n_features
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn to forecast X itself or, if it is given, the series y that X drives."""
        rig = Rig.load(self.rig or DEFAULT_RIGS.get(self.reservoir, "echo"))
        rig = rig.with_settings(self.settings or {}).with_features(self.n_features)
        check_consistent_length(X, y)
        targets, seed = None if y is None else _as_series(y), seed_of(self.random_state)
        self.forecaster_ = Forecaster.fit(self.reservoir, rig, _as_series(X), targets, self.horizon, self.washout, seed)
        self.is_vector_ = np.ndim(X if y is None else y) == 1
        return self

    def predict(self, X: Any) -> Array:
        """Row t is the forecast for step t + horizon, from X up to step t. X starts from an empty memory."""
        check_is_fitted(self)
        forecasts = self.forecaster_.predict(_as_series(X))
        return forecasts[:, 0] if self.is_vector_ else forecasts

    def forecast(self, X: Any, steps: int) -> Array:
        """The `steps` that follow X, each forecast serving as the next input."""
        check_is_fitted(self)
        future = self.forecaster_.run_free(_as_series(X), steps)
        return future[:, 0] if self.is_vector_ else future

    def score(self, X: Any, y: Any = None) -> float:
        """R^2 after the washout."""
        truth = _as_series(X if y is None else y)[self.washout + self.horizon :]
        return float(r2_score(truth, self.predict(X)[self.washout :][: len(truth)]))


def _as_series(X: Any) -> Array:
    series: Array = check_array(X, ensure_2d=False, dtype=float)
    return series.reshape(len(series), -1)
