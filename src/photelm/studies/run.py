"""Train a rig's readout on a data set, and test it."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES
from photelm.common.samples import take
from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.data.splits import Split, split_dataset
from photelm.encoding import Encoding, fit_encoding
from photelm.model import FeatureMap, Model, Result
from photelm.model.metrics import Score, score_labels, score_values
from photelm.model.training import check_training_memory, train_readout
from photelm.readout import Readout, ReadoutTrainer, Scaling, default_folds
from photelm.rig import Rig

Stream = Callable[[Array], Iterator[Array]]
"""Gives the features of the given rows, block by block."""

_EXAMPLES = 4


def run(
    dataset: Dataset,
    rig: Rig,
    seed: int = 0,
    *,
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
    repeats: int = 1,
    random_features: bool = False,
    progress: Progress = no_progress,
) -> Result:
    """Simulate `rig` on every sample, train on the training samples alone, and score the test samples.

    `repeats` builds the rig again from the following seeds, on the same split. `random_features` adds
    a digital extreme learning machine of equal width to the baselines.
    """
    started = time.perf_counter()
    if repeats < 1 or seed < 0:
        raise PhotelmError(f"`repeats` must be at least 1 and `seed` at least 0, not {repeats} and {seed}.")
    task, reason = dataset.resolve_task()
    split = split_dataset(dataset, seed)
    classes = np.unique(dataset.targets[split.train]) if task == "classification" else None
    trial = _Trial(dataset, split, classes, progress)
    ReadoutTrainer(scaling, penalty, classes)  # refuses bad options before any optics is built
    check_training_memory(rig.camera.n_features, dataset.targets[split.train], classes)
    training_samples = take(dataset.samples, split.train)
    encoding = fit_encoding(training_samples, seed)

    def optical(seed: int) -> tuple[Model, Array]:
        stage = "Optical readout" if repeats == 1 else f"Optical readout, seed {seed}"
        progress(stage, 0, 1)
        feature_map = FeatureMap.fit(rig, encoding, training_samples, seed)
        readout, predicted = trial.fit_and_predict(
            partial(feature_map.stream, dataset.samples), stage, scaling, penalty
        )
        return Model(feature_map, readout), predicted

    model, predicted = optical(seed)
    scores = {seed: trial.score(predicted)} | {s: trial.score(optical(s)[1]) for s in range(seed + 1, seed + repeats)}

    raw = partial(_encoded, dataset, encoding, rig.camera.n_features)
    baselines = {"linear": trial.score(trial.fit_and_predict(raw, "Linear baseline")[1])}
    if random_features:
        digital = _random_features(raw, split.train, rig.camera.n_features, seed)
        baselines["random_features"] = trial.score(trial.fit_and_predict(digital, "Digital random features")[1])

    truth = dataset.targets[split.test]
    examples = split.test[np.unique(truth, axis=0, return_index=True)[1]]
    examples = examples[np.unique(np.linspace(0, len(examples) - 1, _EXAMPLES).astype(int))]
    notes = [*dataset.notes, *([f"Taken as a {task}, since {reason}; --task overrides that."] * (dataset.task is None))]
    return Result(
        model=model,
        data={"name": dataset.name, "split": split.description, "credit": dataset.credit, "notes": notes},
        n_train=len(split.train),
        test_rows=split.test,
        truth=truth,
        predicted=predicted,
        score=scores[seed],
        baselines=baselines,
        repeats=scores,
        example_values=encoding.values(take(dataset.samples, examples)),
        example_truth=dataset.targets[examples],
        seconds=time.perf_counter() - started,
    )


@dataclass(frozen=True, eq=False)
class _Trial:
    """One split, on which any features can be tried alike."""

    dataset: Dataset
    split: Split
    classes: Array | None
    progress: Progress

    def fit_and_predict(
        self, stream: Stream, stage: str, scaling: Scaling = "none", penalty: float | None = None
    ) -> tuple[Readout, Array]:
        folds = default_folds(len(self.split.train))
        order = np.argsort(folds, kind="stable")  # a block from one fold goes into its sums in one product
        rows = self.split.train[order]
        trainer = ReadoutTrainer(scaling, penalty, self.classes)
        readout = train_readout(trainer, stream(rows), self.dataset.targets[rows], folds[order], self.progress, stage)
        del trainer
        return readout, readout.decide(np.concatenate([readout.scores(block) for block in stream(self.split.test)]))

    def score(self, predicted: Array) -> Score:
        targets = self.dataset.targets
        if self.classes is not None:
            return score_labels(targets[self.split.test], predicted)
        return score_values(targets[self.split.test], predicted, np.ptp(targets.astype(float), axis=0))


def _encoded(dataset: Dataset, encoding: Encoding, width: int, rows: Array) -> Iterator[Array]:
    size = max(1, BLOCK_VALUES // max(width, encoding.n_values))
    for start in range(0, len(rows), size):
        yield encoding.values(take(dataset.samples, rows[start : start + size]))


def _random_features(raw: Stream, train: Array, width: int, seed: int) -> Stream:
    """Rectified Gaussian projections of the centered input, with biases of half their spread."""
    rng = np.random.default_rng(seed)
    some = next(raw(rng.permutation(train)))
    weights = rng.standard_normal((some.shape[1], width), np.float32) / np.float32(np.sqrt(some.var(axis=0).sum()) or 1)
    bias = rng.standard_normal(width, np.float32) / 2 - some.mean(axis=0) @ weights
    return lambda rows: (np.maximum(values @ weights + bias, 0) for values in raw(rows))
