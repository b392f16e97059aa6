"""Samples that occur more than once. A model that is tested on a copy only has to remember it.

Copies but for noise are a clump with empty space around it. Among independent samples that fill D dimensions, the
chance that the kth neighbor is only t times as far away as the next is t^(kD). The clumps that are too unlikely for
that are copies.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from photelm.common.samples import Samples, is_table, spread_rows
from photelm.common.types import Array
from photelm.evaluation.points import Points

_PROBES = 300  # samples whose neighbors show whether there are copies at all
_COUNTED = 5  # copies in a clump that add to the evidence
_BEYOND = 16  # neighbors outside a clump, which tell the dimension there
_SAFETY = 0.5  # the share of that dimension that is counted on, since real data is thinner in places
_FALSE_SHARE = 0.02  # of the samples that are called copies, at most so many may be independent
_LENIENCY = 0.25  # that share rises by so much as all samples turn out to be copies
_WIDEST = 0.85  # a clump's size against the way to the next sample
_MOST_ROOM = 36  # that ratio times the clump's number of samples; less for samples of few values
_LEAF, _TREES = 800, 6
_FINE = 0.05  # a column is finely divided if two rows have the same value with less than this chance
_MOST_COLUMNS = 100  # of a wider table, so many are compared
_LEAST_SHARED, _SORTED_BY = 3, 6  # finely divided columns
_LEAST_SHARE = 0.02  # of the rows, for those that share some columns to count


def near_copies(points: Points) -> Array | None:
    """(samples,) numbers that are equal for samples which differ only by noise or brightness; None without any."""
    keys = points.patterns @ np.random.default_rng(0).normal(size=points.patterns.shape[1])
    firsts, codes = np.unique(keys.astype(np.float32) if points.n_columns < 8 else points.digests, True, True)[1:]
    places, count = points.patterns[firsts], len(firsts)
    if count < _BEYOND + 6 or points.n_columns < 2:
        return None
    places = places - np.median(places[spread_rows(count, 500)], axis=0)
    most = min(count // 3, 500, count - 1 - _BEYOND) + _BEYOND
    probed = _nearest(places, spread_rows(count, _PROBES), np.arange(count), most)[0]
    sizes = _clump_sizes(probed, points.n_columns)
    if not sizes.any():
        return None
    links, most = [], min(most, int(2 * np.quantile(sizes[sizes > 0], 0.9)) + _BEYOND)
    # Where copies are the rule, they show how far the noise reaches, also for those that have a stranger close by.
    reach = 1.1 * np.quantile(probed[sizes > 0, sizes[sizes > 0] - 1], 0.75) if np.mean(sizes > 0) > 0.3 else 0
    for rows in _leaves(places):
        distances, neighbors = _nearest(places, rows, rows, min(most, len(rows) - 1))
        in_clump = np.arange(_BEYOND) < _clump_sizes(distances, points.n_columns)[:, None]
        is_near = (distances[:, :_BEYOND] < reach) & (np.arange(_BEYOND) < np.median(sizes[sizes > 0]))
        own, ranks = np.nonzero(in_clump | is_near)
        links.append(np.column_stack([rows[own], neighbors[own, ranks]]))  # a chain of these joins larger clumps too
    first, second = np.concatenate(links).T
    near = _connected(first, second, count)[codes]
    # Rows that are equal in their few measurements may be so by chance.
    return np.where(np.isin(codes, [first, second]), near, count + np.arange(len(near)))


def _clump_sizes(distances: Array, n_columns: int) -> Array:
    """(rows,) how many of each row's neighbors are its copies, from their sorted distances (rows, neighbors)."""
    sizes = np.arange(1, distances.shape[1] - _BEYOND + 1)
    ratios = distances[:, sizes - 1] / distances[:, sizes]
    # In D dimensions, x times as many neighbors lie x^(1/D) as far away. That is measured outside each clump.
    inner, outer = sizes + _BEYOND // 4, sizes + _BEYOND
    dimensions = np.log(outer / inner) / np.log(distances[:, outer - 1] / distances[:, inner - 1]).clip(1e-9)
    dimensions = np.minimum(dimensions, np.median(dimensions, axis=0).clip(max=n_columns))
    powers = _SAFETY * dimensions * np.minimum(sizes, _COUNTED)
    # A large clump may be a kind of thing, above all in few columns. So the larger it is, the tighter it must be.
    widest = np.minimum(_WIDEST, min(2 * n_columns**0.5, _MOST_ROOM) / sizes)
    chances = np.where(ratios < widest, ratios**powers, 1)
    # Benjamini and Hochberg (1995): the more copies there are, the less each must stand out.
    ranked = np.sort(chances.min(axis=1))
    shares = np.arange(1, len(ranked) + 1) / len(ranked)
    limit = ranked[ranked <= shares * (_FALSE_SHARE + _LENIENCY * shares)].max(initial=-1)
    # Copies may have closer copies of their own, so the widest clump that is beyond doubt counts.
    stands_out = chances <= np.minimum(limit, np.maximum(chances.min(axis=1), 1e-4))[:, None]
    return np.asarray((stands_out * sizes).max(axis=1))


