"""Apply a model from `fit` to more frames or features."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.names import find_name
from photelm.common.samples import Files, is_table
from photelm.common.table_schema import TableSchema
from photelm.common.types import Array, Progress
from photelm.data import Roles, load_samples
from photelm.data.frames import frame_blocks, some_frames
from photelm.model.frame_map import FrameMap
from photelm.model.setup import Setup
from photelm.readout import Readout
from photelm.studies.bench.exported_setup import exported_setup
from photelm.studies.bench.matching import doubts, match_export
from photelm.studies.predict.table import files_of


def frame_scores(
    front: FrameMap, readout: Readout, data: Any, roles: Roles, progress: Progress
) -> tuple[Array, Sequence[Path], list[str]]:
    """The readout's output (frames, targets) for any data that `fit` takes, the file of each frame, and notes."""
    schema = TableSchema.from_json(front.schema) if front.schema else None
    frames, notes = load_samples(data, schema, front.frame_shape, key=roles.key, axis=roles.axis, measured=True)
    if is_table(frames) and front.columns:
        frames = frames.iloc[:, [find_name(name, frames.columns, "the table") for name in front.columns]]
    elif isinstance(frames, Files) and len(frames) == 1:
        grid = next(iter(frames))  # a table without names is one frame, or else a frame in each row
        frames = frames if grid.shape in (front.frame_shape, (math.prod(front.pixels),)) or grid.ndim != 2 else grid
    gain = 1.0
    if front.exported and (found := exported_setup(data)):
        wanted = Setup.from_tree(front.exported)
        gain = match_export(wanted, found, str(data))
        notes += doubts(wanted, found)
    front.check(some_frames(frames, np.arange(len(frames))))
    scores = []
    for block in frame_blocks(frames):
        scores.append(readout.scores(front.features(block) * gain))
        progress("Predicting", sum(map(len, scores)), len(frames))
    return np.concatenate(scores), files_of(frames), notes
