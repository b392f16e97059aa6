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
_ROW_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Separable:
    """One matrix down the rows and one along the columns: free space, lenses, resampling."""

    rows: Array
    columns: Array

    def __call__(self, fields: Array) -> Array:
        product: Array = self.rows @ (fields @ self.columns.T)
        return product

    def shape(self, before: FieldShape) -> FieldShape:
        return before[0], len(self.rows), len(self.columns)

    def cost(self, before: FieldShape) -> int:
        return before[0] * before[1] * len(self.columns) * (before[2] + len(self.rows))


@dataclass(frozen=True, eq=False)
class Screen:
    """A transmission (rows, columns) that multiplies the field, which may then gain a constant `offset`."""

    transmission: Array
    offset: Array | None = None

    def __call__(self, fields: Array) -> Array:
        transmitted: Array = fields * self.transmission
        return transmitted if self.offset is None else transmitted + self.offset

    def shape(self, before: FieldShape) -> FieldShape:
        return before

    def cost(self, before: FieldShape) -> int:
        return 20 * math.prod(before)  # limited by memory traffic, not arithmetic


@dataclass(frozen=True, eq=False)
class Jones:
    """A matrix (polarizations after, polarizations before) that acts alike at every point."""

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


@dataclass(frozen=True, eq=False)
class Dense:
    """A matrix (inputs, outputs) on the flattened field, with an optional constant `offset` (outputs,).

    It acts on each polarization by itself if it has only as many inputs as one of them has samples.
    """

    matrix: Array
    out_shape: tuple[int, int]
    offset: Array | None = None
    row_block: int = _ROW_BLOCK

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


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
class Branches:
    """Channel k of the output is channel `sources[k]` of the input times `matrices[k]` (inputs, 2 modes)."""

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


class Operation(ABC):
    """A linear step with a fast method of its own, which the compiler leaves as it is."""

    @abstractmethod
    def __call__(self, fields: Array) -> Array: ...

    @abstractmethod
    def shape(self, before: FieldShape) -> FieldShape: ...

    def cost(self, before: FieldShape) -> int:
        return 20 * math.prod(self.shape(before))


class Driven(ABC):
    """A step that the data controls, so that the optics as a whole is not one linear map."""

    @abstractmethod
    def drive(self, patterns: Array) -> Array:
        """What the step needs to know of `patterns` (batch, *cells), in complex64."""

    @abstractmethod
    def __call__(self, fields: Array, driven: Array) -> Array: ...

    @abstractmethod
    def shape(self, before: FieldShape) -> FieldShape: ...

    def cost(self, before: FieldShape) -> int:
        return 20 * math.prod(self.shape(before))


Step = Separable | Screen | Jones | Dense | Branches | Operation | Driven


def propagate(steps: Iterable[Step], fields: Array, patterns: Array | None = None) -> Array:
    """The `fields` after all `steps`. Driven ones need the `patterns` that are being shown."""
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
