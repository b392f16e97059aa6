"""A trained readout."""

from dataclasses import dataclass

import numpy as np

from photelm.common.devices import Device, as_type, like, to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch
from photelm.common.types import Array
from photelm.readout.calibration import probabilities
from photelm.readout.scaling import Scaling, scale_rows


@dataclass(frozen=True, eq=False)
class Validation:
    """How each penalty did on training rows that were held out.

    Attributes:
        penalties: (penalties,) those that were tried, in rising order.
        accuracies: (penalties,) the share of right answers; None in a regression.
        n_rows: How many rows were held out.
    """

    penalties: Array
    losses: Array
    """What the penalty minimizes: log loss after calibration, or squared error over the targets' variance."""
    accuracies: Array | None
    n_rows: int

    @property
    def loss(self) -> float:
        """At the best penalty."""
        return float(self.losses.min())

    @property
    def accuracy(self) -> float:
        """At the best penalty, for a classifier."""
        assert self.accuracies is not None
        return float(self.accuracies[self.losses.argmin()])


@dataclass(frozen=True, eq=False)
class HeldOut(Validation):
    """A validation together with its answers. They come close to the user's data, so no readout keeps them.

    Attributes:
        answers: (n_rows, targets) the scores of the held-out rows at the best penalty, fold by fold.
    """

    answers: Array

    def without_answers(self) -> Validation:
        """What may be stored."""
        return Validation(self.penalties, self.losses, self.accuracies, self.n_rows)


@dataclass(frozen=True, eq=False, repr=False)
class Readout:
    """A linear map from features to scores: the targets, or one score per class.

    scores = scaled(features) @ weights + intercept

    Attributes:
        intercept: (targets,) the constant term.
        scaling: What is done to the features first.
        penalty: The factor on the weights that it was trained with.
        validation: How each penalty did, if any was validated.
    """

    weights: Array
    """(features, targets). Per-feature scaling is folded into them."""
    intercept: Array
    scaling: Scaling
    penalty: float
    classes: Array | None = None
    """The sorted labels, if this is a classifier."""
    sharpness: float = 1.0
    """The factor between scores and log probabilities."""
    single_target: bool = False
    """Whether the targets were given as a vector."""
    validation: Validation | None = None
    class_weights: Array | None = None
    """(classes,) the factors on uneven classes. They are folded into the weights and the intercept."""
    in_steps: bool = False
    """Whether it was trained on square roots that are rounded to 256 steps. It then needs the same to predict."""
    kind: str = "ridge"
    """How it was trained: "ridge", "logistic", "lasso" or "network"."""
    hidden: Array | None = None
    """For a network, (features + 1, units) the weights and biases of the rectifiers whose outputs `weights` take."""

    def __repr__(self) -> str:
        n_features, n_outputs = self.weights.shape
        outputs = f"{n_outputs:,} target(s)" if self.classes is None else f"{n_outputs:,} classes"
        return f"<Readout: {n_features:,} features to {outputs}, scaling {self.scaling}, penalty {self.penalty:.3g}>"

    def scaled(self, features: Array) -> Array:
        """(samples, features) what the weights multiply.

        Args:
            features: (samples, features) unscaled, on any device.
        """
        scaled = scale_rows(features, self.scaling, self.in_steps)
        if self.hidden is None:
            return scaled
        hidden = like(scaled, self.hidden)
        rectified: Array = (as_type(scaled, "float64") @ hidden[:-1] + hidden[-1]).clip(0)
        return rectified

    def scores(self, features: Array) -> Array:
        """(samples, targets) the raw output, in NumPy.

        Args:
            features: (samples, features) unscaled, on any device.
        """
        scores = np.empty((len(features), len(self.intercept)))
        device = Device.of(features)
        weights = device.put(self.weights)

        def score(rows: slice) -> None:
            scaled = as_type(self.scaled(features[rows]), "float64")
            scores[rows] = to_numpy(scaled @ weights) + self.intercept

        for_each_batch(score, len(features), 256 * device.batch_factor, device.is_numpy)
        return scores

    def decide(self, scores: Array) -> Array:
        """The predictions that scores stand for: labels, or values in the shape of the training targets.

        Args:
            scores: (samples, targets) the raw output.
        """
        if self.classes is not None:
            return np.asarray(self.classes[scores.argmax(axis=1)])
        return scores[:, 0] if self.single_target else scores

    def probabilities(self, scores: Array) -> Array:
        """(samples, classes) calibrated probabilities.

        Args:
            scores: (samples, classes) the raw output.
        """
        if self.classes is None:
            raise PhotelmError("a regression has no class probabilities. Use `predict`.")
        return probabilities(scores, self.sharpness)
