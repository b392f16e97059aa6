"""A channel on grids that are sized from the link, and its beams' way from screen to screen."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from photelm.common.devices import phasor
from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch
from photelm.common.types import Array
from photelm.optics.atmosphere.beams import Beams
from photelm.optics.atmosphere.channel import Channel
from photelm.optics.atmosphere.profile import Layers
from photelm.optics.atmosphere.turbulence import cn2_integral, phase_screens
from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.sampling import Axis, Section

JITTER_TIME = 0.01  # s, assumed: how long a pointing error lasts
_MOST_SAMPLES = 512
_MARGIN = 1.5  # radii of the Gaussian beam, around the widest beam
_ACROSS_APERTURE = 32  # samples, at least
_LONGEST_RUN = 200  # steps of time through one set of screens


@dataclass(frozen=True, eq=False)
class Air:
    """Some states of the path.

    Attributes:
        screens: For each layer, (states, y, x) phases in rad on that layer's grid.
        pointing: (states, 2) the transmitter's error along y and x, in rad.
    """

    screens: list[Array]
    pointing: Array

    def part(self, states: slice) -> "Air":
        """Some of the states."""
        return Air([screen[states] for screen in self.screens], self.pointing[states])


@dataclass(frozen=True, eq=False)
class SampledChannel:
    """A channel whose modes are propagated. Squared entries of a field are shares of the sent power.

    Each screen has a grid of its own, which holds the light that is there and can still reach the receiver.
    The steps between grids are Fresnel integrals, so nothing wraps around as it does in an FFT.

    Attributes:
        channel: The modes and the path.
        wavelength: In m.
        least_r0: The smallest Fried parameter that the grids must resolve, in m.
        given: What is sent, in place of the channel's modes.
    """

    channel: Channel
    wavelength: float
    least_r0: float
    given: Beams | None = None

    @cached_property
    def beams(self) -> Beams:
        """What is sent."""
        return self.given or Beams.laguerre_gauss(self.channel.modes, self.channel.waist)

    @cached_property
    def beacon(self) -> Beams:
        """One Gaussian beam of the channel's waist."""
        return Beams.laguerre_gauss([(0, 0)], self.channel.waist)

    def beam_radius(self, distance: float) -> float:
        """Of the undisturbed fundamental mode, in m.

        Args:
            distance: From the transmitter, in m.
        """
        return self.channel.waist * math.hypot(1, distance / self._rayleigh_range)

    @cached_property
    def window(self) -> Axis:
        """The receiver's grid, which holds its aperture or else the undisturbed modes."""
        channel = self.channel
        width = 2 * self._lit(channel.distance)
        if channel.aperture:
            width = min(channel.aperture, width + 2 * self._stray(channel.distance))
        pitch = width / _ACROSS_APERTURE
        if not channel.uplink:  # far above the air, its fine detail has spread out
            pitch = min(pitch, self._pitch)
        count = 8 * math.ceil(width / pitch / 8 - 1e-9)
        return _checked(Axis(count, width / count))

    @cached_property
    def grids(self) -> list[Axis]:
        """One for each screen."""
        if not self.channel.distance:
            return [self.window]
        counts = (8 * math.ceil(reach / self._pitch / 4) for reach in self._reaches(self.window.reach))
        return [_checked(Axis(count, self._pitch)) for count in counts]

    @cached_property
    def undisturbed(self) -> Array:
        """(beams, y, x) in the window, in front of the aperture, without any turbulence."""
        return self.beams.on(self.window, self._last_ray(self.channel.distance), self.wavelength)

    def still_air(self) -> Air:
        """One state without turbulence or pointing error."""
        return Air([np.zeros((1, grid.count, grid.count), np.float32) for grid in self.grids], np.zeros((1, 2)))

    def draw(self, count: int, r0: float, rng: np.random.Generator) -> Air:
        """Independent states.

        Args:
            r0: The Fried parameter of all layers together, in m.
        """
        screens = self._screens(count, [grid.count for grid in self.grids], r0, rng)
        return Air(screens, rng.normal(0, self.channel.jitter, (count, 2)))

    def time_step(self, wind: float) -> float:
        """The time in s in which the fastest layer moves by two samples.

        Args:
            wind: Across the path at the ground, in m/s.
        """
        return float(2 * self.grids[0].pitch / (wind + self.channel.air.winds.max()))

    def blown(self, steps: int, r0: float, wind: float, rng: np.random.Generator) -> Iterator[Air]:
        """Independent runs of equal length, in which frozen screens drift along x (Taylor's hypothesis).

        Args:
            steps: The least number of states in all. They are `time_step` apart.
            r0: The Fried parameter of all layers together, in m.
            wind: Across the path at the ground, in m/s.
        """
        runs = math.ceil(steps / _LONGEST_RUN)
        times = self.time_step(wind) * np.arange(math.ceil(steps / runs))
        shifts = np.rint(np.outer(wind + self.channel.air.winds, times) / self.grids[0].pitch).astype(int)
        size = max(grid.count for grid in self.grids) + int(shifts.max())
        memory = math.exp(-self.time_step(wind) / JITTER_TIME)
        for _ in range(runs):
            wide = self._screens(1, [size] * len(shifts), r0, rng)
            screens = [
                np.array([screen[0, : grid.count, start : start + grid.count] for start in starts])
                for screen, grid, starts in zip(wide, self.grids, shifts, strict=True)
            ]
            pointing = rng.normal(0, self.channel.jitter, (len(times), 2))
            for step in range(1, len(times)):
                pointing[step] = memory * pointing[step - 1] + math.sqrt(1 - memory**2) * pointing[step]
            yield Air(screens, pointing)

    def received(self, air: Air, *beams: Beams) -> Array:
        """(states, beams, y, x) behind the aperture and a telescope that flattens a Gaussian beam's wavefront.

        Args:
            beams: Sets that spread no more than the path's own, which is the default.
        """
        window, aperture = self.window, self.channel.aperture
        cover = np.sqrt(disk_cover(window, window, aperture).clip(0)).astype(np.float32) if aperture else None
        first_gap, steps = np.array([[1, self._air.positions[0]], [0, 1]]), self._steps if self.channel.distance else []

        def launched(pointing: Array | None) -> Array:
            sets = beams or [self.beams]
            return np.concatenate([own.on(self.grids[0], first_gap, self.wavelength, pointing) for own in sets])

        aimed = launched(None)
        fields = np.empty((len(air.pointing), len(aimed), window.count, window.count), np.complex64)

        def send(states: slice) -> None:
            for state in range(len(fields))[states]:  # one at a time stays in the processor's cache
                light = launched(air.pointing[state]) if air.pointing[state].any() else aimed
                for screens, step in zip_longest(air.screens, steps):
                    light = light * phasor(screens[state])
                    if step is not None:
                        light = step @ (light.reshape(-1, light.shape[-1]) @ step.T).reshape(len(aimed), -1, len(step))
                fields[state] = light if cover is None else light * cover

        for_each_batch(send, len(fields), 8)
        return fields

    @property
    def _rayleigh_range(self) -> float:
        return math.pi * self.channel.waist**2 / self.wavelength

    @property
    def _extent(self) -> float:
        """How many of the Gaussian beam's radii hold the widest beam, near or far."""
        near, far = self.beams.radius(0, self.wavelength), self.beams.band * math.pi * self.channel.waist**2
        return max(near, far) / self.channel.waist + _MARGIN

    def _lit(self, distance: float) -> float:
        """The radius in m that holds all undisturbed beams, at a distance in m."""
        return self.beams.radius(distance, self.wavelength) + _MARGIN * self.beam_radius(distance)

    def _last_ray(self, gap: float) -> Array:
        """The ray matrix of a gap in m, and of the receiver's telescope."""
        return np.asarray(
            np.array([[1, 0], [-self._curvature(self.channel.distance), 1]]) @ np.array([[1, gap], [0, 1]])
        )

    def _curvature(self, distance: float) -> float:
        return distance / (distance**2 + self._rayleigh_range**2)

    def _scatter(self, levers: Array) -> float:
        """How far the layers throw light aside, in m, if each acts over its lever (layers,) in m."""
        shares = self._air.shares(cn2_integral(self.least_r0, self.wavelength))
        return float(self.wavelength / self.least_r0 * (shares @ levers.clip(0) ** (5 / 3)) ** 0.6)

    def _stray(self, distance: float) -> float:
        """How far turbulence and jitter carry light beyond the undisturbed beam, in m."""
        return self._scatter(distance - self._air.positions) + 4 * self.channel.jitter * distance

    @cached_property
    def _air(self) -> Layers:
        return self.channel.air

    def _reaches(self, receiver: float) -> list[float]:
        """Half the width of each screen in m, for a receiver of this radius."""
        reaches, positions, length = [], self._air.positions, self.channel.distance
        for position in positions:
            lit = self._lit(position) + self._stray(position)
            onward = self._scatter(np.where(positions >= position, length - positions, 0))
            seen = receiver + 2 * onward + 6 * math.sqrt(self.wavelength * (length - position))
            reaches.append(min(lit, seen))
        return reaches

    @cached_property
    def _pitch(self) -> float:
        """In m. It resolves the turbulence, the beam, and the Fresnel zone, which is the grain of scintillation."""
        channel, wavelength = self.channel, self.wavelength
        band = self.beams.band + _MARGIN / (math.pi * channel.waist) + 4 * channel.jitter / wavelength  # in cycles/m
        if not channel.distance:
            return min(self.least_r0 / 8, 1 / (4 * band))
        positions = self._air.positions
        if channel.aperture:  # a small patch of a wide beam holds only some of its directions
            bands = [
                reach * self._curvature(position) / wavelength + self._extent / (math.pi * self.beam_radius(position))
                for reach, position in zip(self._reaches(channel.aperture / 2), positions, strict=True)
            ]
            band = min(band, max(bands))
        fresnel_zone = math.sqrt(wavelength * np.max(positions * (1 - positions / channel.distance)))
        return min(self.least_r0 / 6, 1 / (3 * band), fresnel_zone / 4)

    @cached_property
    def _steps(self) -> list[Array]:
        """Along one direction, the matrix from each screen to the next, and last to the window."""
        length = self.channel.distance
        gaps, steps = np.diff(self._air.positions, append=length), []
        for grid, target, gap in zip(self.grids, [*self.grids[1:], self.window], gaps, strict=True):
            ray = self._last_ray(gap) if target is self.window else np.array([[1, gap], [0, 1]])
            matrix = Section(grid, self.wavelength).through(ray).at(target.positions) * math.sqrt(target.pitch)
            # Where the beam is wider than the grid, a hard edge would send ripples into the receiver.
            rim = np.exp(-((grid.positions / (0.88 * grid.reach)) ** 16))
            steps.append((matrix * rim).astype(np.complex64))
        return steps

    def _screens(self, count: int, sizes: list[int], r0: float, rng: np.random.Generator) -> list[Array]:
        scales = self.channel.outer_scale or math.inf, self.channel.inner_scale
        shares = self._air.shares(cn2_integral(r0, self.wavelength)).clip(1e-30)
        return [
            phase_screens(count, size, self.grids[0].pitch, r0 * share**-0.6, rng, *scales)
            for size, share in zip(sizes, shares, strict=True)
        ]


def _checked(grid: Axis) -> Axis:
    if grid.count > _MOST_SAMPLES:
        raise PhotelmError(
            f"this turbulence and these modes need {grid.count:,} samples across, and the limit is {_MOST_SAMPLES}. "
            "Use weaker turbulence, lower modes, less jitter, a smaller --aperture, or beams that spread less: a wider "
            "--waist or, for fields from a file, the pitch that they have behind the transmitter's telescope."
        )
    return grid
