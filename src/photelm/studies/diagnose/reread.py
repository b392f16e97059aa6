"""The samples that `diagnose` needs, from the data that a result was trained on."""

from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.samples import take
from photelm.common.types import Array
from photelm.data import load_dataset
from photelm.data.dataset import Reading
from photelm.data.frames.labeled import HeldOut, LabeledFrames, load_frames
from photelm.data.recording import Recording, is_recording
from photelm.model import FeatureMap, Model
from photelm.model.excerpt import Excerpt


def labeled_frames(paths: dict[str, str], options: dict[str, Any]) -> LabeledFrames:
    """What `fit` reads.

    Args:
        paths: The "data", and perhaps "labels", "test" and "test_labels".
        options: The target, task, group, ignore, axis, key, test_key and test_target of `fit`.
    """
    reading = Reading(tuple(options["target"]), options["task"], options["group"], tuple(options["ignore"]))
    test = None
    if "test" in paths:
        test = HeldOut(
            Path(paths["test"]), paths.get("test_labels"), options["test_key"], tuple(options["test_target"])
        )
    return load_frames(Path(paths["data"]), paths.get("labels"), reading, options["axis"], options["key"], test)


def read_excerpt(model: Model, paths: dict[str, str], options: dict[str, Any], rows: Array, is_test: Array) -> Excerpt:
    """Read the data again, and pass some of it through the model's own encoding or binning.

    Args:
        model: The result's model.
        paths: The files that were read, by role.
        options: How they were read.
        rows: (samples,) which samples to take.
        is_test: (samples,) which of those were tested.
    """
    front = model.front
    if isinstance(front, FeatureMap):
        dataset = load_dataset(paths["data"], test=paths.get("test"), **options)
        return Excerpt(dataset.targets[rows], is_test, inputs=front.encoding.values(take(dataset.samples, rows)))
    if is_recording(Path(paths["data"])):
        recording = Recording(Path(paths["data"]))
        place_of = dict(zip(rows.tolist(), range(len(rows)), strict=True))
        features = np.empty((len(rows), len(front.positions)), np.float32)
        for places, block in recording.corrected():
            wanted = np.isin(places, rows)
            features[[place_of[row] for row in places[wanted].tolist()]] = block[wanted]
        inputs = recording["inputs"][: recording.done][recording.rows[rows]] if "inputs" in recording else None
        return Excerpt(np.asarray(recording.column("targets"))[rows], is_test, inputs, features)
    frames = labeled_frames(paths, options)
    if frames.stack is None:
        features = np.concatenate(list(front.stream(take(frames.dataset.samples, rows))))
    else:
        features = np.concatenate([front.features(frames.stack.read(slice(row, row + 1))) for row in rows.tolist()])
    return Excerpt(frames.dataset.targets[rows], is_test, features=features)
