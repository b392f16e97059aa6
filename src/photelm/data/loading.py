"""From what the user names to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.samples import Files, Samples, is_table
from photelm.common.stored_arrays import ARRAY_SUFFIXES
from photelm.common.table_schema import SCHEMA_KEY, ColumnFormat, TableSchema
from photelm.data.array_files import read_array_dataset, read_array_samples
from photelm.data.dataset import Dataset, Reading, Task
from photelm.data.labels import joined_labels
from photelm.data.media import MEDIA_SUFFIXES, as_files, files_in, read_folder_dataset
from photelm.data.named import NAMED

TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".dat",
    ".data",
    ".asc",
    ".train",
    ".test",
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".parquet",
    ".pq",
)


def load_dataset(
    source: str | Path,
    target: str | Sequence[str] | None = None,
    test: str | Path | None = None,
    task: Task | None = None,
    *,
    group: str | None = None,
    ignore: Sequence[str] = (),
) -> Dataset:
    """A named set, a file or a folder.

    Args:
        source: Its name or path.
        target: The columns of a table, or arrays of a file, to predict.
        test: Data for testing. Then all of `source` is for training.
        task: Inferred from the targets if it is not given.
        group: The column or array whose groups stay whole in a split.
        ignore: Columns to leave out.
    """
    reading = Reading((target,) if isinstance(target, str) else tuple(target or ()), task, group, tuple(ignore))
    dataset = _read(source, reading)
    if group and dataset.groups is None:
        raise PhotelmError(f"{dataset.name} has no groups to split by. Leave --group out.")
    if test is None:
        return dataset
    task = dataset.resolve_task()[0]
    held_out = _read(test, replace(reading, task=task, ignore=()), _schema_of(dataset.samples))
    return joined(part_of(dataset, is_test=False), part_of(held_out, is_test=True), task)


def load_samples(
    source: str | Path, schema: TableSchema | None = None, sample_shape: tuple[int, ...] = ()
) -> tuple[Samples, list[str]]:
    """The samples to predict, with notes: all of a file or folder, or the test set of a named set.

    Args:
        source: Its name or path.
        schema: How to read a table, if the model was trained on one.
        sample_shape: The shape of a training sample.
    """
    if source in NAMED:
        return part_of(NAMED[str(source)](), is_test=True).samples, []
    path, sheet = locate(source)
    if path.is_dir():
        paths, notes = files_in(path)
        return as_files(paths), notes
    if path.suffix.lower() in MEDIA_SUFFIXES:
        return as_files([path]), []
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return read_array_samples(path, sample_shape), []
    from photelm.data.tables.columns import read_table_samples

    return read_table_samples(path, sheet, schema)


def locate(source: str | Path) -> tuple[Path, str | None]:
    """The path in `source`, and what follows it after a #, as in BOOK.xlsx#SHEET or FILE.csv#no-header.

    Args:
        source: What the user typed. A # may also be part of a file's or a sheet's name.
    """
    text = str(source)
    path, sheet = Path(text).expanduser(), None
    for position, letter in enumerate(text):
        if letter == "#" and not path.exists() and Path(text[:position]).expanduser().is_file():
            path, sheet = Path(text[:position]).expanduser(), text[position + 1 :] or None
    if not path.exists():
        raise PhotelmError(f"{str(source)!r} is neither a file nor a named data set. {suggest(str(source), NAMED)}")
    if path.is_file() and path.suffix.lower() not in TABLE_SUFFIXES + ARRAY_SUFFIXES + MEDIA_SUFFIXES:
        raise PhotelmError(
            f"cannot tell what {path} is. Give a file ending in {', '.join(TABLE_SUFFIXES + ARRAY_SUFFIXES)}."
        )
    return path, sheet


def _schema_of(samples: Samples) -> TableSchema | None:
    """How to read a test file for these training samples."""
    if not is_table(samples):
        return None
    is_text = {name: dtype.kind not in "iufMm" for name, dtype in samples.dtypes.items()}
    categories = {name: [str(text) for text in samples[name].unique()[:1000]] for name in is_text if is_text[name]}
    if SCHEMA_KEY in samples.attrs:
        return replace(TableSchema.from_json(samples.attrs[SCHEMA_KEY]), categories=categories)
    inputs = {name: ColumnFormat("text" if is_text[name] else None) for name in is_text}
    return TableSchema(list(inputs), inputs, categories=categories)


def _read(source: str | Path, reading: Reading, trained: TableSchema | None = None) -> Dataset:
    if source in NAMED:
        if reading.targets or reading.ignore:
            raise PhotelmError(f"{source} has its own columns and target. Leave --target and --ignore out.")
        dataset = NAMED[str(source)]()
        groups = dataset.groups if reading.group else None
        return replace(dataset, task=reading.task or dataset.task, groups=groups, public=True)
    path, sheet = locate(source)
    if path.is_dir():
        return read_folder_dataset(path, reading)
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return read_array_dataset(path, reading)
    if path.suffix.lower() in MEDIA_SUFFIXES:
        raise PhotelmError(f"{path} is one sample. Give a folder with a subfolder for each class.")
    from photelm.data.tables.columns import read_table_dataset

    return read_table_dataset(path, sheet, reading, trained)


def part_of(dataset: Dataset, is_test: bool) -> Dataset:
    """The training or test part of data that has its own split, and otherwise all of it.

    Args:
        dataset: The data.
        is_test: Whether the test part is wanted.
    """
    return dataset if dataset.is_test is None else dataset.subset(np.flatnonzero(dataset.is_test == is_test))


def joined(train: Dataset, test: Dataset, task: Task) -> Dataset:
    """One data set whose own split is this one.

    Args:
        train: The training data.
        test: The test data, with samples of the same kind and shape.
        task: In a classification, labels that the two spell differently are matched.
    """
    first, second = train.samples, test.samples
    if isinstance(first, np.ndarray) and is_table(second) and all(dtype.kind in "iuf" for dtype in second.dtypes):
        second = second.to_numpy(float)
    elif is_table(first) and isinstance(second, np.ndarray) and second.shape[1:] == first.shape[1:]:
        second = type(first)(second, columns=first.columns)
    if isinstance(first, Files) and isinstance(second, Files):
        samples: Samples = as_files([*first.paths, *second.paths])
    elif is_table(first) and is_table(second):
        import pandas as pd

        samples = pd.concat([first, second[first.columns]])
        samples.attrs = first.attrs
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
    test.resolve_task()  # refuses text as the targets of a regression
    if task == "classification":
        targets = joined_labels(train.targets, test.targets)
    else:
        targets = np.concatenate([train.targets, test.targets])
    notes = tuple(dict.fromkeys(train.notes + test.notes))
    return replace(
        train,
        samples=samples,
        targets=targets,
        is_test=is_test,
        groups=groups,
        notes=notes,
        public=train.public and test.public,
    )
