"""Soft information: from class probabilities to bits, rates and reliability."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

_SUREST = 30.0  # nats


def gray_labels(count: int) -> Array:
    """(count, bits) the Gray code of each symbol, so that neighbors differ in one bit."""
    if count < 2 or count & (count - 1):
        raise PhotelmError(f"an alphabet for bits has 2, 4, 8, ... symbols, not {count}.")
    codes = np.arange(count) ^ (np.arange(count) >> 1)
    return np.asarray((codes[:, None] >> np.arange(count.bit_length() - 2, -1, -1)) & 1)


def bit_llrs(probabilities: Array) -> Array:
    """(samples, bits) ln P(bit = 0) / P(bit = 1), from `probabilities` (samples, 2^bits): positive means 0."""
    ones = gray_labels(probabilities.shape[1])
    zero, one = (np.log(np.maximum(probabilities @ chosen, 1e-300)) for chosen in (1 - ones, ones))
    return np.asarray(np.clip(zero - one, -_SUREST, _SUREST))


def hardened(llrs: Array, bits: Array) -> Array:
    """What hard decisions leave of `llrs`: their signs, with the confidence of each bit position's error rate."""
    errors = (np.sum((llrs < 0) != bits, axis=0) + 0.5) / (len(bits) + 1)
    return np.asarray(np.where(llrs < 0, -1, 1) * np.log((1 - errors) / errors))


def achievable_rate(llrs: Array, bits: Array) -> float:
    """Bits per symbol that a binary code can carry with these `llrs`: their generalized mutual information."""
    return float(np.maximum(1 - np.logaddexp(0, (2 * bits - 1) * llrs).mean(axis=0) / np.log(2), 0).sum())


def reliability(probabilities: Array, truth: Array, bins: int = 10) -> tuple[Array, float]:
    """Rows of (confidence, accuracy, count) for equally wide bins, and the expected calibration error."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    own = np.unique(np.minimum((confidence * bins).astype(int), bins - 1), return_inverse=True)[1]
    counts = np.bincount(own)
    table = np.column_stack([np.bincount(own, confidence) / counts, np.bincount(own, right) / counts, counts])
    return table, float(np.abs(table[:, 0] - table[:, 1]) @ counts / len(truth))
