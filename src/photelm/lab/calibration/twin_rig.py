"""A measured transmission matrix as a rig."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab.calibration.twin import Twin
from photelm.lab.station import Station
from photelm.optics.elements.transmission_matrix import passive, stored_matrix
from photelm.rig import Rig


@dataclass(frozen=True, eq=False)
class TwinMatrix:
    """The arrays that a twin's rig reads.

    Attributes:
        matrix: (pixels * modes, cells) complex, in square roots of counts.
        background: (pixels * modes,) the light that the data does not reach, for a laser of unit power.
    """

    FILE_NAME: ClassVar[str] = "twin.npz"
    matrix: Array
    background: Array

    def carried_by(self, rig: Rig) -> Rig:
        """The rig with these arrays, scaled as its element scales them when it reads the file."""
        matrix, scale = passive(self.matrix, Path(self.FILE_NAME))
        background = (self.background / scale).astype(np.complex64)
        name = rig.elements[0].name
        return rig.with_arrays({f"{name}/matrix": matrix, f"{name}/background": background})

    def save(self, path: Path) -> None:
        """Write both arrays."""
        np.savez(path, matrix=self.matrix, background=self.background)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        if not path.is_file():
            raise PhotelmError(f"the twin's matrix, {path}, is missing. Keep that file in the result's folder.")
        return cls(stored_matrix(path, "matrix").read(), stored_matrix(path, "background").read())


def twin_rig(twin: Twin, station: Station) -> tuple[Rig, TwinMatrix]:
    """A rig whose only element is the matrix, and that matrix. Mask and carrier are a part of it.

    Args:
        station: On which it was, at the same exposure. The twin's laser gives the same counts.
    """
    slm, camera, wavelength = station.rig.slm, station.camera, station.rig.laser.wavelength
    assert station.exposure is not None
    beam_diameter = 2 * math.hypot(*slm.active_area) * slm.pixel_pitch  # so wide that all cells are lit alike
    cell_area = math.prod(slm.active_area) * slm.pixel_pitch**2 / math.prod(twin.cells)
    cell_share = cell_area / (math.pi * beam_diameter**2 / 4)
    fields = twin.fields.reshape(len(twin.fields), -1).T
    matrix, background = fields[:, :-1], fields[:, -1] * math.sqrt(cell_share)
    # The element scales its best channel to 1, so the laser's power must carry the matrix's scale.
    best_channel = np.linalg.eigvalsh(matrix.conj().T @ matrix)[-1]
    electrons_per_count = camera.full_well / camera.max_count
    joules = best_channel / cell_share * electrons_per_count / camera.electrons_per_joule(wavelength)
    element = {
        "kind": "transmission-matrix",
        "file": TwinMatrix.FILE_NAME,
        "key": "matrix",
        "background": "background",
        "input_shape": twin.cells,
        "output_shape": (camera.pixels[0], camera.pixels[1] * twin.fields.shape[2]),
    }
    ideal_camera = {"offset": (0, 0), "black_level": 0, "read_noise": twin.residual * electrons_per_count}
    described = {
        "name": "twin",
        "description": "A digital twin: a measured matrix. Its read noise stands for the matrix's error.",
        "laser": {"wavelength": wavelength, "power": joules / station.exposure, "diameter": beam_diameter},
        "slm": slm.model_dump(include={"pixels", "pixel_pitch", "active_area", "phase_depth", "gray_levels"}),
        "elements": [element],
        "camera": camera.model_dump() | ideal_camera,
    }
    return Rig.from_dict(described), TwinMatrix(matrix, background)
