"""The readout that every trained method of a link gets."""

from dataclasses import replace

import numpy as np

from photelm.common.types import Array
from photelm.evaluation import Problem, evaluate, sources
from photelm.readout import Readout, Scaling

_FRAMES_PER_FEATURE = 5


def train_readout(
    problem: Problem, features: Array, scaling: Scaling, penalty: float | None = None, are_bytes: bool = False
) -> Readout:
    """A ridge readout whose borders between modes are then placed by logistic regression. It stays linear.

    Least squares lets the outer modes of a row such as l = -5 to 5 mask the inner ones, unless it has many
    features (Hastie et al., The Elements of Statistical Learning, 4.2). With that many it is left as it is.

    Args:
        problem: The frames' modes. Only its training frames are learned from.
        features: (frames, features) for all frames.
        penalty: Of the ridge regression; None to choose it on validation screens.
        are_bytes: Whether the features are whole numbers from 0 to 255.
    """
    from sklearn.linear_model import LogisticRegression

    ridge = evaluate(problem, sources.in_memory(features, scaling, penalty, are_bytes)).readout
    train = problem.split.train
    if len(train) < _FRAMES_PER_FEATURE * features.shape[1]:
        return ridge
    scores, modes = ridge.scores(features[train]), problem.dataset.targets[train]
    center, means = scores.mean(axis=0), np.array([scores[modes == mode].mean(axis=0) for mode in np.unique(modes)])
    variances, directions = np.linalg.eigh(np.cov((scores - means[modes]).T))
    whitening = directions / np.sqrt(variances.clip(0) + 1e-3 * scores.var() + 1e-12)
    fitted = LogisticRegression(C=1.0, solver="newton-cholesky", tol=1e-3).fit((scores - center) @ whitening, modes)
    mixing, biases = whitening @ fitted.coef_.T, fitted.intercept_
    if len(means) == 2:  # scikit-learn then gives one score, in favor of the second
        mixing, biases = np.hstack([0 * mixing, mixing]), np.append(0, biases)
    intercept = (ridge.intercept - center) @ mixing + biases
    return replace(ridge, weights=ridge.weights @ mixing, intercept=intercept, sharpness=1.0)
