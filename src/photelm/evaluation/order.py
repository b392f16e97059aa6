"""Samples that were taken in the order of their targets: class by class, or in a sweep.

Whatever drifts then changes together with the target, and a readout learns the time of day. The sign of drift is
that neighbors in the order are alike beyond what their targets explain, also across a change of class. A file that
is merely sorted lacks that sign.
"""

from dataclasses import dataclass

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.folds import N_FOLDS
from photelm.common.samples import spread_rows
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation.identifiers import are_dealt
from photelm.evaluation.points import Points

_LEAST_RUN = 5  # samples in a row with one target, on average
_ENOUGH_ROUNDS = 3  # times that each class comes up, for whole rounds to be held out
_SWEEP_STRETCHES = 25
_BLOCKS, _SHUFFLES = 5, 40
_SURE = 4  # standard errors
_REMEDY = (
    "Take the samples in a mixed order, or give samples from another time as --test. "
    "If they were taken mixed and sorted afterwards, say so with --shuffled."
)
_UNLESS = " If that order is not the one in which they were taken, give --shuffled."
_SWEPT = f"the target was swept, so whatever drifts changes together with it, and any score would flatter. {_REMEDY}"


@dataclass(frozen=True, eq=False)
class Stretches:
    """How a split keeps neighbors in time together.

    Attributes:
        numbers: (samples,) equal for those of one stretch.
        places: (samples,) from 0 to 1 in time, if the place alone may still tell the target.
        is_last: (samples,) the end of the recording, if only that is a fair test.
    """

    numbers: Array
    note: str
    places: Array | None = None
    is_last: Array | None = None


def stretches_in_time(dataset: Dataset, points: Points, folds: int | None, always: bool) -> Stretches | None:
    """What must stay whole in a split, or None if the order does no harm.

    Args:
        always: Whether classes that come one by one are held out in stretches even if nothing drifts.

    Raises:
        PhotelmError: If drift and target cannot be told apart.
    """
    count = len(dataset.targets)
    if dataset.is_shuffled or dataset.image_shape or count < 4 * _LEAST_RUN:
        return None
    order = np.arange(count) if dataset.times is None else np.argsort(dataset.times, kind="stable")
    has_test = dataset.is_test is not None and folds is None
    order = order[~dataset.is_test[order]] if has_test else order  # type: ignore[index]
    targets, are_labels = dataset.targets[order], dataset.resolve_task()[0] == "classification"
    codes = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    changes_by_chance = len(codes) * (1 - np.sum((np.bincount(codes) / len(codes)) ** 2))
    views = [points.values[order], points.patterns[order]]  # a laser's flicker would hide a change of the pattern
    is_in_runs = 0 < np.count_nonzero(np.diff(codes)) < min(len(codes) / _LEAST_RUN, changes_by_chance / 3)
    try:
        if is_in_runs:
            is_swept = not are_labels and _is_swept(targets[np.diff(codes, prepend=-1) != 0])
            if is_swept and points.is_instrument and any(_creeps(view, codes) for view in views):
                raise PhotelmError(_SWEPT)
            found = _in_runs(codes, views, are_labels or is_swept, folds, always)
        elif not are_labels and _is_swept(targets) and points.n_columns > 2:
            found = _in_sweep(targets.reshape(len(targets), -1).astype(float), views, points.is_instrument, folds)
        else:
            return None
    except PhotelmError:
        if (
            dataset.is_test is not None
            and has_test
            and _are_from_another_time(points.values[dataset.is_test], views[0])
        ):
            return None
        raise
    # In one or two columns, points that follow a curve are the shape to be learned, as in two spirals.
    if found is None or has_test or (points.n_columns <= 2 and not always):
        return None
    back = np.argsort(order)
    return Stretches(
        found.numbers[back], found.note, *(None if own is None else own[back] for own in (found.places, found.is_last))
    )


