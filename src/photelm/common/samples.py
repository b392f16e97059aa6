"""Collections of samples, whatever their kind."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES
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
class SampleFile:
    """A file with `count` samples. `read` gives those in a range of their numbers."""

    path: Path
    count: int
    read: Callable[[slice], Any]


@dataclass(frozen=True, eq=False)
class Files:
    """Samples that stay on disk until they are needed: images, sounds, or the frames of stacks.

    Attributes:
        places: (samples, 2) the number of each sample's file, and its own number in there.
    """

    files: Sequence[SampleFile]
    places: Array

    @classmethod
    def of(cls, files: Sequence[SampleFile]) -> Self:
        """All samples of these files, in their order."""
        counts = np.array([file.count for file in files], int)
        which = np.repeat(np.arange(len(files)), counts)
        return cls(files, np.column_stack([which, np.arange(len(which)) - (np.cumsum(counts) - counts)[which]]))

    @property
    def paths(self) -> list[Path]:
        """The file of each sample."""
        return [self.files[number].path for number in self.places[:, 0].tolist()]

    def __add__(self, other: Self) -> Self:
        later = other.places + np.array([len(self.files), 0])
        return type(self)([*self.files, *other.files], np.concatenate([self.places, later]))

    def __len__(self) -> int:
        return len(self.places)

    def __iter__(self) -> Iterator[Any]:
        starts = np.flatnonzero((np.diff(self.places, axis=0, prepend=-1) != (0, 1)).any(axis=1)).tolist()
        at_once = 1  # until the size of a sample is known
        for start, end in pairwise([*starts, len(self)]):
            which, number = self.places[start].tolist()
            stop = number + end - start
            while number < stop:
                some = self.files[which].read(slice(number, min(number + at_once, stop)))
                yield from some
                number, at_once = number + len(some), max(1, BLOCK_VALUES // max(1, np.size(some[0])))


def is_table(samples: Samples) -> bool:
    """Whether this is a DataFrame. Asking pandas would mean importing it."""
    return hasattr(samples, "iloc") and samples.ndim == 2


def is_listed(samples: Samples) -> bool:
    """Whether the samples come one by one, each with a size of its own."""
    return isinstance(samples, list | Files)


def take(samples: Samples, rows: Array | slice) -> Samples:
    """Some of the samples, as a collection of the same kind."""
    if isinstance(samples, Files):
        return replace(samples, places=samples.places[rows])
    if isinstance(samples, list) and not isinstance(rows, slice):
        return [samples[row] for row in rows]
    return samples.iloc[rows] if is_table(samples) else samples[rows]


def spread_rows(count: int, most: int) -> Array:
    """Up to `most` ascending row numbers, drawn the same way every time."""
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def check_finite(values: Array, what: str) -> None:
    """Refuse an array that is not all finite, real numbers, and say where.

    Args:
        values: (samples, ...) the array.
    """
    if values.dtype.kind not in "biuf":
        raise PhotelmError(f"{what} holds {values.dtype.name} values. Give real numbers.")
    if values.dtype.kind == "f" and values.size and not np.isfinite([values.min(), values.max()]).all():
        bad = np.flatnonzero(~np.isfinite(values.reshape(len(values), -1)).all(axis=1))
        raise PhotelmError(
            f"{what} holds NaN or infinity in {len(bad):,} of its samples, first at index {bad[0]}. "
            "Remove those samples, or fill in their values."
        )
