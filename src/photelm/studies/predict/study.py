"""Apply a saved model to new samples, frames or a recording."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from photelm.common.files import write_columns
from photelm.common.samples import Files
from photelm.common.types import Progress, no_progress
from photelm.data import load_samples
from photelm.data.frames.opening import SampleAxis
from photelm.data.recording import Recording, is_recording
from photelm.encoding.images import ImageEncoding
from photelm.encoding.tables import TableEncoding
from photelm.model import Model
from photelm.model.frame_map import FrameMap
from photelm.studies.run.frames import frame_scores
from photelm.studies.run.recorded import recording_scores
from photelm.studies.run.result import named_columns


def write_predictions(
    model: Model,
    source: str | Path,
    path: Path,
    progress: Progress = no_progress,
    axis: SampleAxis | None = None,
    key: str | None = None,
) -> tuple[int, list[str]]:
    """One row per sample, in order: the prediction and, for a classifier, the probability of each class.

    Returns the number of rows, and what the user should know about them.

    Args:
        model: The trained model. Its schema reads a table.
        source: Samples, frames or a recording.
        path: The .csv or .tsv file to write.
        progress: Is told how far the work is.
        axis: Which axis of an array counts the frames, where that is unclear.
        key: Which array of a file holds the frames.
    """
    files: Sequence[Path] = ()
    extra = {}
    if is_recording(Path(source)):
        recording = Recording(Path(source))
        notes = recording.notes()
        scores = recording_scores(model, recording, notes)
        extra["sample"] = np.sort(recording["order"][: recording.done])
    elif isinstance(model.front, FrameMap):
        scores, files, notes = frame_scores(model, source, axis, key)
    else:
        encoding = model.front.encoding
        schema = encoding.schema() if isinstance(encoding, TableEncoding) else None
        shape = tuple(encoding.source_shape) if isinstance(encoding, ImageEncoding) else (encoding.n_values,)
        samples, notes = load_samples(source, schema, shape)
        scores, files = model.scores(samples, progress), samples.paths if isinstance(samples, Files) else ()
        notes += encoding.remarks(samples)
    table = named_columns("prediction", model.readout.decide(scores)) | extra
    if files:
        table["file"] = np.array([file.as_posix() for file in files])
    if model.readout.classes is not None:
        chances = model.readout.probabilities(scores).round(6).T
        table |= {f"p({label})": column for label, column in zip(model.readout.classes, chances, strict=True)}
    write_columns(path, table)
    return len(scores), notes
