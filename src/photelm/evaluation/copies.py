"""Samples that occur more than once. A model that is tested on a copy only has to remember it."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from photelm.common.samples import Files, Samples, Sound, is_listed, is_table
from photelm.common.types import Array

_MOST_KEPT_BYTES = 1e9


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


def _chance_of_a_match(values: Array) -> float:
    """That two different rows hold the same value."""
    counts = np.unique(values, return_counts=True)[1].astype(float)
    return float(np.sum(counts * (counts - 1)) / (len(values) * (len(values) - 1)))


def _values(sample: Array | Sound) -> Array:
    return np.asarray(sample.waveform if isinstance(sample, Sound) else sample)