def _in_runs(
    codes: Array, views: list[Array], may_be_one_pass: bool, folds: int | None, always: bool
) -> Stretches | None:
    """Targets that stay the same for a while: classes, or the steps of a regression."""
    note = "The samples come in the order of their targets, so whole stretches of time are held out." + _UNLESS
    runs = np.cumsum(np.diff(codes, prepend=codes[0]) != 0)
    starts, lengths = np.unique(runs, return_index=True, return_counts=True)[1:]
    is_round = lengths >= min(np.sum(lengths**2) / len(runs) / 4, 2 * _LEAST_RUN)  # and not a few retaken samples
    rounds = np.bincount(codes[starts[is_round]], minlength=codes.max() + 1)
    is_mixed = rounds.min() >= _ENOUGH_ROUNDS and rounds.sum() < 2 * np.count_nonzero(np.diff(codes[starts[is_round]]))
    has_many_steps = is_round.sum() >= _ENOUGH_ROUNDS * N_FOLDS and not may_be_one_pass
    numbers = np.maximum(np.cumsum(is_round) - 1, 0)[runs]
    members = sorted((np.flatnonzero(codes == code) for code in range(codes.max() + 1)), key=np.median)
    drifts, passes_for_class = np.any([_drift_across(view, members) for view in views], axis=0)
    if not (is_mixed or has_many_steps):
        if passes_for_class:
            raise PhotelmError(
                "the samples were taken class by class, and they drift on from each class into the next, so drift "
                f"and class cannot be told apart and any score would flatter. {_REMEDY}"
            )
        for number, own in enumerate(members):
            numbers[own] = number * (folds or N_FOLDS) + np.arange(len(own)) * (folds or N_FOLDS) // len(own)
    return Stretches(numbers, note) if always or drifts or _follow_each_other(views[1]) else None


def _drift_across(view: Array, members: list[Array]) -> tuple[bool, bool]:
    """Whether the samples drift on from each class into the next, and whether that can pass for the classes.

    Each class is cut into five blocks of time. Under drift, blocks grow apart with the time between them, and do so
    across a change of class as they do within one.
    """
    members = [own[spread_rows(len(own), 400)] for own in members if len(own) >= _BLOCKS][:40]
    if len(members) < 2:
        return False, False
    lags = np.arange(_BLOCKS) - np.arange(_BLOCKS)[:, None]

    def by_lag(rows: list[Array]) -> tuple[Array, float, float]:
        means = np.array([[part.mean(axis=0) for part in np.array_split(view[own], _BLOCKS)] for own in rows])
        inside = np.sum((means[:, :, None] - means[:, None]) ** 2, axis=3).mean(axis=0)
        across = np.sum((means[:-1, :, None] - means[1:, None]) ** 2, axis=3).mean(axis=0)
        within = np.array([inside[lags == 1].mean(), inside[lags == 2].mean(), inside[lags > 2].mean()])
        return within, across[lags >= 2].mean() - across[lags <= -2].mean(), across.mean()

    rng = np.random.default_rng(0)
    mixed = [by_lag([rng.permutation(own) for own in members]) for _ in range(_SHUFFLES)]
    noise = np.mean([own[0] for own in mixed])
    (near, middle, far), growth, step = by_lag(members)
    if growth <= _SURE * np.std([own[1] for own in mixed]):
        return False, False
    step -= min(noise, near)
    # After a pause the step is larger than the drift that shows. But a random walk keeps growing, and batches do not.
    wanders = far - near > max(0.02 * step, 0.5 * near, 1.8 * (middle - near)) and growth > far - near
    return True, bool(growth > 0.4 * step or wanders)


def _creeps(view: Array, codes: Array) -> bool:
    """Whether the samples move on within the steps of a sweep at half the pace or more that they keep overall."""
    time = np.arange(len(view)) - (len(view) - 1) / 2
    within = time - (np.bincount(codes, time) / np.bincount(codes))[codes]
    along = (view - view.mean(axis=0)) @ (time @ view)
    return bool(within @ along / (within @ within) > 0.5 * time @ along / (time @ time) and _are_neighbors_alike(view))


