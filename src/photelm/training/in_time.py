"""Readouts for steps in time order. The last fifth of the steps validates every choice."""

from dataclasses import replace

import numpy as np

from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation import Problem, Split, evaluate, sources, validate
from photelm.readout import Readout
from photelm.readout.fitted import HeldOut
from photelm.readout.trainer import KEPT_ROWS, LEAST_PENALTY


def hold_out(states: Array, asked: Array, least_penalty: float = LEAST_PENALTY) -> HeldOut:
    """Try every penalty on the last steps.

    Args:
        states: (steps, features) in time order.
        asked: (steps, outputs) what each should give.
        least_penalty: Relative to the features' mean power.
    """
    return validate(_problem(asked), replace(sources.in_memory(states), least_penalty=least_penalty))


def train_in_time(states: Array, asked: Array, least_penalty: float = LEAST_PENALTY) -> tuple[Readout, Array]:
    """A readout on all steps, and the answers (last steps, outputs) by which its penalty was chosen.

    Args:
        states: (steps, features) in time order.
        asked: (steps, outputs) what each should give.
        least_penalty: Relative to the features' mean power.
    """
    held = hold_out(states, asked, least_penalty)
    penalty = float(held.penalties[held.losses.argmin()])
    readout = evaluate(_problem(asked), sources.in_memory(states, penalty=penalty)).readout
    return replace(readout, validation=held.without_answers()), held.answers


def _problem(asked: Array) -> Problem:
    steps = np.arange(len(asked))
    n_held = np.clip(len(steps) // 5, 1, KEPT_ROWS)  # of more, the trainer would answer for a sample only
    folds = np.where(steps < len(steps) - n_held, -1, 0)
    split = Split(steps, steps[:0], "in time order", folds=folds)
    return Problem(Dataset("the series", steps, asked, "regression"), split)
