"""A phase-only spatial light modulator: from patterns to gray levels, and from gray levels to light."""

import math
from functools import cache
from typing import Annotated, Literal, Self

import numpy as np
from array_api_compat import array_namespace
from pydantic import Field, model_validator

from photelm.common.devices import as_type, has_gradient, look_up, phasor, whole
from photelm.common.types import Array
from photelm.common.units import Quantity
from photelm.optics.drawing import Box, Part, Symbol, with_unit
from photelm.optics.element import PITCH

_AMPLITUDE_STEPS = 4096
_CROSSTALK_REACH = 3.72  # standard deviations; a pixel farther away would weigh under a thousandth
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
    tiles: tuple[Pixels, Pixels] = (1, 1)
    """[rows, columns] of copies of the data that share the active area, each under its own part of the mask."""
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
    crosstalk: float = Field(0.0, ge=0, le=4)
    """Standard deviation in pixels of the Gaussian by which neighboring pixels blur each other's phase."""
    phase_scale: float = Field(1.0, ge=0.25, le=2)
    """The phase that the panel gives, over the phase that it is asked for."""
    carrier_period: Annotated[int | None, Field(ge=2, le=1024)] = None
    """Period in pixels of a blazed grating along x. The optical axis then follows its first order."""
    carrier_depth: float = Field(1.0, gt=0, le=1)
    """Depth of that grating, as a share of 2 pi."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if any(active > count for active, count in zip(self.active_area, self.pixels, strict=True)):
            raise ValueError(f"`active_area` must fit on the panel's {list(self.pixels)} pixels")
        if any(active % tiles for active, tiles in zip(self.active_area, self.tiles, strict=True)):
            raise ValueError("`active_area` must be a whole number of tiles")
        if any(size % (self.macropixel or 1) for size in self.tile_size):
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
    def tile_size(self) -> tuple[int, int]:
        """(rows, columns) of the pixels that show one copy of the data."""
        return self.active_area[0] // self.tiles[0], self.active_area[1] // self.tiles[1]

    @property
    def most_cells(self) -> int | None:
        """Per side, if macropixels limit them."""
        return min(self.tile_size) // self.macropixel if self.macropixel else None

    @property
    def adds_gray_levels(self) -> bool:
        """Whether the gray level shown is simply the data's plus the background's."""
        return self.encoding == "phase" and self.carrier_depth == 1

    def gray(self, phase: Array) -> Array:
        """The nearest gray levels, wrapped at 2 pi.

        Args:
            phase: In rad; the result has its shape.
        """
        return whole(phase * (self.gray_levels / (2 * math.pi))) % self.gray_levels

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
        levels = xp.broadcast_to(levels % self.gray_levels, values.shape)
        levels = levels if has_gradient(levels) else as_type(levels, "int32")
        if self.adds_gray_levels:
            return levels
        depth: float | Array = self.carrier_depth
        if self.encoding != "phase":
            depth = depth * look_up(_depth_table(), as_type(values * _AMPLITUDE_STEPS + 0.5, "int64"))
        # Flattening the sawtooth about its middle leaves the first order's phase alone.
        middle = self.gray_levels / 2
        return whole(middle + depth * (levels - middle)) % self.gray_levels

    def phase(self, levels: Array) -> Array:
        """The phase in rad that gray levels give, before any crosstalk.

        Args:
            levels: In any shape.
        """
        return levels * (2 * math.pi * self.phase_scale / self.gray_levels)

    def blurred(self, phase: Array, axes: tuple[int, ...] = (-2, -1)) -> Array:
        """The phase after crosstalk. Beyond the edge, the last pixel is taken to repeat.

        Args:
            phase: (..., rows, columns) one value for each pixel.
            axes: Those along which it is blurred.
        """
        reach = int(_CROSSTALK_REACH * self.crosstalk)
        if not reach:
            return phase
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / self.crosstalk) ** 2)
        weights = (weights / weights.sum()).tolist()
        xp = array_namespace(phase)
        for axis in axes:
            count = phase.shape[axis]
            first, last = _lines(phase, axis, 0, 1), _lines(phase, axis, count - 1, 1)
            padded = xp.concat([*[first] * reach, phase, *[last] * reach], axis=axis)
            phase = weights[reach] * phase
            for away in range(1, reach + 1):
                pair = _lines(padded, axis, reach - away, count) + _lines(padded, axis, reach + away, count)
                phase = phase + weights[reach + away] * pair
        return phase

    @property
    def cover_glass(self) -> float:
        """The amplitude that is reflected before the light reaches the liquid crystal."""
        return math.sqrt(self.unmodulated)

    def reflections(self) -> Array:
        """(gray_levels,) the amplitude that a pixel reflects at each gray level, never above 1."""
        return self.cover_glass + (1 - self.cover_glass) * phasor(self.phase(np.arange(self.gray_levels)))

    def reflect(self, levels: Array) -> Array:
        """The amplitude that each pixel reflects.

        Args:
            levels: (..., rows, columns) the gray levels of neighboring pixels.
        """
        if self.crosstalk or not isinstance(levels, np.ndarray):
            return self.cover_glass + (1 - self.cover_glass) * phasor(self.blurred(self.phase(levels)))
        return look_up(self.reflections(), levels)


def _lines(array: Array, axis: int, start: int, count: int) -> Array:
    return array[(*[slice(None)] * (axis % array.ndim), slice(start, start + count))]


@cache
def _depth_table() -> Array:
    """Depth in even steps of amplitude: a sawtooth of depth M diffracts sinc(1 - M) of the field."""
    depth = np.linspace(0, 1, 1025)
    return np.asarray(np.interp(np.linspace(0, 1, _AMPLITUDE_STEPS + 1), np.sinc(1 - depth), depth))
