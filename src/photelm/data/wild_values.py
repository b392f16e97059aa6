"""Missing-value codes and wild values in a series or among targets. A single one would set the errors' scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array

Outliers = Literal["fill", "keep"]

# What loggers and archives write for "no value": nines such as -999 and 99.99, and the ends of integer types.
_NINES = [(10**digits - 1) / 10**decimals for digits in range(2, 10) for decimals in range(digits - 1)]
_CODES = np.array([*_NINES, 999.25, 32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1])
_HUGE = 1e20  # NetCDF's fill value and an instrument's overflow lie beyond
_WINDOW = 11  # steps of the running median, which follows a shift in level but no burst of up to five steps
_RARE = 0.02  # spikes that are more common are the signal
_APART = 5  # a wild value strays so many times as far as any other
_FEW_LEVELS = 20
_DISPROPORTION = 30  # a wild target lies beyond the others by so many times their range


@dataclass(frozen=True, eq=False)
class Tamed:
    """A series without its codes and wild values.

    Attributes:
        values: (steps, columns).
        filled: The steps at which some value is interpolated.
        kept: The steps at which a wild value remains.
        notes: They name each place, but no measured value.
    """

    values: Array
    filled: list[int]
    kept: list[int]
    notes: list[str]


def tamed(values: Array, columns: Sequence[str], places: tuple[str, Array], outliers: Outliers | None) -> Tamed:
    """Interpolate over gaps and missing-value codes. Other wild values may be real, so the user must say what they are.

    Args:
        values: (steps, columns) in time order.
        places: What a row is called, such as "line", and (steps,) each step's number there.
        outliers: "fill" interpolates over wild values too, and "keep" fills only the gaps.
    """
    if outliers not in (None, *get_args(Outliers)):
        raise PhotelmError(f"outliers can be 'fill' or 'keep', not {outliers!r}.")
    values, notes = values.copy(), []
    is_filled, is_kept = np.zeros((2, len(values)), bool)

    def where(chosen: Array) -> str:
        return f"{places[0]} {listed(np.sort(places[1][chosen]), 5)}"

    for name, column in zip(columns, values.T, strict=True):
        is_empty, is_code, is_wild = ~np.isfinite(column), np.zeros(len(column), bool), np.zeros(len(column), bool)
        is_code[~is_empty], is_wild[~is_empty] = find_wild(column[~is_empty])
        if is_empty.any():
            notes.append(f"{name!r} is empty in {where(is_empty)}. Such steps are interpolated, and not scored.")
        if is_wild.any() and outliers is None:
            raise PhotelmError(
                f"{name!r} has values far from all others: {_shown(column[is_wild])} in {where(is_wild)}. Give "
                "--outliers fill if they are faults or stand for missing values, or --outliers keep if they are real."
            )
        fate = "kept, and can dominate the errors" if outliers == "keep" else "interpolated, and not scored"
        if is_code.any():
            codes = _shown(column[is_code])
            notes.append(f"{name!r} has the missing-value code {codes} in {where(is_code)}. Such steps are {fate}.")
        if is_wild.any():
            notes.append(f"{name!r} has a wild value in {where(is_wild)}. Such steps are {fate}.")
        is_missing = is_empty if outliers == "keep" else is_empty | is_code | is_wild
        column[:] = _interpolated(column, is_missing)
        is_filled |= is_missing
        is_kept |= (is_code | is_wild) & ~is_missing
    return Tamed(values, np.flatnonzero(is_filled).tolist(), np.flatnonzero(is_kept).tolist(), notes)


def find_wild(column: Array) -> tuple[Array, Array]:
    """Which steps hold a missing-value code for certain, and which others a wild value. Each is (steps,).

    Args:
        column: (steps,) one channel in time order.
    """
    is_code = _far_outside(column, _like_codes(column))
    is_wild = np.zeros(len(column), bool)
    # An unknown code, such as 0 among air pressures, shows as one extreme value that recurs.
    known = column[~is_code]
    if len(np.unique(known)) > _FEW_LEVELS:
        for extreme in (known.min(), known.max()):
            if 1 < np.sum(known == extreme) < len(known) / 2:
                is_wild[~is_code] |= _far_outside(known, known == extreme)
    is_wild |= _spikes(_interpolated(column, is_code | is_wild))
    return is_code, is_wild & ~is_code


def wild_targets(column: Array) -> Array:
    """(samples,) which values in no order are codes, a spreadsheet's total, or out of all proportion.

    Args:
        column: (samples,) one target of a regression.
    """
    is_total = np.isclose(column, column.sum() - column, rtol=1e-3, atol=0)
    is_total[:-1] = False  # a total stands in the last row
    is_wild = _far_outside(column, _like_codes(column) | is_total, 3)
    if len(np.unique(column)) > _FEW_LEVELS:
        is_wild |= _beyond_a_leap(column) | _beyond_a_leap(-column)
        is_least = column == column.min()
        if column.min() < 0 and is_least.sum() > 1:  # a code of the archive's own, such as -200
            is_wild |= _far_outside(column, is_least, 0.5)
    return is_wild


def _beyond_a_leap(column: Array) -> Array:
    """The few greatest values, if a gap parts them from the rest. A heavy tail thins out more gradually than that."""
    ranked, few = np.sort(column), max(1, int(_RARE * len(column)))
    below, above = ranked[-few - 1 : -1], ranked[-few:]
    widths = below - ranked[few]
    is_leap = (above - below > _DISPROPORTION * widths) & (widths > 0)
    return np.asarray(column > below[is_leap].min(initial=np.inf))


def _like_codes(column: Array) -> Array:
    sizes = np.abs(column)
    # In single precision, 99.99 is stored inexactly.
    like_code: Array = np.isin(sizes.clip(max=_HUGE).astype(np.float32), _CODES.astype(np.float32))
    if np.median(sizes) < _HUGE / 1e6 and not ((sizes > _HUGE / 1e6) & (sizes < 0.99 * _HUGE)).any():
        like_code |= sizes >= 0.99 * _HUGE
    return like_code


def _far_outside(column: Array, suspects: Array, widths: float = 1) -> Array:
    """Which suspects lie beyond the range of the other values by more than so many of its widths."""
    others = column[~suspects]
    if not others.size or not (margin := widths * np.ptp(others)):
        return np.zeros(len(column), bool)
    return np.asarray((column < others.min() - margin) | (column > others.max() + margin))


def _spikes(column: Array) -> Array:
    """The few steps that stray from their neighbors much farther than any other step does."""
    from scipy.ndimage import median_filter

    is_spike = np.zeros(len(column), bool)
    if len(column) < 2 * _WINDOW:
        return is_spike
    smooth = median_filter(column, _WINDOW, mode="mirror")
    strays = np.abs(column - smooth)
    ranked = np.argsort(-strays)[: max(5, int(_RARE * len(column))) + 1]
    # A heavy tail thins out gradually, so it takes a gap between one rank and the next to make a value wild.
    usual = np.maximum(strays[ranked[1:]], np.abs(np.diff(smooth)).max())
    gaps = np.flatnonzero((strays[ranked[:-1]] > _APART * usual) & (usual > 0))
    if len(gaps):
        is_spike[ranked[: gaps[-1] + 1]] = True
    return is_spike


def _interpolated(column: Array, is_missing: Array) -> Array:
    steps = np.arange(len(column))
    return np.asarray(np.interp(steps, steps[~is_missing], column[~is_missing]))


def _shown(values: Array) -> str:
    return listed((f"{value:g}" for value in np.unique(values)), 3)
