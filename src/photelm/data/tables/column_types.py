"""Numbers and dates in columns of text."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.table_schema import ColumnFormat
from photelm.common.types import Array
from photelm.data.tables.dates import date_readings

_MISSING = ("", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "?", "-", "--", "\u2013", "\u2014", ".")
_MISSING_SPELLINGS = frozenset(
    "".join(letters) for word in _MISSING for letters in product(*zip(word, word.upper(), strict=True))
)
_GROUPING = " \u00a0\u202f'\u2019"
_SIGN, _EXPONENT = "[-+\u2212]?", r"([eE][-+]?\d+)?"
_PATTERNS = {
    # Fortran writes 1.5D+03. Without a mark, 3D-01 is a name.
    mark: rf"{_SIGN}\d*[{mark}]\d+[dD][-+]\d+|"
    rf"{_SIGN}(\d+([{mark}]\d*)?|[{mark}]\d+){_EXPONENT}|"
    rf"{_SIGN}[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+([{mark}]\d*)?"  # thousands never come with an exponent
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {mark: str.maketrans(f"{mark}\u2212dD", ".-ee", other + _GROUPING) for mark, other in (".,", ",.")}
_UNIT = "^[$\u20ac\u00a3\u00a5][ \u00a0]?|[ \u00a0\u202f]?[%$\u20ac\u00a3\u00a5]$"
# A number with more to it, as in 1.9 mW, 1.9 ± 0.1, 1.903(5), 1.9+0.6j, <0.5 or tensor(1.9), but not 1.2.3 or 2021.4-A.
_MEASUREMENT = (
    rf"([\w.]*[(\[]+ ?|[<>~≈≤≥] ?)?{_SIGN}(\d*[.,]\d+(?![.,]?\d|-[A-Z])|\d+ ?(?=±|\+/-)|\d+ (?=\D{{1,6}}$)).*"
)
_DATE = r"(\d{1,4}[./-]\d{1,2}[./-]|\d\d?[ .-]+[A-Za-z]{3,9}[ .,-]+|[A-Za-z]{3,9}[ -]\d\d?,?[ -])\d{2,4}([T ].*)?"
_FEW_VALUES = 20


def kind_of(cell: str) -> str:
    """What a cell's stripped text looks like: "number", "date" (or time), "word", or "" if it is missing."""
    if cell.lower() in _MISSING:
        return ""
    if not np.isnan(rough_number(cell)):
        return "number"
    return "date" if re.fullmatch(rf"{_DATE}|\d+:\d\d[\d:.,]*( ?[AP]M)?", cell) else "word"


def rough_number(cell: str) -> float:
    """A cell's value under the first decimal mark that fits, or NaN. It serves to compare rows only."""
    bare = re.sub(_UNIT, "", cell)
    for mark, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, bare):
            return max(-1e300, min(float(bare.translate(_TO_PLAIN[mark])), 1e300))
    return np.nan


