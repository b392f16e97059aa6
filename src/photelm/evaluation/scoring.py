"""Train a readout on a problem's training samples, and score it on the test samples. Every study does so here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.resources import require_memory
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress, no_progress
from photelm.evaluation.metrics import Score
from photelm.evaluation.problem import Problem
from photelm.evaluation.sources import FeatureSource
from photelm.readout import Readout, ReadoutTrainer, Scaling
from photelm.readout.calibration import calibrate
from photelm.readout.fitted import HeldOut
from photelm.readout.logistic import logistic_readout, network_readout
from photelm.readout.trainer import KEPT_ROWS

_WORKING_MEMORY = 4e8  # bytes for the blocks in flight
_CHEAP_WIDTH, _CHEAP_WORK = 512, 1e9  # features; and rows times features times classes
_ENOUGH_HELD_OUT = 300  # rows, to tell two kinds of readout apart
_SKETCH_WIDTH, _SKETCH_ROWS = 16, 12_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A readout, and its answers for a problem's test samples.

    Attributes:
        outputs: (test samples, targets) its raw output.
    """

    problem: Problem
    readout: Readout
    outputs: Array

    @classmethod
    def of(cls, readout: Readout, problem: Problem, source: FeatureSource) -> "Evaluation":
        """Test a readout that is trained already."""
        none = np.empty((0, len(readout.intercept)))
        return cls(problem, readout, np.concatenate([none, *map(readout.scores, source.stream(problem.split.test))]))

    @property
    def predicted(self) -> Array:
        """(test samples,) labels or values, or (test samples, targets)."""
        return self.readout.decide(self.outputs)

    @cached_property
    def score(self) -> Score:
        """Of the predictions, with 95% intervals."""
        return self.problem.score(self.predicted)


def evaluate(
    problem: Problem, source: FeatureSource, progress: Progress = no_progress, stage: str = "Training"
) -> Evaluation:
    """Train a readout on the training samples alone, and apply it to the test samples.

    Args:
        source: Gives the features, from a simulator, a recording or a baseline.
        stage: What `progress` is told that this is.
    """
    if source.readout == "ridge" or not problem.are_labels:
        readout = _ridge(problem, source, progress, stage)
    else:
        readout = _best_classifier(problem, source, progress, stage)
    progress(stage, 1, 1)
    return Evaluation.of(readout, problem, source)


def validate(problem: Problem, source: FeatureSource) -> HeldOut:
    """The first half of `evaluate`: each penalty's loss on validation samples. No test sample is read."""
    if problem.images is not None:
        problem = _sketched(problem, source)
    return _fed_trainer(problem, source, no_progress, "").validation()


def pooled(evaluations: Sequence[Evaluation]) -> tuple[Array, Array, Score]:
    """The rows that some folds tested, in order; the predictions for them; and the score over all."""
    rows = np.concatenate([own.problem.split.test for own in evaluations])
    predicted = np.concatenate([own.predicted for own in evaluations])
    order = np.argsort(rows)
    return rows[order], predicted[order], evaluations[0].problem.score(predicted[order], rows[order])


def check_training(problem: Problem, n_features: int, scaling: Scaling = "none", penalty: float | None = None) -> None:
    """Refuse a training that cannot work or cannot fit into memory. Call this before building costly features.

    Args:
        penalty: The ridge penalty, if it is fixed.
    """
    ReadoutTrainer(scaling, penalty, problem.classes)
    n_rows, targets = len(problem.split.train), problem.dataset.targets
    n_outputs = targets[0].size if problem.classes is None else len(problem.classes)
    needed = ReadoutTrainer.memory_needed(n_rows, n_features, n_outputs)
    if problem.dataset.image_shape:  # only a sketch is validated
        needed = ReadoutTrainer.memory_needed(n_rows, n_features, _SKETCH_WIDTH)
        needed += 32 * n_outputs * (2 * n_features + min(n_rows, _SKETCH_ROWS) + len(problem.split.test))
    require_memory(
        needed + _WORKING_MEMORY,
        f"training {n_outputs:,} outputs on {n_rows:,} samples of {n_features:,} features",
        "Use fewer features.",
    )


def _ridge(problem: Problem, source: FeatureSource, progress: Progress = no_progress, stage: str = "") -> Readout:
    validation = None
    if problem.images is not None and source.penalty is None:
        validation = validate(problem, source).without_answers()
        source = replace(source, penalty=float(validation.penalties[validation.losses.argmin()]))
    readout = _fed_trainer(problem, source, progress, stage).finish(for_good=True)
    return replace(readout, validation=validation or readout.validation)


