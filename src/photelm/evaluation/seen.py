"""Trained optics remembers which samples it has seen, so that no later study tests it on those."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation.copies import sample_digests
from photelm.rig import Rig
from photelm.rig.arrays import SEEN

DESCRIPTION = "the samples that the optics was not trained on"


def having_seen(rig: Rig, dataset: Dataset, rows: Array) -> Rig:
    """The rig with one bit for each sample, under a checksum of the whole data set. No sample can be read from that.

    Args:
        rig: It has just been trained.
        dataset: All samples, in any order.
        rows: Those that the training used.
    """
    name, order = _identity(dataset)
    seen = np.isin(order, rows) | rig.arrays.get(name, False)
    return rig.with_arrays({name: seen})


def tested_on_unseen(dataset: Dataset, rigs: Iterable[Rig], folds: int | None) -> Dataset:
    """The data set itself or, if a rig was trained on a part of it, with the rest marked as its test set.

    Args:
        dataset: The samples and their targets.
        rigs: Those that will be scored.
        folds: The number of folds that was asked for.
    """
    trained = [rig for rig in rigs if rig.arrays_of(SEEN)]
    if not trained:
        return dataset
    name, order = _identity(dataset)
    seen = np.zeros(len(order), bool)
    for rig in trained:
        seen[order] |= rig.arrays.get(name, False)
    has_fair_test = dataset.is_test is not None and not seen[dataset.is_test].any()
    if not seen.any() or (has_fair_test and folds is None):
        return dataset
    if folds is not None or seen.all():
        raise PhotelmError(
            f"the rig's optics was trained on {seen.sum():,} of the {len(seen):,} samples of {dataset.name}, and a "
            "score on those would be too high. Give new samples as --test, without --folds; or start from the "
            "untrained rig with --train-optics."
        )
    return replace(dataset, is_test=~seen)


def _identity(dataset: Dataset) -> tuple[str, Array]:
    """The name of the data set's array in a rig, and the rows in an order that any shuffle of them shares."""
    digests = sample_digests(dataset.samples)
    order = np.argsort(digests, kind="stable")
    return f"{SEEN}/{hashlib.sha256(digests[order].tobytes()).hexdigest()[:16]}", order
