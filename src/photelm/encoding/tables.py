"""Tables of numbers, dates and categories, with gaps."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, find_name, listed
from photelm.common.samples import Samples, is_listed, is_table
from photelm.common.types import Array
from photelm.encoding.arrays import square_layout
from photelm.encoding.base import Encoding, far_outside, shuffled_layout, to_unit_range, usual_range

MOST_CATEGORIES = 100
Column = dict[str, Any]
"""A name, with either `categories` and the count left `unlisted`, or `low`, `high`, `fill` and `gaps`."""


@dataclass(frozen=True, eq=False)
class TableEncoding(Encoding):
    """A number is scaled by its training range, and a category is one-hot.

    A missing number becomes the training median, and sets a flag if training rows had gaps there too.
    A missing category is one of its own. An unseen or rare category lights no cell.
    """

    kind = "table"
    columns: list[Column]

    @classmethod
    def fit(cls, table: Any, rng: np.random.Generator, side: int | None = None) -> Self:
        names = [str(name) for name in table.columns]
        for name in {name for name in names if names.count(name) > 1}:
            find_name(name, names, "the table")
        columns = [_fit_column(name, table.iloc[:, number]) for number, name in enumerate(names)]
        count = sum(map(_width, columns))
        if not count:
            raise PhotelmError("no column holds numbers or repeated categories. Give columns to learn from.")
        layout = square_layout(count) if count == len(columns) else None
        return cls(shuffled_layout(count, rng, side) if layout is None else layout, columns)

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if _width(column)]

    def _encode(self, samples: Samples) -> Array:
        values, start = np.zeros((len(samples), self.n_values), np.float32), 0
        for column, cells in self._matched(samples):
            if "categories" in column:
                codes = _codes(cells, column["categories"])
                values[np.flatnonzero(codes >= 0), start + codes[codes >= 0]] = 1
            else:
                numbers = _numbers(cells, column["name"])
                missing = np.isnan(numbers)
                filled = np.where(missing, column["fill"], numbers)
                values[:, start] = to_unit_range(filled, column["low"], column["high"])
                if column["gaps"]:
                    values[:, start + 1] = missing
            start += _width(column)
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
        found = []
        for column, cells in self._matched(samples):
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
            found += [f"{column['name']}: {rows.sum():,} rows have {what}." for what, rows in odd.items() if rows.any()]
        return found

    def _matched(self, samples: Samples) -> list[tuple[Column, Any]]:
        """Each column with its cells, found by name, or by position in a plain array."""
        if not is_table(samples):
            import pandas as pd

            if is_listed(samples) or np.shape(samples)[1:] != (len(self.columns),):
                raise PhotelmError(f"the model takes a table with the columns {listed(c['name'] for c in self.used)}.")
            samples = pd.DataFrame(samples, columns=[column["name"] for column in self.columns])
        names = [str(name) for name in samples.columns]
        exact = {name: number for number, name in enumerate(names) if names.count(name) == 1}
        return [
            (c, samples.iloc[:, exact[c["name"]] if c["name"] in exact else find_name(c["name"], names, "the table")])
            for c in self.used
        ]


def _width(column: Column) -> int:
    return len(column["categories"]) if "categories" in column else 1 + int(column["gaps"])


def _fit_column(name: str, cells: Any) -> Column:
    cells = cells.infer_objects()
    if cells.isna().all():
        return {"name": name, "categories": [], "unlisted": 0}
    if cells.dtype.kind in "iufMm":
        numbers = _numbers(cells, name)
        known = numbers[~np.isnan(numbers)]
        low, high = map(float, usual_range(known))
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


def _numbers(cells: Any, name: str) -> Array:
    """Floats, with NaN where a cell is missing. Dates and durations count in seconds."""
    if cells.dtype.kind in "Mm":
        times = cells.to_numpy(f"{cells.dtype.kind}8[ms]")
        return np.where(np.isnat(times), np.nan, times.astype(np.int64) / 1e3)
    try:
        numbers: Array = cells.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as cause:
        raise PhotelmError(f"column {name!r} held numbers in training, and holds text here ({cause}).") from None
    if np.isinf(numbers).any():
        raise PhotelmError(f"column {name!r} holds infinity. Give a finite number, or leave the cell empty.")
    return numbers