def _leaves(places: Array) -> list[Array]:
    """Sets of rows, such that near points share at least one. All pairs would take too long in a large data set."""
    if len(places) <= _TREES * _LEAF:
        return [np.arange(len(places))]
    leaves: list[Array] = []
    rng, open_sets = np.random.default_rng(0), [np.arange(len(places))] * _TREES
    while open_sets:
        rows = open_sets.pop()
        one, other = places[rng.choice(rows, 2, replace=False)]
        halves = np.array_split(rows[np.argsort(places[rows] @ (one - other))], 2)
        (leaves if len(halves[0]) <= _LEAF else open_sets).extend(halves)
    return leaves


def _nearest(places: Array, rows: Array, among: Array, count: int) -> tuple[Array, Array]:
    """The distances (rows, count) from each row to its nearest others, and which rows those are."""
    others = places[among]
    lengths, distances, neighbors = np.vecdot(others, others), [], []
    least = 10 * np.finfo(places.dtype).eps * lengths.mean()  # what rounding leaves of a squared distance of 0
    for block in np.array_split(rows, 1 + len(rows) * len(among) // 2**21):
        squares = (-2 * places[block]) @ others.T
        squares += lengths
        nearest = np.argpartition(squares, count, axis=1)[:, : count + 1]
        squares = np.take_along_axis(squares, nearest, axis=1) + np.vecdot(places[block], places[block])[:, None]
        squares[among[nearest] == block[:, None]] = -np.inf
        order = np.argsort(squares, axis=1)[:, 1:]  # the first is the point itself
        distances.append(np.sqrt(np.take_along_axis(squares, order, axis=1).clip(least)))
        neighbors.append(among[np.take_along_axis(nearest, order, axis=1)])
    return np.concatenate(distances), np.concatenate(neighbors)


def repeats_by_chance(samples: Samples, checksums: Array) -> bool:
    """Whether the columns take so few values that independent rows would coincide this often.

    New rows then repeat old ones just as test rows do, so the repeats are no copies.
    `checksums` (samples,) are equal for equal rows.
    """
    found, expected = _chance_of_a_match(checksums), 1.0
    matrix = samples if is_table(samples) else samples.reshape(len(samples), -1)
    for number in range(matrix.shape[1]):
        expected *= _chance_of_a_match(matrix.iloc[:, number].factorize()[0] if is_table(matrix) else matrix[:, number])
        if 2 * expected < found:
            return False
    return True


def partial_copies(samples: Samples, targets: Array) -> Array | None:
    """(samples,) numbers that are equal for rows which differ only in a few columns, such as a replicate's number.

    Such rows have the same target, and share more than half of the finely divided columns, which chance would not do.

    Args:
        samples: A table, or an array of (samples, values).
        targets: (samples,) or (samples, targets), of which the first counts.
    """
    if samples.ndim != 2 or len(samples) < 2:
        return None
    some = spread_rows(samples.shape[1], _MOST_COLUMNS)
    if is_table(samples):
        columns = [samples.iloc[:, number].factorize(use_na_sentinel=False)[0] for number in some]
    else:
        columns = [np.unique(samples[:, number], return_inverse=True)[1] for number in some]
    chances = np.array([_chance_of_a_match(column) for column in columns])
    fine = [number for number in np.argsort(chances, kind="stable") if chances[number] < _FINE]
    if len(fine) < _LEAST_SHARED:
        return None
    codes = np.column_stack([columns[number] for number in fine])
    # To share a common value, such as a dark pixel's zero, says nothing.
    shares = np.column_stack([(np.bincount(column)[column] - 1) / len(column) for column in codes.T])
    surprises = np.where(shares < _FINE, -np.log(shares.clip(1 / len(codes))), 0)
    target = np.unique(targets.reshape(len(targets), -1)[:, 0], return_inverse=True)[1]
    links = []
    # Sorted by two columns that they share, copies are neighbors.
    for one, another in pairwise(codes.T[:_SORTED_BY]):
        order = np.lexsort((one, another, target))
        pairs = np.column_stack([order[:-1], order[1:]])
        for key in (one, another, target):
            pairs = pairs[key[pairs[:, 0]] == key[pairs[:, 1]]]
        shared = (codes[pairs[:, 0]] == codes[pairs[:, 1]]) * surprises[pairs[:, 0]]
        are_alike = np.count_nonzero(shared, axis=1) >= max(_LEAST_SHARED, len(fine) // 2 + 1)
        # Chance must be unlikely to do that for any two rows at all.
        links.append(pairs[are_alike & (shared.sum(axis=1) > np.log(10 * len(codes) ** 2))])
    first, second = np.concatenate(links).T
    # Columns that depend on each other make a few rows alike in any table.
    return (
        _connected(first, second, len(codes)) if len(np.union1d(first, second)) >= _LEAST_SHARE * len(codes) else None
    )


def _chance_of_a_match(values: Array) -> float:
    """That two different rows hold the same value."""
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return float(np.sum(counts * (counts - 1)) / (len(values) * (len(values) - 1)))


def tied(labelings: Sequence[Array | None]) -> Array | None:
    """(samples,) numbers from 0 up that are equal for rows which any of the `labelings` connects."""
    codes = [np.unique(labels, return_inverse=True)[1] for labels in labelings if labels is not None]
    if len(codes) < 2:
        return codes[0] if codes else None
    count = len(codes[0])
    firsts = np.concatenate([np.unique(own, return_index=True)[1][own] for own in codes])
    return _connected(np.tile(np.arange(count), len(codes)), firsts, count)


def _connected(first: Array, second: Array, count: int) -> Array:
    """(count,) numbers that are equal for rows which a chain of links joins. The links' ends are (links,) each."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])