def _in_sweep(targets: Array, views: list[Array], is_instrument: bool, folds: int | None) -> Stretches | None:
    """Targets that change little from each sample to the next."""
    count = len(targets)
    if not any(map(_are_neighbors_alike, views)):
        return None
    standard = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-300)
    curves = np.hstack([standard**power for power in range(4)])
    rests = [view - curves @ np.linalg.lstsq(curves, view, rcond=None)[0] for view in views]
    drifts = any(map(_are_neighbors_alike, rests))
    steps = np.diff(standard, axis=0)
    is_monotonic = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    # A knob is turned in even steps. Values that are sorted afterwards lie at random distances.
    is_turned = any(
        are_dealt(column) and np.unique(column, return_counts=True)[1].std() < 0.5
        for column in standard.T[is_monotonic]
    )
    if is_monotonic.any() and not (drifts or is_turned):
        return None
    places = np.arange(count) / count
    note = "The target changes slowly from row to row, so whole stretches of rows are held out." + _UNLESS
    if not is_instrument or not (drifts or is_turned):
        return Stretches((_SWEEP_STRETCHES * places).astype(int), note, places)
    early, late = standard[: count * 4 // 5], standard[count * 4 // 5 :]
    if folds or np.mean((early.min(axis=0) <= late) & (late <= early.max(axis=0))) < 0.8:
        raise PhotelmError(_SWEPT)
    note = "The target was swept back and forth, and the samples may drift, so the last fifth of them is the test set."
    return Stretches((_SWEEP_STRETCHES * places).astype(int), note, places, places >= 0.8)


def _is_swept(targets: Array) -> bool:
    """Whether each target is close to the one before, as when a knob is turned steadily."""
    values = targets.reshape(len(targets), -1).astype(float)
    return len(values) >= 10 and bool((np.mean(np.diff(values, axis=0) ** 2, axis=0) < 0.2 * values.var(axis=0)).any())


def _are_neighbors_alike(view: Array) -> bool:
    """Whether the means of short stretches differ from the whole as their neighbors do. Means let faint drift show."""
    means = np.array([own.mean(axis=0) for own in np.array_split(view, min(len(view), 2 * _SWEEP_STRETCHES))])
    means = means - means.mean(axis=0)
    products = means @ means.T
    others = products[np.triu_indices(len(means), 1)]
    return bool(products.diagonal(1).mean() - others.mean() > _SURE * others.std() / np.sqrt(len(means)))


def _follow_each_other(view: Array) -> bool:
    """Whether most samples have their nearest neighbor right beside them in the order, as a film's frames do."""
    rows = spread_rows(len(view), 200)
    distances = _squared_distances(view[rows], view)
    distances[np.arange(len(rows)), rows] = np.inf
    return bool(np.mean(np.abs(distances.argmin(axis=1) - rows) <= max(2, len(view) // 200)) > 0.5)


def _are_from_another_time(test: Array, train: Array) -> bool:
    """Whether test samples lie farther from the training samples than those do from others a good while apart."""
    rows = spread_rows(len(train), 200)
    distances = _squared_distances(train[rows], train)
    lags = np.abs(rows[:, None] - np.arange(len(train)))
    beside, apart = (np.where(lags > lag, distances, np.inf).min(axis=1).mean() for lag in (0, len(train) // 10))
    tested = _squared_distances(test[spread_rows(len(test), 200)], train).min(axis=1).mean()
    return bool(tested > (beside + apart) / 2)


def _squared_distances(some: Array, others: Array) -> Array:
    some, others = some - others[0], others - others[0]
    return np.asarray(np.vecdot(some, some)[:, None] + np.vecdot(others, others) - 2 * some @ others.T)
