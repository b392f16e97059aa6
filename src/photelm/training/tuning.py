"""Choose how a reservoir sees a series, and set its knobs."""

from dataclasses import dataclass, replace

import numpy as np

from photelm.common.types import Array, Progress
from photelm.encoding.base import to_unit_range
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import Dynamics, Knobs
from photelm.model.series_view import Kind, View
from photelm.readout.fitted import HeldOut
from photelm.training.in_time import held_count, hold_out, train_in_time

CANDIDATES = 12
_PER_KNOB = 3  # candidates in each later round
_VIEW_CANDIDATES, _VIEW_STEPS = 6, 1000
_CLEARLY_BETTER = 0.8  # in squared error
_STARTS = 10  # of the free runs that try a view
_STEADIEST_FIRST = ("level", "change", "growth")
_CLEARLY_CLOSER = 0.25  # in their squared error, which varies far more
_STANDARD_ERRORS = 2.5  # of a clear gain; more than two, since it is the best of many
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
        series: (steps, channels) inputs.
        targets: (steps, outputs) at the same steps.
        answers: (rows, outputs) of the readout, for the last targets.
    """
    base, unit = view.base_and_unit(series[: len(series) - horizon][-len(answers) :])
    return np.asarray(np.mean((base + unit * answers - targets[-len(answers) :]) ** 2 / _variance(targets), axis=1))


def fit_view(kind: Kind, series: Array, targets: Array, horizon: int) -> View:
    """A view whose anchor is a target's own last value if that is an input, and otherwise a straight line.

    Args:
        series: (steps, channels) training inputs.
        targets: (steps, outputs) at the same steps.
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


def is_clear_gain(gains: Array) -> bool:
    """Whether the mean of (trials,) gains is above 0 beyond chance. Of few trials, Student's t asks more."""
    from scipy.stats import norm, t

    errors = t.isf(norm.sf(_STANDARD_ERRORS), len(gains) - 1)
    return bool(gains.mean() > errors * gains.std(ddof=1) / np.sqrt(len(gains)))


def anchor_errors(view: View, series: Array, targets: Array, horizon: int, rows: int) -> Array:
    """As `held_out_errors`, for the last `rows` forecasts without any reservoir."""
    return held_out_errors(replace(view, kind="change"), series, targets, horizon, np.zeros((rows, 1)))


def choose_view(reservoir: Dynamics, series: Array, targets: Array | None, horizon: int, washout: int) -> Kind:
    """Of the views whose free runs keep up with those of steadier views, the one that is best on the latest steps.

    Args:
        series: (steps, channels) training inputs.
        targets: (steps, outputs) at the same steps, or None for the series itself, which can run free.
        washout: The first steps, which only fill the memory.
    """
    kinds: tuple[Kind, ...] = ("change", "growth", "level")
    trials = [trial for kind in kinds if (trial := _try_view(kind, reservoir, series, targets, horizon, washout))]
    best, least = kinds[0], np.inf
    for trial in trials:
        if any(other.outruns(trial) for other in trials):
            continue
        # Changes from a target's own last value serve at any level, so another view must be clearly better.
        if trial.loss < (_CLEARLY_BETTER if trial.view.persists else 1) * least:
            best, least = trial.view.kind, trial.loss
    return best


@dataclass(frozen=True, eq=False)
class _Trial:
    """A view's squared errors on the validation steps: at the horizon, and typically over a free run."""

    view: View
    loss: float
    run_loss: float = np.inf
    is_own_work: bool = False  # persistence never runs away, but that is no merit of a view

    def outruns(self, other: "_Trial") -> bool:
        # A view that adds up its errors drifts by nature. If a steadier one does worse, its untuned knobs are to blame.
        is_steadier = _STEADIEST_FIRST.index(self.view.kind) < _STEADIEST_FIRST.index(other.view.kind)
        return is_steadier and self.is_own_work and self.run_loss < _CLEARLY_CLOSER * other.run_loss


