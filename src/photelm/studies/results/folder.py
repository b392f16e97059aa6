"""The folder of a result. An earlier result is replaced only on request, and only by a whole one.

The work is done in FOLDER/unfinished-XXXXXXXX/new. Then the earlier result's files move to `old`
beside it, the new files move into the folder, and their record moves last. Until it has, every step
can be undone, even by the next run after a kill.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from photelm.common.errors import PhotelmError, explanation
from photelm.common.files import checksum, move, patiently
from photelm.common.own_files import check_outside_recordings
from photelm.studies.results.written_files import RECORD, Written, has_content

_LOCK = ".photelm-lock"
_USUAL_FILES = (
    "result.json",
    "result.npz",
    "report.html",
    "model.npz",
    "excerpt.npz",
    "test-predictions.csv",
    "methods.md",
    "references.bib",
    "tables.tex",
)
RIG, SPARE_RIG = "rig.toml", "rig-of-result.toml"
"""Users keep and edit a rig.toml of their own beside a result. The result's then takes the spare name."""
NAMED_BY_STUDY = Path("results", "*")
"""As the `checkpoint` of a study that resumes: the folder under results/ that has its result's `folder_name`."""


def check_folder(folder: Path, overwrite: bool, study: str | None = None, files: Iterable[str] = ()) -> None:
    """Refuse, before any work is done, a folder in which a result could not be saved.

    Args:
        folder: Where the result will go. It need not exist.
        study: The `folder_name` of a study that resumes, and so may replace its own earlier result.
        files: What the result will write besides the usual files, so that one of the user's in its way is noticed.
    """
    _check_place(folder)
    _clear_after_kills(folder)
    resumes = study is not None and Written.read(folder).study == study
    _replaceable(folder, (*_USUAL_FILES, *files), overwrite or resumes, early=True)


@contextmanager
def unused_folder(stem: str) -> Iterator[Path]:
    """Yields results/STEM, with a number if that exists. It is made at once, so that no other run takes it."""
    folder, number = Path("results") / stem, 1
    check_outside_recordings(folder)
    if folder.parent.exists() and not folder.parent.is_dir():
        raise PhotelmError("a file named results is in the way of the default folder. Give --out a folder.")
    for other in {scratch.parent for scratch in folder.parent.glob("*/unfinished-*")}:
        if _clear_after_kills(other):
            _remove_if_empty(other)
    while True:
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
        number += 1
        folder = folder.with_name(f"{stem}-{number}")
    try:
        yield folder
    finally:
        _remove_if_empty(folder)


@contextmanager
def result_folder(folder: Path, overwrite: bool, study: str = "") -> Iterator[Path]:
    """Yields a scratch folder. Whatever is written in it then takes the place of the result in `folder`.

    No file is deleted or replaced unless photelm wrote it and it has not been changed since.
    """
    _check_place(folder)
    _clear_after_kills(folder)
    _replaceable(folder, (), overwrite, early=True)
    existed = folder.exists()
    # Made like any folder: one from mkdtemp is private, and on Windows its files stay so when they move.
    scratch = folder / f"unfinished-{uuid4().hex[:8]}"
    try:
        scratch.mkdir(parents=True)
        with FileLock(scratch / _LOCK):
            (scratch / "new").mkdir()
            yield scratch / "new"
            _put_in_place(scratch, study, overwrite)
    finally:
        _discard(scratch)
        if not existed:
            _remove_if_empty(folder)


def rig_file_in(folder: Path) -> Path:
    """The file that holds the rig of the result in `folder`."""
    return folder / (SPARE_RIG if SPARE_RIG in Written.read(folder).files else RIG)


def _check_place(folder: Path) -> None:
    check_outside_recordings(folder)
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise PhotelmError(f"{nearest} is a file. Give --out a folder.")
    if not os.access(nearest, os.W_OK):
        raise PhotelmError(f"you may not write in {nearest}. Choose another --out.")


