"""The pixels of a panel that always show the same level."""

import numpy as np

from photelm.common.devices import like
from photelm.common.types import Array
from photelm.simulation.panel import LitPixels, spread


class Tiles:
    """The panel's pixels, in groups that always show the same level.

    Args:
        fixed_mask: Whether the mask is left out, so that it does not tell one tile from another.
        fixed_carrier: Likewise the carrier.

    Attributes:
        mask: What the tiles show of the panel's.
        carrier: Likewise.
        tile_of: The tile of each row of pixels, and of each column.
    """

    def __init__(self, panel: LitPixels, fixed_mask: bool = False, fixed_carrier: bool = False) -> None:
        blocks = [np.zeros_like(block) if fixed_mask else block for block in panel.block_of]
        self.carrier = np.zeros_like(panel.carrier) if fixed_carrier else panel.carrier
        self.mask = np.zeros_like(panel.mask) if fixed_mask else panel.mask
        down = [panel.cell_of[0], blocks[0], panel.patch_of[0]]
        across = [panel.cell_of[1], blocks[1], self.carrier, panel.patch_of[1]]
        (rows, row_of), (columns, column_of) = (np.unique(own, axis=1, return_inverse=True) for own in (down, across))
        self._slm, self._cells, self.tile_of = panel.slm, (rows[0], columns[0]), (row_of, column_of)
        self._background = self.mask[np.ix_(rows[1], columns[1])] + columns[2].astype(np.int32)

    def levels(self, patterns: Array) -> Array:
        """(batch, rows, columns) the gray level of each tile, for patterns (batch, *cells)."""
        return self._slm.hologram(spread(patterns, *self._cells), like(patterns, self._background))

    def on_pixels(self, values: Array) -> Array:
        """(batch, rows, columns) for each pixel, from a value for each tile."""
        return values.take(self.tile_of[1], axis=2).take(self.tile_of[0], axis=1)