def _best_classifier(problem: Problem, source: FeatureSource, progress: Progress, stage: str) -> Readout:
    """Of the kinds that the source allows, the one with the least log loss on the same held-out rows."""
    train, width = problem.split.train, source.n_features
    assert problem.classes is not None
    is_cheap = (
        0 < width <= min(_CHEAP_WIDTH, len(train) / 2) and len(train) * width * len(problem.classes) <= _CHEAP_WORK
    )
    if source.readout == "auto" and not is_cheap:
        return _ridge(problem, source, progress, stage)
    require_memory(24 * len(train) * width, f"a {source.readout} readout", "Use the ridge readout, or fewer features.")
    features = np.concatenate([to_numpy(block) for block in source.stream(train)])
    labels, folds, held_out = problem.dataset.targets[train], _folds(problem, source), []
    for fold in np.unique(folds[folds >= 0]):
        held_out.append(folds == fold)
        if np.sum(held_out) >= _ENOUGH_HELD_OUT or source.readout == "network":
            break
    if source.readout == "logistic":
        return logistic_readout(features, labels, held_out, source.scaling, source.penalty)

    places = np.zeros(len(problem.dataset.targets), int)
    places[train] = np.arange(len(train))
    kept = replace(source, stream=FeatureSource.reading(lambda rows: features[places[rows]], width).stream)
    ridge = _ridge(problem, kept)
    # The ridge has validated on other rows, so it answers for these once more.
    fixed = replace(kept, penalty=ridge.penalty)
    answers = [_ridge(problem.on_rows(train[~held]), fixed).scores(features[held]) for held in held_out]
    truth = np.concatenate([labels[held] for held in held_out])[:, None] == problem.classes
    others = [logistic_readout(features, labels, held_out, source.scaling)] if is_cheap else []
    if source.readout == "network":
        others.append(network_readout(features, labels, held_out, source.scaling))
    best = min(others, key=lambda own: own.validation.loss if own.validation else math.inf)
    assert best.validation is not None
    return best if best.validation.loss < calibrate(np.concatenate(answers), truth)[1] else ridge


def _folds(problem: Problem, source: FeatureSource) -> Array:
    """(training samples,) the fold in which each is held out, or -1."""
    if source.unseen is None:
        return problem.split.validation_folds()
    return np.where(np.isin(problem.split.train, source.unseen), 0, -1)


def _sketched(problem: Problem, source: FeatureSource) -> Problem:
    """A few random mixtures of the pixels, on some of the training rows, as a regression to choose the penalty on.

    The mixtures' squared error estimates that of all pixels. The best penalty is a ratio of noise to weights, and so
    hardly depends on the number of rows once they far outnumber the features.
    """
    dataset, train = problem.dataset, problem.split.train
    rows = train[spread_rows(len(train), max(_SKETCH_ROWS, 3 * source.n_features))]
    mixing = np.random.default_rng(0).standard_normal((dataset.targets.shape[1], _SKETCH_WIDTH))
    targets = np.zeros((len(dataset.targets), _SKETCH_WIDTH))
    targets[rows] = problem.targets_of(rows) @ mixing
    sketch = replace(dataset, targets=targets, task="regression", image_shape=())
    return replace(problem, dataset=sketch).on_rows(rows)


def _fed_trainer(problem: Problem, source: FeatureSource, progress: Progress, stage: str) -> ReadoutTrainer:
    check_training(problem, source.n_features)
    folds = _folds(problem, source)
    order = np.argsort(folds, kind="stable")  # a block from one fold goes into its sums in one product
    rows, folds = problem.split.train[order], folds[order]
    # Without features, weights could only make the readout answer with a rarer class.
    class_weights = problem.class_weights and source.n_features > 0
    as_bytes = source.are_bytes and len(rows) > KEPT_ROWS  # with fewer rows, the sums take no time anyway
    trainer = ReadoutTrainer(
        source.scaling, source.penalty, problem.classes, class_weights, source.least_penalty, as_bytes
    )
    total = len(rows) + max(1, len(rows) // 4)  # the solve at the end takes its share of the time
    progress(stage, 0, total)
    for features in source.stream(rows):
        block = slice(trainer.count, trainer.count + len(features))
        trainer.add(features, problem.targets_of(rows[block]), folds[block])
        progress(stage, trainer.count, total)
    return trainer
