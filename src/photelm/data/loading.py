"""From what the user names to a data set."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.samples import Samples, take
from photelm.data.array_files import read_array_dataset, read_array_samples
from photelm.data.dataset import Dataset, Task
from photelm.data.named import NAMED


def load_dataset(
    source: str | Path, target: str | None = None, test: str | Path | None = None, task: Task | None = None
) -> Dataset:
    """A named set or a file. With `test`, all of `source` is for training, and that data is for testing."""
    dataset = NAMED[str(source)]() if source in NAMED else read_array_dataset(_file(source), target)
    if test is not None:
        held_out = load_dataset(test, target)
        if held_out.samples.shape[1:] != dataset.samples.shape[1:]:
            raise PhotelmError(f"the samples of {held_out.name} have another shape than those of {dataset.name}.")
        dataset = replace(
            dataset,
            samples=np.concatenate([dataset.samples, held_out.samples]),
            targets=np.concatenate([dataset.targets, held_out.targets]),
            is_test=np.repeat([False, True], [len(dataset.targets), len(held_out.targets)]),
        )
    return dataset if task is None else replace(dataset, task=task)


def load_samples(source: str | Path) -> Samples:
    """The samples to predict: all of a file, or the test set of a named set."""
    if source in NAMED:
        dataset = NAMED[str(source)]()
        assert dataset.is_test is not None
        return take(dataset.samples, np.flatnonzero(dataset.is_test))
    return read_array_samples(_file(source))


def _file(source: str | Path) -> Path:
    path = Path(source)
    if not path.exists():
        raise PhotelmError(f"{str(source)!r} is neither a file nor a named data set. {suggest(str(source), NAMED)}")
    return path
