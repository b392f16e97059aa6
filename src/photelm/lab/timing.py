"""What must be known before a frame can be trusted: exposure, noise, the camera's lag and the SLM's settling."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab.exposure import final_exposure, refuse_automatic_control, rough_exposure
from photelm.lab.station import LONG_WAIT, LONGEST_LAG, Station, random_patterns
from photelm.simulation import choose_exposure

NOT_FOLLOWING = (
    f"the camera's frames do not follow the SLM, or lag by over {LONGEST_LAG} frames. Check that the beam lies on the "
    "active area, that it is polarized along the SLM's axis, that the camera is not free-running, and that "
    "noise or flicker does not drown the speckle."
)
_WAITS = (0.0, *(1e-3 * 2 ** (np.arange(19) / 2)).tolist())
_SETTLED = 0.015  # of the difference between the two patterns' frames


@dataclass(frozen=True)
class Timing:
    """How long a bench takes to follow a new pattern."""

    lag: int
    """Frames of the old pattern that arrive after a change."""
    settling: float
    """In s."""
    remainders: dict[float, float]
    """By wait: how far the frame still is from its final state, as a share of the whole change."""


def measure_timing(
    station: Station, patterns: Array, exposure: float | None = None, tests_camera: bool = False
) -> Timing:
    """Set the exposure, and measure noise, lag and settling. The station then works safely.

    Args:
        patterns: (count, rows, columns) what will be shown, to choose the exposure on.
        exposure: In s, to take in place of the rig's or a chosen one.
        tests_camera: Whether to refuse a camera that adjusts itself, which takes a few seconds more.
    """
    if not station.depth.is_certain:
        raise PhotelmError(
            f"the camera's driver claims {station.depth.bits} bits, but too little light arrives to tell how many "
            "of them it fills. Let more light in, or set bit_depth under [camera] in the bench file."
        )
    station.wait, station.flush, station.noise = LONG_WAIT, LONGEST_LAG, None
    fixed = exposure or station.camera.exposure
    if fixed is None:
        rough_exposure(station)
    else:
        station.exposure = fixed
    if tests_camera:
        refuse_automatic_control(station)
    if fixed and not exposure:
        choose_exposure(station, patterns[:2])  # only refuses a dark or saturated camera
    timing = _lag_and_settling(station)
    if fixed is None:
        # The search comes last, since each of its frames now takes far less time.
        station.flush, station.noise = 2 * timing.lag + 3, None
        final_exposure(station, patterns)
        measure_noise(station)
        station.flush = timing.lag + 1
    station.retries.clear()
    return timing


def measure_noise(station: Station) -> None:
    """Find how far two good frames differ at the present exposure."""
    values = station.writer.values(station.writer.hologram(random_patterns(station, 1)[0]))
    for _ in range(5):  # in case the SLM misses one
        station.capture(values)
    probes = whole_frames(np.array([station.probe(station.grab()) for _ in range(25)]))
    differences = np.array([station.discrepancy(a, b) for a, b in pairwise(probes)])
    differences = differences[differences > 0] if differences.any() else np.zeros(1)
    # Shot noise makes all pairs differ alike, and flicker some of them several times as much as others.
    station.noise = float(np.quantile(differences[differences <= 8 * np.quantile(differences, 0.25)], 0.8))


def whole_frames(probes: Array) -> Array:
    """Probes (frames, pixels) of one pattern, less the torn ones, in which bright pixels have lost their light."""
    typical = np.median(probes, axis=0)
    bright = typical > (typical.min() + typical.mean()) / 2
    if not bright.any():
        return probes
    lost = np.mean(probes[:, bright] - typical.min() < 0.1 * (typical[bright] - typical.min()), axis=1)
    return np.asarray(probes[lost <= np.median(lost) + 0.002])


def _lag_and_settling(station: Station) -> Timing:
    first, second = (station.writer.values(station.writer.hologram(p)) for p in random_patterns(station, 2))
    measure_noise(station)
    assert station.noise is not None
    old, new = (station.probe(station.capture(values)) for values in (first, second))
    if station.discrepancy(old, new) < 2 * station.noise + 0.05:
        raise PhotelmError(NOT_FOLLOWING)

    def after(wait: float, count: int) -> list[Array]:
        """Probes of the frames that follow a change from the first pattern to the second."""
        station.capture(first)
        station.writer.send(second)
        station.clock.sleep(wait)
        return [station.probe(station.grab()) for _ in range(count)]

    def is_old(probe: Array) -> bool:
        return station.discrepancy(probe, old) < station.discrepancy(probe, new)

    lags = (int(np.flatnonzero([True, *map(is_old, after(LONG_WAIT, LONGEST_LAG + 1))])[-1]) for _ in range(5))
    lag = sorted(lags)[2]
    station.flush = lag + 1

    def remainder(wait: float) -> float:
        early, final = after(wait, lag + 1)[-1], station.probe(station.capture(second))
        noise = (station.noise or 0) ** 2 * (1 + 1 / station.frames) / 2
        return float(
            np.sqrt(max(station.discrepancy(early, final) ** 2 - 1.3 * noise, 0)) / station.discrepancy(old, new)
        )

    remainders = {}
    for wait in _WAITS:
        remainders[wait] = float(np.median([remainder(wait) for _ in range(3)]))
        if remainders[wait] < _SETTLED:
            station.wait = 1.5 * wait + 1e-3
            return Timing(lag, wait, remainders)
    raise PhotelmError(
        f"{wait:.2g} s after a new pattern, the frames still change by {remainders[wait]:.0%} of the whole. The SLM is "
        f"slower than that, the camera lags by over {LONGEST_LAG} frames, or the speckle is not stable."
    )


def apply_settings(station: Station, timing: Timing) -> None:
    """Use the bench file's wait and flush where it has them, unless they are too short."""
    settle, flush = station.bench.slm.settle, station.bench.camera.flush
    if settle is not None and settle < timing.settling / 1.5:
        raise PhotelmError(
            f"the SLM needs {1e3 * timing.settling:.3g} ms to settle, and slm.settle is {1e3 * settle:.3g} ms. "
            "Raise it, or leave it out."
        )
    if flush is not None and flush < timing.lag:
        raise PhotelmError(
            f"the camera lags by {timing.lag} frames, and camera.flush is {flush}. Raise it, or leave it out."
        )
    station.wait = station.wait if settle is None else settle
    station.flush = station.flush if flush is None else flush
