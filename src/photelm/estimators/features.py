"""A rig as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from photelm.common.devices import Device, to_numpy
from photelm.common.resources import require_memory
from photelm.common.shared_help import shares_options
from photelm.common.types import Array
from photelm.encoding import fit_encoding
from photelm.estimators.base import OpticalEstimator, seed_of
from photelm.model import FeatureMap


@shares_options(OpticalEstimator)
class OpticalFeatures(TransformerMixin, OpticalEstimator):  # type: ignore[misc]
    """Turns samples into the camera counts of a simulated rig."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the encoding, build the rig and choose its exposure.

        Args:
            X: An array (samples, values), a DataFrame, a stack or list of images, or a list of `Sound`s.
            y: Not used.
        """
        rig, samples, seed = self._rig(), self._checked(X), seed_of(self.random_state)
        rig = rig.suited_to(samples)
        rig.drift.require_none("an estimator")
        encoding = fit_encoding(samples, seed, rig.slm.most_cells, rig.slm.color)
        self.feature_map_ = FeatureMap.fit(rig, encoding, samples, seed, device=Device.named(self.device))
        return self

    def transform(self, X: Any) -> Array:
        """(samples, features) counts in float32.

        Args:
            X: Samples of the kind that `fit` was given.
        """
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
        """Each feature is named after the row and column of its first sensor pixel.

        Args:
            input_features: Not used.
        """
        check_is_fitted(self)
        corners = self.feature_map_.positions
        return np.array([f"pixel_{row}_{column}" for row, column in corners], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
