"""From samples to camera features: a fitted encoding in front of one specimen of a rig."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES, require_memory
from photelm.common.samples import Samples, take
from photelm.common.types import Array
from photelm.encoding import Encoding
from photelm.rig import Realization, Rig, Simulator, set_exposure

_TRIAL_VALUES = 2**20


@dataclass(frozen=True)
class Lighting:
    """What the camera saw of the training samples on which its exposure was set."""

    budget: dict[str, float]
    """The share of the laser's power left after each part."""
    saturated: float
    """The share of sensor pixels at the highest count."""
    histogram: list[int]
    """Sensor pixels in up to 256 equal ranges of counts."""


@dataclass(eq=False)
class FeatureMap:
    """Everything in front of the readout. `exposure` is in s, and `seed` fixes the camera's noise."""

    encoding: Encoding
    realization: Realization
    exposure: float | None
    seed: int
    lighting: Lighting | None = None

    @classmethod
    def fit(cls, rig: Rig, encoding: Encoding, samples: Samples, seed: int) -> Self:
        """Build the rig, check that light arrives, and freeze the exposure on some of the training `samples`."""
        if not 0 <= seed < 2**63:
            raise PhotelmError(f"the seed must be a whole number of at least 0, not {seed}.")
        pixels = math.prod(rig.camera.pixels)
        require_memory(400 * pixels, f"a frame of {pixels:,} pixels", "Read fewer camera pixels.")
        fitted = cls(encoding, Realization.draw(rig, seed), rig.camera.exposure, seed)
        rows = np.random.default_rng(seed).permutation(len(samples))[: np.clip(_TRIAL_VALUES // pixels, 16, 256)]
        patterns = encoding.patterns(encoding.values(take(samples, rows)))
        budget = fitted.simulator.light_budget(patterns)
        frames = set_exposure(fitted.simulator, patterns)
        top = rig.camera.max_count
        histogram = np.histogram(frames, bins=min(top + 1, 256), range=(0, top + 1))[0]
        fitted.exposure = fitted.simulator.exposure
        fitted.lighting = Lighting(budget, float(np.mean(frames >= top)), histogram.tolist())
        return fitted

    @property
    def rig(self) -> Rig:
        return self.realization.rig

    @cached_property
    def simulator(self) -> Simulator:
        simulator = Simulator(self.realization, self.encoding.cells, self.seed)
        simulator.exposure = self.exposure
        return simulator

    def stream(self, samples: Samples, rows: Array | None = None) -> Iterator[Array]:
        """Features (block, features), block by block.

        Given `rows`, those samples are shown in that order, and each exposure has the noise of its row
        number. Otherwise all are shown and the noise follows from a sample's content, so that one
        sample always gets one answer.
        """
        size = max(2, BLOCK_VALUES // max(math.prod(self.rig.camera.pixels), self.encoding.layout.size))
        for start in range(0, len(samples if rows is None else rows), size):
            block = slice(start, start + size)
            values = self.encoding.values(take(samples, block if rows is None else rows[block]))
            ids = _content_ids(values) if rows is None else rows[block]
            yield self.realization.features(self.simulator.expose(self.encoding.patterns(values), ids))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "simulator"}


def _content_ids(values: Array) -> Array:
    rows = np.ascontiguousarray(values + np.float32(0))  # adding zero turns -0.0 into 0.0
    return np.frombuffer(b"".join(hashlib.blake2b(row.data, digest_size=8).digest() for row in rows), "<u8")
