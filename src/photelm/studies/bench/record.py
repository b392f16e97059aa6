"""Show a data set on a bench, and keep what the camera sees."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, spread_rows
from photelm.common.types import Array, Arrays, Progress, no_progress
from photelm.common.versions import versions
from photelm.data import Dataset, load_samples
from photelm.data.recording import BLOCK, Recording, is_recording, locked
from photelm.encoding import Encoding
from photelm.encoding.images import ImageEncoding
from photelm.encoding.tables import TableEncoding
from photelm.evaluation.inputs import Inputs
from photelm.evaluation.splits import split_dataset
from photelm.lab import BenchFile, Station, open_station
from photelm.lab.calibration.phase_response import phase_error
from photelm.lab.darks import dark_frame
from photelm.lab.station import random_patterns
from photelm.lab.timing import apply_settings, measure_timing
from photelm.model import Model
from photelm.model.setup import Setup
from photelm.optics import FanOut
from photelm.rig import Rig
from photelm.studies.run.recorded import POWER_RANGE, compare_references, match_model, recorded_setup
from photelm.studies.run.study import describe_data
from photelm.studies.sweep.points import Problem

_EXPOSURE_SAMPLES = 24


@dataclass(frozen=True, eq=False)
class Plan:
    """What is to be recorded.

    Attributes:
        inputs: The samples and their encoding.
        order: (samples,) their numbers, in the order of showing.
        columns: Targets, split and groups in that order, as far as there are any.
        facts: What the recording says about the data.
        fingerprint: Changes with the data, so that no other data goes on with the recording.
        seed: Of the order and the mask.
        keep_frames: Whether whole frames are stored beside the features.
    """

    inputs: Inputs
    order: Array
    columns: Arrays
    facts: dict[str, Any]
    fingerprint: str
    seed: int
    keep_frames: bool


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
    """Record every sample once, in a shuffled order, to train on.

    Args:
        dataset: Its encoding is fitted on its training samples, as `run` does it.
        rig: What stands on the table.
        bench: Names the devices.
        path: The recording's folder. If it holds a part of this very recording, that goes on.
        seed: Fixes the split, the order, the mask and a fan-out's kernels.
        samples: Record only this many, training and test together.
        keep_frames: Store whole frames, too.
        progress: Told of each block.
    """
    plan = plan_for(dataset, rig, seed, samples, keep_frames)
    arrays = None
    if any(isinstance(element, FanOut) for element in rig.elements):
        arrays = dict(plan.inputs.optics(rig, seed).rig.arrays)  # its kernels suit the data, as in `run`
    return _record(plan, rig, arrays, bench, path, None, progress)


def record_for_model(
    model: Model,
    data: Samples,
    bench: BenchFile,
    path: Path,
    *,
    rig: Rig | None = None,
    seed: int | None = None,
    samples: int | None = None,
    keep_frames: bool = False,
    progress: Progress = no_progress,
) -> Recording:
    """Record new samples to predict, with the model's encoding, mask, kernels, camera region, exposure and rig.

    Args:
        model: From `fit` on a recording, or from `run`. A bench that does not match it is refused.
        data: The samples, without targets.
        bench: Names the devices.
        path: The recording's folder. If it holds a part of this very recording, that goes on.
        rig: Only for a model of a twin: the rig that the twin was measured with. By default, free-space.
        seed: Only for a model of a twin: the seed that it was measured with. By default, 0.
        samples: Record only this many.
        keep_frames: Store whole frames, too.
        progress: Told of each block.
    """
    setup, encoding = _setup_of(model)
    if setup.is_twin:
        rig, seed = rig or Rig.load("free-space"), seed or 0
        arrays = {"camera/corners": setup.arrays["camera/corners"]}
    elif rig is not None or seed not in (None, setup.seed):
        raise PhotelmError("the model brings its own rig and seed. Leave out --rig, --set, --features and --seed.")
    else:
        rig, seed, arrays = setup.rig, setup.seed, setup.arrays
    if not len(data) or (samples is not None and samples < 1):
        raise PhotelmError("there are no samples to record. Give at least one.")
    rows = np.arange(len(data))[spread_rows(len(data), samples or len(data))]
    inputs = Inputs(encoding, data, rows)
    digest = hashlib.sha256(rows.tobytes())
    for block in inputs.raw(rows):
        digest.update(block.tobytes())
    facts = {"name": "", "split": "", "credit": "", "task": None, "labels": [], "notes": encoding.remarks(data)}
    plan = Plan(inputs, np.random.default_rng(seed).permutation(rows), {}, facts, digest.hexdigest(), seed, keep_frames)
    if setup.corner is not None and bench.camera.corner is None:
        camera = bench.camera.model_copy(update={"corner": tuple(setup.corner)})
        bench = bench.model_copy(update={"camera": camera})
    return _record(plan, rig, arrays, bench, path, model, progress)


def samples_for(model: Model, source: str | Path) -> tuple[Samples, list[str]]:
    """Samples read as the model's own were, with notes.

    Args:
        model: Its encoding tells the columns or the shape.
        source: A file, a folder, or the name of a data set, which gives its test samples.
    """
    encoding = _setup_of(model)[1]
    schema = encoding.schema() if isinstance(encoding, TableEncoding) else None
    shape = tuple(encoding.source_shape) if isinstance(encoding, ImageEncoding) else (encoding.n_values,)
    return load_samples(source, schema, shape)


def _setup_of(model: Model) -> tuple[Setup, Encoding]:
    setup = model.setup
    if setup is None or setup.encoding is None:
        raise PhotelmError(
            "the model does not know how samples were put on the SLM: it was fitted to plain frames, or to a "
            "recording of format 1. Record its training data again, and fit that."
        )
    return setup, setup.encoding


def plan_for(dataset: Dataset, rig: Rig, seed: int, samples: int | None, keep_frames: bool) -> Plan:
    """The plan for recording a data set with its targets. The arguments are those of `record`."""
    splits = split_dataset(dataset, seed)
    facts = describe_data(dataset, splits)
    problem = Problem.of(dataset, seed, samples, splits[0], rig.slm.most_cells)
    inputs = problem.inputs
    if samples is not None:
        # The encoding sees all training samples, so that a part of the data is shown as `run` shows the whole.
        inputs = Problem.of(dataset, seed, None, splits[0], rig.slm.most_cells).inputs
    dataset, order = problem.trial.dataset, np.random.default_rng(seed).permutation(problem.rows)
    labels, targets = np.zeros(0), dataset.targets[order]
    if targets.dtype.kind == "U":
        labels, targets = np.unique(targets, return_inverse=True)
    columns = {"targets": targets, "is_test": np.isin(order, problem.trial.split.test)}
    if dataset.groups is not None:
        columns["groups"] = np.unique(dataset.groups[order], return_inverse=True)[1]
    facts |= {"notes": facts["notes"] + inputs.encoding.notes(), "task": dataset.task, "labels": labels.tolist()}
    return Plan(inputs, order, columns, facts, replace(problem, inputs=inputs).fingerprint, seed, keep_frames)


def _record(
    plan: Plan, rig: Rig, arrays: Arrays | None, bench: BenchFile, path: Path, model: Model | None, progress: Progress
) -> Recording:
    with locked(path):
        recording = Recording(path, "r+") if is_recording(path) else None
        if recording is not None:
            _check_same(recording, _identity(plan, rig))
            if recording.done == recording.total:
                return recording
            arrays = recorded_setup(recording).arrays
        with open_station(bench, rig, plan.seed, arrays) as station:
            progress("Checking the bench", 0, 1)
            if recording is None:
                _prepare(station, plan, model)
                recording = begin_recording(station, plan, path)
            else:
                _check_same(recording, _device_identity(station))
                apply_settings(station, measure_timing(station, np.zeros(0), recording.facts["exposure"]))
            progress("Checking the bench", 1, 1)
            acquire(station, plan.inputs, recording, progress)
    return recording


def _identity(plan: Plan, rig: Rig) -> dict[str, Any]:
    return {
        "data": plan.fingerprint,
        "rig": rig.to_dict() | {"name": "", "description": ""},
        "seed": plan.seed,
        "choice of --frames": plan.keep_frames,
    }


def _device_identity(station: Station) -> dict[str, Any]:
    setup = _setup(station, None)
    return {
        "mask, look-up table or flatness map": setup.tables,
        "camera's region or bit depth": [*station.corner, setup.bit_depth],
    }


def _check_same(recording: Recording, identity: dict[str, Any]) -> None:
    stored = recording.facts["identity"]
    stored = stored | {"rig": Rig.from_dict(stored["rig"]).to_dict()}  # with the fields that came since
    for what, value in identity.items():
        if stored[what] != value:
            raise PhotelmError(
                f"{recording.path} was begun with another {what}. Go back to that, or choose another --out."
            )


def _setup(station: Station, plan: Plan | None) -> Setup:
    """The station as it is. Without a plan, no reference frame is taken."""
    writer, rig = station.writer, station.rig
    sent = (writer.table, writer.values(writer.blank), rig.arrays["camera/corners"])
    tables = hashlib.sha256(b"".join(array.tobytes() for array in sent)).hexdigest()
    exposure, bits = station.exposure or 0.0, station.camera.bit_depth
    setup = Setup(rig.without_arrays(), dict(rig.arrays), 0, exposure, bits, corner=list(station.corner), tables=tables)
    if plan is None:
        return setup
    reference = _reference(station, dark_frame(station))
    return replace(setup, seed=plan.seed, encoding=plan.inputs.encoding, reference=reference)


def _prepare(station: Station, plan: Plan, model: Model | None) -> None:
    inputs = plan.inputs
    some = inputs.values(np.random.default_rng(plan.seed).permutation(inputs.train)[:_EXPOSURE_SAMPLES])
    patterns = inputs.encoding.patterns(some)
    exposure = None if model is None else model.front.exposure
    apply_settings(station, measure_timing(station, patterns, exposure))
    if model is not None:
        features = station.rig.pooling(station.expose(patterns) - dark_frame(station))
        least = station.bench.camera.least_correlation
        match_model(model, _setup(station, plan), some, features, least, "the bench")
    tolerance = station.bench.slm.phase_tolerance
    if tolerance < np.pi and (error := phase_error(station)) > tolerance:
        raise PhotelmError(
            f"the SLM's phase is up to {error:.2f} rad from linear over slm.gray_levels. Run `photelm calibrate phase` "
            "and name its table in the bench file, or raise slm.phase_tolerance."
        )


def begin_recording(station: Station, plan: Plan, path: Path) -> Recording:
    """Take the first reference frame, and create the recording.

    Args:
        station: Ready to show patterns.
        plan: What will be shown.
        path: The recording's folder.
    """
    setup, some = _setup(station, plan), plan.inputs.values(plan.order[:1])
    assert setup.reference is not None
    fixed = plan.columns | {
        "order": plan.order,
        "first_reference": setup.reference,
        "mask": setup.arrays["embedding/mask"],
        "corners": setup.arrays["camera/corners"],
        "look_up_table": station.writer.table,
    }
    features = np.zeros(station.camera.n_features, np.float32)
    per_sample: Arrays = {"features": features, "times": np.zeros(()), "saturated": np.zeros((), np.float32)}
    if not np.iscomplexobj(some):
        per_sample["inputs"] = some[0].astype(np.float16)
    if plan.keep_frames:
        per_sample["frames"] = np.zeros(station.camera.pixels, np.float32)
    facts = plan.facts | {
        "simulated": station.bench.slm.driver == "virtual",
        "rig": setup.rig.to_toml(),
        "bench": station.bench.model_dump(mode="json", exclude={"folder"}),
        "exposure": station.exposure,
        "acquisition": {
            "wait": station.wait,
            "flush": station.flush,
            "frames": station.frames,
            "bit_depth": setup.bit_depth,
        },
        "identity": _identity(plan, setup.rig) | _device_identity(station),
        "versions": versions(),
    }
    per_block: Arrays = {"darks": features, "references": np.zeros((2, 3))}
    return Recording.create(path, facts, setup.to_tree(), fixed, per_sample, per_block)


def _reference(station: Station, dark: Array) -> Array:
    return np.asarray(station.probe(station.expose(random_patterns(station, 1, seed=1))[0] - dark))


def acquire(station: Station, inputs: Inputs, recording: Recording, progress: Progress = no_progress) -> None:
    """Show the samples that are still missing, block by block, with a reference frame between blocks.

    Args:
        station: Ready to show patterns.
        inputs: The samples and their encoding.
        recording: Open for writing.
        progress: Told of each block.
    """
    first, order, resumed = recording["first_reference"][:], recording["order"][:], recording.done
    stopped = f"{recording.path} keeps what was recorded before, and the same command resumes"

    def watch(dark: Array) -> list[float]:
        """The time, the laser's relative power, and the speckle's likeness to the first reference frame."""
        power, likeness = compare_references(first, _reference(station, dark), station.camera.max_count)
        if not POWER_RANGE[0] < power < POWER_RANGE[1]:
            raise PhotelmError(f"the light is at {power:.0%} of what it was at the start. Check the laser; {stopped}.")
        if likeness < station.bench.camera.least_correlation:
            raise PhotelmError(
                f"the optics has changed: the reference frame's correlation with the first is {likeness:.2f}. "
                f"Start anew with another --out, or restore the bench; {stopped}."
            )
        return [station.clock.now(), power, likeness]

    before = watch(dark_frame(station))
    station.retries.clear()
    while recording.done < recording.total:
        progress("Recording", recording.done - resumed, recording.total - resumed)
        values = inputs.values(order[recording.done : recording.done + BLOCK])
        rows: dict[str, list[Any]] = {
            name: [] for name in ("features", "times", "saturated", "frames") if name in recording
        }
        for pattern in inputs.encoding.patterns(values):
            frame = station.expose(pattern[None])
            saturated = np.mean(station.probe(frame[0]) >= station.camera.max_count)
            seen = {
                "features": station.rig.pooling(frame)[0],
                "times": station.clock.now(),
                "saturated": saturated,
                "frames": frame[0],
            }
            for name, column in rows.items():
                column.append(seen[name])
        dark = dark_frame(station)
        after = watch(dark)
        per_sample = {name: np.array(column) for name, column in rows.items()}
        if not np.iscomplexobj(values):
            per_sample["inputs"] = values
        per_block = {"darks": station.rig.pooling(dark[None])[0], "references": np.array([before, after])}
        try:
            recording.append(per_sample, per_block, station.retries)
        except OSError as cause:
            raise PhotelmError(f"cannot write ({cause}). Make room on the disk; {stopped}.") from None
        station.retries.clear()
        before = after
    progress("Recording", 1, 1)
