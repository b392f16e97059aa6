"""A rig and its readout as a scikit-learn classifier or regressor."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.samples import Samples
from photelm.common.shared_help import shares_options
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.dataset import Task
from photelm.encoding import Encoded
from photelm.estimators.base import OpticalEstimator, seed_of
from photelm.evaluation import FeatureSource, Inputs, Problem, Split, evaluate
from photelm.evaluation.scoring import check_readout, check_training
from photelm.evaluation.sources import ReadoutChoice
from photelm.model import Model
from photelm.readout import Scaling
from photelm.rig import Rig


@shares_options(OpticalEstimator)
class PhotonicMachine(OpticalEstimator):
    """A simulated rig and a readout.

    Args:
        penalty: The readout's penalty, which with 'auto' is a ridge's. By default it is validated.
        scaling: Of the counts: 'sqrt', 'none', 'sample' or 'feature'.
        class_weights: Whether classes of uneven size get weights, as far as validation favors them.
        train_optics: Whether the rig's masks, plates and kernels are trained before the readout. It needs PyTorch.
        epochs: The most passes over the samples in that training; by default, as many as take a few minutes.
        readout: 'ridge', 'logistic', 'lasso', or 'auto' to choose as `run` does.
    """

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
        train_optics: bool = False,
        epochs: int | None = None,
        readout: ReadoutChoice = "auto",
    ) -> None:
        super().__init__(rig, n_features, settings, random_state, device)
        self.class_weights = class_weights
        self.penalty = penalty
        self.scaling = scaling
        self.train_optics = train_optics
        self.epochs = epochs
        self.readout = readout

    def _fit(self, samples: Samples, targets: Array, task: Task, folds: Any) -> Self:
        if folds is not None and np.shape(folds) != (len(targets),):
            raise PhotelmError(f"there are {np.size(folds)} fold numbers for {len(targets)} samples. Give one each.")
        rig, seed = self._rig().suited_to(samples), seed_of(self.random_state)
        split = Split(np.arange(len(targets)), np.arange(0), "", folds=None if folds is None else np.asarray(folds))
        problem = Problem(Dataset("X", samples, targets, task), split, self.class_weights)
        rig.drift.require_none("an estimator")
        check_readout(problem, self.readout)
        check_training(problem, rig.camera.n_features, self.scaling, self.penalty)
        inputs = Inputs.fit(problem, seed, rig.slm.most_cells, Device.named(self.device), color=rig.slm.color)
        unseen = None
        if self.train_optics:
            rig, unseen = self._trained(rig, problem, inputs, seed)
        optics = inputs.optics(rig, seed)

        def stream(rows: Array) -> Iterator[Array]:
            # The noise follows from a sample's content, as in `predict`, so that the order of X does not matter.
            for values in inputs.blocks(rows):
                yield from optics.stream(Encoded(values))

        source = FeatureSource(
            stream, rig.camera.n_features, self.scaling, self.penalty, are_bytes=optics.gives_bytes, unseen=unseen
        )
        readout = evaluate(problem, replace(source, readout=self.readout)).readout
        if task == "classification":
            readout = replace(readout, classes=self.classes_)
        self.model_, self.rig_, self.penalty_ = Model(optics, readout), optics.rig, readout.penalty
        return self

    def _trained(self, rig: Rig, problem: Problem, inputs: Inputs, seed: int) -> tuple[Rig, Array]:
        """The trained rig, and the rows that its training did not use."""
        from photelm.training.optics import forget, train_optics

        checkpoints: list[Path] = []
        trained = train_optics(rig, problem, inputs, seed, self.epochs, checkpoints, ProgressBar())
        forget(checkpoints)
        return trained.rig, trained.descent.held_out

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.scores(self._checked(X, reset=False))

    def predict(self, X: Any) -> Array:
        """(samples,) labels or values, or (samples, targets).

        Args:
            X: Samples of the kind that `fit` was given.
        """
        scores = self._scores(X)
        return self.model_.readout.decide(scores)


@shares_options(PhotonicMachine)
class PhotonicClassifier(ClassifierMixin, PhotonicMachine):  # type: ignore[misc]
    """A simulated rig and a readout that tell classes apart.

    Attributes:
        model_: The trained `Model`, which can be saved.
        rig_: The rig of that model, with its arrays, trained or not.
        penalty_: The penalty in use.
    """

    def fit(self, X: Any, y: Any, folds: Any = None) -> Self:
        """Fit the encoding, build the rig, and train the readout.

        Args:
            X: An array (samples, values), a DataFrame, a stack or list of images, or a list of `Sound`s.
            y: (samples,) labels.
            folds: (samples,) samples that share a number are held out together for validation; -1 never is.
        """
        samples, labels = self._checked(X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return self._fit(samples, codes, "classification", folds)

    def decision_function(self, X: Any) -> Array:
        """(samples, classes) the readout's scores or, for two classes, (samples,) their difference.

        Args:
            X: Samples of the kind that `fit` was given.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """(samples, classes) probabilities, calibrated on held-out training samples.

        Args:
            X: Samples of the kind that `fit` was given.
        """
        scores = self._scores(X)
        return self.model_.readout.probabilities(scores)


@shares_options(PhotonicMachine)
class PhotonicRegressor(MultiOutputMixin, RegressorMixin, PhotonicMachine):  # type: ignore[misc]
    """A simulated rig and a readout for one number or several.

    Attributes:
        model_: The trained `Model`, which can be saved.
        rig_: The rig of that model, with its arrays, trained or not.
        penalty_: The penalty in use.
    """

    def fit(self, X: Any, y: Any, folds: Any = None) -> Self:
        """Fit the encoding, build the rig, and train the readout.

        Args:
            X: An array (samples, values), a DataFrame, a stack or list of images, or a list of `Sound`s.
            y: (samples,) or (samples, targets) numbers.
            folds: (samples,) samples that share a number are held out together for validation; -1 never is.
        """
        samples, targets = self._checked(X, y, multi_output=True, y_numeric=True)
        return self._fit(samples, targets, "regression", folds)
