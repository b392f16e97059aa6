"""A thin lens."""

from typing import Annotated

from pydantic import field_validator

from photelm.common.types import Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import GLASS, Box, Symbol, with_unit
from photelm.optics.element import Element
from photelm.optics.elements.stops import Iris
from photelm.optics.engine.path import LightPath
from photelm.optics.quantities import APERTURE


class Lens(Element):
    """A thin lens without aberrations."""

    kind: str = "lens"
    focal_length: Annotated[float, Quantity("m", -20, 20, "150 mm")]
    """Negative for a diverging lens."""
    diameter: Annotated[float | None, APERTURE] = None
    """Clear aperture; unset, the lens passes all the light."""

    @field_validator("focal_length")
    @classmethod
    def _check_power(cls, focal_length: float) -> float:
        if abs(focal_length) < 1e-5:
            raise ValueError('no lens is that strong. Give a focal length such as "150 mm"')
        return focal_length

    def symbol(self) -> Symbol:
        return [Box(0.11, 0.42, GLASS, is_round=True)]

    def facts(self) -> list[str]:
        return [f"f = {with_unit(self.focal_length)}"]

    @property
    def pupil_diameter(self) -> float | None:
        return self.diameter

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        if self.diameter is not None:
            path = Iris(diameter=self.diameter).trace(path, {})
        return path.through(1, 0, -1 / self.focal_length, 1)
