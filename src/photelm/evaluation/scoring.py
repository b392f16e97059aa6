"""Train a readout on a problem's training samples, and score it on the test samples. Every study does so here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.errors import PhotelmError, suggest
from photelm.common.resources import require_memory
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress, no_progress
from photelm.evaluation.metrics import Score
from photelm.evaluation.problem import Problem
from photelm.evaluation.sources import FeatureSource, ReadoutChoice, ReadoutKind
from photelm.readout import Readout, ReadoutTrainer, Scaling
from photelm.readout.calibration import calibrate
from photelm.readout.class_weights import are_uneven
from photelm.readout.fitted import HeldOut
from photelm.readout.lasso import lasso_readout
from photelm.readout.logistic import logistic_readout, network_readout
from photelm.readout.penalty_path import Standardized
from photelm.readout.ridge import RidgeProblem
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
    check_readout(problem, source.readout)
    kinds = kinds_to_try(problem, source.n_features, source.readout, source.penalty)
    readout = _ridge(problem, source, progress, stage) if kinds == ["ridge"] else _best_of(kinds, problem, source)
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


def check_readout(problem: Problem, kind: str) -> None:
    """Refuse a kind of readout that does not exist, or does not suit the task."""
    if kind not in (*get_args(ReadoutChoice), "network"):
        raise PhotelmError(f"there is no readout {kind!r}. {suggest(str(kind), get_args(ReadoutChoice))}")
    if (kind == "logistic" and not problem.are_labels) or (kind == "lasso" and problem.dataset.image_shape):
        raise PhotelmError(f"the {kind} readout cannot predict such targets. Use --readout ridge, or check --task.")


def kinds_to_try(problem: Problem, width: int, asked: ReadoutKind, penalty: float | None = None) -> list[str]:
    """The kinds of readout among which validation chooses for `width` features. A bare penalty is the ridge's."""
    count = len(problem.split.train)
    if asked in ("logistic", "lasso") and width:
        return [asked]
    if asked == "ridge" or problem.classes is None or penalty is not None or not width:
        return ["ridge"]
    is_cheap = width <= min(_CHEAP_WIDTH, count / 2) and count * width * len(problem.classes) <= _CHEAP_WORK
    return ["ridge", *["logistic"] * is_cheap, *["network"] * (asked == "network")]


def _best_of(kinds: list[str], problem: Problem, source: FeatureSource) -> Readout:
    """Of readouts that hold all rows in memory, the one with the least loss on the same held-out rows."""
    train, width = problem.split.train, source.n_features
    require_memory(
        20 * len(train) * width + 40 * width**2, f"a {kinds[-1]} readout", "Use --readout ridge, or fewer features."
    )
    features = np.concatenate([to_numpy(block) for block in source.stream(train)])
    targets, folds, held_out = problem.dataset.targets[train], _folds(problem, source), []
    weighs = problem.are_labels and problem.class_weights and are_uneven(np.unique(targets, return_counts=True)[1])
    for fold in np.unique(folds[folds >= 0]):  # rare classes need more rows to be judged on
        held_out.append(folds == fold)
        if np.sum(held_out) >= _ENOUGH_HELD_OUT * (10 if weighs else 1) or "network" in kinds:
            break
    if not held_out or held_out[0].all():
        raise PhotelmError("the folds leave no rows to validate on, or none to train on. Use at least two.")
    rows, found = Standardized.of(features, source.scaling), []
    if "lasso" in kinds:
        return lasso_readout(rows, targets, held_out, problem.are_labels, source.penalty, weighs)
    if "logistic" in kinds:
        found.append(logistic_readout(rows, targets, held_out, source.penalty, weighs))
    if "network" in kinds:
        found.append(network_readout(rows, targets, held_out, weighs))
    best = min(found, key=lambda own: own.validation.loss if own.validation else math.inf)
    if "ridge" not in kinds:
        return best

    places = np.zeros(len(problem.dataset.targets), int)
    places[train] = np.arange(len(train))
    kept = replace(source, stream=FeatureSource.reading(lambda own: features[places[own]], width).stream)
    ridge = _ridge(problem, kept)
    # The ridge has validated on other rows too, so it answers for these once more.
    truth = (targets[:, None] == problem.classes).astype(float)
    answers = []
    for held in held_out:
        weights, intercepts = RidgeProblem.from_rows(rows.x[~held], truth[~held], False).solve(
            np.array([ridge.penalty])
        )
        answers.append(rows.x[held] @ weights[0] + intercepts[0])
    ridge_loss = calibrate(np.concatenate(answers), np.concatenate([truth[held] for held in held_out]))[1]
    return best if best.validation and best.validation.loss < ridge_loss else ridge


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
