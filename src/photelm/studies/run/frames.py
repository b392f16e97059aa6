"""Train a readout on frames or features in the user's own files, and apply it to more of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import spread_rows
from photelm.common.table_schema import TableSchema
from photelm.common.types import Array, Progress, no_progress
from photelm.data.frames.labeled import LabeledFrames
from photelm.data.frames.opening import FrameStack, SampleAxis, open_frames, saturation_level
from photelm.data.loading import TABLE_SUFFIXES, locate
from photelm.encoding.brightness import peak_range, peaks_of
from photelm.evaluation.identifiers import without_identifiers
from photelm.model import Model
from photelm.model.frame_map import FrameMap
from photelm.studies.run.fit import fit_features
from photelm.studies.run.result import Result

_LOOKED_AT = 100  # frames that tell the color and the scale of all
_MOST_SEARCHED = 10**7  # values of an array in which row numbers are looked for


def fit_frames(
    frames: LabeledFrames,
    region: tuple[int, ...] | None = None,
    binning: int | None = None,
    dark: Array | None = None,
    progress: Progress = no_progress,
    use: Sequence[str] = (),
    **options: Any,
) -> Result:
    """Train a readout on measured frames, and test it.

    Args:
        frames: From `load_frames`.
        region: (top, left, height, width) in pixels; by default the whole frame.
        binning: Pixels per side of a feature; by default enough for at most 4,096 features.
        dark: (frames, height, width) frames without light, whose mean is subtracted.
        progress: Told how far each stage is.
        use: Columns of a table that are features, although they look like identifiers.
        **options: As for `fit_features`, such as seed, folds, penalty and scaling.
    """
    stack, dataset, schema = frames.stack, frames.dataset, ""
    if stack is None:
        from photelm.data.frames.feature_tables import schema_of, table_stack

        dataset = without_identifiers(dataset, use)
        stack = table_stack(dataset.samples, dataset.name)
        schema = schema_of(dataset.samples).to_json()
        dataset = replace(dataset, samples=np.arange(stack.count))
    elif len(stack.shape) == 1 and stack.count * stack.shape[0] <= _MOST_SEARCHED:
        without_identifiers(replace(dataset, samples=stack.read(slice(0, stack.count))), use)

    is_test = np.zeros(stack.count, bool) if dataset.is_test is None else dataset.is_test
    train = np.flatnonzero(~is_test)
    is_gray = len(stack.shape) == 3 and all((frame == frame[..., :1]).all() for frame in _some(stack, train))
    front = FrameMap.of(stack.shape[:2] if is_gray else stack.shape, region, binning, dark)
    front = replace(front, schema=schema)
    if options.get("scaling") != "sample":  # which takes out each frame's brightness
        # In a regression, a rare bright frame may be just what is to be measured.
        clips = len(stack.shape) > 1 and dataset.resolve_task()[0] == "classification"
        front = _with_scale(front, _some(stack, train), clips)
    front.check(_some(stack, np.flatnonzero(is_test)))
    notes = list(dataset.notes)
    if binning is None and front.binning > 1:
        notes.append(f"Squares of {front.binning} x {front.binning} pixels are summed; --binning overrides that.")
    if len(stack.shape) > 1:
        notes += _saturation_notes(front.counts(next(stack.blocks())))

    def blocks() -> Iterator[tuple[Array, Array]]:
        done = 0
        for block in stack.blocks():
            yield np.arange(done, done + len(block)), front.features(block)
            done += len(block)

    return fit_features(replace(dataset, notes=tuple(notes)), front, blocks(), None, {}, progress, **options)


def frame_scores(
    model: Model, source: str | Path, axis: SampleAxis | None = None, key: str | None = None
) -> tuple[Array, Sequence[Path], list[str]]:
    """The scores (frames, targets) of a model from `fit`, the file of each frame if it has one, and notes.

    Args:
        model: A model of measured frames.
        source: Frames or features in any form that `fit` takes.
        axis: Which axis of an array counts the frames, where that is unclear.
        key: Which array of a file holds the frames.
    """
    front, path = model.front, Path(source)
    if not isinstance(front, FrameMap):
        raise PhotelmError("this model takes samples for its simulated rig, not measured frames.")
    if path.is_dir() or (path.exists() and path.suffix.lower() not in TABLE_SUFFIXES):
        stack = open_frames(path, axis=axis, key=key, shape=front.frame_shape)
    else:
        stack = _table(front, *locate(source))
    front.check(_some(stack, np.arange(stack.count)))
    scores = [model.readout.scores(front.features(block)) for block in stack.blocks()]
    return np.concatenate(scores), stack.files, list(stack.notes)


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


def _some(stack: FrameStack, rows: Array) -> Iterator[Array]:
    """Some of the frames in `rows`, from all over them."""
    for row in rows[spread_rows(len(rows), _LOOKED_AT)].tolist():
        yield stack.read(slice(row, row + 1))[0]


def _with_scale(front: FrameMap, frames: Iterator[Array], clips: bool) -> FrameMap:
    """The map with the scale of some training frames and, if it `clips`, with limits for outliers."""
    peaks, features = [], []
    for frame in frames:
        peaks.append(peaks_of(front.counts(frame[None])))
        features.append(front.features(frame[None]))
    front = replace(front, peaks=peak_range(np.concatenate(peaks)))
    return front.clipping_outliers(np.concatenate(features)) if clips else front


def _saturation_notes(counts: Array) -> list[str]:
    top = saturation_level(counts)
    if top is None or not (counts >= top).any():
        return []
    return [f"In the first frames, {np.mean(counts >= top):.1%} of the pixels are saturated, at {top}."]
