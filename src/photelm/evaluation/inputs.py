"""A problem's samples as the encoding presents them."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.resources import BLOCK_VALUES, require_memory
from photelm.common.samples import Samples, is_listed, spread_rows, take
from photelm.common.types import Array, Color, Progress, Shape, no_progress
from photelm.encoding import Encoded, Encoding, fit_encoding
from photelm.evaluation.problem import Problem
from photelm.model import FeatureMap
from photelm.rig import Rig

_FILES_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Inputs:
    """All samples, with an encoding that has seen the training samples alone."""

    encoding: Encoding
    samples: Samples
    train: Array
    device: Device = NUMPY
    test: Array = field(default_factory=lambda: np.arange(0))

    @classmethod
    def fit(
        cls,
        problem: Problem,
        seed: int,
        cells: int | Shape | None = None,
        device: Device = NUMPY,
        progress: Progress = no_progress,
        color: Color = "mosaic",
    ) -> Self:
        """Fit the encoding. Images and sounds that come one by one are encoded once and for all.

        Args:
            cells: About how many cells per side; by default as the data suggests.
        """
        samples, train, test = problem.dataset.samples, problem.split.train, problem.split.test
        encoding = fit_encoding(take(samples, train), seed, cells, color)
        encoding.check(take(samples, test[spread_rows(len(test), 100)]))
        if not is_listed(samples):
            return cls(encoding, samples, train, device, test)
        if problem.encoded and repr(problem.encoded[0]) == repr(encoding):
            return cls(encoding, Encoded(problem.encoded[1]), train, device, test)
        require_memory(4 * len(samples) * encoding.n_values, "holding the encoded samples", "Use fewer cells.")
        values = np.empty((len(samples), encoding.n_values), np.float32)
        for start in range(0, len(samples), _FILES_AT_ONCE):
            rows = slice(start, start + _FILES_AT_ONCE)
            values[rows] = encoding.values(take(samples, rows))
            progress("Reading", min(rows.stop, len(samples)), len(samples))
        return cls(encoding, Encoded(values), train, device, test)

    def values(self, rows: Array) -> Array:
        """(rows, values) from 0 to 1, or complex."""
        return self.encoding.values(take(self.samples, rows))

    def real_values(self, rows: Array) -> Array:
        """(rows, width) as `values`, but a complex value counts as two."""
        return self.values(rows).view(np.float32)

    @cached_property
    def width(self) -> int:
        """How many real numbers a sample has."""
        return int(self.real_values(self.train[:1]).shape[1])

    def blocks(self, rows: Array, width: int = 1) -> Iterator[Array]:
        """The `values` of many rows, block by block.

        Args:
            width: The blocks are small enough to grow to this many numbers per row.
        """
        size = max(1, BLOCK_VALUES // max(width, self.encoding.n_values))
        return (self.values(rows[start : start + size]) for start in range(0, len(rows), size))

    def optics(self, rig: Rig, seed: int, like: FeatureMap | None = None) -> FeatureMap:
        """The rig, built and with its exposure set on training samples.

        Args:
            like: An earlier result, whose compiled optics is used again if it is the same.
        """
        some = take(self.samples, self.train[spread_rows(len(self.train), 256)])
        return FeatureMap.fit(rig, self.encoding, some, seed, like, self.device)

    def times(self, optics: FeatureMap) -> Array | None:
        """When a recording on that rig would show each row, in s; None if nothing drifts."""
        drift = optics.rig.drift
        return drift.times(self.train, self.test, optics.seed) if drift.time else None

    def coded(self, rig: Rig, seed: int) -> Rig:
        """The rig with the code for its mirrors that `optics` would choose. Nothing is simulated."""
        rows = self.train[spread_rows(len(self.train), 256)]
        rows = rows[np.random.default_rng(seed).permutation(len(rows))]
        return rig.coded_for(self.encoding.patterns(self.values(rows)))

    def fingerprint(self, problem: Problem) -> str:
        """A checksum that changes with anything in the data that a score depends on."""
        dataset, split = problem.dataset, problem.split
        digest = hashlib.sha256(f"{dataset.task} {len(split.train)}".encode())
        groups = np.zeros(0) if dataset.groups is None else dataset.groups
        for part in (split.train, split.test, dataset.targets, groups, self.encoding.layout):
            digest.update(part.tobytes())
        for block in self.blocks(problem.rows):
            digest.update(block.tobytes())
        return digest.hexdigest()
