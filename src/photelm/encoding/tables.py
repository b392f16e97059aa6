"""Tables of numbers, dates and categories, with gaps."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from photelm.common.categories import spelled_as_trained
from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name, listed
from photelm.common.samples import Samples, is_listed, is_table, spread_rows
from photelm.common.table_schema import SCHEMA_KEY, ColumnFormat, TableSchema
from photelm.common.types import Array, Shape
from photelm.encoding.arrays import square_layout
from photelm.encoding.base import Encoding, far_outside, shuffled_layout, to_unit_range
from photelm.encoding.scales import fit_bends

MOST_CATEGORIES = 100
Column = dict[str, Any]
"""A name, with either `categories` and the count left `unlisted`, or `low`, `high`, `fill` and `gaps`.

A number whose scale is no straight line has `knots` and `levels` too.
"""


@dataclass(frozen=True, eq=False)
class TableEncoding(Encoding):
    """A number is scaled by its training range, and a category is one-hot.

    A missing number becomes the training median, and sets a flag if training rows had gaps there too.
    A missing category is one of its own. An unseen or rare category lights no cell.

    Attributes:
        columns: For each column its name, and its categories or its range.
    """

    kind = "table"
    columns: list[Column]
    file_schema: str | None = None
    """The TableSchema of the training file as JSON, if the table was read from a file."""

    @classmethod
    def fit(cls, table: Any, rng: np.random.Generator, grid: Shape | None = None) -> Self:
        """The encoding for these training rows.

        Args:
            grid: The rows and columns of cells, if not the usual numbers.
        """
        names = [str(name) for name in table.columns]
        for name, times in Counter(names).items():
            if times > 1:
                find_name(name, names, "the table")
        columns = [_fit_column(str(name), cells) for name, cells in table.items()]
        _add_bends(columns, table)
        count = sum(map(_width, columns))
        if not count:
            raise PhotelmError("no column holds numbers or repeated categories. Give columns to learn from.")
        layout = square_layout(count) if count == len(columns) else None
        if layout is None:
            layout = shuffled_layout(count, rng, grid)
        return cls(layout, columns, table.attrs.get(SCHEMA_KEY))

    def schema(self) -> TableSchema:
        """How to read a file of new samples: only the columns in use are asked for."""
        categories = {c["name"]: c["categories"] for c in self.used if "categories" in c}
        inputs = {c["name"]: ColumnFormat("text" if "categories" in c else None) for c in self.used}
        names = [column["name"] for column in self.columns]
        if self.file_schema is not None:
            stored = TableSchema.from_json(self.file_schema)
            if set(inputs) <= set(stored.inputs):  # in Python, columns can be added after the file is read
                return replace(stored, inputs={name: stored.inputs[name] for name in inputs}, categories=categories)
        # Without a schema, only the names show that a file had no header: they are its columns' numbers.
        if all(name.isdecimal() and 0 < int(name) <= 2 * len(names) + 2 for name in names):
            numbers = [str(number) for number in range(1, max(map(int, names)) + 1)]
            others = [number for number in numbers if number not in names]
            return TableSchema(numbers, inputs, others, has_header=False, is_complete=False, categories=categories)
        return TableSchema(names, inputs, categories=categories)

    def respelled(self, table: Any) -> Any:
        """New samples, with their categories in the form that they had in training.

        Args:
            table: A DataFrame, which is left as it is.
        """
        table, places = self._matched(table.copy(deep=False))
        for column, place in zip(self.used, places.tolist(), strict=True):
            if "categories" in column:
                where = f"column {column['name']!r}"
                table.isetitem(place, spelled_as_trained(table.iloc[:, place], column["categories"], where))
        return table

    @property
    def used(self) -> list[Column]:
        """The columns that light at least one cell."""
        return [column for column in self.columns if _width(column)]

    def _encode(self, samples: Samples) -> Array:
        table, places = self._matched(samples)
        used, values = self.used, np.zeros((len(table), self.n_values), np.float32)
        starts = np.cumsum([0, *map(_width, used)])
        for column, place, start in zip(used, places, starts, strict=False):
            if "categories" in column:
                codes = _codes(table.iloc[:, place], column["categories"])
                values[np.flatnonzero(codes >= 0), start + codes[codes >= 0]] = 1
        numeric = [number for number, column in enumerate(used) if "low" in column]
        columns, starts = [used[number] for number in numeric], starts[numeric]
        numbers = _all_numbers(table, places[numeric])
        low, high, fill = (np.array([column[key] for column in columns], float) for key in ("low", "high", "fill"))
        missing = np.isnan(numbers)
        filled = np.where(missing, fill, numbers)
        values[:, starts] = to_unit_range(filled, low, high)
        for number, (column, start) in enumerate(zip(columns, starts, strict=True)):
            if "knots" in column:
                values[:, start] = np.interp(filled[:, number], column["knots"], column["levels"])
            if column["gaps"]:
                values[:, start + 1] = missing[:, number]
        return values

    def notes(self) -> list[str]:
        kinds = {
            "Taken as categories": [c for c in self.used if "categories" in c],
            "Missing numbers are filled with the training median, and flagged, in": [
                c for c in self.used if c.get("gaps")
            ],
            f"Categories seen once, or beyond the commonest {MOST_CATEGORIES}, count as unknown in": [
                c for c in self.used if c.get("unlisted")
            ],
            "Not used, being empty or different in every row": [c for c in self.columns if not _width(c)],
        }
        return [f"{what}: {listed((c['name'] for c in found), 30)}." for what, found in kinds.items() if found]

    def remarks(self, samples: Samples) -> list[str]:
        table, places = self._matched(samples)
        found: dict[str, list[str]] = defaultdict(list)
        for column, (_, cells) in zip(self.used, table.iloc[:, places].items(), strict=True):
            if "categories" in column:
                odd = {"an unknown category": _codes(cells, column["categories"]) < 0}
            else:
                numbers = _numbers(cells, column["name"])
                odd = {
                    "a value well outside the training range, clipped to it": far_outside(
                        numbers, column["low"], column["high"]
                    ),
                    "no value, and get the training median": np.isnan(numbers),
                }
            for what, rows in odd.items():
                found[what] += [f"{column['name']} ({rows.sum():,})"] if rows.any() else []
        return [f"Some rows have {what}. By column: {listed(counts, 10)}." for what, counts in found.items() if counts]

    def _matched(self, samples: Samples) -> tuple[Any, Array]:
        """The samples as a DataFrame, and each used column's place in it: by name, or by position in a plain array."""
        if not is_table(samples):
            import pandas as pd

            if is_listed(samples) or np.shape(samples)[1:] != (len(self.columns),):
                raise PhotelmError(f"the model takes a table with the columns {listed(c['name'] for c in self.used)}.")
            samples = pd.DataFrame(samples, columns=[column["name"] for column in self.columns])
        names = [str(name) for name in samples.columns]
        times = Counter(names)
        exact = {name: number for number, name in enumerate(names) if times[name] == 1}
        wanted = (column["name"] for column in self.used)
        return samples, np.array([exact[n] if n in exact else find_name(n, names, "the table") for n in wanted], int)


