"""Show a data set on a bench, and keep what the camera sees."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays, Progress, no_progress
from photelm.data import Dataset
from photelm.data.recording import BLOCK, Recording, is_recording, locked
from photelm.data.splits import split_dataset
from photelm.diagnostics.geometry import correlation
from photelm.lab import BenchFile, Station, open_station
from photelm.lab.phase_response import phase_error
from photelm.lab.timing import apply_settings, measure_timing, random_patterns
from photelm.model.result import versions
from photelm.rig import Rig
from photelm.studies.points import Problem
from photelm.studies.run import describe_data

_EXPOSURE_SAMPLES = 24
_POWER_RANGE = (0.4, 2.0)


def record(
    dataset: Dataset,
    rig: Rig,
    bench: BenchFile,
    path: Path,
    *,
    seed: int = 0,
    samples: int | None = None,
    keep_frames: bool = False,
    progress: Progress = no_progress,
) -> Recording:
    """Record every sample once, in a shuffled order. If `path` holds a part of this very recording, go on with it."""
    about = describe_data(dataset, split_dataset(dataset, seed))
    problem = Problem.of(dataset, seed, samples, cells=rig.slm.most_cells)
    identity = {
        "data": problem.fingerprint,
        "rig": rig.to_dict() | {"name": "", "description": ""},
        "seed": seed,
        "choice of --frames": keep_frames,
    }
    with locked(path):
        recording = Recording(path, "r+") if is_recording(path) else None
        if recording is not None:
            _check_same(recording, identity)
            if recording.done == recording.total:
                return recording
        with open_station(bench, rig, seed) as station:
            progress("Checking the bench", 0, 1)
            if recording is None:
                _prepare(station, problem, seed)
                recording = begin_recording(station, problem, path, identity, about)
            else:
                _check_same(recording, _device_identity(station))
                apply_settings(station, measure_timing(station, np.zeros(0), recording.facts["exposure"]))
            progress("Checking the bench", 1, 1)
            acquire(station, problem, recording, progress)
    return recording


def _device_identity(station: Station) -> dict[str, Any]:
    writer = station.writer
    shown = (
        writer.table.tobytes()
        + writer.values(writer.blank).tobytes()
        + station.realization.arrays["camera/corners"].tobytes()
    )
    return {
        "mask, look-up table or flatness map": hashlib.sha256(shown).hexdigest(),
        "camera's region or bit depth": [*station.corner, station.camera.bit_depth],
    }


def _check_same(recording: Recording, identity: dict[str, Any]) -> None:
    for what, value in identity.items():
        if recording.facts["identity"][what] != value:
            raise PhotelmError(
                f"{recording.path} was begun with another {what}. Go back to that, or choose another --out."
            )


def _prepare(station: Station, problem: Problem, seed: int) -> None:
    inputs = problem.inputs
    some = inputs.values(np.random.default_rng(seed).permutation(inputs.train)[:_EXPOSURE_SAMPLES])
    apply_settings(station, measure_timing(station, inputs.encoding.patterns(some)))
    tolerance = station.bench.slm.phase_tolerance
    if tolerance < np.pi and (error := phase_error(station)) > tolerance:
        raise PhotelmError(
            f"the SLM's phase is up to {error:.2f} rad from linear over slm.gray_levels. Run `photelm calibrate phase` "
            "and name its table in the bench file, or raise slm.phase_tolerance."
        )


def begin_recording(
    station: Station, problem: Problem, path: Path, identity: dict[str, Any], about: dict[str, Any]
) -> Recording:
    dataset, split, inputs = problem.trial.dataset, problem.trial.split, problem.inputs
    order, some = np.random.default_rng(identity["seed"]).permutation(problem.rows), inputs.values(split.train[:1])
    labels, targets = np.zeros(0), dataset.targets[order]
    if targets.dtype.kind == "U":
        labels, targets = np.unique(targets, return_inverse=True)
    arrays, reference = station.realization.arrays, _reference(station, station.dark())
    fixed = {"order": order, "targets": targets, "is_test": np.isin(order, split.test), "first_reference": reference}
    fixed |= {
        "mask": arrays["embedding/mask"],
        "corners": arrays["camera/corners"],
        "look_up_table": station.writer.table,
    }
    if dataset.groups is not None:
        fixed["groups"] = np.unique(dataset.groups[order], return_inverse=True)[1]
    features = np.zeros(station.camera.n_features, np.float32)
    per_sample: Arrays = {"features": features, "times": np.zeros(()), "saturated": np.zeros((), np.float32)}
    if not np.iscomplexobj(some):
        per_sample["inputs"] = some[0].astype(np.float16)
    if identity["choice of --frames"]:
        per_sample["frames"] = np.zeros(station.camera.pixels, np.float32)
    facts = about | {
        "notes": about["notes"] + inputs.encoding.notes(),
        "task": dataset.task,
        "labels": labels.tolist(),
        "simulated": station.bench.slm.driver == "virtual",
        "rig": station.realization.rig.to_toml(),
        "bench": station.bench.model_dump(mode="json", exclude={"folder"}),
        "exposure": station.exposure,
        "acquisition": {
            "wait": station.wait,
            "flush": station.flush,
            "frames": station.frames,
            "bit_depth": station.camera.bit_depth,
        },
        "identity": identity | _device_identity(station),
        "versions": versions(),
    }
    return Recording.create(path, facts, fixed, per_sample, {"darks": features, "references": np.zeros((2, 3))})


def _reference(station: Station, dark: Array) -> Array:
    return np.asarray(station.probe(station.expose(random_patterns(station, 1, seed=1))[0] - dark))


def acquire(station: Station, problem: Problem, recording: Recording, progress: Progress = no_progress) -> None:
    first, order, resumed = recording["first_reference"][:], recording["order"][:], recording.done
    fair = first < 0.45 * station.camera.max_count  # stays below saturation over the whole range of power
    stopped = f"{recording.path} keeps what was recorded before, and the same command resumes"

    def watch(dark: Array) -> list[float]:
        """The time, the laser's relative power, and the speckle's likeness to the first reference frame."""
        now = _reference(station, dark)
        power = float(now[fair].sum() / first[fair].sum())
        if not _POWER_RANGE[0] < power < _POWER_RANGE[1]:
            raise PhotelmError(f"the light is at {power:.0%} of what it was at the start. Check the laser; {stopped}.")
        ceiling = 0.9 * station.camera.max_count / max(power, 1)
        likeness = correlation(np.minimum(first, ceiling), np.minimum(now / power, ceiling))
        if likeness < station.bench.camera.least_correlation:
            raise PhotelmError(
                f"the optics has changed: the reference frame's correlation with the first is {likeness:.2f}. "
                f"Start anew with another --out, or restore the bench; {stopped}."
            )
        return [station.clock.now(), power, likeness]

    before = watch(station.dark())
    while recording.done < recording.total:
        progress("Recording", recording.done - resumed, recording.total - resumed)
        values = problem.inputs.values(order[recording.done : recording.done + BLOCK])
        rows: dict[str, list[Any]] = {
            name: [] for name in ("features", "times", "saturated", "frames") if name in recording.group
        }
        for pattern in problem.inputs.encoding.patterns(values):
            frame = station.expose(pattern[None])
            saturated = np.mean(station.probe(frame[0]) >= station.camera.max_count)
            seen = {
                "features": station.realization.features(frame)[0],
                "times": station.clock.now(),
                "saturated": saturated,
                "frames": frame[0],
            }
            for name, column in rows.items():
                column.append(seen[name])
        dark = station.dark()
        after = watch(dark)
        per_sample = {name: np.array(column) for name, column in rows.items()}
        if not np.iscomplexobj(values):
            per_sample["inputs"] = values
        per_block = {"darks": station.realization.features(dark[None])[0], "references": np.array([before, after])}
        try:
            recording.append(per_sample, per_block, station.retries)
        except OSError as cause:
            raise PhotelmError(f"cannot write ({cause}). Make room on the disk; {stopped}.") from None
        station.retries.clear()
        before = after
    progress("Recording", 1, 1)
