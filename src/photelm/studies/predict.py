"""Apply a saved model to new samples."""

from pathlib import Path

import numpy as np

from photelm.common.files import write_columns
from photelm.common.samples import Files
from photelm.common.types import Progress, no_progress
from photelm.data import load_samples
from photelm.encoding.images import ImageEncoding
from photelm.encoding.tables import TableEncoding
from photelm.model import Model
from photelm.model.result import named_columns


def write_predictions(
    model: Model, source: str | Path, path: Path, progress: Progress = no_progress
) -> tuple[int, list[str]]:
    """One row per sample, in order: the prediction and, for a classifier, the probability of each class.

    Returns the number of rows, and what the user should know about them.
    """
    encoding = model.feature_map.encoding
    columns = {c["name"]: "categories" in c for c in encoding.used} if isinstance(encoding, TableEncoding) else None
    shape = tuple(encoding.source_shape) if isinstance(encoding, ImageEncoding) else (encoding.n_values,)
    samples, notes = load_samples(source, columns, shape)
    scores = model.scores(samples, progress)
    table = named_columns("prediction", model.readout.decide(scores))
    if isinstance(samples, Files):
        table["file"] = np.array([file.as_posix() for file in samples.paths])
    if model.readout.classes is not None:
        chances = model.readout.probabilities(scores).round(6).T
        table |= {f"p({label})": column for label, column in zip(model.readout.classes, chances, strict=True)}
    write_columns(path, table)
    return len(scores), notes + encoding.remarks(samples)
