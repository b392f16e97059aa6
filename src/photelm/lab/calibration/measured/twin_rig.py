"""A measured transmission matrix as a rig."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Shape
from photelm.lab.calibration.measured.showing import is_on_off
from photelm.lab.calibration.measured.twin import Twin
from photelm.optics import SLM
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


def twin_rig(twin: Twin, grid: Shape, table: Rig, exposure: float) -> tuple[Rig, TwinMatrix]:
    """A rig whose only element is the matrix, and that matrix. Mask and carrier are a part of it.

    Args:
        grid: (rows, columns) of the matrix's inputs.
        table: Has the bench's wavelength, SLM and camera.
        exposure: In s. At that one, the twin's laser gives the bench's counts.
    """
    camera, wavelength = table.camera, table.laser.wavelength
    kept = {"pixels", "pixel_pitch", "active_area", "macropixel", "phase_depth", "gray_levels", "color"}
    if is_on_off(table.slm):  # the light of the mirrors that are off is in the matrix's background
        ideal = table.slm.model_dump(include=kept | {"encoding", "code", "subcells", "thresholds"})
        slm = SLM(**ideal, mirror_contrast=1e12)
    else:
        slm = SLM(**table.slm.model_dump(include=kept))
    beam_diameter = 2 * math.hypot(*slm.active_area) * slm.pixel_pitch  # so wide that all cells are lit alike
    cell_area = math.prod(slm.active_area) * slm.pixel_pitch**2 / math.prod(grid)
    cell_share = slm.efficiency(wavelength) * cell_area / (math.pi * beam_diameter**2 / 4)

    fields, black = twin.matrix.fields, twin.matrix.black
    black_level = min(float(black.min()), camera.max_count / 2) if camera.gamma == 1 else 0
    if black.max() > black_level:  # the rest is one more mode, which no pattern reaches
        fields = np.pad(fields, [(0, 0), (0, 1), (0, 0)])
        fields[-1, -1] = np.sqrt(black - black_level)
    outputs = fields.T.reshape(-1, len(fields))
    matrix, background = outputs[:, :-1], outputs[:, -1] * math.sqrt(cell_share)
    # The element scales its best channel to 1, so the laser's power must carry the matrix's scale.
    best_channel = passive(matrix, Path(TwinMatrix.FILE_NAME))[1] ** 2
    electrons_per_count = camera.full_well / (camera.max_count - black_level)
    joules = best_channel / cell_share * electrons_per_count / camera.electrons_per_joule(wavelength)
    element = {
        "kind": "transmission-matrix",
        "file": TwinMatrix.FILE_NAME,
        "key": "matrix",
        "background": "background",
        "input_shape": grid,
        "output_shape": (camera.pixels[0], camera.pixels[1] * fields.shape[1]),
    }
    in_the_matrix = {"offset", "defocus", "rotation", "mirrored", "magnification", "regions", "region_step"}
    noise = {"black_level": black_level, "read_noise": twin.residual * electrons_per_count}
    described = {
        "name": "twin",
        "description": "A digital twin: a measured matrix. Its read noise stands for the matrix's error.",
        "laser": {"wavelength": wavelength, "power": joules / exposure, "diameter": beam_diameter},
        "slm": slm.model_dump(),
        "drift": table.drift.model_dump(),
        "elements": [element],
        "camera": camera.model_dump(exclude=in_the_matrix) | noise,
    }
    return Rig.from_dict(described), TwinMatrix(matrix, background)
