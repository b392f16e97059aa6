"""A multimode fiber with its launch optics."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.linalg import eigh, qr

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.element import Element
from photelm.optics.fiber_modes import FiberModes, mode_fields, solve_modes
from photelm.optics.path import LightPath
from photelm.optics.sampling import Axis
from photelm.optics.steps import Dense, Jones

_MAX_V = {"step": 800, "graded": 400}


class Fiber(Element):
    """A step- or graded-index fiber that carries its scalar modes in two polarizations."""

    kind: str = "fiber"
    core_diameter: Annotated[float, Quantity("m", 1e-6, 2e-3, "62.5 um")] = 62.5e-6
    """Diameter of the core."""
    na: float = Field(0.275, gt=0, le=0.7)
    """Numerical aperture."""
    profile: Literal["step", "graded"] = "graded"
    """'step', or 'graded' for a parabolic index."""
    n_core: float = Field(1.48, gt=1, le=5)
    """Refractive index on the axis."""
    length: Annotated[float, Quantity("m", 0, 1e5, "1 m")] = 1.0
    """Sets the modes' phases in an unmixed fiber; full mixing has already made them random."""
    mixing: Literal["none", "full"] = "full"
    """'none' for an ideal fiber; 'full' for a random unitary over all modes and both polarizations."""
    launch_focal_length: Annotated[float | None, Quantity("m", 1e-4, 2, "10 mm")] = None
    """An objective with the arriving light in its front focal plane and the fiber in its back one."""

    @model_validator(mode="after")
    def _check_cladding(self) -> Self:
        if self.n_core**2 - self.na**2 < 1:
            raise ValueError("this NA needs a cladding index below 1. Lower `na` or raise `n_core`")
        return self

    def modes(self, wavelength: float) -> FiberModes:
        """The guided modes of one polarization at a vacuum `wavelength` in m."""
        v = self._normalized_frequency(wavelength)
        if v > _MAX_V[self.profile]:
            raise PhotelmError(
                f"the fiber has V = {v:,.0f}, and the limit for a {self.profile} profile is "
                f"{_MAX_V[self.profile]}. Reduce `core_diameter` or `na`."
            )
        return solve_modes(self.profile == "graded", self.core_diameter / 2, self.na, self.n_core, wavelength)

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        count = self._normalized_frequency(wavelength) ** 2 / (4 if self.profile == "step" else 8)
        require_memory(400 * count**2, f"a fiber with about {count:,.0f} modes", "Reduce `core_diameter` or `na`.")
        modes = self.modes(wavelength)
        if not len(modes):
            raise PhotelmError("the fiber guides no mode at this wavelength. Raise `core_diameter` or `na`.")
        specimen = {"radii": modes.radii, "profiles": modes.profiles, "azimuthal": modes.azimuthal, "beta": modes.beta}
        if self.mixing == "full":
            specimen["mixing"] = haar_unitary(2 * len(modes), rng)
        return specimen

    def trace(self, path: LightPath, specimen: Arrays) -> LightPath:
        if self.launch_focal_length is not None:
            path = path.through(0, self.launch_focal_length, -1 / self.launch_focal_length, 0)
        face = self._face(specimen, path.wavelength, path.sampling)
        basis = _sampled_modes(specimen, face)
        count = len(basis)
        path = path.onto(face, face).then(Dense(basis.T, (1, count))).then(Jones(path.jones))
        path = path.then(Dense(self.transmission(specimen).T, (1, count)))
        return path.then(Dense(basis, (face.count, face.count))).restarted(face, face, jones=np.eye(2))

    def transmission(self, specimen: Arrays) -> Array:
        """The matrix `out = T @ in` between mode amplitudes: horizontal polarization first, then vertical."""
        if self.mixing == "full":
            return specimen["mixing"]
        return np.diag(np.tile(np.exp(1j * specimen["beta"] * self.length), 2).astype(np.complex64))

    def _normalized_frequency(self, wavelength: float) -> float:
        if not 1e-7 <= wavelength <= 2e-5:
            raise PhotelmError(f"{wavelength:g} m is not an optical wavelength. Give it in m, such as 633e-9.")
        return math.pi * self.core_diameter * self.na / wavelength

    def _face(self, specimen: Arrays, wavelength: float, sampling: float) -> Axis:
        """A grid over the end face that holds the modes' tails, in position and in angle."""
        radii = specimen["radii"]
        enclosed = np.cumsum(np.mean(specimen["profiles"] ** 2, axis=0) * radii * np.gradient(radii))
        radius = radii[np.searchsorted(enclosed, enclosed[-1] * (1 - 5e-4 / sampling))]
        radius = min(radius + wavelength / self.na, sampling * (self.core_diameter / 2 + 8 * wavelength / self.na))
        pitch = 0.5 / (1.1 * self.na / wavelength + 6 / self.core_diameter) / sampling
        return Axis(math.ceil(2 * radius / pitch), pitch)


def haar_unitary(size: int, rng: np.random.Generator) -> Array:
    """A unitary matrix drawn uniformly from the group."""
    gaussian = rng.standard_normal((size, 2 * size), np.float32).view(np.complex64)
    unitary, triangle = qr(gaussian.T, overwrite_a=True, check_finite=False)
    return np.asarray(unitary * np.sign(np.diagonal(triangle)))


def _sampled_modes(specimen: Arrays, face: Axis) -> Array:
    """(modes, samples) on the face, corrected so that sampling cannot add power to any superposition."""
    fields = mode_fields(specimen["radii"], specimen["profiles"], specimen["azimuthal"], face.positions, face.positions)
    basis = fields.reshape(len(fields), -1) * np.float32(face.pitch)
    powers, vectors = eigh(basis @ basis.T, driver="evd")
    return np.asarray((vectors / np.sqrt(np.maximum(powers, 1))) @ vectors.T @ basis)
