"""Samples, targets and keys in the columns of a table."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import folded, listed
from photelm.common.samples import Samples
from photelm.common.table_schema import SCHEMA_KEY, TableSchema
from photelm.common.types import Array
from photelm.data.clocks import time_order
from photelm.data.containers.base import Container, series_table, values_of
from photelm.data.containers.files import MEDIA_SUFFIXES, as_files
from photelm.data.dataset import counted
from photelm.data.pairing import ENDING, pair_by_key, stem_of
from photelm.data.roles import TARGET_NAMES, Reading
from photelm.data.tables.column_types import kind_of
from photelm.data.tables.table import Table
from photelm.data.tables.targets import has_target, targets_in
from photelm.data.tables.trained import content_of

_KEY_NAME = re.compile(r"(frame|image|img|file|shot|path)s? ?(name|path|no\.?|nr\.?|num|number|index|idx|id|#)?")


class TableColumns(Container):
    """A table from a file, whose text is typed here, or a data frame, whose types stay as they are."""

    def __init__(self, table: Table, reading: Reading, is_typed: bool = False) -> None:
        super().__init__(table.path.name, reading)
        self.table, self._is_typed = table, is_typed
        self.notes, self.set_aside = table.notes, table.set_aside
        self._has_target = np.ones(len(table.cells), bool)

    @classmethod
    def of_pandas(cls, given: Any, name: str, reading: Reading) -> "TableColumns":
        """A data frame or a Series."""
        frame = given.to_frame("value" if given.name is None else given.name) if given.ndim == 1 else given
        return cls(Table(Path(name), frame.rename(columns=str)), reading, is_typed=True)

    def counts(self) -> tuple[int, ...]:
        return (len(self.table.cells),)

    def samples(self, count: int | None = None) -> Samples:
        table, reading = self.table, self.reading
        if reading.schema is not None and not self._is_typed:
            return pd.DataFrame({name: table.typed(name) for name in reading.schema.inputs})
        ignored, clocks = ([table.find(name) for name in names] for names in (reading.ignore, reading.time))
        self._find_times(clocks, ignored)
        # Labels that are given apart may stand among the samples too, under the same names.
        others = {folded(name) for name in (*reading.target, reading.group) if isinstance(name, str)}
        taken = {*self.target_names, *ignored, *clocks, *(name for name in table.names if folded(name) in others)}
        taken |= {table.find(reading.group)} if self.target_names and isinstance(reading.group, str) else set()
        names = [name for name in table.names if name not in taken]
        self.set_aside += [f"the column {name!r}, as asked" for name in ignored]
        if not self._is_typed and (files := self._named_files(names)) is not None:
            return files
        columns = {name: table.cells[name] if self._is_typed else table.typed(name) for name in names}
        if reading.measured and (words := [name for name in names if not _holds_numbers(columns[name])]):
            self.set_aside.append(f"the columns without numbers ({listed(words)})")
            names = [name for name in names if name not in words]
        if not names:
            raise PhotelmError(f"{self.name} has no column to learn from besides the target. Check its separators.")
        if self._is_typed:
            return table.cells.loc[:, table.cells.columns.isin(names)]
        samples = pd.DataFrame({name: columns[name] for name in names})
        contents = {name: content_of(table.text(name)) for name in [*table.names[:2], table.names[-1]]}
        inputs = {name: table.formats[name] for name in names}
        schema = TableSchema(
            table.names, inputs, self.target_names, table.has_header, table.separator, contents=contents
        )
        samples.attrs[SCHEMA_KEY] = schema.to_json()
        return samples

    def targets(self, samples: Container) -> Array:
        if samples is not self and self._is_typed and self.table.cells.index.dtype.kind == "O":  # indexed by file name
            self.table = replace(self.table, cells=self.table.cells.reset_index())
        table, names = self.table, self._target_names(samples)
        self.target_names = names
        is_known = [
            table.cells[name].notna().to_numpy() if self._is_typed else has_target(table, name) for name in names
        ]
        self._has_target = np.logical_and.reduce(is_known)
        if not self._has_target.any():
            raise PhotelmError(f"{self.name} has no row with a value for {listed(names)}.")
        if not self._has_target.all():
            lines = table.cells.index[~self._has_target]
            place = "" if self._is_typed else f" of {self.name} (line {listed(lines, 5)})"
            self.set_aside.append(f"{counted(len(lines), 'row')}{place} without a target")
            self.table = table = replace(table, cells=table.cells[self._has_target])
        if self._is_typed:
            return values_of(table.cells[names], "target")
        return targets_in(table, names, self.reading.task)

    def steps(self) -> tuple[Table, list[str]]:
        table = _with_index(self.table.cells, self.name) if self._is_typed else self.table
        return table, [table.find(name) for name in self.reading.target]

    def column(self, name: str) -> Array | None:
        table = self.table
        if not self._has(name):
            return None
        name = table.find(name)
        if self._is_typed:
            return values_of(table.cells[name], "group")
        groups: Array = table.text(name).to_numpy(str)
        if (groups == "").any():
            raise PhotelmError(
                f"{self.name}, line {table.cells.index[groups == ''][0]}: {name!r} is empty. Fill it in."
            )
        return groups

    def rows_for(self, samples: Container, count: int) -> Array | None:
        has_own_files = len(set(samples.keys)) == count
        ranks = np.argsort(samples.order(count))
        doubts = []
        for name in sorted(self._key_columns(samples.keys), key=lambda name: not _KEY_NAME.fullmatch(folded(name))):
            texts = self._keys_in(name, samples.keys)
            are_numbers, where = all(map(str.isdecimal, texts)), f"the column {name!r} of {self.name}"
            is_named = bool(_KEY_NAME.fullmatch(folded(name)))
            rises = are_numbers and bool((np.diff(np.array(texts, float)) > 0).all())
            if rises and len(texts) == count and not is_named:
                continue  # it agrees with the order of the rows
            found = pair_by_key(samples.keys, texts, where) if has_own_files else None
            if found is None and are_numbers and samples.is_ordered:
                found = pair_by_key(ranks.astype(str).tolist(), texts, where)
            # Numbers under another name may as well be those of the patterns that were shown.
            if found is not None and (
                found.by_name or is_named or rises or set(texts) == set(map(stem_of, samples.keys))
            ):
                self.met_by_key = True
                return found.rows
            if are_numbers and found is not None:
                doubts.append(
                    f"{where} numbers the rows in another order than they stand in. If it counts the samples, name "
                    f"it 'frame'. If the rows are in the samples' order, pass --ignore {name!r}."
                )
            elif not are_numbers and list(map(stem_of, texts)) != list(map(stem_of, samples.keys)):
                doubts.append(_unpaired_names(where, name, texts, samples.keys))
        if doubts:
            raise PhotelmError(doubts[0])
        if len(self._has_target) == count != len(self.table.cells):  # a row without a label still stands for a sample
            return np.where(self._has_target, np.cumsum(self._has_target) - 1, -1)[ranks]
        return None

    def _has(self, name: str) -> bool:
        return name.isdecimal() or folded(name) in map(folded, self.table.names)

    def _target_names(self, samples: Container) -> list[str]:
        table, trained = self.table, self.reading.schema
        if trained is not None and trained.targets and samples is self and not self.reading.test_target:
            for name in set(trained.targets) - set(table.names):
                raise PhotelmError(f"{self.name} has no column {name!r}. A test file needs the targets too.")
            return trained.targets
        if self.reading.target:
            return [table.find(name) for name in self.reading.target]
        names = [name for name in table.names if folded(name) in TARGET_NAMES]
        if samples is not self:  # a table of labels needs no --target if it holds nothing else but keys
            keys = self._key_columns(samples.keys)
            others = [name for name in self._free_columns() if name not in keys]
            # What counts up under an unknown name may be the target, such as a stage's position.
            doubtful = [name for name in keys if _counts(self.table.text(name)) and name not in ("column 1", "1")]
            is_sure = all(_KEY_NAME.fullmatch(folded(name)) for name in doubtful)
            names = others if len(others) == 1 and is_sure else names
            if self._is_typed and len(names) != 1 and not keys:  # in Python, a data frame of several targets
                return others
        if len(names) != 1:
            raise PhotelmError(f"say what to predict with --target. {self.name} has: {listed(table.names, 30)}.")
        return names

    def _free_columns(self) -> list[str]:
        named = [*self.reading.target, *self.reading.ignore, self.reading.group]
        taken = {self.table.find(name) for name in named if isinstance(name, str) and self._has(name)}
        return [name for name in self.table.names if name not in (*taken, *self.target_names)]

    def _key_columns(self, files: Sequence[str]) -> list[str]:
        """The columns that may name or number the samples."""
        stems, found = set(map(stem_of, files)), []
        numbers = {number for stem in stems for number in re.findall(r"\d+", stem)}
        for name in self._free_columns() if len(self.table.names) > 1 else ():
            keys = self._keys_in(name, files)
            texts = set(map(folded, keys))
            words = [text for text in texts if re.search("[a-z]", text)]
            names_files = any(ENDING.search(text) or stem_of(text) in stems for text in words)
            tells_apart = 2 * len(texts) > max(2, len(set(files)) or len(self.table.cells))
            is_numbering = _counts(keys) or (len(texts) == len(keys) and set(map(stem_of, texts)) <= stems | numbers)
            if is_numbering or (tells_apart and (names_files or _KEY_NAME.fullmatch(folded(name)))):
                found.append(name)
        return found

    def _keys_in(self, name: str, files: Sequence[str]) -> list[str]:
        """A column's cells, with 12.0 as 12. So is S12, unless the column is meant to name files."""
        texts: list[str] = self.table.text(name).str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True).tolist()
        prefixes = {text.rstrip("0123456789") for text in texts}
        if not files or len(prefixes) > 1 or _KEY_NAME.fullmatch(folded(name)):
            return texts
        names_files = set(map(stem_of, texts)) & set(map(stem_of, files))
        return texts if names_files else [text.removeprefix(*prefixes) for text in texts]

    def _find_times(self, clocks: list[str], ignored: list[str]) -> None:
        """A clock that is no input still tells the order in which the rows were taken."""
        if clocks:
            self.times = np.argsort(time_order(self.table, [], clocks, may_repeat=True).rows)
        elif ignored:
            with suppress(PhotelmError):
                self.times = np.argsort(time_order(self.table, ignored, may_repeat=True).rows)

    def _named_files(self, names: list[str]) -> Samples | None:
        """The images or sounds that a column names, relative to the table's folder."""
        table = self.table
        naming = [name for name in names if str(table.cells[name].iloc[0]).lower().endswith(MEDIA_SUFFIXES)]
        if len(naming) > 1:
            raise PhotelmError(f"the columns {listed(naming)} all name files. Leave all but one out with --ignore.")
        if not naming:
            return None
        paths = [table.path.parent / name.replace("\\", "/") for name in table.text(naming[0])]
        for line, path in zip(table.cells.index, paths, strict=True):
            if not path.is_file():
                raise PhotelmError(
                    f"{self.name}, line {line}: there is no file {path}. Name files relative to the table's folder, "
                    f"or learn from the other columns with --ignore '{naming[0]}'."
                )
        if others := [name for name in names if name not in naming]:
            self.set_aside.append(f"the columns beside the files' names ({listed(others)})")
        return as_files(paths)


