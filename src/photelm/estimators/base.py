"""What the estimators share: their rig, their seed, and the checks on X."""

from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d, validate_data

from photelm.common.samples import Files, Sound, is_table
from photelm.encoding import Encoding
from photelm.rig import Rig


class OpticalEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator with a simulated rig in front.

    X is an array (samples, values), a DataFrame, a stack or list of gray or color images, or a list of `Sound`s.

    Args:
        rig: A preset's name, a TOML file or a `Rig`.
        n_features: How many features the camera gives; by default, as the rig says.
        settings: Changes to the rig, such as {"camera.bit_depth": 12}.
        random_state: Fixes the rig's random parts and the camera's noise.
        device: 'cpu', or 'cuda' for a GPU through PyTorch.
    """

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


def seed_of(random_state: Any) -> int:
    """A whole number for scikit-learn's `random_state`.

    Args:
        random_state: A whole number, a RandomState or None.
    """
    return int(random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31))