def _try_view(
    kind: Kind, reservoir: Dynamics, series: Array, targets: Array | None, horizon: int, washout: int
) -> _Trial | None:
    """None if the series has no such view."""
    from scipy.stats import qmc

    goal = series if targets is None else targets
    latest = slice(-(washout + horizon + _VIEW_STEPS), None)
    recent, recent_goal = series[latest], goal[latest]
    # Range and anchor are fitted without the validation steps, to show what happens beyond them.
    unseen = held_count(len(recent) - washout - horizon)
    view = fit_view(kind, series[:-unseen], goal[:-unseen], horizon)
    if kind == "growth" and not view.can_grow:
        return None
    low, high = padded_range(view.shown(series[:-unseen])[1:])
    lows, highs = np.log(list(reservoir.SPANS.values())).T
    points = lows + (highs - lows) * qmc.Halton(len(lows), rng=reservoir.seed).random(_VIEW_CANDIDATES)
    inputs, asked = to_unit_range(view.shown(recent), low, high), view.asked(recent, recent_goal, horizon)
    states, tried = _validate_knobs(reservoir, points, inputs, asked, washout)
    errors = np.array([held_out_errors(view, recent, recent_goal, horizon, held.answers) for held in tried])
    best = errors.mean(axis=1).argmin()
    loss = float(errors[best].mean())
    if targets is not None or unseen < 2 * _STARTS:
        return _Trial(view, loss)

    known = len(recent) - unseen
    asked_next = view.asked(recent[:known], recent[:known], 1)
    next_step, _ = train_in_time(states[best, washout : known - 1], asked_next[washout:], reservoir.LEAST_PENALTY)
    model = Forecaster(reservoir, _knobs_at(reservoir, points[best]), low, high, next_step, next_step, view)
    length = 3 * unseen // 4
    starts = np.linspace(known, len(recent) - length, _STARTS).astype(int)
    runs = model.free_runs(recent, starts.tolist(), length, states[best])
    misses = runs - recent[np.add.outer(starts, np.arange(length))]
    run_loss = float(np.median(np.mean(misses**2 / _variance(series), axis=(1, 2))))
    gains = anchor_errors(view, recent, recent_goal, horizon, unseen) - errors[best]
    return _Trial(view, loss, run_loss, is_clear_gain(gains) and not model.stands_aside(recent)[known:].any())


def tune_knobs(reservoir: Dynamics, inputs: Array, asked: Array, washout: int, progress: Progress) -> Knobs:
    """Candidates spread over each knob's range and judged on few steps, then twice more around the best so far.

    Args:
        inputs: (steps, channels) in [0, 1].
        asked: (steps or fewer, outputs) what the readout should answer at each step.
        washout: The first steps, which only fill the memory.
    """
    from scipy.stats import qmc

    lows, highs = np.log(list(reservoir.SPANS.values())).T
    sampler = qmc.Halton(len(lows), rng=reservoir.seed)
    best, least = (lows + highs) / 2, np.inf
    for done, width in enumerate((1, 0.5, 0.25)):
        progress(f"Tuning the {reservoir.kind} reservoir", done, 3)
        steps = washout + (reservoir.TUNING_STEPS if done else max(_VIEW_STEPS, reservoir.TUNING_STEPS // 3))
        count = _PER_KNOB * len(lows) if done else CANDIDATES
        points = np.clip(best + width * (highs - lows) * (sampler.random(count) - 0.5), lows, highs)
        if done == 1:  # the first round's winner has to prove itself on as many steps
            points, least = np.vstack([best, points]), np.inf
        _, tried = _validate_knobs(reservoir, points, inputs[: len(asked)][:steps], asked[:steps], washout)
        for point, held in zip(points, tried, strict=True):
            if (loss := held.losses.min()) < least:
                best, least = point, loss
    progress(f"Tuning the {reservoir.kind} reservoir", 3, 3)
    return _knobs_at(reservoir, best)


def _knobs_at(reservoir: Dynamics, point: Array) -> Knobs:
    values = zip(reservoir.SPANS, np.exp(point).tolist(), strict=True)
    return {name: float(round(value)) if name in reservoir.WHOLE else value for name, value in values}


def _validate_knobs(
    reservoir: Dynamics, points: Array, inputs: Array, asked: Array, washout: int
) -> tuple[Array, list[HeldOut]]:
    """The states (points, steps, features) and their validation at each of `points`, the logarithms of the knobs."""
    states, _ = reservoir.run(inputs, [_knobs_at(reservoir, point) for point in points])
    settled = (reservoir.device.put(own[washout : len(asked)]) for own in states)
    return states, [hold_out(own, asked[washout:], reservoir.LEAST_PENALTY) for own in settled]


def _variance(values: Array) -> Array:
    return np.where(np.ptp(values, axis=0) > 0, values.var(axis=0), 1)
