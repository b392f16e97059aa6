"""Samples that occur more than once. A model that is tested on a copy only has to remember it."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from photelm.common.samples import Files, Samples, Sound, is_listed, is_table, spread_rows
from photelm.common.types import Array
from photelm.evaluation.near_copies import LEAST_SHARE, connected

_MOST_KEPT_BYTES = 1e9
_FINE = 0.05  # a column is finely divided if two rows have the same value with less than this chance
_MOST_COLUMNS = 100  # of a wider table, so many are compared
_LEAST_SHARED, _SORTED_BY = 3, 6  # finely divided columns


def kept_in_memory(samples: Samples) -> Samples:
    """The same samples, but files that fit into memory are decoded once and for all.

    Args:
        samples: Of any kind. Only `Files` change.
    """
    if not isinstance(samples, Files):
        return samples
    decoded, size = {}, 0
    for path, sample in zip(samples.paths, samples, strict=True):
        decoded[path] = sample
        size += _values(sample).nbytes
        if size * len(samples) > _MOST_KEPT_BYTES * len(decoded):
            return samples
    return replace(samples, read=decoded.__getitem__)


def digests(rows: Iterable[Array]) -> Array:
    """(rows,) a 64-bit checksum of each array.

    Args:
        rows: Arrays of any shape.
    """
    hashes = (hashlib.sha256(np.ascontiguousarray(row).data).digest()[:8] for row in rows)
    return np.frombuffer(b"".join(hashes), "<u8")


def sample_digests(samples: Samples) -> Array:
    """(samples,) checksums that are equal for equal samples.

    Args:
        samples: An array, a table, or images or sounds one by one.
    """
    if is_table(samples):
        from pandas.util import hash_pandas_object

        return np.asarray(hash_pandas_object(samples, index=False))
    return digests(map(_values, samples) if is_listed(samples) else samples)


def repeats_by_chance(samples: Samples, checksums: Array) -> bool:
    """Whether the columns take so few values that independent rows would coincide this often.

    New rows then repeat old ones just as test rows do, so the repeats are no copies.

    Args:
        samples: Only tables and arrays of (samples, values) can repeat by chance.
        checksums: (samples,) from `sample_digests`.
    """
    if is_listed(samples) or samples.ndim > 2:
        return False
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
        samples: Only tables and arrays of (samples, values) are searched.
        targets: (samples,) or (samples, targets), of which the first counts.
    """
    if is_listed(samples) or samples.ndim != 2 or len(samples) < 2:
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
    return connected(first, second, len(codes)) if len(np.union1d(first, second)) >= LEAST_SHARE * len(codes) else None


def _chance_of_a_match(values: Array) -> float:
    """That two different rows hold the same value."""
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return float(np.sum(counts * (counts - 1)) / (len(values) * (len(values) - 1)))


def _values(sample: Array | Sound) -> Array:
    return np.asarray(sample.waveform if isinstance(sample, Sound) else sample)
