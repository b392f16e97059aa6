"""One data set and its splits, on which any features can be trained and scored alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.data.splits import Split, group_folds
from photelm.model.metrics import Score, score_labels, score_values
from photelm.model.training import train_readout
from photelm.readout import Readout, ReadoutTrainer, Scaling, default_folds
from photelm.readout.trainer import N_FOLDS

Stream = Callable[[Array], Iterator[Array]]
"""Gives the features of the given rows, block by block."""


@dataclass(frozen=True, eq=False)
class Trial:
    dataset: Dataset
    split: Split
    progress: Progress = no_progress

    @cached_property
    def classes(self) -> Array | None:
        is_classification = self.dataset.resolve_task()[0] == "classification"
        return np.unique(self.dataset.targets[self.split.train]) if is_classification else None

    def fit(self, stream: Stream, stage: str, scaling: Scaling = "none", penalty: float | None = None) -> Readout:
        folds = self._validation_folds()
        order = np.argsort(folds, kind="stable")  # a block from one fold goes into its sums in one product
        rows = self.split.train[order]
        trainer = ReadoutTrainer(scaling, penalty, self.classes)
        return train_readout(trainer, stream(rows), self.dataset.targets[rows], folds[order], self.progress, stage)

    def scores(self, readout: Readout, stream: Stream) -> Array:
        """(test samples, targets)"""
        return np.concatenate([np.empty((0, len(readout.intercept))), *map(readout.scores, stream(self.split.test))])

    def fit_and_predict(
        self, stream: Stream, stage: str, scaling: Scaling = "none", penalty: float | None = None
    ) -> tuple[Readout, Array]:
        readout = self.fit(stream, stage, scaling, penalty)
        return readout, readout.decide(self.scores(readout, stream))

    def _validation_folds(self) -> Array:
        groups = None if self.dataset.groups is None else self.dataset.groups[self.split.train]
        if groups is None or (count := len(np.unique(groups))) < 2:
            return default_folds(len(self.split.train))
        return group_folds(groups, min(N_FOLDS, count), seed=0)


def score_rows(dataset: Dataset, rows: Array, predicted: Array) -> Score:
    """The score of predictions for the given rows."""
    groups = None if dataset.groups is None else dataset.groups[rows]
    if dataset.resolve_task()[0] == "classification":
        return score_labels(dataset.targets[rows], predicted, groups)
    return score_values(dataset.targets[rows], predicted, np.ptp(dataset.targets.astype(float), axis=0), groups)
