"""A camera's counts without light, found while the light stays on."""

from itertools import combinations

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab.station import Station, random_patterns

_FRAMES = 5  # their median is not moved by a torn one


def dark_frame(station: Station) -> Array:
    """(rows, columns) the counts at an exposure of zero, which no camera offers.

    Two patterns give two estimates. What they share is the sensor's fixed pattern, and the rest is noise.
    """
    first, second = (_extrapolated(station, pattern) for pattern in random_patterns(station, 2, seed=2))
    level = float(np.nanmedian([station.probe(first), station.probe(second)]))
    first, second = np.nan_to_num(first - level), np.nan_to_num(second - level)
    mean = (first + second) / 2
    shared = max(float(np.mean(first * second)), 0) / max(float(np.mean(mean**2)), 1e-12)
    return np.asarray(level + shared * mean, np.float32)


def _extrapolated(station: Station, pattern: Array) -> Array:
    """From two exposures of one pattern; NaN where the longer saturates."""
    exposure = station.exposure
    assert exposure is not None
    long = station.expose(pattern[None])[0]
    try:
        short = _frame_at(station, exposure / 4)
        # Close to the camera's least exposure the two hardly differ, so the longer must grow.
        for factor in (2, 4, 8):
            if np.std(station.probe(long) - station.probe(short)) > 0.4 * np.std(station.probe(short)):
                break
            long = _frame_at(station, factor * exposure)
    finally:
        station.exposure = exposure
    # The difference is light alone. The shorter frame holds some share of it, on top of the dark frame.
    # Fitting that share needs neither the true exposures nor a steady laser.
    light = np.where(long < 0.95 * station.camera.max_count, long - short, np.nan)
    lights, shorts = station.probe(light), station.probe(short)
    fair = np.isfinite(lights)
    if fair.sum() < 4 or not np.ptp(lights[fair]):
        raise PhotelmError(
            "no dark frame can be found, since two exposures give the same frame or a saturated one. "
            "Turn the camera's automatic exposure off, or dim the light."
        )
    share = float(np.polyfit(lights[fair].astype(float), shorts[fair].astype(float), 1)[0])
    return np.asarray(short - share * light)


def _frame_at(station: Station, seconds: float) -> Array:
    station.exposure = seconds
    frames = [station.grab() for _ in range(station.flush + _FRAMES)][-_FRAMES:]
    # Sorting pair by pair is many times quicker than NumPy's median over so short an axis.
    for low, high in combinations(range(_FRAMES), 2):
        frames[low], frames[high] = np.minimum(frames[low], frames[high]), np.maximum(frames[low], frames[high])
    return frames[_FRAMES // 2].astype(np.float32)
