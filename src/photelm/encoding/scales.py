"""The scale that takes a column of numbers to the range from 0 to 1.

It is the straight line from the least training value to the greatest, unless that would squeeze
many values into a few gray levels. Then it is bent, and it stays monotone and piecewise linear.
"""

from dataclasses import dataclass

import numpy as np

from photelm.common.samples import spread_rows
from photelm.common.types import Array

_ROWS = 2048  # enough to place the knots
_STEPS = 32  # knots stand on either side of this many equal steps of the output
_LEAST_ROOM = 0.15  # relative to evenly spread values; a Gaussian has 0.35 and an exponential 0.15
_WIDEST_GAP = 0.5  # of the range
_SHORTENED_GAP = 0.15  # of the range


@dataclass(frozen=True, eq=False)
class Bend:
    """A piecewise-linear map.

    Attributes:
        knots: (knots,) rising values of the column.
        levels: (knots,) what they become, from 0 to 1.
    """

    knots: Array
    levels: Array


def fit_bends(rows: Array) -> dict[int, Bend]:
    """The scale of each column that a straight line would squeeze, by the column's position.

    Args:
        rows: (samples, columns) training values. NaN is a missing one, and no column is all NaN.
    """
    extremes = [np.fmin.reduce(rows), np.fmax.reduce(rows)]
    some = np.vstack([rows[spread_rows(len(rows), _ROWS)], *extremes])
    if _are_pixels(some):
        return {}
    ordered = np.array(some.T, float, order="C")
    ordered.sort()
    bends = {int(column): _fit_bend(ordered[column]) for column in np.flatnonzero(~_are_roomy(ordered))}
    return {column: bend for column, bend in bends.items() if bend is not None}


def _are_pixels(rows: Array) -> bool:
    """Whether many columns share one scale of at most 256 values, as flattened images do."""
    if rows.shape[1] < 64 or len(np.unique(rows[:8])) > 256:
        return False
    values = np.unique(rows).astype(float)
    return len(values) <= 256 and _fit_bend(values) is None


def _are_roomy(ordered: Array) -> Array:
    """A quick look at sorted (columns, samples), which spares most columns of a wide table the fit."""
    eighths = ordered[:, np.linspace(0, ordered.shape[1] - 1, 9).astype(int)]
    span = eighths[:, -1] - eighths[:, 0]
    narrowest_quarter = (eighths[:, 2:] - eighths[:, :-2]).min(axis=1)
    widest_gap = np.diff(ordered).max(axis=1)
    return np.asarray((4 * narrowest_quarter >= _LEAST_ROOM * span) & (widest_gap <= _WIDEST_GAP * span))


def _fit_bend(column: Array) -> Bend | None:
    """Shorten the wide gaps, and then blend with the ranks as far as the values are still crowded."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) < 3:
        return None
    # A value that is repeated, such as zero or a code for "missing", needs little room for all its rows.
    weights = np.sqrt(counts)
    ranks, gaps = _from_steps(weights[:-1] + weights[1:]), np.diff(values)
    if _room(_from_steps(gaps), ranks) >= _LEAST_ROOM and gaps.max() <= _WIDEST_GAP * gaps.sum():
        return None

    levels = _from_steps(np.minimum(gaps, _longest_gap(gaps)))
    crowding = max(0.0, 1 - _room(levels, ranks) / _LEAST_ROOM)
    # Ranks get half the range at most: alone they would flatten a tail that the target may follow.
    levels += crowding / 2 * (ranks - levels)

    above = np.searchsorted(levels, np.arange(1, _STEPS) / _STEPS)
    last = len(values) - 1
    kept = np.sort(np.concatenate([[0, 1, last - 1, last], above - 1, above]))
    return Bend(values[kept], levels[kept])


def _from_steps(steps: Array) -> Array:
    """Levels from 0 to 1, whose differences are in proportion to `steps`."""
    levels = np.concatenate([[0], np.cumsum(steps)])
    return np.asarray(levels / levels[-1])


def _room(levels: Array, ranks: Array) -> float:
    """The range that the most crowded quarter of the values gets, over a quarter of the whole range."""
    eighths = np.interp(np.linspace(0, 1, 9), ranks, levels)
    return float(4 * (eighths[2:] - eighths[:-2]).min())


def _longest_gap(gaps: Array) -> float:
    """The length to cut gaps to, so that none takes more than its share of what then remains."""
    ordered = np.sort(gaps)
    # With few values every gap is a large share, so one of twice the usual length is always allowed.
    usual = ordered[(len(ordered) - 1) // 2]
    remaining = np.cumsum(ordered) + ordered * np.arange(len(ordered))[::-1]
    whole = np.count_nonzero(ordered <= _SHORTENED_GAP * remaining)
    cut_share = _SHORTENED_GAP * (len(ordered) - whole)
    longest = _SHORTENED_GAP * ordered[:whole].sum() / (1 - cut_share) if cut_share < 1 else 0.0
    return float(max(longest, 2 * usual))
