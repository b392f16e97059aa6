"""A spatial light modulator: from patterns to gray levels, and from gray levels to light."""

import cmath
import math
from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal, Self

import numpy as np
from array_api_compat import array_namespace
from pydantic import Field, FiniteFloat, model_validator

from photelm.common.devices import as_type, has_gradient, look_up, phasor, whole, with_slope_of
from photelm.common.types import Array, Color
from photelm.common.units import Quantity
from photelm.optics.drawing import Box, Part, Symbol, with_unit
from photelm.optics.parts import mirrors
from photelm.optics.quantities import PITCH

_AMPLITUDE_STEPS = 4096
_CROSSTALK_REACH = 3.72  # standard deviations; a pixel farther away would weigh under a thousandth
Pixels = Annotated[int, Field(ge=1, le=8192)]
Subcells = Annotated[int, Field(ge=1, le=16)]
FrameRate = Annotated[float | None, Quantity("Hz", 1e-3, 1e9, "60 Hz")]
PowerDraw = Annotated[float | None, Quantity("W", 1e-6, 1e4, "3 W")]
PhaseDepth = Annotated[float, Quantity("rad", 0, 8 * math.pi, "1 pi")]
Blur = Callable[[Array], Array]
"""Takes the phase of each pixel, and gives it after the crosstalk."""


