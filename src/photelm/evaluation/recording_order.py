"""Frames that were recorded class by class.

Whatever drifts on the bench then changes together with the class, and a readout learns the time of
day. Neighbors in time must stay on one side of a split, and where even that cannot tell drift from
class, there is no fair score.
"""

from collections.abc import Callable

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import spread_rows
from photelm.common.types import Array

_LEAST_RUN = 5  # frames in a row with one target, on average
_ENOUGH_ROUNDS = 3  # times that each class comes up, for whole runs to be held out
_BLOCKS = 5  # into which a run is cut
_SWEEP_BLOCKS = 25
_MOST_FRAMES = 1500
_SHUFFLES = 100


def blocks_in_time(
    targets: Array, are_labels: bool, features: Callable[[Array], Array], folds: int | None
) -> Array | None:
    """(frames,) numbers of the stretches that must stay whole, or None if the targets came mixed.

    Args:
        targets: (frames,) or (frames, targets), in the order of acquisition.
        are_labels: Whether the targets are classes.
        features: Gives (rows, features) for row numbers.
        folds: The number of folds that the stretches will be dealt to, if not five.

    Raises:
        PhotelmError: If each class was recorded in one go, and the frames drift meanwhile.
    """
    codes = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    runs = np.cumsum(np.diff(codes, prepend=codes[0]) != 0)
    changes_by_chance = len(codes) * (1 - np.sum((np.bincount(codes) / len(codes)) ** 2))
    if not 0 < runs[-1] < min(len(codes) / _LEAST_RUN, changes_by_chance / 3):
        # A steady sweep has no two frames of one target, so no drift could be seen in it.
        return np.arange(len(codes)) * _SWEEP_BLOCKS // len(codes) if not are_labels and _is_swept(targets) else None
    starts, lengths = np.unique(runs, return_index=True, return_counts=True)[1:]
    is_round = lengths >= min(np.sum(lengths**2) / len(runs) / 4, 2 * _LEAST_RUN)  # and not a few retaken frames
    rounds = np.bincount(codes[starts[is_round]], minlength=codes.max() + 1)
    is_mixed = rounds.min() >= _ENOUGH_ROUNDS and rounds.sum() < 2 * np.count_nonzero(np.diff(codes[starts[is_round]]))
    has_many_steps = not are_labels and is_round.sum() >= _ENOUGH_ROUNDS * _BLOCKS
    whole_rounds = np.maximum(np.cumsum(is_round) - 1, 0)[runs]
    if is_mixed or (has_many_steps and not _is_swept(targets[starts])):
        return np.asarray(whole_rounds)

    # From here on, a run is all frames of one target, and runs are numbered in the order of time.
    members = sorted((np.flatnonzero(codes == code) for code in range(codes.max() + 1)), key=np.median)
    progress = np.empty(len(codes))
    for run, own in enumerate(members):
        runs[own], progress[own] = run, np.arange(len(own)) / len(own)
    rows = spread_rows(len(runs), _MOST_FRAMES)
    blocks = (_BLOCKS * progress[rows]).astype(int)
    frames = features(rows).astype(float)
    # A laser's flicker would hide a change of the pattern, so that is looked at without the brightness too.
    patterns = frames / np.maximum(np.abs(frames).mean(axis=1, keepdims=True), 1e-30)
    wanders = any(_drifts(view, runs[rows], blocks) for view in (frames, patterns))
    if wanders or _creeps(frames, runs[rows], progress[rows]):
        raise PhotelmError(
            "the frames were recorded class by class, and they drift within a class, so drift and class cannot be "
            "told apart and any score would flatter. Record the classes in a mixed order, or give frames from "
            "another time as --test. If they were recorded mixed and sorted afterwards, say so with --shuffled."
        )
    count = folds or _BLOCKS
    return np.asarray(whole_rounds if has_many_steps else runs * count + (count * progress).astype(int))


def _is_swept(targets: Array) -> bool:
    """Whether each target is close to the one before, as when a knob is turned steadily."""
    values = targets.reshape(len(targets), -1).astype(float)
    return len(values) >= 10 and bool((np.mean(np.diff(values, axis=0) ** 2, axis=0) < 0.2 * values.var(axis=0)).any())


def _creeps(frames: Array, runs: Array, progress: Array) -> bool:
    """Whether frames move within a run as they do from run to run. This finds a faint but steady drift."""
    codes, sizes = np.unique(runs, return_inverse=True, return_counts=True)[1:]
    means = np.array([frames[codes == code].mean(axis=0) for code in range(len(sizes))])
    inside = frames - means[codes]
    direction = (codes - codes.mean()) @ frames  # from early runs to late ones
    along = inside @ direction / (np.linalg.norm(direction) or 1)
    elapsed = progress - progress.mean()
    creep, error = elapsed @ along / (elapsed @ elapsed), along.std() / np.linalg.norm(elapsed)
    step_squared = np.mean(np.sum(np.diff(means, axis=0) ** 2, axis=1)) - 2 * inside.var(axis=0).sum() / sizes.mean()
    return bool(creep > 3.5 * error and creep**2 > 0.3 * step_squared)


def _drifts(frames: Array, runs: Array, blocks: Array) -> bool:
    """Whether frames of one run grow apart with time, by enough to pass for a difference of class."""
    members = [np.flatnonzero(runs == run) for run in np.unique(runs)]
    spread = np.sqrt(sum(frames[own].var(axis=0) * len(own) for own in members))
    scaled = (frames - frames.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    products = scaled @ scaled.T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    within = [distances[np.ix_(own, own)] for own in members]

    def by_lag(places: list[Array]) -> Array:
        """The mean squared distance of frames 0, 1, 2, and 3 or more blocks apart, less the first."""
        totals, counts = np.zeros(4), np.array([-float(len(frames)), 0, 0, 0])
        for own, place in zip(within, places, strict=True):
            lags = np.minimum(np.abs(place[:, None] - place), 3).ravel()
            totals += np.bincount(lags, own.ravel(), 4)
            counts += np.bincount(lags, minlength=4)
        means = totals / np.maximum(counts, 1)
        if counts[0] < 1:  # one frame to a block
            means[0] = means[1]
        return np.append(means[1:] - means[0], means[0])

    rng = np.random.default_rng(0)
    near, middle, far, noise = by_lag([blocks[own] for own in members])
    by_chance = np.std([by_lag([rng.permutation(blocks[own]) for own in members])[2] for _ in range(_SHUFFLES)])
    borders = (runs[:, None] + 1 == runs) & (blocks[:, None] == _BLOCKS - 1) & (blocks == 0)
    jump = distances[borders].mean() - noise if borders.any() else 0.0
    # For a random walk, far is 4.5 times near and 1.8 times middle. Batches, such as one writer's digits, level off.
    wanders = far > max(3.3 * near, 1.55 * middle, 0.05 * jump)
    return bool(far > 5 * by_chance and (wanders or far > 0.6 * jump))
