"""Train a readout on a stream of batches, and choose its penalty on rows that are held out."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import chain
from numbers import Real
from typing import NamedTuple

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, as_type, like, to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.folds import N_FOLDS
from photelm.common.resources import for_each_batch
from photelm.common.types import Array
from photelm.readout.byte_sums import ByteSums
from photelm.readout.calibration import calibrate
from photelm.readout.class_weights import are_uneven, choose_class_weights
from photelm.readout.fitted import HeldOut, Readout
from photelm.readout.ridge import RidgeProblem, counts_as_large
from photelm.readout.scaling import Scaling, byte_step, check_scaling, scale_rows, scaled_bytes
from photelm.readout.sums import Sums

KEPT_ROWS = 12_000
_ENOUGH_HELD_OUT = 4_000
_CHEAP_SIZE = 1024  # a system this small is validated on every fold
_SCORED_AT_ONCE = 384  # rows
# The relative penalties that a large system is factorized at, and how far below its pole a penalty may lie.
# With few rows for each feature, the best penalty is greater, and small ones take longer to settle.
_POLES_FOR_MANY_ROWS, _POLES_FOR_FEW_ROWS = ((3e-3, 1e-5), 400), ((1e-1, 1e-3, 1e-5), 30)
_MANY_TARGETS = 40
_RIVAL_VALLEY = 1.5  # times the least loss, up to which a valley may hide a better penalty
_MANY_ROWS = 4  # for each feature
LEAST_PENALTY = 1e-7
"""The least penalty that is tried by default, relative to the features' mean power."""


def _relative_penalties(least: float = LEAST_PENALTY) -> Array:
    """Three for each factor of ten."""
    exponent = math.log10(least)
    return np.logspace(exponent, 3.5, round(3 * (3.5 - exponent)))


def default_folds(count: int, start: int = 0) -> Array:
    """(count,) fold numbers that are even within every class, whether the rows are sorted or cycle.

    Args:
        count: How many rows get one.
        start: How many rows came before them.
    """
    return (_golden(start, count) * N_FOLDS).astype(int)


def _golden(start: int, count: int, irrational: float = (math.sqrt(5) - 1) / 2) -> Array:
    """Multiples of an irrational number, modulo 1. Any run of them, or every nth one, covers 0 to 1 evenly."""
    return np.asarray(np.arange(start, start + count) * irrational % 1)


class _Rows(NamedTuple):
    x: Array
    y: Array
    folds: Array
    priority: Array
    """When there are too many rows to keep, those with the lowest numbers stay."""

    def pick(self, chosen: Array) -> "_Rows":
        return self if chosen.all() else _Rows(*(column[like(column, chosen)] for column in self))


def _settled(intake: Sums | ByteSums) -> Sums:
    return intake.settled() if isinstance(intake, ByteSums) else intake


