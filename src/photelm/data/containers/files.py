"""Folders and single files of images, sounds, videos, arrays or frames in text."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from natsort import natsorted

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.samples import Files, SampleFile, Samples
from photelm.common.stored_arrays import ARRAY_SUFFIXES
from photelm.common.types import Array
from photelm.data.containers.arrays import ArrayFile, array_samples
from photelm.data.containers.base import Container
from photelm.data.file_order import series_order
from photelm.data.frames import frame_blocks
from photelm.data.image_files import IMAGE_SUFFIXES, count_images, linked_images, read_images
from photelm.data.media import SOUND_SUFFIXES, VIDEO_SUFFIXES, read_sound, video_file
from photelm.data.pairing import pair_by_key
from photelm.data.roles import Reading

MEDIA_SUFFIXES = IMAGE_SUFFIXES + SOUND_SUFFIXES + VIDEO_SUFFIXES
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


class SampleFiles(Container):
    """The files under a folder, or one file. Subfolders give the split, the classes and the groups.

    Args:
        skip: Files in the folder that hold no samples, such as the labels.
    """

    def __init__(self, path: Path, reading: Reading, skip: Collection[Path] = ()) -> None:
        super().__init__(path.resolve().name, reading)
        self.path = path
        paths = self._commonest_kind(skip) if path.is_dir() else [path]
        heads, parts = _with_linked(paths, reading)
        self.files = Files([file for part in parts for file in part.files], _joined_places(parts))
        if not path.is_dir():
            return
        self.keys = [file.relative_to(path).as_posix() for file in self.files.paths]
        names = [head.relative_to(path).with_suffix("").as_posix().removesuffix(".ome") for head in heads]
        order, self.is_ordered = _recording_order(names, any(len(part) > 1 for part in parts))
        starts = np.repeat(np.argsort(order), list(map(len, parts)))
        self.times = np.argsort(np.argsort(starts, kind="stable"))
        self._folders = [key.split("/")[:-1] for key in self.keys]
        tops = np.array([folders[0].lower() if folders else "" for folders in self._folders])
        if set(tops) == {"train", "test"}:
            self.is_test, self._folders = tops == "test", [folders[1:] for folders in self._folders]

    def counts(self) -> tuple[int, ...]:
        return (len(self.files),)

    def samples(self, count: int | None = None) -> Samples:
        are_rows = np.ndim(next(iter(self.files))) == 1 and not self.reading.measured  # a spectrum in each file
        return np.concatenate(list(frame_blocks(self.files))) if are_rows else self.files

    def targets(self, samples: Container) -> Array:
        if samples is not self or not self.keys or not any(self._folders):
            option = "--test-labels" if self.reading.part == "test" else "--labels"
            raise PhotelmError(f"{self.path} has no subfolder for each class. Give a table of labels with {option}.")
        if {"train", "test"} < {folders[0].lower() for folders in self._folders if folders}:
            raise PhotelmError(f"{self.path} holds more than train and test. Give its train folder, and one as --test.")
        labels, self.target_names = self._level(0, "class"), ["the subfolder's name"]
        if self.reading.task != "regression":
            return labels
        try:
            return labels.astype(float)
        except ValueError:
            raise PhotelmError(
                f"a regression needs numbers, and the folders are {listed(np.unique(labels))}."
            ) from None

    def column(self, name: str) -> Array | None:
        """Any name stands for the subfolders of the classes."""
        return self._level(1, "group, as in CLASS/GROUP/FILE") if self.keys else None

    def rows_for(self, samples: Container, count: int) -> Array | None:
        found = pair_by_key(samples.keys, self.keys, self.name) if samples.keys and self.keys else None
        self.met_by_key = found is not None
        return None if found is None else found.rows

    def _level(self, depth: int, what: str) -> Array:
        for key, folders in zip(self.keys, self._folders, strict=True):
            if len(folders) <= depth:
                raise PhotelmError(
                    f"{self.path / key} lies in no subfolder for its {what}. "
                    "Sort the files into subfolders, or give a table of file names and targets."
                )
        return np.array([folders[depth] for folders in self._folders])

    def _commonest_kind(self, skip: Collection[Path]) -> list[Path]:
        """The files of the kind that holds most samples. Beside them there may be logs, settings and notes."""
        skipped = {file.resolve() for file in skip}
        found = [file for file in all_files(self.path) if not skipped or file.resolve() not in skipped]
        by_kind: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        kinds = (IMAGE_SUFFIXES, SOUND_SUFFIXES, VIDEO_SUFFIXES, ARRAY_SUFFIXES)
        for file in found:
            ending = file.suffix.lower()
            by_kind[next((kind for kind in kinds if ending in kind), (ending.strip("0123456789"),))].append(file)
        if IMAGE_SUFFIXES in by_kind and SOUND_SUFFIXES in by_kind:
            image, sound = by_kind[IMAGE_SUFFIXES][0], by_kind[SOUND_SUFFIXES][0]
            raise PhotelmError(f"there are both images ({image}) and sounds ({sound}). Keep to one kind.")
        if not found:
            raise PhotelmError(f"{self.path} holds no files of samples.")

        def weight(kind: tuple[str, ...]) -> float:
            # A sample may have a note or two of its own, and a stack many.
            is_stack = kind == VIDEO_SUFFIXES or count_images(by_kind[kind][0]) > 1
            return len(by_kind[kind]) * (100 if is_stack else 3 if kind in kinds[:2] else 2.5 if kind in kinds else 1)

        files = by_kind[max(by_kind, key=weight)]
        if len(files) < len(found):  # no file is named, since this is saved with the result
            endings = listed(sorted({file.suffix.lower() for file in files}))
            self.set_aside.append(f"{len(found) - len(files):,} of the {len(found):,} files, which are no {endings}")
        return files


def as_files(paths: Sequence[Path]) -> Files:
    """One image or sound from each of these files."""
    files = [_sample_file(path, Reading()) for path in paths]
    for file in files:
        if file.count > 1:
            raise PhotelmError(f"{file.path} is a stack of {file.count} images, where one is needed. Save them apart.")
    return Files.of(files)


def all_files(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """The files under a folder in natural order (1, 2, 10), without hidden ones. Links to folders are followed."""
    inside = above | {folder.resolve()}
    entries = (path for path in folder.iterdir() if not path.name.startswith(".") and path.name.lower() not in _CLUTTER)
    found = natsorted(entries, key=lambda path: path.name)
    folders = [path for path in found if path.is_dir()]
    below = [file for path in folders if path.resolve() not in inside for file in all_files(path, inside)]
    return [path for path in found if not path.is_dir()] + below


def _sample_file(path: Path, reading: Reading) -> SampleFile:
    ending = path.suffix.lower()
    if ending in IMAGE_SUFFIXES:
        return SampleFile(path, count_images(path), lambda rows: read_images(path, range(rows.start, rows.stop)))
    if ending in SOUND_SUFFIXES:
        return SampleFile(path, 1, lambda _: [read_sound(path)])
    if ending in VIDEO_SUFFIXES:
        return video_file(path)
    if ending in ARRAY_SUFFIXES:  # opened anew for each reading, since a folder may hold more files than can be open

        def opened() -> SampleFile:
            own = Reading(key=reading.key, axis=reading.axis, measured=True, are_pictures=True)
            return array_samples(ArrayFile(path, own).stored, path, None, own)

        return SampleFile(path, opened().count, lambda rows: opened().read(rows))
    from photelm.data.tables.reading import read_grid

    return SampleFile(path, 1, lambda _: [read_grid(path)])


def _with_linked(paths: list[Path], reading: Reading) -> tuple[list[Path], list[Files]]:
    """Each file with its samples. An OME file stands for all those that it refers to, in the order that it states."""
    parts: dict[Path, Files] = {}
    covered: set[Path] = set()
    for path in paths:
        if path in covered:
            continue
        if linked := linked_images(path):
            numbers = {file: number for number, file in enumerate(dict(linked))}
            covered.update(numbers)
            parts = {head: part for head, part in parts.items() if head not in numbers}
            places = np.array([(numbers[file], page) for file, page in linked])
            parts[path] = Files([_sample_file(file, reading) for file in numbers], places)
        else:
            file = _sample_file(path, reading)
            parts[path] = Files([file], np.arange(file.count)[:, None] * [0, 1])
    return list(parts), list(parts.values())


def _joined_places(parts: list[Files]) -> Array:
    firsts = np.cumsum([0, *(len(part.files) for part in parts)])
    places = np.concatenate([part.places for part in parts])
    places[:, 0] += np.repeat(firsts[:-1], list(map(len, parts)))
    return places


def _recording_order(paths: list[str], are_stacks: bool) -> tuple[list[int], bool]:
    """The positions of files in the order of recording, and whether a list of labels must mean that order."""
    by_path = series_order(paths, are_stacks)
    # One counter that runs through all subfolders tells the order of recording best.
    by_name = series_order([path.rpartition("/")[2] for path in paths], are_stacks)
    if order := by_name or by_path:
        return order, order == by_path
    order = []
    for _, siblings in groupby(range(len(paths)), key=lambda position: paths[position].rpartition("/")[0]):
        positions = list(siblings)
        own = series_order([paths[position] for position in positions], are_stacks)
        order += [positions[number] for number in own] if own else positions
    return order, False
