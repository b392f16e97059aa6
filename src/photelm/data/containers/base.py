"""What the loader asks of anything that holds data, and the answers for data in memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import as_text
from photelm.common.samples import Files, Samples, Sound, is_table
from photelm.common.types import Array
from photelm.data.roles import Reading

if TYPE_CHECKING:
    from photelm.data.tables.table import Table


class Container:
    """Samples, their targets, or both.

    Attributes:
        notes: What the user should know about how it was read.
        target_names: What `targets` took.
        keys: Each sample's path within its folder, if it has one.
        times: (samples,) numbers that rise in the order of recording, if that is not the samples' own.
        is_ordered: Whether that order is certain enough to pair the samples with a plain list.
        is_test: (samples,) its own split, if it is read whole.
        has_parts: Whether it holds a training and a test part that are read one by one.
        met_by_key: Whether `rows_for` paired its targets by their keys, and not by position.
    """

    def __init__(self, name: str, reading: Reading) -> None:
        self.name, self.reading = name, reading
        self.notes: list[str] = []
        self.set_aside: list[str] = []
        self.target_names: list[str] = []
        self.keys: Sequence[str] = ()
        self.times: Array | None = None
        self.is_test: Array | None = None
        self.is_ordered, self.has_parts, self.met_by_key = True, False, False

    def counts(self) -> tuple[int, ...]:
        """The numbers of samples that it may hold, as far as that is known before they are read."""
        return (len(self.keys),)

    def order(self, count: int) -> Array:
        """(count,) the positions of the samples in the order that a plain list of labels means."""
        return np.argsort(self.times) if self.keys and self.times is not None else np.arange(count)

    def samples(self, count: int | None = None) -> Samples:
        """The samples. `count` is the number of targets, which may tell the axis along which they run."""
        raise NotImplementedError

    def targets(self, samples: "Container") -> Array:
        """(samples,) or (samples, targets), for the samples in that container, which may be this one."""
        option = "--test-labels" if self.reading.part == "test" else "--labels"
        raise PhotelmError(f"{self.name} holds no targets. Give them with {option}, or in Python as target=.")

    def images(self, count: int, are_apart: bool) -> Samples | None:
        """The targets of a reconstruction, if it has any. `are_apart` says that the samples are elsewhere."""
        return self.samples(count) if are_apart else None

    def steps(self) -> tuple["Table", list[str]]:
        """It as a series: a table with one row for each step, and the columns that the user named as targets."""
        raise PhotelmError(f"{self.name} is no series. Give a table or an array with one row for each step.")

    def column(self, name: str) -> Array | None:
        """(samples,) the groups or times of that name, if it has them."""
        return None

    def stored_groups(self) -> Array | None:
        """(samples,) groups that hold without being asked for."""
        return None

    def rows_for(self, samples: "Container", count: int) -> Array | None:
        """(count,) the row of each sample's target or -1, if keys pair them. None leaves it to their order."""
        return None


class InMemory(Container):
    """An array, or a list of images, sounds or targets."""

    def __init__(self, name: str, reading: Reading, given: Any) -> None:
        super().__init__(name, reading)
        self.given = given

    def counts(self) -> tuple[int, ...]:
        return (len(self.samples()),)

    def samples(self, count: int | None = None) -> Samples:
        if named := [*self.reading.ignore, *self.reading.time]:
            raise PhotelmError(f"only a data frame has columns such as {named[0]}. Give the values themselves.")
        samples, shape = as_samples(self.given), self.reading.shape
        if (
            isinstance(samples, np.ndarray)
            and shape not in ((), (1,))
            and np.shape(self.given) in (shape, (np.prod(shape),))
        ):
            return np.asarray(self.given)[None]
        return np.moveaxis(samples, -1, 0) if self.reading.axis == "last" else samples

    def targets(self, samples: Container) -> Array:
        if samples is self:
            if self.reading.target:
                raise PhotelmError(f"only a data frame has columns such as {self.reading.target[0]}. Give the values.")
            return super().targets(samples)
        return in_rows(values_of(self.given, "target"), samples.counts())

    def steps(self) -> tuple["Table", list[str]]:
        if self.reading.target:
            raise PhotelmError("give the target as names for a file or a data frame, and as values for an array.")
        return series_table(self.name, channels(self.given, "channel", self.name, self.reading), {}), []


