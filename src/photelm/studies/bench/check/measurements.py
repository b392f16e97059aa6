"""A few minutes of measurements before a long recording, each with a verdict and a remedy."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.ndimage import center_of_mass

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress
from photelm.diagnostics.geometry import correlation
from photelm.lab import Station
from photelm.lab.calibration.phase_response import phase_error, phase_remedy
from photelm.lab.station import random_patterns
from photelm.lab.timing import Timing, apply_settings, measure_timing
from photelm.rig import Rig
from photelm.studies.bench.check.faults import drift_time, drift_time_for, measure_gamma, measure_steadiness
from photelm.studies.bench.check.rate import measure_rate
from photelm.studies.bench.check.result import CheckResult, Finding, Verdict


@dataclass(eq=False)
class _Checkup:
    """What has been measured so far. The arrays are those of `CheckResult`."""

    station: Station
    rig: Rig
    timing: Timing = field(default_factory=lambda: Timing(0, 0.0, {}))
    findings: list[Finding] = field(default_factory=list)
    sensor_frame: Array = field(default_factory=lambda: np.zeros((1, 1)))
    transfer: Array = field(default_factory=lambda: np.zeros((0, 2)))
    history: Array = field(default_factory=lambda: np.zeros((0, 3)))
    settings: dict[str, float | None] = field(default_factory=dict)

    def add(self, what: str, value: float, text: str, poor: object, remedy: str, bad: object = False) -> None:
        verdict: Verdict = "poor" if poor else "good"
        if bad:
            verdict = "bad"
        self.findings.append(Finding(what, float(value), text, verdict, remedy if poor or bad else ""))

    def add_failure(self, what: str, text: str, remedy: str) -> None:
        self.findings.append(Finding(what, None, text, "bad", remedy))


def measure_bench(station: Station, rig: Rig, seconds: float, progress: Progress) -> CheckResult:
    """Measure a bench. A measurement that fails is a bad finding, and ends the check.

    Args:
        rig: What stands on the table, as the user gave it.
        seconds: How long stability is watched, in s.
    """
    found = _Checkup(station, rig)
    steps: dict[str, Callable[[_Checkup], None]] = {
        "Frames": _frames,
        "Beam": _beam,
        "Timing": _timing,
        "Sensor": _sensor,
        "Phase response": _phase,
        "Rate": _rate,
        "Stability": partial(_stability, seconds=seconds),
    }
    if not station.rig.slm.shows_phase:
        del steps["Phase response"]
    for done, (what, step) in enumerate(steps.items()):
        progress("Checking", done, len(steps))
        try:
            step(found)
        except PhotelmError as cause:
            fault, _, remedy = str(cause).partition(". ")
            found.add_failure(what, fault, remedy)
            # Show what the camera sees, if it gives a frame at all.
            station.noise = None
            with suppress(PhotelmError):
                found.sensor_frame = station.grab(whole=True)
            break
    progress("Checking", len(steps), len(steps))
    return CheckResult(
        simulated=station.bench.is_virtual,
        checks=found.findings,
        sensor_frame=found.sensor_frame,
        max_count=station.camera.max_count,
        region=(*station.corner, *station.camera.extent),
        settling=np.array(list(found.timing.remainders.items())).reshape(-1, 2),
        transfer=found.transfer,
        history=found.history,
        rig=rig.with_settings(found.settings) if "drift.time" in found.settings else None,
    )


def _frames(found: _Checkup) -> None:
    station = found.station
    found.timing = measure_timing(station, random_patterns(station, 12), tests_camera=True)
    text = f"follow the SLM, with {station.depth.bits} bits"
    found.add("Frames", station.depth.bits, text, False, "")


def _beam(found: _Checkup) -> None:
    station, camera = found.station, found.station.camera
    frames, wholes = [], []
    for pattern in random_patterns(station, 16):
        frames.append(station.expose(pattern[None])[0])
        wholes.append(station.grab(whole=True).astype(np.float32))
    found.sensor_frame = wholes[0]
    # Only light that follows the SLM counts, not room light or a stray reflection.
    moving = np.std(wholes, axis=0)
    moving = np.where(moving > 0.25 * np.quantile(moving, 0.999), moving, 0)
    center = np.array(center_of_mass(moving))
    best = np.rint(center - (np.array(camera.extent) - 1) / 2)
    best = np.clip(best, 0, np.subtract(moving.shape, camera.extent)).astype(int)
    off = np.abs((center - station.corner + 0.5) / camera.extent - 0.5).max()
    where = f"centered on row {center[0]:.0f}, column {center[1]:.0f}"
    found.add("Beam", off, where, off > 0.15, f"Move the camera, or set camera.corner = {best.tolist()}.", off > 0.5)
    _exposure(found, np.array(frames))
    _grain(found, np.array(frames))


def _exposure(found: _Checkup, frames: Array) -> None:
    station, camera = found.station, found.station.camera
    assert station.exposure is not None
    saturated = np.mean(frames >= camera.max_count)
    text = f"{1e3 * station.exposure:.3g} ms, {saturated:.1%} of pixels saturated"
    too_bright, too_dim = saturated > 2 * camera.saturation + 0.02, np.quantile(frames, 0.99) < camera.max_count / 4
    remedy = "Lower the power or the exposure." if too_bright else "Raise the power, or set camera.exposure=auto."
    found.add("Exposure", station.exposure, text, too_bright or too_dim or station.exposure > 0.1, remedy)


def _grain(found: _Checkup, frames: Array) -> None:
    """The full width at half maximum of the speckle's autocorrelation along a row."""
    camera = found.station.camera
    speckle = frames - frames.mean(axis=0)
    width = speckle.shape[2]
    likeness = [
        correlation(speckle[..., lag:].ravel(), speckle[..., : width - lag].ravel())
        for lag in range(min(width // 2, 64) + 1)
    ]
    grain = 2 * np.interp(-0.5, -np.minimum.accumulate(likeness), np.arange(len(likeness)))
    coarse, fine = grain > 3 * camera.binning, grain < camera.binning / 2 or likeness[min(1, width // 2)] < 0.1
    remedy = "Features average over grains: bin less, or magnify more."
    if coarse:
        remedy = f"Neighboring features repeat each other: bin by {grain / 1.5:.0f}, or magnify less."
    found.add("Grain", grain, f"{grain:.1f} pixels wide, binned by {camera.binning}", coarse or fine, remedy)


def _timing(found: _Checkup) -> None:
    station, timing = found.station, found.timing
    flush, settle = station.bench.camera.flush, station.bench.slm.settle
    short = flush is not None and flush < timing.lag
    remedy = f"Set camera.flush to {timing.lag + 1} or leave it out; a triggered camera needs less."
    lag = "1 frame" if timing.lag == 1 else f"{timing.lag} frames"
    found.add("Frame lag", timing.lag, lag, timing.lag > 2, remedy, short)
    hasty = settle is not None and settle < timing.settling / 1.5
    remedy = f"Set slm.settle to at least {1e3 * timing.settling:.3g} ms or leave it out; a warmer panel is quicker."
    found.add("Settling", timing.settling, f"{1e3 * timing.settling:.3g} ms", timing.settling > 0.2, remedy, hasty)
    if not short and not hasty:
        apply_settings(station, timing)


def _sensor(found: _Checkup) -> None:
    """Photon transfer: across a still speckle, each pixel's variance is a straight line in its mean."""
    station, top = found.station, found.station.camera.max_count
    gamma = measure_gamma(station)
    if gamma is not None:
        found.add("Gamma", gamma, f"counts go as the light to the power {gamma:g}", gamma != 1, "Turn its gamma off.")
        found.settings["camera.gamma"] = gamma
    steady = measure_steadiness(station, gamma or station.camera.gamma)
    found.transfer = steady.transfer
    slope, floor = np.polyfit(found.transfer[:, 0], found.transfer[:, 1], 1, w=1 / (found.transfer[:, 1] + 1e-3))
    gain = 1 / slope if slope > 1e-6 else 0.0
    text = f"{gain:.3g} electrons per count; {np.sqrt(max(floor, 0)):.2f} counts of noise in the dark"
    found.add(
        "Sensor", gain, text, not gain or floor > (top / 100) ** 2, "Turn the camera's gain, gamma and denoising off."
    )
    remedy = "Lengthen the exposure to whole periods of the SLM's refresh, or average more frames."
    noise, flicker = steady.intensity_noise, steady.flicker
    found.add("Flicker", noise, f"{noise:.2%} of the power from frame to frame", noise > 0.01, remedy)
    found.settings["laser.intensity_noise"] = min(noise, 0.3)
    if station.rig.slm.shows_phase:
        found.add("Phase flicker", flicker, f"{flicker:.2%} of the phase from frame to frame", flicker > 0.005, remedy)
        found.settings["slm.flicker"] = min(flicker, 0.3)


def _phase(found: _Checkup) -> None:
    remedy = phase_remedy(found.station)
    try:
        error = phase_error(found.station)
    except PhotelmError as cause:
        found.add_failure("Phase response", "could not be measured", str(cause)[:1].upper() + str(cause)[1:])
    else:
        bad = error > found.station.bench.slm.phase_tolerance
        found.add("Phase response", error, f"within {error:.2f} rad of linear", error > 0.15, remedy, bad)


def _rate(found: _Checkup) -> None:
    rate = measure_rate(found.station)
    per_second, how = 1 / max(rate.seconds, 1e-9), "in bursts" if found.station.sequencer else "one by one"
    text = f"{per_second:,.{0 if per_second > 10 else 1}f} samples a second, {how}; limited by {rate.limit}"
    found.add("Rate", per_second, f"{text}. {rate.remedy}", False, "")
    found.settings["drift.sample_time"] = float(f"{1 / per_second:.3g}")


def _stability(found: _Checkup, seconds: float) -> None:
    station, rows = found.station, []
    pattern, start = random_patterns(station, 1), station.clock.now()
    first = station.probe(station.expose(pattern)[0])
    fair = first < 0.5 * station.camera.max_count
    for _ in range(30):
        station.clock.sleep(seconds / 30)
        now = station.probe(station.expose(pattern)[0])
        unclipped = np.maximum(first, now) < station.camera.max_count  # or more power would pass for other speckle
        likeness = correlation(first[unclipped], now[unclipped])
        rows.append([station.clock.now() - start, now[fair].sum() / first[fair].sum(), likeness])
    found.history = np.array(rows)
    _, powers, likenesses = found.history.T
    swing, likeness, time = np.ptp(powers), likenesses.min(), drift_time(found.history[:, [0, 2]])
    # Noise from frame to frame is no slow change. It shows as the scatter between neighboring measurements.
    is_swinging = swing > 0.05 + 5 * _scatter(powers)
    is_drifting = likeness < likenesses[:3].max() - 0.005 - 4 * _scatter(likenesses) or (time or np.inf) < seconds
    found.add("Power", swing, f"moves by {swing:.1%} in {seconds:g} s", is_swinging, "Let the laser warm up.")
    found.settings["drift.time"] = time and drift_time_for(found.rig, pattern, time)
    text = f"correlation {likeness:.4f} after {seconds:g} s" + f"; at that rate 1/e after {time or 0:.3g} s" * bool(
        time
    )
    remedy = "Shield the bench from drafts, tape the fiber down, and let everything warm up."
    found.add("Speckle", likeness, text, is_drifting, remedy, likeness < station.bench.camera.least_correlation)

    # Flicker makes frames disagree now and then, and has a finding of its own.
    harmless = ("patterns", "disagreed") if found.settings.get("slm.flicker") else ("patterns",)
    faults = sum(count for fault, count in station.retries.items() if not any(word in fault for word in harmless))
    text = ", ".join(f"{count} {fault}" for fault, count in station.retries.items()) or "none"
    remedy = (
        "Check the trigger cable." if "bursts" in text else "Check the camera's cable, and give it a port of its own."
    )
    found.add("Frames taken again", faults, text, faults > 3, remedy)


def _scatter(values: Array) -> float:
    """The standard deviation of what changes from one value to the next, without any smooth trend."""
    return float(np.median(np.abs(np.diff(values, 2))) / (0.6745 * 6**0.5))
