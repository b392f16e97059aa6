"""Columns that name a sample instead of describing it.

Samples are often numbered class by class, and then the number gives the answer away. Such a column
is left out where that is certain, and asked about where it is in doubt and would change the score.
"""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import find_name, is_unit, listed
from photelm.common.samples import is_table, spread_rows
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.clock_names import time_part, words_of

_NUMBER_WORDS = ("no", "nr", "num", "number", "index", "idx", "key")
_IDENTIFIER_NAME = re.compile(
    r"(.* )?(id|ids|u?uid|guid|pid|mrn|serial|accession|barcode|identifier)( .*)?|unnamed.*|column 1|#"
    r"|(row|sample|specimen|patient|subject|participant|person|animal|donor|trial|run|batch|session|frame|shot|obs)"
    rf" ?(id|#|name|code|{'|'.join(_NUMBER_WORDS)})?"
)
_LAST_PART = r"(?:[-_ ./#]+[A-Za-z]*[-_ ]?\d+|[-_ .]?(?<![A-Za-z])[A-Za-z])(?:\.[A-Za-z]{3,4})?$"  # _rep2, -3.tif, b
_NEARLY_ALL = 0.8  # of `_agreement`
_LEAST_ROWS = 20  # with fewer, only a column's name says anything
_MANY_VALUES = 10


def without_identifiers(dataset: Dataset) -> Dataset:
    """The data without its identifier columns. Only a table, or an array of (samples, values), can hold any.

    Raises:
        PhotelmError: If a column may be an identifier and tells the target, or is the target itself.
    """
    samples = dataset.samples
    is_matrix = isinstance(samples, np.ndarray) and samples.ndim == 2 and samples.dtype.kind in "iuf"
    if not (is_table(samples) or is_matrix):
        return dataset
    names = [str(name) for name in (range(1, samples.shape[1] + 1) if is_matrix else samples.columns)]
    vouched = {number for number, name in enumerate(names) if name in dataset.real_inputs}
    vouched |= {find_name(name, names, dataset.name) for name in set(dataset.real_inputs) - set(names)}
    suspects = {number: cells for number, cells in _suspects(dataset, names).items() if number not in vouched}
    left_out = [number for number, cells in suspects.items() if _is_identifier(names[number], cells, dataset)]
    if not left_out:
        return dataset
    dropped = listed(repr(names[number]) for number in left_out)
    if len(left_out) == len(names):
        raise PhotelmError(
            f"{dataset.name} has no column to learn from: {dropped} only names the samples. "
            "If it is a measurement, say so with --use."
        )
    kept = samples.iloc[:, np.setdiff1d(np.arange(len(names)), left_out)]
    phrase = f"{dropped}, which only names or numbers the rows (--use keeps a column)"
    dataset = replace(dataset, samples=kept, set_aside=(*dataset.set_aside, phrase))
    for number in left_out:
        dataset = _grouped_by_stem(dataset, names[number], suspects[number])
    return dataset


def are_dealt(values: Array) -> bool:
    """Whether values keep apart more evenly than independent measurements would.

    For independent values, the smaller of two adjacent gaps over the larger has the mean
    2 ln 2 - 1 and the deviation 0.28, whatever their distribution (Oganesyan and Huse, 2007).
    """
    distinct = np.unique(values)
    if 0.9 * len(values) < len(distinct) < len(values) and not (distinct % 1).any():
        # Counts that lie so close that some coincide have even gaps only through their rounding. This undoes it.
        distinct = np.sort(values + np.random.default_rng(0).random(len(values)))
    gaps = np.diff(distinct)
    ratios = np.minimum(gaps[1:], gaps[:-1]) / np.maximum(gaps[1:], gaps[:-1])
    return len(ratios) > 0 and bool(ratios.mean() > 2 * math.log(2) - 1 + 4 * 0.28 / math.sqrt(len(ratios)))


