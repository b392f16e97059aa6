"""Train a readout on frames or features that were measured, and test it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Progress
from photelm.data import read_frames
from photelm.data.loading import load
from photelm.data.roles import Roles, is_path
from photelm.encoding import Encoded
from photelm.encoding.arrays import ArrayEncoding
from photelm.evaluation import FeatureSource, Inputs, Problem, Split, pose_problems, sources
from photelm.evaluation.scoring import check_training
from photelm.evaluation.sources import ReadoutChoice
from photelm.readout import Scaling
from photelm.studies.arguments import Data, source_of, takes_roles
from photelm.studies.fit.frames import measured_frames
from photelm.studies.fit.inputs import with_inputs
from photelm.studies.fit.measured import Measured
from photelm.studies.fit.recorded import as_recording, measured_recording, with_exported_setup, with_inputs_as_targets
from photelm.studies.options import ReadoutOptions, WorkOptions
from photelm.studies.run.comparison import Contenders, compare
from photelm.studies.run.result import RunResult


@takes_roles()
@shares_options(ReadoutOptions, WorkOptions)
def fit(
    frames: Data,
    *,
    folds: int | None = None,
    roi: str | tuple[int, ...] | None = None,
    dark: Path | Any | None = None,
    binning: int | None = None,
    inputs: str | Path | Any | None = None,
    rivals: bool = False,
    readout: ReadoutChoice = "auto",
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
    class_weights: bool = True,
    seed: int = 0,
    keep_samples: bool = False,
    progress: Progress | None = None,
    **roles: Any,
) -> RunResult:
    """Train a readout on measured frames or features, and test it.

    Args:
        frames: A recording, a folder of frames, a TIFF stack, a video, an array file or a table of features.
            In Python also a `Recording`, a data frame, an array (frames, ...), or a pair (frames, labels).
        folds: Cross-validate in this many folds, and then train on all frames.
        roi: The region of interest in pixels, as TOP,LEFT,HEIGHT,WIDTH. In Python also four numbers.
        dark: Dark frames, whose mean is subtracted. In Python also (height, width) or (frames, height, width).
        binning: Pixels per side of a feature; by default enough for at most 4,096 features.
        inputs: What the SLM showed, for the baselines of `run`: an array of the same file, or a file with a sample for
            each frame. By default it is an array named inputs, patterns, X or images. In Python also the samples.
        rivals: Also train tuned digital networks of several sizes on those inputs. It needs PyTorch.
        seed: Fixes the split.
        keep_samples: Let the result hold and show some of your frames, and your groups' names.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The trained model with its scores, tables and figures.
    """
    progress, recording, told = progress or ProgressBar(), as_recording(frames), Roles(**roles)
    if told.test is not None and folds is not None:
        raise PhotelmError("--test and --folds are two ways to choose the test samples. Give one of them.")
    if recording is not None:
        reason = "a recording has its own labels, task, region, darks and binning"
        told.refuse(reason, but=("test", "test_labels", "test_target", *("task",) * (told.task == "reconstruction")))
        if roi is not None or dark is not None or binning is not None or inputs is not None:
            raise PhotelmError(f"{reason}. Leave out --roi, --dark, --binning and --inputs.")
        measured = measured_recording(recording, told)
        if told.task == "reconstruction":
            measured = with_inputs_as_targets(measured)
    elif as_recording(told.test) is not None:
        raise PhotelmError("a recording can only test a readout that is trained on a recording with the same setup.")
    else:
        darks = None if dark is None else read_frames(dark) if is_path(dark) else np.atleast_1d(np.asarray(dark))
        measured = measured_frames(load(frames, told, measured=True), _region(roi), binning, darks, scaling)
        measured = with_inputs(with_exported_setup(measured, frames, told.test), frames, inputs, told)
    # A training that cannot work is refused before any frame is read.
    rows = np.arange(len(measured.dataset.targets))
    check_training(
        Problem(measured.dataset, Split(rows, rows[:0], "")), len(measured.front.positions), scaling, penalty
    )
    with measured.stored(progress) as read:
        if measured.inputs is None:
            problems = pose_problems(measured.dataset, seed, folds, class_weights=class_weights, features=read)
        else:  # two frames of one input differ by noise alone
            columns = tuple(map(str, range(1, measured.inputs.shape[1] + 1)))  # `record` has checked those
            shown_inputs = replace(measured.dataset, samples=measured.inputs, real_inputs=columns)
            problems = pose_problems(shown_inputs, seed, folds, class_weights=class_weights)
        optical = FeatureSource.reading(read, len(measured.front.positions), scaling, penalty)

        def shown(rows: Array) -> tuple[Array | None, Array]:
            return None if measured.inputs is None else measured.inputs[rows], read(rows)

        def contenders_for(problem: Problem) -> Contenders:
            known, setup = _inputs_of(measured, problem, seed, progress), measured.setup
            baselines = sources.baselines(known, setup.rig.slm.phase_depth if setup else np.pi)
            return Contenders(
                lambda _: (measured.front, optical), baselines, shown, known, setup.encoding if setup else None
            )

        result = compare(problems, contenders_for, [seed], keep_samples, progress, readout, rivals)
    if measured.split and not folds:
        result = replace(result, data=replace(result.data, split=measured.split))
    return replace(
        result,
        model=replace(result.model, recorded_with=measured.setup),
        saturated=measured.saturated,
        source=source_of(frames, told),
    )


def _region(roi: str | tuple[int, ...] | None) -> tuple[int, ...] | None:
    if roi is None:
        return None
    parts = roi.split(",") if isinstance(roi, str) else [str(number) for number in np.ravel(roi)]
    if len(parts) != 4 or not all(part.strip().isdecimal() for part in parts):
        raise PhotelmError(f"--roi takes four whole numbers, TOP,LEFT,HEIGHT,WIDTH, not {roi!r}.")
    return tuple(map(int, parts))


def _inputs_of(measured: Measured, problem: Problem, seed: int, progress: Progress) -> Inputs | None:
    if measured.samples is not None:
        shown = replace(problem, dataset=replace(problem.dataset, samples=measured.samples), encoded=None)
        return Inputs.fit(shown, seed, progress=progress)
    if measured.inputs is None or measured.setup is None:
        return None
    # The inputs are encoded already, and a recording of format 1 does not say how.
    width = measured.inputs.shape[1]
    unchanged = ArrayEncoding(np.arange(width)[None], np.zeros(width), np.ones(width))
    return Inputs(unchanged, Encoded(measured.inputs), problem.split.train)