class SLM(Part):
    """A reflective, phase-only liquid-crystal panel, or an array of mirrors that are on or off."""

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
    encoding: Literal["phase", "amplitude", "complex", "field", "mirrors", "scene"] = "phase"
    """The data sets 'phase', 'amplitude' (needs a carrier), both ('complex') or 'mirrors'. In a 'scene' it is the
    intensity itself, as on a slide or a display. 'field' is no SLM."""
    color: Color = "mosaic"
    """Color as a 'mosaic' of 2 x 2 cells per pixel, three 'tiles' side by side, or three 'exposures' that add."""
    phase_depth: PhaseDepth = math.pi
    """Phase of a full-scale value; at 2 pi, full scale looks like zero."""
    gray_levels: int = Field(256, ge=2, le=65536)
    """Gray levels per 2 pi of phase."""
    fill_factor: float = Field(1.0, gt=0, le=1)
    """Share of a pixel's area that reflects; the gaps absorb."""
    unmodulated: float = Field(0.0, ge=0, lt=1)
    """Share of power reflected by the cover glass, which the data does not reach."""
    unmodulated_phase: Annotated[float, Quantity("rad", -2 * math.pi, 2 * math.pi, "0.5 pi")] = 0.0
    """The phase of that light, against that of gray level 0."""
    cover_glass: Literal["lossless", "lossy"] = "lossless"
    """If it reflects the amplitude r, it leaves 1 - r^2 for the data; 'lossy' leaves 1 - r, as in formats 1 and 2."""
    crosstalk: float = Field(0.0, ge=0, le=4)
    """Standard deviation in pixels of the Gaussian by which neighboring pixels blur each other's phase."""
    phase_scale: float = Field(1.0, ge=0.25, le=2)
    """The phase that the panel gives, over the phase that it is asked for."""
    flicker: float = Field(0.0, ge=0, le=0.3)
    """Relative rms change of the whole panel's phase from frame to frame, as a digital drive causes it."""
    phase_curve: tuple[FiniteFloat, ...] = Field((), max_length=16)
    """How the phase departs from a straight line: in rad, the sizes of sin(k pi level / gray_levels), k = 1, 2, ..."""
    straightened: bool = False
    """Whether a bench sends its gray levels through a table that undoes `phase_curve`, so that it has no effect."""
    carrier_period: Annotated[int | None, Field(ge=2, le=1024)] = None
    """Period in pixels of a blazed grating along x. The optical axis then follows its first order."""
    carrier_depth: float = Field(1.0, gt=0, le=1)
    """Depth of that grating, as a share of 2 pi."""
    code: mirrors.Code = "auto"
    """For mirrors: 'threshold', 'thermometer', 'dither', 'lee' for phase, or 'auto' to choose on training data."""
    subcells: tuple[Subcells, Subcells] = (2, 2)
    """For 'thermometer' and 'dither': [rows, columns] of the parts of a cell, each with its own threshold."""
    thresholds: tuple[Annotated[float, Field(ge=0, le=1)], ...] = ()
    """One for 'threshold', or one per subcell for 'thermometer'; if empty, they are fitted to training data."""
    mirror_tilt: Annotated[float, Quantity("rad", 0, 0.6, "12 deg")] = math.radians(12)
    """Of a mirror about its diagonal. With the pitch and the wavelength, it sets the diffraction efficiency."""
    mirror_contrast: float = Field(1000.0, gt=1, le=1e12)
    """The power from a mirror that is on, over that from one that is off."""
    mirror_reflectance: float = Field(0.82, gt=0, le=1)
    """Of the mirrors' metal, with both passes through the window."""
    device: str = ""
    """The product's name, for reports."""
    frame_rate: FrameRate = None
    """The most patterns that it shows in a second, if that is known."""
    power_draw: PowerDraw = None
    """Its electrical power, with that of its driver, if that is known."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if any(active > count for active, count in zip(self.active_area, self.pixels, strict=True)):
            raise ValueError(f"`active_area` must fit on the panel's {list(self.pixels)} pixels")
        if any(active % tiles for active, tiles in zip(self.active_area, self.tiles, strict=True)):
            raise ValueError("`active_area` must be a whole number of tiles")
        if any(size % (self.macropixel or 1) for size in self.tile_size):
            raise ValueError("`active_area` must be a whole number of macropixels")
        if not self.shows_phase:
            return self._check_mirrors()
        if self.carrier_period is None and not self.adds_gray_levels and self.encoding != "field":
            raise ValueError(
                "a phase-only panel makes amplitude by varying the depth of a grating. "
                "Set `carrier_period`, such as 4, and select the first order with an iris"
            )
        return self

    def _check_mirrors(self) -> Self:
        of_phase = "crosstalk", "phase_scale", "flicker", "phase_curve"
        for name in (*of_phase, "unmodulated", "carrier_depth", "gray_levels"):
            if getattr(self, name) != SLM.model_fields[name].default:
                raise ValueError(f"`{name}` belongs to liquid crystals. Leave it out for a mirror array or a scene")
        if self.carrier_period is not None and (self.is_scene or self.code != "lee" or self.carrier_period < 3):
            raise ValueError("on mirrors, only the `code` 'lee' has a `carrier_period`, and it is at least 3")
        count = {"threshold": 1, "thermometer": math.prod(self.subcells)}.get(self.code, 0)
        if len(self.thresholds) not in (0, count):
            raise ValueError(f"the `code` {self.code!r} takes {count} `thresholds`. Give that many, or []")
        return self

    @property
    def has_mirrors(self) -> bool:
        """Whether it is a binary mirror array."""
        return self.encoding == "mirrors"

    @property
    def is_scene(self) -> bool:
        """Whether the data is the light's intensity, with no modulator that has to be driven."""
        return self.encoding == "scene"

    @property
    def shows_phase(self) -> bool:
        """Whether it delays the light, so that it can add a mask."""
        return not (self.has_mirrors or self.is_scene)

    @property
    def least_cell(self) -> int:
        """The side in pixels of the smallest cell that it can show."""
        is_divided = self.has_mirrors and self.code not in ("threshold", "lee")
        return (self.macropixel or 1) * (max(self.subcells) if is_divided else 1)

    @property
    def grating_period(self) -> int | None:
        """Of the carrier or of a Lee hologram's fringes, in pixels."""
        if self.has_mirrors and self.code == "lee":
            return self.carrier_period or mirrors.LEE_PERIOD
        return self.carrier_period

    def efficiency(self, wavelength: float) -> float:
        """The share of the power that reflection and a missed blaze leave. The gaps between pixels come on top.

        Args:
            wavelength: In m.
        """
        if not self.has_mirrors:
            return 1.0
        blaze = mirrors.blaze_efficiency(self.pixel_pitch, self.mirror_tilt, self.fill_factor, wavelength)
        return self.mirror_reflectance * blaze

    def for_phase_ratio(self, ratio: float) -> Self:
        """The panel as another wavelength meets it. Its delays stay the same, so its phases scale.

        Args:
            ratio: The wavelength for which the phases are stated, over the other one.
        """
        if ratio == 1 or not self.shows_phase:
            return self
        curve = tuple(ratio * size for size in self.phase_curve)
        return self.model_copy(update={"phase_scale": ratio * self.phase_scale, "phase_curve": curve})

    def order_angle(self, wavelength: float) -> float:
        """In rad along y and x alike: where mirrors send their brightest order, from the plain reflection.

        Args:
            wavelength: In m.
        """
        if not self.has_mirrors:
            return 0.0
        return (
            round(mirrors.blazed_order(self.pixel_pitch, self.mirror_tilt, wavelength)) * wavelength / self.pixel_pitch
        )

    def coded_for(self, patterns: Array) -> Self:
        """The SLM with the code and thresholds that it leaves open chosen. Liquid crystals leave none open.

        Args:
            patterns: (samples, rows, columns) training patterns, perhaps by colors.
        """
        if not self.has_mirrors or self.thresholds:
            return self
        code, thresholds = mirrors.choose_code(np.concatenate(exposures(patterns)), self.code, self.subcells)
        return self.model_copy(update={"code": code, "thresholds": thresholds})

    def _switched(self, values: Array, background: Array) -> Array:
        """1 for each mirror that is on. The `background` holds thresholds, or the gray levels of Lee's fringes."""
        xp = array_namespace(values)
        if self.code != "lee":
            return with_slope_of(abs(values), as_type(abs(values) > background, "int32"))
        amplitude: Array | float
        if xp.isdtype(values.dtype, "complex floating"):
            phase, amplitude = xp.atan2(values.imag, values.real), abs(values).clip(0, 1)
        else:
            phase, amplitude = values * self.phase_depth, 1.0
        phase = phase + self.phase(background)
        is_on = as_type(mirrors.lee_hologram(phase, amplitude), "int32")
        # The fringes' first harmonic is all that passes the iris.
        return with_slope_of(2 / math.pi * amplitude * xp.cos(phase), is_on) if has_gradient(phase) else is_on

    def symbol(self) -> Symbol:
        return [Box(0.12, 0.4, "#cccccc", hatch="++++")]

    def facts(self) -> list[str]:
        return ["{} by {} px".format(*self.active_area), with_unit(self.pixel_pitch), self.encoding]

    @property
    def tile_size(self) -> tuple[int, int]:
        """(rows, columns) of the pixels that show one copy of the data."""
        return self.active_area[0] // self.tiles[0], self.active_area[1] // self.tiles[1]

    @property
    def most_cells(self) -> tuple[int, int] | None:
        """(rows, columns), if macropixels limit them. Of color tiles, this counts one."""
        if not self.macropixel:
            return None
        rows, columns = self.tile_size
        return rows // self.macropixel, columns // (3 if self.color == "tiles" else 1) // self.macropixel

    @property
    def adds_gray_levels(self) -> bool:
        """Whether the gray level shown is simply the data's plus the background's."""
        return self.encoding == "phase" and self.carrier_depth == 1

    def gray(self, phase: Array) -> Array:
        """The nearest gray levels, wrapped at 2 pi.

        Args:
            phase: In rad; the result has its shape.
        """
        return self._wrapped(whole(phase * (self.gray_levels / (2 * math.pi))))

    def _wrapped(self, levels: Array) -> Array:
        count = self.gray_levels
        if count & (count - 1) or array_namespace(levels).isdtype(levels.dtype, "real floating"):
            return levels % count
        return levels & (count - 1)  # many times quicker than a division

    def carrier(self, columns: Array) -> Array:
        """(columns,) the grating's gray levels.

        Args:
            columns: (columns,) numbers of the panel's columns.
        """
        period = self.grating_period or 1
        return self.gray(2 * math.pi * (columns % period) / period)

    def hologram(self, values: Array, background: Array) -> Array:
        """The gray levels that show `values` in [0, 1] on top of the `background` levels (mask plus carrier).

        A complex value gives its own phase and amplitude, as far as the encoding shows them.

        Args:
            values: (batch, rows, columns) one for each pixel.
            background: (rows, columns) gray levels.
        """
        if self.has_mirrors:
            return self._switched(values, background)
        if self.is_scene:
            return whole(abs(values) * (self.gray_levels - 1))
        xp = array_namespace(values)
        if xp.isdtype(values.dtype, "complex floating"):
            phase, values = xp.atan2(values.imag, values.real), abs(values)
        else:
            phase = values * self.phase_depth
        data = None if self.encoding == "amplitude" else self.gray(phase)
        levels = background if data is None else background + data
        levels = xp.broadcast_to(self._wrapped(levels), values.shape)
        levels = levels if has_gradient(levels) else as_type(levels, "int32")
        if self.adds_gray_levels:
            return levels
        depth: float | Array = self.carrier_depth
        if self.encoding != "phase":
            depth = depth * _depth_for(values)
        # Flattening the sawtooth about its middle leaves the first order's phase alone.
        middle = self.gray_levels / 2
        flattened = middle + depth * (levels - middle)
        if data is not None and has_gradient(data):
            # That phase follows a cell's level one to one. A single pixel hides this, since the rest comes from wraps.
            flattened = flattened + (1 - depth) * with_slope_of(data, 0 * data)
        return self._wrapped(whole(flattened))

    def phase(self, levels: Array) -> Array:
        """The phase in rad that gray levels give, before any crosstalk.

        Args:
            levels: In any shape.
        """
        straight = levels * (2 * math.pi * self.phase_scale / self.gray_levels)
        if not self.bends:
            return straight
        if isinstance(levels, np.ndarray) and levels.dtype.kind in "iu":  # a table is far quicker than the sines
            return look_up(self.phase(np.arange(levels.max() + 1.0)), levels)
        xp, angle = array_namespace(straight), levels * (math.pi / self.gray_levels)
        return sum((size * xp.sin(k * angle) for k, size in enumerate(self.phase_curve, start=1)), straight)

    @property
    def bends(self) -> bool:
        """Whether the phase of the rig's gray levels departs from a straight line."""
        return bool(self.phase_curve) and not self.straightened

    def bare(self) -> Self:
        """The panel itself, without a table that straightens it."""
        return self.model_copy(update={"straightened": False})

    def straightening(self) -> Array:
        """(gray_levels,) the level that the bare panel must get for each of the rig's."""
        levels = np.arange(self.gray_levels)
        if not (self.straightened and self.phase_curve):
            return levels
        rising = np.maximum.accumulate(self.bare().phase(levels))
        return np.rint(np.interp(self.phase(levels), rising, levels)).astype(int)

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
    def glass_field(self) -> complex:
        """The amplitude that is reflected before the light reaches the liquid crystal."""
        return cmath.rect(math.sqrt(self.unmodulated), self.unmodulated_phase)

    @property
    def modulated_amplitude(self) -> float:
        """What is left after crossing the glass on the way in and on the way out."""
        return 1 - (math.sqrt(self.unmodulated) if self.cover_glass == "lossy" else self.unmodulated)

    def delay(self, levels: Array, blur: Blur | None = None) -> Array:
        """The liquid crystal's phase in rad.

        Args:
            levels: (..., rows, columns) the gray levels of neighboring pixels.
            blur: Takes the place of the crosstalk, for entries that are not single pixels.
        """
        return (blur or self.blurred)(self.phase(levels))

    def reflect(self, levels: Array, blur: Blur | None = None) -> Array:
        """The amplitude that each pixel reflects. Every simulation, gradient and twin gets it from here.

        A liquid crystal gives r + (1 - r^2) exp(i phase), the first two terms of the Gires-Tournois formula.

        Args:
            levels: (..., rows, columns) the gray levels of neighboring pixels, or 1 for each mirror that is on.
                While a panel settles, they lie between whole numbers.
            blur: As for `delay`.
        """
        is_whole = isinstance(levels, np.ndarray) and levels.dtype.kind in "iu"
        if is_whole and not self.crosstalk and blur is None:
            return look_up(self.reflections(), levels)
        if self.has_mirrors:
            off = self.mirror_contrast**-0.5
            return as_type(off + (1 - off) * levels, "complex64")
        if self.is_scene:  # the small number keeps the root's slope finite
            return as_type((self.intensity(levels) + 1e-12) ** 0.5, "complex64")
        return self.glass_field + self.modulated_amplitude * phasor(self.delay(levels, blur))

    def intensity(self, levels: Array) -> Array:
        """The share of the arriving power that pixels at some levels send on.

        Args:
            levels: Gray levels, or the states of mirrors, in any shape.
        """
        if self.is_scene:
            return as_type(levels, "float32") / (self.gray_levels - 1)
        light = self.reflect(levels)
        return light.real**2 + light.imag**2  # type: ignore[no-any-return]

    def reflections(self) -> Array:
        """(gray_levels,) the amplitude that a uniform patch reflects at each level; for mirrors, off and on."""
        return self.reflect(np.arange(2 if self.has_mirrors else self.gray_levels), blur=unblurred)


