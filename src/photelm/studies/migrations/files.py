"""Which files a result of release 0.1 wrote. It kept no record of them."""

import base64
from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.rig import Rig, rig_file
from photelm.studies.results.untrusted import is_plain_file, json_table, stays_inside

# The files are known from a key that only one kind of result.json has.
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


def unrecorded_summary(folder: Path) -> dict[str, Any]:
    """The result.json of release 0.1 in a folder that has no record; empty if it holds no such result."""
    summary = json_table(folder / "result.json")
    is_ours = summary.get("format") == 1 and "simulated" in summary and summary.keys() & _UNRECORDED_FILES.keys()
    return summary if is_ours else {}


def unrecorded_files(folder: Path) -> list[str]:
    """The files that such a result wrote and nobody has edited, by their paths from the folder."""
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
    present = [name for name in names if is_plain_file(folder / name) and stays_inside(name, folder)]
    # The page was written last, so whatever is younger has been edited.
    return [name for name in present if (folder / name).stat().st_mtime <= finished + _CLOCK_SLACK]


def _figures_on_page(folder: Path) -> list[str]:
    """The page holds a copy of each of its figures, which tells them from any others in the folder."""
    if not is_plain_file(folder / "report.html"):
        return []
    page, names = (folder / "report.html").read_bytes(), []
    for figure in filter(is_plain_file, folder.glob("figures/*.svg")):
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
