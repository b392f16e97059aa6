"""The phase that an SLM really gives for each gray level."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress, no_progress
from photelm.lab.station import Station, random_patterns


def measure_phases(station: Station, values: Array, progress: Progress = no_progress) -> Array:
    """(values,) the phase in rad that each value gives, from 0 and rising.

    Half of the pixels take each value in turn. Behind any linear optics the frames are then
    a + b cos(phase) + c sin(phase): an ellipse, on which the phase is the angle.

    Args:
        values: (values,) what the device is sent. They must ascend in small steps.
    """
    writer, slm = station.writer, station.rig.slm
    background = writer.values(writer.hologram(random_patterns(station, 1)[0]))
    rows, columns = np.indices(background.shape)
    # Crosstalk gives the pixels at a patch's edge other phases, so they must be a small part of it.
    side = max(1, min(background.shape) // 28, min(16, min(background.shape) // 6))
    chosen = np.random.default_rng(0).random(background.shape)[rows // side, columns // side] < 0.5
    if slm.carrier_period:  # stripes at the carrier's period reach the first order
        chosen &= columns % slm.carrier_period < slm.carrier_period / 2
    # Forth and back, so that a steady drift cancels.
    probes: list[Array] = []
    for value in [*values, *values[::-1]]:
        progress("Measuring", len(probes), 2 * len(values))
        probes.append(station.probe(station.capture(np.where(chosen, value, background))))
    there, back = np.split(np.array(probes), 2)
    unsaturated = np.maximum(there, back).max(axis=0) < 0.98 * station.camera.max_count
    frames = ((there + back[::-1]) / 2)[:, unsaturated]
    left, strengths, _ = np.linalg.svd(frames - frames.mean(axis=0), full_matrices=False)
    if len(strengths) < 3 or strengths[1] < 2 * strengths[2]:
        raise PhotelmError(
            "the frames do not interfere clearly enough to measure the SLM's phase. "
            "Check the polarization and that the speckle is stable, "
            "or measure a grating's first order with a power meter and give that with --from."
        )
    laser = station.rig.laser  # phases are stated for its `wavelength`, whatever its lines
    return np.asarray(_angles_on_ellipse(left[:, :2]) * (laser.mean_wavelength / laser.wavelength))


def phase_error(station: Station) -> float:
    """The greatest departure in rad from a linear response, through the look-up table in use."""
    writer, count = station.writer, station.rig.slm.gray_levels
    levels = np.unique(np.linspace(0, count - 1, 24).astype(int))
    if len(levels) < 8 or not station.rig.slm.shows_phase:
        return 0.0
    errors = measure_phases(station, writer.table[levels * writer.sign % count]) - 2 * np.pi * levels / count
    return float(np.abs(errors - errors.mean()).max())


def phase_remedy(station: Station) -> str:
    """What to do about a phase response that is not linear."""
    writer = station.writer
    return (
        f"The SLM is sent levels up to {writer.table.max()}, and takes up to {writer.top}. Set slm.gray_levels to the "
        "level that gives 2 pi, or run `photelm calibrate phase` and name its table in the bench file."
    )


def phases_from_power(power: Array) -> Array:
    """Phases from a binary grating between level 0 and each level, whose first order goes as sin^2(phase / 2).

    Args:
        power: (levels,) the first order's power at each gray level from 0, in any unit.
    """
    from scipy.signal import find_peaks

    turns = np.sort(np.concatenate([find_peaks(sign * power, prominence=0.2 * np.ptp(power))[0] for sign in (1, -1)]))
    if not len(turns) or power[0] > power.min() + 0.2 * np.ptp(power):
        raise PhotelmError("the power must start near its least and pass a maximum. Measure over more gray levels.")
    phases = np.empty(len(power))
    for number, (start, end) in enumerate(zip([0, *turns], [*turns, len(power) - 1], strict=True)):
        # The last stretch ends early, and is taken to head for the extreme before it.
        goal = power[end] if number < len(turns) else power[[0, *turns][-2]]
        share = np.clip((power[start : end + 1] - power[start]) / (goal - power[start]), 0, 1)
        phases[start : end + 1] = np.pi * number + 2 * np.arcsin(np.sqrt(share))
    return np.maximum.accumulate(phases)


def linearizing_table(values: Array, phases: Array, steps: int = 256) -> Array:
    """(steps,) the value for each of so many even steps through 2 pi.

    Args:
        values: (values,) what the device was sent.
        phases: (values,) the phase of each, in rad.
    """
    if phases[-1] < 1.9 * np.pi:
        raise PhotelmError(
            f"the SLM reaches only {phases[-1] / np.pi:.2f} pi. Use a shorter wavelength, or a wider voltage range."
        )
    wanted = 2 * np.pi * np.arange(steps) / steps
    return np.asarray(np.rint(np.interp(wanted, np.maximum.accumulate(phases), values)), int)


def _angles_on_ellipse(points: Array) -> Array:
    x, y = points.T
    # The points are centered, so the ellipse encloses the origin and its constant term can be 1.
    xx, xy, yy, *linear = np.linalg.lstsq(np.column_stack([x * x, x * y, y * y, x, y]), np.ones(len(x)))[0]
    form = np.array([[xx, xy / 2], [xy / 2, yy]])
    if np.linalg.eigvalsh(form)[0] <= 0:
        raise PhotelmError(
            "the SLM turns the phase too little to measure. Check the polarization, the wavelength and slm.gray_levels."
        )
    circle = (points + np.linalg.solve(form, linear) / 2) @ np.linalg.cholesky(form)
    angles = np.unwrap(np.arctan2(circle[:, 1], circle[:, 0]))
    return np.asarray((angles - angles[0]) * np.sign(angles[-1] - angles[0]))
