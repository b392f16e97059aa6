"""Where the pairs for a twin come from: a live bench, a recording, or other software's files."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress, Shape
from photelm.data.frames import saturation_level
from photelm.data.pairs import RecordedPairs
from photelm.data.recording import Recording
from photelm.lab import BenchFile, open_station
from photelm.lab.calibration.measured.showing import input_grid, inputs_of, is_on_off, measure_pairs
from photelm.lab.calibration.measured.twin import Choice, Pairs, require_room
from photelm.lab.station import random_patterns
from photelm.lab.timing import apply_settings, measure_timing
from photelm.rig import Rig
from photelm.studies.arguments import Settings, rig_of
from photelm.studies.bench.matching import recorded_setup

_LONGEST_SIDE = 8192


@dataclass(frozen=True, eq=False)
class TwinSource:
    """Pairs, with what is known of their bench.

    Attributes:
        grid: (rows, columns) of the inputs.
        table: A rig with that bench's wavelength, SLM and camera.
        exposure: In s.
        choice: The terms, if they are chosen already.
    """

    pairs: Pairs
    grid: Shape
    table: Rig
    exposure: float
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    choice: Choice | None = None


def from_bench(
    bench: BenchFile, rig: Rig, cells: int, n_frames: int | None, seed: int, progress: Progress
) -> TwinSource:
    """Random patterns on `cells` x `cells`, measured now."""
    if cells < 2:
        raise PhotelmError(f"a twin needs at least 2 cells per side, not {cells}.")
    if n_frames is not None and n_frames < 1:
        raise PhotelmError(f"--frames is the number to take, and cannot be {n_frames}.")
    rig.laser.require_plain("a twin")
    grid, shown = input_grid(rig.slm, (cells, cells)), rig
    if is_on_off(rig.slm):  # each subcell is switched on its own
        shown = rig.with_settings({"slm.code": "threshold", "slm.thresholds": [0.5]})
    with open_station(bench, shown, seed) as station:
        apply_settings(station, measure_timing(station, random_patterns(station, 12)))
        assert station.exposure is not None
        station.exposure *= 0.7 if station.camera.saturation < 0.02 else 0.3  # a saturated pixel tells little
        pairs, choice = measure_pairs(station, grid, n_frames, seed, progress)
        table = rig.model_copy(update={"camera": station.camera})
        return TwinSource(pairs, grid, table, station.exposure, bench.is_virtual, choice=choice)


def from_recording(path: Path, settings: Settings) -> TwinSource:
    """A recording's samples and features, in the order in which they were taken."""
    recording = Recording(path)
    notes, setup = (
        [note for note in recording.notes() if note not in recording.facts["notes"]],
        recorded_setup(recording),
    )
    shown = rig_of(setup.rig.without_arrays(), None, settings)
    if setup.encoding is None or "inputs" not in recording:
        raise PhotelmError(f"{path} does not hold its patterns, since it is of format 1 or of complex fields.")
    patterns = setup.encoding.patterns(recording["inputs"][: recording.done].astype(np.float32))
    if patterns.ndim > 3:
        raise PhotelmError(f"each frame of {path} adds three colors, and a twin needs one pattern for each frame.")
    if (shown.slm, shown.camera.n_features) != (setup.rig.slm, setup.rig.camera.n_features):
        raise PhotelmError("a recording knows its SLM and its features. --set may change camera.gamma, but not those.")
    camera = shown.camera.model_copy(update={"bit_depth": setup.bit_depth})
    inputs = inputs_of(setup.rig.slm, patterns)
    require_room(len(inputs), inputs[0].size, camera.n_features)
    counts = np.concatenate([block for _, block in recording.corrected()]) / camera.binning**2
    counts = camera.bent(counts, 1 / camera.gamma)
    clipped = recording["features"][: recording.done] >= camera.max_count * camera.binning**2 - 0.5
    table = shown.model_copy(update={"camera": camera})
    if camera.n_features != math.prod(camera.pixels):
        notes.append("Each feature of the recording is one pixel of the twin's camera.")
        own = {
            "pixels": _grid_for(camera.n_features),
            **camera.model_dump(include={"bit_depth", "saturation", "gamma"}),
        }
        table = table.model_copy(update={"camera": type(camera)(**own)})
    counts, clipped = (_on_grid(own, table.camera.pixels) for own in (counts, clipped))
    pairs = Pairs(inputs.reshape(len(inputs), -1), counts, clipped)
    return TwinSource(pairs, inputs.shape[1:], table, setup.exposure, recording.facts["simulated"], notes)


