"""The loop that shows samples, stores their features, and watches that the bench stays as it was."""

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


def acquire(station: Station, inputs: Inputs, recording: Recording, progress: Progress = no_progress) -> None:
    """Show the samples that are still missing, block by block, with a reference frame between blocks."""
    first, order, resumed = recording["first_reference"][:], recording["order"][:], recording.done
    kept = f"{recording.path} keeps what was recorded before, and the same command resumes"
    before = _watch(station, first, dark_frame(station), kept)
    while recording.done < recording.total:
        progress("Recording", recording.done - resumed, recording.total - resumed)
        station.retries.clear()
        values = inputs.values(order[recording.done : recording.done + BLOCK])
        per_sample = _show(station, inputs.encoding.patterns(values), "frames" in recording)
        if "inputs" in recording:
            per_sample["inputs"] = values
        dark = dark_frame(station)
        after = _watch(station, first, dark, kept)
        per_block = {"darks": station.rig.pooling(dark[None])[0], "references": np.array([before, after])}
        try:
            recording.append(per_sample, per_block, station.retries)
        except OSError as cause:
            raise PhotelmError(f"cannot write: {explanation(cause)} {kept}.") from None
        before = after
    progress("Recording", recording.total - resumed, recording.total - resumed)


def _show(station: Station, patterns: Array, keep_frames: bool) -> Arrays:
    """What the recording stores of each pattern's frame."""
    seen: dict[str, list[Array | float]] = defaultdict(list)
    station.writer.preload(patterns)
    for pattern in patterns:
        frame = station.expose(pattern[None])[0]
        seen["features"].append(station.rig.pooling(frame[None])[0])
        seen["times"].append(station.clock.now())
        seen["saturated"].append(float(np.mean(station.probe(frame) >= station.camera.max_count)))
        if keep_frames:
            seen["frames"].append(frame)
    return {name: np.array(column) for name, column in seen.items()}


def _watch(station: Station, first: Array, dark: Array, kept: str) -> list[float]:
    """The time, the laser's relative power, and the speckle's correlation with the first reference frame."""
    power, likeness = compare_references(first, reference_frame(station, dark), station.camera.max_count)
    if not POWER_RANGE[0] < power < POWER_RANGE[1]:
        raise PhotelmError(f"the light is at {power:.0%} of what it was at the start. Check the laser; {kept}.")
    if likeness < station.bench.camera.least_correlation:
        raise PhotelmError(
            f"the optics has changed: the reference frame's correlation with the first is {likeness:.2f}. "
            f"Start anew with another --out, or restore the bench; {kept}."
        )
    return [station.clock.now(), power, likeness]
