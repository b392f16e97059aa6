"""photelm fit"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from photelm.cli import options
from photelm.cli.display import show_result
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError


def fit(
    frames: Annotated[
        Path, Argument(help="A recording, a folder of frames, a TIFF stack, an array file or a table of features.")
    ],
    labels: Annotated[str | None, Option(metavar="FILE", help="A table or an array. [default: in FRAMES]")] = None,
    target: options.Target = None,
    test: Annotated[Path | None, Option(metavar="FRAMES", help="Separate test frames or features.")] = None,
    test_labels: Annotated[str | None, Option(metavar="FILE", help="Their labels. [default: in them]")] = None,
    test_key: Annotated[str | None, Option(metavar="NAME", help="Their array. [default: like --key]")] = None,
    test_target: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Their targets. [default: like --target]")
    ] = None,
    task: options.Task = None,
    group: options.Group = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    folds: options.Folds = None,
    shuffled: Annotated[
        bool, Option("--shuffled", help="The frames were recorded in a mixed order, and sorted afterwards.")
    ] = False,
    key: options.Key = None,
    axis: options.Axis = None,
    roi: Annotated[str | None, Option(metavar="TOP,LEFT,HEIGHT,WIDTH", help="The region of interest.")] = None,
    dark: Annotated[Path | None, Option(metavar="FRAMES", help="Dark frames, whose mean is subtracted.")] = None,
    binning: Annotated[int | None, Option(metavar="N", help="[default: to at most 4,096 features]")] = None,
    penalty: options.Penalty = None,
    scaling: options.Scaling = "sqrt",
    class_weights: options.ClassWeights = True,
    seed: options.Seed = 0,
    keep_samples: options.KeepSamples = False,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a readout on measured frames or features, and write a report."""
    from photelm.data import read_frames
    from photelm.data.recording import is_recording
    from photelm.data.source import Source
    from photelm.studies.diagnose.reread import labeled_frames
    from photelm.studies.run.frames import fit_frames
    from photelm.studies.run.page import RUN_OUTPUTS, write_report
    from photelm.studies.run.recorded import fit_recording

    common: dict[str, Any] = {"seed": seed, "folds": folds, "penalty": penalty, "scaling": scaling}
    common |= {"class_weights": class_weights, "shuffled": shuffled, "keep_samples": keep_samples}
    if roi is not None and [part.strip().isdecimal() for part in roi.split(",")] != [True] * 4:
        raise PhotelmError(f"--roi takes four whole numbers, TOP,LEFT,HEIGHT,WIDTH, not {roi!r}.")
    if is_recording(frames) and any((labels, target, test, task, group, ignore, use, key, axis, roi, dark, binning)):
        raise PhotelmError("a recording has its own labels, test set, region, darks and binning. Leave those out.")
    if test is None and any((test_labels, test_key, test_target)):
        raise PhotelmError("--test-labels, --test-key and --test-target describe a test set. Give it with --test.")
    paths = {"data": frames, "labels": labels, "test": test, "test_labels": test_labels}
    reading: dict[str, Any] = {"target": target or (), "task": task, "group": group, "ignore": ignore or ()}
    reading |= {"axis": axis, "key": key, "test_key": test_key, "test_target": test_target or ()}
    with writing(out, f"fit-{frames.resolve().stem}", RUN_OUTPUTS, overwrite) as (folder, out, progress):
        if is_recording(frames):
            result = fit_recording(frames, progress, **common)
        else:
            labeled = labeled_frames({role: str(path) for role, path in paths.items() if path}, reading)
            region = tuple(map(int, roi.split(","))) if roi else None
            darks = read_frames(dark) if dark else None
            result = fit_frames(labeled, region, binning, darks, progress, use or (), **common)
        result = replace(result, source=Source.of(paths, reading).relative_to(out))
        result.save(folder)
        write_report(result, folder, progress)
    show_result(result, out)