@dataclass(eq=False)
class TextColumn:
    """One column of a text file, before its type is known.

    Attributes:
        cells: Its stripped text, as a Series indexed by line number.
    """

    cells: Any
    where: str

    @cached_property
    def filled(self) -> Any:
        """Which cells hold more than a word for "missing"."""
        return pd.Series(self._is_filled, self.cells.index)

    @cached_property
    def _is_filled(self) -> Array:
        """The same in NumPy. Columns of plain numbers avoid pandas, whose calls add up in a wide table."""
        texts = self.cells.array.to_numpy(object).tolist()
        return ~np.fromiter(map(_MISSING_SPELLINGS.__contains__, texts), bool, len(texts))

    @cached_property
    def fits(self) -> dict[str, Any]:
        """For each decimal mark, which cells read as a number."""
        return {mark: self._matches(pattern) for mark, pattern in _PATTERNS.items()}

    @cached_property
    def marks(self) -> list[str]:
        """The decimal marks with which every filled cell is a number."""
        if self._plain is None:
            return [mark for mark, fits in self.fits.items() if (fits | ~self.filled).all()]
        if not self._signs & set(".,"):
            return [".", ","]
        own, other = ".," if "." in self._signs else ",."
        could_group = all(map(re.compile(_PATTERNS[other]).fullmatch, self._bare))
        return [".", ","] if could_group else [own]

    @property
    def is_doubtful(self) -> bool:
        """Whether its points or commas could be decimal marks as well as thousands separators."""
        return len(self.marks) == 2 and bool(self._signs & set(".,"))

    def typed(
        self, table_marks: set[str], notes: list[str], trained: ColumnFormat | None = None
    ) -> tuple[Any, ColumnFormat]:
        """Floats, dates or the text as it is, and how that was read.

        Args:
            table_marks: The decimal marks that the rest of the table leaves no doubt about.
            trained: How the column was read in training, if it held numbers or dates there.
        """
        if self.marks:
            return self._numbers(self._mark(table_marks))
        numeric, is_odd = self._sorted_cells()
        if not is_odd.any():
            comma, point = (self._first(self.filled & ~self.fits[mark]) for mark in ".,")
            raise PhotelmError(f"{self.where} mixes decimal commas ({comma}) and points ({point}). Keep to one.")
        may_be_dates = not numeric.any() and (trained is None or trained.kind != "number")
        if may_be_dates and self._matches(_DATE).sum() > is_odd.sum() / 2 and (dates := self._dates(trained)):
            return dates
        if trained is not None:
            held = "dates" if trained.kind == "date" else "numbers"
            raise PhotelmError(
                f"{self.where} held {held} in training, and holds {self._first(is_odd)}. Correct or empty such cells."
            )
        # Categories can start with a number too, but they are few.
        with_text = self._matches(_MEASUREMENT) & is_odd
        if with_text.sum() > is_odd.sum() / 2 and self.cells[with_text].nunique() > _FEW_VALUES:
            raise PhotelmError(
                f"{self.where} holds numbers with other text, such as {self._first(with_text)}. Write one plain number "
                "in each cell: a unit belongs in the header, and an uncertainty or a part of a complex number in a "
                "column of its own. Or leave the column out with --ignore."
            )
        is_measured = self.cells[numeric].nunique() > _FEW_VALUES or self.cells[numeric].str.contains("[.,]").any()
        if is_measured and (slip := self.slip()):
            raise PhotelmError(f"{slip}. Correct or empty such cells, or leave the column out with --ignore.")
        if numeric.any():
            odd = listed(self.cells[is_odd].unique(), 3)
            notes.append(f"{self.where} holds numbers and also text ({odd}), so it is text.")
        return self.cells, ColumnFormat("text")

    def slip(self) -> str | None:
        """A sentence that names the first text in a column that holds mostly numbers."""
        if self.marks:
            return None
        numeric, is_odd = self._sorted_cells()
        has_slips = numeric.sum() >= is_odd.sum() > 0
        return f"{self.where} holds numbers, but also {self._first(is_odd)}" if has_slips else None

    def _sorted_cells(self) -> tuple[Any, Any]:
        """Which cells are numbers, and which hold something else."""
        numeric = self.fits["."] | self.fits[","]
        return numeric, self.filled & ~numeric

    @cached_property
    def _unit(self) -> str:
        """The currency or percent sign that all filled cells share, if there is one."""
        first = self.cells.array[int(self._is_filled.argmax())]
        for sign in "%$\u20ac\u00a3\u00a5":
            if sign in first and (self.cells.str.contains(sign, regex=False) | ~self.filled).all():
                return sign
        return ""

    @property
    def _bare(self) -> Array:
        """The filled cells without their unit. They are not kept, since Python's strings are large."""
        cells = self.cells.str.replace(_UNIT, "", regex=True) if self._unit else self.cells
        return np.asarray(cells.array.to_numpy(object)[self._is_filled])

    @cached_property
    def _signs(self) -> set[str]:
        """The bytes other than digits that occur in the bare cells."""
        rest = "".join(self._bare.tolist()).encode().translate(None, b"0123456789")
        return set(map(chr, np.flatnonzero(np.bincount(np.frombuffer(rest, np.uint8)))))

    @cached_property
    def _plain(self) -> Array | None:
        """The filled cells as floats, if their one kind of mark can be a decimal mark. This is the quick way."""
        if not self._signs <= set("+-eE.,") or self._signs >= set(".,"):
            return None
        cells = [cell.replace(",", ".") for cell in self._bare] if "," in self._signs else self._bare
        try:
            return np.array(cells, float)
        except ValueError:
            return None

    def _matches(self, pattern: str) -> Any:
        """Which cells are filled and match. Each distinct text is tried once."""
        codes, distinct = self._distinct
        match = re.compile(pattern).fullmatch
        found = np.zeros(len(self.cells), bool)
        found[self._is_filled] = np.array([bool(match(text)) for text in distinct], bool)[codes]
        return pd.Series(found, self.cells.index)

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        codes, distinct = pd.factorize(self._bare)
        return codes, distinct

    def _dates(self, trained: ColumnFormat | None) -> tuple[Any, ColumnFormat] | None:
        """Dates in the training file's order of day, month and year, or in the one that suits every cell."""
        readings = date_readings(self.cells[self.filled])
        if not readings:
            years = self._matches(r".*\d{4}.*")  # without one, 1.2.30 may as well be a version
            if years.sum() <= self.filled.sum() / 2:
                return None
            odd = self.filled & ~self._matches(_DATE)
            example = f", such as {self._first(odd)}" if odd.any() else ""
            raise PhotelmError(f"{self.where} holds dates, and some are no dates{example}. Write them like 2024-01-31.")
        if trained and trained.date_order in readings:
            readings = {trained.date_order: readings[trained.date_order]}
        (order, dates), *others = readings.items()
        if not all(dates.equals(other) for _, other in others):
            raise PhotelmError(
                f"{self.where} holds dates such as {self._first(self.filled)}, whose order of day and month is not "
                "certain. Write them like 2024-01-31, or leave the column out with --ignore."
            )
        return dates.reindex(self.cells.index), ColumnFormat("date", date_order=None if others else order)

    def _mark(self, table_marks: set[str]) -> str:
        if not self.is_doubtful:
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

    def _numbers(self, mark: str) -> tuple[Any, ColumnFormat]:
        found = self._plain
        if found is None or self._signs & (set(".,") - {mark}):
            found = np.array([cell.translate(_TO_PLAIN[mark]) for cell in self._bare], float)
        numbers = np.full(len(self.cells), np.nan)
        # A spreadsheet stores 5% as 0.05, and exports it as "5%".
        numbers[self._is_filled] = found / 100 if self._unit == "%" else found
        shown_mark = mark if self._signs & set(".,") else None
        return pd.Series(numbers, self.cells.index), ColumnFormat("number", shown_mark, self._unit == "%")

    def _first(self, chosen: Any) -> str:
        return f"{self.cells[chosen].iloc[0]!r} in line {self.cells[chosen].index[0]}"
