"""Readouts for steps in time order. The last fifth of the steps validates every choice."""

from dataclasses import replace

import numpy as np

from photelm.common.types import Array
from photelm.data import Dataset
from photelm.evaluation import Problem, Split, evaluate, sources, validate
from photelm.readout import Readout
from photelm.readout.fitted import HeldOut
from photelm.readout.trainer import KEPT_ROWS, LEAST_PENALTY

LEAST_ROWS = 8
"""The fewest steps that a readout is trained on, of which three validate."""


def held_count(rows: int) -> int:
    """How many of the last steps validate. Of more than `KEPT_ROWS`, the trainer would answer for a sample only."""
    return min(max(rows // 5, 3), KEPT_ROWS)


def hold_out(states: Array, asked: Array, least_penalty: float = LEAST_PENALTY) -> HeldOut:
    """Try every penalty on the last steps.

    Args:
        states: (steps, features) in time order, on any device.
        asked: (steps, outputs) what each should give.
    """
    return validate(_problem(asked), replace(sources.in_memory(states), least_penalty=least_penalty))


def train_in_time(states: Array, asked: Array, least_penalty: float = LEAST_PENALTY) -> tuple[Readout, Array]:
    """A readout on all steps, and the answers (last steps, outputs) by which its penalty was chosen.

    Args:
        states: (steps, features) in time order, on any device.
        asked: (steps, outputs) what each should give.
    """
    held = hold_out(states, asked, least_penalty)
    penalty = float(held.penalties[held.losses.argmin()])
    readout = evaluate(_problem(asked), sources.in_memory(states, penalty=penalty)).readout
    return replace(readout, validation=held.without_answers()), held.answers


def _problem(asked: Array) -> Problem:
    steps = np.arange(len(asked))
    folds = np.where(steps < len(steps) - held_count(len(steps)), -1, 0)
    split = Split(steps, steps[:0], "in time order", folds=folds)
    return Problem(Dataset("the series", steps, asked, "regression"), split)
