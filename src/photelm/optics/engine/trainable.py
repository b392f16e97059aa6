"""How an element says which of its arrays or fields training may change."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from photelm.common.types import Array
from photelm.optics.engine.steps import Step


@dataclass(frozen=True, eq=False, repr=False)
class Trainable:
    """An array or a number that training may change.

    Attributes:
        value: As it is now.
        step: About how far an entry may move in one step of training, in its own unit. For a phase, 0.3 rad suits.
        low: The least that an entry may become.
        high: The most.
        name: "PART/ARRAY" or "PART.FIELD". The simulator fills it in.
    """

    value: Array | float
    step: float
    low: float = -math.inf
    high: float = math.inf
    name: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """How one step of a path is made again from other values.

    Attributes:
        position: Which of the path's steps it makes.
        make: Takes the values as keywords, in NumPy or in PyTorch, and returns the step.
        inputs: What it takes, by those keywords.
    """

    position: int
    make: Callable[..., Step]
    inputs: Mapping[str, Trainable]
