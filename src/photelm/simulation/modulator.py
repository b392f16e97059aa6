"""From patterns to complex amplitudes, one per tile.

A tile is a set of SLM pixels that always reflect in step with each other, so working per tile is
exact, gray levels included. Mask and carrier are whole gray levels: where the SLM only adds levels,
their phase is a fixed factor that can be moved out of the tiles and into the optics. With crosstalk,
the pixels at a tile's edges are tiles of their own.
"""

from collections.abc import Sequence

import numpy as np

from photelm.common.devices import as_type, like, look_up, phasor
from photelm.common.types import Array, Shape
from photelm.optics import SLM
from photelm.optics.engine.steps import Screen, Separable, Step
from photelm.simulation.panel import LitPixels, Window, spread


class Modulator:
    """One way of tiling the panel.

    Args:
        fixed_mask: Whether the mask's phase is moved out of the tiles and into `steps`.

    Attributes:
        tiling: `fixed_mask` and `fixed_carrier`.
        shape: Rows and columns of tiles.
        steps: The linear optics that turns the tiles' amplitudes into the light leaving the SLM.
    """

    def __init__(self, panel: LitPixels, fixed_mask: bool, fixed_carrier: bool) -> None:
        self._slm = slm = panel.slm
        self.tiling = fixed_mask, fixed_carrier
        # What is fixed does not tell one tile from another.
        blocks = [np.zeros_like(block) if fixed_mask else block for block in panel.block_of]
        carrier = np.zeros_like(panel.carrier) if fixed_carrier else panel.carrier
        mask = np.zeros_like(panel.mask) if fixed_mask else panel.mask
        rows, row_of = np.unique([panel.cell_of[0], blocks[0]], axis=1, return_inverse=True)
        columns, column_of = np.unique([panel.cell_of[1], blocks[1], carrier], axis=1, return_inverse=True)
        self._cells = rows[0], columns[0]
        self._background = mask[np.ix_(rows[1], columns[1])] + columns[2].astype(np.int32)

        fixed = (panel.mask - mask)[np.ix_(*panel.block_of)] + (panel.carrier - carrier)
        self._moved_out = moved_out = slm.glass_field if fixed.any() else 0.0
        self._amplitudes = (slm.reflections() - moved_out).astype(np.complex64)
        self._mixing: list[Array] = []
        if slm.crosstalk:
            (down, row_of), (across, column_of) = (_mixtures(slm, tile_of) for tile_of in (row_of, column_of))
            self._mixing = [down, across.T.copy()]
        self.shape: Shape = int(row_of.max()) + 1, int(column_of.max()) + 1
        self.steps: list[Step] = [
            Separable(np.eye(self.shape[0])[row_of], np.eye(self.shape[1])[column_of]),
            Screen(
                panel.illumination * phasor(slm.blurred(slm.phase(fixed % slm.gray_levels))),
                panel.illumination * moved_out if moved_out else None,
            ),
        ]

    def __call__(self, patterns: Array) -> Array:
        """(batch, 1, *shape) the tiles' amplitudes.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
        """
        levels = self._slm.hologram(spread(patterns, *self._cells), like(patterns, self._background))
        if not self._mixing:
            return look_up(self._amplitudes, levels)[:, None]
        down, across = (like(levels, matrix) for matrix in self._mixing)
        amplitudes = self._slm.response(down @ self._slm.phase(as_type(levels, "float32")) @ across)
        if self._moved_out:
            amplitudes -= self._moved_out
        return amplitudes[:, None]


def _mixtures(slm: SLM, tile_of: Array) -> tuple[Array, Array]:
    """The different mixtures (mixtures, tiles) that crosstalk makes of a line of tiles, and each pixel's."""
    shares = slm.blurred(np.eye(tile_of.max() + 1)[tile_of], axes=(0,))
    mixtures, mixture_of = np.unique(shares.round(9), axis=0, return_inverse=True)
    return mixtures.astype(np.float32), mixture_of


Source = Modulator | Window


def exact_modulators(panel: LitPixels | Window) -> Sequence[Source]:
    """The tilings to choose from."""
    if isinstance(panel, Window):
        return [panel]
    choices = {(False, False)}
    slm = panel.slm
    highest = panel.mask.max() + panel.carrier.max() + round(slm.phase_depth / (2 * np.pi) * slm.gray_levels)
    # Where the levels wrap, only an ideal panel gives the same light as if they did not.
    wraps_cleanly = (slm.phase_scale == 1 and not slm.crosstalk) or highest < slm.gray_levels
    if slm.adds_gray_levels and wraps_cleanly and not slm.bends:
        has_mask, has_carrier = bool(panel.mask.any()), bool(panel.carrier.any())
        choices |= {(False, has_carrier), (has_mask, has_carrier)}
    return [Modulator(panel, *choice) for choice in sorted(choices)]