def _with_index(frame: Any, name: str) -> Table:
    """A data frame as a series, whose index may be its clock."""
    frame = frame.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame
    index = frame.index
    is_copy = all(own in frame.columns for own in index.names)
    is_bare = index.dtype.kind in "iuf" and index.name is None
    # 0, 1, 2, ... is pandas' own numbering, which stays on the rows when someone puts them in order.
    is_own = is_bare and np.array_equal(index.sort_values(), np.arange(len(index)))
    beside = {"index": index.to_numpy()} if is_bare and not is_own else {}
    return series_table(name, frame.reset_index(drop=is_copy or is_bare, allow_duplicates=True), beside)


def _counts(texts: Sequence[str]) -> bool:
    """Whether texts are whole numbers that follow one another but for a few gaps, in any order."""
    if len(texts) < 3 or not all(re.fullmatch(r"[0-9]{1,15}([.,]0+)?", text) for text in texts):
        return False
    steps = np.diff(sorted(float(text.replace(",", ".")) for text in texts))
    return bool(steps.min() == 1 and np.mean(steps == 1) > 0.8)


def _holds_numbers(column: Any) -> bool:
    if column.dtype.kind in "biuf":
        return bool(column.notna().any())
    return any(kind_of(str(cell)) == "number" for cell in column.unique())


def _unpaired_names(where: str, name: str, texts: list[str], files: Sequence[str]) -> str:
    cause = "the samples have no files of their own. Give a folder of those files"
    if files:
        cause = f"they do not name one file each, and each file once ({listed(dict.fromkeys(files), 3)}). Correct them"
    return (
        f"{where} holds file names ({listed(texts, 3)}), but {cause}. "
        f"If the rows are in the samples' order, pass --ignore {name!r}."
    )
