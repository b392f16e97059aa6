"""Diffraction over a distance."""

from typing import Annotated

from photelm.common.types import Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import Symbol, with_unit
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath


class FreeSpace(Element):
    """Fresnel diffraction, exact from contact to the far field."""

    kind: str = "free-space"
    distance: Annotated[float, Quantity("m", 0, 1e5, "150 mm")]
    """Length of the gap."""

    @property
    def path_length(self) -> float:
        return self.distance

    def symbol(self) -> Symbol:
        return []

    def facts(self) -> list[str]:
        return [with_unit(self.distance)]

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        return path.through(1, self.distance, 0, 1)