def from_files(found: RecordedPairs, settings: Settings) -> TwinSource:
    """Pairs that tell nothing of their bench, so that its wavelength, SLM and camera are assumed."""
    notes, frames = list(found.notes), found.frames
    require_room(len(frames), found.inputs[0].size, frames[0].size)
    grid, pixels = (own.shape[1:] if own.ndim == 3 else _grid_for(own.shape[1]) for own in (found.inputs, frames))
    if spare := math.prod(grid) - found.inputs[0].size:
        notes.append(f"The twin lays the cells out as {grid[0]} x {grid[1]}, and the last {spare} places are dark.")
    counts, clipped = _cleaned(frames, notes)
    highest, top = float(counts.max()), saturation_level(frames) if frames.min() >= 0 else None
    if top is None or top > 65535:  # no camera's own counts, so they are given the range of one
        top, scale = 65535, 10.0 ** math.floor(math.log10(65535 / highest)) if highest > 0 else 1
        counts *= scale
        notes += [f"The twin's counts are the frames' values times {scale:g}."] * (scale != 1)
    side = min(8, _LONGEST_SIDE // max(grid))
    area = [side * count for count in grid]
    slm = {"pixels": area, "active_area": area, "macropixel": side}
    slm |= {"gray_levels": 4096} if np.iscomplexobj(found.inputs) else {"encoding": "mirrors", "code": "threshold"}
    table = Rig.from_dict({"slm": slm, "camera": {"pixels": pixels, "bit_depth": top.bit_length()}})
    table = rig_of(table, None, settings)
    counts = table.camera.bent(counts, 1 / table.camera.gamma)
    notes.append("The wavelength and the sizes of the pixels are assumed. They change no frame of the twin.")
    inputs = _on_grid(found.inputs, grid).reshape(len(frames), -1)
    pairs = Pairs(inputs, _on_grid(counts, pixels), _on_grid(clipped, pixels))
    return TwinSource(pairs, grid, table, 1e-3, notes=notes)


def _cleaned(frames: Array, notes: list[str]) -> tuple[Array, Array]:
    """Counts without spikes or an offset below zero, and which of them are only lower bounds."""
    counts, is_highest = frames.astype(np.float32), frames == frames.max()
    clipped = is_highest & (is_highest.sum() > 2)
    lowest = counts[: len(counts) - len(counts) // 5].min(axis=0)
    if np.median(lowest) < -0.05 * np.median(counts.std(axis=0)):
        counts -= np.minimum(lowest, 0)
        notes.append("The frames go below zero, so each pixel's counts are raised by its lowest one.")
    typical = np.median(counts, axis=0)
    spikes = counts > np.maximum(5 * np.quantile(counts.max(axis=0), 0.5), 40 * typical)
    spikes &= spikes.sum(axis=0) <= max(2, len(counts) // 200)  # a pixel that does so often is merely bright
    if spikes.any():
        notes.append(f"Set aside: {spikes.sum():,} single values that are far too high for speckle.")
    return np.where(spikes, typical, counts), clipped | spikes


def _grid_for(count: int) -> Shape:
    """The squarest rectangle that a list fills, or else a square that it nearly fills."""
    side = math.isqrt(count)
    rows = next((rows for rows in range(side, side // 2, -1) if count % rows == 0), side)
    return rows, math.ceil(count / rows)


def _on_grid(values: Array, grid: Shape) -> Array:
    flat = values.reshape(len(values), -1)
    return np.pad(flat, [(0, 0), (0, math.prod(grid) - flat.shape[1])]).reshape(-1, *grid)
