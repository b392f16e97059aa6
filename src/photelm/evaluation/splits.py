"""Dividing samples into training, validation and test sets, so that none leaks into another."""

from dataclasses import dataclass

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.folds import N_FOLDS, group_folds, stratified_folds
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation.leaks import Checked
from photelm.readout import default_folds

_UNSEEN = "the samples that the optics was not trained on"


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers to train on and to test on.

    Attributes:
        train: (training samples,) row numbers.
        test: (test samples,) row numbers.
        description: How they were chosen. It names no group.
        ties: (samples,) rows with the same number stay on one side of every division, as groups,
            copies and stretches of time must. None if every row stands alone.
        n_overlap: How many samples of a given test set are in training too, and so are not scored.
        folds: (samples,) validation folds that are given, and not drawn. Rows with -1 are never held out.
        places: (samples,) from 0 to 1 in time, if that alone may tell the target.
    """

    train: Array
    test: Array
    description: str
    ties: Array | None = None
    n_copies: int = 0
    n_overlap: int = 0
    notes: tuple[str, ...] = ()
    folds: Array | None = None
    places: Array | None = None

    def validation_folds(self) -> Array:
        """(training samples,) the fold in which each is held out, to choose the penalty."""
        if self.folds is not None:
            return np.asarray(self.folds[self.train])
        if self.ties is None:
            return default_folds(len(self.train))
        _, codes, sizes = np.unique(self.ties[self.train], return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            return default_folds(len(self.train))
        if sizes.max() < len(codes) / 100:
            return np.asarray(default_folds(len(sizes))[codes])
        return group_folds(codes, min(N_FOLDS, len(sizes)), seed=0)


def split_dataset(checked: Checked, seed: int, folds: int | None = None, seen: Array | None = None) -> list[Split]:
    """One split or, given `folds`, that many whose test sets cover the data.

    A split is the data's own, or holds out whole groups, or is stratified by class or target size.

    Args:
        seen: (samples,) those that trained optics has seen. They are never tested.
    """
    dataset, ties, copies, notes = checked.dataset, checked.ties, checked.copies, []
    count, groups, given, n_overlap = len(dataset.targets), dataset.groups, dataset.is_test, 0
    is_scored = np.ones(count, bool)
    if folds is None and given is not None and (groups is None or not np.isin(groups[given], groups[~given]).any()):
        tests, description = [given], "the data's own test set"
        if copies is not None:
            is_scored = ~np.isin(copies, copies[~given])
            n_overlap = int(np.sum(given & ~is_scored))
            notes += [_overlap_note(dataset.name, n_overlap, int(given.sum()))] if n_overlap else []
    elif checked.stretches and checked.stretches.is_last is not None and ties is not None:
        tests, description = [~np.isin(ties, ties[~checked.stretches.is_last])], "the last fifth"
    else:
        tests, description = _drawn_tests(dataset, np.arange(count) if ties is None else ties, folds, seed)
    if seen is not None and any((seen & is_test).any() for is_test in tests):
        n_seen, seen = seen.sum(), seen if ties is None else np.isin(ties, ties[seen])
        if seen.all() or (folds and n_seen > count / 2):
            raise PhotelmError(
                f"the rig's optics was trained on {n_seen:,} of the {count:,} samples of {dataset.name}, and a score "
                "on those, or on their groups, would be too high. Give new samples as --test, without --folds; or "
                "start from the untrained rig with --train-optics."
            )
        tests = [~seen] if n_seen > count / 2 else [is_test & ~seen for is_test in tests]
        description = _UNSEEN if n_seen > count / 2 else f"{description}, of {_UNSEEN}"
    if any(np.sum(is_test & is_scored) < 1 or np.sum(~is_test) < 2 for is_test in tests):
        different = count if ties is None else ties.max() + 1
        raise PhotelmError(
            f"{dataset.name} has too few different samples ({different}) to train and test on. Add more."
        )
    rows = [(np.flatnonzero(~is_test), np.flatnonzero(is_test & is_scored)) for is_test in tests]
    places = checked.stretches.places if checked.stretches else None
    return [Split(*own, description, ties, checked.n_copies, n_overlap, tuple(notes), places=places) for own in rows]


def _overlap_note(name: str, n_overlap: int, n_test: int) -> str:
    if n_overlap == n_test:
        raise PhotelmError(
            f"the test set overlaps the training set: all {n_test:,} test samples are also in {name}. "
            "Give test samples that the model is not trained on."
        )
    return (
        f"The test set overlaps the training set: {n_overlap:,} of its {n_test:,} samples are also in training, "
        "and are left out of the score."
    )


def _drawn_tests(dataset: Dataset, ties: Array, folds: int | None, seed: int) -> tuple[list[Array], str]:
    """For each split, which samples (samples,) are tested; and a description."""
    firsts, groups = np.unique(ties, return_index=True)[1], dataset.groups
    labels = dataset.targets if dataset.resolve_task()[0] == "classification" else None
    if groups is not None:
        dealt = group_folds(ties, folds or min(N_FOLDS, max(2, len(firsts))), seed, labels)
    else:
        dealt = stratified_folds(dataset.targets[firsts], folds or N_FOLDS, seed)[ties]
    tests = [dealt == fold for fold in range(folds or 1)]
    if folds is None and labels is not None:
        for label in np.unique(labels):
            # With few groups, rounds or copies to a class, the draw can miss it. It is tested on its last one.
            own = np.unique(ties[labels == label])
            if 2 <= len(own) < N_FOLDS <= np.sum(labels == label) and not tests[0][labels == label].any():
                tests[0] |= ties == own[-1]
        if groups is None:
            tests[0] &= np.isin(labels, labels[~tests[0]])  # a class's only sample stays in training
    description = f"{folds} stratified folds" if folds else f"a stratified {1 / N_FOLDS:.0%} held out"
    if groups is not None:
        held = f"{len(np.unique(groups[tests[0]]))} of {len(np.unique(groups))} groups held out whole"
        description = f"{folds} folds of whole groups" if folds else held
    return tests, f"{description}, with seed {seed}"
