"""Weights that keep a rare class from never being predicted."""

import numpy as np

from photelm.common.types import Array

_POWERS = np.linspace(0, 1, 21)
_NEGLIGIBLE = 0.005  # of balanced accuracy


def are_uneven(counts: Array) -> bool:
    """Whether the largest class is more than twice the smallest, and by more than chance.

    Args:
        counts: (classes,) the number of samples in each.
    """
    return bool(counts.max() > 2 * counts.min() + np.sqrt(counts.max()))


def choose_class_weights(scores: Array, one_hot: Array, counts: Array) -> Array:
    """(classes,) factors on the scores, under which the mean recall over classes is greatest.

    A ridge on one-hot targets estimates each class's probability, so a factor of (1 / count)^p moves
    the decision from the plain one (p = 0) to the one for equally common classes (p = 1).

    Args:
        scores: (samples, classes) of training samples that were held out.
        one_hot: (samples, classes) their true classes.
        counts: (classes,) the number of training samples in each class.
    """
    truth, sizes = one_hot.argmax(axis=1), one_hot.sum(axis=0)
    candidates = (counts.max() / np.maximum(counts, 1)) ** _POWERS[:, None]
    share_of_its_class = 1 / (sizes[truth] * np.count_nonzero(sizes))
    is_right = np.array([(scores * factors).argmax(axis=1) == truth for factors in candidates])
    recalls = is_right @ share_of_its_class
    mildest_good_one = np.argmax(recalls >= recalls.max() - _NEGLIGIBLE)
    return np.asarray(candidates[mildest_good_one])
