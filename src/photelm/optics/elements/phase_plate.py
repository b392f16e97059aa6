"""A plate of square pixels that each delay the light: etched glass, or a spare area of an SLM."""

import math
import re
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from photelm.common.devices import as_type, like, phasor, whole
from photelm.common.types import Array, Arrays
from photelm.optics.drawing import GLASS, Box, Symbol, with_unit
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.products import Screen
from photelm.optics.engine.sampling import Axis
from photelm.optics.engine.trainable import Trainable
from photelm.optics.parts.slm import SLM
from photelm.optics.quantities import PITCH, Offset

Side = Annotated[int, Field(ge=1, le=2048)]
_SPOTS_REACH = 0.2  # turns of phase from pixel to pixel
_SMOOTH_PARTS = 8  # of a smooth plate's pixel, per side, in the file for the workshop


class PhasePlate(Element):
    """A trainable phase mask in an opaque frame. Detail finer than its pixels is dropped, unless `sampling` is 2."""

    made_to_order = True
    adjustable = ("offset",)

    kind: str = "phase-plate"
    pixels: tuple[Side, Side] = (64, 64)
    """[rows, columns]."""
    pixel_pitch: Annotated[float, PITCH] = 16e-6
    """Side of a pixel."""
    levels: int = Field(256, ge=2, le=256)
    """Steps of phase per 2 pi, such as 8 for a plate that is etched three times."""
    smooth: bool = False
    """Whether the phase follows a cubic spline through the pixels' centers, as on a plate with continuous relief."""
    start: Literal["flat", "random", "spots"] = "flat"
    """The phase before any training. In a pupil, 'spots' is a hologram that makes shifted copies of an image."""
    spots: int = Field(12, ge=1, le=1000)
    """For 'spots': how many. They lie at random within the middle two fifths of what the pixels can reach."""
    offset: tuple[Offset, Offset] = (0.0, 0.0)
    """Center of the plate, as [y, x] from the optical axis."""

    def symbol(self) -> Symbol:
        return [Box(0.08, 0.4, GLASS, hatch="----")]

    def facts(self) -> list[str]:
        return ["{} by {} px".format(*self.pixels), with_unit(self.pixel_pitch)]

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        if self.start == "spots":
            slopes = rng.uniform(-_SPOTS_REACH, _SPOTS_REACH, (2, self.spots))
            down, across = (
                np.exp(2j * np.pi * np.outer(range(n), own)) for n, own in zip(self.pixels, slopes, strict=True)
            )
            waves = (down * np.exp(2j * np.pi * rng.random(self.spots))) @ across.T
            return {"phase": (np.angle(waves) % (2 * np.pi)).astype(np.float32)}
        depth = 2 * math.pi if self.start == "random" else 0.0
        return {"phase": depth * rng.random(self.pixels, np.float32)}

    def shifted(self, y: float, x: float) -> Self:
        return self.model_copy(update={"offset": (self.offset[0] + y, self.offset[1] + x)})

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        parts = math.ceil(path.sampling * (2 if self.smooth else 1))  # into which each pixel is divided, per side
        y, x = (
            Axis(count * parts, self.pixel_pitch / parts, center, fill=None if self.smooth else 1.0)
            for count, center in zip(self.pixels, self.offset, strict=True)
        )

        def screen(phase: Array) -> Screen:
            return Screen(phasor(self._levels(phase, parts) * (2 * math.pi / self.levels * path.phase_ratio)))

        return path.onto(y, x).trainable(screen, phase=Trainable(arrays["phase"], step=0.1))

    def finest_feature(self, wavelength: float, slm: SLM) -> float:
        return self.pixel_pitch / self._made_parts

    def pictures(self, arrays: Arrays) -> dict[str, Array]:
        return {f"{self.name} (rad)": self._levels(arrays["phase"], self._made_parts) * (2 * math.pi / self.levels)}

    def exports(self, arrays: Arrays, wavelength: float, slm: SLM) -> dict[str, Any]:
        stem = re.sub(r"[^\w-]", "_", self.name)  # a name must not lead out of the folder
        return {f"masks/{stem}.png": self._levels(arrays["phase"], self._made_parts).astype(np.uint8)}

    @property
    def _made_parts(self) -> int:
        return _SMOOTH_PARTS if self.smooth else 1

    def _levels(self, phase: Array, parts: int) -> Array:
        """On a grid with so many parts to each side of a pixel."""
        if parts > 1:
            down, across = (like(phase, _refining(count, parts, self.smooth)) for count in self.pixels)
            phase = down @ as_type(phase, "float32") @ across.T
        return whole(phase * (self.levels / (2 * math.pi))) % self.levels


@lru_cache(maxsize=8)
def _refining(count: int, parts: int, smooth: bool) -> Array:
    """(count * parts, count) from the pixels' centers to those of their parts."""
    if not smooth or count == 1:
        return np.repeat(np.eye(count, dtype=np.float32), parts, axis=0)
    from scipy.interpolate import CubicSpline

    places = (np.arange(count * parts) + 0.5) / parts - 0.5
    return np.asarray(CubicSpline(np.arange(count), np.eye(count))(places), np.float32)
