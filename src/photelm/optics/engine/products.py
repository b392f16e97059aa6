"""The linear steps that all built-in optics reduces to."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import as_type
from photelm.common.types import Array
from photelm.optics.engine.steps import FieldShape, Linear, Step

ROW_BLOCK = 64


class _Product(Linear):
    def _single(self, array: Array) -> Array:
        return as_type(array, "complex64")  # PyTorch multiplies no real matrix with a complex one


@dataclass(frozen=True, eq=False, repr=False)
class Separable(_Product):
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

    @property
    def factors(self) -> tuple[Array, Array]:
        return self.rows, self.columns


@dataclass(frozen=True, eq=False, repr=False)
class Screen(_Product):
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

    @property
    def pointwise(self) -> Array:
        return self.transmission

    @property
    def constant(self) -> Array | None:
        return self.offset

    def without_constant(self) -> Self:
        return replace(self, offset=None)


@dataclass(frozen=True, eq=False, repr=False)
class Jones(_Product):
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

    @property
    def jones_matrix(self) -> Array:
        return self.matrix


@dataclass(frozen=True, eq=False, repr=False)
class Dense(_Product):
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

    @classmethod
    def in_place_of(cls, step: Step, matrix: Array, row_block: int = ROW_BLOCK) -> Self:
        """A step that has a `flat_matrix`, with another one (any inputs, the same outputs)."""
        assert step.flat_matrix is not None
        return cls(matrix, step.shape((1, 1, len(step.flat_matrix)))[1:], step.constant, row_block)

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

    @property
    def flat_matrix(self) -> Array:
        return self.matrix

    @property
    def constant(self) -> Array | None:
        return self.offset

    def without_constant(self) -> Self:
        return replace(self, offset=None)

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
class DenseOnReals(Dense):
    """The same map in NumPy, with half the products for fields that are real."""

    def _times(self, rows: Array) -> Array:
        if rows.imag.any():
            return super()._times(rows)
        interleaved = np.ascontiguousarray(self.matrix).view(self.matrix.real.dtype)
        return np.asarray(np.ascontiguousarray(rows.real) @ interleaved).view(self.matrix.dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Branches(_Product):
    """Splits the light into channels that add in intensity, each with a matrix of its own.

    Attributes:
        matrices: (channels, inputs, 2 modes).
        sources: For each channel, the input channel that feeds it.
    """

    makes_channels = True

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
