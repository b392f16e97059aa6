"""Train a readout on frames or features that were measured, and test it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.types import Array, Progress
from photelm.data import read_frames
from photelm.data.dataset import Task
from photelm.data.frames.stack import SampleAxis
from photelm.data.recording import Recording
from photelm.data.source import Source
from photelm.encoding import Encoded
from photelm.encoding.arrays import ArrayEncoding
from photelm.evaluation import FeatureSource, Inputs, Problem, Split, pose_problems, sources
from photelm.evaluation.copies import digests
from photelm.evaluation.recording_order import blocks_in_time
from photelm.evaluation.scoring import check_training
from photelm.readout import Scaling
from photelm.studies.arguments import Data, Names, Targets, is_path, names_of
from photelm.studies.fit.frames import labeled_frames, measured_frames
from photelm.studies.fit.measured import Measured
from photelm.studies.fit.recorded import as_recording, measured_recording, with_exported_setup, with_inputs_as_targets
from photelm.studies.run.comparison import Contenders, compare
from photelm.studies.run.result import RunResult


def fit(
    frames: Data,
    *,
    labels: str | Path | Any | None = None,
    target: Targets | None = None,
    test: Data | None = None,
    test_labels: str | Path | Any | None = None,
    test_key: str | None = None,
    test_target: Names = (),
    task: Task | None = None,
    group: str | Any | None = None,
    ignore: Names = (),
    use: Names = (),
    folds: int | None = None,
    shuffled: bool = False,
    key: str | None = None,
    axis: SampleAxis | None = None,
    roi: str | tuple[int, ...] | None = None,
    dark: Path | Any | None = None,
    binning: int | None = None,
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
    class_weights: bool = True,
    seed: int = 0,
    keep_samples: bool = False,
    progress: Progress | None = None,
) -> RunResult:
    """Train a readout on measured frames or features, and test it.

    Args:
        frames: A recording, a folder of frames, a TIFF stack, an array file or a table of features. In Python also
            a `Recording`, a data frame, an array (frames, ...), or a pair (frames, labels).
        labels: A table or an array file; by default they are with the frames. In Python also (frames,) values.
        target: The column or array to predict; several for several numbers. In Python also the targets (frames,).
        test: Separate test frames or features, or a second recording. By default, a fifth is held out.
        test_labels: Their labels, if they are not with them.
        test_key: Their array; by default it is named like --key.
        test_target: Their targets; by default they are named like --target.
        task: By default it is inferred from the targets. A reconstruction recovers the images in --labels, or a
            recording's inputs.
        group: The column whose groups, such as days, stay whole in a split. In Python also (frames,).
        ignore: Columns to leave out.
        use: Columns to keep, although they look like identifiers.
        folds: Cross-validate in this many folds, and then train on all frames.
        shuffled: The frames were recorded in a mixed order, and sorted afterwards.
        key: Which array of a file holds the frames.
        axis: Which axis of an array counts the frames, where that is unclear.
        roi: The region of interest in pixels, as TOP,LEFT,HEIGHT,WIDTH. In Python also four numbers.
        dark: Dark frames, whose mean is subtracted. In Python also (height, width) or (frames, height, width).
        binning: Pixels per side of a feature; by default enough for at most 4,096 features.
        penalty: The ridge penalty; by default it is chosen on validation samples.
        scaling: What is done to the camera's counts before the ridge regression.
        class_weights: Weight classes of uneven size, as far as validation favors it.
        seed: Fixes the split.
        keep_samples: Let the result hold and show some of your frames, and your groups' names.
        progress: Is told each stage and how far it is; by default a bar shows that.

    Returns:
        The trained model with its scores, tables and figures.
    """
    progress, recording = progress or ProgressBar(), as_recording(frames)
    if test is None and (test_labels is not None or test_key or names_of(test_target)):
        raise PhotelmError("--test-labels, --test-key and --test-target describe a test set. Give it with --test.")
    if test is not None and folds is not None:
        raise PhotelmError("--test and --folds are two ways to choose the test samples. Give one of them.")
    given, options = inputs_of(frames, labels, target, test, test_labels)
    options |= {"task": task, "group": group if isinstance(group, str) else None, "ignore": names_of(ignore)}
    options |= {"axis": axis, "key": key, "test_key": test_key, "test_target": names_of(test_target)}

    if recording is not None:
        for_frames = {"labels": labels, "target": target, "task": None if task == "reconstruction" else task}
        for_frames |= {"group": group, "ignore": names_of(ignore) or None, "use": names_of(use) or None}
        for_frames |= {"key": key, "test-key": test_key, "axis": axis, "roi": roi, "dark": dark, "binning": binning}
        if needless := [f"--{name}" for name, own in for_frames.items() if own is not None]:
            raise PhotelmError(
                f"a recording has its own labels, task, region, darks and binning. Leave out {', '.join(needless)}."
            )
        measured = measured_recording(recording, given, options["test_target"])
        if task == "reconstruction":
            measured = with_inputs_as_targets(measured)
    elif as_recording(test) is not None:
        raise PhotelmError("a recording can only test a readout that is trained on a recording with the same setup.")
    else:
        labeled = labeled_frames(given, options)
        if group is not None and not isinstance(group, str):
            labeled = replace(labeled, dataset=replace(labeled.dataset, groups=np.asarray(group)))
        darks = _darks(dark, labeled.stack.shape if labeled.stack else ())
        measured = measured_frames(labeled, _region(roi), binning, darks, names_of(use), scaling)
        measured = with_exported_setup(measured, given)

    # A training that cannot work is refused before any frame is read.
    rows = np.arange(len(measured.dataset.targets))
    check_training(
        Problem(measured.dataset, Split(rows, rows[:0], "")), len(measured.front.positions), scaling, penalty
    )
    with measured.stored(progress) as (read, checksums):
        problems = _problems(measured, read, checksums, seed, folds, class_weights, shuffled)
        optical = FeatureSource.reading(read, len(measured.front.positions), scaling, penalty)

        def shown(rows: Array) -> tuple[Array | None, Array]:
            return None if measured.inputs is None else measured.inputs[rows], read(rows)

        def contenders_for(problem: Problem) -> Contenders:
            return Contenders(lambda _: (measured.front, optical), _baselines(measured, problem), shown)

        result = compare(problems, contenders_for, [seed], keep_samples, progress)
    if measured.split and not folds:
        result = replace(result, data=replace(result.data, split=measured.split))
    return replace(
        result,
        model=replace(result.model, recorded_with=measured.setup),
        saturated=measured.saturated,
        source=Source.of(given, options) if all(map(is_path, given.values())) else None,
    )


def inputs_of(
    frames: Any, labels: Any, target: Any, test: Any, test_labels: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What holds data, by its role, and the options for reading it if the user gives no others.

    Args:
        frames: As for `fit`.
        labels: As for `fit`.
        target: The names of columns or arrays, or the targets themselves.
        test: As for `fit`.
        test_labels: As for `fit`.
    """
    # Names are all different, and labels repeat.
    are_texts = isinstance(target, list | tuple) and all(isinstance(own, str) for own in target)
    if target is not None and not isinstance(target, str | int) and not (are_texts and len(set(target)) == len(target)):
        if labels is not None:
            raise PhotelmError("labels= and target= both hold targets. Give one of them.")
        labels, target = target, None
    roles = {"data": frames, "labels": labels, "test": test, "test_labels": test_labels}
    given = {role: own.path if isinstance(own, Recording) else own for role, own in roles.items() if own is not None}
    options: dict[str, Any] = dict.fromkeys(("task", "group", "axis", "key", "test_key"))
    return given, options | {"target": names_of(target), "ignore": (), "test_target": ()}


