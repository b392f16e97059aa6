"""From patterns to complex amplitudes, one per tile.

A tile is a set of SLM pixels that always reflect in step with each other, so working per tile is
exact, gray levels included. Mask and carrier are whole gray levels: where the SLM only adds levels,
their phase is a fixed factor that can be moved out of the tiles and into the optics.
"""

from collections.abc import Sequence

import numpy as np

from photelm.common.devices import like, look_up
from photelm.common.types import Array, Shape
from photelm.optics.engine.steps import Screen, Separable, Step
from photelm.simulation.panel import LitPixels, Window, spread


class Modulator:
    """One way of tiling the panel.

    Args:
        panel: The SLM's lit pixels.
        fixed_mask: Whether the mask's phase is moved out of the tiles and into `steps`.
        fixed_carrier: Likewise for the carrier.

    Attributes:
        shape: Rows and columns of tiles.
        steps: The linear optics that turns the tiles' amplitudes into the light leaving the SLM.
    """

    def __init__(self, panel: LitPixels, fixed_mask: bool, fixed_carrier: bool) -> None:
        self._slm = slm = panel.slm
        # What is fixed does not tell one tile from another.
        blocks = [np.zeros_like(block) if fixed_mask else block for block in panel.block_of]
        carrier = np.zeros_like(panel.carrier) if fixed_carrier else panel.carrier
        mask = np.zeros_like(panel.mask) if fixed_mask else panel.mask
        rows, row_of = np.unique([panel.cell_of[0], blocks[0]], axis=1, return_inverse=True)
        columns, column_of = np.unique([panel.cell_of[1], blocks[1], carrier], axis=1, return_inverse=True)
        self.shape: Shape = rows.shape[1], columns.shape[1]
        self._cells = rows[0], columns[0]
        self._background = mask[np.ix_(rows[1], columns[1])] + columns[2].astype(np.int32)

        fixed = (panel.mask - mask)[np.ix_(*panel.block_of)] + (panel.carrier - carrier)
        cover_glass = np.sqrt(slm.unmodulated) if fixed.any() else 0.0
        self._amplitudes = (slm.reflections() - cover_glass).astype(np.complex64)
        self.steps: list[Step] = [
            Separable(np.eye(self.shape[0])[row_of], np.eye(self.shape[1])[column_of]),
            Screen(
                panel.illumination * slm.phasors()[fixed % slm.gray_levels],
                panel.illumination * cover_glass if cover_glass else None,
            ),
        ]

    def __call__(self, patterns: Array) -> Array:
        """(batch, 1, *shape) the tiles' amplitudes.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
        """
        levels = self._slm.hologram(spread(patterns, *self._cells), like(patterns, self._background))
        return look_up(self._amplitudes, levels)[:, None]


Source = Modulator | Window


def exact_modulators(panel: LitPixels | Window) -> Sequence[Source]:
    """The tilings to choose from.

    Args:
        panel: The SLM's lit pixels, or the window that takes their place.
    """
    if isinstance(panel, Window):
        return [panel]
    choices = {(False, False)}
    if panel.slm.adds_gray_levels:
        has_mask, has_carrier = bool(panel.mask.any()), bool(panel.carrier.any())
        choices |= {(False, has_carrier), (has_mask, has_carrier)}
    return [Modulator(panel, *choice) for choice in sorted(choices)]
