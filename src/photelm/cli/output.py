"""Where a command writes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from photelm.cli.display import progress_bars, show_notes, show_table

if TYPE_CHECKING:
    from photelm.common.types import Progress
    from photelm.studies.sweep.outcomes import Outcomes
    from photelm.studies.sweep.points import Point


@contextmanager
def writing(
    out: Path | None, stem: str, outputs: tuple[str, ...], overwrite: bool, resumes: bool = False
) -> "Iterator[tuple[Path, Path, Progress]]":
    """Yields a scratch folder to write in, the folder that it ends up in, and progress bars.

    Args:
        out: The user's --out, if any.
        stem: Names the study in the folder's record, and the folder if there is no `out`.
        outputs: Files that will be written, so that one of the user's in their way is noticed early.
        overwrite: The user's --overwrite.
        resumes: Whether an earlier result with the same `stem` is replaced without --overwrite.
    """
    from photelm.studies.results.folder import RIG, result_folder, rig_file_in, unused_folder

    with (
        nullcontext(out) if out else unused_folder(stem) as chosen,
        result_folder(chosen, outputs, overwrite, stem, resumes) as folder,
        progress_bars() as progress,
    ):
        yield folder, chosen, progress
    if (rig_file := rig_file_in(chosen)).name != RIG:
        show_notes([f"{chosen / RIG} is your own, and was left as it is. This result's rig is {rig_file}."])


@contextmanager
def scoring(
    points: "Sequence[Point]",
    out: Path | None,
    stem: str,
    outputs: tuple[str, ...],
    overwrite: bool,
    scheduler: str | None,
) -> "Iterator[tuple[Outcomes, Path, Progress]]":
    """Scores the points, and yields their outcomes, a folder for their report, and progress bars.

    The same command resumes in the same folder.

    Args:
        points: What to score.
        out: The user's --out, if any.
        stem: The kind of study.
        outputs: As for `writing`.
        overwrite: The user's --overwrite.
        scheduler: The address of a Dask scheduler, or None to work here.
    """
    from photelm.common.errors import PhotelmError
    from photelm.studies.results.written_files import unrecorded_summary
    from photelm.studies.sweep.outcomes import are_reported, score_points

    digest = hashlib.sha256(repr([(point.key, point.labels) for point in points]).encode()).hexdigest()
    study = f"{stem}-{digest[:8]}"
    out = out or Path("results") / study
    overwrite = overwrite or are_reported(points, unrecorded_summary(out), out / "points")
    with writing(out, study, outputs, overwrite, resumes=True) as (folder, _, progress):
        outcomes = score_points(points, out / "points", scheduler, progress)
        if not any(point.rig for point, _ in outcomes.where().pairs):
            raise PhotelmError(f"every point failed. The first: {outcomes.failures[0]['error']}")
        yield outcomes, folder, progress
    if outcomes.failures:
        show_notes(
            [f"{len(outcomes.failures)} of {len(points)} points failed. The first: {outcomes.failures[0]['error']}"]
        )
    show_table([("Report", str(out / "report.html"))])
