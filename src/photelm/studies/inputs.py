"""A data set as the encoding presents it, and the digital baselines that are built on that."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.resources import BLOCK_VALUES, require_memory
from photelm.common.samples import Samples, is_listed, spread_rows, take
from photelm.common.types import Array
from photelm.encoding import Encoded, Encoding, fit_encoding
from photelm.model import FeatureMap
from photelm.rig import Rig
from photelm.studies.trial import Stream, Trial

_FILES_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class Inputs:
    """An encoding that has seen the training rows `train` alone, and all `samples`."""

    encoding: Encoding
    samples: Samples
    train: Array
    device: Device = NUMPY

    @classmethod
    def fit(cls, trial: Trial, seed: int, cells: int | None = None, device: Device = NUMPY) -> Self:
        samples, train = trial.dataset.samples, trial.split.train
        encoding = fit_encoding(take(samples, train), seed, cells)
        encoding.check(take(samples, trial.split.test[spread_rows(len(trial.split.test), 100)]))
        if not is_listed(samples):
            return cls(encoding, samples, train, device)
        require_memory(4 * len(samples) * encoding.n_values, "holding the encoded samples", "Use fewer cells.")
        values = np.empty((len(samples), encoding.n_values), np.float32)
        for start in range(0, len(samples), _FILES_AT_ONCE):
            rows = slice(start, start + _FILES_AT_ONCE)
            values[rows] = encoding.values(take(samples, rows))
            trial.progress("Reading", min(rows.stop, len(samples)), len(samples))
        return cls(encoding, Encoded(values), train, device)

    def values(self, rows: Array) -> Array:
        return self.encoding.values(take(self.samples, rows))

    def optics(self, rig: Rig, seed: int, like: FeatureMap | None = None) -> FeatureMap:
        """The rig, built and with its exposure set on training samples."""
        some = take(self.samples, self.train[spread_rows(len(self.train), 256)])
        return FeatureMap.fit(rig, self.encoding, some, seed, like, self.device)

    def through(self, optics: FeatureMap) -> Stream:
        return partial(optics.stream, self.samples)

    def raw(self, rows: Array, width: int = 1) -> Iterator[Array]:
        """The encoded values, in blocks that leave room for `width` features per row."""
        size = max(1, BLOCK_VALUES // max(width, self.encoding.n_values))
        blocks = (self.values(rows[start : start + size]) for start in range(0, len(rows), size))
        return (block.view(np.float32) for block in blocks)  # a complex value counts as two

    def linear(self, rows: Array) -> Iterator[Array]:
        return map(self.device.put, self.raw(rows))

    def cos_sin(self, depth: float = np.pi) -> Stream:
        """The light as it leaves the SLM: the cosine and sine of each phase, for a `depth` in rad."""

        def stream(rows: Array) -> Iterator[Array]:
            for values in self.raw(rows, 2 * self.encoding.n_values):
                phases = np.float32(depth) * values
                yield self.device.put(np.hstack([np.cos(phases), np.sin(phases)]))

        return stream

    def random_features(self, width: int, seed: int) -> Stream:
        """Rectified Gaussian projections of the centered input, with biases of half their spread."""
        rng = np.random.default_rng(seed)
        some = next(self.raw(rng.permutation(self.train), width))
        spread = np.float32(np.sqrt(some.var(axis=0).sum()) or 1)
        weights = rng.standard_normal((some.shape[1], width), np.float32) / spread
        bias = rng.standard_normal(width, np.float32) / 2 - some.mean(axis=0) @ weights
        weights, bias = self.device.put(weights), self.device.put(bias)
        return lambda rows: ((self.device.put(values) @ weights + bias).clip(0) for values in self.raw(rows, width))
