"""A phase-only spatial light modulator: from patterns to gray levels, and from gray levels to light."""

import math
from functools import cache
from typing import Annotated, Literal, Self

import numpy as np
from array_api_compat import array_namespace
from pydantic import Field, model_validator

from photelm.common.devices import as_type, look_up
from photelm.common.types import Array
from photelm.common.units import Quantity
from photelm.optics.drawing import Box, Part, Symbol, with_unit
from photelm.optics.element import PITCH

_AMPLITUDE_STEPS = 4096
Pixels = Annotated[int, Field(ge=1, le=8192)]
PhaseDepth = Annotated[float, Quantity("rad", 0, 8 * math.pi, "1 pi")]


class SLM(Part):
    """A reflective, phase-only liquid-crystal panel."""

    pixels: tuple[Pixels, Pixels] = (1200, 1920)
    """[rows, columns] of the panel."""
    pixel_pitch: Annotated[float, PITCH] = 8e-6
    """Distance between pixel centers."""
    active_area: tuple[Pixels, Pixels] = (224, 224)
    """[rows, columns] of the central pixels that show the data."""
    macropixel: Annotated[int | None, Field(ge=1)] = None
    """Side of squares of pixels that always show one value; unset, the data's cells are the only grid."""
    encoding: Literal["phase", "amplitude", "complex", "field"] = "phase"
    """What the data sets: 'phase', 'amplitude' (needs a carrier), 'complex' for both; 'field' is no SLM at all."""
    phase_depth: PhaseDepth = math.pi
    """Phase of a full-scale value; at 2 pi, full scale looks like zero."""
    gray_levels: int = Field(256, ge=2, le=65536)
    """Gray levels per 2 pi of phase."""
    fill_factor: float = Field(1.0, gt=0, le=1)
    """Share of a pixel's area that reflects; the gaps absorb."""
    unmodulated: float = Field(0.0, ge=0, lt=1)
    """Share of power reflected by the cover glass, which the data does not reach."""
    carrier_period: Annotated[int | None, Field(ge=2, le=1024)] = None
    """Period in pixels of a blazed grating along x. The optical axis then follows its first order."""
    carrier_depth: float = Field(1.0, gt=0, le=1)
    """Depth of that grating, as a share of 2 pi."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if any(active > whole for active, whole in zip(self.active_area, self.pixels, strict=True)):
            raise ValueError(f"`active_area` must fit on the panel's {list(self.pixels)} pixels")
        if any(active % (self.macropixel or 1) for active in self.active_area):
            raise ValueError("`active_area` must be a whole number of macropixels")
        if self.carrier_period is None and not self.adds_gray_levels and self.encoding != "field":
            raise ValueError(
                "a phase-only panel makes amplitude by varying the depth of a grating. "
                "Set `carrier_period`, such as 4, and select the first order with an iris"
            )
        return self

    def symbol(self) -> Symbol:
        return [Box(0.12, 0.4, "#cccccc", hatch="++++")]

    def facts(self) -> list[str]:
        return ["{} by {} px".format(*self.active_area), with_unit(self.pixel_pitch), self.encoding]

    @property
    def most_cells(self) -> int | None:
        """Per side, if macropixels limit them."""
        return min(self.active_area) // self.macropixel if self.macropixel else None

    @property
    def adds_gray_levels(self) -> bool:
        """Whether the gray level shown is simply the data's plus the background's."""
        return self.encoding == "phase" and self.carrier_depth == 1

    def gray(self, phase: Array) -> Array:
        """The nearest gray levels, wrapped at 2 pi.

        Args:
            phase: In rad; the result has its shape.
        """
        return as_type((phase * (self.gray_levels / (2 * math.pi))).round(), "int32") % self.gray_levels

    def carrier(self, columns: Array) -> Array:
        """(columns,) the grating's gray levels.

        Args:
            columns: (columns,) numbers of the panel's columns.
        """
        period = self.carrier_period or 1
        return self.gray(2 * math.pi * (columns % period) / period)

    def hologram(self, values: Array, background: Array) -> Array:
        """The gray levels that show `values` in [0, 1] on top of the `background` levels (mask plus carrier).

        A complex value gives its own phase and amplitude, as far as the encoding shows them.

        Args:
            values: (batch, rows, columns) one for each pixel.
            background: (rows, columns) gray levels.
        """
        xp = array_namespace(values)
        if xp.isdtype(values.dtype, "complex floating"):
            phase, values = xp.atan2(values.imag, values.real), abs(values)
        else:
            phase = values * self.phase_depth
        levels = background if self.encoding == "amplitude" else background + self.gray(phase)
        levels = as_type(xp.broadcast_to(levels % self.gray_levels, values.shape), "int32")
        if self.adds_gray_levels:
            return levels
        depth: float | Array = self.carrier_depth
        if self.encoding != "phase":
            depth = depth * look_up(_depth_table(), as_type(values * _AMPLITUDE_STEPS + 0.5, "int64"))
        # Flattening the sawtooth about its middle leaves the first order's phase alone.
        middle = self.gray_levels / 2
        return as_type((middle + depth * (levels - middle)).round(), "int32") % self.gray_levels

    def phasors(self) -> Array:
        """(gray_levels,) the unit phasor of each gray level."""
        return np.exp(2j * math.pi * np.arange(self.gray_levels) / self.gray_levels)

    def reflections(self) -> Array:
        """(gray_levels,) the amplitude that a pixel reflects at each gray level, never above 1."""
        cover_glass = math.sqrt(self.unmodulated)
        return cover_glass + (1 - cover_glass) * self.phasors()


@cache
def _depth_table() -> Array:
    """Depth in even steps of amplitude: a sawtooth of depth M diffracts sinc(1 - M) of the field."""
    depth = np.linspace(0, 1, 1025)
    return np.asarray(np.interp(np.linspace(0, 1, _AMPLITUDE_STEPS + 1), np.sinc(1 - depth), depth))