def channels(given: Any, word: str, where: str, reading: Reading) -> dict[str, Array]:
    """The columns of a series (steps,) or (steps, channels) as floats, named "WORD 1", "WORD 2" and so on."""
    try:
        array = np.atleast_1d(np.asarray(given).squeeze())
    except ValueError:
        raise PhotelmError(f"the steps of {where} differ in length. Give (steps, channels).") from None
    if array.ndim > 2 or not array.size or array.dtype.kind not in "biuf":
        raise PhotelmError(f"{where} holds {array.dtype} of shape {array.shape}. Give numbers of (steps, channels).")
    if reading.axis is None and array.ndim == 2 and 10 * len(array) < array.shape[1]:
        raise PhotelmError(
            f"{where} has the shape {array.shape}. If its steps run along the last axis, give --axis last."
        )
    columns = array.reshape(-1, array.shape[-1]) if reading.axis == "last" else array.reshape(len(array), -1).T
    return {f"{word} {number}": column.astype(float) for number, column in enumerate(columns, 1)}


def series_table(name: str, columns: Any, beside: dict[str, Array]) -> "Table":
    """The columns of a series, followed by those that only came with it and may be its clock."""
    import pandas as pd

    from photelm.data.tables.cells import TEXT
    from photelm.data.tables.table import Table

    frame = pd.DataFrame(columns).reset_index(drop=True)
    others = {f"the {own}" if own in frame else own: values for own, values in beside.items()}
    frame = pd.concat([frame, pd.DataFrame(others)], axis=1)
    if frame.empty or frame.columns.has_duplicates:
        raise PhotelmError("the data frame needs some rows, and columns with distinct names.")
    for own in frame.select_dtypes(exclude=["number", "datetime", "datetimetz", "timedelta"]):
        frame[own] = frame[own].astype(float if frame[own].dtype.kind == "b" else TEXT)
    return Table(Path(name), frame, beside=list(others))


def as_samples(given: Any) -> Samples:
    """A data frame, anything that makes an array, or a collection of images or sounds, as the encodings take it."""
    if is_table(given):
        return given.rename(columns=str)
    if isinstance(given, Files):
        return given
    is_collection = isinstance(given, list | tuple) or (np.ndim(given) == 1 and np.asarray(given).dtype == object)
    first = next(iter(given), None) if is_collection else None
    if isinstance(first, Sound) or (isinstance(first, np.ndarray) and first.ndim >= 2):
        return list(given)
    try:
        samples = np.asarray(given)
    except ValueError:
        samples = np.empty(())
    if not samples.ndim or samples.dtype.kind not in "biufc":
        raise PhotelmError(
            f"cannot take samples from this {type(given).__name__}. Give a data frame, an array of numbers with one "
            "sample in each row, or a list of images or sounds."
        )
    return samples[:, None] if samples.ndim == 1 else samples


def values_of(given: Any, what: str) -> Array:
    """Targets or groups from Python: numbers as they are, and all else as text."""
    import pandas as pd

    values = np.asarray(given)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if not values.ndim or (missing := np.argwhere(pd.isna(values))).size:
        where = f" at position {missing[0, 0]}" if values.ndim else ""
        raise PhotelmError(f"the {what} is missing{where}. Give one for each sample, or drop those that have none.")
    if values.dtype == object:
        values = np.array(values.tolist())
    return values if values.dtype.kind in "biufU" else np.vectorize(as_text, otypes=[str])(values)


def is_one_hot(targets: Array) -> bool:
    """Whether each row marks one class with a 1, among zeros."""
    return bool(targets.ndim == 2 and np.isin(targets, (0, 1)).all() and (targets.sum(axis=1) == 1).all())


def in_rows(targets: Array, counts: tuple[int, ...]) -> Array:
    """The targets with a row for each sample, although MATLAB users give each sample a column."""
    if targets.ndim != 2 or targets.shape[1] not in counts:
        return targets
    is_turned = len(targets) not in counts or (is_one_hot(targets.T) and not is_one_hot(targets))
    return targets.T if is_turned else targets
