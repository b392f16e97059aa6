"""The linear maps that all optics reduces to.

Each acts on fields of shape (batch, polarizations, rows, columns), whose squared entries are powers.
Where light falls into channels that add in intensity, that axis holds each channel's polarizations in turn.
A `shape` leaves out the batch, and a `cost` counts complex multiplications per field.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import like, to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.types import Array

FieldShape = tuple[int, int, int]
ROW_BLOCK = 64


class Sized(ABC):
    """What the compiler must know of a step in order to plan."""

    @abstractmethod
    def shape(self, before: FieldShape) -> FieldShape:
        """The shape of a field after this step.

        Args:
            before: (polarizations, rows, columns) of the field that it is given.
        """

    def cost(self, before: FieldShape) -> int:
        """The work for one field, in complex multiplications.

        Args:
            before: (polarizations, rows, columns) of the field that it is given.
        """
        return 20 * math.prod(self.shape(before))  # limited by memory traffic, not arithmetic


class Linear(Sized):
    """A step that is the same for every pattern."""

    @abstractmethod
    def __call__(self, fields: Array) -> Array:
        """The fields after this step.

        Args:
            fields: (batch, polarizations, rows, columns).
        """


@dataclass(frozen=True, eq=False, repr=False)
class Separable(Linear):
    """One matrix down the rows and one along the columns: free space, lenses, resampling.

    Attributes:
        rows: (rows after, rows before).
        columns: (columns after, columns before).
    """

    rows: Array
    columns: Array

    def __call__(self, fields: Array) -> Array:
        product: Array = self.rows @ (fields @ self.columns.T)
        return product

    def shape(self, before: FieldShape) -> FieldShape:
        return before[0], len(self.rows), len(self.columns)

    def cost(self, before: FieldShape) -> int:
        return before[0] * before[1] * len(self.columns) * (before[2] + len(self.rows))


@dataclass(frozen=True, eq=False, repr=False)
class Screen(Linear):
    """A thin screen, which multiplies the field point by point.

    Attributes:
        transmission: (rows, columns) complex amplitudes.
        offset: (rows, columns) a constant field that is added afterwards.
    """

    transmission: Array
    offset: Array | None = None

    def __call__(self, fields: Array) -> Array:
        transmitted: Array = fields * self.transmission
        return transmitted if self.offset is None else transmitted + self.offset

    def shape(self, before: FieldShape) -> FieldShape:
        return before


@dataclass(frozen=True, eq=False, repr=False)
class Jones(Linear):
    """A change of polarization that is the same at every point.

    Attributes:
        matrix: (polarizations after, polarizations before).
    """

    matrix: Array

    def __call__(self, fields: Array) -> Array:
        xp = array_namespace(fields)
        flat = xp.reshape(fields, (-1, self.matrix.shape[1], fields.shape[2] * fields.shape[3]))
        mixed: Array = xp.reshape(self.matrix @ flat, (fields.shape[0], -1, *fields.shape[2:]))
        return mixed

    def shape(self, before: FieldShape) -> FieldShape:
        return before[0] // self.matrix.shape[1] * len(self.matrix), before[1], before[2]

    def cost(self, before: FieldShape) -> int:
        return 20 * math.prod(before)


@dataclass(frozen=True, eq=False, repr=False)
class Dense(Linear):
    """A matrix (inputs, outputs) on the flattened field, with an optional constant `offset` (outputs,).

    It acts on each polarization by itself if it has only as many inputs as one of them has samples.

    Attributes:
        matrix: (inputs, outputs).
        out_shape: (rows, columns) into which the outputs are folded.
        offset: (outputs,) a constant field that is added.
        row_block: A batch is padded to a multiple of this many fields.
    """

    matrix: Array
    out_shape: tuple[int, int]
    offset: Array | None = None
    row_block: int = ROW_BLOCK

    def __call__(self, fields: Array) -> Array:
        xp = array_namespace(fields)
        flat = xp.reshape(fields, (-1, self.matrix.shape[0]))
        # BLAS rounds a ragged last block differently, and a row's answer must not depend on its batch.
        padding = xp.zeros((-flat.shape[0] % self.row_block, flat.shape[1]), dtype=flat.dtype, device=flat.device)
        product = self._times(xp.concat([flat, padding]) if padding.shape[0] else flat)[: flat.shape[0], :]
        if self.offset is not None:
            product += self.offset
        shaped: Array = xp.reshape(product, (fields.shape[0], -1, *self.out_shape))
        return shaped

    def shape(self, before: FieldShape) -> FieldShape:
        return self.cost(before) // len(self.matrix) // math.prod(self.out_shape), *self.out_shape

    def cost(self, before: FieldShape) -> int:
        return math.prod(before) * int(self.matrix.shape[1])

    def _times(self, rows: Array) -> Array:
        product: Array = rows @ self.matrix
        return product


@dataclass(frozen=True, eq=False, repr=False)
class ThreeProductDense(Dense):
    """The same map in NumPy by three real products where a complex one takes four, for 2.5 times the memory."""

    @cached_property
    def _factors(self) -> tuple[Array, Array, Array]:
        real, imaginary = np.ascontiguousarray(self.matrix.real), self.matrix.imag
        return real, real + imaginary, imaginary - real

    def _times(self, rows: Array) -> Array:
        real, total, difference = self._factors
        shared = (rows.real + rows.imag) @ real
        product = np.empty(shared.shape, self.matrix.dtype)
        np.subtract(shared, np.ascontiguousarray(rows.imag) @ total, out=product.real)
        np.add(shared, np.ascontiguousarray(rows.real) @ difference, out=product.imag)
        return product


@dataclass(frozen=True, eq=False, repr=False)
class Branches(Linear):
    """Splits the light into channels that add in intensity, each with a matrix of its own.

    Attributes:
        matrices: (channels, inputs, 2 modes).
        sources: For each channel, the input channel that feeds it.
    """

    matrices: Array
    sources: tuple[int, ...]

    def __call__(self, fields: Array) -> Array:
        xp = array_namespace(fields)
        flat = xp.reshape(fields, (fields.shape[0], -1, self.matrices.shape[1]))
        outputs = [flat[:, source, :] @ self.matrices[k, ...] for k, source in enumerate(self.sources)]
        shaped: Array = xp.reshape(xp.stack(outputs, axis=1), (fields.shape[0], 2 * len(outputs), 1, -1))
        return shaped

    def shape(self, before: FieldShape) -> FieldShape:
        return 2 * len(self.sources), 1, self.matrices.shape[2] // 2

    def cost(self, before: FieldShape) -> int:
        return int(math.prod(self.matrices.shape))


class Operation(Linear):
    """A linear step with a fast method of its own, which the compiler leaves as it is."""


class Driven(Sized):
    """A step that the data controls, so that the optics as a whole is not one linear map."""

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
            fields: (batch, polarizations, rows, columns).
        """


Step = Separable | Screen | Jones | Dense | Branches | Operation | Driven


def propagate(steps: Iterable[Step], fields: Array, patterns: Array | None = None) -> Array:
    """The fields after a chain of steps.

    Args:
        fields: (batch, polarizations, rows, columns).
        patterns: (batch, *cells) what is being shown. Only driven steps need it.
    """
    for step in steps:
        if not isinstance(step, Driven):
            fields = step(fields)
        elif patterns is None:
            raise PhotelmError(
                "in this rig the data acts on the light more than once, which only `run` and its kin simulate."
            )
        else:
            fields = step(fields, like(fields, step.drive(to_numpy(patterns))))
    return fields
