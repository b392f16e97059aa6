"""A simulated bench that takes gray levels and returns frames, with the faults of a real one."""

import math
from collections import deque

import numpy as np

from photelm.common.devices import phasor
from photelm.common.types import Array
from photelm.lab.bench_file import Faults
from photelm.lab.devices import Clock, Display, Sensor
from photelm.optics.engine.steps import propagate
from photelm.optics.parts.camera import EXPOSURE
from photelm.rig import Rig
from photelm.simulation import Reference
from photelm.simulation.checks import check_steps
from photelm.simulation.compiler import Goal, compile_optics
from photelm.simulation.panel import LitPixels

_FRAME_TIME, _DRIFT_PERIOD = 5e-3, 120.0  # s


class VirtualClock(Clock):
    """A time that passes only by waiting, and takes none to do so."""

    def __init__(self) -> None:
        self._time = 0.0

    def now(self) -> float:
        return self._time

    def sleep(self, seconds: float) -> None:
        self._time += seconds


class VirtualDisplay(Display):
    """An SLM that knows nothing of cells, masks or carriers: it reflects whatever gray levels it is given.

    Args:
        rig: Its SLM is the one simulated.
        panel: The pixels that the laser lights, and its field on them.
        faults: Its settling, its response, the patterns that it misses, and the drift.
    """

    def __init__(self, rig: Rig, panels: list[LitPixels], faults: Faults, clock: Clock) -> None:
        self.shape, panel = rig.slm.pixels, panels[0]
        self.bit_depth = 1 if rig.slm.has_mirrors else 8 if rig.slm.gray_levels <= 256 else 16
        self._waves = [(own.slm.bare(), own.through_plate(own.illumination.astype(np.float32))) for own in panels]
        self._faults, self._clock = faults, clock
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
        # Patches of 8 x 8 pixels run out of phase, each at its own rate.
        rows, columns = (np.arange(axis.count) // 8 for axis in panel.axes)
        rates = self._rng.standard_normal(self._new.shape, np.float32)[np.ix_(rows, columns)]
        self._rates = rates / (faults.decorrelation or math.inf)
        self._last: tuple[Array, Array] | None = None

    def show(self, gray: Array) -> None:
        if self._rng.random() >= self._faults.missed:
            self._old, self._new, self._changed = self._levels(), self._true_levels[gray[self._lit]], self._clock.now()

    def close(self) -> None:
        """There is nothing to release."""

    def field(self) -> Array:
        """(waves, rows, columns) the reflected light now. While nothing changes, it is the very same array."""
        levels = self._levels()
        if self._last is None or self._last[0] is not levels:
            self._last = levels, np.stack([slm.reflect(levels) * beam for slm, beam in self._waves])
        if self._faults.decorrelation:
            return self._last[1] * phasor(self._rates * self._clock.now())
        return self._last[1]

    def _levels(self) -> Array:
        settling = self._faults.settling
        left = 0.01 ** ((self._clock.now() - self._changed) / settling) if settling else 0
        return self._new + left * (self._old - self._new) if left > 1e-5 else self._new


class VirtualSensor(Sensor):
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
        self._rng = np.random.default_rng([faults.seed, 2])
        self._delivered = np.zeros(self.shape, np.min_scalar_type(2**self.bit_depth - 1))
        self._buffer = deque([self._delivered] * faults.lag)
        self._light: tuple[Array, Array] | None = None

    def set_exposure(self, seconds: float) -> float:
        least, step = self._faults.least_exposure, self._faults.exposure_step
        beyond = max(seconds - least, 0)
        if step:
            beyond = step * max(round(beyond / step), 0 if least else 1)
        self._exposure = min(max(least + beyond, EXPOSURE.low), EXPOSURE.high)
        return self._exposure

    def grab(self) -> Array:
        timeout, stale, dropped, row = self._rng.random(4)
        if timeout < self._faults.timeouts:
            self._clock.sleep(0.1)
            raise TimeoutError("no frame arrived")
        if stale >= self._faults.stale:
            self._buffer.append(self._exposed())
            self._delivered = self._buffer.popleft()
        self._clock.sleep(max(self._exposure, _FRAME_TIME))
        frame = self._delivered.copy()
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
        power = max(0, 1 + swing + self._faults.flicker * self._rng.standard_normal())
        electrons = self._light[1] * np.float32(power * self._electrons_per_second * self._exposure)
        counts = self._camera.detect(electrons, self._rng.integers(2**63, size=1))
        frame = np.zeros_like(self._delivered)  # between a rig's regions, no light is simulated
        frame[self._read] = counts.reshape(self._camera.pixels).astype(frame.dtype) << self._shift
        return frame


def virtual_bench(rig: Rig, faults: Faults) -> tuple[VirtualDisplay, VirtualSensor, VirtualClock]:
    """An SLM, a camera and their clock.

    Args:
        faults: How they fall short, and the seed of what the rig leaves to chance.
    """
    reference, clock = Reference(rig.built(faults.seed), (1, 1)), VirtualClock()
    panels = [own.panel for own in (reference, *reference.others) if isinstance(own.panel, LitPixels)]
    check_steps(reference)
    display = VirtualDisplay(rig, panels, faults, clock)
    return display, VirtualSensor(rig, reference, display, faults, clock), clock
