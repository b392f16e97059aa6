"""Image and sound files, and folders of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from natsort import natsorted

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.samples import Files, Sound
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Reading, Task
from photelm.data.image_files import IMAGE_SUFFIXES, read_image

__all__ = ["MEDIA_SUFFIXES", "as_files", "files_in", "folder_labels", "read_folder_dataset", "read_image", "read_sound"]
SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".au")
MEDIA_SUFFIXES = IMAGE_SUFFIXES + SOUND_SUFFIXES
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
_LONGEST_SOUND = 600  # s
_SOUND_BLOCK = 2**18


def read_sound(path: Path) -> Sound:
    """The waveform (time,) or (time, channels) of a sound file, from -1 to 1, with its rate.

    Args:
        path: The file. It need not state its length, as a FLAC stream from a pipe does not.
    """
    import soundfile

    class Stream(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            return False  # or soundfile seeks after each read, which fails at the end of such a stream

    try:
        with Stream(path) as stored:
            rate, most = stored.samplerate, _LONGEST_SOUND * stored.samplerate
            blocks = [stored.read(min(stored.frames, _SOUND_BLOCK), dtype="float32")]
            while len(blocks[-1]) == _SOUND_BLOCK and len(blocks) * _SOUND_BLOCK <= most:
                blocks.append(stored.read(_SOUND_BLOCK, dtype="float32"))
    except soundfile.SoundFileError as cause:
        raise PhotelmError(f"cannot read the sound {path} ({cause}). Replace or remove it.") from None
    if not 0 < sum(map(len, blocks)) <= most:
        raise PhotelmError(f"{path} is empty or longer than {_LONGEST_SOUND} s. Remove it, or cut it up.")
    return Sound(np.concatenate(blocks), rate)


def as_files(paths: Sequence[Path]) -> Files:
    """Samples that are read when they are needed.

    Args:
        paths: Image files or sound files, but not both.
    """
    by_kind = {path.suffix.lower() in SOUND_SUFFIXES: path for path in paths}
    if len(by_kind) > 1:
        raise PhotelmError(f"there are both images ({by_kind[False]}) and sounds ({by_kind[True]}). Keep to one kind.")
    return Files(paths, read_sound if True in by_kind else read_image)


def files_in(folder: Path, suffixes: tuple[str, ...] = MEDIA_SUFFIXES) -> tuple[list[Path], list[str]]:
    """The files under `folder` in natural order (1, 2, 10), and a note on any of another kind.

    Args:
        folder: The folder to search, with its subfolders.
        suffixes: The endings of the files that are wanted, in lower case.
    """
    found = all_files(folder)
    wanted = [path for path in found if path.suffix.lower() in suffixes]
    if not wanted:
        raise PhotelmError(f"{folder} holds no files ending in {', '.join(suffixes)}.")
    return wanted, unread_notes(wanted, len(found))


def unread_notes(read: Sequence[Path], total: int) -> list[str]:
    """A note that counts the files that were left out. It names none, since notes are saved with a result.

    Args:
        read: The files that are read.
        total: How many there are in all.
    """
    endings = listed(sorted({path.suffix.lower() for path in read}))
    count = total - len(read)
    return [f"Not read, being of another kind than {endings}: {count:,} of the {total:,} files."] if count else []


def all_files(folder: Path) -> list[Path]:
    """The files under a folder in natural order, without hidden ones and the operating system's own.

    Args:
        folder: The folder to search, with its subfolders.
    """
    return [
        path
        for path in _walk(folder, frozenset())
        if not any(part.startswith(".") or part.lower() in _CLUTTER for part in path.relative_to(folder).parts)
    ]


def _walk(folder: Path, above: frozenset[Path]) -> list[Path]:
    """Follows links to folders, which `rglob` would skip without a word."""
    inside = above | {folder.resolve()}
    entries = natsorted(folder.iterdir(), key=lambda path: path.name)
    folders = [path for path in entries if path.is_dir() and path.resolve() not in inside]
    return [path for path in entries if not path.is_dir()] + [file for path in folders for file in _walk(path, inside)]


def folder_labels(
    folder: Path, paths: Sequence[Path], group: str | None, task: Task | None = None
) -> tuple[Array, Array | None, Array | None]:
    """Labels, test flags and groups for a layout of [train|test/]CLASS/[GROUP/]FILE.

    Args:
        folder: The top of the layout.
        paths: The file of each sample.
        group: Any name, if the subfolders of the classes are groups.
        task: For a regression, the names of the folders are read as numbers.
    """
    parts = [path.relative_to(folder).parts[:-1] for path in paths]
    is_test = None
    if {part[0].lower() if part else "" for part in parts} == {"train", "test"}:
        is_test, parts = np.array([part[0].lower() == "test" for part in parts]), [part[1:] for part in parts]
    elif {"train", "test"} < {part[0].lower() for part in parts if part}:
        raise PhotelmError(f"{folder} holds more than train and test. Give its train folder, and the other as --test.")
    for path, part in zip(paths, parts, strict=True):
        if len(part) < 1 + bool(group):
            raise PhotelmError(
                f"{path} lies in no subfolder for its {'group, as in CLASS/GROUP/FILE' if part else 'class'}. "
                "Sort the files into subfolders, or give a table of file names and targets."
            )
    labels = np.array([part[0] for part in parts])
    if task == "regression":
        try:
            labels = labels.astype(float)
        except ValueError:
            names = listed(np.unique(labels))
            raise PhotelmError(f"a regression needs numbers, and the folders are {names}.") from None
    return labels, is_test, np.array([part[1] for part in parts]) if group else None


def read_folder_dataset(folder: Path, reading: Reading) -> Dataset:
    """The images or sounds in a folder with a subfolder for each class.

    Args:
        folder: The top of the layout that `folder_labels` describes.
        reading: The task, and whether there are groups.
    """
    paths, notes = files_in(folder)
    labels, is_test, groups = folder_labels(folder, paths, reading.group, reading.task)
    task = reading.task or "classification"
    return Dataset(folder.resolve().name, as_files(paths), labels, task, is_test, groups, notes=tuple(notes))
