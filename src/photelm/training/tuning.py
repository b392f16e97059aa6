"""Choose how a reservoir sees a series, and set its knobs."""

from collections.abc import Sequence

import numpy as np

from photelm.common.types import Array, Progress
from photelm.encoding.base import to_unit_range
from photelm.model.reservoirs import Dynamics, Knobs
from photelm.model.series_view import Kind, View
from photelm.readout.fitted import HeldOut
from photelm.training.in_time import hold_out

CANDIDATES = 12
_VIEW_CANDIDATES, _VIEW_STEPS = 6, 1000
_CLEARLY_BETTER = 0.8  # in squared error
_HEADROOM = 0.1  # of the training range, on each side


def padded_range(values: Array) -> tuple[Array, Array]:
    """Each column's least and greatest value, with some headroom.

    Args:
        values: (steps, columns).
    """
    margin = _HEADROOM * np.ptp(values, axis=0)
    return values.min(axis=0) - margin, values.max(axis=0) + margin


def held_out_errors(view: View, series: Array, targets: Array, horizon: int, answers: Array) -> Array:
    """(rows,) squared errors of the last forecasts, over the targets' variance: alike for all views.

    Args:
        view: What the readout was asked.
        series: (steps, channels) inputs.
        targets: (steps, outputs) at the same steps.
        horizon: How many steps ahead they are forecast.
        answers: (rows, outputs) of the readout, for the last targets.
    """
    base, unit = view.base_and_unit(series[: len(series) - horizon][-len(answers) :])
    variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(axis=0), 1)
    return np.asarray(np.mean((base + unit * answers - targets[-len(answers) :]) ** 2 / variance, axis=1))


def fit_view(kind: Kind, series: Array, targets: Array, horizon: int) -> View:
    """A view whose anchor is a target's own last value if that is an input, and otherwise a straight line.

    Args:
        kind: See `View`.
        series: (steps, channels) training inputs.
        targets: (steps, outputs) at the same steps.
        horizon: How many steps ahead they are forecast.
    """
    known, later = series[: len(series) - horizon], targets[horizon:]
    spread = np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), np.inf)
    standard = (known - known.mean(axis=0)) / spread
    slope = np.linalg.lstsq(standard, later - later.mean(axis=0), rcond=1e-6)[0] / spread[:, None]
    offset = later.mean(axis=0) - known.mean(axis=0) @ slope
    for output, target in enumerate(targets.T):
        same = np.flatnonzero((series == target[:, None]).all(axis=0))
        if len(same):
            slope[:, output] = np.arange(series.shape[1]) == same[0]
            offset[output] = 0
    keeps_sign = (series > 0).all(axis=0) | (series < 0).all(axis=0)
    return View(kind, slope, offset, np.abs(series).min(axis=0) * keeps_sign)


def choose_view(reservoir: Dynamics, series: Array, targets: Array, horizon: int, washout: int) -> View:
    """Changes serve at any level, so another view is taken only if it is clearly better on the latest steps.

    Args:
        reservoir: It is tried at a few settings of its knobs.
        series: (steps, channels) training inputs.
        targets: (steps, outputs) at the same steps.
        horizon: How many steps ahead they are forecast.
        washout: The first steps, which only fill the memory.
    """
    from scipy.stats import qmc

    lows, highs = np.log(list(reservoir.SPANS.values())).T
    points = lows + (highs - lows) * qmc.Halton(len(lows), rng=reservoir.seed).random(_VIEW_CANDIDATES)
    latest = slice(-(washout + horizon + _VIEW_STEPS), None)
    recent, goal = series[latest], targets[latest]
    # Range and anchor are fitted without the validation steps, to show what happens beyond them.
    unseen = (len(recent) - washout - horizon) // 5
    kinds: tuple[Kind, ...] = ("change", "growth", "level")
    best, least = kinds[0], np.inf
    for kind in kinds:
        view = fit_view(kind, series[:-unseen], targets[:-unseen], horizon)
        if kind == "growth" and not (view.persists and view.floor.any()):
            continue
        inputs = to_unit_range(view.shown(recent), *padded_range(view.shown(series[:-unseen])[1:]))
        tried = _validate_knobs(reservoir, points, inputs, view.asked(recent, goal, horizon), washout)
        loss = min(held_out_errors(view, recent, goal, horizon, held.answers).mean() for held in tried)
        # Only changes from a target's own last value are sure to serve at any level.
        if loss < (_CLEARLY_BETTER if view.persists else 1) * least:
            best, least = kind, loss
    return fit_view(best, series, targets, horizon)


def tune_knobs(reservoir: Dynamics, inputs: Array, asked: Array, washout: int, progress: Progress) -> Knobs:
    """Candidates spread over each knob's range, then twice more around the best so far.

    Args:
        reservoir: What is tuned.
        inputs: (steps, channels) in [0, 1].
        asked: (steps or fewer, outputs) what the readout should answer at each step.
        washout: The first steps, which only fill the memory.
        progress: Told of each round.
    """
    from scipy.stats import qmc

    lows, highs = np.log(list(reservoir.SPANS.values())).T
    sampler = qmc.Halton(len(lows), rng=reservoir.seed)
    best, least = (lows + highs) / 2, np.inf
    for done, width in enumerate((1, 0.5, 0.25)):
        progress(f"Tuning the {reservoir.kind} reservoir", done, 3)
        points = np.clip(best + width * (highs - lows) * (sampler.random(CANDIDATES) - 0.5), lows, highs)
        tried = _validate_knobs(reservoir, points, inputs, asked[: washout + reservoir.TUNING_STEPS], washout)
        for point, held in zip(points, tried, strict=True):
            if (loss := held.losses.min()) < least:
                best, least = point, loss
    progress(f"Tuning the {reservoir.kind} reservoir", 3, 3)
    return dict(zip(reservoir.SPANS, np.exp(best).tolist(), strict=True))


def _validate_knobs(reservoir: Dynamics, points: Array, inputs: Array, asked: Array, washout: int) -> Sequence[HeldOut]:
    """Validate the reservoir at each of `points`, the logarithms of its knobs."""
    knobs = [dict(zip(reservoir.SPANS, np.exp(point), strict=True)) for point in points]
    states, _ = reservoir.run(inputs[: len(asked)], knobs)
    return [hold_out(own[washout:], asked[washout:], reservoir.LEAST_PENALTY) for own in states]
