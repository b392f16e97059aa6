"""Dividing samples into training and test sets."""

from dataclasses import dataclass

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array
from photelm.data.dataset import Dataset

_PARTS = 5  # one of which is the default test set


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers to train on and to test on."""

    train: Array
    test: Array
    description: str


def split_dataset(dataset: Dataset, seed: int, folds: int | None = None) -> list[Split]:
    """One split or, given `folds`, that many whose test sets cover the data.

    Groups are never divided. Otherwise a split is the data's own, or is stratified by class or target size.
    """
    if folds is not None and folds < 2:
        raise PhotelmError(f"cross-validation needs at least 2 folds, not {folds}.")
    groups, own = dataset.groups, dataset.is_test
    if folds is None and own is not None and (groups is None or not np.isin(groups[own], groups[~own]).any()):
        tests, description = [own], "the data's own test set"
    elif groups is not None:
        parts = group_folds(groups, folds or min(_PARTS, max(2, len(np.unique(groups)))), seed)
        tests = [parts == part for part in range(folds or 1)]
        held = f"{folds} folds of whole groups" if folds else f"{listed(np.unique(groups[tests[0]]))} held out whole"
        description = f"{held}, with seed {seed}"
    elif folds is not None:
        parts = stratified_folds(dataset.targets, folds, seed)
        tests, description = [parts == part for part in range(folds)], f"{folds} stratified folds, with seed {seed}"
    else:
        tests = [stratified_test_set(dataset.targets, dataset.resolve_task()[0] == "classification", seed)]
        description = f"a stratified {1 / _PARTS:.0%} held out, with seed {seed}"
    if any(is_test.sum() < 1 or (~is_test).sum() < 2 for is_test in tests):
        raise PhotelmError(f"{dataset.name} has too few samples ({len(tests[0])}) to train and test on. Add more.")
    return [Split(np.flatnonzero(~is_test), np.flatnonzero(is_test), description) for is_test in tests]


def stratified_folds(targets: Array, folds: int, seed: int) -> Array:
    """(samples,) fold numbers. In order of target, each run of `folds` samples gives one to every fold."""
    rng = np.random.default_rng(seed)
    order = np.lexsort((rng.random(len(targets)), targets.reshape(len(targets), -1)[:, 0]))
    dealt = rng.permuted(np.tile(np.arange(folds), (-(-len(targets) // folds), 1)), axis=1)
    return np.asarray(dealt.ravel()[np.argsort(order)])


def stratified_test_set(targets: Array, are_labels: bool, seed: int) -> Array:
    """(samples,) true for a fifth of them. The only sample of a class stays in training."""
    is_test = stratified_folds(targets, _PARTS, seed) == 0
    return np.asarray(is_test & np.isin(targets, targets[~is_test]) if are_labels else is_test)


def group_folds(groups: Array, folds: int, seed: int) -> Array:
    """(samples,) fold numbers that keep each group whole and the folds about equally large."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < folds:
        raise PhotelmError(f"there are {len(sizes)} groups, too few to divide {folds} ways.")
    fold_of, filled = np.zeros(len(sizes), int), np.zeros(folds)
    for group in np.random.default_rng(seed).permutation(len(sizes)):
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return np.asarray(fold_of[codes])