def _width(column: Column) -> int:
    return len(column["categories"]) if "categories" in column else 1 + int(column["gaps"])


def _fit_column(name: str, cells: Any) -> Column:
    cells = cells.infer_objects() if cells.dtype == object else cells
    if cells.array.isna().all():
        return {"name": name, "categories": [], "unlisted": 0}
    if cells.dtype.kind in "iufMm":
        numbers = _numbers(cells, name)
        known = numbers[~np.isnan(numbers)]
        low, high = float(known.min()), float(known.max())
        return {
            "name": name,
            "low": low,
            "high": high,
            "fill": float(np.median(known)),
            "gaps": len(known) < len(cells),
        }
    codes, texts = _factorized(cells)
    names, merged = np.unique(np.array(texts, object), return_inverse=True)
    counts = np.bincount(merged[codes], minlength=len(names))
    common = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    kept = sorted(names[common[counts[common] > 1]].tolist())
    return {"name": name, "categories": kept, "unlisted": int(np.count_nonzero(counts)) - len(kept)}


def _add_bends(columns: list[Column], table: Any) -> None:
    """Give `knots` and `levels` to the columns of numbers that a straight line would squeeze."""
    some = table.iloc[spread_rows(len(table), 20_000)]
    numeric, values = [], []
    for column, (_, cells) in zip(columns, some.items(), strict=True):
        if "low" in column:
            numbers = _numbers(cells.infer_objects() if cells.dtype == object else cells, column["name"])
            numeric.append(column)
            values.append(np.append(numbers, [column["low"], column["high"]]))
    if not numeric:
        return
    for number, bend in fit_bends(np.array(values).T).items():
        knots, first = np.unique(bend.knots, return_index=True)
        numeric[number].update(knots=knots.tolist(), levels=bend.levels[first].tolist())


def _factorized(cells: Any) -> tuple[Array, list[str]]:
    """Codes into the distinct texts of `cells`. A missing cell's code is -1, and so the last text is empty."""
    codes, distinct = cells.factorize()
    return codes, [*map(as_text, distinct.tolist()), ""]


def _codes(cells: Any, categories: list[str]) -> Array:
    codes, texts = _factorized(cells)
    position = {name.casefold(): n for n, name in enumerate(categories)} | {
        name: n for n, name in enumerate(categories)
    }
    return np.asarray(np.array([position.get(text, position.get(text.casefold(), -1)) for text in texts])[codes])


def _all_numbers(table: Any, places: Array) -> Array:
    """(rows, places) as `_numbers`. Plain columns are taken all at once, since a table may have thousands."""
    is_plain = np.array([isinstance(own, np.dtype) and own.kind in "iuf" for own in table.dtypes], bool)[places]
    numbers = np.zeros((len(table), len(places)))
    numbers[:, is_plain] = table.iloc[:, places[is_plain]].to_numpy(float)
    for number in np.flatnonzero(~is_plain | np.isinf(numbers).any(axis=0)):
        numbers[:, number] = _numbers(table.iloc[:, places[number]], str(table.columns[places[number]]))
    return numbers


def _numbers(cells: Any, name: str) -> Array:
    """Floats, with NaN where a cell is missing. Dates and durations count in seconds."""
    if cells.dtype.kind in "Mm":
        times = cells.to_numpy(f"{cells.dtype.kind}8[ms]")
        return np.where(np.isnat(times), np.nan, times.astype(np.int64) / 1e3)
    try:
        numbers: Array = cells.to_numpy() if cells.dtype == float else cells.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as cause:
        raise PhotelmError(f"column {name!r} held numbers in training, and holds text here ({cause}).") from None
    if np.isinf(numbers).any():
        raise PhotelmError(f"column {name!r} holds infinity. Give a finite number, or leave the cell empty.")
    return numbers
