"""A training set and a separate test set, as one data set."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import find_name
from photelm.common.samples import Files, SampleFile, Samples, is_listed, is_table
from photelm.common.table_schema import SCHEMA_KEY, ColumnFormat, TableSchema
from photelm.data.dataset import Dataset, Task
from photelm.data.labels import joined_labels


def schema_of(samples: Samples) -> TableSchema | None:
    """How to read later files for these samples, if they are a table."""
    if not is_table(samples):
        return None
    is_text = {name: dtype.kind not in "iufMm" for name, dtype in samples.dtypes.items()}
    categories = {name: [str(text) for text in samples[name].unique()[:1000]] for name in is_text if is_text[name]}
    inputs = {name: ColumnFormat("text" if is_text[name] else None) for name in is_text}
    if SCHEMA_KEY not in samples.attrs:
        return TableSchema(list(inputs), inputs, categories=categories)
    stored = TableSchema.from_json(samples.attrs[SCHEMA_KEY])
    inputs = {name: stored.inputs.get(name, unknown) for name, unknown in inputs.items()}
    return replace(stored, inputs=inputs, categories=categories)


def joined(train: Dataset, test: Dataset, task: Task) -> Dataset:
    """One data set whose own split is this one. Labels that the two spell differently are matched."""
    if train.targets.shape[1:] != test.targets.shape[1:]:
        raise PhotelmError(f"{test.name} has another number of targets per sample than {train.name}.")
    groups = None if train.groups is None or test.groups is None else np.concatenate([train.groups, test.groups])
    is_test = np.repeat([False, True], [len(train.targets), len(test.targets)])
    if groups is not None and test.name != train.name and np.isin(groups[is_test], groups[~is_test]).any():
        raise PhotelmError(f"{test.name} shares groups with {train.name}. Leave out either --group or --test.")
    if task == "classification" and train.targets.ndim == 1:
        targets = joined_labels(train.targets, test.targets)
    else:
        test.resolve_task()  # refuses text as the targets of a regression
        targets = np.concatenate([train.targets, test.targets])
    times = None
    if train.times is not None:  # only the parts of one file share a clock
        is_shared = test.times is not None and test.name == train.name and train.times.dtype.kind == "f"
        later = test.times if is_shared else np.full(len(test.targets), train.times.max())
        times = np.concatenate([train.times, later])
    return replace(
        train,
        samples=_together(train, test),
        targets=targets,
        is_test=is_test,
        groups=groups,
        times=times,
        notes=tuple(dict.fromkeys(train.notes + test.notes)),
        set_aside=(*train.set_aside, *(f"in the test set, {part}" for part in test.set_aside)),
        public=train.public and test.public,
    )


def _together(train: Dataset, test: Dataset) -> Samples:
    first, second = train.samples, test.samples
    if isinstance(first, np.ndarray) and is_table(second) and all(dtype.kind in "iuf" for dtype in second.dtypes):
        second = second.to_numpy(float)
    elif is_table(first) and isinstance(second, np.ndarray) and second.shape[1:] == first.shape[1:]:
        second = type(first)(second, columns=first.columns)
    if is_table(first) and is_table(second):
        import pandas as pd

        places = [find_name(name, second.columns, test.name) for name in first.columns]
        samples = pd.concat([first, second.iloc[:, places].set_axis(first.columns, axis=1)])
        samples.attrs = first.attrs
        return samples
    if not is_table(first) and not is_table(second):
        if isinstance(first, Files) or isinstance(second, Files):
            return _as_files(first) + _as_files(second)
        if is_listed(first) or is_listed(second):
            return [*first, *second]
        if first.shape[1:] == second.shape[1:]:
            return np.concatenate([first, second])
    raise PhotelmError(f"the samples of {test.name} are of another kind or shape than those of {train.name}.")


def _as_files(samples: Samples) -> Files:
    return samples if isinstance(samples, Files) else Files.of([SampleFile(Path(), len(samples), samples.__getitem__)])
