"""The seam between a bench and everything above it, and setting the exposure through it."""

import math
from typing import Protocol

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics import Camera
from photelm.optics.camera import EXPOSURE

_FIRST_ID = 2**62  # trial frames must not repeat the noise of frames that count


class Bench(Protocol):
    """Anything that shows patterns and returns counts."""

    camera: Camera
    exposure: float | None

    def expose(self, patterns: Array, exposure_ids: Array) -> Array: ...


def set_exposure(bench: Bench, patterns: Array) -> Array:
    """Choose the exposure on training `patterns`, unless the rig fixes it, and return their frames.

    A camera that ends up dark or fully saturated is an error.
    """
    camera, ids = bench.camera, _FIRST_ID + np.arange(len(patterns))
    if camera.exposure is None:
        bench.exposure = _search(bench, patterns, ids)
    frames = bench.expose(patterns, ids)
    noise_floor = 4.5 * camera.read_noise * camera.max_count / camera.full_well
    at = f"at an exposure of {bench.exposure:.3g} s"
    if frames.max() - camera.black_level <= 0.5 + noise_floor:
        raise PhotelmError(
            f"the camera is dark: {at}, no pixel rises above its noise. "
            "Raise laser.power or camera.exposure, or set camera.exposure=auto."
        )
    if (saturated := np.mean(frames >= camera.max_count)) > 0.98:
        raise PhotelmError(
            f"the camera is saturated: {at}, {saturated:.0%} of pixels read {camera.max_count}. "
            "Lower laser.power or camera.exposure, or set camera.exposure=auto."
        )
    return frames


def _search(bench: Bench, patterns: Array, ids: Array) -> float:
    """Bisect until the level that should just saturate can be read well, then scale it to the top."""
    camera = bench.camera
    span = camera.max_count - camera.black_level
    short, long, trial = EXPOSURE.low, EXPOSURE.high, 1e-3
    while long / short > 1.01:
        bench.exposure = trial
        level = float(np.quantile(bench.expose(patterns, ids), 1 - camera.saturation)) - camera.black_level
        if max(span / 3, 16) <= level < span:
            return min(trial * (span - 0.5) / level, EXPOSURE.high)
        short, long = (trial, long) if level < span else (short, trial)
        aimed = trial * 0.7 * span / level if 2 <= level < span else trial * (16 if level < span else 1 / 16)
        trial = aimed if short * 1.01 < aimed < long / 1.01 else math.sqrt(short * long)
    return long
