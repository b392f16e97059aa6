"""From what the user names to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.samples import Files, Samples, is_table
from photelm.common.stored_arrays import ARRAY_SUFFIXES
from photelm.data.array_files import read_array_dataset, read_array_samples
from photelm.data.dataset import Dataset, Reading, Task
from photelm.data.media import MEDIA_SUFFIXES, as_files, files_in, read_folder_dataset
from photelm.data.named import NAMED

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq")


def load_dataset(
    source: str | Path,
    target: str | Sequence[str] | None = None,
    test: str | Path | None = None,
    task: Task | None = None,
    *,
    group: str | None = None,
    ignore: Sequence[str] = (),
) -> Dataset:
    """A named set, a file or a folder. With `test`, `source` is for training and that data is for testing.

    `target`, `group` and `ignore` name columns of a table, or arrays of a file.
    """
    reading = Reading((target,) if isinstance(target, str) else tuple(target or ()), task, group, tuple(ignore))
    dataset = _read(source, reading)
    if group and dataset.groups is None:
        raise PhotelmError(f"{dataset.name} has no groups to split by. Leave --group out.")
    if test is None:
        return dataset
    columns = None
    if is_table(dataset.samples):
        columns = {name: dtype.kind not in "iufMm" for name, dtype in dataset.samples.dtypes.items()}
    held_out = _read(test, replace(reading, task=dataset.resolve_task()[0], ignore=(), columns=columns))
    return _joined(_part(dataset, is_test=False), _part(held_out, is_test=True))


def load_samples(
    source: str | Path, columns: dict[str, bool] | None = None, sample_shape: tuple[int, ...] = ()
) -> tuple[Samples, list[str]]:
    """The samples to predict, with notes: all of a file or folder, or the test set of a named set.

    `columns` maps each column that a model needs to whether it is text; `sample_shape` is that of its samples.
    """
    if source in NAMED:
        return _part(NAMED[str(source)](), is_test=True).samples, []
    path, sheet = locate(source)
    if path.is_dir():
        paths, notes = files_in(path)
        return as_files(paths), notes
    if path.suffix.lower() in MEDIA_SUFFIXES:
        return as_files([path]), []
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return read_array_samples(path, sample_shape), []
    from photelm.data.table_files import read_table_samples

    return read_table_samples(path, sheet, Reading(columns=columns))


def locate(source: str | Path) -> tuple[Path, str | None]:
    """The path in `source`, and the sheet if it is written BOOK.xlsx#SHEET."""
    book, _, sheet = str(source).rpartition("#")
    path = Path(book if sheet and Path(book).is_file() and not Path(source).exists() else source).expanduser()
    if not path.exists():
        raise PhotelmError(f"{str(source)!r} is neither a file nor a named data set. {suggest(str(source), NAMED)}")
    if path.is_file() and path.suffix.lower() not in TABLE_SUFFIXES + ARRAY_SUFFIXES + MEDIA_SUFFIXES:
        raise PhotelmError(
            f"cannot tell what {path} is. Give a file ending in {', '.join(TABLE_SUFFIXES + ARRAY_SUFFIXES)}."
        )
    return path, sheet if str(path) == book else None


def _read(source: str | Path, reading: Reading) -> Dataset:
    if source in NAMED:
        if reading.targets or reading.ignore:
            raise PhotelmError(f"{source} has its own columns and target. Leave --target and --ignore out.")
        dataset = NAMED[str(source)]()
        return replace(dataset, task=reading.task or dataset.task, groups=dataset.groups if reading.group else None)
    path, sheet = locate(source)
    if path.is_dir():
        return read_folder_dataset(path, reading)
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return read_array_dataset(path, reading)
    if path.suffix.lower() in MEDIA_SUFFIXES:
        raise PhotelmError(f"{path} is one sample. Give a folder with a subfolder for each class.")
    from photelm.data.table_files import read_table_dataset

    return read_table_dataset(path, sheet, reading)


def _part(dataset: Dataset, is_test: bool) -> Dataset:
    """The training or test part of data that has its own split, and otherwise all of it."""
    return dataset if dataset.is_test is None else dataset.subset(np.flatnonzero(dataset.is_test == is_test))


def _joined(train: Dataset, test: Dataset) -> Dataset:
    first, second = train.samples, test.samples
    if isinstance(first, Files) and isinstance(second, Files):
        samples: Samples = as_files([*first.paths, *second.paths])
    elif is_table(first) and is_table(second):
        import pandas as pd

        samples = pd.concat([first, second[first.columns]])
    elif isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and first.shape[1:] == second.shape[1:]:
        samples = np.concatenate([first, second])
    else:
        raise PhotelmError(f"the samples of {test.name} are of another kind or shape than those of {train.name}.")
    if train.targets.shape[1:] != test.targets.shape[1:]:
        raise PhotelmError(f"{test.name} has another number of targets per sample than {train.name}.")
    if train.groups is not None and test.groups is not None and np.isin(test.groups, train.groups).any():
        raise PhotelmError(f"{test.name} shares groups with {train.name}. Leave out either --group or --test.")
    is_test = np.repeat([False, True], [len(first), len(second)])
    groups = None if train.groups is None or test.groups is None else np.concatenate([train.groups, test.groups])
    targets, notes = np.concatenate([train.targets, test.targets]), tuple(dict.fromkeys(train.notes + test.notes))
    return replace(train, samples=samples, targets=targets, is_test=is_test, groups=groups, notes=notes)
