"""A multimode fiber whose index rises with the intensity (Tegin et al., Nature Computational Science 1, 542)."""

import logging
import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from array_api_compat import array_namespace
from pydantic import Field

from photelm.common.devices import like, to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import rounded
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.steps import FieldShape, Nonlinear
from photelm.optics.fiber.multimode import Fiber
from photelm.optics.fiber.span import Propagation
from photelm.optics.fiber.split_step import Overlap, kicked

MOST_STEPS = 20_000
_MANY_STEPS = 200
_TOWNES = 1.8962  # the critical power of a Gaussian beam, in units of wavelength^2 / (4 pi n n2) (Fibich and Gaeta)
_OF_CRITICAL = 0.5  # beyond this share, the beam narrows by more than a fiber's guided modes can follow
_FINE_TURN, _FINE_PHASE = 1.0, 0.003  # rad in one step of the yardstick: of the fastest beat, and of the Kerr phase
_MOST_STEP_PHASE = 0.02  # rad; a yardstick with longer steps is none
_AT_ONCE = 32  # fields, which stay in the cache through all steps


class KerrFiber(Fiber):
    """A `fiber` with the Kerr effect, at the laser's peak power. The slices of a pulse do not disperse."""

    is_linear = False
    adjustable = (*Fiber.adjustable, "n2", "accuracy")

    kind: str = "kerr-fiber"
    length: Annotated[float, Quantity("m", 0, 1e5, "5 mm")] = 5e-3
    """The time grows with it, since the modes' beats must be followed."""
    n2: float = Field(2.6e-20, ge=0, le=1e-12)
    """The index's rise with the intensity, in m^2/W. The default is that of silica."""
    accuracy: float = Field(0.02, ge=1e-4, le=0.3)
    """The steps are so short that the field is within this share of its value for very short ones."""

    def facts(self) -> list[str]:
        return [*super().facts()[:2], f"n2 = {self.n2:g} m²/W"]

    def critical_power(self, wavelength: float) -> float:
        """In W, at which a beam in the bulk glass would collapse.

        Args:
            wavelength: In vacuum, in m.
        """
        return _TOWNES * wavelength**2 / (4 * math.pi * self.n_core * self.n2) if self.n2 else math.inf

    def _guide(self, path: LightPath, arrays: Arrays) -> LightPath:
        if path.tones is not None or len(path.spectrum.shares) > 1:
            raise PhotelmError("it needs coherent light, so put no other fiber before it, and set laser.linewidth=0.")
        propagation = Propagation(self, arrays, path.wavelength)
        entry, stretches = propagation.pieces(arrays, self.length, self.bend)
        count, jones = len(arrays["beta"]), path.jones
        if propagation.turning or len(entry) > count:
            entry, jones = np.kron(np.eye(2 * count // len(entry)), entry) @ np.kron(jones, np.eye(count)), np.eye(2)
        else:  # the polarization is kept, and one takes half the work of two
            stretches = [(gap, after[:count, :count]) for gap, after in stretches]
        overlap = Overlap.of(arrays)
        step = _SplitSteps(
            entry.T.astype(np.complex64),
            np.array([after.T for _, after in stretches], np.complex64),
            tuple(gap for gap, _ in stretches),
            tuple(propagation.rates.tolist()),
            overlap.at_points,
            overlap.onto_modes,
            2 * math.pi / path.wavelength * self.n2,
            _OF_CRITICAL * self.critical_power(path.wavelength),
        )
        step = self._fine_enough(step, path.light())
        if step.count > _MANY_STEPS:
            logging.getLogger(__name__).warning(
                f"Each sample takes {step.count:,} steps through {self.name}. To save time, shorten it, raise its "
                "`accuracy`, or lower laser.peak_power."
            )
        return replace(path.then(step), jones=jones)

    def _fine_enough(self, step: "_SplitSteps", light: Array) -> "_SplitSteps":
        """The fewest steps that keep the rig's own light, for some patterns, within `accuracy` of a fine yardstick."""
        power = float(np.sum(np.abs(light) ** 2, axis=(1, 2, 3)).max())
        step.check_power(power)
        phase = step.kerr * power * self.length * float(np.max(step.at_points.astype(float) ** 3 @ step.onto_modes))
        if phase < self.accuracy / 4:  # even if all of it were wrong
            return step
        beats = float(np.ptp(np.imag(step.rates))) * self.length
        needed = math.ceil(max(beats / _FINE_TURN, phase / _FINE_PHASE, 8))
        finest, count = min(needed, MOST_STEPS), 1
        # In a long fiber the steps only sample the beats. Two very different numbers of them must then agree.
        most = finest if finest == needed else finest // 4
        if phase > _MOST_STEP_PHASE * finest:
            raise self._too_strong(phase)
        expected = replace(step, count=finest)(light).reshape(len(light), -1)
        while count < most:
            errors = replace(step, count=count)(light).reshape(len(light), -1) - expected
            if np.all(np.linalg.norm(errors, axis=1) <= self.accuracy * np.linalg.norm(expected, axis=1)):
                return replace(step, count=count)
            count = math.ceil(count * (1.1 if count < 200 else 1.4))
        if finest < needed:
            raise self._too_strong(phase)
        return replace(step, count=finest)

    def _too_strong(self, phase: float) -> PhotelmError:
        return PhotelmError(
            f"its Kerr phase reaches up to {phase:.3g} rad, and {MOST_STEPS:,} steps cannot follow that to an accuracy "
            f"of {self.accuracy:g}. Lower laser.peak_power, shorten the fiber, or raise its `accuracy`."
        )


@dataclass(frozen=True, eq=False, repr=False)
class _SplitSteps(Nonlinear):
    """Straight stretches, in which the modes' phases and the Kerr effect take turns, with mixing between them.

    Attributes:
        entry: (inputs, amplitudes) the mixing in front of the first stretch.
        afters: (stretches, amplitudes, amplitudes) that behind each.
        gaps: The stretches' lengths, in m.
        rates: Of each mode's amplitude, in 1/m: i beta, less its loss.
        kerr: k n2, in m/W.
        most_power: In W.
        count: About how many steps all stretches take together.
    """

    entry: Array
    afters: Array
    gaps: tuple[float, ...]
    rates: tuple[complex, ...]
    at_points: Array
    onto_modes: Array
    kerr: float
    most_power: float
    count: int = 1

    def check_power(self, power: float) -> None:
        """Refuse light that would focus itself."""
        if power > self.most_power:
            raise PhotelmError(
                f"{rounded(power, 'W')} enter the fiber, and from {rounded(self.most_power, 'W')} on, which is half "
                "the critical power, the beam focuses itself more than the fiber's modes can follow. "
                "Lower laser.peak_power."
            )

    def __call__(self, fields: Array) -> Array:
        xp, modes = array_namespace(fields), len(self.rates)
        self.check_power(float(to_numpy((abs(fields) ** 2).sum((1, 2, 3))).max()))
        amplitudes = xp.astype(fields, xp.complex64).reshape(-1, len(self.entry)) @ self.entry
        # In single precision, thousands of steps would change the power.
        amplitudes = xp.astype(amplitudes, xp.complex128).reshape(len(fields), -1, modes)
        size = _AT_ONCE if isinstance(fields, np.ndarray) else len(fields)
        pieces = [self._through(amplitudes[start : start + size]) for start in range(0, len(fields), size)]
        return xp.astype(xp.concat(pieces), xp.complex64)[:, :, None, :]  # type: ignore[no-any-return]

    def _through(self, amplitudes: Array) -> Array:
        xp, shape = array_namespace(amplitudes), amplitudes.shape
        for gap, after in zip(self.gaps, self.afters, strict=True):
            count = max(1, round(self.count * gap / (sum(self.gaps) or 1)))
            half = like(amplitudes, np.exp(np.array(self.rates) * gap / count / 2))
            whole = half * half
            for done in range(count):
                amplitudes = amplitudes * (whole if done else half)
                amplitudes = kicked(amplitudes, self.at_points, self.onto_modes, self.kerr * gap / count)
            mixed = xp.astype(amplitudes * half, xp.complex64).reshape(-1, len(after)) @ after
            amplitudes = xp.astype(mixed, xp.complex128).reshape(shape)
        return amplitudes

    def shape(self, before: FieldShape) -> FieldShape:
        return before[0] * before[2] // len(self.entry) * self.entry.shape[1] // len(self.rates), 1, len(self.rates)

    def cost(self, before: FieldShape) -> int:
        return self.shape(before)[0] * max(self.count, len(self.gaps)) * math.prod(self.at_points.shape)
