"""Ground glass, and thick media behind which the speckle follows a tilt of the beam only so far."""

import math
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import Box, Symbol, with_unit
from photelm.optics.element import Element
from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.sampling import Axis
from photelm.optics.quantities import Aperture

_FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))
_ANGLE_AT_220_GRIT = math.radians(15)  # assumed, as is its fall with the square root of the grit
_PATHS_AT_220_GRIT = 1e-6  # m rms; assumed, as is its fall with the grit
_REACH = 4  # standard deviations of a spectrum that are drawn
_MOST_HARMONICS = 320  # on either side of zero
_ENTRY_BAND = 4  # the rms angle that a thick medium's entry adds, in memory ranges
_LEAST_ENTRY_HARMONICS = 8


class GroundGlass(Element):
    """A strong diffuser. Its transmission is a complex Gaussian field, so no light passes unscattered.

    Most of a wide cone misses the camera. Only the spatial frequencies that can reach it are simulated.
    """

    adjustable = ("distance", "path_spread")

    kind: str = "ground-glass"
    grit: float = Field(220.0, ge=40, le=5000)
    """Of the abrasive. It gives an assumed cone: 15 degrees at 220 grit, and half of that at four times the grit."""
    angle: Annotated[float | None, Quantity("rad", 1e-4, 0.7, "10 deg")] = None
    """Full width at half maximum of the cone, from a data sheet or a measurement. It overrides `grit`."""
    diameter: Aperture = 1.5e-3
    """Of the part that may be lit; the rest is covered."""
    distance: Annotated[float | None, Quantity("m", 1e-4, 20, "30 mm")] = 30e-3
    """To the camera. Unset it if other elements follow; the whole cone is then simulated, so it must be narrow."""
    memory_range: Annotated[float | None, Quantity("rad", 1e-6, 0.05, "1 mrad")] = None
    """For a thick medium: the beam's tilt at which the speckle's correlation halves, 0.237 wavelength / thickness."""
    path_spread: Annotated[float | None, Quantity("m", 0, 1, "1 um")] = None
    """Rms difference of its optical paths, by which `laser.lines` differ in speckle; unset, 1 um at 220 grit."""

    def symbol(self) -> Symbol:
        return [Box(0.06 if self.memory_range is None else 0.2, 0.4, "#eeeeee", hatch="......")]

    def facts(self) -> list[str]:
        facts = [f"{self.grit:g} grit" if self.angle is None else f"{math.degrees(self.angle):.3g}° cone"]
        if self.memory_range is not None:
            facts.append(f"{1e3 * self.memory_range:.3g} mrad memory")
        if self.distance is not None:
            facts.append(f"{with_unit(self.distance)} to go")
        return facts

    @property
    def cone(self) -> float:
        """The full width at half maximum of the scattered light, in rad."""
        return self.angle or _ANGLE_AT_220_GRIT * math.sqrt(220 / self.grit)

    @property
    def path_length(self) -> float:
        return self.distance or 0.0

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        """Each face as Fourier coefficients, so that it is the same face on any grid.

        Args:
            wavelength: The laser's, in m.
            rng: Draws the faces.
        """
        arrays = {"exit": _rough_face(self._exit_harmonics(wavelength), rng)}
        if self.memory_range is not None:
            harmonics = self._entry_harmonics(wavelength)
            if _REACH * harmonics > _MOST_HARMONICS:
                raise PhotelmError("so wide a memory range needs too fine a grid. Unset it, as for a thin diffuser.")
            arrays["entry"] = _rough_face(harmonics, rng)
        return arrays

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        if self.memory_range is not None:
            path = self._spread_sideways(path, arrays["entry"], self.memory_range)
        face = self._exit_face(arrays["exit"], path)
        whole = _REACH * self._exit_harmonics(path.stated_wavelength)
        kept, added_band = whole, whole / self.diameter
        if self.distance is not None:
            arriving, accepted = self._bands(path, self.distance)
            # What the grid then folds back lands outside the accepted band.
            kept, added_band = min(whole, (arriving + accepted) * self.diameter), min(added_band, accepted)
        if kept > _MOST_HARMONICS:
            raise PhotelmError(
                "light from so wide a glass reaches the camera at too many angles to simulate. Reduce its `diameter` "
                "or its cone, raise its `distance` to the camera, or put an iris in front of it."
            )

        def transmission(y: Axis, x: Axis) -> Array:
            return np.asarray(self._face(face, math.ceil(kept), y, x) * disk_cover(y, x, self.diameter))

        path = path.masked(transmission, self.diameter / 2, added_band=added_band)
        return path.through(1, self.path_length, 0, 1)

    def check_end(self, path: LightPath, lands_on_pixels: bool) -> None:
        if self.distance is not None and not math.isclose(path.sections[0].ray[0, 1], self.distance, rel_tol=0.1):
            raise PhotelmError(
                f"{self.name}.distance is the way to the camera, but other elements or a defocus follow. "
                "Set it to none, and give the way as elements of the kind free-space."
            )

    def _exit_harmonics(self, wavelength: float) -> float:
        """The cone's rms spatial frequency, in cycles per diameter."""
        return self.cone / _FWHM_PER_SIGMA / wavelength * self.diameter

    def _exit_face(self, coefficients: Array, path: LightPath) -> Array:
        """The face for this light. Each harmonic has a path of its own, and the cone keeps its angle."""
        if path.phase_ratio == 1:
            return coefficients
        if self.path_spread is None and self.memory_range is not None:
            raise PhotelmError("for other wavelengths, a thick medium needs its `path_spread`.")
        spread = _PATHS_AT_220_GRIT * 220 / self.grit if self.path_spread is None else self.path_spread
        # A neighbor's phase is uniform and independent, so it gives a Gaussian path without another stored array.
        uniform = np.angle(np.roll(coefficients, 1, axis=0)) / (2 * np.pi) + 0.5
        paths = spread * ndtri(np.clip(uniform, 1e-6, 1 - 1e-6))
        wavenumber_change = 2 * np.pi / path.wavelength - 2 * np.pi / path.stated_wavelength
        harmonics = (np.arange(len(coefficients)) - len(coefficients) // 2) / self._exit_harmonics(
            path.stated_wavelength
        )
        gain = np.exp(harmonics**2 * (1 - path.phase_ratio**-2) / 4) / math.sqrt(path.phase_ratio)
        return np.asarray(coefficients * np.outer(gain, gain) * np.exp(1j * wavenumber_change * paths))

    def _entry_harmonics(self, wavelength: float) -> float:
        return max(_ENTRY_BAND * (self.memory_range or 0) / wavelength * self.diameter, _LEAST_ENTRY_HARMONICS)

    def _bands(self, path: LightPath, distance: float) -> tuple[float, float]:
        """The greatest spatial frequencies, in cycles/m, that arrive at the glass and that the camera accepts."""
        arriving, accepted = [], []
        for section, sensor_reach in zip(path.sections, path.sensor_reach, strict=True):
            here, _ = section.sampled(0.0, self.diameter / 2, 0.0)
            arriving.append(0.5 / here.axis.pitch / path.sampling)
            magnification = abs(1 + distance * here.ray[1, 0])
            margin = 2 * math.sqrt(path.wavelength * distance)  # two Fresnel zones, over which a band's edge rings
            accepted.append((sensor_reach + magnification * here.axis.reach + margin) / (path.wavelength * distance))
        return max(arriving), max(accepted)

    def _spread_sideways(self, path: LightPath, face: Array, memory_range: float) -> LightPath:
        """Light leaves a thick medium a little beside where it entered, which limits the memory effect.

        A rough face at some depth before the exit does that. After a Gaussian spread of rms s, a tilt t leaves a
        correlation of exp(-(2 pi s t / wavelength)^2). Going back by that depth first cancels the beam's own spread.
        """
        wavelength = path.stated_wavelength
        band = self._entry_harmonics(wavelength) / self.diameter
        spread = math.sqrt(math.log(2)) * wavelength / (2 * math.pi * memory_range)
        depth = spread / (wavelength * band)
        screen = partial(self._face, face, len(face) // 2)
        path = path.through(1, -depth, 0, 1).masked(screen, self.diameter / 2 + 3 * spread, added_band=3 * band)
        return path.through(1, depth, 0, 1)

    def _face(self, coefficients: Array, harmonics: int, y: Axis, x: Axis) -> Array:
        """(y.count, x.count) a face's transmission, up to so many cycles per diameter."""
        kept = slice(len(coefficients) // 2 - harmonics, len(coefficients) // 2 + harmonics + 1)
        frequencies = np.arange(-harmonics, harmonics + 1) / self.diameter
        down, across = (np.exp(2j * np.pi * np.outer(axis.positions, frequencies)) for axis in (y, x))
        return np.asarray(down @ coefficients[kept, kept] @ across.T)


def _rough_face(rms_harmonics: float, rng: np.random.Generator) -> Array:
    """The central Fourier coefficients of a field with a Gaussian spectrum, whose mean power over all is 1."""
    reach = math.ceil(_REACH * rms_harmonics)
    power = np.exp(-0.5 * (np.arange(-reach, reach + 1) / rms_harmonics) ** 2)
    power /= power.sum()
    if reach > _MOST_HARMONICS:
        power = power[reach - _MOST_HARMONICS : reach + _MOST_HARMONICS + 1]
    real, imaginary = rng.standard_normal((2, len(power), len(power)))
    return np.asarray(np.sqrt(np.outer(power, power) / 2) * (real + 1j * imaginary), np.complex64)
