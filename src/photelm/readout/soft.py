"""Soft information: from class probabilities to bits, rates and reliability."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

_SUREST = 30.0  # nats


def gray_labels(count: int) -> Array:
    """(count, bits) the Gray code of each symbol, so that neighbors differ in one bit.

    Args:
        count: The number of symbols, which is a power of two.
    """
    if count < 2 or count & (count - 1):
        raise PhotelmError(f"an alphabet for bits has 2, 4, 8, ... symbols, not {count}.")
    codes = np.arange(count) ^ (np.arange(count) >> 1)
    return np.asarray((codes[:, None] >> np.arange(count.bit_length() - 2, -1, -1)) & 1)


def bit_llrs(probabilities: Array) -> Array:
    """(samples, bits) log-likelihood ratios, ln P(bit = 0) / P(bit = 1), so that positive means 0.

    Args:
        probabilities: (samples, 2^bits) of each symbol, in the order of `gray_labels`.
    """
    ones = gray_labels(probabilities.shape[1])
    log_zero = np.log(np.maximum(probabilities @ (1 - ones), 1e-300))
    log_one = np.log(np.maximum(probabilities @ ones, 1e-300))
    return np.asarray(np.clip(log_zero - log_one, -_SUREST, _SUREST))


def hardened(llrs: Array, bits: Array) -> Array:
    """(samples, bits) what hard decisions leave: signs, with the confidence of each bit position's error rate.

    Args:
        llrs: (samples, bits) log-likelihood ratios.
        bits: (samples, bits) what was sent, as 0 or 1.
    """
    # Half an imagined error keeps a flawless position from claiming certainty.
    errors = (np.sum((llrs < 0) != bits, axis=0) + 0.5) / (len(bits) + 1)
    return np.asarray(np.where(llrs < 0, -1, 1) * np.log((1 - errors) / errors))


def achievable_rate(llrs: Array, bits: Array) -> float:
    """Bits per symbol that a binary code can carry: the generalized mutual information.

    Each bit position adds 1 - mean(log2(1 + exp(-L))), where L is the ratio in favor of the bit that was sent
    (Alvarado et al., "Replacing the soft-decision FEC limit paradigm", J. Lightwave Technol. 33, 2015).

    Args:
        llrs: (samples, bits) log-likelihood ratios.
        bits: (samples, bits) what was sent, as 0 or 1.
    """
    against_sent = (2 * bits - 1) * llrs
    lost = np.logaddexp(0, against_sent).mean(axis=0) / np.log(2)
    return float(np.maximum(1 - lost, 0).sum())


def reliability(probabilities: Array, truth: Array, bins: int = 10) -> tuple[Array, float]:
    """Rows of (confidence, accuracy, count) for each bin that is not empty, and the expected calibration error.

    That error is the mean gap between confidence and accuracy (Guo et al., arXiv:1706.04599).

    Args:
        probabilities: (samples, classes).
        truth: (samples,) the number of each true class.
        bins: How many equally wide bins divide the confidences from 0 to 1.
    """
    confidence = probabilities.max(axis=1)
    is_right = probabilities.argmax(axis=1) == truth
    bin_numbers = np.minimum((confidence * bins).astype(int), bins - 1)
    _, rows, counts = np.unique(bin_numbers, return_inverse=True, return_counts=True)
    claimed = np.bincount(rows, confidence) / counts
    achieved = np.bincount(rows, is_right) / counts
    error = np.abs(claimed - achieved) @ counts / len(truth)
    return np.column_stack([claimed, achieved, counts]), float(error)
