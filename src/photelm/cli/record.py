"""photelm record and photelm export"""

from pathlib import Path
from typing import Annotated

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
    target: options.Target = None,
    task: options.Task = None,
    ignore: options.Ignore = None,
    test: options.Test = None,
    group: options.Group = None,
    samples: options.Samples = None,
    features: options.Features = None,
    settings: options.Settings = None,
    frames: Annotated[bool, Option("--frames", help="Keep whole frames, too.")] = False,
    strehl: link.Strehl = None,
    screens: link.Screens = 200,
    seed: options.Seed = 0,
) -> None:
    """Show a data set on a real or virtual bench, and record the camera."""
    from photelm.data import load_dataset
    from photelm.lab import BenchFile
    from photelm.studies.link_frames import oam_dataset
    from photelm.studies.record import record

    devices = BenchFile.load(bench)
    described = options.build_rig(rig or ("oam-bench" if data == "oam" else "free-space"), features, settings)
    if data == "oam":
        strehls = link.numbers(strehl or link.PAPERS_STREHLS, "--strehl")
        dataset = oam_dataset(strehls, screens, described.laser.wavelength, seed)
    else:
        dataset = load_dataset(data, target, test, task, group=group, ignore=ignore or ())
    try:
        with progress_bars(time_left=True) as progress:
            recording = record(
                dataset, described, devices, out, seed=seed, samples=samples, keep_frames=frames, progress=progress
            )
    except KeyboardInterrupt:
        raise PhotelmError(f"stopped. {out} keeps what was recorded, and the same command resumes.") from None
    show_notes(recording.notes())
    typer.echo(f"Recorded {recording.done:,} samples. Train on them with: photelm fit {out}")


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
