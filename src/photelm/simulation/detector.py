"""From the light on the sensor to noisy counts and features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, like
from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics.parts.noise import normal, subkeys
from photelm.optics.parts.pooling import Pooling
from photelm.optics.table import Table

_NOISE_STARTS = 2**21  # two frames have the same noise with a chance of one in this many
_MANY_FRAMES = 1500  # from which the compiled loop is worth loading


@dataclass(frozen=True, eq=False, repr=False)
class Detector:
    """A rig's camera at one exposure.

    Attributes:
        rig: A built rig, of which only the laser and the camera matter.
        exposure: In s; None until one is chosen.
        seed: With a frame's id, it fixes that frame's noise.
    """

    rig: Table
    exposure: float | None
    seed: int

    @cached_property
    def pooling(self) -> Pooling:
        """Which pixels each feature sums."""
        return self.rig.pooling

    @property
    def electrons_per_share(self) -> float:
        """The electrons that all of the laser's power would free during the exposure."""
        if self.exposure is None:
            raise PhotelmError("the exposure is not set. Call `choose_exposure`, or give the rig a camera.exposure.")
        laser = self.rig.laser
        return laser.power * self.exposure * self.rig.camera.electrons_per_joule(laser.mean_wavelength)

    def counts(self, power: Array, ids: Array) -> Array:
        """(batch, rows, columns) the camera's frames.

        Args:
            power: (batch, rows, columns) shares of the laser's power, in float32.
            ids: (batch,) whole numbers. Frames with the same id have the same noise.
        """
        electrons = self._electrons(power.reshape(len(power), -1), ids)
        return self.rig.camera.detect(electrons, subkeys(ids, self.seed)).reshape(power.shape)

    def features(self, power: Array, ids: Array) -> Array:
        """(batch, features) the counts, summed over each feature's pixels.

        Args:
            power: As for `counts`.
            ids: As for `counts`.
        """
        if not self.rig.camera.sums_many_pixels:
            return self.pooling(self.counts(power, ids))
        pixels = self.pooling.feature_pixels
        read = array_namespace(power).take(power.reshape(len(power), -1), like(power, pixels.ravel()), axis=1)
        electrons = self._electrons(read, ids).reshape(len(power), *pixels.shape)
        return self.rig.camera.detect_sums(electrons, subkeys(ids, self.seed))

    def _electrons(self, power: Array, ids: Array) -> Array:
        """(batch, pixels) the mean numbers that shares of the laser's power free."""
        if not self.rig.laser.intensity_noise:
            return power * self.electrons_per_share
        scaled: Array = power * like(power, self.electrons_per_share * self._powers(ids)[:, None])
        return scaled

    def _powers(self, ids: Array) -> Array:
        return self.rig.laser.powers(subkeys(ids, self.seed), self.rig.camera.frames)

    def pixel_reader(self, ids: Array, device: Device) -> Callable[[Array, Array], Array]:
        """A function from fields (frames, 2, pixels) in roots of electrons, and their rows in the batch, to counts.

        Every pixel has its own noise, clipping and rounding. Only the random numbers are not made anew: a frame
        takes a stretch of one long table, at a place that its id fixes.

        Args:
            ids: (batch,) whole numbers that fix the noise.
            device: Where the electrons will be.
        """
        camera, keys = self.rig.camera, subkeys(ids, self.seed)
        keys_of_frames = np.column_stack([subkeys(keys, frame) for frame in range(camera.frames)])
        powers, starts = self._powers(ids).astype(np.float32), (keys_of_frames % _NOISE_STARTS).astype(int)
        quick = camera.quick_counter() if device.is_numpy and len(ids) >= _MANY_FRAMES else None

        def read(parts: Array, rows: Array) -> Array:
            count, frames = parts.shape[2], []
            table = _noise_table(count, device)
            if not quick:
                electrons = squared(parts)
                if self.rig.laser.intensity_noise:
                    electrons *= device.put(powers[rows, None])
            for frame in range(camera.frames):
                values = [table[None, start : start + count] for start in starts[rows, frame].tolist()]
                if quick:
                    each = zip(parts, values, powers[rows], strict=True)
                    frames.append(_joined([quick(own, normal[0], power) for own, normal, power in each]))
                else:
                    frames.append(camera.detect_with(electrons, keys_of_frames[rows, frame], _joined(values)))
            return frames[0] if camera.frames == 1 else sum(frames[1:], frames[0]) / camera.frames

        return read


def squared(parts: Array) -> Array:
    """(frames, pixels) the power of real and imaginary fields (frames, 2, pixels), which are overwritten."""
    parts *= parts
    power = parts[:, 0]
    power += parts[:, 1]
    return power


def _joined(rows: list[Array]) -> Array:
    """A single row is not copied."""
    return rows[0] if len(rows) == 1 else array_namespace(rows[0]).concat(rows)


@lru_cache(maxsize=2)
def _noise_table(n_pixels: int, device: Device) -> Array:
    return normal(subkeys(np.zeros(1), 0), _NOISE_STARTS + n_pixels, device).reshape(-1)
