"""The features behind a fan-out, from only those pixels of each copy that the camera sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, to_numpy
from photelm.common.resources import for_each_batch
from photelm.common.types import Array, Shape
from photelm.optics import Camera
from photelm.optics.engine.convolutions import Convolutions
from photelm.optics.engine.steps import Step, propagate
from photelm.optics.parts import noise
from photelm.rig import Realization
from photelm.simulation.detector import Detector
from photelm.simulation.optics import Optics

_BATCH = 64
_NOISE_STARTS = 2**21  # two frames have the same noise with a chance of one in this many


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """The squares that the camera sums, which lie at the same places on every copy.

    Attributes:
        rows: The rows of a copy at which squares start.
        side: Of a square, in pixels.
        chosen: (features,) each feature's place in an array of (copies, rows, columns).
    """

    rows: Array
    columns: Array
    side: int
    chosen: Array

    @classmethod
    def of(cls, rig: Realization) -> Self:
        """The lattice of a rig whose camera has the layout "copies"."""
        copy, within = np.divmod(rig.pooling.positions, np.floor_divide(rig.camera.pixels, rig.copies))
        (rows, row_of), (columns, column_of) = (np.unique(starts, return_inverse=True) for starts in within.T)
        chosen = np.ravel_multi_index((*copy.T, row_of, column_of), (*rig.copies, len(rows), len(columns)))
        return cls(rows, columns, rig.camera.binning, chosen)

    @property
    def corner(self) -> Shape:
        """The first row and column of the rectangle that holds all squares."""
        return int(self.rows[0]), int(self.columns[0])

    def bands(self) -> list[Array]:
        """For the rows and for the columns, (squares, lines of that rectangle): 1 where a square covers a line."""
        behind = (np.arange(own[0], own[-1] + self.side) - own[:, None] for own in (self.rows, self.columns))
        return [((own >= 0) & (own < self.side)).astype(np.float32) for own in behind]


def reads_copies(camera: Camera, steps: Sequence[Step]) -> bool:
    """Whether the camera sums the same squares on every copy that a fan-out makes."""
    return camera.layout == "copies" and any(isinstance(step, Convolutions) for step in steps[-1:])


def copy_features(optics: Optics, detector: Detector, patterns: Array, ids: Array) -> Array:
    """(batch, features) as `Simulator.features`, for optics that ends in `Convolutions`.

    Every pixel still has its own noise, clipping and rounding. Only the random numbers are not made anew: a frame
    takes a stretch of one long table, at a place that its id fixes.

    Args:
        detector: Its camera has the layout "copies".
        patterns: (batch, *cells) from 0 to 1, or complex.
        ids: (batch,) whole numbers that fix the noise.
    """
    optics.check(patterns)
    camera, keys = detector.rig.camera, noise.subkeys(ids, detector.seed)
    keys_of_frames = np.column_stack([noise.subkeys(keys, frame) for frame in range(camera.frames)])

    def detect(electrons: Array, row: int) -> Array:
        table, frames = _noise_table(electrons.shape[1], optics.device), []
        for key in keys_of_frames[row, :, None]:
            start = int(key[0] % _NOISE_STARTS)
            frames.append(camera.detect_with(electrons, key, table[None, start : start + electrons.shape[1]]))
        return frames[0] if camera.frames == 1 else sum(frames[1:], frames[0]) / camera.frames

    return _summed(optics, detector.rig, patterns, detector.electrons_per_share, detect)


def copy_light(optics: Optics, patterns: Array) -> Array:
    """(batch, features) the share of the laser's power on each feature's pixels, without noise or saturation."""
    return to_numpy(_summed(optics, optics.rig, patterns, 1.0, lambda power, row: power))


def _summed(
    optics: Optics, rig: Realization, patterns: Array, factor: float, read: Callable[[Array, int], Array]
) -> Array:
    """(batch, features) the sums of what `read` makes of each frame's power (1, pixels), given also its row.

    The power is a share of the laser's, times `factor`.
    """
    *before, convolutions = optics.operator.steps
    assert isinstance(convolutions, Convolutions)
    device, lattice, shown = optics.device, Lattice.of(rig), optics.device.put(patterns)
    down, across = lattice.bands()
    extent = down.shape[1], across.shape[1]
    # As two plain products for all copies, first along the rows and then down the columns.
    along_rows = device.put(across.T.copy())
    along_columns = device.put(np.kron(down.T, np.eye(len(across), dtype=np.float32)))
    xp, chosen = array_namespace(shown), device.put(lattice.chosen)
    sums: Array = xp.empty((len(patterns), len(chosen)), dtype=xp.float32, device=shown.device)

    def simulate(batch: slice) -> None:
        fields = factor**0.5 * propagate(before, optics.modulator(shown[batch]), patterns[batch])
        for row, power in enumerate(convolutions.powers_in(fields, lattice.corner, extent), batch.start):
            strips = read(power.reshape(1, -1), row).reshape(-1, extent[1]) @ along_rows
            sums[row] = (strips.reshape(len(power), -1) @ along_columns).reshape(-1)[chosen]

    for_each_batch(simulate, len(patterns), _BATCH, device.is_numpy)
    return sums


@lru_cache(maxsize=2)
def _noise_table(n_pixels: int, device: Device) -> Array:
    return noise.normal(noise.subkeys(np.zeros(1), 0), _NOISE_STARTS + n_pixels, device).reshape(-1)
