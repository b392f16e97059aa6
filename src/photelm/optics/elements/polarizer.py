"""A linear polarizer."""

import math
from typing import Annotated

import numpy as np

from photelm.common.types import Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import Box, Symbol
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath


class Polarizer(Element):
    """An ideal linear polarizer."""

    kind: str = "polarizer"
    angle: Annotated[float, Quantity("rad", -2 * math.pi, 2 * math.pi, "45 deg")] = 0.0
    """Transmission axis, measured from the laser's polarization."""

    def symbol(self) -> Symbol:
        return [Box(0.08, 0.4, "white", hatch="//////")]

    def facts(self) -> list[str]:
        return [f"{math.degrees(self.angle):.3g}°"]

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        return path.polarized(np.array([math.cos(self.angle), math.sin(self.angle)]))