def unblurred(phase: Array) -> Array:
    """A `Blur` that leaves the crosstalk out."""
    return phase


def exposures(patterns: Array) -> list[Array]:
    """The patterns (batch, rows, columns) that are shown in turn, for equal times, to make one frame.

    Args:
        patterns: (batch, rows, columns), or (batch, rows, columns, colors) if the colors are exposures.
    """
    return [patterns] if patterns.ndim == 3 else [patterns[..., color] for color in range(patterns.shape[3])]


def _lines(array: Array, axis: int, start: int, count: int) -> Array:
    return array[(*[slice(None)] * (axis % array.ndim), slice(start, start + count))]


def _depth_for(amplitudes: Array) -> Array:
    """The share of a grating's full depth at which it diffracts these amplitudes, from 0 to 1."""
    steps = as_type(amplitudes * _AMPLITUDE_STEPS + 0.5, "int64")
    depths = look_up(_depth_table(), steps)
    if not has_gradient(amplitudes):
        return depths if isinstance(depths, np.ndarray) else as_type(depths, "float32")
    slopes = np.gradient(_depth_table(), 1 / _AMPLITUDE_STEPS).astype(np.float32)
    return with_slope_of(amplitudes * look_up(slopes, steps), as_type(depths, "float32"))


@cache
def _depth_table() -> Array:
    """Depth in even steps of amplitude: a sawtooth of depth M diffracts sinc(1 - M) of the field."""
    depth = np.linspace(0, 1, 1025)
    return np.asarray(np.interp(np.linspace(0, 1, _AMPLITUDE_STEPS + 1), np.sinc(1 - depth), depth))
