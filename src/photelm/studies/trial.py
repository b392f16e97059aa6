"""One data set and its splits, on which any features can be trained and scored alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.evaluation.metrics import Score, score_labels, score_values
from photelm.evaluation.splits import Split
from photelm.model.training import train_readout
from photelm.readout import Readout, ReadoutTrainer, Scaling
from photelm.readout.class_weights import are_uneven

Stream = Callable[[Array], Iterator[Array]]
"""Gives the features of the given rows, block by block."""


@dataclass(frozen=True, eq=False)
class Trial:
    dataset: Dataset
    split: Split
    progress: Progress = no_progress
    class_weights: bool = True

    @cached_property
    def classes(self) -> Array | None:
        is_classification = self.dataset.resolve_task()[0] == "classification"
        return np.unique(self.dataset.targets[self.split.train]) if is_classification else None

    def fit(self, stream: Stream, stage: str, scaling: Scaling = "none", penalty: float | None = None) -> Readout:
        folds = self._tied(self.split).validation_folds()
        order = np.argsort(folds, kind="stable")  # a block from one fold goes into its sums in one product
        rows = self.split.train[order]
        trainer = ReadoutTrainer(scaling, penalty, self.classes, self.class_weights)
        return train_readout(trainer, stream(rows), self.dataset.targets[rows], folds[order], self.progress, stage)

    def scores(self, readout: Readout, stream: Stream) -> Array:
        """(test samples, targets)"""
        return np.concatenate([np.empty((0, len(readout.intercept))), *map(readout.scores, stream(self.split.test))])

    def fit_and_predict(
        self, stream: Stream, stage: str, scaling: Scaling = "none", penalty: float | None = None
    ) -> tuple[Readout, Array]:
        readout = self.fit(stream, stage, scaling, penalty)
        return readout, readout.decide(self.scores(readout, stream))

    def constant(self) -> Array:
        """The best guess for each test sample that ignores it: the commonest class, or the mean."""
        targets = self.dataset.targets[self.split.train]
        if self.classes is None:
            return np.repeat(targets.mean(axis=0)[None], len(self.split.test), axis=0)
        labels, counts = np.unique(targets, return_counts=True)
        return np.full(len(self.split.test), labels[counts.argmax()])

    def _tied(self, split: Split) -> Split:
        return replace(split, ties=self.dataset.groups) if split.ties is None else split


def score_rows(dataset: Dataset, rows: Array, predicted: Array, ties: Array | None = None) -> Score:
    """The score of predictions for the given rows. Intervals resample whole `ties` (samples,), or groups."""
    ties = dataset.groups if ties is None else ties
    groups = None if ties is None else ties[rows]
    if dataset.resolve_task()[0] == "classification":
        uneven = are_uneven(np.unique(dataset.targets, return_counts=True)[1])
        return score_labels(dataset.targets[rows], predicted, groups, uneven)
    return score_values(dataset.targets[rows], predicted, np.ptp(dataset.targets.astype(float), axis=0), groups)
