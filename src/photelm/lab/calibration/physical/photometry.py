"""The laser's power and the camera's black level, gain and noise, once the light on each pixel is known."""

import math

import numpy as np

from photelm.common.types import Array
from photelm.lab.calibration.physical.fit import Misfit
from photelm.lab.calibration.physical.frames import Shots
from photelm.lab.calibration.physical.unknowns import Unknown
from photelm.rig import Realization


def with_photometry(
    rig: Realization, light: Array, shots: Shots, misses: float
) -> tuple[Realization, list[Unknown], list[str]]:
    """The rig that gives the bench's counts, the numbers that were found, and the names of those that were not.

    Args:
        rig: With the fitted optics. It keeps its own gain or read noise where the frames do not show them.
        light: (holograms, rows, columns) the share of its laser's power on each pixel. The last makes the spots.
        misses: The twin's rms error in counts. It is added to the read noise, so that no readout trusts it too far.
    """
    camera, laser, frames = rig.camera, rig.laser, shots.pairs.mean(axis=1)
    slopes, _ = Misfit(frames, camera.max_count).lines(light)
    # Between the spots it is dark, and their exposure is too short for stray light to count.
    is_dark = light[-1] <= np.quantile(light[-1], 0.2)
    black = float(np.clip(np.mean((frames[-1] - slopes[-1] * light[-1])[is_dark]), 0, camera.max_count / 2))
    span = camera.max_count - black

    (gain, floor), (gain_error, floor_error) = photon_transfer(shots.pairs - black, span)
    numbers, unknown = [Unknown("black level", black, 0.0, "counts")], []
    if gain > 3 * gain_error:
        numbers.append(Unknown("gain", gain, gain_error, "counts per electron"))
    else:
        gain = span / camera.full_well
        unknown.append("gain")
    if floor > 3 * floor_error:
        read_noise = math.sqrt(floor)
        numbers.append(Unknown("read noise", read_noise, floor_error / (2 * read_noise), "counts"))
    else:
        read_noise = camera.read_noise * gain
        unknown.append("read noise")
    numbers.append(Unknown("error of the twin", misses, 0.0, "counts"))

    electrons_per_second = np.median(slopes / shots.exposures) / gain
    power = float(np.clip(electrons_per_second / camera.electrons_per_joule(laser.wavelength), 1e-18, 100))
    noise = math.hypot(read_noise, misses) / gain
    parts = {
        "camera": camera.model_copy(
            update={"black_level": black, "full_well": max(span / gain, 1), "read_noise": noise}
        ),
        "laser": laser.model_copy(update={"power": power}),
    }
    return rig.model_copy(update=parts), numbers, unknown


def photon_transfer(pairs: Array, span: float) -> tuple[list[float], list[float]]:
    """The gain in counts per electron and the variance without light, and their standard errors (EMVA 1288).

    Args:
        pairs: (holograms, 2, rows, columns) counts above the black level.
    """
    means, variances = [], []
    for pair in pairs:
        first, second = pair[:, pair.max(axis=0) < 0.95 * span]
        scale = (first.sum() + 1) / (second.sum() + 1)  # the laser's flicker is no noise of the camera
        means.append((first + second) / 2)
        variances.append((first - scale * second) ** 2 / 2 - 1 / 12)  # rounding adds a twelfth
    mean, variance = np.concatenate(means, dtype=float), np.concatenate(variances, dtype=float)
    variance, mean = variance[mean > 4], mean[mean > 4]  # lower counts lose noise to clipping and rounding
    if len(mean) < 200:
        return [0.0, 0.0], [math.inf, math.inf]
    line, covariance = np.polyfit(mean, variance, 1, w=1 / (mean + 0.05 * span), cov=True)
    return line.tolist(), np.sqrt(np.diag(covariance)).tolist()
