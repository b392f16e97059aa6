"""A scattering medium, as one or more random phase screens."""

import math
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import Box, Symbol, with_unit
from photelm.optics.element import Element
from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.sampling import MAX_SAMPLES, Axis
from photelm.optics.quantities import Aperture

_FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))
_ROUGHNESS = math.pi  # rms phase of a layer in rad; exp(-pi^2) = 5e-5 of the light passes unscattered


class ScatteringMedium(Element):
    """A diffuser, or a stack of them for multiple scattering. It absorbs nothing and keeps polarization."""

    kind: str = "scattering"
    angle: Annotated[float, Quantity("rad", 1e-5, 0.6, "1 deg")] = math.radians(1)
    """Full width at half maximum of the cone into which a plane wave scatters."""
    diameter: Aperture = 3e-3
    """Clear aperture."""
    layers: int = Field(1, ge=1, le=32)
    """Number of rough surfaces."""
    thickness: Annotated[float, Quantity("m", 0, 1, "5 mm")] = 5e-3
    """Distance from the first layer to the last, if there are several."""

    def symbol(self) -> Symbol:
        return [Box(0.16, 0.4, "#eeeeee", hatch="......")]

    def facts(self) -> list[str]:
        return [f"{math.degrees(self.angle):.3g}° cone", with_unit(self.diameter)]

    @property
    def path_length(self) -> float:
        return self.thickness if self.layers > 1 else 0.0

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        """Each surface as Fourier coefficients, so that it is the same surface on any grid.

        Args:
            wavelength: The laser's, in m.
            rng: Draws the surfaces.
        """
        # A ray is bent by the phase gradient, whose rms is the roughness times 2 pi times the rms frequency.
        rms_frequency = self._layer_band(wavelength) / _ROUGHNESS
        harmonics = math.ceil(4 * rms_frequency * self.diameter)
        if 2 * math.pi * harmonics > MAX_SAMPLES:
            raise PhotelmError(
                f"so wide a cone from so wide a medium needs over {MAX_SAMPLES:,} samples across. "
                "Reduce its angle or its diameter."
            )
        frequencies = np.arange(-harmonics, harmonics + 1) / self.diameter
        spectrum = np.exp(-0.5 * (frequencies / rms_frequency) ** 2)
        amplitude = _ROUGHNESS * np.sqrt(np.outer(spectrum, spectrum)) / spectrum.sum()
        real, imaginary = rng.standard_normal((2, self.layers, *amplitude.shape))
        return {"frequencies": frequencies, "surfaces": (amplitude * (real + 1j * imaginary)).astype(np.complex64)}

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        for layer, surface in enumerate(arrays["surfaces"]):
            if layer:
                path = path.through(1, self.thickness / (self.layers - 1), 0, 1)
            # The layers' angles add in quadrature.
            added_band = 5 * self._layer_band(path.wavelength) * (math.sqrt(layer + 1) - math.sqrt(layer))
            screen = partial(self._transmission, arrays["frequencies"], path.phase_ratio * surface)
            path = path.masked(screen, self.diameter / 2, added_band=added_band)
        return path

    def _layer_band(self, wavelength: float) -> float:
        """The rms spatial frequency, per direction and in cycles/m, that one layer adds."""
        return self.angle / _FWHM_PER_SIGMA / wavelength / math.sqrt(self.layers)

    def _transmission(self, frequencies: Array, surface: Array, y: Axis, x: Axis) -> Array:
        down, across = (np.exp(2j * np.pi * np.outer(axis.positions, frequencies)) for axis in (y, x))
        return np.asarray(np.exp(1j * (down @ surface @ across.T).real) * disk_cover(y, x, self.diameter))
