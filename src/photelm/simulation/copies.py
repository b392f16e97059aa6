"""The features behind a fan-out, from only those pixels of each copy that the camera sums."""

from collections.abc import Sequence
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
        columns: Likewise the columns.
        side: Of a square, in pixels.
        chosen: (features,) each feature's place in an array of (copies, rows, columns).
    """

    rows: Array
    columns: Array
    side: int
    chosen: Array

    @classmethod
    def of(cls, rig: Realization) -> Self:
        """The lattice of a rig whose camera has the layout "copies".

        Args:
            rig: A built rig.
        """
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
    """Whether the camera sums the same squares on every copy that a fan-out makes.

    Args:
        camera: The rig's.
        steps: Those of its optics.
    """
    return camera.layout == "copies" and any(isinstance(step, Convolutions) for step in steps[-1:])


def copy_features(optics: Optics, detector: Detector, patterns: Array, ids: Array) -> Array:
    """(batch, features) as `Simulator.features`, for optics that ends in `Convolutions`.

    Every pixel still has its own noise, clipping and rounding. Only the random numbers are not made anew: a frame
    takes a stretch of one long table, at a place that its id fixes.

    Args:
        optics: The compiled optics.
        detector: Its camera has the layout "copies".
        patterns: (batch, *cells) from 0 to 1, or complex.
        ids: (batch,) whole numbers that fix the noise.
    """
    optics.check(patterns)
    *before, convolutions = optics.operator.steps
    assert isinstance(convolutions, Convolutions)
    device, camera, lattice = optics.device, detector.rig.camera, Lattice.of(detector.rig)
    down, across = map(device.put, lattice.bands())
    extent, chosen, shown = (down.shape[1], across.shape[1]), device.put(lattice.chosen), device.put(patterns)
    xp, n_pixels = array_namespace(shown), convolutions.taps.shape[1] * extent[0] * extent[1]
    table, keys = _noise_table(n_pixels, device), noise.subkeys(ids, detector.seed)
    amplitude = detector.electrons_per_share**0.5
    features: Array = xp.zeros((len(patterns), len(chosen)), dtype=xp.float32, device=shown.device)

    def simulate(batch: slice) -> None:
        fields = amplitude * propagate(before, optics.modulator(shown[batch]), patterns[batch])
        own_keys = [noise.subkeys(keys[batch], frame) for frame in range(camera.frames)]
        for row in range(len(fields)):  # one frame fills a processor's cache
            electrons = convolutions.power_in(fields[row : row + 1], lattice.corner, extent).reshape(1, -1)
            for key in (own[row : row + 1] for own in own_keys):
                start = int(key[0] % _NOISE_STARTS)
                normal = xp.asarray(table[None, start : start + n_pixels], copy=True)
                counts = camera.detect_with(electrons, key, normal).reshape(-1, *extent)
                sums = (down @ counts).reshape(-1, extent[1]) @ across.T
                features[batch.start + row] += sums.reshape(-1)[chosen] / camera.frames

    for_each_batch(simulate, len(patterns), _BATCH, device.is_numpy)
    return features


def copy_light(optics: Optics, patterns: Array) -> Array:
    """(batch, features) the share of the laser's power on each feature's pixels, without noise or saturation.

    Args:
        optics: As for `copy_features`.
        patterns: Likewise.
    """
    *before, convolutions = optics.operator.steps
    assert isinstance(convolutions, Convolutions)
    device, lattice = optics.device, Lattice.of(optics.rig)
    down, across = map(device.put, lattice.bands())
    light = np.empty((len(patterns), len(lattice.chosen)), np.float32)

    def simulate(one: slice) -> None:
        fields = propagate(before, optics.modulator(device.put(patterns[one])), patterns[one])
        power = convolutions.power_in(fields, lattice.corner, (down.shape[1], across.shape[1]))
        light[one] = to_numpy(down @ power @ across.T).ravel()[lattice.chosen]

    for_each_batch(simulate, len(patterns), 1, device.is_numpy)
    return light


@lru_cache(maxsize=2)
def _noise_table(n_pixels: int, device: Device) -> Array:
    return noise.normal(noise.subkeys(np.zeros(1), 0), _NOISE_STARTS + n_pixels, device).reshape(-1)
