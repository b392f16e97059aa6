"""How many waves stand for a spectrum, a source and a pulse: more, until the frames no longer change."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics import Laser
from photelm.optics.parts.waves import SPECTRUM_REACH, Wave

MOST_WAVES = 1024
_MANY_WAVES = 50


def enough_waves(laser: Laser, frames_of: Callable[[Wave], Array]) -> list[Wave]:
    """The fewest waves whose frames lie within `laser.accuracy` of those of half as many again, along each spread.

    Args:
        frames_of: Gives some frames of one wave alone.
    """
    steps = dict.fromkeys(laser.spreads, 0)
    if not steps:
        return laser.waves()
    whole = cache(frames_of)

    def frames(tried: dict[str, int]) -> Array:
        return np.asarray(sum(wave.share * whole(replace(wave, share=1.0)) for wave in laser.waves(**tried)))

    _refuse_hopeless(laser, whole)
    present, is_settled = frames(steps), False
    while not is_settled:
        is_settled = True
        for spread in steps:
            finer = steps | {spread: steps[spread] + math.ceil((steps[spread] + 1) / 2)}
            if _difference(present, better := frames(finer)) > laser.accuracy:
                if len(laser.waves(**steps)) <= _MANY_WAVES < len(laser.waves(**finer)):
                    logging.getLogger(__name__).warning(
                        f"This light needs over {_MANY_WAVES} waves, and each takes as long as a plain laser. "
                        f"To save time: {_remedies(laser)}."
                    )
                steps, present, is_settled = finer, better, False
            if len(laser.waves(**steps)) > MOST_WAVES:
                raise _too_many(laser)
    return laser.waves(**steps)


def _refuse_hopeless(laser: Laser, frames_of: Callable[[Wave], Array]) -> None:
    """If even neighbors among the most waves give other speckle, the error falls only with the root of their number."""
    middle = replace(laser.waves()[0], share=1.0)
    next_color = middle.wavelength + 2 * SPECTRUM_REACH * laser.bandwidth / MOST_WAVES
    next_direction = middle.direction[0], middle.direction[1] + laser.source_angle / math.sqrt(MOST_WAVES)
    neighbor = replace(middle, wavelength=next_color, direction=next_direction)
    difference = _difference(frames_of(middle), frames_of(neighbor))
    if difference > 0.7 and difference / math.sqrt(MOST_WAVES) > laser.accuracy:
        raise _too_many(laser)


def _too_many(laser: Laser) -> PhotelmError:
    return PhotelmError(
        f"in this rig, the light needs more than {MOST_WAVES:,} waves for an accuracy of {laser.accuracy:g}. "
        f"To need fewer: {_remedies(laser)}."
    )


def _remedies(laser: Laser) -> str:
    remedies = {"bandwidth": "narrow laser.bandwidth", "source_size": "shrink laser.source_size"}
    return ", or ".join(["raise laser.accuracy", *(remedies[name] for name in laser.spreads if name in remedies)])


def _difference(first: Array, second: Array) -> float:
    """Rms and relative, for the frame (frames, rows, columns) in which it is largest."""
    return float(np.max(np.linalg.norm(first - second, axis=(1, 2)) / (np.linalg.norm(second, axis=(1, 2)) + 1e-30)))
