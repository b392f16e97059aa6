"""From patterns to complex amplitudes, one per tile.

A tile is a set of SLM pixels that always reflect in step with each other, so working per tile is
exact, gray levels included. Mask and carrier are whole gray levels: where the SLM only adds levels,
their phase is a fixed factor that can be moved out of the tiles and into the optics. With crosstalk,
the pixels at a tile's edges are tiles of their own.
"""

from collections.abc import Sequence

import numpy as np

from photelm.common.devices import as_type, has_gradient, like, look_up, phasor
from photelm.common.types import Array, Shape
from photelm.optics import SLM
from photelm.optics.engine.products import Screen, Separable
from photelm.optics.engine.steps import Step, Values
from photelm.simulation.emitters import Emitters
from photelm.simulation.moments import MOMENTS
from photelm.simulation.panel import NO_VALUES, LitPixels, Window
from photelm.simulation.tiles import Tiles


class Modulator:
    """One way of tiling the panel.

    Args:
        fixed_mask: Whether the mask's phase is moved out of the tiles and into `steps`.
        is_open: Whether that mask is being trained. A `FoldedMask` then takes the place of `steps`.
        has_crosstalk: False to leave out the crosstalk between tiles.

    Attributes:
        tiling: `fixed_mask` and `fixed_carrier`.
        shape: Rows and columns of tiles.
        tile_of: The tile of each row of pixels, and of each column.
        steps: The linear optics that turns the tiles' amplitudes into the light leaving the SLM.
    """

    def __init__(
        self, panel: LitPixels, fixed_mask: bool, fixed_carrier: bool, is_open: bool = False, has_crosstalk: bool = True
    ) -> None:
        self.panel, slm = panel, panel.slm
        self.tiling, self.is_open = (fixed_mask, fixed_carrier), is_open
        self._tiles = tiles = Tiles(panel, fixed_mask, fixed_carrier)
        row_of, column_of = tiles.tile_of
        fixed = (panel.mask - tiles.mask)[np.ix_(*panel.block_of)] + (panel.carrier - tiles.carrier)
        self._moved_out = moved_out = slm.glass_field if fixed.any() or (is_open and not panel.has_plate) else 0.0
        self._amplitudes = (slm.reflections() - moved_out).astype(np.complex64)
        self._mixing: list[Array] = []
        if slm.crosstalk and has_crosstalk:
            (of_rows, row_of), (of_columns, column_of) = (_mixtures(slm, tile_of) for tile_of in (row_of, column_of))
            self._mixing = [of_rows, of_columns.T.copy()]
        self.shape: Shape = int(row_of.max()) + 1, int(column_of.max()) + 1
        self.tile_of = row_of, column_of
        firsts = (np.unique(tile_of, return_index=True)[1] for tile_of in self.tile_of)
        self._patch_of = [patch_of[first] for patch_of, first in zip(panel.patch_of, firsts, strict=True)]
        self.steps: list[Step] = []
        if not is_open:
            beam = panel.through_plate(panel.illumination)
            lit = beam * phasor(slm.delay(fixed % slm.gray_levels))
            self.steps.append(Separable(np.eye(self.shape[0])[row_of], np.eye(self.shape[1])[column_of]))
            self.steps.append(Screen(lit, beam * moved_out if moved_out else None))

    @property
    def is_real(self) -> bool:
        """Whether a steady panel gives only real amplitudes, as mirrors do."""
        return not self._amplitudes.imag.any()

    def __call__(self, patterns: Array, values: Values = NO_VALUES) -> Array:
        """(batch, 1, *shape) the tiles' amplitudes, for patterns (batch, *cells) from 0 to 1, or complex."""
        slm = self.panel.slm
        levels = self._tiles.levels(patterns)
        amplitudes: Array
        if MOMENTS in values:
            amplitudes = values[MOMENTS].reflect(slm, as_type(levels, "float32"), self._patch_of, self._mixed)
        elif not self._mixing and not has_gradient(levels):
            return look_up(self._amplitudes, levels)[:, None]
        else:
            amplitudes = slm.reflect(as_type(levels, "float32"), self._mixed)
        return (amplitudes - self._moved_out if self._moved_out else amplitudes)[:, None]

    def _mixed(self, phase: Array) -> Array:
        if not self._mixing:
            return phase
        down, across = (like(phase, matrix) for matrix in self._mixing)
        mixed: Array = down @ phase @ across
        return mixed


def _mixtures(slm: SLM, tile_of: Array) -> tuple[Array, Array]:
    """The different mixtures (mixtures, tiles) that crosstalk makes of a line of tiles, and each pixel's."""
    shares = slm.blurred(np.eye(tile_of.max() + 1)[tile_of], axes=(0,))
    mixtures, mixture_of = np.unique(shares.round(9), axis=0, return_inverse=True)
    return mixtures.astype(np.float32), mixture_of


Source = Modulator | LitPixels | Window | Emitters
"""Turns patterns into the fields with which compiled optics starts."""


def exact_modulators(panel: LitPixels | Window) -> Sequence[Source]:
    """The tilings to choose from."""
    if isinstance(panel, Window):
        return [panel]
    choices = {(False, False)}
    if _adds_phases(panel, int(panel.mask.max())) and not panel.slm.flicker:  # which stretches the mask's phase too
        has_mask, has_carrier = bool(panel.mask.any()), bool(panel.carrier.any())
        choices |= {(False, has_carrier), (has_mask, has_carrier)}
    if panel.has_plate:
        choices = {(True, fixed_carrier) for _, fixed_carrier in choices}
    return [Modulator(panel, *choice) for choice in sorted(choices)]


def under_open_mask(panel: LitPixels | Window, is_rough: bool) -> Modulator | None:
    """The tiling that holds for any mask, if there is one. A rough one ignores wraps and the data's crosstalk."""
    if isinstance(panel, Window):
        return None
    deepest = round(panel.depth / (2 * np.pi) * panel.slm.gray_levels)
    is_foldable = not panel.carrier.any() if panel.has_plate else _adds_phases(panel, deepest, may_wrap=is_rough)
    if not is_foldable:
        return None
    return Modulator(panel, True, True, is_open=True, has_crosstalk=not is_rough)


def _adds_phases(panel: LitPixels, deepest_mask: int, may_wrap: bool = False) -> bool:
    """Whether the phase of a pixel is simply that of the data plus that of the mask and the carrier."""
    slm = panel.slm
    highest = deepest_mask + panel.carrier.max() + round(slm.phase_depth / (2 * np.pi) * slm.gray_levels)
    # Where the levels wrap, only an ideal panel gives the same light as if they did not.
    wraps_cleanly = (slm.phase_scale == 1 and not slm.crosstalk) or highest < slm.gray_levels
    return slm.adds_gray_levels and not slm.bends and bool(wraps_cleanly or may_wrap)
