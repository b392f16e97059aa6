"""Optics that is known only by its transmission matrix."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from photelm.common.errors import PhotelmError
from photelm.common.stored_arrays import StoredArray, open_arrays
from photelm.common.types import Array, Arrays, Shape
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.products import Dense
from photelm.optics.engine.sampling import Axis
from photelm.optics.quantities import PITCH


class TransmissionMatrix(Element):
    """A complex matrix from a file, `out = T @ in`, between two grids of pixels numbered row by row."""

    is_measured = True

    kind: str = "transmission-matrix"
    file: Path
    """A .npy, .npz, .mat or HDF5 file; in a rig file, relative to that file."""
    key: str | None = None
    """Which array to take from a file that holds several."""
    background: str | None = None
    """An array in that file with the output for no input, in the matrix's scale for a laser of unit power."""
    input_shape: tuple[PositiveInt, PositiveInt] | None = None
    """[rows, columns] of input pixels; unset, a square."""
    output_shape: tuple[PositiveInt, PositiveInt] | None = None
    """[rows, columns] of output pixels; unset, a square."""
    input_pitch: Annotated[float | None, PITCH] = None
    """Size of an input pixel; unset, the pixels span the SLM's active area."""
    output_pitch: Annotated[float | None, PITCH] = None
    """Size of an output pixel; unset, the pixels span the region that the camera reads."""
    transmission: float = Field(1.0, gt=0, le=1)
    """Share of power in the best channel. The matrix is scaled to it, as measured ones have no unit."""

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        matrix, scale = read_passive_matrix(self.file, self.key)
        self._shapes(matrix)
        if self.background is None:
            return {"matrix": matrix}
        stored = open_arrays(self.file).get(self.background)
        if stored is None or math.prod(stored.shape) != len(matrix):
            raise PhotelmError(f"{self.file} has no array {self.background!r} with one value for each output.")
        return {"matrix": matrix, "background": (stored.read().ravel() / scale).astype(np.complex64)}

    def names_read_from(self, file: Path, names: list[str]) -> set[str | None]:
        return {chosen_name(self.key, names), self.background}

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        path.require_wavelength()
        inputs, outputs = self._shapes(arrays["matrix"])
        amplitude = math.sqrt(self.transmission)
        background = arrays["background"] * amplitude if "background" in arrays else None
        path = path.onto(*_pixels(inputs, self.input_pitch, path.source_size))
        path = path.then(Dense(arrays["matrix"].T * amplitude, outputs, background))
        return path.restarted(*_pixels(outputs, self.output_pitch, path.sensor_size))

    def _shapes(self, matrix: Array) -> tuple[Shape, Shape]:
        return _grid(matrix.shape[1], self.input_shape, "input"), _grid(matrix.shape[0], self.output_shape, "output")


def read_passive_matrix(file: Path, key: str | None) -> tuple[Array, float]:
    """The matrix in a file, divided by its greatest singular value, and that value.

    Args:
        file: A .npy, .npz, .mat or HDF5 file.
        key: Which array to take, if it holds several.
    """
    return passive(stored_matrix(file, key).read(), file)


def stored_matrix(file: Path, key: str | None) -> StoredArray:
    """An array in a file, not yet read.

    Args:
        file: A .npy, .npz, .mat or HDF5 file.
        key: Which array to take, if it holds several.
    """
    arrays = open_arrays(file)
    key = chosen_name(key, list(arrays))
    if key not in arrays:
        raise PhotelmError(f"{file} holds {', '.join(arrays) or 'nothing'}. Set `key` to one of its arrays.")
    return arrays[key]


def chosen_name(key: str | None, names: list[str]) -> str | None:
    """The array that is meant in a file: the one that the user named, or else the only one.

    Args:
        key: The user's choice, if any.
    """
    return names[0] if key is None and len(names) == 1 else key


def passive(matrix: Array, file: Path) -> tuple[Array, float]:
    """A matrix divided by its greatest singular value, so that it amplifies no light, and that value.

    Args:
        matrix: (outputs, inputs).
    """
    if matrix.ndim != 2 or matrix.dtype.kind not in "iufc":
        raise PhotelmError(
            f"{file} holds {matrix.dtype} of shape {matrix.shape}. Save numbers of shape (outputs, inputs)."
        )
    if not np.isfinite(matrix).all() or not matrix.any():
        raise PhotelmError(f"{file} is all zero, or holds NaN or infinity. Check the measurement.")
    matrix = matrix.astype(complex)
    tall = matrix if matrix.shape[0] > matrix.shape[1] else matrix.T
    scale = math.sqrt(np.linalg.eigvalsh(tall.conj().T @ tall)[-1])
    return (matrix / scale).astype(np.complex64), scale


def _grid(count: int, shape: Shape | None, side: str) -> Shape:
    rows, columns = shape or (math.isqrt(count),) * 2
    if rows * columns != count:
        raise PhotelmError(
            f"the matrix has {count} {side}s, which is not {rows} x {columns}. Set `{side}_shape`, "
            "and check that the matrix is stored as (outputs, inputs)."
        )
    return rows, columns


def _pixels(shape: Shape, pitch: float | None, size: tuple[float, float]) -> tuple[Axis, Axis]:
    y, x = (Axis(count, pitch or span / count, fill=1.0) for count, span in zip(shape, size, strict=True))
    return y, x
