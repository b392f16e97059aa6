"""Frames, features and labels that the user holds in Python."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import is_table
from photelm.data.dataset import Dataset, Reading
from photelm.data.frames.stack import FrameStack, SampleAxis
from photelm.data.in_memory import dataset_in_memory


def memory_stack(given: Any, axis: SampleAxis | None = None) -> FrameStack:
    """The frames in an array or a list.

    Args:
        given: (frames, features) or (frames, height, width), perhaps by 3 colors.
        axis: Which axis counts the frames; by default the first.
    """
    try:
        frames = np.asarray(given)
    except ValueError:
        raise PhotelmError("the frames have several sizes. Crop them to one size.") from None
    if axis == "last" and frames.ndim:
        frames = np.moveaxis(frames, -1, 0)
    if frames.shape[3:] == (1,):
        frames = frames[..., 0]
    if frames.ndim < 2 or frames.shape[3:] not in ((), (3,)) or frames.dtype.kind not in "biuf" or not frames.size:
        raise PhotelmError(
            f"the frames are {frames.dtype} of shape {frames.shape}. "
            "Give real numbers of (frames, features) or (frames, height, width), perhaps by 3 colors."
        )
    return FrameStack(len(frames), frames.shape[1:], frames.__getitem__)


def labels_in_memory(labels: Any, reading: Reading, files: Sequence[Path], folder: Path) -> tuple[Dataset, bool]:
    """The targets in the order of the frames, and whether the labels named the frames' files.

    Args:
        labels: (frames,) or (frames, targets) values, or a data frame or a series that may name the files.
        reading: The columns of targets and groups, those to ignore, and the task.
        files: The file of each frame, if they come from a folder.
        folder: That folder.
    """
    if hasattr(labels, "iloc") and files and labels.index.dtype.kind == "O":  # indexed by file name
        labels = labels.reset_index()
    if not is_table(labels):
        rows = np.arange(len(np.atleast_1d(labels)))
        return dataset_in_memory(rows, labels, None, reading.task, None, ()), False
    from photelm.data.frames.label_tables import read_label_table

    with tempfile.TemporaryDirectory() as scratch:  # so that it is paired with the frames just as a file is
        table = Path(scratch, "labels.csv")
        labels.rename(columns={0: "label"}).to_csv(table, index=False)
        return read_label_table(table, None, reading, files, folder)
