"""Features from frames or tables that the user measured with other software."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.data.dataset import Reading
from photelm.data.frames.labeled import HeldOut, LabeledFrames, load_frames
from photelm.data.frames.opening import saturation_level
from photelm.data.image_pairs import reconstruction_frames
from photelm.encoding.brightness import levels_of, usual_levels
from photelm.encoding.underflow import check_no_underflow
from photelm.evaluation.identifiers import without_identifiers
from photelm.model.frame_map import FrameMap
from photelm.readout import Scaling
from photelm.studies.arguments import images_of, is_path
from photelm.studies.fit.measured import Measured

_MOST_SEARCHED = 10**7  # values of an array in which row numbers are looked for


def labeled_frames(given: dict[str, Any], options: dict[str, Any]) -> LabeledFrames:
    """Read what `fit` was given.

    Args:
        given: The "data", and perhaps "labels", "test" and "test_labels", as paths or in memory.
        options: The target, task, group, ignore, axis, key, test_key and test_target of `fit`.
    """
    given = {role: Path(own).expanduser() if is_path(own) else own for role, own in given.items()}
    if options["task"] == "reconstruction":
        if options["group"] or options["ignore"]:
            raise PhotelmError("a reconstruction reads no columns by name. Leave out --group and --ignore.")
        images = given.get("labels", images_of(options["target"]))
        test_images = given.get("test_labels", images_of(options["test_target"]))
        keys = options["key"], options["test_key"]
        return reconstruction_frames(given["data"], images, given.get("test"), test_images, options["axis"], keys)
    reading = Reading(tuple(options["target"]), options["task"], options["group"], tuple(options["ignore"]))
    test = None
    if "test" in given:
        test = HeldOut(given["test"], given.get("test_labels"), options["test_key"], tuple(options["test_target"]))
    return load_frames(given["data"], given.get("labels"), reading, options["axis"], options["key"], test)


def measured_frames(
    frames: LabeledFrames,
    region: tuple[int, ...] | None,
    binning: int | None,
    dark: Array | None,
    use: Sequence[str],
    scaling: Scaling,
) -> Measured:
    """Lay out the features of some frames, and learn their scale from the training frames.

    Args:
        frames: The frames with their labels.
        region: (top, left, height, width) in pixels; by default the whole frame.
        binning: Pixels per side of a feature; by default enough for at most 4,096 features.
        dark: (frames, height, width) frames without light, whose mean is subtracted.
        use: Columns of a table that are features, although they look like identifiers.
        scaling: What the readout will do to the counts.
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

    check_no_underflow(stack.some(np.arange(stack.count)))
    is_test = np.zeros(stack.count, bool) if dataset.is_test is None else dataset.is_test
    train = np.flatnonzero(~is_test)
    is_gray = len(stack.shape) == 3 and all((frame == frame[..., :1]).all() for frame in stack.some(train))
    front = FrameMap.of(stack.shape[:2] if is_gray else stack.shape, region, binning, dark)
    front = replace(front, schema=schema)
    if scaling != "sample":  # which takes out each frame's brightness
        # In a regression, a rare bright frame may be just what is to be measured.
        clips = len(stack.shape) > 1 and dataset.resolve_task()[0] == "classification"
        front = _with_scale(front, stack.some(train), clips)
    front.check(stack.some(np.flatnonzero(is_test)))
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
