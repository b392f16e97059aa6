"""A real fiber, known by its transmission matrix between modes."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from photelm.common.errors import PhotelmError
from photelm.common.types import Arrays
from photelm.optics.element import PITCH
from photelm.optics.launch import Launched
from photelm.optics.path import LightPath
from photelm.optics.sampling import Axis
from photelm.optics.steps import Dense
from photelm.optics.transmission_matrix import read_passive_matrix


class MeasuredFiber(Launched):
    """A matrix `out = T @ in` over the modes of one polarization, or of both, horizontal first."""

    kind: str = "measured-fiber"
    file: Path
    """A .npy, .npz, .mat or HDF5 file; in a rig file, relative to that file."""
    key: str | None = None
    """Which array to take from a file that holds several."""
    modes_file: Path
    """Holds modes_in and modes_out, each (modes, samples) on a square grid, numbered row by row."""
    input_pitch: Annotated[float, PITCH]
    """Spacing of the samples of modes_in."""
    output_pitch: Annotated[float, PITCH]
    """Spacing of the samples of modes_out."""
    transmission: float = Field(1.0, gt=0, le=1)
    """Share of power in the best channel. The matrix is scaled to it, as measured ones have no unit."""

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        matrix = read_passive_matrix(self.file, self.key)[0]
        bases = {key: read_passive_matrix(self.modes_file, key)[0] for key in ("modes_in", "modes_out")}
        count = len(bases["modes_in"])
        if any(len(basis) != count or math.isqrt(basis.shape[1]) ** 2 != basis.shape[1] for basis in bases.values()):
            raise PhotelmError(f"the modes in {self.modes_file} must be two arrays of (modes, side * side).")
        if matrix.shape not in ((count, count), (2 * count, 2 * count)):
            raise PhotelmError(f"the matrix is {matrix.shape}, and there are {count} modes. Check both files.")
        return bases | {"matrix": matrix if len(matrix) > count else np.kron(np.eye(2, dtype="f4"), matrix)}

    def trace(self, path: LightPath, specimen: Arrays) -> LightPath:
        entrance = Axis(math.isqrt(specimen["modes_in"].shape[1]), self.input_pitch)
        end = Axis(math.isqrt(specimen["modes_out"].shape[1]), self.output_pitch)
        path = self.launch(path, entrance).then(Dense(specimen["modes_in"].conj().T, (1, len(specimen["modes_in"]))))
        path = path.guided(lambda detuning: [specimen["matrix"] * math.sqrt(self.transmission)])
        return path.then(Dense(specimen["modes_out"], (end.count, end.count))).restarted(end, end)
