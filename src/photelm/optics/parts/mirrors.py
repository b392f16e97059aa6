"""A binary mirror array: how much light it diffracts, and the codes that turn values into mirrors on and off."""

import math
from typing import Literal

import numpy as np
from array_api_compat import array_namespace

from photelm.common.types import Array, Shape

Code = Literal["auto", "threshold", "thermometer", "dither", "lee"]
LEE_PERIOD = 4
"""Mirrors per fringe of a Lee hologram, unless the SLM has a `carrier_period`."""
_LEE_ROWS = 4  # each shifts the fringes by another share of a mirror, which gives this many times the phase steps
_DITHER_SIDE = 16
# The correlation of distances at which a code is good enough. Drawings lose little to one threshold.
_ENOUGH: dict[Code, float] = {"threshold": 0.95, "thermometer": 0.99}
_PAIRS = 256


def blazed_order(pitch: float, tilt: float, wavelength: float) -> float:
    """The grating equation along either side of a mirror: the order, seldom a whole one, where its envelope peaks."""
    return pitch * math.sin(2 * tilt) / math.sqrt(2) / wavelength


def blaze_efficiency(pitch: float, tilt: float, fill_factor: float, wavelength: float) -> float:
    """The power in the brightest diffraction order, over that at a wavelength for which the array is blazed.

    The mirrors turn about their diagonals, and are lit at twice their tilt, so that they reflect along the normal.
    The orders stand where the grating puts them, under the envelope of a single mirror.

    Args:
        pitch: Of the mirrors, in m.
        tilt: Of a mirror that is on, in rad.
        wavelength: In m.
    """
    order = blazed_order(pitch, tilt, wavelength)
    amplitude_per_side = np.sinc(math.sqrt(fill_factor) * (order - round(order)))
    return float(amplitude_per_side**4)


def lee_hologram(phase: Array, amplitude: Array | float) -> Array:
    """Which mirrors are on, so that the fringes' first order is amplitude exp(i phase) / pi (Lee's method).

    Args:
        phase: In rad, with the carrier's, in any shape.
        amplitude: From 0 to 1. Fringes that cover a share q of their period diffract sin(pi q) / pi.
    """
    xp = array_namespace(phase)
    is_on: Array = xp.cos(phase) > (1 - amplitude**2) ** 0.5 + 1e-6
    return is_on


def lee_shifts(period: int) -> Array:
    """(rows, 1) the phase in rad that each of some neighboring rows adds to the fringes.

    Args:
        period: Mirrors per fringe.
    """
    steps = np.arange(_LEE_ROWS) - (_LEE_ROWS - 1) / 2
    return np.asarray(2 * np.pi * steps[:, None] / (_LEE_ROWS * period), np.float32)


def threshold_table(code: Code, subcells: Shape, thresholds: tuple[float, ...]) -> Array:
    """(rows, columns) the value above which each subcell is on. The table repeats over the array.

    Args:
        code: Any but "lee". Without training data, "auto" is a thermometer code.
        subcells: (rows, columns) into which a cell is divided.
        thresholds: The code's own; if there are none, they are evenly spaced.
    """
    if code == "dither":
        order = np.zeros((1, 1))
        while len(order) < _DITHER_SIDE:  # Bayer's matrix, in which near neighbors differ most
            order = np.block([[4 * order, 4 * order + 2], [4 * order + 3, 4 * order + 1]])
        return np.asarray((order + 0.5) / order.size, np.float32)
    shape = (1, 1) if code == "threshold" else subcells
    even = (np.arange(math.prod(shape)) + 0.5) / math.prod(shape)
    return np.asarray(thresholds or even, np.float32).reshape(shape)


def fit_thresholds(patterns: Array, count: int) -> tuple[float, ...]:
    """The thresholds that round the values with the least squared error (Lloyd's algorithm).

    Args:
        patterns: Training values from 0 to 1, in any shape.
    """
    weights, edges = np.histogram(patterns, 1024, (0, 1))
    values = (edges[1:] + edges[:-1]) / 2
    levels = np.linspace(float(patterns.min()), float(patterns.max()), count + 1)
    for _ in range(50):
        level_of = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
        totals = np.bincount(level_of, weights, count + 1)
        sums = np.bincount(level_of, weights * values, count + 1)
        levels = np.sort(np.where(totals > 0, sums / np.maximum(totals, 1), levels))
    return tuple(((levels[1:] + levels[:-1]) / 2).round(3).tolist())


def choose_code(patterns: Array, code: Code, subcells: Shape) -> tuple[Code, tuple[float, ...]]:
    """A code and its thresholds. No label is needed: a good code keeps the distances between samples.

    Args:
        patterns: (samples, rows, columns) training patterns, from 0 to 1 or complex.
        code: If it is "auto", the simplest that keeps the distances is taken, or else "dither".
        subcells: (rows, columns) into which a cell is divided.
    """
    if code == "auto" and np.iscomplexobj(patterns):
        return "lee", ()
    patterns = np.abs(patterns[:_PAIRS])
    candidates: dict[Code, tuple[float, ...]] = {
        "threshold": (round(float(patterns.mean()), 3),),  # lower than halfway, it keeps thin strokes whole
        "thermometer": fit_thresholds(patterns, math.prod(subcells)),
        "dither": (),
    }
    if code != "auto":
        return code, candidates.get(code, ())
    for simple, enough in _ENOUGH.items():
        if _faithfulness(patterns, threshold_table(simple, subcells, candidates[simple]), subcells) >= enough:
            return simple, candidates[simple]
    return "dither", ()


def switched(patterns: Array, table: Array, subcells: Shape) -> Array:
    """(samples, rows, columns) which subcells are on.

    Args:
        patterns: (samples, *cells) from 0 to 1.
        table: From `threshold_table`.
        subcells: (rows, columns) into which a cell is divided.
    """
    fine = patterns.repeat(subcells[0], axis=1).repeat(subcells[1], axis=2)
    rows, columns = (np.arange(count) % period for count, period in zip(fine.shape[1:], table.shape, strict=True))
    return np.asarray(fine > table[np.ix_(rows, columns)])


def _faithfulness(patterns: Array, table: Array, subcells: Shape) -> float:
    """The correlation, over pairs of samples, between their summed differences and the mirrors that differ."""
    is_on = switched(patterns, table, subcells)
    wanted = np.abs(patterns - np.roll(patterns, 1, axis=0)).sum(axis=(1, 2))
    shown = (is_on != np.roll(is_on, 1, axis=0)).sum(axis=(1, 2))
    if not np.ptp(wanted) or not np.ptp(shown):
        return 0.0
    return float(np.corrcoef(wanted, shown)[0, 1])
