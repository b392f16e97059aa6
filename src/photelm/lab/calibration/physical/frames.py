"""Take the few frames of a calibration, on a bench whose exposure and lag are not known yet."""

from dataclasses import dataclass

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress
from photelm.lab.exposure import filled_range, refuse_saturation, too_dark
from photelm.lab.station import LONG_WAIT, LONGEST_LAG, Station
from photelm.lab.timing import NOT_FOLLOWING

_BRIGHT = 0.995  # the share of the pixels that should stay below `_AIM`
_AIM = 0.8  # of the camera's range
_ROUNDS = 8
_SPARE_FRAMES = 6  # for those that are torn or stale


@dataclass(frozen=True, eq=False)
class Shots:
    """What the camera gave.

    Attributes:
        pairs: (holograms, 2, rows, columns) two frames of each hologram, in counts.
        exposures: (holograms,) in s.
    """

    pairs: Array
    exposures: Array


def take_shots(station: Station, levels: Array, expected: Array, progress: Progress) -> Shots:
    """Find the exposure on the first two holograms, and scale it for each by what the rig predicts.

    Args:
        levels: (holograms, rows, columns) gray levels of the active area. The last makes the spots.
        expected: (holograms, rows, columns) the share of the laser's power on each pixel, by the rig as it is given.
    """
    camera, laser, shutter = station.camera, station.rig.laser, _Shutter(station)
    bright = np.quantile(expected, _BRIGHT, axis=(1, 2))
    bright[-1] = max(bright[-1], expected[-1].max() / 3)  # the spots are few, and their peaks must show
    # The exposure times the bright level. It starts at what the rig's own laser would need.
    dose = _AIM * camera.full_well / (laser.power * camera.electrons_per_joule(laser.mean_wavelength))
    taken: dict[int, tuple[Array, float]] = {}

    def take(number: int) -> tuple[Array, float]:
        station.exposure = dose / bright[number]
        assert station.exposure is not None
        return shutter.pair(levels[number]), station.exposure

    for attempt in range(_ROUNDS):
        number = attempt % 2  # a new hologram each time, so that its frames can be told from older ones
        pair, exposure = take(number)
        level = filled_range(pair, 0.98, camera.max_count)
        is_clipped = np.mean(pair >= camera.max_count) > 0.05
        wanted = _AIM * np.quantile(expected[number], 0.98) / bright[number]
        factor = 1 / 8 if is_clipped else min(wanted / max(level, 1e-6), 30)
        granted = exposure * bright[number] / dose
        is_at_limit = granted > 2 if factor < 1 else granted < 0.5
        dose = exposure * bright[number] * factor
        if 0.6 < factor < 2 or is_at_limit:
            break
    refuse_saturation(station, pair, 0.3)
    if level < 0.02:
        raise too_dark(exposure)
    taken[number] = pair, exposure
    for other in range(len(levels)):
        progress("Measuring", other, len(levels))
        if other == number:
            continue
        for _ in range(2):  # the SLM may miss a hologram
            taken[other] = take(other)
            if shutter.saw_change:
                break
        else:
            raise PhotelmError(f"{NOT_FOLLOWING} Then run `photelm check`.")
    pairs, exposures = zip(*(taken[n] for n in range(len(levels))), strict=True)
    return Shots(np.array(pairs), np.array(exposures))


class _Shutter:
    """Takes frames until they show the new hologram, so that a camera costs only the lag that it has.

    `Station.capture` needs the noise and the lag first, and measuring them takes many times a calibration's frames.
    """

    def __init__(self, station: Station) -> None:
        self._station = station
        self._last: Array | None = None
        self._longest_lag = LONGEST_LAG if station.bench.camera.flush is None else station.bench.camera.flush
        self._last_noise = 0.0
        self.saw_change = False

    def pair(self, levels: Array) -> Array:
        station, settle = self._station, self._station.bench.slm.settle
        station.writer.write(levels)
        station.clock.sleep(LONG_WAIT if settle is None else settle)
        top = station.camera.max_count
        frames: list[Array] = []
        for done in range(self._longest_lag + 2 + _SPARE_FRAMES):
            frames = [*frames[-1:], station.grab().astype(np.float32)]
            if not done:
                continue
            noise = _distance(*frames)
            if noise > 0.15 * frames[1].std() + 0.01 * top:  # one of them is torn, or of the hologram before
                continue
            least = 3 * max(noise, self._last_noise) + 0.002 * top
            self.saw_change = self._last is not None and _distance(frames[0], self._last) > least
            is_fresh = self.saw_change or done > self._longest_lag
            # A frame that is sent twice has the same noise. So has a dark or a saturated one, in the end.
            if is_fresh and (not np.array_equal(frames[0], frames[1]) or done > self._longest_lag + 2):
                self._last, self._last_noise = frames[1], noise
                return np.array(frames)
        raise PhotelmError(
            "no two frames of one pattern agree. The bench vibrates, or the SLM flickers or is slower than "
            "slm.settle: run `photelm check`."
        )


def _distance(first: Array, second: Array) -> float:
    """The rms difference in counts, apart from what a flickering laser explains."""
    scale = np.clip((first.sum() + 1) / (second.sum() + 1), 0.8, 1.25)
    return float(np.sqrt(np.mean((first - scale * second) ** 2)))
