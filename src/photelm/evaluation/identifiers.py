"""Columns that name a sample instead of describing it.

Samples are often numbered class by class, and then the number gives the answer away. Such a column
is left out where that is certain, and asked about where it is in doubt and would change the score.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import find_name, folded, listed
from photelm.common.samples import is_table, spread_rows
from photelm.common.types import Array
from photelm.data import Dataset

_THINGS = (
    "row|line|record|entry|item|case|sample|specimen|patient|subject|participant|person|customer|user|animal"
    "|donor|trial|run|batch|session|plate|tube|frame|image|shot|scan|order|account|chart|ticket|observation|obs"
)
_NUMBER = "no|nr|num|number|code|key|index|idx|name"
_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|ids|uid|uuid|guid|pid|mrn|serial|accession|barcode|identifier)( .*)?|unnamed.*|column 1|#"
    rf"|({_THINGS}) ?(id|#|{_NUMBER})?"
)
_SHORT_NAME = re.compile(_NUMBER)  # "No" may number the rows, or be nitric oxide
_CLOCK_NAME = re.compile(r"(.* )?(datetime|clock|uptime|uhrzeit|unix|utc|m?jd)( .*)?|t( [mun]?s| sec| min| h)?")
_QUANTITY_NAME = re.compile(
    r"(.* )?(x|t|age|year|angle|dose|temperature|wavelength|frequency|voltage|power|position|distance"
    r"|length|depth|size|area|mass|weight|price|income|salary|count|counts|current|pressure|speed|energy"
    r"|intensity|concentration|reynolds|photons?|nm|um|mm|cm|kg|[kmg]?hz|deg|[mun][avw]|pp[mb]|rpm)( .*)?"
)
_LAST_PART = r"(?:[-_ ./#]+[A-Za-z]*[-_ ]?\d+|[-_ .]?(?<![A-Za-z])[A-Za-z])(?:\.[A-Za-z]{3,4})?$"  # _rep2, -3.tif, b
_NEARLY_ALL = 0.8  # of `_neighbor_agreement`
_LEAST_ROWS = 20  # with fewer, only a column's name says anything
_MANY_VALUES, _MANY_NAMES = 10, 20
_MOST_NUMBERINGS = 2  # more columns of distinct whole numbers than this are counts of something


def without_identifiers(dataset: Dataset, use: Sequence[str] = ()) -> Dataset:
    """The data without its identifier columns, with a note that names them.

    Args:
        dataset: Only a table, or an array of (samples, values), can hold identifiers.
        use: Columns that the user says are real inputs. An array's columns count from 1.

    Raises:
        PhotelmError: If a column may be an identifier, and tells the target.
    """
    samples = dataset.samples
    is_matrix = isinstance(samples, np.ndarray) and samples.ndim == 2 and samples.dtype.kind in "iuf"
    if not (is_table(samples) or is_matrix):
        return dataset
    names = [str(name) for name in (range(1, samples.shape[1] + 1) if is_matrix else samples.columns)]
    vouched = {find_name(name, names, dataset.name) for name in use}
    suspects = _suspects(samples, names)
    numberings = sum(_is_whole(cells) and _is_distinct(cells) for cells in suspects.values())
    left_out = []
    for number, cells in suspects.items():
        if number not in vouched and _is_identifier(names[number], cells, dataset, numberings):
            left_out.append(number)
    if not left_out:
        return dataset
    dropped = listed(repr(names[number]) for number in left_out)
    if len(left_out) == len(names):
        raise PhotelmError(
            f"{dataset.name} has no column to learn from: {dropped} only names the samples. "
            "If it is a measurement, say so with --use."
        )
    note = f"Left out, since it only names or numbers the rows: {dropped}. --use keeps a column."
    kept = samples.iloc[:, np.setdiff1d(np.arange(len(names)), left_out)]
    dataset = replace(dataset, samples=kept, notes=(*dataset.notes, note))
    for number in left_out:
        dataset = _grouped_by_stem(dataset, names[number], suspects[number])
    return dataset


def _grouped_by_stem(dataset: Dataset, name: str, cells: Any) -> Dataset:
    """Identifiers such as P003_rep1 and P003_rep2 name one thing. If that tells the target, its rows are a group."""
    if dataset.groups is not None or dataset.is_test is not None or cells.dtype.kind in "iufMm":
        return dataset
    stems = cells.astype(str).str.replace(_LAST_PART, "", regex=True)
    # A stem that merely names the class, as in sick_017, is no group.
    n_classes = len(np.unique(dataset.targets)) if dataset.resolve_task()[0] == "classification" else 1
    if not max(_MANY_VALUES, 3 * n_classes) <= stems.nunique() <= 0.8 * len(stems):
        return dataset
    if _neighbor_agreement(stems, dataset) < _NEARLY_ALL:
        return dataset
    note = f"Rows whose {name!r} differs only in its last part have like targets, and stay together as a group."
    return replace(dataset, groups=stems.to_numpy(str), notes=(*dataset.notes, note))


def _suspects(samples: Any, names: list[str]) -> dict[int, Any]:
    """The columns of text, dates or whole numbers that take many values, or with a telling name, by position."""
    import pandas as pd

    # A first look at a few rows keeps this quick for thousands of columns.
    rows = spread_rows(len(samples), 400)
    if is_table(samples):
        is_numeric = np.array([dtype.kind in "iuf" for dtype in samples.dtypes])
        numbers = samples.iloc[rows, is_numeric].to_numpy(float, na_value=np.nan)
    else:
        is_numeric, numbers = np.ones(samples.shape[1], bool), samples[rows].astype(float)
    numbers = np.sort(numbers, axis=0)
    is_whole = ~(numbers % 1 > 0).any(axis=0)
    n_values = 1 + np.sum(np.diff(numbers, axis=0) > 0, axis=0)
    is_suspect = ~is_numeric
    # Pixels are whole numbers too, but where there are that many, each would have to be distinct.
    is_suspect[is_numeric] = is_whole & (n_values > (2 if is_whole.sum() < 50 else 0.9 * len(rows)))
    is_suspect[is_numeric] |= _like_unix_time(np.fmin.reduce(numbers), np.fmax.reduce(numbers))
    is_suspect |= [bool(_IDENTIFIER_NAME.fullmatch(own) or _names_a_time(own)) for own in map(_words, names)]
    return {
        number: samples.iloc[:, number] if is_table(samples) else pd.Series(samples[:, number])
        for number in np.flatnonzero(is_suspect).tolist()
    }


def _is_identifier(name: str, cells: Any, dataset: Dataset, numberings: int) -> bool:
    """True if that is certain, and False if it is not one or does no harm. Doubt is an error."""
    words, is_distinct = _words(name), _is_distinct(cells)
    is_text = cells.dtype.kind not in "iufMm"
    is_named = bool(_IDENTIFIER_NAME.fullmatch(words) and not _QUANTITY_NAME.fullmatch(words))
    if cells.dtype.kind == "f" and (cells.dropna() != cells.dropna().round(4)).mean() > 0.5:
        is_named = False  # no identifier has so many decimals, but a drain current Id does
    if _SHORT_NAME.fullmatch(words):
        is_named = is_distinct and (is_text or (_is_whole(cells) and (_is_sorted(cells) or _are_dealt(cells))))
    if is_distinct and (_is_whole(cells) or is_text) and (is_named or (is_text and len(cells) >= _LEAST_ROWS)):
        return True
    least = _least_telling(words, cells, dataset, is_named, numberings)
    if least is None or len(cells) < _LEAST_ROWS:
        return False
    if _neighbor_agreement(cells, dataset) < least:
        return is_named and cells.nunique() >= _MANY_VALUES and (_is_whole(cells) or is_text)
    leave_out = f"leave it out with --ignore '{name}'" if is_table(dataset.samples) else "remove it from the array"
    if not is_distinct and is_table(dataset.samples):
        leave_out = f"keep its rows together with --group '{name}'"
    raise PhotelmError(
        f"the column {name!r} of {dataset.name} may be an identifier, and it gives the target away. "
        f"If it is one, {leave_out}. If it is a real input, say so with --use '{name}'."
    )


def _least_telling(words: str, cells: Any, dataset: Dataset, is_named: bool, numberings: int) -> float | None:
    """From which `_neighbor_agreement` on a column is asked about; None if it is plainly a measurement.

    A likely identifier is asked about if it tells anything. Times, and codes that many rows share,
    are often fair inputs, so they are asked about only if they nearly decide the target.
    """
    anything = 4 / math.sqrt(len(cells))
    has_many_values = cells.nunique() >= _MANY_VALUES
    if is_named:
        return anything if has_many_values else _NEARLY_ALL
    if cells.dtype.kind not in "iufMm":
        are_codes = all(re.search(r"\d", str(text)) for text in cells.dropna().unique() if text != "")
        return _NEARLY_ALL if cells.nunique() >= (_MANY_VALUES if are_codes else _MANY_NAMES) else None
    is_unix = cells.dtype.kind in "iuf" and _like_unix_time(cells.min(), cells.max())
    if cells.dtype.kind in "Mm" or _names_a_time(words) or (is_unix and not _QUANTITY_NAME.fullmatch(words)):
        # A regression on the time is fair, unless its target was set in a few steps, as in a dilution series.
        is_in_steps = (
            dataset.resolve_task()[0] == "classification" or len(np.unique(dataset.targets)) <= len(cells) / 10
        )
        return _NEARLY_ALL if is_in_steps and _runs_like_a_clock(cells) else None
    if _QUANTITY_NAME.fullmatch(words) or not _is_whole(cells) or dataset.samples.shape[1] == 1:
        return None
    if not _is_distinct(cells):
        return _NEARLY_ALL if _is_sorted(cells) and cells.nunique() >= _LEAST_ROWS else None
    if _is_sorted(cells) or _are_dealt(cells):
        return anything
    if numberings > _MOST_NUMBERINGS:
        return None
    return anything if words.isdecimal() else 0.9


def _words(name: str) -> str:
    return folded(re.sub(r"(?<=[a-z])(?=[A-Z])|[-.:()\[\]]", " ", name))


def _names_a_time(words: str) -> bool:
    from photelm.data.tables.time_columns import has_time_word

    return has_time_word(words) or bool(_CLOCK_NAME.fullmatch(words))


def _like_unix_time(least: Any, greatest: Any) -> Any:
    """Whether a column's values lie within a year of this century, in seconds or milliseconds since 1970."""
    unit = np.where(least > 1e11, 1000, 1)
    return (least > 1e9 * unit) & (greatest < 4e9 * unit) & (greatest - least < 3.2e7 * unit)


