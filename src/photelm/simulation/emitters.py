"""Incoherent light: each pixel of the SLM or the scene shines by itself, so the frames are linear in the intensities.

The pixels of one tile are equally bright, and only a few of their mixtures pass the optics. Those are its *modes*. Each
takes the rig's usual steps as a field, and a tile's response is the sum of its modes' frames.
"""

from collections.abc import Callable, Sequence

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, as_type, like
from photelm.common.resources import for_each_batch
from photelm.common.types import Array, Shape
from photelm.optics.engine.products import Separable
from photelm.optics.engine.steps import Step, Values, propagate
from photelm.simulation.panel import NO_VALUES, LitPixels
from photelm.simulation.tiles import Tiles

_FIELDS_AT_ONCE = 32


class Emitters:
    """The tiles of a panel, with their modes along y and along x.

    Args:
        passing: For y and for x, (anything, pixels) the first thing that the optics does to the light.
        accuracy: The share of a tile's passing light that its modes may leave out.

    Attributes:
        shape: The numbers of modes along y and x. A field of that shape holds the amplitude of each pair.
        steps: Turn such a field into the light on the pixels.
    """

    takes_fields, is_open = False, False

    def __init__(self, panel: LitPixels, passing: Sequence[Array], accuracy: float) -> None:
        self._tiles, self._slm = Tiles(panel), panel.slm
        sides = [_modes(own, tile_of, accuracy / 2) for own, tile_of in zip(passing, self._tiles.tile_of, strict=True)]
        (down, row_of), (across, column_of) = sides
        self.shape: Shape = len(row_of), len(column_of)
        self.steps: Sequence[Step] = [Separable(down, across)]
        self._tile_of = row_of, column_of
        rows, columns = (np.eye(own.max() + 1)[own] / np.bincount(own) for own in self._tiles.tile_of)
        self._brightness = (rows.T @ panel.illumination**2 @ columns).astype(np.float32)

    def __call__(self, patterns: Array, values: Values = NO_VALUES) -> Array:
        """(batch, tiles) the share of the source's power that each pixel of a tile sends out."""
        intensity = self._slm.intensity(self._tiles.levels(patterns)) * like(patterns, self._brightness)
        return as_type(intensity, "float32").reshape(len(patterns), -1)

    def responses(
        self, steps: Sequence[Step], sense: Callable[[Array], Array], device: Device, tiles: Array | None = None
    ) -> Array:
        """(tiles, outputs) what the sensor gets from each of some tiles, if its pixels have unit power.

        Args:
            steps: All that follow a field of modes.
            sense: Turns the fields behind them into power.
            tiles: Their numbers, counted row by row; by default all.
        """
        count = self._tile_of[1].max() + 1
        owners = (self._tile_of[0][:, None] * count + self._tile_of[1]).ravel()
        tiles = np.unique(owners) if tiles is None else tiles
        (down, across), rest = _first_factors(steps, self.shape, device)
        pieces = {}

        def respond(batch: slice) -> None:
            modes = np.flatnonzero(np.isin(owners, tiles[batch]))
            rows, columns = (device.put(index) for index in np.divmod(modes, self.shape[1]))
            power = sense(propagate(rest, down.T[rows][:, None, :, None] * across.T[columns][:, None, None, :]))
            summing = device.put((tiles[batch, None] == owners[modes]).astype(np.float32))
            pieces[batch.start] = summing @ as_type(power, "float32").reshape(len(modes), -1)

        size = max(1, _FIELDS_AT_ONCE * device.batch_factor * (owners.max() + 1) // len(owners))
        for_each_batch(respond, len(tiles), size, device.is_numpy)
        joined: Array = array_namespace(pieces[0]).concat([pieces[start] for start in sorted(pieces)])
        return joined

    def drawn_responses(
        self, steps: Sequence[Step], sense: Callable[[Array], Array], rng: np.random.Generator, device: Device
    ) -> Array:
        """As `responses` for all tiles, but from one random mixture of each tile's modes. Its mean is exact."""
        factors, rest = _first_factors(steps, self.shape, device)
        mixed = []
        for factor, tile_of in zip(factors, self._tile_of, strict=True):
            mixing = np.eye(tile_of.max() + 1)[tile_of] * np.exp(2j * np.pi * rng.random((len(tile_of), 1)))
            mixed.append((factor @ device.put(mixing.astype(np.complex64))).T)
        fields = mixed[0][:, None, None, :, None] * mixed[1][None, :, None, None, :]
        power = sense(propagate(rest, fields.reshape(-1, *fields.shape[2:])))
        return power.reshape(len(power), -1)


def _modes(passing: Array, tile_of: Array, left_out: float) -> tuple[Array, Array]:
    """(pixels, modes) orthonormal mixtures of each tile's pixels, and (modes,) the tile of each."""
    columns, owners = [], []
    for tile in range(tile_of.max() + 1):
        own = passing[:, tile_of == tile]
        powers, mixtures = np.linalg.eigh(own.conj().T @ own)
        kept = np.cumsum(powers) >= min(left_out * powers.sum(), powers.sum())
        columns.append(np.eye(len(tile_of))[:, tile_of == tile] @ mixtures[:, kept])
        owners += [tile] * int(kept.sum())
    return np.hstack(columns), np.array(owners)


def _first_factors(steps: Sequence[Step], shape: Shape, device: Device) -> tuple[Sequence[Array], Sequence[Step]]:
    """One mode behind a separable step is an outer product, which takes no matrix product."""
    if steps and steps[0].factors is not None:
        return steps[0].factors, steps[1:]
    return [device.put(np.eye(count, dtype=np.complex64)) for count in shape], steps
