"""Which symbol carries which bits. Symbols that are mistaken for each other should differ in few of them."""

import math

import numpy as np
from scipy.optimize import quadratic_assignment

from photelm.common.types import Array
from photelm.readout import soft

_STARTS = 30


def best_carriers(probabilities: Array, symbols: Array) -> Array:
    """The symbol for each of `soft.gray_labels`, such that the fewest bits go wrong. Spare symbols are left out.

    Args:
        probabilities: (frames, symbols) a reader's, on training frames.
        symbols: (frames,) those that were sent.
    """
    count = probabilities.shape[1]
    labels = soft.gray_labels(2 ** int(math.log2(count)))
    confusion = np.eye(count)[symbols].T @ probabilities
    confusion = (confusion + confusion.T) * (1 - np.eye(count))
    differing = np.zeros((count, count))  # the places beyond the labels are for the symbols that are not used
    differing[: len(labels), : len(labels)] = np.sum(labels[:, None] != labels, axis=2)
    rng = np.random.default_rng(0)
    options = {"P0": "randomized", "rng": rng}
    tries = (quadratic_assignment(differing, confusion, options=options) for _ in range(_STARTS))
    return np.asarray(min(tries, key=lambda found: found.fun).col_ind[: len(labels)])
