"""Which files photelm wrote, and may therefore replace. Every other file is the user's."""

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from photelm.common.errors import PhotelmError
from photelm.common.files import check_format, checksum, write_json
from photelm.rig import Rig, rig_file

FORMAT = 1
RECORD = ".photelm-files.json"

# Results of format 1 had no record. Their files are known from a key that only their kind of result.json has.
_UNRECORDED_FILES = {
    "levels": ("model.npz", "masks.npz", "likelihoods.csv"),
    "horizon": ("forecaster.npz", "test-predictions.csv", "future.csv"),
    "points": ("points.csv",),
    "phases": ("phase.lut",),
    "residual_counts": ("twin.toml", "twin.npz"),
    "readout": ("model.npz", "excerpt.npz", "test-predictions.csv", "pupil.npz", "rig.toml"),
    "regime": (),
    "states": (),
    "findings": (),
}
_CLOCK_SLACK = 2  # s; the coarsest time stamps, those of FAT, have this step


@dataclass(frozen=True)
class Written:
    """The record that a result folder keeps of what photelm wrote there.

    Attributes:
        study: What wrote it; None if the folder has no record.
        files: The checksum of each file, by its path from the folder, with forward slashes.
    """

    study: str | None = None
    files: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The record in a folder, or else what an unrecorded result in it must have written."""
        record = _json_table(folder / RECORD)
        if not isinstance(record.get("files"), dict):
            return cls(None, {name: checksum(folder / name) for name in _unrecorded_files(folder)})
        check_format(record.get("format"), FORMAT, folder / RECORD)
        # A folder may come from someone else, and its record must not reach outside it.
        inside = {name: digest for name, digest in record["files"].items() if _stays_inside(name, folder)}
        return cls(record.get("study"), inside)

    def save(self, folder: Path) -> None:
        """Write the record."""
        write_json(folder / RECORD, {"format": FORMAT, "study": self.study, "files": self.files})

    def unchanged(self, folder: Path) -> list[str]:
        """The files that are still as they were written. One that has been edited is the user's."""
        return [name for name, digest in self.files.items() if has_content(folder / name, digest)]


def has_content(path: Path, digest: str) -> bool:
    """Whether `path` is a plain file, not a link, with this checksum."""
    return _is_plain_file(path) and checksum(path) == digest


def unrecorded_summary(folder: Path) -> dict[str, Any]:
    """The result.json of a result that has no record; empty if the folder holds no such result."""
    summary = _json_table(folder / "result.json")
    is_ours = summary.get("format") == 1 and "simulated" in summary and summary.keys() & _UNRECORDED_FILES.keys()
    return summary if is_ours and not (folder / RECORD).exists() else {}


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _stays_inside(name: str, folder: Path) -> bool:
    if Path(name).anchor or ".." in Path(name).parts:
        return False
    return (folder / name).parent.resolve().is_relative_to(folder.resolve())


def _json_table(path: Path) -> dict[str, Any]:
    try:
        table = json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError:
        return {}
    return table if isinstance(table, dict) else {}


def _unrecorded_files(folder: Path) -> list[str]:
    summary = unrecorded_summary(folder)
    if not summary:
        return []
    names = ["result.json", *next(files for key, files in _UNRECORDED_FILES.items() if key in summary)]
    finished = (folder / "result.json").stat().st_mtime
    if figures := _figures_on_page(folder):
        names += ["report.html", *figures]
        finished = max(finished, (folder / "report.html").stat().st_mtime)
    if "rig.toml" in names and not _is_rig_of(summary, folder / "rig.toml"):
        names.remove("rig.toml")
    present = [name for name in names if _is_plain_file(folder / name) and _stays_inside(name, folder)]
    # The page was written last, so whatever is younger has been edited.
    return [name for name in present if (folder / name).stat().st_mtime <= finished + _CLOCK_SLACK]


def _figures_on_page(folder: Path) -> list[str]:
    """The page holds a copy of each of its figures, which tells them from any others in the folder."""
    if not _is_plain_file(folder / "report.html"):
        return []
    page, names = (folder / "report.html").read_bytes(), []
    for figure in filter(_is_plain_file, folder.glob("figures/*.svg")):
        picture = base64.b64encode(figure.read_bytes().replace(b"\r\n", b"\n"))
        name = f"figures/{figure.stem}"
        if picture + b'"' in page and f'"{name}.svg"'.encode() in page:
            names += [f"{name}.svg", f"{name}.csv"]
    return names


def _is_rig_of(summary: dict[str, Any], path: Path) -> bool:
    """Whether a rig file is the one that was written with this result.json."""
    try:
        text = path.read_text(encoding="utf-8")
        if "rig" not in summary:  # fitted to frames; only a recording of them has a rig
            return bool(text == summary.get("data", {}).get("rig"))
        written = rig_file.parse(text)
        is_whole = written.keys() | {"elements"} == summary["rig"].keys()
        return is_whole and Rig.from_dict(written) == Rig.from_stored(summary["rig"])
    except (OSError, UnicodeDecodeError, PhotelmError):
        return False
