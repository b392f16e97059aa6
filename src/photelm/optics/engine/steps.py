"""The three kinds of step that light takes: linear, driven by the data, and nonlinear in the light.

Each acts on fields of shape (batch, channels, rows, columns), whose squared entries are shares of the laser's power.
The channels are all the light that adds in intensity: polarizations, and the frequencies of the laser's line.
A `shape` leaves out the batch.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from photelm.common.devices import Device, as_type, like
from photelm.common.errors import PhotelmError
from photelm.common.types import Array

FieldShape = tuple[int, int, int]
Values = Mapping[str, Any]
"""What training has made of a rig's trainable arrays and fields, by their names."""


class Step(ABC):
    """What the simulator may ask of any step. To write one, subclass `Linear`, `Driven` or `Nonlinear`."""

    is_linear: ClassVar[bool] = False
    """Whether a sum of fields gives the sum of their results, for every pattern alike."""
    is_driven: ClassVar[bool] = False
    """Whether it needs the patterns."""
    takes_watts: ClassVar[bool] = False
    """Whether its fields are in sqrt(W)."""
    multiplies_out: ClassVar[bool] = False
    """Whether the compiler may put a matrix in its place."""
    makes_channels: ClassVar[bool] = False
    """Whether it splits the light into parts that add in intensity."""
    makes_copies: ClassVar[bool] = False
    """Whether it is a fan-out, which can give a few pixels of each copy alone."""

    @abstractmethod
    def apply(self, fields: Array, patterns: Array | None) -> Array:
        """The fields after this step, while some patterns (batch, *cells) are shown."""

    def shape(self, before: FieldShape) -> FieldShape:
        """(channels, rows, columns) of a field after this step; by default as before."""
        return before

    def cost(self, before: FieldShape) -> int:
        """The work for one field, in complex multiplications."""
        return 20 * math.prod(self.shape(before))  # limited by memory traffic, not arithmetic

    def given(self, values: Values) -> "Step":
        """The step at some trained values. Most have none."""
        return self

    def on(self, device: Device) -> Self:
        """A copy whose arrays are on a device, and in single precision."""
        moved = copy.copy(self)
        for name, value in vars(self).items():
            if hasattr(value, "dtype") and value.ndim:
                vars(moved)[name] = device.put(self._single(value))
        return moved

    def _single(self, array: Array) -> Array:
        single = {"float64": "float32", "complex128": "complex64"}.get(str(array.dtype).removeprefix("torch."))
        return as_type(array, single) if single else array

    # A step that has one of these structures says so, and the compiler can then merge it with its neighbors.

    @property
    def factors(self) -> tuple[Array, Array] | None:
        """The matrices (after, before) down the rows and along the columns, if it treats those separately."""
        return None

    @property
    def pointwise(self) -> Array | None:
        """(rows, columns) the factor at each point, if it is a thin screen."""
        return None

    @property
    def flat_matrix(self) -> Array | None:
        """(inputs, outputs) if it is one matrix on the flattened field."""
        return None

    @property
    def jones_matrix(self) -> Array | None:
        """(after, before) if it only mixes the polarizations."""
        return None

    @property
    def constant(self) -> Array | None:
        """A field that it adds, whatever arrives."""
        return None

    def without_constant(self) -> Self:
        """The step without that field."""
        return self


class Linear(Step):
    """A step that is linear in the field, and the same for every pattern. The compiler multiplies such steps out.

    If the field's size changes, also write `shape(self, before)`, which gives the new (channels, rows, columns).
    """

    is_linear = True
    multiplies_out = True

    @abstractmethod
    def __call__(self, fields: Array) -> Array:
        """The fields after this step.

        Args:
            fields: (batch, channels, rows, columns), in any unit. The channels add in intensity. They are arrays of
                NumPy or, in training and on a GPU, of PyTorch.
        """

    def apply(self, fields: Array, patterns: Array | None) -> Array:
        """As a call. Every kind of step has this method, through which the simulator uses it.

        Args:
            fields: As for a call.
            patterns: What is being shown.
        """
        return _as_before(self(fields), fields)


class Driven(Step):
    """A step that the data controls, so that the optics as a whole is not one linear map."""

    is_driven = True

    @abstractmethod
    def drive(self, patterns: Array) -> Array:
        """What the step needs to know of the patterns, in complex64.

        Args:
            patterns: (batch, rows, columns) of cells.
        """

    @abstractmethod
    def __call__(self, fields: Array, driven: Array) -> Array:
        """The fields after this step.

        Args:
            fields: As for a `Linear` step.
            driven: From `drive`.
        """

    def apply(self, fields: Array, patterns: Array | None) -> Array:
        """As a call with what `drive` gives.

        Args:
            fields: As for a call.
            patterns: What is being shown.
        """
        if patterns is None:
            raise PhotelmError(
                "in this rig the data acts on the light more than once, which only `run` and its kin simulate."
            )
        return _as_before(self(fields, like(fields, self.drive(patterns))), fields)


class Nonlinear(Step):
    """A step that depends on how strong the light is. Every pattern is followed through it by itself."""

    takes_watts = True

    @abstractmethod
    def __call__(self, fields: Array) -> Array:
        """The fields after this step.

        Args:
            fields: (batch, channels, rows, columns) in sqrt(W). The sum of their squared sizes over the channels is the
                power in each cell of the grid. They are arrays of NumPy or, in training and on a GPU, of PyTorch.
        """

    def apply(self, fields: Array, patterns: Array | None) -> Array:
        """As a call.

        Args:
            fields: As for a call.
            patterns: What is being shown.
        """
        return _as_before(self(fields), fields)


def _as_before(result: Array, fields: Array) -> Array:
    """PyTorch cannot mix precisions, so a step that brings in double precision must not hand it on."""
    is_widened = not isinstance(fields, np.ndarray) and result.itemsize > fields.itemsize
    return as_type(result, "complex64") if is_widened else result


def propagate(steps: Iterable[Step], fields: Array, patterns: Array | None = None) -> Array:
    """The fields (batch, channels, rows, columns) after a chain of steps. Only driven ones need the `patterns`."""
    for step in steps:
        fields = step.apply(fields, patterns)
    return fields


def require_linear(steps: Iterable[Step], purpose: str) -> None:
    """Refuse steps through which fields cannot be sent one by one and added afterwards."""
    if not all(step.is_linear for step in steps):
        raise PhotelmError(f"{purpose} needs optics that is linear in the light, and that the data meets only once.")