def _suspects(dataset: Dataset, names: list[str]) -> dict[int, Any]:
    """The columns that are worth a close look, by position. A glance at some rows keeps this quick for thousands."""
    import pandas as pd

    table = pd.DataFrame(dataset.samples, copy=False)
    rows = spread_rows(len(table), 400)
    is_numeric = np.array([dtype.kind in "iuf" for dtype in table.dtypes])
    numbers = table.iloc[rows, is_numeric].to_numpy(float, na_value=np.nan)
    targets = dataset.targets[rows].reshape(len(rows), -1)
    is_target = (numbers == targets[:, :1]).all(axis=0) if targets.dtype.kind != "U" else False
    numbers = np.sort(numbers, axis=0)
    is_whole = ~(numbers % 1 > 0).any(axis=0)
    n_values = 1 + np.sum(np.diff(numbers, axis=0) > 0, axis=0)
    # Pixels and sums of counts are whole numbers too. Where there are many such columns, a numbering must stand out.
    is_odd = is_whole & (n_values > 2)
    if is_odd.sum() > _MANY_VALUES:
        is_odd[is_odd] = [are_dealt(own) and len(np.unique(own)) > 0.9 * len(own) for own in numbers.T[is_odd]]
    is_suspect = ~is_numeric
    is_suspect[is_numeric] = is_odd | is_target | _counts_from_afar(np.fmin.reduce(numbers), np.fmax.reduce(numbers))
    is_suspect |= [_is_named(name) or time_part(name) is not None for name in names]
    return {number: table.iloc[:, number] for number in np.flatnonzero(is_suspect).tolist()}


def _is_identifier(name: str, cells: Any, dataset: Dataset) -> bool:
    """True if that is certain, and False if it is not one or does no harm. Doubt is an error."""
    filled = cells.dropna()
    is_text = cells.dtype.kind not in "iufMm"
    filled = filled[filled != ""] if is_text else filled
    is_distinct = len(filled) > len(cells) / 2 and filled.nunique() >= 0.95 * len(filled)
    is_whole = cells.dtype.kind in "iuf" and not (filled % 1).any()
    # No identifier has many decimals, but a drain current Id does.
    is_named = _is_named(name) and (cells.dtype.kind != "f" or (filled == filled.round(4)).mean() > 0.5)
    counts_rows = is_whole and is_distinct and any(word in _NUMBER_WORDS for word in words_of(name)[-1:])
    if is_distinct and (is_whole or is_text) and (is_named or (is_text and len(cells) >= _LEAST_ROWS)):
        return True
    if counts_rows and (filled.is_monotonic_increasing or are_dealt(filled.to_numpy(float))):
        return True  # where "NO" is nitric oxide, it does neither
    leave_out = f"leave it out with --ignore '{name}'" if is_table(dataset.samples) else "remove it from the array"
    if dataset.samples.shape[1] > 1 and not dataset.image_shape and _equals_target(cells, dataset.targets):
        raise PhotelmError(
            f"the column {name!r} of {dataset.name} equals the target. Keep it with --use, or {leave_out}."
        )
    if len(filled) < _LEAST_ROWS:
        return False
    least = _least_telling(name, filled, dataset, is_named, is_distinct)
    if least is None or _agreement(cells, dataset) < least:
        return is_named and filled.nunique() >= _MANY_VALUES and (is_whole or is_text)
    if not is_distinct and is_table(dataset.samples):
        leave_out = f"keep its rows together with --group '{name}'"
    raise PhotelmError(
        f"the column {name!r} of {dataset.name} may be an identifier, and it gives the target away. "
        f"If it is one, {leave_out}. If it is a real input, say so with --use '{name}'."
    )


