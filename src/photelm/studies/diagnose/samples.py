"""The samples that `diagnose` looks at: those that a result keeps, or else its data, read again."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.samples import take
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.dataset import Task
from photelm.encoding import Encoded
from photelm.model import FeatureMap
from photelm.model.excerpt import Excerpt
from photelm.readout import Scaling
from photelm.studies.arguments import dataset_of, is_path
from photelm.studies.fit.frames import labeled_frames
from photelm.studies.fit.recorded import as_recording, measured_recording
from photelm.studies.results import Result
from photelm.studies.results.earlier import EarlierResult
from photelm.studies.run.result import RunResult


@dataclass(frozen=True, eq=False)
class Examined:
    """Features, and what is known about them.

    Attributes:
        name: Of the result or the file.
        features: (samples, features), or frames (samples, rows, columns).
        targets: (samples,) or (samples, targets).
        inputs: (samples, ...) what gave the features, if that is known.
        task: By default it is inferred from the targets.
        is_test: (samples,) which were tested; by default a fifth is held out.
        positions: (features, 2) where each feature lies on the sensor, in pixels.
        phase_depth: The SLM's phase for a full-scale input, in rad.
        scaling: Of the counts, before a readout.
        simulated: Whether the features are simulated.
    """

    name: str
    features: Array
    targets: Array
    inputs: Array | None = None
    task: Task | None = None
    is_test: Array | None = None
    positions: Array | None = None
    phase_depth: float = math.pi
    scaling: Scaling = "sqrt"
    simulated: bool = False


def samples_of(result: Result, name: str, given: dict[str, Any], options: dict[str, Any]) -> Examined:
    """The features that a result's model gets from some of its data.

    Args:
        result: Of `run` or `fit`, from this release or an earlier one.
        name: What the diagnosis is called.
        given: By role, the data if it has moved or came from no file.
        options: How to read data that came from no file.
    """
    if isinstance(result, RunResult) and result.reconstruction is not None:
        raise PhotelmError(f"{name} is a reconstruction, which keeps too few samples. Diagnose a run on the labels.")
    if isinstance(result, RunResult):
        model, kept = result.model, result.excerpt or _read_again(result, given, options)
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


def _read_again(result: RunResult, given: dict[str, Any], options: dict[str, Any]) -> Excerpt:
    """Pass the rows that the result names through the model's own encoding or binning."""
    if result.source is not None and all(map(is_path, given.values())):
        given, options = result.source.verified(given), result.source.options
    elif "data" in given:
        options = options | {"task": result.task}
    else:
        raise PhotelmError(
            "the result holds no samples, and its data came from no file. "
            "Give the same data again as data=, or train with keep_samples=True."
        )
    model, (rows, is_test) = result.model, result.excerpt_rows
    if isinstance(model.front, FeatureMap):
        dataset = _simulated_data(given, options)
        _check_same(result, dataset)
        inputs = model.front.encoding.values(take(dataset.samples, rows))
        return Excerpt(dataset.targets[rows], is_test, inputs=inputs)
    if (recording := as_recording(given["data"])) is not None:
        measured = measured_recording(recording, given, tuple(options["test_target"]))
        _check_same(result, measured.dataset)
        with measured.stored(lambda *_: None) as (read, _):
            shown = None if measured.inputs is None else measured.inputs[rows]
            return Excerpt(measured.dataset.targets[rows], is_test, shown, read(rows))
    frames = labeled_frames(given, options)
    _check_same(result, frames.dataset)
    if frames.stack is None:
        blocks = list(model.front.stream(take(frames.dataset.samples, rows)))
    else:
        blocks = [model.front.features(frames.stack.read(slice(row, row + 1))) for row in rows.tolist()]
    return Excerpt(frames.dataset.targets[rows], is_test, features=np.concatenate(blocks))


def _simulated_data(given: dict[str, Any], options: dict[str, Any]) -> Dataset:
    target = given.get("labels", options["target"] or None)
    return dataset_of(given["data"], target, given.get("test"), options["task"], options["group"], options["ignore"])[0]


def _check_same(result: RunResult, dataset: Dataset) -> None:
    """Data in memory has no checksum, but the result knows the targets of its test samples."""
    last = max(result.excerpt_rows[0].max(), result.test_rows.max())
    if len(dataset.targets) <= last or not np.array_equal(dataset.targets[result.test_rows], result.truth):
        raise PhotelmError("this is not the data that the result was trained on. Give the same rows in the same order.")
