"""A free-space link: modes leave a transmitter, cross turbulence, and fill a receiver's window."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from photelm.common.spec import Spec
from photelm.common.units import Quantity
from photelm.optics.atmosphere.profile import Layers, level_layers, slant_layers


class Channel(Spec):
    """What lies between transmitter and receiver, apart from the strength of the turbulence."""

    modes: tuple[tuple[int, int], ...] = tuple((azimuthal, 0) for azimuthal in range(-5, 6))
    """The alphabet as pairs (l, p), or none if it is not one of Laguerre-Gauss modes."""
    waist: Annotated[float, Quantity("m", 1e-5, 2, "1 cm")] = 0.01
    """Of every mode and of the beacon, at the transmitter."""
    distance: Annotated[float, Quantity("m", 0, 1e8, "1 km")] = 0.0
    """Length of the path. At 0 the receiver sits right behind one screen."""
    layers: int = Field(1, ge=1, le=64)
    """Screens along the path, each of which stands for a slab of the air."""
    outer_scale: Annotated[float | None, Quantity("m", 1e-3, 1e6, "10 m")] = None
    """Of von Karman turbulence; unset, Kolmogorov."""
    aperture: Annotated[float | None, Quantity("m", 1e-5, 20, "5 cm")] = None
    """Diameter of the receiver; unset, it takes in the whole undisturbed beam."""
    jitter: Annotated[float, Quantity("rad", 0, 0.01, "5 urad")] = 0.0
    """Rms pointing error of the transmitter, per axis."""
    inner_scale: Annotated[float, Quantity("m", 0, 0.1, "5 mm")] = 0.0
    """The size of the smallest eddies."""
    zenith: Annotated[float | None, Quantity("rad", 0, math.radians(80), "30 deg")] = None
    """Angle of a slant path from the vertical; unset, the path is horizontal."""
    uplink: bool = False
    """Whether a slant path starts on the ground. Otherwise it ends there."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.modes)
        if len(set(self.modes)) < count or count == 1 or count > 256 or any(p < 0 for _, p in self.modes):
            raise ValueError("give from 2 to 256 different modes, each with p of at least 0")
        if self.layers > 1 and not self.distance:
            raise ValueError("several screens need a `distance` to stand along")
        if self.zenith is not None and not self.distance:
            raise ValueError("a slant path needs a `distance`, such as 600km")
        if self.uplink and self.zenith is None:
            raise ValueError("an uplink is a slant path. Give its `zenith` angle, such as 30deg")
        return self

    @property
    def air(self) -> Layers:
        """The slabs of air along the path."""
        if self.zenith is None:
            return level_layers(self.distance, self.layers)
        return slant_layers(self.distance, self.layers, self.zenith, self.uplink)
