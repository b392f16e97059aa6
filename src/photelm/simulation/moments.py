"""What changes on the SLM from frame to frame, whatever the patterns: its flicker, and the drift."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from photelm.common.devices import as_type, like, phasor
from photelm.common.types import Array
from photelm.optics import SLM
from photelm.optics.parts.noise import normal, subkeys
from photelm.optics.parts.slm import Blur
from photelm.optics.table import Table

MOMENTS = "moments"
"""Their name among the values that a source of light is given."""
PATCHES = 14
"""Along each side of the active area, this many patches drift on their own. Beyond it, they repeat."""
_FLICKER_STREAM, _DRIFT_STREAM = 2001, 2002


@dataclass(frozen=True, eq=False)
class Moments:
    """The state of an unsteady bench in each of some frames.

    Attributes:
        stretches: (frames,) the factor on the liquid crystal's phase, if it flickers.
        ages: (frames,) the time over that of the drift, if there is any.
        seed: Fixes the rate of each patch.
    """

    stretches: Array | None
    ages: Array | None
    seed: int

    @classmethod
    def of(cls, rig: Table, keys: Array, times: Array | None, seed: int, frames: int) -> Self | None:
        """None if the bench is steady.

        Args:
            keys: (frames,) from `subkeys`. They fix the flicker.
            times: (frames,) in s; None for the rig as it was built.
            frames: How many are averaged into each.
        """
        stretches = ages = None
        if rig.slm.flicker:
            stretches = 1 + rig.slm.flicker / math.sqrt(frames) * normal(subkeys(keys, _FLICKER_STREAM), 1)[:, 0]
        if rig.drift.time and times is not None:
            ages = times / rig.drift.time
        return None if stretches is None and ages is None else cls(stretches, ages, seed)

    def __getitem__(self, rows: slice | Array) -> Self:
        stretches, ages = (None if own is None else own[rows] for own in (self.stretches, self.ages))
        return replace(self, stretches=stretches, ages=ages)

    def reflect(self, slm: SLM, levels: Array, patch_of: list[Array], blur: Blur | None = None) -> Array:
        """As `SLM.reflect`, for levels (frames, rows, columns).

        Args:
            patch_of: The patch of each row of the result, and of each column.
        """
        if self.stretches is None:
            light = slm.reflect(levels, blur)
        else:
            stretches = like(levels, self.stretches[:, None, None])
            light = slm.reflect(as_type(levels, "float32"), lambda phase: stretches * (blur or slm.blurred)(phase))
        if self.ages is None:
            return light
        # Normal rates make the field's correlation exp(-age^2 / 2), and the speckle's is the square of that.
        # They are its even quantiles in a random order, so that no seed drifts faster than another.
        ranks = np.argsort(normal(subkeys(np.array([self.seed]), _DRIFT_STREAM), PATCHES**2)[0], kind="stable")
        rates = ndtri((ranks.reshape(PATCHES, PATCHES) + 0.5) / PATCHES**2)
        turns = phasor((self.ages[:, None, None] * rates).astype(np.float32))
        turns = turns.take(patch_of[0], axis=1).take(patch_of[1], axis=2)
        drifted: Array = slm.glass_field + (light - slm.glass_field) * like(light, turns)
        return drifted
