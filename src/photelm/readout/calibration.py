"""Class probabilities from ridge scores."""

import numpy as np
from scipy.special import softmax

from photelm.common.types import Array

_MANY_SCORES = 200_000  # from which single precision is worth its rounding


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
        weights: (samples,) how often each sample counts; by default once.
    """
    # One imagined mistake among the samples keeps a perfect validation from claiming certainty.
    doubt = 2 / (len(scores) + 2)
    scores = np.array(scores.T, np.float32 if scores.size > _MANY_SCORES else float, order="C")
    scores -= scores.max(axis=0)  # which changes no probability, and keeps the exponentials finite
    true_scores = (1 - doubt) * np.einsum("ij,ji->j", scores, one_hot) + doubt * scores.mean(axis=0)
    weights = np.ones(scores.shape[1]) if weights is None else weights
    sharpness = float(start)
    for _ in range(50):  # Newton's method on a convex loss
        odds = np.exp((sharpness * scores).clip(-60))  # subnormal numbers are slow
        total = odds.sum(axis=0)
        odds *= scores
        mean = odds.sum(axis=0) / total
        odds *= scores
        variance = odds.sum(axis=0) / total - mean**2
        loss = np.sum(weights * (np.log(total) - sharpness * true_scores))
        slope, curvature = np.sum(weights * (mean - true_scores)), np.sum(weights * variance)
        step = np.clip(-slope / max(curvature, 1e-300), -sharpness / 2, sharpness)  # at most halve or double
        better = float(np.clip(sharpness + step, 1e-3, 1e6))
        if abs(better - sharpness) < 1e-3 * sharpness:
            break
        sharpness = better
    return sharpness, float(loss / weights.sum())
