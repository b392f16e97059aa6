"""Numbers and dates in columns of text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import listed

_MISSING = ("", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "?", "-", "--", "\u2013", "\u2014", ".")
_GROUPING = " \u00a0\u202f'\u2019"
_SIGN, _EXPONENT = "[-+\u2212]?", r"([eE][-+]?\d+)?"
_PATTERNS = {
    mark: rf"{_SIGN}((\d+|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    for mark, other in (".,", ",.")
}
_UNIT = "^[$\u20ac\u00a3\u00a5][ \u00a0]?|[ \u00a0\u202f]?[%$\u20ac\u00a3\u00a5]$"
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"
_OTHER_DATE = r"(\d{1,4}[./-]\d{1,2}[./-]|\d\d?[ .-]+[A-Za-z]{3,9}[ .,-]+|[A-Za-z]{3,9} \d\d?,? )\d{2,4}( .*)?"
_DATE_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")
_FEW_VALUES = 20


@dataclass(eq=False)
class TextColumn:
    """The stripped text `cells` of one column, indexed by line number. `where` names file and column."""

    cells: Any
    where: str

    @cached_property
    def filled(self) -> Any:
        """Which cells hold more than a word for "missing"."""
        return ~self.cells.str.lower().isin(_MISSING)

    @cached_property
    def fits(self) -> dict[str, Any]:
        """For each decimal mark, which cells read as a number."""
        return {mark: self._bare().str.fullmatch(pattern) for mark, pattern in _PATTERNS.items()}

    @property
    def marks(self) -> list[str]:
        """The decimal marks with which every filled cell is a number."""
        return [mark for mark, fits in self.fits.items() if (fits | ~self.filled).all()]

    def typed(self, table_marks: set[str], notes: list[str]) -> Any:
        """Floats, dates, or the text as it is. `table_marks` are the marks that other columns leave no doubt about."""
        if self.marks:
            return self._numbers(self._mark(table_marks))
        numeric = self.fits["."] | self.fits[","]
        odd = self.cells[self.filled & ~numeric]
        if not len(odd):
            comma, point = (self._first(self.filled & ~self.fits[mark]) for mark in ".,")
            raise PhotelmError(f"{self.where} mixes decimal commas ({comma}) and points ({point}). Keep to one.")
        is_measured = self.cells[numeric].nunique() > _FEW_VALUES or self.cells[numeric].str.contains("[.,]").any()
        if numeric.sum() >= len(odd) and is_measured:
            raise PhotelmError(
                f"{self.where} holds numbers, but also {self._first(self.filled & ~numeric)}. "
                "Correct or empty such cells, or leave the column out with --ignore."
            )
        if numeric.any():
            notes.append(f"{self.where} holds numbers and also text ({listed(odd.unique(), 3)}), so it is text.")
        elif odd.str.fullmatch(_ISO_DATE).mean() > 0.5:
            dates = pd.to_datetime(self.cells.where(self.filled), format="ISO8601", errors="coerce", utc=True)
            if (bad := dates.isna() & self.filled).any():
                raise PhotelmError(f"{self.where}: {self._first(bad)} is not a date. Write it like 2024-01-31.")
            return dates.dt.tz_localize(None)
        elif odd.str.fullmatch(_OTHER_DATE).all():
            return self._dates()
        return self.cells

    def _dates(self) -> Any:
        """Dates in the one order of day, month and year that suits every cell."""
        text = self.cells.where(self.filled).str.replace("[ ./,-]+", " ", regex=True)
        formats = (order + time for order in _DATE_ORDERS for time in ("", " %H:%M", " %H:%M:%S"))
        readings = (pd.to_datetime(text, format=form, errors="coerce") for form in formats)
        whole = [dates for dates in readings if dates.count() == self.filled.sum()]
        if not whole or not all(dates.equals(whole[0]) for dates in whole):
            raise PhotelmError(
                f"{self.where} holds dates such as {self._first(self.filled)}, whose order of day and month is not "
                "certain. Write them like 2024-01-31, or leave the column out with --ignore."
            )
        return whole[0]

    def _bare(self) -> Any:
        """The cells without a currency or percent sign that all of them share."""
        first = self.cells[self.filled].iloc[:1]
        for sign in "%$\u20ac\u00a3\u00a5":
            if first.str.contains(sign, regex=False).any():
                shared = (self.cells.str.contains(sign, regex=False) | ~self.filled).all()
                return self.cells.str.replace(_UNIT, "", regex=True) if shared else self.cells
        return self.cells

    def _mark(self, table_marks: set[str]) -> str:
        if len(self.marks) == 1:
            return self.marks[0]
        if len(table_marks) == 1:
            return next(iter(table_marks))
        doubtful = self.filled & self.cells.str.contains("[.,]" if table_marks else ",")
        if doubtful.any():
            raise PhotelmError(
                f"{self.where}: {self._first(doubtful)} may have a decimal mark or a thousands separator. "
                "Save the numbers with decimal points and no thousands separators."
            )
        return "."

    def _numbers(self, mark: str) -> Any:
        text = self._bare().where(self.filled)
        if text.str.contains(r"[^-+.\deE]" if mark == "." else r"[^-+\deE]").any():
            text = text.str.replace(f"[{',' if mark == '.' else '.'}{_GROUPING}]", "", regex=True)
            text = text.str.replace(",", ".").str.replace("\u2212", "-")
        numbers = text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        # A spreadsheet stores 5% as 0.05, and exports it as "5%".
        is_percent = self.cells[self.filled].iloc[:1].str.endswith("%").any()
        return pd.Series(numbers / 100 if is_percent else numbers, self.cells.index)

    def _first(self, chosen: Any) -> str:
        return f"{self.cells[chosen].iloc[0]!r} in line {self.cells[chosen].index[0]}"
