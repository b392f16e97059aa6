"""How an element says which of its arrays or fields training may change."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.types import Array
from photelm.optics.engine.steps import FieldShape, Step, Values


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
class Recipe(Step):
    """A step that is left open, so that it can be made again from other values. Nothing is merged across it.

    Attributes:
        position: Which of the path's steps it stands for.
        made: That step, at the rig's own values.
        make: Takes the values as keywords, in NumPy or in PyTorch, and returns the step.
        inputs: What it takes, by those keywords.
    """

    position: int
    made: Step
    make: Callable[..., Step]
    inputs: Mapping[str, Trainable]
    device: Device = NUMPY

    def given(self, values: Values) -> Step:
        given = {key: values.get(own.name, np.asarray(own.value, np.float32)) for key, own in self.inputs.items()}
        return self.make(**{key: self.device.put(value) for key, value in given.items()}).on(self.device)

    def on(self, device: Device) -> Self:
        return replace(self, device=device)

    def apply(self, fields: Array, patterns: Array | None) -> Array:
        return self.given({}).apply(fields, patterns)

    @property
    def makes_copies(self) -> bool:  # type: ignore[override]
        return self.made.makes_copies

    def shape(self, before: FieldShape) -> FieldShape:
        return self.made.shape(before)

    def cost(self, before: FieldShape) -> int:
        return self.made.cost(before)
