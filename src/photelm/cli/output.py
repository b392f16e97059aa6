"""Where a command writes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from photelm.cli.display import progress_bars, show_notes, show_table

if TYPE_CHECKING:
    from photelm.common.types import Progress
    from photelm.studies.ledger import Outcomes
    from photelm.studies.points import Point


@contextmanager
def writing(
    out: Path | None, stem: str, outputs: tuple[str, ...], overwrite: bool
) -> "Iterator[tuple[Path, Path, Progress]]":
    """Yields a scratch folder to write in, the folder that it ends up in, and progress bars."""
    from photelm.model.folder import result_folder, unused_folder

    out = out or unused_folder(stem)
    with result_folder(out, outputs, overwrite) as folder, progress_bars() as progress:
        yield folder, out, progress


@contextmanager
def scoring(
    points: "Sequence[Point]",
    out: Path | None,
    stem: str,
    outputs: tuple[str, ...],
    overwrite: bool,
    scheduler: str | None,
) -> "Iterator[tuple[Outcomes, Path, Progress]]":
    """Scores the points, and yields a folder for their report. The same command resumes in the same folder."""
    from photelm.common.errors import PhotelmError
    from photelm.studies.ledger import score_points

    study = hashlib.sha256(repr([(point.key, point.labels) for point in points]).encode()).hexdigest()[:8]
    out = out or Path("results") / f"{stem}-{study}"
    finished = out / "points" / f"{study}.finished"
    with writing(out, stem, outputs, overwrite or finished.exists()) as (folder, _, progress):
        outcomes = score_points(points, out / "points", scheduler, progress)
        if not any(point.rig for point, _ in outcomes.where().pairs):
            raise PhotelmError(f"every point failed. The first: {outcomes.failures[0]['error']}")
        yield outcomes, folder, progress
    for earlier in finished.parent.glob("*.finished"):
        earlier.unlink()
    finished.touch()
    if outcomes.failures:
        show_notes(
            [f"{len(outcomes.failures)} of {len(points)} points failed. The first: {outcomes.failures[0]['error']}"]
        )
    show_table([("Report", str(out / "report.html"))])
