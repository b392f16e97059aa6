"""Dividing samples into training and test sets."""

from dataclasses import dataclass

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.data.dataset import Dataset

TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers to train on and to test on."""

    train: Array
    test: Array
    description: str


def split_dataset(dataset: Dataset, seed: int) -> Split:
    """The data's own split, or else a seeded one that is stratified by class or by the target's size."""
    if dataset.is_test is not None:
        is_test, description = dataset.is_test, "the data's own test set"
    else:
        is_test = stratified_test_set(dataset.targets, dataset.resolve_task()[0] == "classification", seed)
        description = f"a stratified {TEST_SHARE:.0%} held out with seed {seed}"
    if is_test.sum() < 1 or (~is_test).sum() < 2:
        raise PhotelmError(f"{dataset.name} has too few samples ({len(is_test)}) to train and test on. Add more.")
    return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test), description)


def stratified_test_set(targets: Array, are_labels: bool, seed: int) -> Array:
    """(samples,) true for every fifth sample in order of target. The only sample of a class stays in training."""
    rng = np.random.default_rng(seed)
    first_target = targets.reshape(len(targets), -1)[:, 0]
    order = np.lexsort((rng.random(len(targets)), first_target))
    period = round(1 / TEST_SHARE)
    chosen = np.arange(0, len(targets), period) + rng.integers(
        period, size=1 if are_labels else -(-len(targets) // period)
    )
    is_test = np.zeros(len(targets), bool)
    is_test[order[chosen[chosen < len(targets)]]] = True
    if are_labels:
        is_test &= np.isin(targets, targets[~is_test])
    return is_test
