"""The light source."""

from typing import Annotated, Literal

import numpy as np

from photelm.common.types import Array
from photelm.common.units import Quantity
from photelm.optics.drawing import HOUSING, Box, Part, Symbol, with_unit
from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.sampling import Axis
from photelm.optics.quantities import APERTURE, Offset

_GAUSSIAN_REACH = 1.5  # in 1/e^2 diameters; the field there is 1e-4 of its peak


class Laser(Part):
    """A collimated beam, polarized along the SLM's active axis."""

    wavelength: Annotated[float, Quantity("m", 1e-7, 2e-5, "532 nm")] = 532e-9
    """Vacuum wavelength."""
    power: Annotated[float, Quantity("W", 1e-18, 100, "100 nW")] = 1e-7
    """Power of the whole beam, after any neutral-density filters."""
    linewidth: Annotated[float, Quantity("Hz", 0, 1e12, "1.5 GHz")] = 0.0
    """Full width at half maximum of a Gaussian line. It acts in fibers, whose paths differ in delay."""
    profile: Literal["flat", "gaussian"] = "flat"
    """'flat' for a round top hat, or 'gaussian'."""
    diameter: Annotated[float | None, APERTURE] = None
    """Beam diameter, at 1/e^2 if Gaussian; unset, the diagonal of the SLM's active area."""
    offset: tuple[Offset, Offset] = (0.0, 0.0)
    """Center of the beam, as [y, x] from that of the SLM's active area."""
    field_stop: bool = True
    """Whether a rectangular stop confines the beam to the SLM's active area."""

    def symbol(self) -> Symbol:
        return [Box(0.44, 0.16, HOUSING)]

    def facts(self) -> list[str]:
        return [with_unit(self.wavelength), with_unit(self.power, "W"), self.profile]

    def reach(self, active_diagonal: float) -> float:
        """The radius in m beyond which the beam is dark.

        Args:
            active_diagonal: Of the SLM's active area, in m.
        """
        radius = (self.diameter or active_diagonal) * (0.5 if self.profile == "flat" else _GAUSSIAN_REACH)
        return radius + max(map(abs, self.offset))

    def illumination(self, y: Axis, x: Axis, active_diagonal: float) -> Array:
        """(y.count, x.count) real amplitudes whose squares are each pixel's share of the beam's power.

        Args:
            y: The SLM's rows.
            x: Its columns.
            active_diagonal: Of its active area, in m.
        """
        diameter = self.diameter or active_diagonal
        share_at_center = y.pitch * x.pitch / (np.pi * diameter**2 / 4)
        if self.profile == "flat":
            return np.asarray(np.sqrt(share_at_center * disk_cover(y, x, diameter, self.offset)))
        down, across = (
            np.exp(-((2 * (axis.positions - center) / diameter) ** 2))
            for axis, center in zip((y, x), self.offset, strict=True)
        )
        return np.asarray(np.sqrt(2 * share_at_center) * np.outer(down, across))
