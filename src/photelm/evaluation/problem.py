"""What is to be learned: samples and targets, divided so that a score on them can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.image_scale import ImageScale
from photelm.common.names import listed
from photelm.common.resources import check_seed
from photelm.common.samples import Sound, is_listed, is_table, spread_rows, take
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.dataset import counted, understood
from photelm.data.wild_values import wild_targets
from photelm.encoding import Encoding
from photelm.encoding.outliers import usual_limits
from photelm.evaluation.image_metrics import score_images
from photelm.evaluation.leaks import check_for_leaks
from photelm.evaluation.metrics import Score, score_labels, score_values
from photelm.evaluation.seen import notes_on_unknown, seen_by
from photelm.evaluation.splits import Split, split_dataset
from photelm.readout.class_weights import are_uneven
from photelm.rig import Rig

_MOST_FOLDS = 1000


@dataclass(frozen=True)
class DataFacts:
    """What a result says about its data. None of it is a sample.

    Attributes:
        notes: What the user should know about how it was read and divided.
        test_samples_in_training: How many of a given test set were left out for that reason.
        image_shape: In a reconstruction, that of a target image.
        understood: Two lines on what was read, and what was set aside.
    """

    name: str
    split: str = ""
    credit: str = ""
    notes: tuple[str, ...] = ()
    public: bool = False
    duplicates: int = 0
    test_samples_in_training: int = 0
    image_shape: tuple[int, ...] = ()
    understood: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    """One split of a data set.

    Attributes:
        split: Which rows are for training, and which for testing.
        encoded: An encoding with the (samples, values) that it gave the leak check, if those are costly.
        copies: (samples,) numbers that are equal for copies, if there are any.
    """

    dataset: Dataset
    split: Split
    class_weights: bool = True
    encoded: tuple[Encoding, Array] | None = None
    copies: Array | None = None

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
        some = targets[spread_rows(len(targets), 300)].reshape(
            -1, *self.dataset.image_shape[:2], 1 + 2 * (len(self.dataset.image_shape) > 2)
        )
        low, high, floor, ceiling = usual_limits(some)
        # One hot pixel must not set the scale. The images that were not looked at may widen it a little.
        low = float(targets[targets >= floor].min()) if low == some.min() else low
        high = float(targets[targets <= ceiling].max()) if high == some.max() else high
        if low == high:
            raise PhotelmError(f"every pixel of the training images is {low:g}. Check the target images.")
        return ImageScale(self.dataset.image_shape, low, high, targets.dtype.name)

    def targets_of(self, rows: Array) -> Array:
        """The targets of some rows. Those that are images have their wild pixels clipped."""
        targets, scale = self.dataset.targets[rows], self.images
        return targets if scale is None else targets.clip(*np.array([scale.low, scale.high]).astype(targets.dtype))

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
            return score_labels(
                targets[rows], predicted, ties, uneven, None if self.copies is None else self.copies[rows]
            )
        if self.images is not None:
            return score_images(self.targets_of(rows), predicted, self.images, ties)
        return score_values(targets[rows], predicted, self.span, ties)

    @cached_property
    def span(self) -> Array:
        """(targets,) their range, less any wild value that the user chose to keep; 1 if they never change."""
        columns = self.dataset.targets.reshape(len(self.dataset.targets), -1).T.astype(float)
        return np.array([np.ptp(column[~wild_targets(column)]) or 1.0 for column in columns])

    def on_rows(self, train: Array, test: Array | None = None) -> Self:
        """The same problem on other rows.

        Args:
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
            _understood(dataset),
        )


def pose_problems(
    dataset: Dataset,
    seed: int = 0,
    folds: int | None = None,
    *,
    class_weights: bool = True,
    features: Callable[[Array], Array] | None = None,
    rigs: Sequence[Rig] = (),
) -> list[Problem]:
    """Check a data set for leaks and divide it: into one problem, or into one for each fold.

    Args:
        features: For measured frames, gives (rows, features) for row numbers.
        rigs: Those that will be scored. Samples that their optics was trained on are never tested.
    """
    count, (task, reason) = len(dataset.targets), dataset.resolve_task()
    check_seed(seed)
    if folds is not None and not 2 <= folds <= min(count, _MOST_FOLDS):
        raise PhotelmError(f"{count:,} samples take from 2 to {min(count, _MOST_FOLDS):,} folds, not {folds:,}.")
    notes = [] if dataset.task else [f"Taken as a {task}, since {reason}; --task overrides that."]
    if task != "classification" and dataset.task is None:
        _refuse_wild(dataset.targets)
    checked = check_for_leaks(replace(dataset, task=task), folds, features)
    dataset = checked.dataset
    splits = split_dataset(checked, seed, folds, seen_by(rigs, dataset))
    notes += notes_on_unknown(rigs, dataset)
    if task == "classification":
        notes += _check_labels(dataset.targets, splits)
    dataset = replace(dataset, notes=(*dataset.notes, *notes))
    return [Problem(dataset, split, class_weights, checked.points.encoded, checked.copies) for split in splits]


def _understood(dataset: Dataset) -> tuple[str, str]:
    samples, count = dataset.samples, len(dataset.targets)
    if is_table(samples):
        return understood(f"{count:,} rows", dataset.name, list(samples.columns), dataset.roles, dataset.set_aside)
    first = next(iter(take(samples, slice(1))))
    shape = np.shape(first) if not isinstance(first, Sound) else ()
    size = f"{' by '.join(map(str, shape))} values" if len(shape) > 1 else counted(int(np.prod(shape)), "value")
    if isinstance(first, Sound):
        held = "a sound in each"
    else:
        held = f"{size} in the first" if is_listed(samples) else f"{size} in each"  # files may differ in size
    return understood(f"{count:,} samples", dataset.name, held, dataset.roles, dataset.set_aside)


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
