"""A real fiber, known by its transmission matrix between modes."""

import math
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array, Arrays
from photelm.optics.elements.transmission_matrix import chosen_name, passive, read_passive_matrix, stored_matrix
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.products import Dense
from photelm.optics.engine.sampling import Axis
from photelm.optics.fiber.launch import Launched
from photelm.optics.quantities import PITCH


class MeasuredFiber(Launched):
    """A matrix `out = T @ in` over the modes of one polarization, or of both, horizontal first.

    A matrix with the columns of one polarization takes horizontal light, and one with the rows of one polarization
    gives horizontal light. With one of each, the fiber is taken to treat both polarizations alike.
    """

    kind: str = "measured-fiber"
    file: Path
    """A .npy, .npz, .mat or HDF5 file; in a rig file, relative to that file."""
    key: str | None = None
    """Which array to take from a file that holds several."""
    index: int | None = Field(None, ge=0)
    """Which matrix to take from a stack of them, counted from 0."""
    stack_axis: Literal["first", "last"] | None = None
    """Which axis counts the matrices of a stack, where their shape leaves that open."""
    modes_file: Path
    """Holds modes_in and modes_out, each (modes, samples) on a square grid, numbered row by row."""
    input_pitch: Annotated[float, PITCH]
    """Spacing of the samples of modes_in."""
    output_pitch: Annotated[float, PITCH]
    """Spacing of the samples of modes_out."""
    transmission: float = Field(1.0, gt=0, le=1)
    """Share of power in the best channel. The matrix is scaled to it, as measured ones have no unit."""

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        """The two bases of modes, and the matrix over both polarizations.

        Args:
            wavelength: Not used; the matrix holds for the wavelength at which it was measured.
            rng: Not used.
        """
        bases = {key: read_passive_matrix(self.modes_file, key)[0] for key in ("modes_in", "modes_out")}
        if any(math.isqrt(basis.shape[1]) ** 2 != basis.shape[1] for basis in bases.values()):
            raise PhotelmError(f"the modes in {self.modes_file} must be two arrays of (modes, side * side).")
        outputs, inputs = len(bases["modes_out"]), len(bases["modes_in"])
        shapes = [(rows * outputs, columns * inputs) for rows in (1, 2) for columns in (1, 2)]
        matrix = passive(self._chosen(shapes), self.file)[0]
        if matrix.shape == (outputs, inputs):
            return bases | {"matrix": np.kron(np.eye(2, dtype="f4"), matrix)}
        both = np.zeros((2 * outputs, 2 * inputs), matrix.dtype)
        both[: matrix.shape[0], : matrix.shape[1]] = matrix
        return bases | {"matrix": both}

    def names_read_from(self, file: Path, names: list[str]) -> set[str | None]:
        used: set[str | None] = {"modes_in", "modes_out"} if file == self.modes_file else set()
        if file == self.file:
            used.add(chosen_name(self.key, names))
        return used

    def _chosen(self, shapes: list[tuple[int, int]]) -> Array:
        """The one matrix that is meant, which must have one of `shapes`."""
        stored = stored_matrix(self.file, self.key)
        if stored.shape in shapes and not self.index:
            return stored.read()
        if stored.shape in shapes:
            raise PhotelmError(f"{self.file} holds one matrix, not a stack. Leave `index` out.")
        fitting = {
            "first": stored.shape[1:] in shapes,
            "last": stored.shape[:-1] in shapes and not stored.samples_first,
        }
        axes = [axis for axis, fits in fitting.items() if fits and self.stack_axis in (None, axis)]
        if not axes:
            raise PhotelmError(
                f"the matrix is {stored.shape}, and the modes call for one of {listed(shapes)}, or a stack of such. "
                "Check both files."
            )
        if len(axes) > 1:
            raise PhotelmError(f'the stack in {self.file} is {stored.shape}. Set `stack_axis` to "first" or "last".')
        axis = 0 if axes == ["first"] else -1
        count = stored.shape[axis]
        index = 0 if self.index is None and count == 1 else self.index
        if index is None or index >= count:
            raise PhotelmError(
                f"{self.file} holds {count} matrices. Set `index` to one of them, from 0 to {count - 1}."
            )
        return np.asarray(stored.read(slice(index, index + 1), axis)[0])

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        path.require_wavelength()
        entrance = Axis(math.isqrt(arrays["modes_in"].shape[1]), self.input_pitch)
        end = Axis(math.isqrt(arrays["modes_out"].shape[1]), self.output_pitch)
        path = self.launch(path, entrance).then(Dense(arrays["modes_in"].conj().T, (1, len(arrays["modes_in"]))))
        path = path.guided(lambda detuning: [arrays["matrix"] * math.sqrt(self.transmission)])
        return path.then(Dense(arrays["modes_out"], (end.count, end.count))).restarted(end, end)
