"""Apply a model from `fit` to more frames or features."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.names import find_name
from photelm.common.samples import is_table
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays
from photelm.common.table_schema import TableSchema
from photelm.common.types import Array, Progress
from photelm.data.array_names import part_of
from photelm.data.frames.in_memory import memory_stack
from photelm.data.frames.opening import FrameStack, SampleAxis, open_frames
from photelm.data.loading import TABLE_SUFFIXES, locate
from photelm.model.frame_map import FrameMap
from photelm.model.setup import Setup
from photelm.readout import Readout
from photelm.studies.arguments import is_path
from photelm.studies.bench.exported_setup import exported_setup
from photelm.studies.bench.matching import doubts, match_export


def frame_scores(
    front: FrameMap, readout: Readout, data: Any, axis: SampleAxis | None, key: str | None, progress: Progress
) -> tuple[Array, Sequence[Path], list[str]]:
    """The readout's output (frames, targets), the file of each frame if it has one, and notes.

    Args:
        front: How the model turns frames into features.
        readout: The model's readout.
        data: Frames or features in any form that `fit` takes, or a single frame.
        axis: Which axis of an array counts the frames, where that is unclear.
        key: Which array of a file holds the frames.
        progress: Told how many frames are done.
    """
    stack = _opened(front, data, axis, key) if is_path(data) else _in_memory(front, data, axis)
    notes, gain = [*stack.notes, *_part_notes(data, key)], 1.0
    if front.exported and (found := exported_setup(data)):
        wanted = Setup.from_tree(front.exported)
        gain = match_export(wanted, found, str(data))
        notes += doubts(wanted, found)
    front.check(stack.some(np.arange(stack.count)))
    scores = []
    for block in stack.blocks():
        scores.append(readout.scores(front.features(block) * gain))
        progress("Predicting", sum(map(len, scores)), stack.count)
    return np.concatenate(scores), stack.files, notes


def _part_notes(data: Any, key: str | None) -> list[str]:
    """Of an array file with its own split, only the test part is read."""
    path = Path(data).expanduser() if is_path(data) else Path()
    if key is not None or not path.is_file() or path.suffix.lower() not in ARRAY_SUFFIXES:
        return []
    if not {"train", "test"} <= set(map(part_of, open_arrays(path))):
        return []
    return [f"Only the test part of {path.name} is predicted. Name another array with --key."]


def _in_memory(front: FrameMap, data: Any, axis: SampleAxis | None) -> FrameStack:
    if is_table(data) and front.columns:
        names = [str(name) for name in data.columns]
        data = data.iloc[:, [find_name(name, names, "the table") for name in front.columns]]
    if isinstance(data, np.ndarray) and data.shape in (front.frame_shape, (math.prod(front.pixels),)):
        return memory_stack(data.reshape(1, -1))
    return memory_stack(data.to_numpy(float) if is_table(data) else data, axis)


def _opened(front: FrameMap, source: str | Path, axis: SampleAxis | None, key: str | None) -> FrameStack:
    path = Path(source).expanduser()
    if path.is_dir() or (path.exists() and path.suffix.lower() not in TABLE_SUFFIXES):
        return open_frames(path, axis=axis, key=key, shape=front.frame_shape)
    return _table(front, *locate(source))


def _table(front: FrameMap, path: Path, sheet: str | None) -> FrameStack:
    """A table holds the model's columns by name or, if the model has none, one frame or rows of features."""
    from photelm.data.frames.feature_tables import read_feature_columns, read_grid, table_stack

    if front.schema:
        features, notes = read_feature_columns(path, sheet, TableSchema.from_json(front.schema))
        return replace(table_stack(features, path.name), notes=notes)
    grid = read_grid(path, sheet)
    is_one = grid.shape in (front.frame_shape, (math.prod(front.pixels),))
    frames = grid.reshape(1, -1) if is_one else grid.reshape(len(grid), -1)
    return FrameStack(len(frames), frames.shape[1:], frames.__getitem__)
