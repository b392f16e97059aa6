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
        return None
    starts, lengths = np.unique(runs, return_index=True, return_counts=True)[1:]
    rounds = np.bincount(codes[starts]).min() if are_labels else len(starts) / _BLOCKS
    if rounds >= _ENOUGH_ROUNDS:
        return np.asarray(runs)

    progress = (np.arange(len(runs)) - starts[runs]) / lengths[runs]
    rows = spread_rows(len(runs), _MOST_FRAMES)
    frames = features(rows).astype(float)
    # Flicker of the laser would hide a change of the pattern, so that is looked at by itself too.
    patterns = frames / np.maximum(np.abs(frames).mean(axis=1, keepdims=True), 1e-30)
    if any(_drifts(view, runs[rows], (_BLOCKS * progress[rows]).astype(int)) for view in (frames, patterns)):
        raise PhotelmError(
            "the frames were recorded class by class, and they drift within a class, so drift and class cannot be "
            "told apart and any score would flatter. Record the classes in a mixed order, or give frames from "
            "another time as --test. If they were recorded mixed and sorted afterwards, say so with --shuffled."
        )
    count = folds or _BLOCKS
    return np.asarray(runs * count + (count * progress).astype(int))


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
    near, _, far, noise = by_lag([blocks[own] for own in members])
    by_chance = np.std([by_lag([rng.permutation(blocks[own]) for own in members])[2] for _ in range(_SHUFFLES)])
    borders = (runs[:, None] + 1 == runs) & (blocks[:, None] == _BLOCKS - 1) & (blocks == 0)
    jump = distances[borders].mean() - noise if borders.any() else 0.0
    # For a random walk, far is 4.5 times near. Batches, such as the digits of one writer, level off sooner.
    wanders = far > 3.3 * near and far > 0.05 * jump
    return bool(far > 5 * by_chance and (wanders or far > 0.6 * jump))