def _region(roi: str | tuple[int, ...] | None) -> tuple[int, ...] | None:
    if roi is None:
        return None
    parts = roi.split(",") if isinstance(roi, str) else [str(number) for number in np.ravel(roi)]
    if len(parts) != 4 or not all(part.strip().isdecimal() for part in parts):
        raise PhotelmError(f"--roi takes four whole numbers, TOP,LEFT,HEIGHT,WIDTH, not {roi!r}.")
    return tuple(map(int, parts))


def _darks(dark: Any, shape: tuple[int, ...]) -> Array | None:
    if dark is None:
        return None
    if is_path(dark):
        return read_frames(Path(dark).expanduser())
    frames = np.atleast_1d(dark)
    return frames[None] if frames.shape == shape or frames.ndim == 1 else frames


def _problems(
    measured: Measured,
    read: Callable[[Array], Array],
    checksums: Array,
    seed: int,
    folds: int | None,
    class_weights: bool,
    shuffled: bool,
) -> list[Problem]:
    dataset = measured.dataset
    if measured.inputs is not None:  # two frames of one input differ by noise alone
        return pose_problems(replace(dataset, samples=measured.inputs), seed, folds, class_weights=class_weights)
    if dataset.image_shape:  # nor may one image be on both sides
        checksums = digests(dataset.targets)
    is_divided = dataset.groups is not None or (dataset.is_test is not None and folds is None)
    is_mixed = shuffled or measured.setup is not None  # `record` mixes the samples
    blocks = None
    if not is_divided and not is_mixed:
        blocks = blocks_in_time(dataset.targets, dataset.resolve_task()[0] == "classification", read, folds)
    return pose_problems(
        dataset, seed, folds, class_weights=class_weights, checksums=checksums, blocks=blocks, read=read
    )


def _baselines(measured: Measured, problem: Problem) -> dict[str, FeatureSource]:
    if measured.inputs is None or measured.setup is None:
        return sources.baselines(None)
    # The inputs are encoded already, and a recording of format 1 does not say how.
    width = measured.inputs.shape[1]
    unchanged = ArrayEncoding(np.arange(width)[None], np.zeros(width), np.ones(width))
    inputs = Inputs(unchanged, Encoded(measured.inputs), problem.split.train)
    return sources.baselines(inputs, measured.setup.rig.slm.phase_depth)
