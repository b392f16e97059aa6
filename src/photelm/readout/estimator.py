"""The readout as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from photelm.common.resources import BLOCK_VALUES, require_memory
from photelm.common.types import Array
from photelm.readout.scaling import Scaling
from photelm.readout.trainer import ReadoutTrainer


class RidgeReadout(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge regression that streams, and chooses its own penalty.

    It solves for its weights when they are first needed, so `partial_fit` stays cheap.

    Args:
        penalty: The factor on the squared weights, as `alpha` in scikit-learn. None validates 32 values.
        scaling: Of the features: "none", "sample", "feature" or "sqrt".
    """

    def __init__(self, penalty: float | None = None, scaling: Scaling = "none") -> None:
        self.penalty = penalty
        self.scaling = scaling

    def fit(self, X: Any, y: Any, folds: Any = None) -> Self:
        """Train from scratch.

        Args:
            X: (samples, features).
            y: (samples,) or (samples, targets).
            folds: (samples,) rows with the same number are held out together, and those with -1 never are.
        """
        if hasattr(self, "trainer_"):
            del self.trainer_
        self.partial_fit(X, y, folds).trainer_.finish()
        return self

    def partial_fit(self, X: Any, y: Any, folds: Any = None) -> Self:
        """Add rows to those seen so far.

        Args:
            X: (samples, features).
            y: (samples,) or (samples, targets).
            folds: (samples,) as in `fit`.
        """
        first = not hasattr(self, "trainer_")
        X, y = validate_data(self, X, y, reset=first, multi_output=True, y_numeric=True)
        trainer = ReadoutTrainer(self.scaling, self.penalty) if first else self.trainer_
        before = trainer.memory_needed(trainer.count, X.shape[1], np.size(y[0]))
        after = trainer.memory_needed(trainer.count + len(X), X.shape[1], np.size(y[0]))
        require_memory(after - before, f"a readout of {X.shape[1]:,} features", "Bin the features.")
        size = max(1, BLOCK_VALUES // X.shape[1])
        for start in range(0, len(X), size):
            rows = slice(start, start + size)
            trainer.add(X[rows], y[rows], None if folds is None else np.asarray(folds)[rows])
        self.trainer_: ReadoutTrainer = trainer
        return self

    def predict(self, X: Any) -> Array:
        """(samples,) or (samples, targets), like the training targets.

        Args:
            X: (samples, features).
        """
        check_is_fitted(self)
        readout = self.trainer_.finish()
        return readout.decide(readout.scores(validate_data(self, X, reset=False)))

    @property
    def coef_(self) -> Array:
        """(features,) or (targets, features) the weights, as in scikit-learn's Ridge."""
        readout = self.trainer_.finish()
        return readout.decide(readout.weights).T

    @property
    def intercept_(self) -> Any:
        """The constant term: a number, or (targets,)."""
        readout = self.trainer_.finish()
        return readout.decide(readout.intercept[None])[0]

    @property
    def penalty_(self) -> float:
        """The penalty that was given, or that validation chose."""
        return self.trainer_.finish().penalty
