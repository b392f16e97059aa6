"""The seam between a bench and everything above it, and setting the exposure through it."""

import math
from typing import Protocol, Self, TypeVar

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics import Camera
from photelm.optics.parts.camera import EXPOSURE

_FIRST_ID = 2**62  # trial frames must not repeat the noise of frames that count
_BRIGHT_SHARE = 0.01  # of all readings; a zero order or hot pixels that cover less do not decide what is lit
_LIT_LEVEL = 0.02  # of the bright level
_LIT_PATTERNS = 32
_OVEREXPOSURE = 8  # lifts the lit level far above rounding, noise and any black level


class Bench(Protocol):
    """Anything that shows patterns and returns counts."""

    @property
    def camera(self) -> Camera:
        """Its camera."""

    @property
    def exposure(self) -> float | None:
        """In s."""

    def at(self, exposure: float | None) -> Self:
        """The bench at the nearest exposure that it offers. A real one has only itself to return.

        Args:
            exposure: In s.
        """

    def expose(self, patterns: Array, exposure_ids: Array) -> Array:
        """(batch, rows, columns) counts.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
            exposure_ids: (batch,) whole numbers that fix a simulation's noise.
        """


B = TypeVar("B", bound=Bench)


def lit_pixels(bench: Bench, patterns: Array) -> Array:
    """Find the sensor pixels that the beam reaches, whatever the laser's power and the bench's exposure.

    The bright level is the light that 1% of all readings exceed. A pixel is lit if at least a
    quarter of the patterns bring it to 2% of that level.

    Args:
        patterns: (batch, *cells) training patterns, of which the first 32 are shown.

    Returns:
        (rows, columns) booleans. All are true if no light is found, as no pixel is then special.
    """
    camera, before = bench.camera, bench.exposure
    patterns = patterns[:_LIT_PATTERNS]
    ids = _FIRST_ID + np.arange(len(patterns))
    everywhere = np.ones(camera.pixels, bool)
    try:
        bright = _search(bench, patterns, ids, everywhere, _BRIGHT_SHARE)
        overexposed = bench.at(min(_OVEREXPOSURE * bright, EXPOSURE.high))
        longer = (overexposed.exposure or bright) / bright  # a real camera may not take the time that it is asked for
        frames = overexposed.expose(patterns, ids)
    finally:
        bench.at(before)
    level = camera.black_level + (_LIT_LEVEL * longer) ** camera.gamma * (camera.max_count - camera.black_level)
    lit: Array = np.mean(frames >= level, axis=0) >= 0.25
    return lit if lit.any() else everywhere


def choose_exposure(bench: B, patterns: Array, lit: Array | None = None, is_set: bool = False) -> tuple[B, Array]:
    """Choose the exposure that saturates `camera.saturation` of the lit pixels, unless the rig fixes it.

    A camera that ends up dark or fully saturated is an error.

    Args:
        bench: A simulator or a real bench.
        patterns: (batch, *cells) training patterns.
        lit: (rows, columns) the result of `lit_pixels`, if it is known already.
        is_set: Whether the bench's present exposure is to stay.

    Returns:
        The bench at that exposure, and its counts (batch, rows, columns) for `patterns`.
    """
    camera, ids = bench.camera, _FIRST_ID + np.arange(len(patterns))
    if camera.exposure is None and not is_set:
        lit = lit_pixels(bench, patterns) if lit is None else lit
        bench = bench.at(_search(bench, patterns, ids, lit, camera.saturation))
    if (
        camera.exposure is None and camera.photons is not None and not is_set
    ):  # from the counts, by the camera's stated gain
        linear = camera.bent(bench.expose(patterns, ids) - camera.black_level, 1 / camera.gamma)
        counts = float(linear.mean()) * math.prod(camera.pixels)
        electrons = camera.frames * counts * camera.full_well / (camera.max_count - camera.black_level)
        bench = bench.at(exposure_for(camera.photons, electrons / (bench.exposure or 1)))
    frames = bench.expose(patterns, ids)
    noise_floor = camera.max_count * (4.5 * camera.read_noise / camera.full_well) ** camera.gamma
    at = f"at an exposure of {bench.exposure:.3g} s"
    if frames.max() - camera.black_level <= 0.5 + noise_floor:
        raise PhotelmError(
            f"the camera is dark: {at}, no pixel rises above its noise. "
            + (
                "Raise --photons."
                if camera.photons
                else "Raise laser.power or camera.exposure, or set camera.exposure=auto."
            )
        )
    counted = frames if lit is None else frames[:, lit]
    if (saturated := np.mean(counted >= camera.max_count)) > 0.98:
        raise PhotelmError(
            f"the camera is saturated: {at}, {saturated:.0%} of the lit pixels read {camera.max_count}. "
            + (
                "Lower --photons."
                if camera.photons
                else "Lower laser.power or camera.exposure, or set camera.exposure=auto."
            )
        )
    return bench, frames


def exposure_for(photons: float, per_second: float) -> float:
    """The exposure in s in which so many photons are detected."""
    if not per_second * EXPOSURE.low <= photons <= per_second * EXPOSURE.high:
        raise PhotelmError(
            f"the camera detects {per_second:.2g} photons a second, so no exposure gives {photons:g}. "
            "Change laser.power."
        )
    return photons / per_second


def _search(bench: Bench, patterns: Array, ids: Array, counted: Array, share: float) -> float:
    """The exposure in s that saturates `share` of the readings of the `counted` pixels (rows, columns).

    It bisects until the level that should just saturate can be read well, then scales that to the top.
    """
    camera = bench.camera
    span = camera.max_count - camera.black_level
    short, long, trial = EXPOSURE.low, EXPOSURE.high, bench.exposure or 1e-3
    tried: set[float] = set()
    while long / short > 1.01:
        bench = bench.at(trial)
        trial = bench.exposure or trial  # a real camera takes the nearest that it offers
        if trial in tried:
            return trial
        tried.add(trial)
        readings = bench.expose(patterns, ids)[:, counted]
        above_black = np.array(np.quantile(readings, 1 - share), float) - camera.black_level
        level = float(camera.bent(above_black, 1 / camera.gamma))
        if max(span / 3, 16) <= level < span:
            return min(trial * (span - 0.5) / level, EXPOSURE.high)
        if level < span:
            short = trial
            aimed = trial * 0.7 * span / level if level >= 2 else trial * 16
        else:
            long = trial
            aimed = trial / 16
        trial = aimed if short * 1.01 < aimed < long / 1.01 else math.sqrt(short * long)
    return long
