"""Measure the faults that a rig can hold: the camera's gamma, the laser's noise, the SLM's flicker and the drift."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from photelm.common.types import Array
from photelm.diagnostics.geometry import correlation
from photelm.lab import Station
from photelm.lab.darks import dark_frame
from photelm.lab.station import random_patterns
from photelm.lab.timing import whole_frames
from photelm.rig import Rig
from photelm.simulation import Optics
from photelm.simulation.moments import Moments

_STILL_FRAMES, _MEAN_FRAMES = 160, 48
_STRETCH = 0.08  # by which the phase is made larger and smaller, to learn what flicker looks like
_SURE = 4  # standard errors; an effect below that is taken for none


@dataclass(frozen=True, eq=False)
class Steadiness:
    """How frames of one pattern differ.

    Attributes:
        intensity_noise: The relative rms change of the power from frame to frame.
        flicker: Likewise of the SLM's phase.
        transfer: (groups of pixels, 2) the mean in linear counts, and the variance that is left without those two.
    """

    intensity_noise: float
    flicker: float
    transfer: Array


def measure_gamma(station: Station) -> float | None:
    """From the steps between three exposures, in which the black level and a fixed extra time cancel.

    None if the camera offers no three such exposures, or too few pixels stay in its range.
    """
    usual, top = station.exposure, station.camera.max_count
    assert usual is not None
    station.expose(random_patterns(station, 1))
    seconds, rounds = np.zeros(3), np.zeros((4, 3), object)
    for turn, step in np.ndindex(rounds.shape):  # in turns, so that a slow swing of the laser cancels
        station.exposure = usual * 2.5**step
        seconds[step] = station.exposure
        rounds[turn, step] = whole_frames(_probes(station, _MEAN_FRAMES // 4)).mean(axis=0)
    station.exposure = usual
    counts = np.array([np.mean(list(own), axis=0) for own in rounds.T])
    fair = (counts[2] < 0.7 * top) & (counts[2] - counts[0] > 0.1 * top)
    if fair.sum() < 4 or np.any(seconds[1:] < 1.5 * seconds[:-1]):
        return None
    first, second = np.diff(counts[:, fair].sum(axis=1))

    def miss(gamma: float) -> float:
        early, late = np.diff((seconds / usual) ** gamma)
        return float(late * first - early * second)

    if miss(0.2) * miss(5) >= 0:
        return None
    gamma = float(brentq(miss, 0.2, 5))
    return round(gamma, 2) if abs(gamma - 1) > 0.05 else 1.0


def measure_steadiness(station: Station, gamma: float) -> Steadiness:
    """Each frame of a still pattern is the mean frame times a power, plus what a stretch of the phase changes."""
    camera, writer = station.camera, station.writer
    dark, levels = station.probe(dark_frame(station)), writer.hologram(random_patterns(station, 1)[0])

    def frames(stretch: float, count: int) -> Array:
        station.capture(writer.values(np.rint(levels * stretch).astype(int)))
        return camera.bent(whole_frames(_probes(station, count)) - dark, 1 / gamma)

    middle = 1 / (1 + _STRETCH) if station.rig.slm.shows_phase else 1
    still = frames(middle, _STILL_FRAMES)
    shapes = [still.mean(axis=0)]
    if station.rig.slm.shows_phase:
        less, more = (frames(middle * (1 + side * _STRETCH), _MEAN_FRAMES).mean(axis=0) for side in (-1, 1))
        shapes.append((more - less) / (2 * _STRETCH))
    span = camera.max_count - np.median(dark)
    fair = shapes[0] < 0.7 * span
    still, design = still[:, fair], np.array(shapes)[:, fair].T
    weights = 1 / np.sqrt(design[:, :1].clip(0) + 0.02 * span)  # shot noise grows with the light
    solver = np.linalg.pinv(design * weights) * weights.T
    amounts = still @ solver.T
    variance = np.var(still - amounts @ design.T, axis=0, ddof=1) * len(design) / max(len(design) - len(shapes), 1)
    # Differences of neighbors leave out slow swings, and the camera's noise alone makes some of what is left.
    seen, of_camera = np.mean(np.diff(amounts, axis=0) ** 2, axis=0) / 2, solver**2 @ variance
    is_real = seen > of_camera * (1 + _SURE * math.sqrt(3 / len(still)))
    sizes = np.sqrt(np.where(is_real, seen - of_camera, 0)).astype(float).round(4).tolist()
    groups = np.array_split(np.argsort(design[:, 0]), min(16, len(design)))
    transfer = np.array([[design[group, 0].mean(), variance[group].mean()] for group in groups])
    return Steadiness(sizes[0], sum(sizes[1:]), transfer)


def drift_time(history: Array) -> float | None:
    """In s, from (frames, 2) times and correlations with the first frame; None if they do not fall for sure."""
    # Further down, the beam's outline keeps the correlation from falling along a Gaussian.
    times, likeness = history[np.minimum.accumulate(history[:, 1]) > 0.75 * history[:, 1].max()].T
    if len(times) < len(history) and len(times) < 5:  # it fell too quickly for a fit
        time, value = history[len(times)]
        return float(time / math.sqrt(-math.log(max(value, 0.05))))
    (slope, _), spread = np.polyfit(times**2, np.log(likeness), 1, cov=True)
    is_sure = -slope > _SURE * math.sqrt(spread[0, 0]) and -slope * times[-1] ** 2 > 1e-4
    return float(1 / math.sqrt(-slope)) if is_sure else None


def drift_time_for(rig: Rig, pattern: Array, seen: float) -> float:
    """The drift.time with which a rig's frames of a pattern (1, *cells) lose their correlation as the bench's did.

    The two differ where the beam's outline is a large part of a frame, since that does not drift.

    Args:
        seen: From `drift_time`.
    """
    optics, age = Optics.compile(rig.with_settings({"drift.time": seen}).built(), pattern.shape[1:]), 0.4
    first = optics(pattern).ravel()
    later = (optics(pattern, Moments(None, np.array([age]), seed)).ravel() for seed in range(8))
    lost = -math.log(np.mean([correlation(first, own) for own in later]))
    return float(f"{seen * math.sqrt(max(lost, 1e-6)) / age:.3g}")


def _probes(station: Station, count: int) -> Array:
    return np.array([station.probe(station.grab()) for _ in range(station.flush + count)][-count:])
