"""Shorter chains of steps that do the same."""

from collections.abc import Sequence

import numpy as np

from photelm.optics.engine.products import Screen, Separable
from photelm.optics.engine.steps import FieldShape, Step
from photelm.simulation.responses import shapes_along


def merged_steps(steps: Sequence[Step]) -> list[Step]:
    """The same map, with every run of separable steps, and of screens, multiplied together."""
    merged: list[Step] = []
    for step in steps:
        if merged and (product := _product(merged[-1], step)):
            merged[-1] = product
        else:
            merged.append(step)
    return merged


def _product(first: Step, second: Step) -> Step | None:
    """One step that does both, if there is a simple one."""
    screen = second.pointwise if second.constant is None else None
    if first.pointwise is not None and screen is not None:
        return Screen(first.pointwise * screen, None if first.constant is None else first.constant * screen)
    if first.factors is None:
        return None
    rows, columns = first.factors
    if second.factors is not None:
        return Separable(second.factors[0] @ rows, second.factors[1] @ columns)
    if second.jones_matrix is not None and second.jones_matrix.shape == (1, 1):
        return Separable(rows * second.jones_matrix, columns)
    if screen is not None:
        row, column = np.unravel_index(np.abs(screen).argmax(), screen.shape)
        down, across = screen[:, column, None], screen[row, :, None] / (screen[row, column] or 1)
        if np.abs(down * across.T - screen).max() <= 1e-7 * abs(screen[row, column]):
            return Separable(down * rows, across * columns)
    return None


def polarized_early(steps: Sequence[Step], start: FieldShape) -> list[Step]:
    """The same map, with each polarizer moved ahead of the steps that treat both polarizations alike."""
    steps = list(steps)
    for position, step in enumerate(steps):
        if step.jones_matrix is None or step.jones_matrix.shape != (1, 2):
            continue
        shapes = shapes_along(steps, start)
        while _treats_alike(steps[position - 1], shapes[position - 1]):
            steps[position - 1 : position + 1] = step, steps[position - 1]
            position -= 1
    return steps


def _treats_alike(step: Step, before: FieldShape) -> bool:
    if step.constant is not None:
        return False
    if step.flat_matrix is not None:
        return before[0] == step.shape(before)[0] and len(step.flat_matrix) == before[1] * before[2]
    return step.factors is not None or step.pointwise is not None
