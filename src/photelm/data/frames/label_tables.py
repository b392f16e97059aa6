"""Pair the rows of a table of labels with frames, or say why that cannot be done."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.types import Array
from photelm.data.dataset import Dataset, Reading
from photelm.data.tables.columns import read_targets_of, target_names
from photelm.data.tables.headers import TARGET_NAMES
from photelm.data.tables.table import Table, read_table

_HEADER_WITHIN = 10  # lines
_FRAME_NUMBER = re.compile(r"(frame|image|file|shot) ?(no\.?|nr\.?|num|number|index|idx|id|#)?")
_FILE_COLUMN = re.compile(r"(image|img|frame)? ?(file|path|file ?name|file ?path)s?|(image|img) ?(name)?")
_ENDING = re.compile(r"(\.ome)?\.([a-z]{3,4}|h5|hdf5|jp2)$")
_PADDING = re.compile(r"(?<!\d)(?<!\d[.,p])0+(?=\d)")  # not the zeros of 0.05


def read_label_table(
    source: Path, sheet: str | None, reading: Reading, files: Sequence[Path], folder: Path
) -> tuple[Dataset, bool]:
    """The targets and groups in the order of the frames, and whether the table named the frames' files.

    Args:
        source: The table.
        sheet: Its sheet, if it is a workbook with several.
        reading: The columns of targets and groups, those to ignore, and the task.
        files: The file of each frame, if they come from a folder.
        folder: That folder.
    """
    spellings = _spellings(files, folder)
    table = _read(source, sheet, reading, spellings)
    group = table.find(reading.group) if reading.group else None
    ignored = [name for name in table.names if folded(name) in map(folded, reading.ignore)]
    free = [name for name in table.names if name not in (group, *ignored, *map(table.find, reading.targets))]
    naming, order = None, np.arange(len(table.cells))
    if len(table.names) > 1 or table.text(table.names[0]).isin([file.name for file in files]).any():
        naming, order = _by_file_name(table, free, spellings, files)
    counters = [name for name in free if name != naming and len(table.names) > 1 and _counts_rows(table, name)]
    others = [name for name in free if name not in (naming, *counters)]
    if reading.targets or len(others) != 1:
        names = target_names(table, reading.targets)
    elif counters and not _FRAME_NUMBER.fullmatch(folded(counters[0])) and counters[0] not in ("column 1", "1"):
        names = target_names(table, ())  # what counts up may be the target, such as a stage's position
    else:
        names = others
    if naming is None:
        counters = [name for name in counters if name not in names]
        order = _by_number(table, counters)
        if not any(_FRAME_NUMBER.fullmatch(folded(name)) for name in counters):
            _check_no_file_names(table, [name for name in others if name not in names], files)
    groups = table.text(group).to_numpy(str) if group else None
    targets = read_targets_of(table, names, reading.task)
    dataset = Dataset(source.name, np.arange(len(order)), targets, reading.task, None, groups, notes=tuple(table.notes))
    return dataset.subset(order), naming is not None


def _read(source: Path, sheet: str | None, reading: Reading, spellings: dict[str, int]) -> Table:
    """A first line that names a frame, or holds a label that comes again, is no header."""
    bare = read_table(source, sheet, reading.targets, has_header=False)
    first = [bare.text(name).iloc[0] for name in bare.names]
    known = {*spellings, *map(_loose, spellings)}
    is_bare = any(_loose(_spelling(text)) in known and not text.isdecimal() for text in first)
    if len(bare.names) > 1:
        return bare if is_bare else read_table(source, sheet, reading.targets)
    texts = bare.text(bare.names[0])
    top = texts.iloc[:_HEADER_WITHIN]
    usual = [text for text in top if folded(text) in TARGET_NAMES and (texts == text).sum() == 1]
    is_bare = is_bare or ((texts == first[0]).sum() > 1 and not first[0].isdecimal())
    table = bare if is_bare else read_table(source, sheet, reading.targets or usual[:1])
    # An empty line is no label. If it stood for one, the count of the frames will show that.
    return replace(table, cells=table.cells[table.text(table.names[0]) != ""])


def _by_file_name(
    table: Table, names: Sequence[str], spellings: dict[str, int], files: Sequence[Path]
) -> tuple[str | None, Array]:
    """The column that names the files, if there is one, and the row of each frame."""
    names = names if files else ()
    columns = [(name, _file_numbers(map(_spelling, table.text(name)), spellings)) for name in names]
    # Only if no column has the exact names may their endings or leading zeros differ.
    loose = _unambiguous((_loose(text), number) for text, number in spellings.items())
    for name in names:
        if _holds_file_names(table, name, files):
            columns.append((name, _file_numbers((_loose(_spelling(text)) for text in table.text(name)), loose)))
    for name, found in columns:
        if len(found) == len(files) and (np.sort(found) == np.arange(len(files))).all():
            return name, np.argsort(found)
        # Rows counted from 0 only happen to match most of 1.png, 2.png, ...
        if len(set(found) - {-1}) > len(found) / 2 and not _counts_rows(table, name):
            unnamed = [files[number].name for number in np.setdiff1d(np.arange(len(files)), found)]
            raise PhotelmError(
                f"{table.path} must name each of the {len(files):,} frames once, and has {len(found):,} labels. Not "
                f"named: {listed(unnamed, 3) or 'none'}. Not found: {listed(table.text(name)[found < 0], 3) or 'none'}."
            )
    return None, np.arange(len(table.cells))


def _file_numbers(texts: Iterable[str], spellings: dict[str, int]) -> Array:
    """The file that each text names, or -1. The table may give the paths of another computer."""
    return np.array([spellings.get(text, spellings.get(text.rpartition("/")[2], -1)) for text in texts])


def _holds_file_names(table: Table, name: str, files: Sequence[Path]) -> bool:
    """Whether a column is headed like one of files, or has texts with a file's ending or stem."""
    texts = set(map(_spelling, table.text(name)))
    if len(texts) <= max(1, (len(set(files)) or len(table.cells)) / 2):  # too few to tell the frames apart
        return False
    stems = {_stem(file.name) for file in files}
    words = [text for text in texts if re.search("[a-z]", text)]
    return bool(
        _FILE_COLUMN.fullmatch(folded(name)) or any(_ENDING.search(text) or _stem(text) in stems for text in words)
    )


