"""Train and tune a reservoir on steps in time order. The last fifth of them validates every choice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array, Progress
from photelm.encoding.base import to_unit_range
from photelm.model.reservoirs import Dynamics, Knobs
from photelm.model.series_view import Kind, View
from photelm.readout import Readout, Validation
from photelm.readout.ridge import RidgeProblem

CANDIDATES = 12
_VIEW_CANDIDATES, _VIEW_STEPS = 6, 1000
_CLEARLY_BETTER = 0.8  # in squared error
_HEADROOM = 0.1  # of the training range, on each side


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A ridge regression that has not seen the last fifth of its rows.

    Args:
        validation: The loss of each penalty on those rows.
        answers: (rows, outputs) for them, at the best penalty.
    """

    validation: Validation
    answers: Array


def hold_out(states: Array, asked: Array, least_penalty: float = 1e-7) -> HeldOut:
    """Try every penalty.

    Args:
        states: (rows, features) in time order.
        asked: (rows, outputs) what each should give.
        least_penalty: Relative to the features' mean power.
    """
    count = max(1, len(states) // 5)
    problem = RidgeProblem.from_rows(states[:-count], asked[:-count], False)
    shares = np.geomspace(least_penalty, 10**3.5, round(3 * (3.5 - np.log10(least_penalty))))
    penalties = problem.typical_penalty(states.shape[1]) * shares
    weights, intercepts = problem.solve(penalties)
    answers = np.tensordot(states[-count:], weights, (1, 1)) + intercepts
    truth = asked[-count:]
    variance = np.where(np.ptp(truth, axis=0) > 0, truth.var(axis=0), 1)
    losses = np.mean((answers - truth[:, None]) ** 2 / variance, axis=(0, 2))
    return HeldOut(Validation(penalties, losses, None, count), answers[:, losses.argmin()])


def train_in_time(states: Array, asked: Array, least_penalty: float = 1e-7) -> tuple[Readout, HeldOut]:
    """A readout on all rows, with the penalty that the last fifth chose.

    Args:
        states: (rows, features) in time order.
        asked: (rows, outputs) what each should give.
        least_penalty: Relative to the features' mean power.
    """
    held = hold_out(states, asked, least_penalty)
    penalty = float(held.validation.penalties[held.validation.losses.argmin()])
    weights, intercepts = RidgeProblem.from_rows(states, asked, False).solve(np.array([penalty]))
    return Readout(weights[0], intercepts[0], "none", penalty, validation=held.validation), held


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
        view = View.fit(kind, series[:-unseen], targets[:-unseen], horizon)
        if kind == "growth" and not (view.persists and view.floor.any()):
            continue
        inputs = to_unit_range(view.shown(recent), *padded_range(view.shown(series[:-unseen])[1:]))
        tried = _try(reservoir, points, inputs, view.asked(recent, goal, horizon), washout)
        loss = min(held_out_errors(view, recent, goal, horizon, held.answers).mean() for held in tried)
        # Only changes from a target's own last value are sure to serve at any level.
        if loss < (_CLEARLY_BETTER if view.persists else 1) * least:
            best, least = kind, loss
    return View.fit(best, series, targets, horizon)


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
        tried = _try(reservoir, points, inputs, asked[: washout + reservoir.TUNING_STEPS], washout)
        for point, held in zip(points, tried, strict=True):
            if (loss := held.validation.losses.min()) < least:
                best, least = point, loss
    progress(f"Tuning the {reservoir.kind} reservoir", 3, 3)
    return dict(zip(reservoir.SPANS, np.exp(best).tolist(), strict=True))


def _try(reservoir: Dynamics, points: Array, inputs: Array, asked: Array, washout: int) -> Sequence[HeldOut]:
    """Validate the reservoir at each of `points`, the logarithms of its knobs."""
    knobs = [dict(zip(reservoir.SPANS, np.exp(point), strict=True)) for point in points]
    states, _ = reservoir.run(inputs[: len(asked)], knobs)
    return [hold_out(own[washout:], asked[washout:], reservoir.LEAST_PENALTY) for own in states]
