"""Resume a sweep of release 0.1, whose folder does not say which study wrote it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from photelm.rig import Rig
from photelm.studies.migrations.files import unrecorded_summary
from photelm.studies.results.written_files import RECORD, Written

if TYPE_CHECKING:  # importing any part of `sweep` imports its study, which needs this file
    from photelm.studies.sweep.points import Point


def adopt_sweep(folder: Path, points: Sequence["Point"], study: str) -> None:
    """If the folder holds these very points and no record, give it the record of this study."""
    if not (folder / RECORD).exists() and _are_reported(points, unrecorded_summary(folder), folder / "points"):
        replace(Written.read(folder), study=study).save(folder)


def _are_reported(points: Sequence["Point"], summary: Mapping[str, Any], folder: Path) -> bool:
    """Whether a result.json reports on just these optical points."""
    optical = [(point, point.rig) for point in points if point.rig]
    rows = [row for row in summary.get("points", []) if row.get("full_rig")]
    if not rows or len(rows) != len(optical):
        return False
    for (point, rig), row in zip(optical, rows, strict=True):
        if Rig.from_dict(row["full_rig"]).to_dict() != rig.to_dict() or row["seed"] != point.seed:
            return False
        # Only the key tells the content of the data, and the readout's settings.
        key = point.key_for(row["full_rig"], summary["versions"]["photelm"])
        if not (folder / f"{key}.json").is_file():
            return False
    return True
