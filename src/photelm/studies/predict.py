"""Apply a saved model to new samples."""

from pathlib import Path

from photelm.common.files import write_csv
from photelm.common.samples import Samples
from photelm.common.types import Progress, no_progress
from photelm.model import Model
from photelm.model.result import named_columns


def write_predictions(model: Model, samples: Samples, path: Path, progress: Progress = no_progress) -> None:
    """One row per sample, in order: the prediction and, for a classifier, the probability of each class."""
    scores = model.scores(samples, progress)
    table = named_columns("prediction", model.readout.decide(scores))
    if model.readout.classes is not None:
        chances = model.readout.probabilities(scores).round(6).T
        table |= {f"p({label})": column for label, column in zip(model.readout.classes, chances, strict=True)}
    write_csv(path, list(table), zip(*(column.tolist() for column in table.values()), strict=True))
