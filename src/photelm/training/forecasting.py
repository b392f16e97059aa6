"""Tune and train a forecaster on a series in time order."""

from typing import get_args

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.errors import PhotelmError, suggest
from photelm.common.resources import require_memory
from photelm.common.samples import check_finite
from photelm.common.types import Array, Progress, no_progress
from photelm.encoding.base import to_unit_range
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import RESERVOIRS, Dynamics, Knobs
from photelm.model.series_view import Kind, View
from photelm.rig import Rig
from photelm.training import tuning
from photelm.training.in_time import LEAST_ROWS, train_in_time

_LONGEST_WASHOUT = 100


def fit_forecaster(
    kind: str,
    rig: Rig,
    series: Array,
    targets: Array | None,
    horizon: int,
    washout: int,
    seed: int,
    progress: Progress = no_progress,
    view_kind: Kind | None = None,
    device: Device = NUMPY,
) -> Forecaster:
    """Build an optical reservoir, and train it.

    Args:
        series: (steps, channels) inputs.
        targets: (steps, outputs) to forecast; by default the series itself.
        washout: The first steps, which only fill the memory.
        view_kind: What the reservoir is shown; by default validation chooses.
    """
    if kind not in RESERVOIRS:
        raise PhotelmError(f"there is no reservoir {kind!r}. {suggest(kind, RESERVOIRS)}")
    rig.drift.require_none("a forecast")
    check_steps(series, targets, horizon, washout, rig.camera.n_features)
    reservoir = RESERVOIRS[kind].build(rig, series.shape[1], seed, device)
    return train_forecaster(reservoir, series, targets, horizon, washout, progress, view_kind)


def train_forecaster(
    reservoir: Dynamics,
    series: Array,
    targets: Array | None,
    horizon: int,
    washout: int,
    progress: Progress = no_progress,
    view_kind: Kind | None = None,
) -> Forecaster:
    """Choose the view, the knobs and the penalty on validation steps, and solve for the readout.

    Args:
        series: (steps, channels) inputs.
        targets: (steps, outputs) to forecast; by default the series itself.
        washout: The first steps, which only fill the memory.
        view_kind: What the reservoir is shown; by default validation chooses.
    """
    goal = series if targets is None else targets
    if view_kind not in (None, *get_args(Kind)):
        raise PhotelmError(f"there is no view {view_kind!r}. {suggest(str(view_kind), get_args(Kind))}")
    view_kind = view_kind or tuning.choose_view(reservoir, series, targets, horizon, washout)
    view = tuning.fit_view(view_kind, series, goal, horizon)
    if view.kind == "growth" and not view.can_grow:
        raise PhotelmError(
            "the view growth needs a series that keeps its sign and is forecast from its own past. Choose change."
        )
    shown, asked = view.shown(series), view.asked(series, goal, horizon)
    low, high = tuning.padded_range(shown if view.kind == "level" else shown[1:])
    inputs = to_unit_range(shown, low, high)
    knobs = tuning.tune_knobs(reservoir, inputs, asked, washout, progress)
    (states,), _ = reservoir.run(inputs, [knobs])
    return with_readouts(reservoir, knobs, view, (low, high), states, series, targets, horizon, washout)


def with_readouts(
    reservoir: Dynamics,
    knobs: Knobs,
    view: View,
    shown_range: tuple[Array, Array],
    states: Array,
    series: Array,
    targets: Array | None,
    horizon: int,
    washout: int,
) -> Forecaster:
    """Solve for the readouts, once all else is chosen.

    Args:
        shown_range: What is shown as 0, and as 1.
        states: (steps, features) that the reservoir gave for the series.
    """
    goal = series if targets is None else targets
    asked = view.asked(series, goal, horizon)
    readout, answers = train_in_time(
        reservoir.device.put(states[washout : len(asked)]), asked[washout:], reservoir.LEAST_PENALTY
    )

    next_step = None
    if targets is None and horizon == 1:
        next_step = readout
    elif targets is None:
        asked_next = view.asked(series, series, 1)
        next_step, _ = train_in_time(
            reservoir.device.put(states[washout:-1]), asked_next[washout:], reservoir.LEAST_PENALTY
        )

    errors = tuning.held_out_errors(view, series, goal, horizon, answers)
    anchor_errors = tuning.anchor_errors(view, series, goal, horizon, len(answers))
    is_idle = view.persists and not tuning.is_clear_gain(anchor_errors - errors)
    loss = float(np.mean(anchor_errors if is_idle else errors))
    reach = np.array(tuning.padded_range(asked))
    return Forecaster(reservoir, knobs, *shown_range, readout, next_step, view, reach, loss, is_idle)


def default_washout(steps: int, horizon: int) -> int:
    """A fifth of the training steps whose answer is known, and at most 100."""
    return int(np.clip((steps - horizon) // 5, 0, _LONGEST_WASHOUT))


def check_steps(series: Array, targets: Array | None, horizon: int, washout: int, n_features: int) -> None:
    """Refuse a series that is too short to train on, or too long to hold.

    Args:
        series: (steps, channels) training inputs.
        targets: (steps, outputs), or None for the series itself.
        washout: The first steps, which only fill the memory.
    """
    check_finite(series, "the series")
    if horizon < (targets is None):
        raise PhotelmError(f"the horizon must be at least {int(targets is None)}, not {horizon}.")
    if washout < 0:
        raise PhotelmError(f"the washout must be at least 0, not {washout}.")
    if len(series) < washout + horizon + LEAST_ROWS:
        raise PhotelmError(
            f"the series is too short: it has {len(series):,} steps for training, and needs {LEAST_ROWS} beyond "
            f"the washout of {washout} and the horizon of {horizon}. Give more steps, or lower those two."
        )
    rows = 4 * len(series) + tuning.CANDIDATES * Dynamics.TUNING_STEPS
    require_memory(4 * n_features * rows, "holding the states", "Use fewer steps.")
