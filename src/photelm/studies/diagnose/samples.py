"""The samples that `diagnose` looks at: those that a result keeps, or else its data, read again."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.samples import is_table, spread_rows, take
from photelm.common.stored_arrays import ARRAY_SUFFIXES
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.containers.array_names import matching
from photelm.data.containers.arrays import ArrayFile
from photelm.data.dataset import Task
from photelm.data.frames import frame_blocks, some_frames
from photelm.data.loading import load, locate
from photelm.data.roles import Reading, Roles, is_path
from photelm.encoding import Encoded
from photelm.evaluation import pose_problems
from photelm.model import FeatureMap
from photelm.model.excerpt import Excerpt
from photelm.readout import Scaling
from photelm.studies.fit.recorded import as_recording, measured_recording
from photelm.studies.migrations.result import EarlierResult
from photelm.studies.results import Result
from photelm.studies.run.result import RunResult

_MOST_SAMPLES = 4000


@dataclass(frozen=True, eq=False)
class Examined:
    """Features, and what is known about them.

    Attributes:
        name: Of the result or the file.
        features: (samples, features), or frames (samples, rows, columns).
        targets: (samples,) or (samples, targets).
        inputs: (samples, ...) what gave the features, if that is known.
        is_test: (samples,) which are tested.
        positions: (features, 2) where each feature lies on the sensor, in pixels.
        phase_depth: The SLM's phase for a full-scale input, in rad.
        scaling: Of the counts, before a readout.
    """

    name: str
    features: Array
    targets: Array
    inputs: Array | None
    task: Task | None
    is_test: Array
    positions: Array | None = None
    phase_depth: float = math.pi
    scaling: Scaling = "sqrt"
    simulated: bool = False


def samples_of(result: Result, name: str, data: Any, roles: Roles) -> Examined:
    """The features that a result's model gets from some of its data.

    Args:
        result: Of `run` or `fit`, from this release or an earlier one.
        data: Its data, if that has moved or came from no file; or None.
        roles: Likewise its labels and test set, and how to read data that came from no file.
    """
    if isinstance(result, RunResult) and result.reconstruction is not None:
        raise PhotelmError(f"{name} is a reconstruction, which keeps too few samples. Diagnose a run on the labels.")
    if isinstance(result, RunResult):
        model, kept = result.model, result.excerpt or _read_again(result, data, roles)
    elif isinstance(result, EarlierResult) and (result.folder / Excerpt.FILE_NAME).is_file():
        model, kept = result.model, Excerpt.load(result.folder / Excerpt.FILE_NAME)
    else:
        raise PhotelmError(f"{name} holds no samples to diagnose. Give the result of `run` or `fit`.")
    front, features = model.front, kept.features
    if isinstance(front, FeatureMap) and kept.inputs is not None:
        blocks = front.stream(Encoded(kept.inputs), np.arange(len(kept.targets)))
        features = np.concatenate([to_numpy(block) for block in blocks])
    assert features is not None
    rig = front.rig if isinstance(front, FeatureMap) else getattr(model.recorded_with, "rig", None)
    return Examined(
        name,
        features,
        kept.targets,
        inputs=None if np.iscomplexobj(kept.inputs) else kept.inputs,  # type: ignore[arg-type]
        task="regression" if model.readout.classes is None else "classification",
        is_test=kept.is_test,
        positions=front.positions,
        phase_depth=rig.slm.phase_depth if rig else math.pi,
        scaling=model.readout.scaling,
        simulated=front.simulated,
    )


def features_in(source: Any, roles: Roles, seed: int) -> Examined:
    """Up to 4,000 samples of features from a file or from memory, with their inputs X if it has them."""
    inputs = None
    if isinstance(source, tuple) and len(source) == 3:
        source, inputs = source[:2], np.asarray(source[2])
    dataset = load(source, roles, measured=True)
    if is_path(source) and (path := locate(source)[0]).suffix.lower() in ARRAY_SUFFIXES:
        file = ArrayFile(path, Reading(key=roles.key, measured=True, part="train"))
        if matching(file.arrays, "X") and file.find("X") is not file.stored:
            inputs = load(source, replace(roles, key="X")).samples
    if inputs is not None and len(inputs) != len(dataset.targets):
        raise PhotelmError(f"there are {len(inputs):,} inputs for {len(dataset.targets):,} samples. Give one for each.")
    rows = spread_rows(len(dataset.targets), _MOST_SAMPLES)
    require_memory(16 * len(rows) * next(some_frames(dataset.samples, rows[:1])).size, "diagnosing", "Bin the frames.")
    some = dataset.subset(rows)
    features = np.concatenate(list(frame_blocks(some.samples)))
    (problem,) = pose_problems(some, seed, features=features.reshape(len(rows), -1).__getitem__)
    rows, kept = rows[problem.rows], problem.rows
    is_test, name = np.isin(kept, problem.split.test), dataset.name if is_path(source) else "features"
    return Examined(
        name,
        features[kept],
        some.targets[kept],
        None if inputs is None else inputs[rows],
        problem.dataset.task,
        is_test,
    )


def _read_again(result: RunResult, data: Any, roles: Roles) -> Excerpt:
    """Pass the rows that the result names through the model's own encoding or binning."""
    given = {"data": data, "labels": roles.labels, "test": roles.test, "test_labels": roles.test_labels}
    if result.source is not None and all(own is None or is_path(own) for own in given.values()):
        paths: dict[str, Any] = result.source.verified(given)
        data, roles = paths.pop("data"), Roles(**result.source.options | paths)
    elif data is None:
        raise PhotelmError(
            "the result holds no samples, and its data came from no file. "
            "Give the same data again as data=, or train with keep_samples=True."
        )
    front, (rows, is_test) = result.model.front, result.excerpt_rows
    if (recording := as_recording(data)) is not None:
        measured = measured_recording(recording, roles)
        _check_same(result, measured.dataset)
        with measured.stored(lambda *_: None) as read:
            shown = None if measured.inputs is None else measured.inputs[rows]
            return Excerpt(measured.dataset.targets[rows], is_test, shown, read(rows))
    task: Task = "classification" if result.task == "classification" else "regression"
    dataset = load(data, replace(roles, task=task), measured=not isinstance(front, FeatureMap))
    _check_same(result, dataset)
    samples = take(dataset.samples, rows)
    if isinstance(front, FeatureMap):
        return Excerpt(dataset.targets[rows], is_test, inputs=front.encoding.values(samples))
    blocks = front.stream(samples) if is_table(samples) else map(front.features, frame_blocks(samples))
    return Excerpt(dataset.targets[rows], is_test, features=np.concatenate(list(blocks)))


def _check_same(result: RunResult, dataset: Dataset) -> None:
    """Data in memory has no checksum, but the result knows the targets of its test samples."""
    last = max(result.excerpt_rows[0].max(), result.test_rows.max())
    if len(dataset.targets) <= last or not np.array_equal(dataset.targets[result.test_rows], result.truth):
        raise PhotelmError("this is not the data that the result was trained on. Give the same rows in the same order.")
