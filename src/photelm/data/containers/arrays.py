"""Samples and targets in NumPy, MATLAB and HDF5 files."""

import math
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.samples import Files, SampleFile, Samples, check_finite
from photelm.common.stored_arrays import UNREAD_TIMES, StoredArray, open_arrays, readable
from photelm.common.types import Array
from photelm.data.clock_names import time_part
from photelm.data.containers import array_names as names
from photelm.data.containers.base import Container, channels, in_rows, series_table
from photelm.data.roles import TARGET_NAMES, Reading

if TYPE_CHECKING:
    from photelm.data.tables.table import Table

_MOST_HELD = 10**7  # values of measured rows that are read at once, so that their columns can be looked at


class ArrayFile(Container):
    """The named arrays of one file. One array never serves in two roles."""

    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.path, self.arrays = path, open_arrays(path)
        self._is_export = names.is_export(self.arrays)
        sought = reading.target or [name for name in TARGET_NAMES if names.matching(self.arrays, name)][:1]
        if reading.task == "reconstruction" and not reading.target:  # labels play no part there
            sought = [name for name in sought if _is_stack(self.arrays[names.matching(self.arrays, name)[0]])]
        self._sought = sought if reading.labels is None else ()
        parts = [names.matching(self.arrays, name, part) for name in self._sought[:1] for part in ("train", "test")]
        found = [key for keys in parts for key in keys] if self._sought else self.arrays
        self.has_parts = {"train", "test"} <= set(map(names.part_of, found))

    @cached_property
    def stored(self) -> StoredArray:
        """The array of samples."""
        reading = self.reading
        others = [*(self._sought if len(self.arrays) > 1 else ()), *reading.time, reading.group]
        taken = [self.find(name) for name in others if isinstance(name, str) and names.matching(self.arrays, name)]
        if len(free := [own for name, own in self.arrays.items() if own.size > 1 and not time_part(name)]) == 1:
            taken += [] if reading.key else [own for own in self.arrays.values() if own is not free[0]]
        usual = names.FRAME_NAMES if reading.measured else names.SAMPLE_NAMES
        part = "" if reading.test_key else reading.part
        return names.find_samples(self.arrays, self.path, reading.test_key or reading.key, part, taken, usual)

    def counts(self) -> tuple[int, ...]:
        return self.stored.shape[:1] + self.stored.shape[-1:]

    def find(self, name: str) -> StoredArray:
        """The array that a name stands for, in the part that is being read."""
        is_exact = name in self.reading.test_target
        return names.find_array(self.arrays, name, self.path, "" if is_exact else self.reading.part)

    def samples(self, count: int | None = None) -> Samples:
        if self._is_export:  # its rows are in the order of the data, and were recorded in a mixed one
            self.times = self.column("times")
        samples = self._read(self.stored, count, self.reading)
        return np.delete(samples, self._target_columns, axis=1) if self._target_columns else samples

    def targets(self, samples: Container) -> Array:
        if len(self.arrays) == 1 and samples is self:
            if not self._target_columns:
                raise PhotelmError(
                    f"{self.path} holds one array, of shape {self.stored.shape}, and no y or labels. It cannot be "
                    "both the samples and their targets. Give --labels FILE or, for a column of it, --target NUMBER."
                )
            self.target_names = [f"column {name}" for name in self.reading.target]
            return self._values(self.stored)[:, self._target_columns].squeeze()
        self.target_names = list(self.arrays if len(self.arrays) == 1 else self._sought)
        if not self.target_names:
            holds = names.contents(self.arrays)
            raise PhotelmError(f"{self.path} holds {holds}, and no y or labels. Name the targets with --target.")
        columns = [self._values(self.find(name)) for name in self.target_names]
        if len({len(column) for column in columns}) > 1 or any(column.ndim > 2 for column in columns):
            shapes = ", ".join(str(column.shape) for column in columns)
            raise PhotelmError(f"the targets in {self.path} have the shape {shapes}. Give one value or row for each.")
        return in_rows(columns[0], samples.counts()) if len(columns) == 1 else np.column_stack(columns)

    def images(self, count: int, are_apart: bool) -> Samples | None:
        self.target_names = list(self._sought)
        if not self._sought and not are_apart:
            return None
        return self._read(self.find(self._sought[0]) if self._sought else self.stored, count, Reading())

    def steps(self) -> tuple["Table", list[str]]:
        columns = channels(self._read_all(self.stored), "channel", self.name, self.reading)
        targets: dict[str, Array] = {}
        count, taken = len(columns["channel 1"]), [self.stored]
        for name in self.reading.target if len(self.arrays) > 1 else ():
            taken.append(self.find(name))
            targets |= channels(self._read_all(taken[-1]), name, self.name, self.reading)
        if any(len(values) != count for values in targets.values()):
            raise PhotelmError(f"the inputs and the targets in {self.path} differ in length. Give equally many steps.")
        home = next(name for name, array in self.arrays.items() if array is self.stored).rpartition("/")[0]
        beside = {}
        for name, array in self.arrays.items():
            group, _, leaf = name.rpartition("/")
            if array is UNREAD_TIMES:
                beside["datetime"] = np.full(count, np.nan)
            # Of two arrays with one name, the clock is the one in the data's own group.
            elif count == array.size in array.shape and array not in taken and (leaf not in beside or group == home):
                beside[leaf] = self._values(array) if array.dtype.kind in "iufMmUS" else np.full(count, np.nan)
        table = series_table(self.name, columns | targets, beside)
        return table, list(targets) or [table.find(name) for name in self.reading.target]

    def column(self, name: str) -> Array | None:
        return self._values(self.find(name)) if names.matching(self.arrays, name) else None

    def stored_groups(self) -> Array | None:
        return self.column("groups") if self._is_export else None

    @property
    def _target_columns(self) -> list[int]:
        """A file of one matrix may hold its targets as columns, which the user gives by number."""
        numbers = [int(name) - 1 for name in self._sought if name.isdecimal()]
        is_matrix = bool(numbers) and len(self.arrays) == 1 and len(self.stored.shape) == 2
        return numbers if is_matrix and all(0 <= number < self.stored.shape[1] for number in numbers) else []

    def _read_all(self, stored: StoredArray) -> Array:
        with readable(self.path):
            values = stored.read()
            is_text = values.dtype.kind == "S"
            return np.char.decode(values, "utf-8") if is_text else values.astype(values.dtype.newbyteorder("="))

    def _values(self, stored: StoredArray) -> Array:
        """A vector, however it was stored, or else a matrix. MATLAB's whole doubles become integers."""
        values = self._read_all(stored)
        if values.dtype.kind not in "biufUMm" or not values.size:
            raise PhotelmError(f"{self.path} holds {values.dtype} {values.shape}. Give real numbers or text.")
        values = values.ravel() if values.size in values.shape or not values.ndim else values
        is_whole = values.dtype.kind == "f" and bool(np.all(np.abs(values) < 1e15)) and not (values % 1).any()
        return values.astype(int) if is_whole and self.path.suffix.lower() == ".mat" else values

    def _read(self, stored: StoredArray, count: int | None, reading: Reading) -> Samples:
        file = array_samples(stored, self.path, count, reading)
        if reading.measured and stored.dtype != object and (len(stored.shape) > 2 or stored.size > _MOST_HELD):
            return Files.of([file])
        require_memory(2 * stored.size * stored.dtype.itemsize, f"reading {self.path}", "Use fewer samples.")
        samples = file.read(slice(0, file.count))
        if samples.dtype == object:  # MATLAB's cells, with images of several sizes
            return list(samples)
        check_finite(samples.real, f"the array of samples in {self.path}")
        return samples


