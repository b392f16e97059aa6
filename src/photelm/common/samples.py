"""Collections of samples, whatever their kind."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

Samples = Any
"""An array with one sample along its first axis, a DataFrame, a list of images or of `Sound`s, or `Files`."""


@dataclass(frozen=True, eq=False)
class Sound:
    """One sound recording, as a sample.

    Attributes:
        waveform: (time,) or (time, channels) its amplitudes.
        rate: The sampling rate in Hz.
    """

    waveform: Array
    rate: float


@dataclass(frozen=True, eq=False)
class Files:
    """Samples that stay on disk until they are needed.

    Attributes:
        paths: One file for each sample.
        read: Turns a path into an image or a `Sound`.
    """

    paths: Sequence[Path]
    read: Callable[[Path], Array | Sound]

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Array | Sound]:
        return map(self.read, self.paths)


def is_table(samples: Samples) -> bool:
    """Whether this is a DataFrame. Asking pandas would mean importing it.

    Args:
        samples: Of any kind.
    """
    return hasattr(samples, "iloc") and samples.ndim == 2


def is_listed(samples: Samples) -> bool:
    """Whether the samples come one by one, each with a size of its own.

    Args:
        samples: Of any kind.
    """
    return isinstance(samples, list | Files)


def take(samples: Samples, rows: Array | slice) -> Samples:
    """Some of the samples, as a collection of the same kind.

    Args:
        samples: Of any kind.
        rows: Their row numbers, or a slice.
    """
    if isinstance(samples, Files):
        return replace(samples, paths=take(list(samples.paths), rows))
    if isinstance(samples, list) and not isinstance(rows, slice):
        return [samples[row] for row in rows]
    return samples.iloc[rows] if is_table(samples) else samples[rows]


def spread_rows(count: int, most: int) -> Array:
    """Up to `most` ascending row numbers, drawn the same way every time.

    Args:
        count: How many rows there are.
        most: How many to draw.
    """
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def check_finite(values: Array, what: str) -> None:
    """Refuse an array that is not all finite, real numbers, and say where.

    Args:
        values: (samples, ...) the array.
        what: Its name, for the message.
    """
    if values.dtype.kind not in "biuf":
        raise PhotelmError(f"{what} holds {values.dtype.name} values. Give real numbers.")
    if values.dtype.kind == "f" and values.size and not np.isfinite([values.min(), values.max()]).all():
        bad = np.flatnonzero(~np.isfinite(values.reshape(len(values), -1)).all(axis=1))
        raise PhotelmError(
            f"{what} holds NaN or infinity in {len(bad):,} of its samples, first at index {bad[0]}. "
            "Remove those samples, or fill in their values."
        )
