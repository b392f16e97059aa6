"""What is to be learned: samples and targets, divided so that a score on them can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.image_scale import ImageScale
from photelm.common.names import listed
from photelm.common.samples import spread_rows
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.wild_values import wild_targets
from photelm.evaluation import seen
from photelm.evaluation.copies import kept_in_memory
from photelm.evaluation.identifiers import without_identifiers
from photelm.evaluation.image_metrics import score_images
from photelm.evaluation.metrics import Score, score_labels, score_values
from photelm.evaluation.splits import Split, split_dataset
from photelm.readout.class_weights import are_uneven
from photelm.rig import Rig


@dataclass(frozen=True)
class DataFacts:
    """What a result says about its data. None of it is a sample.

    Attributes:
        name: Of the file, folder or named set.
        split: How the test samples were chosen.
        credit: Whom public data is owed to.
        notes: What the user should know about how it was read and divided.
        public: Whether it is a named public set.
        duplicates: How many samples repeat an earlier one.
        test_samples_in_training: How many of a given test set were left out for that reason.
        image_shape: In a reconstruction, that of a target image.
    """

    name: str
    split: str = ""
    credit: str = ""
    notes: tuple[str, ...] = ()
    public: bool = False
    duplicates: int = 0
    test_samples_in_training: int = 0
    image_shape: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    """One split of a data set.

    Attributes:
        dataset: The samples and their targets.
        split: Which rows are for training, and which for testing.
        class_weights: Whether classes of uneven size get weights.
    """

    dataset: Dataset
    split: Split
    class_weights: bool = True

    @cached_property
    def are_labels(self) -> bool:
        """Whether the targets are classes."""
        return self.dataset.resolve_task()[0] == "classification"

    @cached_property
    def classes(self) -> Array | None:
        """The sorted labels of the training samples; None in a regression."""
        return np.unique(self.dataset.targets[self.split.train]) if self.are_labels else None

    @cached_property
    def images(self) -> ImageScale | None:
        """In a reconstruction, the shape and the range of the training images."""
        if not self.dataset.image_shape:
            return None
        targets = self.dataset.targets[self.split.train]
        low, high = float(targets.min()), float(targets.max())
        if low == high:
            raise PhotelmError(f"every pixel of the training images is {low:g}. Check the target images.")
        return ImageScale(self.dataset.image_shape, low, high, targets.dtype.name)

    @property
    def rows(self) -> Array:
        """The rows that are trained or tested on, in order."""
        return np.union1d(self.split.train, self.split.test)

    def score(self, predicted: Array, rows: Array | None = None) -> Score:
        """The score of some predictions, with intervals that resample tied rows together.

        Args:
            predicted: (rows,) labels or values, or (rows, targets).
            rows: Which samples they are for; by default the test samples.
        """
        rows = self.split.test if rows is None else rows
        targets = self.dataset.targets
        ties = None if self.split.ties is None else self.split.ties[rows]
        if self.are_labels:
            uneven = are_uneven(np.unique(targets, return_counts=True)[1])
            return score_labels(targets[rows], predicted, ties, uneven)
        if self.images is not None:
            return score_images(targets[rows], predicted, self.images, ties)
        return score_values(targets[rows], predicted, np.ptp(targets.astype(float), axis=0), ties)

    def on_rows(self, train: Array, test: Array | None = None) -> Self:
        """The same problem on other rows.

        Args:
            train: The rows to train on.
            test: The rows to test on; by default none.
        """
        return replace(self, split=replace(self.split, train=train, test=np.arange(0) if test is None else test))

    def shrunk(self, samples: int | None) -> Self:
        """The same problem, with its training and test sets cut down alike.

        Args:
            samples: How many they then hold together; None for all.
        """
        if samples is None:
            return self
        if samples < 10:
            raise PhotelmError(f"{samples} samples are too few to train and test on. Ask for at least 10.")
        share = min(1, samples / (len(self.split.train) + len(self.split.test)))
        parts = (self.split.train, self.split.test)
        return self.on_rows(*(rows[spread_rows(len(rows), max(1, round(share * len(rows))))] for rows in parts))

    def facts(self, name_groups: bool = False) -> DataFacts:
        """What a result says about the data.

        Args:
            name_groups: Whether a note may name the tested groups of private data.
        """
        dataset, split = self.dataset, self.split
        notes = [*dataset.notes, *split.notes]
        if dataset.groups is not None and (name_groups or dataset.public) and "folds" not in split.description:
            notes.append(f"The groups that are tested: {listed(np.unique(dataset.groups[split.test]))}.")
        return DataFacts(
            dataset.name,
            split.description,
            dataset.credit,
            tuple(notes),
            dataset.public,
            split.n_copies,
            split.n_overlap,
            dataset.image_shape,
        )


def pose_problems(
    dataset: Dataset,
    seed: int = 0,
    folds: int | None = None,
    *,
    use: Sequence[str] = (),
    class_weights: bool = True,
    checksums: Array | None = None,
    blocks: Array | None = None,
    read: Callable[[Array], Array] | None = None,
    rigs: Sequence[Rig] = (),
) -> list[Problem]:
    """Check a data set for leaks and divide it: into one problem, or into one for each fold.

    Args:
        dataset: The samples and their targets.
        seed: Fixes the split.
        folds: The number of folds, for cross-validation.
        use: Columns that are real inputs, although they look like identifiers.
        class_weights: Whether classes of uneven size get weights.
        checksums: (samples,) equal for equal samples, where `dataset` does not hold the samples themselves.
        blocks: (samples,) numbers of stretches in time that must stay whole.
        read: Gives the values of some rows, where `dataset` does not hold the samples themselves.
        rigs: Those that will be scored. Samples that their optics was trained on are never tested.
    """
    if not 0 <= seed < 2**63:
        raise PhotelmError(f"the seed must be a whole number of at least 0, not {seed}.")
    dataset = without_identifiers(replace(dataset, samples=kept_in_memory(dataset.samples)), use)
    given, dataset = dataset, seen.tested_on_unseen(dataset, rigs, folds)
    splits = split_dataset(dataset, seed, folds, checksums, blocks, read)
    if dataset is not given:
        if not dataset.is_test[splits[0].test].all():  # type: ignore[index]
            raise PhotelmError("the rig's optics was trained on samples of every group. Train it with this --group.")
        splits = [replace(splits[0], description=seen.DESCRIPTION)]
    task, reason = dataset.resolve_task()
    notes = [*dataset.notes, *seen.notes_on_unknown(given, rigs)]
    if dataset.task is None:
        notes.append(f"Taken as a {task}, since {reason}; --task overrides that.")
    if task == "classification":
        notes += _check_labels(dataset.targets, splits)
    elif dataset.task is None:
        _refuse_wild(dataset.targets)
    dataset = replace(dataset, task=task, notes=tuple(notes))
    return [Problem(dataset, split, class_weights) for split in splits]


def _check_labels(targets: Array, splits: list[Split]) -> list[str]:
    labels = np.unique(targets)
    if len(labels) > max(50, len(targets) / 2):
        raise PhotelmError(
            f"there are {len(labels):,} labels for {len(targets):,} samples, such as {listed(labels, 3)}. "
            "Check --target and --task."
        )
    unseen = np.unique(np.concatenate([np.setdiff1d(labels, targets[split.train]) for split in splits]))
    return [f"Tested without having been trained on, and so always wrong: {listed(unseen)}."] if len(unseen) else []


def _refuse_wild(targets: Array) -> None:
    """One target that is a code for "missing", or a slip, would decide both the readout and its score."""
    for column in targets.reshape(len(targets), -1).T.astype(float):
        if (is_wild := wild_targets(column)).any():
            wild, others = column[is_wild], column[~is_wild]
            raise PhotelmError(
                f"{len(wild):,} targets are {listed((f'{value:g}' for value in np.unique(wild)), 3)}, and the others "
                f"run from {others.min():g} to {others.max():g}. If that stands for a missing value or is a total, "
                "empty those cells. If it is measured, say so with --task regression."
            )
