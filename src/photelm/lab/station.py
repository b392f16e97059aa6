"""An SLM and a camera working together, behind the same seam as the simulator."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self, cast

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import check_seed
from photelm.common.types import Array
from photelm.lab.bench_file import BenchFile
from photelm.lab.bit_depth import Depth, find_depth
from photelm.lab.comparing import Comparer
from photelm.lab.devices import Clock, Display, PlayingDisplay, Sensor, TriggeredSensor, open_devices
from photelm.lab.sequences import LONGEST_BURST, Sequencer
from photelm.lab.virtual import virtual_bench
from photelm.lab.writer import Writer
from photelm.optics.parts.placement import Placement, Resampling, middle_of, pixel_points
from photelm.optics.parts.slm import exposures
from photelm.rig import Realization, Rig
from photelm.rig.array_files import files_of

LONG_WAIT, LONGEST_LAG = 0.6, 12  # s and frames: what is used until they are measured
_ATTEMPTS = 12
_PROBES = 8192
_SHORTEST_BURST = 8  # fewer patterns are as quick one by one
_MISSHAPEN = "frames of the wrong shape"
_USUAL_EXPOSURE = 0.02  # s: within the range of any camera


class Station:
    """Shows a pattern, waits, flushes, and averages frames that agree with each other.

    Args:
        rig: What stands on the table, with its mask and the camera's patches.
        bench: How the devices are driven.
        display: The open SLM.
        sensor: The open camera.
        clock: Tells the time, and waits.

    Attributes:
        camera: The rig's, with the device's bit depth.
        depth: How its counts lie in the frames that arrive.
        placement: How the image lies askew, if that is undone in every frame.
        resampling: What undoes it.
        wait: After a new pattern, in s.
        flush: The number of frames that are thrown away after that.
        noise: What `discrepancy` gives for two good frames. Until it is known, frames are not compared.
        retries: How often each fault made a frame be taken again.
        grabbed: How many frames the camera has been asked for.
        sequencer: Shows many patterns at once, if the bench has a trigger cable.
    """

    def __init__(self, rig: Realization, bench: BenchFile, display: Display, sensor: Sensor, clock: Clock) -> None:
        self.rig, self.bench, self.sensor, self.clock = rig, bench, sensor, clock
        self.writer = Writer(display, rig, bench)
        wanted, whole = rig.camera.extent, tuple(sensor.shape)
        self.corner = bench.camera.corner or ((whole[0] - wanted[0]) // 2, (whole[1] - wanted[1]) // 2)
        if min(self.corner) < 0 or np.any(np.add(self.corner, wanted) > whole):
            raise PhotelmError(
                f"a region of {list(wanted)} at {list(self.corner)} does not fit the camera's {list(whole)} pixels. "
                "Change the rig's camera.pixels, or the bench's camera.corner."
            )
        rows, columns = rig.camera.sensor_lines
        self.region = np.ix_(self.corner[0] + rows, self.corner[1] + columns)
        self._stride = max(1, round(math.sqrt(len(rows) * len(columns) / _PROBES)))
        self.wait, self.flush = LONG_WAIT, LONGEST_LAG
        self.noise: float | None = None
        self.retries: Counter[str] = Counter()
        self.grabbed = 0
        self._exposure: float | None = None
        self._last_probe = self._last_values = self._last_mean = np.zeros(0)
        self.depth = Depth(sensor.bit_depth)
        self.camera = rig.camera
        self._recent: deque[Array] = deque(maxlen=self.frames)
        self.place(bench.camera.placement)
        if sensor.bit_depth > 8 or bench.camera.bit_depth:
            self.writer.write(self.writer.hologram(random_patterns(self, 1)[0]))
            self.depth = find_depth(self._ever_brighter(), sensor.bit_depth, bench.camera.bit_depth)
        self.camera = self.camera.model_copy(update={"bit_depth": self.depth.bits})
        self.sequencer = None if bench.camera.trigger is None else self._sequencer(display, bench.camera.trigger)

    def _sequencer(self, display: Display, line: str) -> Sequencer:
        needs = {"SLM": (display, "load", "play"), "camera": (self.sensor, "arm", "collect")}
        for kind, (device, *methods) in needs.items():
            if missing := [member for member in (*methods, "least_period") if not hasattr(device, member)]:
                raise PhotelmError(
                    f"camera.trigger is set, but the {kind}'s driver has no {', '.join(missing)}. "
                    "Use the drivers alp and pylon, or leave camera.trigger out."
                )
        devices = cast(PlayingDisplay, display), cast(TriggeredSensor, self.sensor)
        return Sequencer(*devices, line, self.writer.corner, self.bench.slm.period, self._counts, self.retries)

    def place(self, placement: Placement | None) -> None:
        """From now on, give frames as a camera would take them that did not lie askew.

        Args:
            placement: How the image lies on the sensor; None to read the rig's region as it is.
        """
        self.placement, self.resampling = placement, None
        if placement is not None:
            points = middle_of(self.camera, self.corner) + placement.moved(pixel_points(self.camera))
            self.resampling = Resampling(points, self.sensor.shape)

    def read(self, whole: Array) -> Array:
        """(rows, columns) the rig's region, with the placement undone.

        Args:
            whole: (height, width) the counts of the whole sensor.
        """
        if self.resampling is None:
            return np.asarray(whole[self.region])
        return self.resampling(whole).clip(0, self.camera.max_count)

    @property
    def exposure(self) -> float | None:
        """In s, as the camera took it: the nearest that it offers to what was set."""
        return self._exposure

    @exposure.setter
    def exposure(self, seconds: float | None) -> None:
        self._exposure = None if seconds is None else self._nearest_exposure(seconds)

    def at(self, exposure: float | None) -> Self:
        """Set the nearest exposure that the camera offers, and return this same station.

        Args:
            exposure: In s.
        """
        self.exposure = exposure
        return self

    def _nearest_exposure(self, seconds: float) -> float:
        seconds = max(seconds, self.bench.camera.least_exposure)
        seconds = min(seconds, max(self.bench.camera.longest_exposure, self.camera.exposure or 0))
        while True:
            try:
                taken = self.sensor.set_exposure(seconds)
            except Exception as cause:  # many drivers raise outside a range that they do not tell
                if seconds == _USUAL_EXPOSURE:
                    raise PhotelmError(
                        f"the camera takes no exposure ({type(cause).__name__}: {cause}). "
                        "Turn its automatic exposure off."
                    ) from None
                seconds = float(np.clip(_USUAL_EXPOSURE, seconds / 1.05, seconds * 1.05))
                continue
            if taken is None:
                raise PhotelmError("the driver's set_exposure returns nothing. Let it return the exposure in s.")
            return float(taken)

    def _ever_brighter(self) -> Iterator[Array]:
        """Whole frames, at exposures that grow fourfold up to the longest."""
        wanted, last = 1e-4, 0.0
        while wanted < 4 * self.bench.camera.longest_exposure:
            self.exposure = wanted
            assert self.exposure is not None
            if self.exposure > last:
                last, frames = self.exposure, [self.grab(whole=True) for _ in range(LONGEST_LAG + 2)]
                yield max(frames[-2:], key=np.sum)  # one of the two may be torn
            wanted = 4 * max(wanted, last)

    @property
    def frames(self) -> int:
        """Averaged per sample: at least two, which check each other."""
        return max(2, self.camera.frames)

    def expose(self, patterns: Array, exposure_ids: Array | None = None) -> Array:
        """(batch, rows, columns) the mean counts for each pattern.

        Args:
            patterns: (batch, cell rows, cell columns) from 0 to 1, or complex.
            exposure_ids: A simulator draws its noise from these. Real noise needs none.
        """
        if patterns.ndim == 4:  # colors that add in intensity, each with a frame of its own
            return np.asarray(np.mean([self.expose(own) for own in exposures(patterns)], axis=0))
        frames = np.empty((len(patterns), *self.camera.pixels), np.float32)
        done = 0
        for some in self.stream(patterns):
            frames[done : done + len(some)] = some
            done += len(some)
        return frames

    def stream(self, patterns: Array) -> Iterator[Array]:
        """As `expose`, in pieces (some, rows, columns) as they arrive: single frames, or bursts.

        Args:
            patterns: As for `expose`.
        """
        if patterns.ndim == 4:
            size = 1 if self.sequencer is None else LONGEST_BURST
            yield from (self.expose(some) for some in np.array_split(patterns, -(-len(patterns) // size)))
        elif self.sequencer is None or self.noise is None or len(patterns) < _SHORTEST_BURST:
            for pattern in patterns:
                self.writer.levels = self.writer.hologram(pattern)
                yield self.capture(self.writer.values(self.writer.levels))[None]
        else:
            marker = self.writer.values_for(random_patterns(self, 1, seed=3))[0]
            for start in range(0, len(patterns), LONGEST_BURST):
                values = self.writer.values_for(patterns[start : start + LONGEST_BURST])
                yield from self.sequencer.take(values, marker, self.capture, self.frames, self._comparer)
                self.grabbed += self.frames * len(values)
            self.expose(patterns[-1:])  # callers go on to grab frames of the last pattern

    def expose_whole(self, pattern: Array) -> Array:
        """(height, width) the mean counts of the whole sensor, from frames that are checked as in `expose`.

        Args:
            pattern: One pattern, as for `expose`.
        """
        frames: list[Array] = []
        for own in exposures(pattern[None]):
            self.expose(own)
            frames += map(self.depth.counts, self._recent)
        return np.asarray(np.mean(frames, axis=0, dtype=np.float32))

    def capture(self, values: Array, wait: float | None = None) -> Array:
        """The mean frame (rows, columns) for one pattern, taken again until its frames can be trusted.

        Args:
            values: (rows, columns) what the active area is sent.
            wait: In s, in place of the station's own.
        """
        wait, unchanged = self.wait if wait is None else wait, 0
        for attempt in range(_ATTEMPTS):
            self.writer.send(values)
            self.clock.sleep(wait * (1 + attempt))
            for _ in range(self.flush):
                self.grab()
            frames = [self.grab() for _ in range(self.frames)]
            total = frames[0].astype(np.float32)
            for frame in frames[1:]:
                total += frame
            total /= len(frames)
            if self.noise is not None:
                if not all(self._comparer.alike(self.probe(frames[0]), self.probe(frame)) for frame in frames[1:]):
                    self.retries["frames that disagreed"] += 1
                    continue
                # Nearly equal patterns do look alike, so in the end such a frame is believed. It was a fault
                # only if sending the pattern again made a difference.
                if not self._shows_last_pattern(values, self.probe(total)):
                    if unchanged:
                        self.retries["patterns that the SLM missed"] += 1
                elif unchanged < 4:
                    unchanged += 1
                    continue
            self._last_values, self._last_mean = values, self.probe(total)
            return total
        raise PhotelmError(
            f"in {_ATTEMPTS} attempts, no two frames of one pattern agreed. The bench vibrates, or the SLM flickers: "
            "run `photelm check`."
        )

    def grab(self, whole: bool = False) -> Array:
        """(rows, columns) the counts of one fresh frame.

        Args:
            whole: Whether to give the whole sensor, and not only the rig's region.
        """
        for _ in range(2 * _ATTEMPTS):
            self.grabbed += 1
            try:
                frame = self.sensor.grab()
            except Exception as cause:  # a vendor's library may raise anything
                fault, detail = "frames that failed", f" ({type(cause).__name__}: {cause})"
            else:
                fault, detail = self._fault_in(frame), ""
            if not fault:
                self._recent.append(frame)
                return self.depth.counts(frame) if whole else self._counts(frame[None])[0]
            self.retries[fault] += 1
        if fault == _MISSHAPEN:
            raise PhotelmError(
                f"the camera gave only {fault}: {np.shape(frame)}, where its driver says {tuple(self.sensor.shape)}. "
                "Set the camera to gray frames of that size, or correct the driver's shape."
            )
        raise PhotelmError(f"the camera gave only {fault}{detail}. Check its cable, and that the laser is on.")

    def _counts(self, frames: Array) -> Array:
        """(frames, rows, columns) the rig's region, from frames as the camera delivers them."""
        if self.placement:
            return np.array([self.read(self.depth.counts(frame)) for frame in frames])
        return self.depth.counts(self._cut(frames))

    def _cut(self, frames: Array) -> Array:
        """The rig's region of whole frames (..., rows, columns)."""
        rows, columns = (lines.ravel() for lines in self.region)
        if self.camera.extent == self.camera.pixels:  # a slice is far quicker
            return frames[..., rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return frames[..., rows[:, None], columns]

    @property
    def _comparer(self) -> Comparer:
        return Comparer(self._stride, self.camera.max_count, self.noise)

    def probe(self, frame: Array) -> Array:
        """(..., pixels) an even sample of a region's pixels, enough to compare frames by.

        Args:
            frame: (..., rows, columns) counts.
        """
        return self._comparer.probe(frame)

    def discrepancy(self, first: Array, second: Array) -> float:
        """The rms difference of two probes in units that go as shot noise, once a change in power is taken out.

        Args:
            first: (pixels,) counts, from `probe`.
            second: Likewise, of another frame.
        """
        return self._comparer.discrepancy(first, second)

    def _shows_last_pattern(self, values: Array, probe: Array) -> bool:
        return (
            len(self._last_mean) > 0
            and self._comparer.alike(probe, self._last_mean, self.frames)
            and not np.array_equal(values, self._last_values)
        )

    def _fault_in(self, frame: Array) -> str:
        if np.shape(frame) != tuple(self.sensor.shape):
            return _MISSHAPEN
        probe, last = self.probe(self._cut(frame)), self._last_probe
        if self.noise is None:
            self._last_probe = probe
            return ""
        is_lit = self.rig.slm.encoding == "phase"
        if is_lit and not probe.any():
            return "black frames"
        self._last_probe = probe
        # A fresh frame has fresh noise.
        return "stale frames" if self.noise > 0 and probe.any() and np.array_equal(probe, last) else ""


def random_patterns(station: Station, count: int, seed: int = 0) -> Array:
    """(count, rows, columns) patterns of up to 28 cells per side, uniform in [0, 1]."""
    slm = station.rig.slm
    cells = tuple(min(28, size // slm.least_cell) for size in slm.tile_size)
    return np.random.default_rng(seed).random((count, *cells), np.float32)


@contextmanager
def open_station(bench: BenchFile, rig: Rig, seed: int = 0) -> Iterator[Station]:
    """The bench's devices, ready to show patterns. They are closed afterwards.

    Args:
        bench: Names the devices.
        rig: What stands on the table. The arrays that it carries are used as they are.
        seed: Draws the mask, the camera's patches and the parts that are made to order, unless the rig has them.
    """
    check_seed(seed)
    if rig.slm.encoding == "field":
        raise PhotelmError(
            f"the rig {rig.name} has no SLM. On a bench, use one that makes holograms, such as oam-bench."
        )
    # The real optics stands on the table, so only what is made to order is drawn.
    made_to_order = tuple(element for element in rig.elements if element.made_to_order)
    rig = rig.with_arrays(rig.model_copy(update={"elements": made_to_order}).built(seed).arrays)
    if not bench.is_virtual:
        with open_devices(bench, rig.laser.wavelength) as (display, sensor):
            yield Station(rig, bench, display, sensor, getattr(display, "clock", Clock()))
        return
    # What comes from files stays with the rig, so that a model of this bench never has to open them.
    from_files = tuple(element for element in rig.elements if files_of(element))
    rig = rig.with_arrays(rig.model_copy(update={"elements": from_files}).built(bench.virtual.seed).arrays)
    table = rig if bench.virtual.rig is None else Rig.load(bench.folder / bench.virtual.rig)
    yield Station(rig, bench, *virtual_bench(table, bench.virtual))