def _runs_like_a_clock(cells: Any) -> bool:
    """Unlike a measured duration, a clock runs one way, ticks evenly, or counts from a distant start."""
    if cells.dtype.kind in "Mm" or _is_sorted(cells) or _are_dealt(cells):
        return True
    return bool(cells.min() > min(1e8, 100 * (cells.max() - cells.min())))


def _is_whole(cells: Any) -> bool:
    return cells.dtype.kind in "iuf" and not (cells % 1 > 0).any()


def _is_sorted(cells: Any) -> bool:
    filled = cells.dropna()
    return bool(filled.is_monotonic_increasing or filled.is_monotonic_decreasing)


def _is_distinct(cells: Any) -> bool:
    """Whether nearly every filled cell has a value of its own."""
    filled = cells.dropna()
    filled = filled if cells.dtype.kind in "iufMm" else filled[filled != ""]
    return bool(len(filled) > len(cells) / 2 and filled.nunique() >= 0.95 * len(filled))


def _are_dealt(cells: Any) -> bool:
    """Whether the values keep apart more evenly than independent measurements would.

    For independent values, the smaller of two adjacent gaps over the larger has the mean
    2 ln 2 - 1 and the deviation 0.28, whatever their distribution (Oganesyan and Huse, 2007).
    """
    gaps = np.diff(np.sort(cells.dropna().to_numpy(float)))
    ratios = np.minimum(gaps[1:], gaps[:-1]) / np.maximum(np.maximum(gaps[1:], gaps[:-1]), 1e-300)
    return len(ratios) > 0 and bool(ratios.mean() > 2 * math.log(2) - 1 + 4 * 0.28 / math.sqrt(len(ratios)))


def _neighbor_agreement(cells: Any, dataset: Dataset) -> float:
    """How alike the targets of rows with equal or else adjacent values are: 0 by chance, 1 at most."""
    codes = cells.factorize(sort=True)[0]
    # Rows with equal values come in a random order, or a file sorted by class would agree everywhere.
    order = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    order = order[codes[order] >= 0]  # empty cells are not alike
    if len(order) < _LEAST_ROWS / 2:
        return 0.0
    first, second = order[:-1], order[1:]
    is_tied = codes[first] == codes[second]
    if is_tied.mean() > 0.05:
        first, second = first[is_tied], second[is_tied]
    targets: Array = dataset.targets.reshape(len(codes), -1)
    if dataset.resolve_task()[0] == "classification":
        shares = np.unique(targets, return_counts=True)[1] / len(targets)
        found, by_chance = np.mean(targets[first] != targets[second]), 1 - np.sum(shares**2)
    else:
        found = np.mean((targets[first].astype(float) - targets[second]) ** 2, axis=0) / 2
        by_chance = targets.var(axis=0)
    return float(np.max(1 - (found + 1e-300) / (by_chance + 1e-300)))
