"""Tune and train a forecaster on a series in time order."""

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.resources import require_memory
from photelm.common.samples import check_finite
from photelm.common.types import Array, Progress, no_progress
from photelm.encoding.base import to_unit_range
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import RESERVOIRS, Dynamics
from photelm.model.series_view import View
from photelm.rig import Rig
from photelm.training import tuning
from photelm.training.in_time import train_in_time

_STANDARD_ERRORS = 2.5  # by which a reservoir must beat persistence; more than two, since it is the best of many


def fit_forecaster(
    kind: str,
    rig: Rig,
    series: Array,
    targets: Array | None,
    horizon: int,
    washout: int,
    seed: int,
    progress: Progress = no_progress,
) -> Forecaster:
    """Build an optical reservoir, and train it.

    Args:
        kind: 'echo' or 'loop'.
        rig: Its optics.
        series: (steps, channels) inputs.
        targets: (steps, outputs) to forecast; by default the series itself.
        horizon: How many steps ahead.
        washout: The first steps, which only fill the memory.
        seed: Draws the optics, the noise and the candidates.
        progress: Told of the tuning.
    """
    if kind not in RESERVOIRS:
        raise PhotelmError(f"there is no reservoir {kind!r}. {suggest(kind, RESERVOIRS)}")
    check_steps(series, targets, horizon, washout, rig.camera.n_features)
    reservoir = RESERVOIRS[kind].build(rig, series.shape[1], seed)
    return train_forecaster(reservoir, series, targets, horizon, washout, progress)


def train_forecaster(
    reservoir: Dynamics,
    series: Array,
    targets: Array | None,
    horizon: int,
    washout: int,
    progress: Progress = no_progress,
) -> Forecaster:
    """Choose the view, the knobs and the penalty on validation steps, and solve for the readout.

    Args:
        reservoir: An optical or a digital one.
        series: (steps, channels) inputs.
        targets: (steps, outputs) to forecast; by default the series itself.
        horizon: How many steps ahead.
        washout: The first steps, which only fill the memory.
        progress: Told of the tuning.
    """
    goal = series if targets is None else targets
    view = tuning.choose_view(reservoir, series, goal, horizon, washout)
    shown, asked = view.shown(series), view.asked(series, goal, horizon)
    low, high = tuning.padded_range(shown if view.kind == "level" else shown[1:])
    inputs = to_unit_range(shown, low, high)
    knobs = tuning.tune_knobs(reservoir, inputs, asked, washout, progress)
    (states,), _ = reservoir.run(inputs, [knobs])
    readout, answers = train_in_time(states[washout : len(asked)], asked[washout:], reservoir.LEAST_PENALTY)

    next_step = None
    if targets is None and horizon == 1:
        next_step = readout
    elif targets is None:
        asked_next = view.asked(series, series, 1)
        next_step, _ = train_in_time(states[washout:-1], asked_next[washout:], reservoir.LEAST_PENALTY)

    errors = tuning.held_out_errors(view, series, goal, horizon, answers)
    unchanged = View("change", view.slope, view.offset, view.floor)
    anchor_errors = tuning.held_out_errors(unchanged, series, goal, horizon, np.zeros_like(answers))
    gains = anchor_errors - errors
    is_idle = view.persists and bool(gains.mean() <= _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)))
    loss = float(np.mean(anchor_errors if is_idle else errors))
    reach = np.array(tuning.padded_range(asked))
    return Forecaster(reservoir, knobs, low, high, readout, next_step, view, reach, loss, is_idle)


def check_steps(series: Array, targets: Array | None, horizon: int, washout: int, n_features: int) -> None:
    """Refuse a series that is too short to train on, or too long to hold.

    Args:
        series: (steps, channels) training inputs.
        targets: (steps, outputs), or None for the series itself.
        horizon: How many steps ahead.
        washout: The first steps, which only fill the memory.
        n_features: The size of the reservoir's state.
    """
    check_finite(series, "the series")
    if horizon < (targets is None) or washout < 0 or len(series) < washout + horizon + 30:
        raise PhotelmError(
            f"{len(series):,} training steps are too few for a washout of {washout} and a horizon of {horizon}. "
            "Give 30 more than both together, and a horizon of at least 1."
        )
    rows = 4 * len(series) + tuning.CANDIDATES * Dynamics.TUNING_STEPS
    require_memory(4 * n_features * rows, "holding the states", "Use fewer steps.")
