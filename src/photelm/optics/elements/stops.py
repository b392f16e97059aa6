"""Openings and obstructions."""

import math
from typing import Annotated, Literal

import numpy as np

from photelm.common.types import Array, Arrays
from photelm.optics.drawing import GLASS, INK, Box, Symbol, with_unit
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.sampling import Axis
from photelm.optics.quantities import APERTURE, Aperture, Offset


class Iris(Element):
    """An opening. On the optical axis behind a carrier grating, it selects the first order."""

    kind: str = "iris"
    diameter: Aperture
    """Diameter, or the side of a square."""
    shape: Literal["round", "square"] = "round"
    """'round' or 'square'."""
    offset: tuple[Offset, Offset] = (0.0, 0.0)
    """Center, as [y, x] from the optical axis."""

    def symbol(self) -> Symbol:
        return [Box(0.04, 0.15, INK, rise=0.125), Box(0.04, 0.15, INK, rise=-0.125)]

    def facts(self) -> list[str]:
        return [with_unit(self.diameter), self.shape]

    @property
    def pupil_diameter(self) -> float | None:
        return self.diameter * (math.sqrt(2) if self.shape == "square" else 1)

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        corner = [section.reach + abs(shift) for section, shift in zip(path.sections, self.offset, strict=True)]
        if self.diameter / 2 >= (math.hypot(*corner) if self.shape == "round" else max(corner)):
            return path
        cover = disk_cover if self.shape == "round" else square_cover
        return path.masked(lambda y, x: cover(y, x, self.diameter, self.offset), self.diameter / 2, self.offset)


class ZeroOrderBlock(Element):
    """An opaque disk on the SLM's undeflected light. It belongs in a focal plane."""

    kind: str = "zero-order-block"
    diameter: Aperture
    """Diameter of the disk."""
    clear_aperture: Annotated[float | None, APERTURE] = None
    """Diameter of the round window that carries the disk; a small one is faster to simulate."""

    def symbol(self) -> Symbol:
        return [Box(0.02, 0.4, GLASS), Box(0.08, 0.08, INK, is_round=True)]

    def facts(self) -> list[str]:
        return [with_unit(self.diameter)]

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        center = (0.0, float(path.zero_order[0]))

        def transmission(y: Axis, x: Axis) -> Array:
            window = 1.0 if self.clear_aperture is None else disk_cover(y, x, self.clear_aperture)
            return np.asarray(window * (1 - disk_cover(y, x, self.diameter, center)))

        return path.masked(transmission, (self.clear_aperture or math.inf) / 2)


def square_cover(y: Axis, x: Axis, side: float, center: tuple[float, float] = (0.0, 0.0)) -> Array:
    """The share of each grid cell that lies inside a square.

    Args:
        side: Of the square, in m.
        center: (y, x) of the square, in m.
    """
    rows, columns = (
        np.diff(np.clip(axis.edges - middle, -side / 2, side / 2)) / axis.pitch
        for axis, middle in zip((y, x), center, strict=True)
    )
    cover: Array = np.outer(rows, columns)
    return cover


def disk_cover(y: Axis, x: Axis, diameter: float, center: tuple[float, float] = (0.0, 0.0)) -> Array:
    """The share of each grid cell that lies inside a disk, exactly, even for a disk smaller than a cell.

    Args:
        diameter: Of the disk, in m.
        center: (y, x) of the disk, in m.
    """
    radius = diameter / 2
    v, u = (y.edges[:, None] - center[0]) / radius, (x.edges[None, :] - center[1]) / radius
    height, width = np.minimum(np.abs(v), 1), np.minimum(np.abs(u), 1)
    straight = np.minimum(width, np.sqrt(1 - height**2))  # how far the rectangle's top edge runs inside

    def under_arc(t: Array) -> Array:
        return np.asarray((t * np.sqrt(1 - t**2) + np.arcsin(t)) / 2)

    quadrant = np.sign(v) * np.sign(u) * (height * straight + under_arc(width) - under_arc(straight))
    cover = np.diff(np.diff(quadrant, axis=0), axis=1) * radius**2 / (y.pitch * x.pitch)
    return np.asarray(np.clip(cover, 0, 1))
