"""The lit part of the SLM, pixel by pixel."""

import math
from dataclasses import replace
from types import MappingProxyType

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, as_type, like, phasor
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Shape
from photelm.optics import SLM
from photelm.optics.engine.sampling import Axis
from photelm.optics.engine.steps import Step, Values
from photelm.optics.engine.trainable import Trainable
from photelm.optics.parts import mirrors
from photelm.optics.parts.waves import Wave
from photelm.optics.table import Table
from photelm.simulation.moments import MOMENTS, PATCHES, Moments

MASK = "embedding/mask"
"""The name of the SLM's mask among a rig's arrays."""
NO_VALUES: Values = MappingProxyType({})
_MASK_STEP = 0.2  # rad


class LitPixels:
    """The pixels that the beam reaches, with a grid of `cells` filling the active area. Pairs are (y, x).

    Args:
        cells: (rows, columns) of a pattern.
        wave: The light that it reflects; by default the laser's plain wave.

    Attributes:
        axes: The pixels as a basis.
        carrier: (columns,) gray levels.
        lit_blocks: The slices of the rig's mask that the beam reaches. `block_of` counts from their start.
        patch_of: The drifting patch of each row and of each column; all 0 if nothing drifts.
        mask: The SLM's own gray levels per lit block. They are 0 if a plate carries the mask.
        trainable_mask: The same blocks, from 0 to 1.
        illumination: (rows, columns) amplitude that a perfect mirror in each pixel would reflect.
    """

    takes_fields, is_open = False, False
    steps: tuple[Step, ...] = ()

    def __init__(self, rig: Table, cells: Shape, wave: Wave | None = None) -> None:
        wave = wave or Wave(rig.laser.wavelength)
        self.slm = slm = rig.slm.for_phase_ratio(rig.laser.wavelength / wave.wavelength)
        group = slm.macropixel or 1
        if any(count * group > size for count, size in zip(cells, slm.tile_size, strict=True)):
            raise PhotelmError(
                f"the data needs {cells[0]} x {cells[1]} cells, and the SLM's active area has only "
                f"{slm.tile_size[0] // group} x {slm.tile_size[1] // group} places for them. "
                "Enlarge slm.active_area, or reduce the data."
            )
        diagonal = math.hypot(*slm.active_area) * slm.pixel_pitch
        reach = 0 if rig.laser.field_stop else rig.laser.reach(diagonal) / slm.pixel_pitch
        axes, self.cell_of, self.block_of, self.patch_of = [], [], [], []
        for whole, active, tile, count in zip(slm.pixels, slm.active_area, slm.tile_size, cells, strict=True):
            start = (whole - active) // 2
            margin = min(max(math.ceil(reach - active / 2), 0), start)
            inner = np.arange(-margin, active + margin)
            axes.append(Axis(len(inner), slm.pixel_pitch, fill=math.sqrt(slm.fill_factor)))
            middle = (2 * (inner % tile // group) + 1) * group
            self.cell_of.append(np.where((inner >= 0) & (inner < active), middle * count // (2 * tile), -1))
            self.block_of.append(rig.embedding.blocks(inner + start, start))
            self.patch_of.append((2 * inner + 1) * PATCHES // (2 * active) % PATCHES * bool(rig.drift.time))
        self.carrier = slm.carrier(inner + start)
        tilt = -1 / (slm.grating_period * slm.pixel_pitch) if slm.grating_period else 0.0
        self.axes = axes[0], replace(axes[1], tilt=tilt)
        self.shape: Shape = axes[0].count, axes[1].count
        self.lit_blocks = tuple(slice(blocks[0], blocks[-1] + 1) for blocks in self.block_of)
        self.block_of = [blocks - blocks[0] for blocks in self.block_of]
        self.depth = depth = rig.embedding.depth
        values = rig.arrays[MASK][self.lit_blocks]
        self.has_plate = rig.embedding.on_plate and rig.embedding.kind != "none"
        self.mask = slm.gray(values * (0 if self.has_plate else depth))
        self._plate_step = 2 * math.pi / slm.gray_levels * rig.laser.wavelength / wave.wavelength  # rad
        low, high = (-math.inf, math.inf) if math.isclose(depth, 2 * math.pi) else (0, 1)  # a whole turn has no ends
        self.trainable_mask = Trainable(values, _MASK_STEP / max(depth, _MASK_STEP), low, high, MASK)
        self.illumination = rig.laser.illumination(*self.axes, diagonal) * math.sqrt(slm.fill_factor * wave.share)
        if slm.has_mirrors:
            self.illumination *= math.sqrt(slm.efficiency(wave.wavelength))
            self._lay_out_code(cells)

    def _lay_out_code(self, cells: Shape) -> None:
        """On mirrors, the code's repeating table takes the place of the mask, and its subcells that of the blocks."""
        slm, group = self.slm, self.slm.macropixel or 1
        if slm.grating_period:
            self.mask = mirrors.lee_shifts(slm.grating_period) * (slm.gray_levels / (2 * math.pi))
        else:
            self.mask = mirrors.threshold_table(slm.code, slm.subcells, slm.thresholds)
        for side, (axis, tile, count) in enumerate(zip(self.axes, slm.tile_size, cells, strict=True)):
            place = (np.arange(axis.count) - (axis.count - slm.active_area[side]) // 2) % tile
            if not slm.grating_period:
                parts = 1 if slm.code == "threshold" else slm.subcells[side]
                if count * parts * group > tile and count > 1:
                    raise PhotelmError(
                        f"{count} cells of {parts} subcells each do not fit on {tile // group} mirrors or macropixels. "
                        "Enlarge slm.active_area, or lower slm.subcells."
                    )
                place = (2 * (place // group) + 1) * group * count * parts // (2 * tile)
            self.block_of[side] = place % self.mask.shape[side]

    def background(self, mask: Array | None = None) -> Array:
        """(rows, columns) the gray levels of mask and carrier.

        Args:
            mask: Values from 0 to 1 in place of those of `trainable_mask`, on any device.
        """
        levels: Array = self.mask if mask is None or self.has_plate else self.slm.gray(mask * self.depth)
        levels = spread(levels[None], *self.block_of)[0]
        total: Array = levels + like(levels, self.carrier) if self.carrier.any() else levels
        return total

    def plate_phase(self, mask: Array | None = None) -> Array:
        """(rows, columns) in rad, of the plate that carries the mask. It has as many levels as the SLM."""
        levels = self.slm.gray((np.asarray(self.trainable_mask.value) if mask is None else mask) * self.depth)
        return spread(as_type(levels, "float32")[None], *self.block_of)[0] * self._plate_step  # type: ignore[no-any-return]

    def through_plate(self, light: Array, mask: Array | None = None) -> Array:
        """Some light (..., rows, columns) behind that plate, if there is one."""
        return light * like(light, phasor(self.plate_phase(mask))) if self.has_plate else light

    def hologram(self, patterns: Array, mask: Array | None = None) -> Array:
        """(batch, rows, columns) the gray levels that show some patterns.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
            mask: As for `background`.
        """
        return self.slm.hologram(spread(patterns, *self.cell_of), like(patterns, self.background(mask)))

    def reflection(self, patterns: Array, mask: Array | None = None) -> Array:
        """(batch, rows, columns) in complex64. The gaps between pixels are left to the basis.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
        """
        return as_type(self.through_plate(self.slm.reflect(self.hologram(patterns, mask)), mask), "complex64")

    def field(self, hologram: Array, mask: Array | None = None, moments: Moments | None = None) -> Array:
        """(batch, 1, rows, columns) the reflected light, as a share of the laser's power when squared.

        Args:
            hologram: (batch, rows, columns) gray levels.
            moments: Of each, if the bench is unsteady.
        """
        beam = self.illumination if Device.of(hologram).is_numpy else self.illumination.astype(np.float32)
        light = self.slm.reflect(hologram) if moments is None else moments.reflect(self.slm, hologram, self.patch_of)
        return self.through_plate(like(hologram, beam) * light, mask)[:, None]

    def __call__(self, patterns: Array, values: Values = NO_VALUES) -> Array:
        """(batch, 1, rows, columns) the light in complex64, under the mask in `values` if there is one."""
        mask = values.get(MASK)
        return as_type(self.field(self.hologram(patterns, mask), mask, values.get(MOMENTS)), "complex64")


def spread(patterns: Array, row_cells: Array, column_cells: Array) -> Array:
    """The patterns' values at the given cells, where cell -1 shows zero.

    Args:
        patterns: (batch, *cells).
        row_cells: (rows,) the cell of each row of the result.
        column_cells: (columns,) the cell of each column.
    """
    xp = array_namespace(patterns)
    for axis, cells in ((1, row_cells), (2, column_cells)):
        if not np.array_equal(cells, np.arange(patterns.shape[axis])):
            patterns = xp.take(patterns, like(patterns, np.maximum(cells, 0)), axis=axis)
    inside = np.outer(row_cells >= 0, column_cells >= 0)
    return patterns if inside.all() else patterns * like(patterns, inside)


class Window:
    """In place of an SLM: the patterns are samples of the arriving field. All ones would hold the laser's power.

    Args:
        y: The samples down the rows.
        x: The samples along the columns.
    """

    takes_fields, is_open = True, False
    steps: tuple[Step, ...] = ()

    def __init__(self, y: Axis, x: Axis) -> None:
        self.axes = y, x
        self.shape: Shape = y.count, x.count

    @classmethod
    def over(cls, slm: SLM, cells: Shape) -> "Window":
        """A window as large as an SLM's active area.

        Args:
            cells: (rows, columns) of samples.
        """
        return cls(
            *(
                Axis(count, active * slm.pixel_pitch / count)
                for count, active in zip(cells, slm.active_area, strict=True)
            )
        )

    def hologram(self, patterns: Array, mask: Array | None = None) -> Array:
        """The patterns themselves, which must be complex.

        Args:
            patterns: (batch, *cells) samples of the field.
        """
        if not array_namespace(patterns).isdtype(patterns.dtype, "complex floating"):
            raise PhotelmError("this rig has no SLM, and takes complex fields. Use it with `link`, or choose another.")
        return patterns

    def field(self, hologram: Array, mask: Array | None = None) -> Array:
        """(batch, 1, rows, columns) the light, as a share of the laser's power when squared.

        Args:
            hologram: (batch, *cells) samples of the field.
        """
        return hologram[:, None] * (1 / math.sqrt(math.prod(self.shape)))

    def __call__(self, patterns: Array, values: Values = NO_VALUES) -> Array:
        """(batch, 1, rows, columns) the light in complex64, as a modulator gives it.

        Args:
            patterns: (batch, *cells) samples of the field.
        """
        return as_type(self.field(self.hologram(patterns)), "complex64")
