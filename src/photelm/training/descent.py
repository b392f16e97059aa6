"""Gradient descent on whatever makes features, for a readout: optics, or a digital network beside it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.devices import Device, to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.files import atomically
from photelm.common.pytorch import torch
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress, no_progress
from photelm.evaluation import Problem, evaluate, sources
from photelm.optics import Trainable
from photelm.readout.class_weights import are_uneven
from photelm.readout.logistic import hidden_units
from photelm.training.curve import Check

_MOST_HELD_OUT = 4000
_CHECKS = 20  # in a whole training
_PATIENCE = 10  # checks in a row that may bring no gain
_WARM_UP = 0.05  # of all steps
_FEWEST_SAMPLES = 20
_LEAST_WIDE = 1500  # features, from which the head's strongest directions are damped
_DAMPED, _DAMPING_ROWS, _ROWS_PER_DAMPING = 384, 1536, 24_000


@dataclass(frozen=True, eq=False)
class Learner:
    """Something that makes features and can be trained.

    Attributes:
        trainables: Its values at the start, by name.
        features: Takes row numbers, tensors by those names, and random numbers or None for no disturbances.
            It returns the features (rows, features), and a loss of its own that is added to the readout's.
        n_features: How many features a row has.
        batch_size: Rows per step.
        step_shapes: For some of the values, a symmetric matrix in whose coordinates their last axis is stepped.
        readout: The kind that will read the features: "ridge", "logistic" or "network".
    """

    trainables: Mapping[str, Trainable]
    features: Callable[[Array, Mapping[str, Any], np.random.Generator | None], tuple[Any, Any]]
    n_features: int
    batch_size: int
    device: Device
    step_shapes: Mapping[str, Any] = field(default_factory=dict)
    readout: str = "ridge"


@dataclass(frozen=True, eq=False)
class Descent:
    """The outcome of `descend`.

    Attributes:
        values: At the check with the least validation loss, by name.
        curve: Every check, starting with the one before any training.
        held_out: The training rows that served only for the checks.
        resumed_at: The epoch at which an interrupted training was taken up; 0 if it was not.
    """

    values: dict[str, Array]
    curve: list[Check]
    held_out: Array
    resumed_at: float

    @property
    def has_helped(self) -> bool:
        """Whether any check was better than the one before training."""
        return min(self.curve, key=lambda check: check.loss).epoch > 0


def descend(
    learner: Learner,
    problem: Problem,
    epochs: float,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: Progress = no_progress,
    stage: str = "Training the optics",
) -> Descent:
    """Train with Adam and a cosine schedule, and keep what validates best. No test sample is read.

    Args:
        checkpoint: A file that keeps the state after each check, and from which the training resumes.
        stage: What `progress` is told that this is.
    """
    held_out = held_out_rows(problem)
    rows = np.setdiff1d(problem.split.train, held_out)
    size = min(learner.batch_size, len(rows))
    is_wide = learner.n_features >= _LEAST_WIDE and learner.readout == "ridge"
    n_checks = min(_CHECKS // 3 if is_wide else _CHECKS, math.ceil(2 * epochs))  # a wide ridge solve takes long
    per_check = math.ceil(epochs * len(rows) / size / n_checks)
    n_checks = math.ceil(epochs * len(rows) / size / per_check)  # a few steps do not fill all those checks
    total = n_checks * per_check

    values = {name: _parameter(own.value, learner.device) for name, own in learner.trainables.items()}
    head = _Head(problem, rows, learner, is_wide)
    groups = [{"params": [values[name]], "lr": own.step} for name, own in learner.trainables.items()]
    optimizer = torch.optim.Adam([*groups, *head.groups], eps=1e-12, fused=True)
    rates = [group["lr"] for group in optimizer.param_groups]
    tensors = [tensor for group in optimizer.param_groups for tensor in group["params"]] + head.damping

    def check(steps: int) -> Check:
        if learner.readout != "ridge":  # then the head is the readout, and nothing needs solving
            some = rows[spread_rows(len(rows), len(held_out) // 4 + 2)]
            (_, seen), (loss, unseen) = (
                head.judged(_features_of(learner, values, own), own) for own in (some, held_out)
            )
            assert problem.classes is not None
            training = problem.score(problem.classes[seen], some).value
            validation = problem.score(problem.classes[unseen], held_out).value
            return Check(steps * size / len(rows), training, validation, loss)
        return _check(learner, values, problem, rows, held_out, steps * size / len(rows))

    if checkpoint is not None and checkpoint.is_file():
        state = torch.load(checkpoint, weights_only=True)
        optimizer.load_state_dict(state["optimizer"])
        for tensor, stored in zip(tensors, state["tensors"], strict=True):
            tensor.data.copy_(stored)
        curve, best = [Check(**fields) for fields in state["curve"]], state["best"]
    else:
        curve, best = [check(0)], _copy(values)
    resumed_at = curve[-1].epoch

    while len(curve) <= n_checks and len(curve) - np.argmin([own.loss for own in curve]) <= _PATIENCE:
        rng = np.random.default_rng([seed, len(curve)])
        first = (len(curve) - 1) * per_check
        for step in range(first, first + per_check):
            if is_wide and (step - first) % math.ceil(_ROWS_PER_DAMPING / size) == 0:
                some = rng.permutation(rows)[:_DAMPING_ROWS]
                head.damp(_features_of(learner, values, some))
            share = min(1, (step + 1) / (_WARM_UP * total)) * (1 + math.cos(math.pi * step / total)) / 2
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = share * rate
            epoch, number = divmod(step, len(rows) // size)
            if step == first or not number:
                order = np.random.default_rng([seed, 0, epoch]).permutation(rows)
            batch = order[number * size : (number + 1) * size]
            features, own_loss = learner.features(batch, values, rng)
            optimizer.zero_grad()
            (head.loss(features, batch) + own_loss).backward()
            _step(optimizer, values, learner.step_shapes)
            for name, own in learner.trainables.items():
                values[name].data.clamp_(own.low, own.high)
            progress(stage, step + 1, total)
        curve.append(check(first + per_check))
        if curve[-1].loss < min(own.loss for own in curve[:-1]):
            best = _copy(values)
        if checkpoint is not None:
            state = {"optimizer": optimizer.state_dict(), "tensors": tensors, "curve": list(map(asdict, curve))}
            with atomically(checkpoint) as scratch, scratch.open("wb") as file:
                torch.save(state | {"best": best}, file)
    progress(stage, total, total)
    return Descent({name: to_numpy(value) for name, value in best.items()}, curve, held_out, resumed_at)


def _step(optimizer: Any, values: Mapping[str, Any], shapes: Mapping[str, Any]) -> None:
    """One step. A value v with a shape S moves as if it were w S, and the optimizer knew only w."""
    before = {name: values[name].detach().clone() for name in shapes}
    for name, shape in shapes.items():
        values[name].grad = values[name].grad @ shape
    optimizer.step()
    for name, shape in shapes.items():
        values[name].data = before[name] + (values[name].data - before[name]) @ shape


class _Head:
    """A readout that is trained along. It stands in for the one that is solved for at the end."""

    def __init__(self, problem: Problem, rows: Array, learner: Learner, is_wide: bool) -> None:
        self._put, self._is_ridge = learner.device.put, learner.readout == "ridge"
        self._are_labels = problem.are_labels
        targets = problem.dataset.targets
        self._weights = np.ones(len(targets), np.float32)
        if problem.classes is None:
            targets = targets.reshape(len(targets), -1).astype(np.float32)
            self._targets = (targets - targets[rows].mean(axis=0)) / (targets[rows].std(axis=0).mean() or 1)
        else:
            self._targets = (targets[:, None] == problem.classes).astype(np.float32)
            counts = self._targets[rows].sum(axis=0)
            if problem.class_weights and are_uneven(counts[counts > 0]):
                self._weights = self._targets @ (counts.mean() / counts.clip(1))
        width, self._hidden = learner.n_features, []
        if learner.readout == "network":
            start = np.random.default_rng(0).normal(0, width**-0.5, (width, hidden_units(self._targets.shape[1])))
            self._hidden = [_parameter(start, learner.device), _parameter(np.zeros(start.shape[1]), learner.device)]
            width += start.shape[1]
        self._matrix = _parameter(np.zeros((width, self._targets.shape[1]), np.float32), learner.device)
        self._bias = _parameter(self._targets[rows].mean(axis=0), learner.device)
        self._sharpness = _parameter(np.array(2, np.float32), learner.device)
        n_damped = min(_DAMPED, len(rows) // 4) if is_wide else 0
        # Directions among the features, and the share of each that is kept.
        self.damping: list[Any] = [
            self._put(np.zeros((width, n_damped), np.float32)),
            self._put(np.ones((n_damped, 1), np.float32)),
        ]
        self.groups = [
            {"params": [self._matrix], "lr": min(0.01, (10 if n_damped else 1) / learner.n_features)},
            {"params": [self._bias, self._sharpness, *self._hidden], "lr": 0.01},
        ]

    def damp(self, features: Any) -> None:
        """Level the strongest directions of many features, without changing any output.

        Thousands of features share a few strong directions, such as a picture's contrast. Those would set the size
        of every step, and the head would stay far from the ridge solution that it stands for.

        Args:
            features: (rows, features) of some training samples, as the optics is now.
        """
        directions, kept = self.damping
        with torch.no_grad():
            weights, standard = self._scaled(self._matrix, kept), _standardized(features)
            powers, mixtures = torch.linalg.eigh((standard @ standard.T).double())
            powers, mixtures = powers[-len(kept) :], mixtures[:, -len(kept) :].float()
            strengths = powers.clamp(min=1e-5 * float(powers[-1]) + 1e-12).sqrt().float()
            directions.copy_(standard.T @ mixtures / strengths)
            kept.copy_(strengths[0] / strengths[:, None])
            self._matrix.copy_(self._scaled(weights, 1 / kept))

    def _scaled(self, matrix: Any, factors: Any) -> Any:
        """The matrix (features, targets) with its part along each damped direction multiplied by a factor."""
        directions = self.damping[0]
        return matrix + directions @ ((factors - 1) * (directions.T @ matrix))

    def _outputs(self, features: Any) -> Any:
        inputs = _standardized(features)
        if self._hidden:
            inputs = torch.cat([inputs, (inputs @ self._hidden[0] + self._hidden[1]).relu()], 1)
        return inputs @ self._scaled(self._matrix, self.damping[1]) + self._bias

    def loss(self, features: Any, rows: Array) -> Any:
        outputs, targets = self._outputs(features), self._put(self._targets[rows])
        losses = ((outputs - targets) ** 2).sum(1) if self._is_ridge else 0  # what a ridge solve will minimize
        if self._are_labels:  # the cross entropy looks at the samples near a border
            losses = losses + torch.nn.functional.cross_entropy(
                outputs * self._sharpness.exp(), targets, reduction="none"
            )
        return (losses * self._put(self._weights[rows])).mean()

    def judged(self, features: Any, rows: Array) -> tuple[float, Array]:
        """The loss on some rows, and the number of the class that it answers for each."""
        with torch.no_grad():
            answers = to_numpy(self._outputs(features).argmax(1))
            return float(self.loss(features, rows)), answers


def held_out_rows(problem: Problem) -> Array:
    """A part of one validation fold. Rows that are tied stay together."""
    split = problem.split
    if len(split.train) < _FEWEST_SAMPLES:
        raise PhotelmError(f"{len(split.train)} training samples are too few to train optics on. Give at least 20.")
    folds = split.validation_folds()
    rows = split.train[folds == folds.max()]
    if folds.max() < 0 or len(rows) == len(folds):
        raise PhotelmError("training optics needs some samples to validate on, and some to train on. Check the folds.")
    ties = rows if split.ties is None else split.ties[rows]
    return np.asarray(rows[np.isin(ties, ties[spread_rows(len(rows), _MOST_HELD_OUT)])])


def _check(
    learner: Learner, values: Mapping[str, Any], problem: Problem, rows: Array, held_out: Array, epoch: float
) -> Check:
    some = rows[spread_rows(len(rows), max(_MOST_HELD_OUT, 2 * learner.n_features))]
    shown = np.union1d(some, held_out)
    features = to_numpy(_features_of(learner, values, shown))
    source = sources.FeatureSource.reading(lambda own: features[np.searchsorted(shown, own)], learner.n_features)
    evaluation = evaluate(problem.on_rows(some, held_out), source)
    targets, classes = problem.dataset.targets[held_out], evaluation.readout.classes
    seen = evaluation.readout.decide(evaluation.readout.scores(features[np.searchsorted(shown, some)]))
    training, validation = problem.score(seen, some).value, evaluation.score.value
    if classes is None:
        loss = np.mean((evaluation.outputs - targets.reshape(len(targets), -1)) ** 2)
    else:
        # The headline metric follows the sizes of all classes, test samples included, so it must not steer this.
        is_wrong = evaluation.predicted != targets
        _, codes, sizes = np.unique(targets, return_inverse=True, return_counts=True)
        is_weighted = problem.class_weights and are_uneven(sizes)
        error_rate = np.average(is_wrong, weights=1 / sizes[codes] if is_weighted else None)
        loss = np.mean((evaluation.outputs - (targets[:, None] == classes)) ** 2) + error_rate
    return Check(float(epoch), float(training), float(validation), float(loss))


def _features_of(learner: Learner, values: Mapping[str, Any], rows: Array) -> Any:
    """(rows, features) without disturbances or gradients."""
    with torch.no_grad():
        batches = np.array_split(rows, math.ceil(len(rows) / (4 * learner.batch_size)))
        return torch.cat([learner.features(batch, values, None)[0] for batch in batches])


def _standardized(features: Any) -> Any:
    return (features - features.mean(0)) / (features.var(0) + 1e-6).sqrt()


def _parameter(start: Array | float, device: Device) -> Any:
    """A new tensor that the descent may change."""
    tensor: Any = device.put(np.array(start, np.float32))
    return tensor.requires_grad_()


def _copy(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.detach().clone() for name, value in values.items()}