def _check_no_file_names(table: Table, names: Sequence[str], files: Sequence[Path]) -> None:
    """Rows with file names may have been sorted in any way, unless they name the frames' stacks in order."""
    for name in names:
        texts = table.text(name)
        if not _holds_file_names(table, name, files) or list(map(_stem, texts)) == [_stem(own.name) for own in files]:
            continue
        cause = "the frames have no files of their own. Give a folder of those files"
        if files:
            cause = f"they name no file of a single frame ({listed((own.name for own in files), 3)}). Correct them"
        raise PhotelmError(
            f"the column {name!r} of {table.path} holds file names ({listed(texts, 3)}), but {cause}. If the rows "
            f"are in the frames' order, {f'pass --ignore {name!r}' if files else 'delete the column'}."
        )


def _counts_rows(table: Table, name: str) -> bool:
    """Whether a column holds consecutive whole numbers, in any order."""
    texts = table.text(name)
    if len(texts) < 3 or not texts.str.fullmatch(r"[0-9]{1,15}([.,]0+)?").all():
        return False
    return bool((np.diff(np.sort(table.typed(name).to_numpy(float))) == 1).all())


def _by_number(table: Table, counters: Sequence[str]) -> Array:
    """The row of each frame, for a table that may have been sorted by another column."""
    for name in counters:
        if _FRAME_NUMBER.fullmatch(folded(name)):
            return np.asarray(np.argsort(table.typed(name).to_numpy(float)))
    for name in counters:
        if not table.typed(name).is_monotonic_increasing:
            raise PhotelmError(
                f"the column {name!r} of {table.path} numbers the rows in another order than they stand in. If it "
                f"counts the frames, name it 'frame'. If the rows are in the frames' order, pass --ignore '{name}'."
            )
    return np.arange(len(table.cells))


def _spelling(text: str) -> str:
    return folded(text.replace("\\", "/").removeprefix("./"))


def _loose(spelling: str) -> str:
    """Without the ending and leading zeros, so that img007.tiff meets img7.tif."""
    return _PADDING.sub("", _ENDING.sub("", spelling))


def _stem(text: str) -> str:
    return _loose(_spelling(text)).rpartition("/")[2]


def _spellings(files: Sequence[Path], folder: Path) -> dict[str, int]:
    """The number of the file that each way of naming it stands for; -1 where that is more than one."""
    pairs = []
    for number, file in enumerate(files):
        inside = file.relative_to(folder)
        for form in {inside, inside.with_suffix(""), Path(folder.name) / inside, file.resolve(), Path(file.name)}:
            pairs.append((_spelling(form.as_posix()), number))
    return _unambiguous(pairs)


def _unambiguous(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    numbers: dict[str, int] = {}
    for text, number in pairs:
        numbers[text] = number if numbers.get(text, number) == number else -1
    return numbers
