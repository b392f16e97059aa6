"""The loop that shows samples, stores their features, and watches that the bench stays as it was."""

import math
from collections import defaultdict

import numpy as np

from photelm.common.errors import PhotelmError, explanation
from photelm.common.types import Array, Arrays, Progress, no_progress
from photelm.data.recording import BLOCK, Recording
from photelm.evaluation import Inputs
from photelm.lab import Station
from photelm.lab.darks import dark_frame
from photelm.studies.bench.matching import POWER_RANGE, compare_references
from photelm.studies.bench.readiness import reference_frame

_MOST_BLOCKS, _MOST_VALUES = 16, 2**26


def samples_between_references(station: Station) -> int:
    """One block; or in bursts as many blocks as take about a second, which is all that a kill can cost."""
    if station.sequencer is None:
        return BLOCK
    blocks = 1 / (BLOCK * station.frames * station.sequencer.period)
    return BLOCK * int(np.clip(min(blocks, _MOST_VALUES / BLOCK / math.prod(station.camera.pixels)), 1, _MOST_BLOCKS))


def acquire(station: Station, inputs: Inputs, recording: Recording, progress: Progress = no_progress) -> None:
    """Show the samples that are still missing, a stretch at a time, with a reference frame between the stretches."""
    first, order, resumed = recording["first_reference"][:], recording["order"][:], recording.done
    kept = f"{recording.path} keeps what was recorded before, and the same command resumes"
    before = watch(station, first, dark_frame(station), kept)
    while recording.done < recording.total:
        progress("Recording", recording.done - resumed, recording.total - resumed)
        station.retries.clear()
        values = inputs.values(order[recording.done : recording.done + samples_between_references(station)])
        per_sample = _show(station, inputs.encoding.patterns(values), "frames" in recording)
        if "inputs" in recording:
            per_sample["inputs"] = values
        dark = dark_frame(station)
        after = watch(station, first, dark, kept)
        per_block = {"darks": station.rig.pooling(dark[None])[0], "references": np.array([before, after])}
        try:
            recording.append(per_sample, per_block, station.retries)
        except OSError as cause:
            raise PhotelmError(f"cannot write: {explanation(cause)} {kept}.") from None
        before = after
    progress("Recording", recording.total - resumed, recording.total - resumed)


def _show(station: Station, patterns: Array, keep_frames: bool) -> Arrays:
    """What the recording stores of each pattern's frame."""
    seen: dict[str, list[Array]] = defaultdict(list)
    if station.sequencer is None:
        station.writer.preload(patterns)
    began = station.clock.now()
    for frames in station.stream(patterns):
        seen["features"].append(station.rig.pooling(frames))
        now = station.clock.now()
        seen["times"].append(np.linspace(began, now, len(frames) + 1)[1:])
        began = now
        seen["saturated"].append(np.mean(station.probe(frames) >= station.camera.max_count, axis=1))
        if keep_frames:
            seen["frames"].append(frames)
    return {name: np.concatenate(column) for name, column in seen.items()}


def watch(station: Station, first: Array, dark: Array, kept: str) -> list[float]:
    """The time, the laser's relative power, and the speckle's correlation with the first reference frame.

    Args:
        kept: Ends the message of a bench that has changed too much.
    """
    power, likeness = compare_references(first, reference_frame(station, dark), station.camera.max_count)
    if not POWER_RANGE[0] < power < POWER_RANGE[1]:
        raise PhotelmError(f"the light is at {power:.0%} of what it was at the start. Check the laser; {kept}.")
    if likeness < station.bench.camera.least_correlation:
        raise PhotelmError(
            f"the optics has changed: the reference frame's correlation with the first is {likeness:.2f}. "
            f"Start anew with another --out, or restore the bench; {kept}."
        )
    return [station.clock.now(), power, likeness]
