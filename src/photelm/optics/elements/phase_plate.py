"""A plate of square pixels that each delay the light: etched glass, or a spare area of an SLM."""

import math
import re
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from photelm.common.devices import like, phasor, whole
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
    start: Literal["flat", "random"] = "flat"
    """The phase before any training."""
    offset: tuple[Offset, Offset] = (0.0, 0.0)
    """Center of the plate, as [y, x] from the optical axis."""

    def symbol(self) -> Symbol:
        return [Box(0.08, 0.4, GLASS, hatch="----")]

    def facts(self) -> list[str]:
        return ["{} by {} px".format(*self.pixels), with_unit(self.pixel_pitch)]

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        depth = 2 * math.pi if self.start == "random" else 0.0
        return {"phase": depth * rng.random(self.pixels, np.float32)}

    def shifted(self, y: float, x: float) -> Self:
        return self.model_copy(update={"offset": (self.offset[0] + y, self.offset[1] + x)})

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        parts = math.ceil(path.sampling)  # into which each pixel is divided, per side
        y, x = (
            Axis(count * parts, self.pixel_pitch / parts, center, fill=1.0)
            for count, center in zip(self.pixels, self.offset, strict=True)
        )

        def screen(phase: Array) -> Screen:
            transmission = phasor(self._levels(phase) * (2 * math.pi / self.levels * path.phase_ratio))
            rows, columns = (like(phase, np.arange(axis.count) // parts) for axis in (y, x))
            return Screen(transmission[rows][:, columns] if parts > 1 else transmission)

        return path.onto(y, x).trainable(screen, phase=Trainable(arrays["phase"], step=0.1))

    def finest_feature(self, wavelength: float, slm: SLM) -> float:
        return self.pixel_pitch

    def pictures(self, arrays: Arrays) -> dict[str, Array]:
        return {f"{self.name} (rad)": self._levels(arrays["phase"]) * (2 * math.pi / self.levels)}

    def exports(self, arrays: Arrays, wavelength: float, slm: SLM) -> dict[str, Any]:
        stem = re.sub(r"[^\w-]", "_", self.name)  # a name must not lead out of the folder
        return {f"masks/{stem}.png": self._levels(arrays["phase"]).astype(np.uint8)}

    def _levels(self, phase: Array) -> Array:
        return whole(phase * (self.levels / (2 * math.pi))) % self.levels
