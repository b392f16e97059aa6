"""photelm fit"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from photelm.cli import options
from photelm.cli.display import show_result
from photelm.cli.output import writing
from photelm.common.errors import PhotelmError


def fit(
    frames: Annotated[
        Path, Argument(help="A recording, a folder of frames, a TIFF stack, or a .npy, .npz, .mat or HDF5 file.")
    ],
    labels: Annotated[str | None, Option(metavar="FILE", help="A table or an array. [default: in FRAMES]")] = None,
    target: options.Target = None,
    task: options.Task = None,
    group: options.Group = None,
    folds: options.Folds = None,
    key: options.Key = None,
    axis: options.Axis = None,
    roi: Annotated[str | None, Option(metavar="TOP,LEFT,HEIGHT,WIDTH", help="The region of interest.")] = None,
    dark: Annotated[Path | None, Option(metavar="FRAMES", help="Dark frames, whose mean is subtracted.")] = None,
    binning: Annotated[int | None, Option(metavar="N", help="[default: to at most 4,096 features]")] = None,
    penalty: options.Penalty = None,
    scaling: options.Scaling = "sqrt",
    seed: options.Seed = 0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a readout on measured frames or features, and write a report."""
    from photelm.data import read_frames
    from photelm.data.dataset import Reading
    from photelm.data.frame_labels import load_frames
    from photelm.data.recording import is_recording
    from photelm.report import RUN_OUTPUTS, write_report
    from photelm.studies.fit import fit_frames, fit_recording

    common: dict[str, Any] = {"seed": seed, "folds": folds, "penalty": penalty, "scaling": scaling}
    if roi is not None and [part.strip().isdecimal() for part in roi.split(",")] != [True] * 4:
        raise PhotelmError(f"--roi takes four whole numbers, TOP,LEFT,HEIGHT,WIDTH, not {roi!r}.")
    if is_recording(frames) and any((labels, target, task, group, key, axis, roi, dark, binning)):
        raise PhotelmError("a recording has its own labels, region, dark frames and binning. Leave those options out.")
    with writing(out, f"fit-{frames.resolve().stem}", RUN_OUTPUTS, overwrite) as (folder, out, progress):
        if is_recording(frames):
            result = fit_recording(frames, progress, **common)
        else:
            labeled = load_frames(frames, labels, Reading(tuple(target or ()), task, group), axis, key)
            region = tuple(map(int, roi.split(","))) if roi else None
            result = fit_frames(labeled, region, binning, read_frames(dark) if dark else None, progress, **common)
        result.save(folder)
        write_report(result, folder, progress)
    show_result(result, out)