def _replaceable(folder: Path, arriving: Iterable[str], overwrite: bool, early: bool = False) -> list[str]:
    """The files of the earlier result. Raises if they must stay, or if a user's file is in the way."""
    ours = Written.read(folder).unchanged(folder)
    for name in arriving:
        if os.path.lexists(folder / name) and name not in ours:
            raise PhotelmError(
                f"{folder / name} is in the way. photelm did not write it, or it was edited since, "
                "so even --overwrite leaves it alone. Move it, or choose another --out."
            )
    if ours and not overwrite:
        if early:
            raise PhotelmError(f"{folder} already holds a result. Choose another --out, or pass --overwrite.")
        raise PhotelmError(f"another run wrote to {folder} meanwhile.")
    return ours


def _put_in_place(scratch: Path, study: str, overwrite: bool) -> None:
    folder, new = scratch.parent, scratch / "new"
    try:
        recorded = Written.read(folder).unchanged(folder)
        if (new / RIG).exists() and os.path.lexists(folder / RIG) and RIG not in recorded:
            move(new / RIG, new / SPARE_RIG)
        arriving = {name: checksum(new / name) for name in _files_in(new)}
        for name in arriving.keys() - recorded:
            if has_content(folder / name, arriving[name]):  # the user has the very same file, which stays theirs
                del arriving[name]
        Written(study, arriving).save(new)
        ours = _replaceable(folder, arriving, overwrite)
        # result.json leaves first and arrives last, so that whoever finds it finds a whole result.
        for name in sorted(ours, key=lambda name: name != "result.json"):
            move(folder / name, scratch / "old" / name)
        for name in sorted(arriving, key=lambda name: name == "result.json"):
            move(new / name, folder / name)
        move(new / RECORD, folder / RECORD)
    except (OSError, PhotelmError) as cause:
        reason = str(cause)
        if isinstance(cause, OSError):
            reason = f"cannot replace the result in {folder}: {explanation(cause)}"
        kept = folder / scratch.name.replace("unfinished", "new-result")
        try:
            _undo(scratch)
            move(new, kept)
        except OSError:
            raise PhotelmError(f"{reason} The next run in that folder restores the earlier result.") from None
        raise PhotelmError(f"{reason} Nothing was replaced, and the new result is in {kept}.") from None


def _undo(scratch: Path) -> None:
    """Bring back the earlier result, if its replacement was begun and not finished."""
    folder, new, old = scratch.parent, scratch / "new", scratch / "old"
    if not (new / RECORD).exists():
        return
    for name in Written.read(new).unchanged(folder):
        if not (new / name).exists():
            move(folder / name, new / name)
    for name in _files_in(old):
        if not os.path.lexists(folder / name):
            move(old / name, folder / name)


def _discard(scratch: Path) -> None:
    """Remove a scratch folder. If an open file prevents that, leave it so that the next run will."""
    try:
        _undo(scratch)
        if (scratch / "old").exists():
            patiently(lambda: shutil.rmtree(scratch / "old"))
        patiently(lambda: shutil.rmtree(scratch))
    except OSError:
        with suppress(OSError):
            (scratch / "new").mkdir(exist_ok=True)
            (scratch / _LOCK).touch()


def _clear_after_kills(folder: Path) -> bool:
    """Remove the scratch folders of runs that are no longer alive. Returns whether there were any."""
    found = False
    for scratch in folder.glob("unfinished-*"):
        if scratch.is_symlink() or not (scratch / _LOCK).is_file() or not (scratch / "new").is_dir():
            continue  # the user's own folder
        if any(path.is_symlink() for path in scratch.rglob("*")):
            continue
        try:
            with FileLock(scratch / _LOCK, timeout=0):
                found = True
        except OSError:  # among them filelock's Timeout: that run is still at work
            continue
        _discard(scratch)
    return found


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
