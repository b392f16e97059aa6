"""Dealing samples to folds."""

import math

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

N_FOLDS = 5
"""Unless the user asks for another number. One of them is the default test set."""


def stratified_folds(targets: Array, folds: int, seed: int) -> Array:
    """(samples,) fold numbers. In order of target, each run of `folds` samples gives one to every fold.

    Args:
        targets: (samples,) or (samples, targets), of which the first counts.
    """
    rng = np.random.default_rng(seed)
    first_target = targets.reshape(len(targets), -1)[:, 0]
    order = np.lexsort((rng.random(len(targets)), first_target))  # equal targets come in random order
    runs = np.tile(np.arange(folds), (math.ceil(len(targets) / folds), 1))
    dealt = rng.permuted(runs, axis=1)
    return np.asarray(dealt.ravel()[np.argsort(order)])


def group_folds(groups: Array, folds: int, seed: int, labels: Array | None = None) -> Array:
    """(samples,) fold numbers that keep each group whole and the folds about equally large.

    Args:
        groups: (samples,) the name or number of each sample's group.
        labels: (samples,) classes, each of which is spread evenly too.
    """
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < folds:
        raise PhotelmError(f"there are {len(sizes)} groups, too few to divide {folds} ways.")
    classes = np.zeros(len(codes), int) if labels is None else np.unique(labels, return_inverse=True)[1].ravel()
    classes_of = np.split(classes[np.argsort(codes, kind="stable")], np.cumsum(sizes)[:-1])
    class_sizes = np.bincount(classes)
    fold_of, totals, filled = np.zeros(len(sizes), int), np.zeros(folds), np.zeros((folds, len(class_sizes)))
    for group in np.random.default_rng(seed).permutation(len(sizes)):
        own = classes_of[group]
        # The fold that has least of this group's classes gets it; of equal ones, the smallest.
        shares = np.sum(filled[:, own] / class_sizes[own], axis=1)
        fold_of[group] = fold = np.lexsort((totals, shares))[0]
        np.add.at(filled[fold], own, 1)
        totals[fold] += len(own)
    return np.asarray(fold_of[codes])
