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

    If the test samples were given separately, both parts are remembered on their own too.

    Args:
        rig: It has just been trained.
        dataset: All samples, in any order.
        rows: Those that the training used.
    """
    seen = _seen_by([rig], dataset)
    seen[rows] = True
    return rig.with_arrays({name: seen[order] for name, order in _identities(dataset).items()})


def notes_on_unknown(dataset: Dataset, rigs: Iterable[Rig]) -> list[str]:
    """A warning if a trained rig cannot tell whether it has seen these samples.

    Args:
        dataset: The samples and their targets.
        rigs: Those that will be scored.
    """
    trained = [rig for rig in rigs if rig.arrays_of(SEEN)]
    names = set(_identities(dataset)) if trained else set()
    if all(names & rig.arrays.keys() for rig in trained):
        return []
    return [
        "The rig's optics was trained on another data set, or on another version of this one. "
        "If the two share samples, this score is too high."
    ]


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
    seen = _seen_by(trained, dataset)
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


def _seen_by(rigs: list[Rig], dataset: Dataset) -> Array:
    """(samples,) whether any of the rigs remembers a sample."""
    seen = np.zeros(len(dataset.targets), bool)
    for name, order in _identities(dataset).items():
        for rig in rigs:
            seen[order] |= rig.arrays.get(name, False)
    return seen


def _identities(dataset: Dataset) -> dict[str, Array]:
    """For the data set and each given part, its array's name in a rig, and its rows in an order that shuffles share."""
    digests = sample_digests(dataset.samples)
    order = np.argsort(digests, kind="stable")
    parts = [order]
    if dataset.is_test is not None:
        parts += [order[dataset.is_test[order]], order[~dataset.is_test[order]]]
    return {f"{SEEN}/{hashlib.sha256(digests[rows].tobytes()).hexdigest()[:16]}": rows for rows in parts}
