"""The table of predictions."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from photelm.common.samples import Files, Samples
from photelm.common.types import Array, Columns
from photelm.readout import Readout
from photelm.studies.run.result import named_columns


def files_of(samples: Samples) -> Sequence[Path]:
    """The file of each sample, unless they have none or all share one."""
    return samples.paths if isinstance(samples, Files) and (len(samples.files) > 1 or len(samples) == 1) else ()


def prediction_columns(readout: Readout, scores: Array, files: Sequence[Path], naming: Columns) -> Columns:
    """The prediction, what names each sample and, for a classifier, the probability of each class.

    Args:
        scores: (samples, targets) its raw output.
        files: The file of each sample, if it has one.
    """
    columns = named_columns("prediction", readout.decide(scores)) | naming
    if files:
        columns["file"] = np.array([file.as_posix() for file in files])
    if readout.classes is not None:
        chances = readout.probabilities(scores).round(6).T
        columns |= {f"p({label})": column for label, column in zip(readout.classes, chances, strict=True)}
    return columns
