"""Call a study, save what it returns, and print it."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from photelm.cli.guard import check_out
from photelm.common.errors import PhotelmError
from photelm.common.own_files import check_outside_recordings
from photelm.common.progress import ProgressBar
from photelm.studies.results import Result
from photelm.studies.results.folder import NAMED_BY_STUDY, RIG, check_folder, rig_file_in


def carry_out(study: Callable[..., Any], **given: Any) -> None:
    """Do what a command says.

    A study with a parameter `out` writes its own files. One with a `checkpoint` keeps its progress in
    the result's folder, and checks that folder itself.
    """
    check_out(given)
    if "column_width" in given:  # now, and not after the work
        from photelm.report.column import width_of

        width_of(given["column_width"])
    takes, out = inspect.signature(study).parameters, given.get("out")
    if study.__name__ == "predict" and out is None:
        raise PhotelmError("give the file for the predictions with --out FILE.csv.")
    arguments = {name: value for name, value in given.items() if name in takes}
    if "checkpoint" in takes:
        arguments["checkpoint"] = out or NAMED_BY_STUDY
    elif out is not None and "out" not in takes:
        check_folder(out, given["overwrite"])
    elif out is None:
        check_outside_recordings(NAMED_BY_STUDY.parent)  # now, and not after the work
    found = study(**arguments)
    if isinstance(found, Result):
        if "checkpoint" in takes:
            out = out or Path("results") / found.folder_name
        _show_result(found, found.save(out, given["overwrite"], ProgressBar(), given.get("column_width")))
    elif hasattr(found, "attrs"):  # a data frame, which has been written
        for note in found.attrs["notes"]:
            click.echo(f"Note: {note}")
        click.echo(f"Wrote {len(found):,} prediction{'s' * (len(found) != 1)} to {out}")
    elif found is not None:
        click.echo(f"Wrote {found}" if isinstance(found, Path) else str(found))


def _show_result(result: Result, folder: Path) -> None:
    page = result.page()
    click.echo(f"{page.title}\n{page}\n  Report: {folder / 'report.html'}")
    if (rig_file := rig_file_in(folder)).name != RIG:
        click.echo(f"Note: {folder / RIG} is your own, and was left as it is. This result's rig is {rig_file}.")
    if result.failure:
        raise PhotelmError(result.failure)
