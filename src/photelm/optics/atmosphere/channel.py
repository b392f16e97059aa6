"""A free-space link: modes leave a transmitter, cross turbulence, and fill a receiver's window."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.fft import fft2, ifft2, next_fast_len

from photelm.common.errors import PhotelmError
from photelm.common.spec import Spec
from photelm.common.types import Array
from photelm.common.units import Quantity
from photelm.optics.atmosphere.beams import laguerre_gauss
from photelm.optics.atmosphere.turbulence import phase_screens
from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.sampling import Axis

_MOST_SAMPLES = 512
_SAMPLES_PER_R0 = 8


class Channel(Spec):
    """What lies between transmitter and receiver, apart from the strength of the turbulence."""

    modes: tuple[tuple[int, int], ...] = tuple((azimuthal, 0) for azimuthal in range(-5, 6))
    """The alphabet, as pairs (l, p)."""
    waist: Annotated[float, Quantity("m", 1e-5, 2, "1 cm")] = 0.01
    """Of every mode, at the transmitter."""
    distance: Annotated[float, Quantity("m", 0, 1e6, "1 km")] = 0.0
    """Length of the path. At 0 the receiver sits right behind one screen."""
    layers: int = Field(1, ge=1, le=64)
    """Screens along the path, each in the middle of its share of it."""
    outer_scale: Annotated[float | None, Quantity("m", 1e-3, 1e6, "10 m")] = None
    """Of von Karman turbulence; unset, Kolmogorov."""
    aperture: Annotated[float | None, Quantity("m", 1e-5, 20, "5 cm")] = None
    """Diameter of the receiver; unset, it takes in the whole undisturbed beam."""
    jitter: Annotated[float, Quantity("rad", 0, 0.01, "5 urad")] = 0.0
    """Rms pointing error of the transmitter, per axis."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.modes)) < max(2, len(self.modes)) or len(self.modes) > 256 or min(p for _, p in self.modes) < 0:
            raise ValueError("give from 2 to 256 different modes, each with p of at least 0")
        if self.layers > 1 and not self.distance:
            raise ValueError("several screens need a `distance` to stand along")
        return self


@dataclass(frozen=True, eq=False)
class SampledChannel:
    """A channel on a grid, along which its modes are propagated.

    Attributes:
        channel: The modes and the path.
        wavelength: In m.
        least_r0: The smallest Fried parameter that the grid must resolve, in m.
    """

    channel: Channel
    wavelength: float
    least_r0: float

    @property
    def beam_radius(self) -> float:
        """Of the undisturbed fundamental mode at the receiver, in m."""
        waist = self.channel.waist
        return math.hypot(waist, self.wavelength * self.channel.distance / (math.pi * waist))

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """The grid along the path, and the part of it that is the receiver's window."""
        channel, wavelength = self.channel, self.wavelength
        extent = math.sqrt(max(abs(azimuthal) + 2 * radial for azimuthal, radial in channel.modes) + 1) + 1.5
        band = extent / (math.pi * channel.waist) + 4 * channel.jitter / wavelength
        pitch = min(self.least_r0 / _SAMPLES_PER_R0, 1 / (4 * band), (channel.aperture or math.inf) / 48)
        window = 2 * extent * self.beam_radius
        wander = (2 * wavelength / self.least_r0 + 4 * channel.jitter) * channel.distance
        count = 8 * math.ceil(window / pitch / 8)
        whole = 2 * next_fast_len(math.ceil(count * (1.2 + 2 * wander / window) / 2)) if channel.distance else count
        if whole > _MOST_SAMPLES:
            raise PhotelmError(
                f"this turbulence and these modes need {whole:,} samples across, and the limit is {_MOST_SAMPLES}. "
                "Use weaker turbulence, lower modes, less jitter, a wider aperture, or a waist that spreads less."
            )
        return Axis(whole, window / count), Axis(count, window / count)

    @cached_property
    def sent(self) -> Array:
        """(modes, y, x) on the grid along the path; squared entries are shares of the power."""
        axis, waist = self.axes[0], self.channel.waist
        fields = [laguerre_gauss(*mode, waist, axis.positions, axis.positions) for mode in self.channel.modes]
        return np.asarray(np.array(fields) * axis.pitch, np.complex64)

    @cached_property
    def undisturbed(self) -> Array:
        """(modes, y, x) in the receiver's window: what an ideal mode sorter projects on."""
        return self._cropped(self._propagated(self.sent, self.channel.distance))

    def screens(self, count: int, r0: float, rng: np.random.Generator) -> Array:
        """(count, layers, y, x) phases in rad.

        Args:
            count: How many independent sets of layers to draw.
            r0: The Fried parameter of each set's sum, in m.
            rng: Draws them.
        """
        axis, layers = self.axes[0], self.channel.layers
        drawn = phase_screens(
            count * layers, axis.count, axis.pitch, r0 * layers**0.6, rng, self.channel.outer_scale or math.inf
        )
        return drawn.reshape(count, layers, axis.count, axis.count)

    def received(self, screens: Array, rng: np.random.Generator) -> Array:
        """(screens, modes, y, x) in the receiver's window. All modes meet the same air and pointing error.

        Args:
            screens: (screens, layers, y, x) phases in rad.
            rng: Draws the pointing errors.
        """
        channel, (axis, window) = self.channel, self.axes
        fields = self.sent[None]
        if channel.jitter:
            ramps = 2 * np.pi / self.wavelength * rng.normal(0, channel.jitter, (2, len(screens), 1)) * axis.positions
            fields = fields * _phasors(ramps[0, :, :, None] + ramps[1, :, None, :])[:, None]
        step = channel.distance / channel.layers
        for layer in range(channel.layers):
            fields = self._propagated(fields, step if layer else step / 2) * _phasors(screens[:, layer, None])
        fields = self._cropped(self._propagated(fields, step / 2))
        return fields * disk_cover(window, window, channel.aperture).astype(np.float32) if channel.aperture else fields

    def sorter_ports(self, fields: Array) -> Array:
        """(fields, modes) the share of the sent power in each port of an ideal mode sorter.

        Args:
            fields: (fields, y, x) in the receiver's window.
        """
        basis = self.undisturbed.reshape(len(self.undisturbed), -1)
        return np.asarray(np.abs(fields.reshape(len(fields), -1) @ basis.conj().T) ** 2)

    def _propagated(self, fields: Array, distance: float) -> Array:
        if not distance:
            return fields
        axis = self.axes[0]
        transfer = _phasors(-np.pi * self.wavelength * distance * np.fft.fftfreq(axis.count, axis.pitch) ** 2)
        # Light that reaches the rim has missed the receiver, and must not come back in from the other side.
        rim = np.exp(-((axis.positions / (0.98 * axis.reach)) ** 48)).astype(np.float32)
        return np.asarray(
            ifft2(fft2(fields, workers=-1) * np.outer(transfer, transfer), workers=-1) * np.outer(rim, rim)
        )

    def _cropped(self, fields: Array) -> Array:
        margin = (self.axes[0].count - self.axes[1].count) // 2
        return fields[..., margin : fields.shape[-2] - margin, margin : fields.shape[-1] - margin]


def _phasors(phases: Array) -> Array:
    phases = phases.astype(np.float32, copy=False)
    return np.asarray(np.cos(phases) + 1j * np.sin(phases))
