"""Class probabilities from ridge scores."""

import numpy as np
from scipy.special import log_softmax, softmax

from photelm.common.types import Array


def probabilities(scores: Array, sharpness: float) -> Array:
    """(samples, classes) rows that sum to one, and rank the classes as the scores do.

    This is temperature scaling: p = softmax(sharpness * scores) (Guo et al., arXiv:1706.04599).

    Args:
        scores: (samples, classes) the readout's output.
        sharpness: The inverse temperature, from `calibrate`.
    """
    return np.asarray(softmax(sharpness * scores, axis=1))


def calibrate(scores: Array, one_hot: Array, start: float = 1.0, weights: Array | None = None) -> tuple[float, float]:
    """The sharpness under which held-out samples are most probable, and their mean log loss in nats.

    Args:
        scores: (samples, classes) of samples that the readout was not trained on.
        one_hot: (samples, classes) their true classes.
        start: A first guess of the sharpness.
        weights: (samples,) how often each sample counts; by default once.
    """
    # One imagined mistake among the samples keeps a perfect validation from claiming certainty.
    doubt = 2 / (len(scores) + 2)
    truth = ((1 - doubt) * one_hot + doubt / scores.shape[1]).T
    scores = np.ascontiguousarray(scores.T)
    weights = np.ones(scores.shape[1]) if weights is None else weights
    sharpness = start
    for _ in range(50):  # Newton's method on a convex loss
        log_chances = log_softmax(sharpness * scores, axis=0)
        chances = np.exp(log_chances)
        spread = scores - np.sum(chances * scores, axis=0)
        slope = -np.sum((truth * spread) @ weights)
        curvature = np.sum((chances * spread**2) @ weights)
        step = np.clip(-slope / max(curvature, 1e-300), -sharpness / 2, sharpness)  # at most halve or double
        better = float(np.clip(sharpness + step, 1e-3, 1e6))
        if abs(better - sharpness) < 1e-3 * sharpness:
            break
        sharpness = better
    return sharpness, float(-np.sum((truth * log_chances) @ weights) / weights.sum())
