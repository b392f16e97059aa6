"""Features from frames or tables that the user measured with other software."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from photelm.common.samples import Files, is_table, take
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.frames import frame_blocks, saturation_level, some_frames
from photelm.data.joining import schema_of
from photelm.encoding.brightness import levels_of, usual_levels
from photelm.encoding.underflow import check_no_underflow
from photelm.evaluation.identifiers import without_identifiers
from photelm.model.frame_map import FrameMap
from photelm.readout import Scaling
from photelm.studies.fit.measured import Measured


def measured_frames(
    dataset: Dataset, region: tuple[int, ...] | None, binning: int | None, dark: Array | None, scaling: Scaling
) -> Measured:
    """Lay out the features of some frames, and learn their scale from the training frames.

    Args:
        region: (top, left, height, width) in pixels; by default the whole frame.
        binning: Pixels per side of a feature; by default enough for at most 4,096 features.
    """
    if is_table(dataset.samples):  # which of its columns are features must be known first
        dataset = without_identifiers(dataset)
    frames, rows, schema = dataset.samples, np.arange(len(dataset.targets)), schema_of(dataset.samples)
    frames = np.concatenate(list(frame_blocks(frames))) if schema else frames
    is_test = np.zeros(len(rows), bool) if dataset.is_test is None else dataset.is_test
    train = rows[~is_test]
    first = next(frame_blocks(take(frames, train[:100])))
    shape = first.shape[1:]
    for part in (train, rows[is_test]):
        check_no_underflow(some_frames(frames, part))
    if dark is not None and (dark.shape == shape or dark.ndim == 1):
        dark = dark[None]
    is_gray = len(shape) == 3 and all((frame == frame[..., :1]).all() for frame in some_frames(frames, train))
    front = FrameMap.of(shape[:2] if is_gray else shape, region, binning, dark)
    front = replace(front, schema=schema.to_json() if schema else "")
    if scaling != "sample":  # which takes out each frame's brightness
        # In a regression, a rare bright frame may be just what is to be measured.
        clips = len(shape) > 1 and dataset.resolve_task()[0] == "classification"
        front = _with_scale(front, some_frames(frames, train), clips)
    front.check(some_frames(frames, rows[is_test]))
    notes = list(dataset.notes)
    if binning is None and front.binning > 1:
        notes.append(f"Squares of {front.binning} x {front.binning} pixels are summed; --binning overrides that.")
    if len(shape) > 1:
        notes += _saturation_notes(front.counts(first))

    def blocks() -> Iterator[tuple[Array, Array]]:
        # A test set in other files may be stored in another type.
        for part in [train, rows[is_test]] if isinstance(frames, Files) and is_test.any() else [rows]:
            for block in frame_blocks(frames if part is rows else take(frames, part)):
                yield part[: len(block)], front.features(block)
                part = part[len(block) :]

    return Measured(replace(dataset, notes=tuple(notes)), front, blocks)


def _with_scale(front: FrameMap, frames: Iterator[Array], clips: bool) -> FrameMap:
    """The map with the scale of some training frames and, if it `clips`, with limits for outliers."""
    levels, features = [], []
    for frame in frames:
        levels.append(levels_of(front.counts(frame[None])))
        features.append(front.features(frame[None]))
    front = replace(front, levels=usual_levels(np.concatenate(levels)))
    return front.clipping_outliers(np.concatenate(features)) if clips else front


def _saturation_notes(counts: Array) -> list[str]:
    top = saturation_level(counts)
    if top is None or not (counts >= top).any():
        return []
    return [f"In the first frames, {np.mean(counts >= top):.1%} of the pixels are saturated, at {top}."]
