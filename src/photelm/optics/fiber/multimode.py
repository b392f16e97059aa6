"""A multimode fiber."""

import math
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import with_unit
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.products import Dense
from photelm.optics.engine.spectrum import LIGHT_SPEED, Spectrum
from photelm.optics.fiber.face import Face
from photelm.optics.fiber.launch import Launched
from photelm.optics.fiber.modes import FiberModes, solve_modes
from photelm.optics.fiber.span import Propagation

_MAX_V = {"step": 800, "graded": 400}
_SAME_MODES = 0.05  # so far from its wavelength, a fiber is taken to keep its modes, with their delays
_OF_THE_GLASS = ("gaps", "strengths", "directions", "mask")  # the arrays that do not depend on the modes


class Fiber(Launched):
    """A step- or graded-index fiber that carries its scalar modes in two polarizations."""

    adjustable: ClassVar[tuple[str, ...]] = (
        "warming",
        "bend",
        "launch_focal_length",
        "launch_fill",
        "launch_offset",
        "launch_tilt",
    )

    kind: str = "fiber"
    core_diameter: Annotated[float, Quantity("m", 1e-6, 2e-3, "62.5 um")] = 62.5e-6
    """Diameter of the core."""
    profile: Literal["step", "graded"] = "graded"
    """'step', or 'graded' for a parabolic index."""
    n_core: float = Field(1.48, gt=1, le=5)
    """Refractive index on the axis."""
    length: Annotated[float, Quantity("m", 0, 1e5, "1 m")] = 1.0
    """Scales the modes' phases and delays, their loss, and the variance of microbends."""
    mixing: float | Literal["none", "full"] = "full"
    """Rms deflection by microbends in 1 m, over the NA: 0 or 'none' is ideal; 'full' is a random unitary."""
    bend_width: Annotated[float, Quantity("m", 0, 1, "0.15 mm")] = 0.15e-3
    """Standard deviation of one bend along the fiber. A long bend cannot bridge a difference in beta."""
    polarization_mixing: Annotated[float | None, Field(ge=0, le=1e3)] = None
    """Rms turn of each mode's polarization in 1 m, in rad; unset, it follows `mixing`."""
    mode_dependent_loss: float = Field(0.0, ge=0, le=1e3)
    """In dB per m, for a mode at cutoff. Lower modes lose less."""
    warming: Annotated[float, Quantity("K", -500, 500, "0.5 K")] = 0.0
    """Drift: how much warmer the fiber has become."""
    bend: Annotated[float, Quantity("rad", -0.5, 0.5, "0.2 deg")] = 0.0
    """Drift: the angle of one more bend, half-way along."""

    @field_validator("mixing", mode="before")
    @classmethod
    def _check_mixing(cls, given: Any) -> Any:
        if given not in ("none", "full") and not (isinstance(given, int | float) and 0 <= given <= 100):
            raise ValueError(f"give a strength from 0 to 100, or 'none' or 'full', not {given!r}")
        return given

    @model_validator(mode="after")
    def _check_cladding(self) -> Self:
        if self.n_core**2 - self.na**2 < 1:
            raise ValueError("this NA needs a cladding index below 1. Lower `na` or raise `n_core`")
        return self

    @property
    def path_length(self) -> float:
        return self.length * self.n_core

    def facts(self) -> list[str]:
        facts = [f"{with_unit(self.core_diameter)} {self.profile}", f"NA {self.na:g}, {with_unit(self.length)}"]
        if self.launch_fill:
            facts.append(f"launch fill {self.launch_fill:g}")
        elif self.launch_focal_length:
            facts.append(f"launch f = {with_unit(self.launch_focal_length)}")
        return facts

    @property
    def bench_length(self) -> float:
        return self.length

    def normalized_frequency(self, wavelength: float) -> float:
        """The fiber's V number, pi times the core's diameter times the NA over the wavelength.

        Args:
            wavelength: In vacuum, in m.
        """
        if not 1e-7 <= wavelength <= 2e-5:
            raise PhotelmError(f"{wavelength:g} m is not an optical wavelength. Give it in m, such as 633e-9.")
        return math.pi * self.core_diameter * self.na / wavelength

    def modes(self, wavelength: float) -> FiberModes:
        """The guided modes of one polarization.

        Args:
            wavelength: In vacuum, in m.
        """
        v = self.normalized_frequency(wavelength)
        if v > _MAX_V[self.profile]:
            raise PhotelmError(
                f"the fiber has V = {v:,.0f}, and the limit for a {self.profile} profile is "
                f"{_MAX_V[self.profile]}. Reduce `core_diameter` or `na`."
            )
        return solve_modes(self.profile == "graded", self.core_diameter / 2, self.na, self.n_core, wavelength)

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        count = self.normalized_frequency(wavelength) ** 2 / (4 if self.profile == "step" else 8)
        require_memory(400 * count**2, f"a fiber with about {count:,.0f} modes", "Reduce `core_diameter` or `na`.")
        modes = self.modes(wavelength)
        if not len(modes):
            raise PhotelmError("the fiber guides no mode at this wavelength. Raise `core_diameter` or `na`.")
        arrays = {"radii": modes.radii, "profiles": modes.profiles, "azimuthal": modes.azimuthal, "beta": modes.beta}
        arrays["delay"] = self._group_delays(modes, wavelength)
        return arrays | self._draw(Propagation(self, arrays, wavelength), rng)

    def delay_spread(self, arrays: Arrays) -> float:
        return float(np.ptp(np.quantile(arrays["delay"], [0.02, 0.98]))) * self.length

    def transmission(self, arrays: Arrays, wavelength: float, detuning: float = 0.0) -> Array:
        """The matrix `out = T @ in` between mode amplitudes: horizontal polarization first, then vertical.

        Args:
            arrays: From `realize`.
            wavelength: In vacuum, in m.
            detuning: From that wavelength, in rad/s.
        """
        return self._passes(arrays, wavelength, Spectrum.sampled(0, 0))(detuning)[0]

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        if band := round(math.log(path.phase_ratio) / (2 * _SAME_MODES)):
            return self._in_band(path, arrays, path.stated_wavelength * math.exp(-2 * _SAME_MODES * band))
        face = Face(arrays, self.core_diameter, self.na, path.stated_wavelength, path.sampling)
        basis, axis = face.basis, face.axis
        path = self.launch(path, axis).then(Dense(basis.T, (1, len(basis))))
        return self._guide(path, arrays).then(Dense(basis, (axis.count, axis.count))).restarted(axis, axis)

    def _in_band(self, path: LightPath, arrays: Arrays, center: float) -> LightPath:
        """Far from the stated wavelength the fiber has other modes. Its bends stay, and the rest is drawn anew."""
        seed = zlib.crc32(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
        drawn = self.realize(center, np.random.default_rng([seed, round(1e12 * center)]))
        kept = {name: array for name, array in arrays.items() if name.endswith(_OF_THE_GLASS)}
        return replace(
            self.trace(replace(path, phase_ratio=center / path.wavelength), drawn | kept), phase_ratio=path.phase_ratio
        )

    def _guide(self, path: LightPath, arrays: Arrays) -> LightPath:
        return path.guided(self._passes(arrays, path.stated_wavelength, path.spectrum))

    def _draw(self, propagation: Propagation, rng: np.random.Generator) -> Arrays:
        return propagation.draw(rng)

    def _passes(self, arrays: Arrays, wavelength: float, spectrum: Spectrum) -> Callable[[float], list[Array]]:
        """Gives, for a detuning, the matrices whose outputs add in intensity."""
        propagation = Propagation(self, arrays, wavelength)
        return lambda detuning: [propagation.matrix(arrays, self.length, detuning, self.bend)]

    def _group_delays(self, modes: FiberModes, wavelength: float) -> Array:
        """In s per m: d beta / d omega = k <n^2> / (c beta), without the glass's own dispersion."""
        radii = 2 * modes.radii / self.core_diameter
        depth = np.minimum(radii**2, 1) if self.profile == "graded" else radii > 1
        power = modes.profiles**2 * (radii * np.gradient(radii))
        mean_square_index = self.n_core**2 - self.na**2 * (power @ depth) / power.sum(axis=1)
        return np.asarray(2 * math.pi / wavelength * mean_square_index / (LIGHT_SPEED * modes.beta))
