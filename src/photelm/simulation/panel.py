"""The lit part of the SLM, pixel by pixel."""

import math
from dataclasses import replace

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import as_type, like
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Shape
from photelm.optics import SLM
from photelm.optics.engine.sampling import Axis
from photelm.optics.engine.steps import Step
from photelm.rig import Realization


class LitPixels:
    """The pixels that the beam reaches, with a grid of `cells` filling the active area. Pairs are (y, x).

    Args:
        rig: A built rig.
        cells: (rows, columns) of a pattern.

    Attributes:
        axes: The pixels as a basis.
        cell_of, block_of: Each pixel row's and column's cell (-1 outside the active area) and mask block.
        carrier: (columns,) gray levels.
        mask: Gray levels per block.
        illumination: (rows, columns) amplitude that a perfect mirror in each pixel would reflect.
    """

    def __init__(self, rig: Realization, cells: Shape) -> None:

        self.slm = slm = rig.slm
        group = slm.macropixel or 1
        if any(count * group > active for count, active in zip(cells, slm.active_area, strict=True)):
            raise PhotelmError(
                f"the data needs {cells[0]} x {cells[1]} cells, and the SLM's active area has only "
                f"{slm.active_area[0] // group} x {slm.active_area[1] // group} places for them. "
                "Enlarge slm.active_area, or reduce the data."
            )
        diagonal = math.hypot(*slm.active_area) * slm.pixel_pitch
        reach = 0 if rig.laser.field_stop else rig.laser.reach(diagonal) / slm.pixel_pitch
        axes, self.cell_of, self.block_of = [], [], []
        for whole, active, count in zip(slm.pixels, slm.active_area, cells, strict=True):
            start = (whole - active) // 2
            margin = min(max(math.ceil(reach - active / 2), 0), start)
            inner = np.arange(-margin, active + margin)
            axes.append(Axis(len(inner), slm.pixel_pitch, fill=math.sqrt(slm.fill_factor)))
            middle = (2 * (inner // group) + 1) * group
            self.cell_of.append(np.where((inner >= 0) & (inner < active), middle * count // (2 * active), -1))
            self.block_of.append(rig.embedding.blocks(inner + start, start))
        self.carrier = slm.carrier(inner + start)
        tilt = -1 / (slm.carrier_period * slm.pixel_pitch) if slm.carrier_period else 0.0
        self.axes = axes[0], replace(axes[1], tilt=tilt)
        self.mask = slm.gray(rig.arrays["embedding/mask"] * rig.embedding.depth)
        self.illumination = rig.laser.illumination(*self.axes, diagonal) * math.sqrt(slm.fill_factor)

    def hologram(self, patterns: Array) -> Array:
        """(batch, rows, columns) the gray levels that show some patterns.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
        """
        background = self.mask[np.ix_(*self.block_of)] + self.carrier
        return self.slm.hologram(spread(patterns, *self.cell_of), background)

    def reflection(self, patterns: Array) -> Array:
        """(batch, rows, columns) in complex64. The gaps between pixels are left to the basis.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
        """
        return np.asarray(self.slm.reflections().astype(np.complex64).take(self.hologram(patterns)))

    def field(self, hologram: Array) -> Array:
        """(batch, 1, rows, columns) the reflected light, as a share of the laser's power when squared.

        Args:
            hologram: (batch, rows, columns) gray levels.
        """
        return np.asarray(self.illumination * self.slm.reflections()[hologram])[:, None]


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

    def __init__(self, y: Axis, x: Axis) -> None:
        self.axes = y, x
        self.shape: Shape = y.count, x.count
        self.steps: list[Step] = []

    @classmethod
    def over(cls, slm: SLM, cells: Shape) -> "Window":
        """A window as large as an SLM's active area.

        Args:
            slm: The SLM that it replaces.
            cells: (rows, columns) of samples.
        """
        return cls(
            *(
                Axis(count, active * slm.pixel_pitch / count)
                for count, active in zip(cells, slm.active_area, strict=True)
            )
        )

    def hologram(self, patterns: Array) -> Array:
        """The patterns themselves, which must be complex.

        Args:
            patterns: (batch, *cells) samples of the field.
        """
        if not array_namespace(patterns).isdtype(patterns.dtype, "complex floating"):
            raise PhotelmError("this rig has no SLM, and takes complex fields. Use it with `link`, or choose another.")
        return patterns

    def field(self, hologram: Array) -> Array:
        """(batch, 1, rows, columns) the light, as a share of the laser's power when squared.

        Args:
            hologram: (batch, *cells) samples of the field.
        """
        return hologram[:, None] * (1 / math.sqrt(math.prod(self.shape)))

    def __call__(self, patterns: Array) -> Array:
        """(batch, 1, rows, columns) the light in complex64, as a modulator gives it.

        Args:
            patterns: (batch, *cells) samples of the field.
        """
        return as_type(self.field(self.hologram(patterns)), "complex64")