def array_samples(stored: StoredArray, path: Path, count: int | None, reading: Reading) -> SampleFile:
    """The samples of an array, with any colors along their last axis. `count` is the number of targets, if known."""
    whole = stored.shape
    if not whole or not stored.size or not (stored.dtype.kind in "biufc" or stored.samples_first):
        raise PhotelmError(f"{path} holds {stored.dtype} of shape {whole}. Give numbers, with one sample in each row.")
    sizes = whole if len(whole) < 4 else (whole[0], *(size for size in whole[1:] if size > 1))
    if stored.samples_first or not _is_one_sample(sizes, reading):
        is_first = stored.samples_first or _runs_along_first(sizes, path, count, reading)
        along = 0 if is_first else max(number for number, size in enumerate(whole) if size == sizes[-1])
        number, own = whole[along], sizes[1:] if is_first else sizes[:-1]
    else:
        along, number, own = 0, 1, (stored.size,) if stored.size in whole else sizes

    def read(rows: slice) -> Array:
        with readable(path):
            samples = stored.read(rows if number > 1 else slice(None), along)
        if samples.dtype == object:
            return samples
        samples = samples.reshape(-1, *(own or (1,))).astype(samples.dtype.newbyteorder("="), copy=False)
        return np.moveaxis(samples, 1, 3) if len(own) == 3 and own[0] == 3 and own[2] not in (3, 4) else samples

    return SampleFile(path, number, read)


def _is_one_sample(sizes: tuple[int, ...], reading: Reading) -> bool:
    if reading.are_pictures:
        return len(sizes) < 3 or (sizes[2:] == (3,) and min(sizes[:2]) > 3 and reading.axis is None)
    return sizes == reading.shape and sizes != (1,)


def _runs_along_first(sizes: tuple[int, ...], path: Path, count: int | None, reading: Reading) -> bool:
    """Whether the samples run along the first axis or, as is usual for images in MATLAB, along the last."""
    is_matlab = path.suffix.lower() == ".mat"
    if reading.axis or len(sizes) == 1:
        return reading.axis != "last"
    if len(sizes) == 4 and (sizes[2] == 3) != (sizes[3] == 3) and count in (None, sizes[0 if sizes[3] == 3 else 3]):
        return sizes[3] == 3  # colors come after the rows and columns
    if count is not None and count in (sizes[0], sizes[-1]):
        first = sizes[0] == count
        last = sizes[-1] == count and (is_matlab or len(sizes) > 2 or not first)
    elif reading.shape:
        first, last = (math.prod(part) == math.prod(reading.shape) for part in (sizes[1:], sizes[:-1]))
        last = last and (is_matlab or not first)
        first = first or not last
    else:  # MATLAB users stack either way, and square frames give it away
        first = not is_matlab or sizes[-2] == sizes[-1] or count is not None
        last = is_matlab and sizes[0] == sizes[1] and count is None
    if first == last:
        raise PhotelmError(
            f"the array in {path} has the shape {sizes}, so its samples could run along the first axis or the last. "
            "Say which with --axis."
        )
    return first


def _is_stack(stored: StoredArray) -> bool:
    return sum(size > 1 for size in stored.shape) > 2
