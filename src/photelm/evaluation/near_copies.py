"""Samples that are copies but for noise, rounding or brightness, such as several exposures of one pattern.

Among independent samples that fill D dimensions, the chance that the nearest neighbor is t times as
far away as the kth is about k t^D. Neighbors that are far nearer than that are tied together.
"""

from collections.abc import Callable

import numpy as np

from photelm.common.samples import Samples, is_listed, is_table, spread_rows
from photelm.common.types import Array

MOST_SAMPLES = 50_000
"""With more, the search would take longer than the training."""
LEAST_SHARE = 0.02
"""Of samples that have a near copy, for those to count."""
_FEW, _MANY = 12, 48  # k, which is the most copies of one sample that a search finds
_CHANCE = 0.002  # that an independent sample is taken for a copy
_DIMENSIONS = 64  # a random projection onto so many keeps distances to about 10%


def points_of(samples: Samples) -> Array | None:
    """(samples, up to 64) coordinates whose distances follow the samples'; None for sounds and uneven images.

    Args:
        samples: An array, a table, or images one by one.
    """
    if is_table(samples):
        if samples.size > 10**7:
            return None
        columns = [_coordinates(cells) for _, cells in samples.items()]
        return _projected(np.column_stack(columns).__getitem__, len(samples))
    if is_listed(samples):
        first = next(iter(samples))
        if not isinstance(first, np.ndarray) or first.size * len(samples) > 10**8:
            return None
        images = list(samples)
        return points_of(np.array(images)) if all(image.shape == first.shape for image in images) else None
    if samples.ndim <= 2 and samples.size < 10**7:
        values = np.abs(samples) if np.iscomplexobj(samples) else samples.reshape(len(samples), -1).astype(float)
        values = _without_brightness(values)
        spread = values.std(axis=0)
        return _projected((values / np.where(spread > 0, spread, 1)).__getitem__, len(samples))
    return points_of_frames(samples.__getitem__, len(samples))


def points_of_frames(read: Callable[[Array], Array], count: int) -> Array:
    """As `points_of`, for frames that are read in blocks.

    Args:
        read: Gives the values (rows, ...) for row numbers.
        count: How many rows there are.
    """
    return _projected(lambda rows: _without_brightness(read(rows).reshape(len(rows), -1)), count)


def _without_brightness(rows: Array) -> Array:
    """Rows with a mean of 0 and a length of 1, unless they are so short that this would take much of their variety."""
    if rows.shape[1] <= _DIMENSIONS:
        return rows
    centered = rows.astype(np.result_type(rows, "f4"))
    centered -= centered.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.vecdot(centered, centered).real)[:, None]
    centered /= np.where(lengths > 0, lengths, 1)
    return centered


def _projected(read: Callable[[Array], Array], count: int) -> Array:
    """(count, up to 64) the rows themselves if they are short, and otherwise a random projection of them."""
    first = read(np.arange(1)).ravel()
    directions = np.eye(min(first.size, _DIMENSIONS), dtype=np.float32)
    if first.size > _DIMENSIONS:
        directions = np.random.default_rng(0).standard_normal((first.size, _DIMENSIONS), np.float32)
    blocks = np.array_split(np.arange(count), min(count, 1 + count * first.size // 2**22))
    differences = (
        np.subtract(read(rows).reshape(len(rows), -1), first, dtype=np.result_type(first, "f4")) for rows in blocks
    )
    return np.concatenate([block.real.astype(np.float32, copy=False) @ directions for block in differences]).astype(
        float
    )


def near_copies(points: Array) -> Array | None:
    """(samples,) numbers that are equal for near copies, or None if there are next to none.

    Args:
        points: (samples, dimensions) from `points_of`.
    """
    distinct, codes = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) <= 4 * _FEW:
        return None
    links = [_close_pairs(distinct, _FEW, 0.5)]
    # Many samples together may be a cluster or a category. Copies lie closer than those, and since only noise
    # parts them, all about equally far from each other.
    if len(distinct) > 4 * _MANY:
        distances = _neighbors(distinct, spread_rows(len(distinct), 300), _FEW)[0]
        if np.median(distances[:, 0] / distances[:, -1]) > 0.6:
            links.append(_close_pairs(distinct, _MANY, 0.2))
    first, second = np.concatenate(links).T
    return connected(first, second, len(distinct))[codes.ravel()] if len(first) else None


def _close_pairs(points: Array, k: int, most: float) -> Array:
    """(pairs, 2) points that are far nearer to each other than to their kth neighbor, unless next to none are."""
    distances = _neighbors(points, spread_rows(len(points), 300), 2 * k)[0]
    # Twice as many neighbors lie within 2^(1/D) times the distance.
    dimension = np.log(2) / max(np.median(np.log(distances[:, -1] / distances[:, k - 1])), 1e-3)
    closeness = min(most, (_CHANCE / k) ** (1 / dimension))
    if np.mean(distances[:, 0] < closeness * distances[:, k - 1]) < LEAST_SHARE:
        return np.zeros((0, 2), int)
    distances, neighbors = _neighbors(points, np.arange(len(points)), k)
    rows, ranks = np.nonzero(distances < closeness * distances[:, k - 1, None])
    return np.column_stack([rows, neighbors[rows, ranks]])


def connected(first: Array, second: Array, count: int) -> Array:
    """(count,) numbers that are equal for rows which a chain of links joins.

    Args:
        first: (links,) the row at one end of each link.
        second: (links,) the row at its other end.
        count: How many rows there are.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _neighbors(points: Array, rows: Array, count: int) -> tuple[Array, Array]:
    """The distances (rows, count) to each row's nearest other points, and which points those are."""
    points = points - np.median(points, axis=0)
    lengths, distances, neighbors = np.sum(points**2, axis=1), [], []
    for block in np.array_split(rows, 1 + len(rows) * len(points) // 2**22):
        nearest = np.argpartition(lengths - 2 * points[block] @ points.T, count, axis=1)[:, : count + 1]
        exact = np.linalg.norm(points[nearest] - points[block, None], axis=2)
        order = np.argsort(exact, axis=1)[:, 1:]  # the nearest is the point itself
        distances.append(np.take_along_axis(exact, order, axis=1))
        neighbors.append(np.take_along_axis(nearest, order, axis=1))
    return np.maximum(np.concatenate(distances), 1e-300), np.concatenate(neighbors)


def _coordinates(cells: Samples) -> Array:
    """A number in units of its spread. Each category gets a place about equally far from all others."""
    if cells.dtype.kind not in "iuf":
        codes = cells.factorize()[0]
        return np.asarray(np.random.default_rng(0).normal(0, 0.2, (codes.max() + 2, 16)).astype(np.float32)[codes])
    values = np.nan_to_num(cells.to_numpy(float, na_value=np.nan), posinf=0, neginf=0)
    return np.asarray((values - values.mean()) / (values.std() or 1))