class ReadoutTrainer:
    """Ridge regression whose memory does not grow with the number of rows.

    Rows are kept until there are more than `KEPT_ROWS` and more than features, which allows the dual form and
    validation on several folds. From then on they go into sums, and only a sample of the first fold is kept, to
    validate on.

    Args:
        scaling: What is done to the features first.
        penalty: The factor on the squared weights. By default, validation chooses it.
        classes: (classes,) sorted labels, which make it a classifier.
        class_weights: Whether validation also chooses weights for classes of uneven size.
        least_penalty: The least penalty that is tried, relative to the features' mean power.
        as_bytes: Whether the features are whole numbers from 0 to 255, in NumPy. Their sums are then taken in
            integers, for which square roots are rounded to 256 steps.
    """

    def __init__(
        self,
        scaling: Scaling = "none",
        penalty: float | None = None,
        classes: Array | None = None,
        class_weights: bool = True,
        least_penalty: float = LEAST_PENALTY,
        as_bytes: bool = False,
    ) -> None:
        check_scaling(scaling)
        if penalty is not None and not (isinstance(penalty, Real) and 0 <= penalty < math.inf):
            raise PhotelmError(
                f"the penalty must be a number of at least 0, not {penalty!r}. Leave it out to validate."
            )
        if classes is not None and len(classes) < 2:
            raise PhotelmError("the training targets hold only one class. A classifier needs samples of at least two.")
        self.scaling, self.penalty, self.classes = scaling, penalty, classes
        self.class_weights = class_weights
        self.least_penalty = least_penalty
        self.count = self._width = 0
        self._totals = np.zeros(1)  # of the targets: for classes, their sizes
        self._kept: list[_Rows] = []
        self._step = byte_step(scaling) if as_bytes else None
        # Once there are too many rows to keep: the sums outside the validation fold, and those in it.
        self._rest: Sums | ByteSums | None = None
        self._held: Sums | None = None
        self._waiting: list[_Rows] = []  # rows of the validation fold that are in no sums yet
        self._validation_fold: int | None = None
        self._target_shape: tuple[int, ...] = ()
        self._readout: Readout | None = None

    @staticmethod
    def memory_needed(n_rows: int, n_features: int, n_targets: int) -> float:
        """An upper estimate in bytes, for single-precision features.

        Args:
            n_rows: The number of training rows.
            n_features: The features in a row.
            n_targets: The targets in a row, or the number of classes.
        """
        kept = min(n_rows, max(KEPT_ROWS, n_features))
        path = 8 * len(_relative_penalties()) * n_targets * (3 * n_features + 2 * kept)
        if n_rows > kept and counts_as_large(n_features, n_targets):
            return 20 * n_features**2 + 6 * kept * n_features + path  # the sums twice, and one factor
        return 32 * min(n_rows, n_features) ** 2 + 16 * kept * n_features + path

    def add(self, features: Array, targets: Array, folds: Array | None = None) -> None:
        """Take in a batch of training rows.

        Args:
            features: (rows, features) unscaled, on any device.
            targets: (rows,) labels or values, or (rows, targets).
            folds: (rows,) those with the same number are held out together, and those with -1 never are.
        """
        folds = default_folds(len(features), self.count) if folds is None else np.asarray(folds)
        if folds.shape != (len(features),) or folds.dtype.kind not in "iu" or len(targets) != len(features):
            raise PhotelmError(f"there are {len(features)} rows. Give one target and one whole fold number for each.")
        if self.count and targets.shape[1:] != self._target_shape:
            raise PhotelmError(f"each row's target had the shape {self._target_shape} so far. Keep to that shape.")
        self._target_shape, self._width = targets.shape[1:], features.shape[1]
        priority = _golden(self.count, len(folds), math.sqrt(2))
        scaled = scaled_bytes(features, self.scaling) if self._step else scale_rows(features, self.scaling)
        rows = _Rows(scaled, self._encode(targets), folds.copy(), priority)
        if self._validation_fold is None and (folds >= 0).any():
            self._validation_fold = int(folds[folds >= 0][0])
        self._totals = self._totals + rows.y.sum(axis=0)
        self.count += len(folds)
        self._readout = None
        if self.count <= max(KEPT_ROWS, features.shape[1]):
            self._keep(rows, features)
            return
        if not self._rest:
            rest, self._held = (Sums(self._width, rows.y.shape[1], Device.of(features)) for _ in range(2))
            self._rest = self._intake(rest)
            waiting, self._kept = self._kept, []
            while waiting:
                self._absorb(waiting.pop(0), features)
        self._absorb(rows, features)

    def validation(self) -> HeldOut:
        """How each penalty does on the held-out rows so far. The readout for all rows is not solved for."""
        folds_share_work = not self._rest and self.scaling != "feature" and len(self._folds()) > 1
        whole = RidgeProblem.from_rows(*self._gather()[:2], False) if folds_share_work else None
        validation = self._validate(whole)[0]
        if validation is None:
            raise PhotelmError("one row is too few to validate on. Add more.")
        return validation

    def finish(self, for_good: bool = False) -> Readout:
        """The readout for all rows so far.

        Args:
            for_good: Whether no more rows will be added, which saves two copies of the sums.
        """
        if not self.count:
            raise PhotelmError("the readout has no training rows. Add some first.")
        if self._readout is None:
            needs_validation = self.penalty is None or self.classes is not None
            standardize = self.scaling == "feature"
            whole = None if self._rest else RidgeProblem.from_rows(*self._gather()[:2], standardize)
            validation, sharpness, factors = self._validate(whole) if needs_validation else (None, 1.0, None)
            problem = whole or RidgeProblem.from_sums(self._all_sums(for_good), standardize)
            penalty = self.penalty
            if penalty is None and validation:
                penalty = validation.penalties[validation.losses.argmin()]
            elif penalty is None:  # a single row
                penalty = problem.typical_penalty(self._width)
            weights, intercepts = problem.solve(np.array([penalty], float))
            self._readout = Readout(
                weights[0] if factors is None else weights[0] * factors,
                intercepts[0] if factors is None else intercepts[0] * factors,
                self.scaling,
                float(penalty),
                self.classes,
                sharpness,
                not self._target_shape,
                validation.without_answers() if validation else None,
                factors,
                in_steps=self._step is not None and self.scaling == "sqrt",
            )
        return self._readout

    def _encode(self, targets: Array) -> Array:
        if self.classes is None:
            return targets.reshape(len(targets), -1).astype(float)
        one_hot = targets[:, None] == self.classes
        if not one_hot.any(axis=1).all():
            raise PhotelmError(f"the label {targets[~one_hot.any(axis=1)][0]!r} is not among the classes. List it too.")
        return np.asarray(one_hot, float)

    def _keep(self, rows: _Rows, callers: Array) -> None:
        """Keep the rows, safe from a caller who reuses one buffer for every batch."""
        shared = np.may_share_memory(rows.x, callers) if isinstance(callers, np.ndarray) else rows.x is callers
        self._kept.append(rows._replace(x=array_namespace(rows.x).asarray(rows.x, copy=True)) if shared else rows)

    def _absorb(self, rows: _Rows, callers: Array) -> None:
        assert self._rest and self._held
        held = rows.folds == self._validation_fold
        self._rest.add(*rows.pick(~held)[:2])
        if held.any():
            self._keep(rows.pick(held), callers)
            self._waiting.append(self._kept[-1])
            if sum(len(kept.x) for kept in self._kept) > 1.5 * KEPT_ROWS:
                self._with_waiting(self._held)
                self._thin()

    def _intake(self, sums: Sums) -> Sums | ByteSums:
        """What takes rows for some sums."""
        return ByteSums(sums, self._step) if self._step else sums

    def _with_waiting(self, sums: Sums) -> Sums:
        """Move the waiting rows into some sums."""
        intake = self._intake(sums)
        while self._waiting:
            intake.add(*self._waiting.pop(0)[:2])
        return _settled(intake)

    def _all_sums(self, for_good: bool) -> list[Sums]:
        assert self._rest and self._held
        rest = _settled(self._rest)
        if not for_good:
            return [rest, self._with_waiting(self._held)]
        self._with_waiting(rest).merge(self._held)
        return [rest]

    def _real(self, x: Array) -> Array:
        return x * np.float32(self._step) if x.dtype == np.uint8 else x

    def _thin(self) -> list[_Rows]:
        """Cut the kept rows down to an even sample of at most `KEPT_ROWS`, the same for any batching."""
        priorities = np.concatenate([rows.priority for rows in self._kept])
        if len(priorities) > KEPT_ROWS:
            limit = np.partition(priorities, KEPT_ROWS)[KEPT_ROWS]
            self._kept = [rows.pick(rows.priority < limit) for rows in self._kept if rows.priority.min() < limit]
        return self._kept

    def _gather(self) -> _Rows:
        """The kept rows as one batch."""
        if len(self._kept) > 1:
            self._kept = [_Rows(*(array_namespace(*parts).concat(parts) for parts in zip(*self._kept, strict=True)))]
        return self._kept[0]._replace(x=self._real(self._kept[0].x))

    def _folds(self) -> Array:
        """The numbers of the folds among the kept rows."""
        folds = np.concatenate([rows.folds for rows in self._kept])
        return np.unique(folds[folds >= 0])

    def _splits(self, whole: RidgeProblem | None) -> Iterator[tuple[RidgeProblem, list[_Rows]]]:
        """Problems to fit, each with the rows that it has not seen."""
        standardize = self.scaling == "feature"
        if self._rest:
            if (rest := _settled(self._rest)).count and self._kept:
                yield RidgeProblem.from_sums([rest], standardize), self._thin()
            return
        rows, scored = self._gather(), 0
        for fold in self._folds():
            held = rows.folds == fold
            if held.all() or (scored >= _ENOUGH_HELD_OUT and min(rows.x.shape) > _CHEAP_SIZE):
                return
            if whole and whole.rows is not None and not standardize:
                problem, kernel = whole.without(held, rows.y)
                yield problem, [_Rows(kernel, rows.y[held], rows.folds[held], rows.priority[held])]
            else:
                left_out = rows.pick(held)
                others = whole.less(left_out.x, left_out.y) if whole and not standardize else None
                yield others or RidgeProblem.from_rows(*rows.pick(~held)[:2], standardize), [left_out]
            scored += int(held.sum())

    def _validate(self, whole: RidgeProblem | None) -> tuple[HeldOut | None, float, Array | None]:
        """The score of every penalty; and for the best one, its calibrating sharpness and class weights."""
        penalties = None if self.penalty is None else np.array([self.penalty], float)
        splits = self._splits(whole)
        if (first := next(splits, None)) is None:
            if self.count > 1:
                raise PhotelmError(
                    "the folds leave no rows to validate on, or none to train on. Use at least two fold numbers."
                )
            return None, 1.0, None
        poles: list[float | None] = [None]
        relative_poles, reach = _POLES_FOR_MANY_ROWS if self.count > _MANY_ROWS * self._width else _POLES_FOR_FEW_ROWS
        if penalties is None:
            typical = first[0].typical_penalty(self._width)
            penalties = typical * _relative_penalties(self.least_penalty)
            if first[0].is_large:
                poles = [*(typical * pole for pole in relative_poles), None]
            elif self._rest and len(self._totals) >= _MANY_TARGETS and isinstance(first[0].matrix, np.ndarray):
                penalties = self._near_best(penalties, *first)
        splits = chain([first], splits)
        del first  # so that only one fold's matrix is held at a time

        # From the greatest penalty down, for only as long as the least one so far is the best.
        scores: list[Array] = []
        for pole in poles:
            untried = penalties[: len(penalties) - sum(own.shape[1] for own in scores)]
            near = untried if pole is None else untried[untried >= pole / reach]
            if not len(near):
                continue
            pieces, truths = [], []
            for problem, held in self._splits(whole) if scores else splits:
                pieces.append(self._scores(problem, problem.solve(near, pole)[0], held))
                truths += [rows.y for rows in held]
            scores.insert(0, np.concatenate(pieces))
            tried = penalties[len(untried) - len(near) :]
            judged = self._judge(tried, np.concatenate(scores, axis=1), np.concatenate(truths))
            if judged[0].losses.argmin() > 0:
                break
        return judged

    def _near_best(self, penalties: Array, problem: RidgeProblem, held: list[_Rows]) -> Array:
        """With many targets each penalty is costly, so only every fourth is tried, and then those in each valley."""
        truth = np.concatenate([rows.y for rows in held])

        @cache
        def loss(place: int) -> float:
            own = penalties[place : place + 1]
            return self._judge(own, self._scores(problem, problem.solve(own)[0], held), truth)[0].loss

        def lowest_near(place: int, step: int) -> int:
            return min((own for own in (place, place - step, place + step) if 0 <= own < len(penalties)), key=loss)

        # Features of uneven scale can give the loss several valleys.
        valleys = [place for place in range(0, len(penalties), 4) if lowest_near(place, 4) == place]
        deepest = min(map(loss, valleys))
        rivals = [place for place in valleys if loss(place) <= _RIVAL_VALLEY * deepest]
        best = min((lowest_near(lowest_near(place, 2), 1) for place in rivals), key=loss)
        return penalties[max(0, best - 1) : best + 2]

    def _scores(self, problem: RidgeProblem, weights: Array, held: list[_Rows]) -> Array:
        """(held rows, penalties, targets) for `weights` (penalties, features, targets)."""
        precision = "float64"
        if self._rest:
            precision = "float32" if self._step else problem.precision.__name__
        # With the weights of all penalties side by side, one product scores them all.
        side_by_side = weights.swapaxes(0, 1).reshape(len(problem.x_mean), -1)
        side_by_side = like(problem.x_mean, side_by_side.astype(precision))
        mean, device = as_type(problem.x_mean, precision), Device.of(problem.x_mean)
        starts = [(rows, start) for rows in held for start in range(0, len(rows.x), _SCORED_AT_ONCE)]
        pieces: dict[int, Array] = {}

        def score(task: slice) -> None:
            rows, start = starts[task.start]
            x = self._real(rows.x[start : start + _SCORED_AT_ONCE])
            pieces[task.start] = to_numpy((as_type(x, precision) - mean) @ side_by_side)

        for_each_batch(score, len(starts), 1, device.is_numpy)
        scores = np.concatenate([pieces[number] for number in range(len(starts))])
        return np.asarray(scores.reshape(len(scores), len(weights), -1) + problem.y_mean)

    def _judge(self, penalties: Array, scores: Array, truth: Array) -> tuple[HeldOut, float, Array | None]:
        """What `_validate` returns, from held-out `scores` (rows, penalties, targets) and `truth` (rows, targets)."""
        if self.classes is None:
            variance = np.where(np.ptp(truth, axis=0) > 0, truth.var(axis=0), 1)
            errors = np.mean((scores - truth[:, None]) ** 2 / variance, axis=(0, 2))
            return HeldOut(penalties, errors, None, len(truth), scores[:, errors.argmin()]), 1.0, None
        fits = [calibrate(scores[:, 0], truth, start=1 / np.clip(scores[:, 0].std(), 0.01, 1))]
        for column in range(1, len(penalties)):
            fits.append(calibrate(scores[:, column], truth, start=fits[-1][0]))
        sharpness, losses = np.transpose(fits)
        accuracies = np.mean(scores.argmax(axis=2) == truth.argmax(axis=1)[:, None], axis=0)
        best = losses.argmin()
        validation = HeldOut(penalties, losses, accuracies, len(truth), scores[:, best])
        if not (self.class_weights and are_uneven(self._totals)):
            return validation, float(sharpness[best]), None
        factors = choose_class_weights(scores[:, best], truth, self._totals)
        weighted_sharpness, _ = calibrate(scores[:, best] * factors, truth, weights=truth @ factors)
        return validation, weighted_sharpness, factors