def _least_telling(name: str, cells: Any, dataset: Dataset, is_named: bool, is_distinct: bool) -> float | None:
    """From which `_agreement` on a column is asked about; None if it is plainly a measurement.

    A likely identifier is asked about if it tells anything. Times, and codes that many rows share,
    are often fair inputs, so they are asked about only if they nearly decide the target.
    """
    anything, n_values = 4 / math.sqrt(len(cells)), cells.nunique()
    if is_named:
        return anything if n_values >= _MANY_VALUES else _NEARLY_ALL
    if cells.dtype.kind not in "iufMm":
        if all(re.search(r"\d", str(text)) for text in cells.unique()):  # codes such as P017
            return _NEARLY_ALL if n_values >= _MANY_VALUES else None
        # A category may explain much of a target. But if it fixes it, the target belongs to the group and not the row.
        return (0.999 if _is_continuous(dataset) else _NEARLY_ALL) if n_values >= 2 * _MANY_VALUES else None
    values = cells.astype("int64" if cells.dtype.kind in "Mm" else float).to_numpy(float)
    is_sorted = cells.is_monotonic_increasing or cells.is_monotonic_decreasing
    is_timed = cells.dtype.kind in "Mm" or time_part(name) is not None
    if is_timed or (_counts_from_afar(values.min(), values.max()) and not _has_unit(name)):
        # Unlike a measured duration, a clock runs one way, ticks evenly, or counts from a distant start.
        is_clock = (
            is_sorted or are_dealt(values) or values.min() > (min(1e8, 100 * np.ptp(values)) if is_timed else 1e9)
        )
        return _NEARLY_ALL if is_clock and n_values >= _MANY_VALUES and not _is_continuous(dataset) else None
    if _has_unit(name) or (values % 1).any() or dataset.samples.shape[1] == 1:
        return None
    if not is_distinct:
        counts = cells.value_counts()  # plates or batches are about equally full, where a measurement thins out
        is_numbered = is_sorted or (counts.median() > 1 and counts.std() < 0.3 * counts.mean())
        return _NEARLY_ALL if is_numbered and n_values >= _LEAST_ROWS and not _is_continuous(dataset) else None
    if _is_continuous(dataset):
        # A trend is a real input. Only a file that was sorted by a measured target and then numbered gives that away.
        along = dataset.targets.reshape(len(dataset.targets), -1)[:, 0]
        steps = np.diff(along[np.argsort(values)]) if len(along) == len(values) else np.array([1, -1])
        was_sorted = ((steps >= 0).all() or (steps <= 0).all()) and not are_dealt(along)
        return anything if was_sorted and np.median(np.diff(np.sort(values))) <= 3 else None
    if is_sorted or are_dealt(values):
        return anything
    # Numbers that are drawn at random fill their range evenly, where a measurement thins out.
    is_flat = (
        np.abs((np.sort(values) - values.min()) / np.ptp(values) - np.linspace(0, 1, len(values))).max() < anything / 2
    )
    return 0.9 if is_flat else None


def _is_continuous(dataset: Dataset) -> bool:
    """Whether the target is neither a class nor set in a few steps, as in a dilution series."""
    return dataset.resolve_task()[0] != "classification" and len(np.unique(dataset.targets)) > len(dataset.targets) / 10


def _is_named(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(" ".join(words_of(name)))) and not _has_unit(name)


def _has_unit(name: str) -> bool:
    *front, last = re.split(r"[ _/(\[]", name.rstrip(")]"))
    return bool(front) and is_unit(last)


def _equals_target(cells: Any, targets: Array) -> bool:
    is_text = targets.dtype.kind == "U"
    own = cells.astype(str).to_numpy(object) if is_text else cells.to_numpy(object, na_value=None)
    return any((own == column.astype(object)).all() for column in targets.reshape(len(own), -1).T[:10])


def _counts_from_afar(least: Any, greatest: Any) -> Any:
    """Whether a column's values lie close together and far from 0, as seconds since 1970 or days since 1900 do."""
    is_far = least > np.maximum(1e4, 30 * (greatest - least))
    return is_far & (np.sum(is_far) <= 3)  # more such columns are sums of counts


def _grouped_by_stem(dataset: Dataset, name: str, cells: Any) -> Dataset:
    """Identifiers such as P003_rep1 and P003_rep2 name one thing. If that tells the target, its rows are a group."""
    if dataset.groups is not None or dataset.is_test is not None or cells.dtype.kind in "iufMm":
        return dataset
    stems = cells.astype(str).str.replace(_LAST_PART, "", regex=True)
    # A stem that merely names the class, as in sick_017, is no group.
    n_classes = len(np.unique(dataset.targets)) if dataset.resolve_task()[0] == "classification" else 1
    are_things = max(_MANY_VALUES, 3 * n_classes) <= stems.nunique() <= 0.8 * len(stems)
    if not are_things or _agreement(stems, dataset) < _NEARLY_ALL:
        return dataset
    role = f"rows whose {name!r} differs only in its last part are a group"
    return replace(dataset, groups=stems.to_numpy(str), roles=(*dataset.roles, role))


def _agreement(cells: Any, dataset: Dataset) -> float:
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
