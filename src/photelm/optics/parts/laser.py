"""The light source."""

from collections.abc import Collection
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.common.units import Quantity
from photelm.optics.drawing import HOUSING, JACKET, Box, Part, Symbol, rounded, with_unit
from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.sampling import Axis
from photelm.optics.parts import noise
from photelm.optics.parts.waves import SPECTRUM_REACH, PulseShape, Wave, disk_points, pulse_points, spectrum_points
from photelm.optics.quantities import APERTURE, PLANCK_TIMES_C, Offset

_GAUSSIAN_REACH = 1.5  # in 1/e^2 diameters; the field there is 1e-4 of its peak
_MOST_WAVES = 64
_NOISE_STREAM = 2000  # beyond those of a camera's frames
Wavelength = Annotated[float, Quantity("m", 1e-7, 2e-5, "532 nm")]
Weight = Annotated[float, Field(gt=0, le=1e30)]
_FORMS = {"lines": '[["520 nm", 1], ["544 nm", 2]]', "directions": '[[0, 0, 1], [0, "1 mrad", 2]]'}
Angle = Annotated[float, Quantity("rad", -0.3, 0.3, "2 mrad")]


class Laser(Part):
    """A collimated beam from a laser or an LED, polarized along the SLM's active axis."""

    wavelength: Wavelength = 532e-9
    """Vacuum wavelength. Every phase in the rig is stated for it."""
    lines: tuple[tuple[Wavelength, Weight], ...] = Field((), max_length=_MOST_WAVES)
    """All the light's wavelengths, if it is not just that one: [wavelength, relative number of photons] for each."""
    directions: tuple[tuple[Angle, Angle, Weight], ...] = Field((), max_length=_MOST_WAVES)
    """If the source has several points: [angle along y, angle along x, relative number of photons] for each."""
    bandwidth: Annotated[float, Quantity("m", 0, 1e-5, "30 nm")] = 0.0
    """Full width at half maximum of a Gaussian spectrum, about `wavelength` or each of `lines`."""
    source_size: Annotated[float, Quantity("m", 0, 0.1, "0.2 mm")] = 0.0
    """Diameter of an evenly bright source whose points do not interfere, such as a pinhole in front of an LED."""
    collimator: Annotated[float, Quantity("m", 1e-3, 100, "100 mm")] = 0.1
    """Focal length of the lens that makes a beam of that source."""
    incoherent: bool = False
    """Whether each pixel of the SLM or the scene shines by itself, which is the limit of a large source."""
    peak_power: Annotated[float | None, Quantity("W", 1e-18, 1e12, "1 MW")] = None
    """Of a pulse. It takes the place of `power` in nonlinear elements, as if the filters stood behind them."""
    pulse: PulseShape = "gaussian"
    """The shape of that pulse in time: 'gaussian', 'sech2' or 'flat'."""
    accuracy: float = Field(0.01, ge=1e-4, le=0.5)
    """A bandwidth, a source and a pulse become so many waves that a frame is right to this share, rms."""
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

    @model_validator(mode="after")
    def _check_spreads(self) -> Self:
        shortest = min(line[0] for line in self.lines) if self.lines else self.wavelength
        if SPECTRUM_REACH * self.bandwidth > 0.85 * shortest:
            raise ValueError("a Gaussian `bandwidth` may be 0.6 of the wavelength. Give a wider spectrum as `lines`")
        if self.incoherent and (self.source_size or self.directions):
            raise ValueError("`incoherent` light comes from all directions. Leave `source_size` and `directions` out")
        return self

    @property
    def source_angle(self) -> float:
        """The source's diameter as the SLM sees it, in rad."""
        return self.source_size / self.collimator

    @property
    def spreads(self) -> list[str]:
        """The fields that make a continuum of waves."""
        has_slices = self.peak_power is not None and self.pulse != "flat"
        present = {"bandwidth": self.bandwidth, "source_size": self.source_size, "pulse": has_slices}
        return [name for name, is_present in present.items() if is_present]

    def waves(self, bandwidth: int = 0, source_size: int = 0, pulse: int = 0) -> list[Wave]:
        """Each line from each direction, with its spreads sampled.

        Args:
            bandwidth: The number of wavelengths for each line, beyond the first.
            source_size: The number of rings of points on the source.
            pulse: The number of slices in time, beyond the first.
        """
        lines = self.lines or ((self.wavelength, 1.0),)
        directions = self.directions or ((0.0, 0.0, 1.0),)
        total = sum(line[1] for line in lines) * sum(direction[2] for direction in directions)
        colors = [
            (center + self.bandwidth * offset, weight * share)
            for (center, weight), (offset, share) in product(lines, spectrum_points(1 + bandwidth))
        ]
        angles = [
            ((y + self.source_angle * down, x + self.source_angle * across), weight * share)
            for (y, x, weight), (down, across, share) in product(directions, disk_points(source_size))
        ]
        slices = pulse_points(self.pulse if self.peak_power else "flat", 1 + pulse)
        return [
            Wave(length, angle, first * second * third / total, level)
            for (length, first), (angle, second), (level, third) in product(colors, angles, slices)
        ]

    @property
    def is_plain(self) -> bool:
        """Whether the light is one wave, of `wavelength` and along the axis. It may come in pulses."""
        is_spread = self.bandwidth or self.source_size or self.incoherent
        return not is_spread and [(own.wavelength, own.direction) for own in self.waves()] == [
            (self.wavelength, (0, 0))
        ]

    @property
    def mean_wavelength(self) -> float:
        """In m, that of a photon with the mean energy."""
        return (
            1 / sum(wave.share / wave.wavelength for wave in self.waves(3))
            if self.lines or self.bandwidth
            else self.wavelength
        )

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
            raise PhotelmError(
                f"{purpose} needs one plain wave. Leave out the laser's lines, directions, bandwidth, source_size and "
                "incoherent."
            )

    def symbol(self) -> Symbol:
        is_lamp = self.incoherent or self.source_size
        return [Box(0.3, 0.24, JACKET, is_round=True) if is_lamp else Box(0.44, 0.16, HOUSING)]

    @property
    def title(self) -> str:
        """What a drawing or a paper calls it."""
        return "LED" if self.incoherent or self.source_size else "laser"

    def facts(self) -> list[str]:
        lengths = sorted({wave.wavelength for wave in self.waves()})
        colors = " to ".join(map(with_unit, dict.fromkeys([lengths[0], lengths[-1]])))
        others = {
            f"{with_unit(self.bandwidth)} wide": self.bandwidth,
            f"{len(self.directions)} source points": len(self.directions) > 1,
            f"{rounded(self.source_angle, 'rad')} source": self.source_size,
            "incoherent": self.incoherent,
            f"{with_unit(self.peak_power or 0, 'W')} peak": self.peak_power,
        }
        return [colors, with_unit(self.power, "W"), self.profile, *(words for words, holds in others.items() if holds)]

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
