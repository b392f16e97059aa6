"""photelm record and photelm export"""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from photelm.cli import link, options
from photelm.cli.display import progress_bars, show_notes
from photelm.common.errors import PhotelmError


def record(
    data: Annotated[str, Argument(help=f"{options.DATA_HELP} Or oam, for modes after turbulence.")],
    bench: options.Bench,
    out: Annotated[Path, Option(metavar="DIR", help="The recording. The same command resumes it.")],
    rig: Annotated[str | None, Option("--rig", metavar="RIG", help="[default: free-space; for oam, oam-bench]")] = None,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="Record samples to predict, set up just as this result's model was.")
    ] = None,
    target: options.Target = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    test: options.Test = None,
    group: options.Group = None,
    samples: options.Samples = None,
    features: options.Features = None,
    settings: options.Settings = None,
    frames: Annotated[bool, Option("--frames", help="Keep whole frames, too.")] = False,
    strehl: link.Strehl = None,
    screens: link.Screens = 200,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="Fixes the split and the mask. [default: 0, or the model's]")
    ] = None,
) -> None:
    """Show a data set on a real or virtual bench, and record the camera."""
    from photelm.data import load_dataset
    from photelm.evaluation.identifiers import without_identifiers
    from photelm.lab import BenchFile
    from photelm.model import Model
    from photelm.studies.bench.record import record, record_for_model, samples_for
    from photelm.studies.link.frames import oam_dataset

    devices = BenchFile.load(bench)
    described = options.build_rig(rig or ("oam-bench" if data == "oam" else "free-space"), features, settings)
    trained = None if model is None else Model.load(model)
    if trained is not None and any((target, task, ignore, use, test, group)):
        raise PhotelmError(
            "with --model, the model says how the data is read. "
            "Leave out --target, --task, --ignore, --use, --test and --group."
        )
    dataset = None
    if data == "oam":
        strehls = link.numbers(strehl or link.PAPERS_STREHLS, "--strehl")
        laser = (trained.setup.rig if trained and trained.setup else described).laser
        dataset = oam_dataset(strehls, screens, laser.wavelength, seed or 0)
    elif trained is None:
        dataset = load_dataset(data, target, test, task, group=group, ignore=ignore or ())
        dataset = without_identifiers(dataset, use or ())
    try:
        with progress_bars(time_left=True) as progress:
            common: dict[str, Any] = {"samples": samples, "keep_frames": frames, "progress": progress}
            if trained is None:
                assert dataset is not None
                recording = record(dataset, described, devices, out, seed=seed or 0, **common)
            else:
                new, notes = samples_for(trained, data) if dataset is None else (dataset.samples, [])
                show_notes(notes)
                given = described if rig or features or settings else None
                recording = record_for_model(trained, new, devices, out, rig=given, seed=seed, **common)
    except KeyboardInterrupt:
        raise PhotelmError(f"stopped. {out} keeps what was recorded, and the same command resumes.") from None
    show_notes(recording.notes())
    if model is None:
        typer.echo(f"Recorded {recording.done:,} samples. Train on them with: photelm fit {out}")
    else:
        typer.echo(f"Recorded {recording.done:,} samples. Next: photelm predict {model} {out} --out predictions.csv")


def export(
    recording: Annotated[Path, Argument(help="The folder that `record` wrote.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .npz or .mat file.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Write a recording's features and labels as one file."""
    from photelm.data.export import export_recording
    from photelm.data.recording import Recording

    if out.exists() and not overwrite:
        raise PhotelmError(f"{out} exists. Choose another --out, or pass --overwrite.")
    opened = Recording(recording)
    show_notes(opened.notes())
    export_recording(opened, out)
    typer.echo(f"Wrote {opened.done:,} samples to {out}")
