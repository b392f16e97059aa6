"""The light source."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.common.units import Quantity
from photelm.optics.drawing import HOUSING, Box, Part, Symbol, with_unit
from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.sampling import Axis
from photelm.optics.parts import noise
from photelm.optics.quantities import APERTURE, PLANCK_TIMES_C, Offset

_GAUSSIAN_REACH = 1.5  # in 1/e^2 diameters; the field there is 1e-4 of its peak
_MOST_WAVES = 64
_NOISE_STREAM = 2000  # beyond those of a camera's frames
Wavelength = Annotated[float, Quantity("m", 1e-7, 2e-5, "532 nm")]
Weight = Annotated[float, Field(gt=0, le=1e30)]
_FORMS = {"lines": '[["520 nm", 1], ["544 nm", 2]]', "directions": '[[0, 0, 1], [0, "1 mrad", 2]]'}
Angle = Annotated[float, Quantity("rad", -0.3, 0.3, "2 mrad")]


@dataclass(frozen=True)
class Wave:
    """A part of the light that adds to the others in intensity, with the beam's own profile.

    Attributes:
        wavelength: In m.
        direction: (y, x) in rad from the optical axis.
        share: Of the photons.
    """

    wavelength: float
    direction: tuple[float, float] = (0.0, 0.0)
    share: float = 1.0


class Laser(Part):
    """A collimated beam, polarized along the SLM's active axis."""

    wavelength: Wavelength = 532e-9
    """Vacuum wavelength. Every phase in the rig is stated for it."""
    lines: tuple[tuple[Wavelength, Weight], ...] = Field((), max_length=_MOST_WAVES)
    """All the light's wavelengths, if it is not just that one: [wavelength, relative number of photons] for each."""
    directions: tuple[tuple[Angle, Angle, Weight], ...] = Field((), max_length=_MOST_WAVES)
    """If the source has several points: [angle along y, angle along x, relative number of photons] for each."""
    power: Annotated[float, Quantity("W", 1e-18, 100, "100 nW")] = 1e-7
    """Power of the whole beam, after any neutral-density filters."""
    intensity_noise: float = Field(0.0, ge=0, le=0.3)
    """Relative rms change of that power from frame to frame."""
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

    @field_validator(*_FORMS, mode="before")
    @classmethod
    def _check_form(cls, given: Any, info: ValidationInfo) -> Any:
        length = 2 if info.field_name == "lines" else 3
        if not isinstance(given, Collection) or any(np.shape(own) != (length,) for own in given):
            raise ValueError(f"each entry ends in its relative number of photons, as in {_FORMS[str(info.field_name)]}")
        return given

    @property
    def waves(self) -> list[Wave]:
        """Each line from each direction."""
        lines = self.lines or ((self.wavelength, 1.0),)
        directions = self.directions or ((0.0, 0.0, 1.0),)
        total = sum(line[1] for line in lines) * sum(direction[2] for direction in directions)
        return [Wave(length, (y, x), first * second / total) for length, first in lines for y, x, second in directions]

    @property
    def is_plain(self) -> bool:
        """Whether the light is one wave, of `wavelength` and along the axis."""
        return self.waves == [Wave(self.wavelength)]

    @property
    def mean_wavelength(self) -> float:
        """In m, that of a photon with the mean energy."""
        return 1 / sum(wave.share / wave.wavelength for wave in self.waves) if self.lines else self.wavelength

    @property
    def photon_energy(self) -> float:
        """The mean, in J."""
        return PLANCK_TIMES_C / self.mean_wavelength

    def powers(self, keys: Array, frames: int = 1) -> Array:
        """(frames,) the power in each, over its mean.

        Args:
            keys: (frames,) from `subkeys`. They fix the noise.
            frames: How many are averaged into each.
        """
        deviates = noise.normal(noise.subkeys(keys, _NOISE_STREAM), 1)[:, 0]
        return np.asarray(1 + self.intensity_noise / frames**0.5 * deviates).clip(0)

    def require_plain(self, purpose: str) -> None:
        """Refuse other light for a purpose that is modeled for one wave only.

        Args:
            purpose: The subject of the error's sentence.
        """
        if not self.is_plain:
            raise PhotelmError(f"{purpose} needs one plain wave. Set laser.lines and laser.directions to [].")

    def symbol(self) -> Symbol:
        return [Box(0.44, 0.16, HOUSING)]

    def facts(self) -> list[str]:
        lengths = sorted({wave.wavelength for wave in self.waves})
        colors = " to ".join(map(with_unit, dict.fromkeys([lengths[0], lengths[-1]])))
        points = [f"{len(self.directions)} source points"] if len(self.directions) > 1 else []
        return [colors, with_unit(self.power, "W"), self.profile, *points]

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
