"""Samples of any kind and size as points in one small space, where the leak check measures distances."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.resources import BLOCK_VALUES
from photelm.common.samples import Files, Samples, Sound, is_listed, is_table, spread_rows, take
from photelm.common.types import Array
from photelm.encoding import Encoding, fit_encoding

_MOST_KEPT_BYTES = 1e9
_NARROW = 64  # values of a sample, up to which they are not projected, and the brightness is a part of the data
_LEAST_VALUES = 10  # a column with fewer is a category
_PROJECTED_VALUES = 4_000_000  # there are as many directions as keep all points within this, from 48 to 256
_FILES_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Points:
    """Encoded samples, projected onto random directions. That keeps their distances to about a tenth.

    Attributes:
        values: (samples, directions) with each sample's brightness.
        patterns: Likewise without it, if the samples are wide.
        digests: (samples,) checksums that are equal for equal samples.
        n_columns: How many independent values a sample has at most.
        is_instrument: Whether those are many readings of one kind, whose slow changes are drift. In a table of
            many quantities, such changes are the data.
        encoded: For sounds, the encoding and its (samples, values), which are costly and may serve again.
    """

    values: Array
    patterns: Array
    digests: Array
    n_columns: int
    is_instrument: bool
    encoded: tuple[Encoding, Array] | None = None

    @classmethod
    def of(cls, samples: Samples, count: int, features: Callable[[Array], Array] | None = None) -> Self:
        """The points of some samples or, if `features` gives (rows, features) for row numbers, of those."""
        are_rows = features is None and has_columns(samples)
        if are_rows and not is_table(samples):
            features = samples.reshape(count, -1).__getitem__  # rows of numbers need no encoding
        some = spread_rows(count, 500 if are_rows else 100)
        encoding = None if features else fit_encoding(samples if are_rows else take(samples, some), 0)

        def read(rows: Array) -> tuple[Array, Array]:
            own = features(rows) if features else take(samples, rows)
            own = list(own) if isinstance(own, Files) else own  # so that each file is read once
            values = np.ascontiguousarray(encoding.values(own) if encoding else own)
            return values.view(values.real.dtype), cls.digests_of(own)

        first = read(some)[0].astype(float)
        sizes = _sizes(samples, some) if is_table(samples) else np.abs(first).max(axis=0)
        share_one_scale = len(sizes) >= 8 and bool(np.quantile(sizes, 0.3) > np.quantile(sizes, 0.9) / 5)
        are_pixels = not are_rows or (share_one_scale and len(sizes) >= _NARROW)
        weights, n_columns = (np.ones(first.shape[1]), first.shape[1]) if are_pixels else _weights(first)
        directions = np.diag(weights)[:, weights > 0] if n_columns <= _NARROW and len(weights) < 1000 else None
        if directions is None:
            n_directions = int(np.clip(_PROJECTED_VALUES // count, 48, 256))
            directions = np.random.default_rng(0).normal(size=(len(weights), n_directions)) * weights[:, None]
        center = None if are_pixels and len(weights) > _NARROW else first.mean(axis=0)
        size = _FILES_AT_ONCE if isinstance(samples, Files) else max(1, BLOCK_VALUES // (8 * len(weights)))
        blocks, kept = [], []
        for rows in np.array_split(np.arange(count), -(-count // size)):
            values, digests = read(rows)
            blocks.append((*_projected(values, center, directions), digests))
            kept += [values] if encoding and encoding.kind == "audio" else []
        values, patterns, digests = map(np.concatenate, zip(*blocks, strict=True))
        if is_table(samples):  # rows that are mostly gaps are alike for that alone, so they are scattered
            is_blank = samples.select_dtypes("number").isna().mean(axis=1).to_numpy() > 1 / 3
            patterns[is_blank] += np.random.default_rng(0).normal(size=patterns[is_blank].shape) * patterns.std()
        encoded = (encoding, np.concatenate(kept)) if encoding and kept else None
        return cls(values, patterns, digests, n_columns, share_one_scale or not are_rows, encoded)

    @staticmethod
    def digests_of(samples: Samples) -> Array:
        """(samples,) a 64-bit checksum of each sample."""
        if is_table(samples):
            from pandas.util import hash_pandas_object

            return np.asarray(hash_pandas_object(samples, index=False))
        return digests(map(values_of, samples) if is_listed(samples) else samples)


def digests(rows: Iterable[Array]) -> Array:
    """(rows,) a 64-bit checksum of each array."""
    hashes = (hashlib.sha256(np.ascontiguousarray(row).data).digest()[:8] for row in rows)
    return np.frombuffer(b"".join(hashes), "<u8")


def values_of(sample: Array | Sound) -> Array:
    """The numbers in an image or a sound."""
    return np.asarray(sample.waveform if isinstance(sample, Sound) else sample)


def kept_in_memory(samples: Samples) -> Samples:
    """The same samples, but files that fit into memory are decoded once and for all."""
    if not isinstance(samples, Files):
        return samples
    decoded, size = [], 0
    for sample in samples:
        decoded.append(sample)
        size += values_of(sample).nbytes
        if size * len(samples) > _MOST_KEPT_BYTES * len(decoded):
            return samples
    return decoded


def has_columns(samples: Samples) -> bool:
    """Whether the samples are the rows of a table or a matrix."""
    return getattr(samples, "ndim", 0) in (1, 2)


def _weights(rows: Array) -> tuple[Array, int]:
    """(columns,) factors that give the measurements equal spreads, and how many those are.

    Categories are left out if there is anything else. They would make clumps that are no copies.
    """
    gaps = np.diff(np.sort(rows, axis=0), axis=0)
    central = gaps[len(gaps) // 20 : len(gaps) - len(gaps) // 20]
    is_switch = central.max(axis=0, initial=0) > central.sum(axis=0) / 2  # two levels, with noise on each
    is_measured = (1 + np.count_nonzero(gaps, axis=0) >= min(_LEAST_VALUES, len(rows) / 2)) & ~is_switch
    spread = np.where(is_measured if is_measured.any() else True, rows.std(axis=0), 0)
    return np.where(spread > 0, 1 / np.maximum(spread, 1e-300), not spread.any()), int(is_measured.sum())


def _projected(values: Array, center: Array | None, directions: Array) -> tuple[Array, Array]:
    """The projection of (rows, values) and, unless there is a center, that of rows of mean 0 and length 1."""
    if center is not None:
        projected = (values - center) @ directions
        return projected, projected
    values = values.astype(np.result_type(values, np.float32))
    means = values.mean(axis=1, keepdims=True)
    values -= means
    lengths = np.sqrt(np.vecdot(values, values))[:, None]
    projected = values @ directions.astype(values.dtype)
    return projected + means * directions.sum(axis=0).astype(values.dtype), projected / np.where(
        lengths > 0, lengths, 1
    )


def _sizes(table: Samples, rows: Array) -> Array:
    numbers = table.iloc[rows].select_dtypes("number").to_numpy(float, na_value=np.nan)
    return np.asarray(np.fmax.reduce(np.abs(numbers), initial=0))
