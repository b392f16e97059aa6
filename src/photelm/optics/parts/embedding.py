"""The fixed phase mask that the SLM adds to the data."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from photelm.common.errors import PhotelmError
from photelm.common.spec import Spec
from photelm.common.types import Array, Shape
from photelm.optics.parts.slm import PhaseDepth


class Embedding(Spec):
    """A fixed phase mask over the whole SLM, added to the data."""

    adjustable = ("depth",)

    kind: Literal["none", "noise", "fourier", "trained"] = "none"
    """'none'; 'noise' for random phases; 'fourier' for that of a sum of waves; 'trained' is in the rig's arrays."""
    depth: PhaseDepth = math.pi
    """The mask runs from 0 to this phase."""
    block: int = Field(1, ge=1, le=8192)
    """Side in pixels of the squares on which the mask is constant. Large ones simulate fastest."""
    blur: float = Field(0.0, ge=0, le=1000)
    """For 'noise': standard deviation in pixels of a Gaussian blur."""
    on_plate: bool = False
    """Whether the mask is a fixed plate in an image of the SLM, so that no computer has to add it to the data."""
    waves: int = Field(2000, ge=1, le=20_000)
    """For 'fourier': the number of waves."""

    def realize(self, panel: Shape, rng: np.random.Generator) -> Array:
        """Values in [0, 1], one per block, with a spare row and column so that the blocks can be aligned.

        Args:
            panel: (rows, columns) of the SLM's pixels.
            rng: The source of random numbers.
        """
        rows, columns = (math.ceil(count / self.block) + 1 for count in panel)
        if self.kind == "none":
            return np.zeros((1, 1), np.float32)
        if self.kind == "trained":
            raise PhotelmError(
                "embedding.kind is 'trained', but the rig has no arrays. Use the rig.toml that the training wrote."
            )
        if self.kind == "fourier":
            harmonics = np.arange(1, self.waves + 1)
            down, across = (
                np.exp(2j * np.pi * np.outer(np.arange(count) * self.block / max(whole - 1, 1), harmonics))
                for count, whole in zip((rows, columns), panel, strict=True)
            )
            waves = (down * np.exp(2j * np.pi * rng.random(self.waves))) @ across.T
            return np.asarray(0.5 + np.angle(waves) / (2 * np.pi), np.float32)
        noise = rng.random((rows, columns), np.float32)
        if not self.blur:
            return noise
        from scipy.ndimage import gaussian_filter

        smooth = gaussian_filter(noise, self.blur / self.block)
        return np.asarray((smooth - smooth.min()) / (np.ptp(smooth) or 1))

    def blocks(self, pixels: Array, active_start: int) -> Array:
        """The block that each pixel row or column lies in. A block starts where the active area does.

        Args:
            pixels: (pixels,) numbers of rows, or of columns.
            active_start: The number of the active area's first.
        """
        if self.kind == "none":
            return np.zeros_like(pixels)
        return np.asarray((pixels + (-active_start) % self.block) // self.block)
