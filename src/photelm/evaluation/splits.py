"""Dividing samples into training, validation and test sets, so that none leaks into another."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.folds import N_FOLDS, group_folds, stratified_folds
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation.copies import partial_copies, repeats_by_chance, sample_digests
from photelm.evaluation.near_copies import MOST_SAMPLES, connected, near_copies, points_of, points_of_frames
from photelm.readout import default_folds

_MOST_FOLDS = 1000


@dataclass(frozen=True, eq=False)
class Split:
    """Row numbers to train on and to test on.

    Attributes:
        train: (training samples,) row numbers.
        test: (test samples,) row numbers.
        description: How they were chosen. It names no group.
        ties: (samples,) rows with the same number stay on one side of every division, as groups,
            copies and stretches of time must. None if every row stands alone.
        n_copies: How many samples repeat an earlier one.
        n_overlap: How many samples of a given test set are in training too, and so are not scored.
        notes: What the user should know about this.
        folds: (samples,) validation folds that are given, and not drawn. Rows with -1 are never held out.
    """

    train: Array
    test: Array
    description: str
    ties: Array | None = None
    n_copies: int = 0
    n_overlap: int = 0
    notes: tuple[str, ...] = ()
    folds: Array | None = None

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


def split_dataset(
    dataset: Dataset,
    seed: int,
    folds: int | None = None,
    checksums: Array | None = None,
    blocks: Array | None = None,
    read: Callable[[Array], Array] | None = None,
) -> list[Split]:
    """One split or, given `folds`, that many whose test sets cover the data.

    A split is the data's own, or holds out whole groups, or is stratified by class or target size.

    Args:
        dataset: The samples and their targets.
        seed: Fixes the draw.
        folds: The number of folds, for cross-validation.
        checksums: (samples,) equal for equal samples. By default, they are taken from the samples.
        blocks: (samples,) numbers of stretches in time that must stay whole.
        read: Gives the values of some rows, where `dataset` does not hold the samples themselves.
    """
    count = len(dataset.targets)
    if folds is not None and not 2 <= folds <= min(count, _MOST_FOLDS):
        raise PhotelmError(f"{count:,} samples take from 2 to {min(count, _MOST_FOLDS):,} folds, not {folds:,}.")
    copies, n_copies, notes = _copies(dataset, checksums)
    for difference, near in _near_copies(dataset, read, checksums is None).items():
        joined = _joined([near] if copies is None else [near, copies])
        assert joined is not None
        if found := (count if copies is None else len(np.unique(copies))) - len(np.unique(joined)):
            copies = joined
            fate = "They stay on one side of every split."
            notes.append(f"{found:,} samples are duplicates of another but for {difference}. {fate}")
    ties = _joined([own for own in (dataset.groups, copies, blocks) if own is not None])
    groups, given = dataset.groups, dataset.is_test
    if folds is None and given is not None and (groups is None or not np.isin(groups[given], groups[~given]).any()):
        seen = np.zeros(count, bool) if copies is None else given & np.isin(copies, copies[~given])
        if seen.any():
            notes.append(_overlap_note(dataset.name, int(seen.sum()), int(given.sum())))
        parts, description, n_overlap = [(~given, given & ~seen)], "the data's own test set", int(seen.sum())
    else:
        tests, description = _drawn_tests(dataset, np.arange(count) if ties is None else ties, folds, seed)
        parts, n_overlap = [(~is_test, is_test) for is_test in tests], 0
    if blocks is not None:
        doubt = "Drift that does not show within one target would still pass for signal; a mixed order rules that out."
        if dataset.resolve_task()[0] != "classification":
            doubt = "In a sweep, drift alone can still give a good score. Confirm it with a second sweep as --test."
        notes.append(f"The frames come in the order of their targets, so whole stretches of time are held out. {doubt}")
    if any(is_test.sum() < 1 or is_train.sum() < 2 for is_train, is_test in parts):
        raise PhotelmError(
            f"{dataset.name} has too few different samples ({count - n_copies}) to train and test on. Add more."
        )
    return [
        Split(np.flatnonzero(is_train), np.flatnonzero(is_test), description, ties, n_copies, n_overlap, tuple(notes))
        for is_train, is_test in parts
    ]


def _copies(dataset: Dataset, checksums: Array | None) -> tuple[Array | None, int, list[str]]:
    """Numbers that tie copies together, if there are any; how many samples repeat; and a note."""
    own = sample_digests(dataset.samples) if checksums is None else checksums
    n_copies = len(own) - len(np.unique(own))
    if not n_copies:
        return None, 0, []
    found = f"{n_copies:,} of the {len(own):,} samples are duplicates of an earlier one"
    if checksums is None and repeats_by_chance(dataset.samples, own):
        return None, n_copies, [f"{found}, as chance has it with so few possible values. They count as independent."]
    return own, n_copies, [f"{found}. Equal samples stay on one side of every split."]


def _near_copies(dataset: Dataset, read: Callable[[Array], Array] | None, has_samples: bool) -> dict[str, Array]:
    """Numbers (samples,) that tie near copies together, by the way in which those differ."""
    count = len(dataset.targets)
    if dataset.public or count > MOST_SAMPLES or not (read or has_samples):
        return {}
    points = points_of_frames(read, count) if read else points_of(dataset.samples)
    searches = {
        "a few columns": None if read else partial_copies(dataset.samples, dataset.targets),
        "noise, rounding or brightness": None if points is None else near_copies(points),
    }
    found = {difference: ties for difference, ties in searches.items() if ties is not None}
    if dataset.resolve_task()[0] == "classification":
        # A small class may be one tight cluster. That is what is to be learned, so it is no copy.
        for ties, label in product(found.values(), np.unique(dataset.targets)):
            members = np.flatnonzero(dataset.targets == label)
            if len(np.unique(ties[members])) < 3:
                ties[members] = count + members
    return found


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


def _joined(labelings: list[Array]) -> Array | None:
    """(samples,) numbers that are equal for rows which any of the `labelings` connects."""
    codes = [np.unique(labels, return_inverse=True)[1] for labels in labelings]
    if len(codes) < 2:
        return codes[0] if codes else None
    count = len(codes[0])
    rows = np.tile(np.arange(count), len(codes))
    firsts = np.concatenate([np.unique(own, return_index=True)[1][own] for own in codes])
    return connected(rows, firsts, count)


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
