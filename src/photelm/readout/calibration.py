"""Class probabilities from ridge scores."""

import numpy as np
from scipy.special import softmax

from photelm.common.types import Array


def probabilities(scores: Array, sharpness: float) -> Array:
    """(samples, classes) rows that sum to one, and rank the classes as the scores do."""
    return np.asarray(softmax(sharpness * scores, axis=1))


def fit_sharpness(scores: Array, one_hot: Array) -> float:
    """The inverse temperature with the best likelihood for held-out `scores` (samples, classes)."""
    # One imagined mistake among the samples keeps a perfect validation from claiming certainty.
    doubt = 2 / (len(scores) + 2)
    true_score = np.sum(((1 - doubt) * one_hot + doubt / scores.shape[1]) * scores)
    low, high = -7.0, 14.0
    for _ in range(20):  # the likelihood is concave, so bisect on its slope
        middle = (low + high) / 2
        too_sharp = np.sum(probabilities(scores, np.exp(middle)) * scores) > true_score
        low, high = (low, middle) if too_sharp else (middle, high)
    return float(np.exp((low + high) / 2))
