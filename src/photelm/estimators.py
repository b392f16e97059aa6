"""The scikit-learn face."""

from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin, TransformerMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from photelm.common.devices import Device, to_numpy
from photelm.common.resources import require_memory
from photelm.common.samples import Files, Samples, Sound, is_table
from photelm.common.types import Array
from photelm.encoding import Encoding, fit_encoding
from photelm.model import FeatureMap, Model
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import DEFAULT_RIGS
from photelm.model.training import check_training_memory, train_readout
from photelm.readout import ReadoutTrainer, Scaling
from photelm.rig import Rig


class _Optical(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        rig: str | Path | Rig = "free-space",
        n_features: int | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.rig = rig
        self.n_features = n_features
        self.settings = settings
        self.random_state = random_state
        self.device = device

    def _rig(self) -> Rig:
        return Rig.load(self.rig).with_settings(self.settings or {}).with_features(self.n_features)

    def _fit_feature_map(self, rig: Rig, samples: Samples) -> FeatureMap:
        seed = _seed(self.random_state)
        return FeatureMap.fit(
            rig, fit_encoding(samples, seed, rig.slm.most_cells), samples, seed, device=Device.named(self.device)
        )

    def _checked(self, X: Any, *y: Any, **options: Any) -> Any:
        """Arrays are validated as scikit-learn does it. Tables, sounds and uneven images are left to the encoding."""
        fitting = options.get("reset", True)
        if not is_table(X) and not _come_one_by_one(X):
            if not fitting and getattr(X, "ndim", 2) > 2:
                return check_array(X, allow_nd=True)
            dtype = None if not fitting and self._encoding().kind == "table" else "numeric"
            return validate_data(self, X, *y, allow_nd=True, dtype=dtype, ensure_all_finite=bool(dtype), **options)
        samples = X if is_table(X) or isinstance(X, Files) else list(X)
        if fitting and is_table(X):
            validate_data(self, X, skip_check_array=True)
        if not y:
            return samples
        targets = check_array(y[0], ensure_2d=False, dtype="numeric" if options.get("y_numeric") else None)
        targets = targets if options.get("multi_output") else column_or_1d(targets, warn=True)
        check_consistent_length(np.empty(len(samples)), targets)
        return samples, targets

    def _encoding(self) -> Encoding:
        encoding: Encoding = (self.model_.feature_map if hasattr(self, "model_") else self.feature_map_).encoding
        return encoding


def _come_one_by_one(X: Any) -> bool:
    """Whether X is a collection of sounds, or of images that need not be equally large."""
    is_sequence = isinstance(X, list | tuple) or (getattr(X, "dtype", None) == np.dtype(object) and X.ndim == 1)
    if not is_sequence or not len(X):
        return isinstance(X, Files)
    first = next(iter(X))
    return isinstance(first, Sound) or (isinstance(first, np.ndarray) and first.ndim >= 2)


class OpticalFeatures(TransformerMixin, _Optical):  # type: ignore[misc]
    """Turns samples into the camera counts of a simulated rig.

    Parameters:
        rig: A preset's name, a TOML file or a `Rig`.
        n_features: How many features the camera gives; by default, as the rig says.
        settings: Changes to the rig, such as {"camera.bit_depth": 12}.
        random_state: Fixes the rig's random parts and the camera's noise.
        device: 'cpu', or 'cuda' for a GPU through PyTorch.

    X is an array (samples, values), a DataFrame, a stack or list of gray or color images, or a list of `Sound`s.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.feature_map_ = self._fit_feature_map(self._rig(), self._checked(X))
        return self

    def transform(self, X: Any) -> Array:
        """(samples, features) in float32."""
        check_is_fitted(self)
        samples = self._checked(X, reset=False)
        shape = len(samples), self.feature_map_.rig.camera.n_features
        require_memory(4 * shape[0] * shape[1], "holding all features", "Transform fewer samples at a time.")
        features, done = np.empty(shape, np.float32), 0
        for block in self.feature_map_.stream(samples):
            features[done : done + len(block)] = to_numpy(block)
            done += len(block)
        return features

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Each feature is named after the row and column of its first sensor pixel."""
        check_is_fitted(self)
        corners = self.feature_map_.rig.arrays["camera/corners"]
        return np.array([f"pixel_{row}_{column}" for row, column in corners], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class _Machine(_Optical):
    def __init__(
        self,
        rig: str | Path | Rig = "free-space",
        n_features: int | None = None,
        settings: Mapping[str, Any] | None = None,
        penalty: float | None = None,
        scaling: Scaling = "sqrt",
        random_state: Any = 0,
        device: str = "cpu",
        class_weights: bool = True,
    ) -> None:
        super().__init__(rig, n_features, settings, random_state, device)
        self.class_weights = class_weights
        self.penalty = penalty
        self.scaling = scaling

    def _fit(self, samples: Samples, targets: Array, classes: Array | None, folds: Any) -> Self:
        rig, trainer = self._rig(), ReadoutTrainer(self.scaling, self.penalty, classes, self.class_weights)
        check_training_memory(rig.camera.n_features, targets, classes)
        feature_map = self._fit_feature_map(rig, samples)
        self.model_ = Model(feature_map, train_readout(trainer, feature_map.stream(samples), targets, folds))
        self.penalty_ = self.model_.readout.penalty
        return self

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.scores(self._checked(X, reset=False))

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.model_.readout.decide(scores)


class PhotonicClassifier(ClassifierMixin, _Machine):  # type: ignore[misc]
    """A simulated rig and a ridge readout, trained in a stream.

    Parameters:
        rig, n_features, settings, random_state, device: As for `OpticalFeatures`.
        penalty: The ridge penalty; by default it is validated on the training samples.
        scaling: Of the counts: 'sqrt', 'none', 'sample' or 'feature'.
        class_weights: Whether classes of uneven size get weights, as far as validation favors them.

    Attributes:
        model_: The trained `Model`, which can be saved.
        penalty_: The penalty in use.
    """

    def fit(self, X: Any, y: Any, folds: Any = None) -> Self:
        """Samples that share a number in `folds` are held out together for validation; -1 is never held out."""
        samples, labels = self._checked(X, y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return self._fit(samples, labels, self.classes_, folds)

    def decision_function(self, X: Any) -> Array:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """(samples, classes) probabilities, calibrated on held-out training samples."""
        scores = self._scores(X)
        return self.model_.readout.probabilities(scores)


class PhotonicRegressor(MultiOutputMixin, RegressorMixin, _Machine):  # type: ignore[misc]
    """As `PhotonicClassifier`, for one numeric target or several."""

    def fit(self, X: Any, y: Any, folds: Any = None) -> Self:
        """Samples that share a number in `folds` are held out together for validation; -1 is never held out."""
        samples, targets = self._checked(X, y, multi_output=True, y_numeric=True)
        return self._fit(samples, targets, None, folds)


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
        targets, seed = None if y is None else _as_series(y), _seed(self.random_state)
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


def _seed(state: Any) -> int:
    return int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
