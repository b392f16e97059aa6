"""A simulated bench that takes gray levels and returns frames, with the faults of a real one."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab.bench_file import Faults
from photelm.lab.devices import Clock, PlayingDisplay, TriggeredSensor
from photelm.optics.engine.steps import propagate
from photelm.optics.parts.camera import EXPOSURE
from photelm.rig import Rig
from photelm.simulation import Reference
from photelm.simulation.checks import check_steps
from photelm.simulation.compiler import Goal, compile_optics
from photelm.simulation.moments import Moments
from photelm.simulation.panel import LitPixels

_FRAME_TIME, _DRIFT_PERIOD = 5e-3, 120.0  # s
_PATTERN_TIME, _READOUT_TIME = 105e-6, 200e-6  # s, in a burst


class VirtualClock(Clock):
    """A time that passes only by waiting, and takes none to do so."""

    def __init__(self) -> None:
        self._time = 0.0

    def now(self) -> float:
        return self._time

    def sleep(self, seconds: float) -> None:
        self._time += seconds


class VirtualDisplay(PlayingDisplay):
    """An SLM that knows nothing of cells, masks or carriers: it reflects whatever gray levels it is given.

    Args:
        rig: Its SLM is the one simulated.
        panel: The pixels that the laser lights, and its field on them.
        faults: Its settling, its response, and the patterns that it misses.
    """

    def __init__(self, rig: Rig, panels: list[LitPixels], faults: Faults, clock: Clock) -> None:
        self.shape, panel = rig.slm.pixels, panels[0]
        self.bit_depth = 1 if rig.slm.has_mirrors else 8 if rig.slm.gray_levels <= 256 else 16
        self._waves = [(own.slm.bare(), own.through_plate(own.illumination.astype(np.float32))) for own in panels]
        self._rig, self._patch_of, self._faults, self._clock = rig, panel.patch_of, faults, clock
        self._rng = np.random.default_rng([faults.seed, 1])
        top = 1 if rig.slm.has_mirrors else rig.slm.gray_levels
        self._true_levels = (top * (np.arange(2**self.bit_depth) / top) ** faults.gamma).astype(np.float32)
        starts = (
            (whole - active) // 2 - (axis.count - active) // 2
            for whole, active, axis in zip(self.shape, rig.slm.active_area, panel.axes, strict=True)
        )
        self._lit = tuple(slice(start, start + axis.count) for start, axis in zip(starts, panel.axes, strict=True))
        self._old = self._new = np.zeros(panel.illumination.shape, np.float32)
        self._changed = 0.0
        self._last: tuple[Array, Array] | None = None
        self._gray = np.zeros(self.shape, int)
        self.send_pulse: Callable[[], None] = lambda: None

    @property
    def least_period(self) -> float:
        return self._faults.settling + _PATTERN_TIME

    def load(self, patterns: Array, corner: tuple[int, int], period: float) -> None:
        self._block = patterns, corner, period

    def play(self) -> None:
        patterns, (top, left), period = self._block
        gray = self._gray.copy()
        for pattern in patterns:
            gray[top : top + pattern.shape[0], left : left + pattern.shape[1]] = pattern
            self.show(gray)
            self._clock.sleep(self._faults.settling)
            self.send_pulse()
            self._clock.sleep(period - self._faults.settling)

    def show(self, gray: Array) -> None:
        self._gray = gray
        if self._rng.random() >= self._faults.missed:
            self._old, self._new, self._changed = self._levels(), self._true_levels[gray[self._lit]], self._clock.now()

    def close(self) -> None:
        """There is nothing to release."""

    def field(self) -> Array:
        """(waves, rows, columns) the reflected light now. While nothing changes, it is the very same array."""
        levels, keys = self._levels(), self._rng.integers(2**63, size=int(bool(self._rig.slm.flicker)))
        if moments := Moments.of(self._rig, keys, np.array([self._clock.now()]), self._faults.seed, 1):
            return np.concatenate(
                [moments.reflect(slm, levels[None], self._patch_of) * beam for slm, beam in self._waves]
            )
        if self._last is None or self._last[0] is not levels:
            self._last = levels, np.stack([slm.reflect(levels) * beam for slm, beam in self._waves])
        return self._last[1]

    def _levels(self) -> Array:
        settling = self._faults.settling
        left = 0.01 ** ((self._clock.now() - self._changed) / settling) if settling else 0
        return self._new + left * (self._old - self._new) if left > 1e-5 else self._new


class VirtualSensor(TriggeredSensor):
    """A camera that sees the virtual SLM through the simulated optics.

    Args:
        rig: Its laser and camera are the ones simulated.
        reference: The optics between the SLM and the camera.
        faults: Its lag, its bad frames, its range of exposures, and the laser's swings.
    """

    def __init__(self, rig: Rig, reference: Reference, display: VirtualDisplay, faults: Faults, clock: Clock) -> None:
        changes = {"camera.frames": 1, "camera.bit_depth": faults.bits_in_16, "camera.black_level": faults.black_level}
        self._camera = rig.with_settings({key: value for key, value in changes.items() if value is not None}).camera
        self.shape, self._read = rig.camera.extent, np.ix_(*rig.camera.sensor_lines)
        self.bit_depth = 16 if faults.bits_in_16 else rig.camera.bit_depth
        self._shift = self.bit_depth - self._camera.bit_depth if faults.alignment == "left" else 0
        waves = reference, *reference.others
        self._operators = [compile_optics(rig, own, goal=Goal(single_fields=True))[1] for own in waves]
        self._electrons_per_second = rig.laser.power * rig.camera.electrons_per_joule(rig.laser.mean_wavelength)
        self._display, self._faults, self._clock, self._exposure = display, faults, clock, 1e-3
        self._laser, self._rng = rig.laser, np.random.default_rng([faults.seed, 2])
        self._delivered = np.zeros(self.shape, np.min_scalar_type(2**self.bit_depth - 1))
        self._buffer = deque([self._delivered] * faults.lag)
        self._light: tuple[Array, Array] | None = None
        self._burst: list[Array] = []
        display.send_pulse = self._on_pulse

    @property
    def least_period(self) -> float:
        return self._exposure + _READOUT_TIME

    def arm(self, count: int, line: str) -> None:
        self._burst = []

    def collect(self) -> tuple[list[Array], range]:
        return self._burst, range(len(self._burst))

    def _on_pulse(self) -> None:
        lost, extra = self._rng.random(2) < (self._faults.lost_triggers, self._faults.extra_triggers)
        self._burst += [self._torn(self._exposed()) for _ in range(0 if lost else 1 + extra)]

    def set_exposure(self, seconds: float) -> float:
        least, step = self._faults.least_exposure, self._faults.exposure_step
        beyond = max(seconds - least, 0)
        if step:
            beyond = step * max(round(beyond / step), 0 if least else 1)
        self._exposure = min(max(least + beyond, EXPOSURE.low), EXPOSURE.high)
        return self._exposure

    def grab(self) -> Array:
        timeout, stale = self._rng.random(2)
        if timeout < self._faults.timeouts:
            self._clock.sleep(0.1)
            raise TimeoutError("no frame arrived")
        if stale >= self._faults.stale:
            self._buffer.append(self._exposed())
            self._delivered = self._buffer.popleft()
        self._clock.sleep(max(self._exposure, _FRAME_TIME))
        return self._torn(self._delivered.copy())

    def _torn(self, frame: Array) -> Array:
        dropped, row = self._rng.random(2)
        if dropped < self._faults.dropped:
            frame[max(0, int((2 * row - 1) * len(frame))) :] = 0
        return frame

    def close(self) -> None:
        """There is nothing to release."""

    def _exposed(self) -> Array:
        field = self._display.field()
        if self._light is None or self._light[0] is not field:
            waves = zip(self._operators, field[:, None, None], strict=True)
            powers = [operator.sensor(propagate(operator.steps, own)) for operator, own in waves]
            self._light = field, np.sum(powers, axis=0).reshape(1, -1)
        swing = self._faults.power_drift * math.sin(2 * math.pi * self._clock.now() / _DRIFT_PERIOD)
        keys = self._rng.integers(2**63, size=1)
        power = (1 + swing) * self._laser.powers(keys)[0]
        electrons = self._light[1] * np.float32(power * self._electrons_per_second * self._exposure)
        counts = self._camera.detect(electrons, keys)
        frame = np.zeros_like(self._delivered)  # between a rig's regions, no light is simulated
        frame[self._read] = counts.reshape(self._camera.pixels).astype(frame.dtype) << self._shift
        return frame


def virtual_bench(rig: Rig, faults: Faults) -> tuple[VirtualDisplay, VirtualSensor, VirtualClock]:
    """An SLM, a camera and their clock.

    Args:
        faults: How they fall short, and the seed of what the rig leaves to chance.
    """
    if rig.laser.incoherent:
        raise PhotelmError(
            "the virtual bench follows fields, and incoherent light has none. Use `run`, or a real bench."
        )
    overrides = {"laser.intensity_noise": faults.flicker, "drift.time": faults.decorrelation}
    rig = rig.with_settings({key: value for key, value in overrides.items() if value})
    reference, clock = Reference(rig.built(faults.seed), (1, 1)), VirtualClock()
    panels = [own.panel for own in (reference, *reference.others) if isinstance(own.panel, LitPixels)]
    check_steps(reference)
    display = VirtualDisplay(rig, panels, faults, clock)
    return display, VirtualSensor(rig, reference, display, faults, clock), clock
