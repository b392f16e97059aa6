"""An SLM whose mask is being trained, without a visit to every pixel for every pattern."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from photelm.common.devices import has_gradient
from photelm.common.types import Array
from photelm.optics.engine.products import Dense, Separable
from photelm.optics.engine.steps import FieldShape, Step, Values
from photelm.simulation.modulator import Modulator
from photelm.simulation.panel import MASK, LitPixels

DAMPING = "damping"
"""Among the values: two thin factors, with which the gradient G of the matrix becomes G - left right G."""
_MOST_ENTRIES = 2**24


@dataclass(frozen=True, eq=False, repr=False)
class FoldedMask(Step):
    """The mask and the separable step behind it as one small matrix on the tiles, which is made anew for each batch.

    It is for PyTorch only, which is several times quicker with real arrays. So the pixels' light stays in two parts.

    Attributes:
        rows: The pixel rows of each row of tiles in turn, padded to equal numbers; `columns` likewise.
        light: (tile rows, pixel rows, columns) the size of the field that arrives.
        wavefront: (rows, columns) its phase, if it has any.
        down: (2, tile rows, pixel rows, 2 modes) from the real and from the imaginary part to the modes along y,
            whose own two parts alternate.
        across: (tile columns, pixel columns, modes) the complex way to the modes along x.
        glass: (modes, modes) the light of the cover glass, unless that passes the mask too.
    """

    panel: LitPixels
    rows: Array
    columns: Array
    light: Array
    wavefront: Array | None
    down: Array
    across: Array
    glass: Array

    @classmethod
    def ahead_of(cls, steps: Sequence[Step], modulator: Modulator) -> list[Step] | None:
        """The steps, with the first ones folded into the mask. None if they cannot be."""
        panel, light = modulator.panel, modulator.panel.illumination
        # A fixed screen on the SLM's own pixels, such as its aberration, can be folded in too.
        if steps[0].pointwise is not None and steps[0].constant is None:
            light, steps = light * steps[0].pointwise, steps[1:]
        factors = steps[0].factors if steps else None
        if factors is None or math.prod(modulator.shape) * len(factors[0]) * len(factors[1]) > _MOST_ENTRIES:
            return None
        (rows, down), (columns, across) = map(_by_tile, modulator.tile_of, factors)
        folded = cls(
            panel,
            rows.ravel(),
            columns.ravel(),
            np.abs(light)[rows],
            np.angle(light) if np.iscomplexobj(light) else None,
            np.array([down, 1j * down]).view(np.float32),
            across,
            Separable(*factors)(light * (0j if panel.has_plate else panel.slm.glass_field)),
        )
        return [folded, *steps[1:]]

    def given(self, values: Values) -> Step:
        matrix = self._matrix(values[MASK])
        if DAMPING in values and has_gradient(matrix):
            left, right = values[DAMPING]
            matrix.register_hook(lambda gradient: gradient - left @ (right @ gradient))
        return Dense(matrix, self.shape((1, 1, 1))[1:], self.glass.reshape(-1), row_block=1)

    def apply(self, fields: Array, patterns: Array | None) -> Array:
        raise TypeError("a folded mask is a step only once it is given its values.")

    def shape(self, before: FieldShape) -> FieldShape:
        return 1, self.glass.shape[0], self.glass.shape[1]

    def cost(self, before: FieldShape) -> int:
        return math.prod(before) * math.prod(self.glass.shape)

    def _matrix(self, mask: Array) -> Any:
        """(tiles, modes) what each tile sends into each mode."""
        import torch

        panel = self.panel
        phase: Any = panel.plate_phase(mask) if panel.has_plate else panel.slm.delay(panel.background(mask))
        if self.wavefront is not None:
            phase = phase + self.wavefront
        phase = phase.index_select(0, self.rows).reshape(self.light.shape)
        light: Any = self.light
        parts = torch.baddbmm((light * phase.cos()).mT @ self.down[0], (light * phase.sin()).mT, self.down[1])
        by_tile = parts.index_select(1, self.columns).reshape(len(light), *self.across.shape[:2], -1, 2)
        return (torch.view_as_complex(by_tile).mT @ self.across).reshape(len(light) * len(self.across), -1)


def _by_tile(tile_of: Array, matrix: Array) -> tuple[Array, Array]:
    """Each tile's pixels (tiles, most), and the columns (tiles, most, modes) of `matrix` for them, padded with 0."""
    groups = [np.flatnonzero(tile_of == tile) for tile in range(tile_of.max() + 1)]
    members = np.zeros((len(groups), max(map(len, groups))), int)
    columns = np.zeros((*members.shape, len(matrix)), np.complex64)
    for tile, pixels in enumerate(groups):
        members[tile, : len(pixels)] = pixels
        columns[tile, : len(pixels)] = matrix[:, pixels].T
    return members, columns
