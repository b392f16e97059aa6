"""The simulated bench: optics and a detector together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from photelm.common.devices import NUMPY, Device, to_numpy
from photelm.common.resources import for_each_batch
from photelm.common.types import Array, Shape
from photelm.optics import Camera
from photelm.optics.parts.noise import subkeys
from photelm.optics.table import Table
from photelm.simulation.detector import Detector, squared
from photelm.simulation.lattice import Lattice
from photelm.simulation.moments import MOMENTS, Moments
from photelm.simulation.optics import Optics


@dataclass(frozen=True, eq=False, repr=False)
class Simulator:
    """Shows patterns and returns camera frames, as a real bench does.

    Attributes:
        optics: From patterns to light.
        detector: From light to counts.
    """

    optics: Optics
    detector: Detector

    @classmethod
    def of(cls, rig: Table, cells: Shape, seed: int = 0, form: str | None = None, device: Device = NUMPY) -> Self:
        """Compile a rig. The exposure is the rig's own, if it has one.

        Args:
            rig: A built rig.
            cells: (rows, columns) of the patterns that it will show.
            seed: Fixes the camera's noise.
            form: As for `Optics.compile`.
            device: Where the arrays will live.
        """
        return cls(Optics.compile(rig, cells, form, device), Detector(rig, rig.camera.exposure, seed))

    @property
    def camera(self) -> Camera:
        """The rig's camera."""
        return self.detector.rig.camera

    @property
    def exposure(self) -> float | None:
        """In s."""
        return self.detector.exposure

    def at(self, exposure: float | None) -> Self:
        """The same simulator at another exposure.

        Args:
            exposure: In s.
        """
        return replace(self, detector=replace(self.detector, exposure=exposure))

    def expose(self, patterns: Array, exposure_ids: Array) -> Array:
        """(batch, rows, columns) counts.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
            exposure_ids: (batch,) whole numbers. With the seed, each fixes the noise of its frame.
        """
        ids = np.asarray(exposure_ids)
        frames = self.optics.map(
            patterns, self.camera.pixels, lambda power, rows: self.detector.counts(power, ids[rows]), self.moments(ids)
        )
        return to_numpy(frames)

    def moments(self, exposure_ids: Array, times: Array | None = None) -> Moments | None:
        """The SLM's flicker and the drift in some frames, if the rig has any.

        Args:
            exposure_ids: As for `features`.
            times: Likewise.
        """
        rig, seed = self.detector.rig, self.detector.seed
        if not rig.slm.flicker and times is None:
            return None
        return Moments.of(rig, subkeys(exposure_ids, seed), times, seed, rig.camera.frames)

    def features(self, patterns: Array, exposure_ids: Array, times: Array | None = None) -> Array:
        """(batch, features) the counts, summed over each feature's pixels. They stay on the device.

        Args:
            patterns: As for `expose`.
            exposure_ids: As for `expose`.
            times: (batch,) when each is shown, in s, if the rig drifts.
        """
        moments = self.moments(exposure_ids, times)
        lattice = self._lattice(patterns) if self.camera.shortcut else None
        if lattice is not None:
            read = self.detector.pixel_reader(exposure_ids, self.optics.device)
            return self._on_copies(lattice, patterns, self.detector.electrons_per_share, read, moments)
        shape = (self.camera.n_features,)
        return self.optics.map(
            patterns, shape, lambda power, rows: self.detector.features(power, exposure_ids[rows]), moments
        )

    def light(self, patterns: Array) -> Array:
        """(batch, features) the share of the laser's power on each feature's pixels, without noise or saturation.

        Args:
            patterns: (batch, *cells) from 0 to 1, or complex.
        """
        if (lattice := self._lattice(patterns)) is not None:
            return to_numpy(self._on_copies(lattice, patterns, 1.0, lambda parts, rows: squared(parts)))
        pooling = self.detector.pooling
        return to_numpy(self.optics.map(patterns, (self.camera.n_features,), lambda power, rows: pooling(power)))

    def _lattice(self, patterns: Array) -> Lattice | None:
        return Lattice.of(self.detector.rig, self.optics.operator.steps) if patterns.ndim == 3 else None

    def _on_copies(
        self,
        lattice: Lattice,
        patterns: Array,
        factor: float,
        read: Callable[[Array, Array], Array],
        moments: Moments | None = None,
    ) -> Array:
        """As `Lattice.sums`, for the share of the laser's power times `factor`."""
        optics = self.optics
        optics.check(patterns)
        shown, fan_out = optics.device.put(patterns), optics.operator.steps[-1]
        sums = optics.device.put(np.empty((len(patterns), self.camera.n_features), np.float32))

        def simulate(batch: slice) -> None:
            fields = factor**0.5 * optics.fields(shown[batch], {MOMENTS: moments[batch]} if moments else {}, slice(-1))
            numbers = np.arange(batch.start, batch.stop)
            sums[batch] = lattice.sums(fan_out, fields, lambda parts, rows: read(parts, numbers[rows]))

        for_each_batch(simulate, len(patterns), 64 * optics.device.batch_factor, optics.device.is_numpy)
        return sums

    def features_from(self, power: Array, exposure_ids: Array) -> Array:
        """As `features`, for light that the optics has given already.

        Args:
            power: (batch, rows, columns) shares of the laser's power.
            exposure_ids: As for `expose`.
        """
        features = np.empty((len(power), self.camera.n_features), np.float32)

        def detect(rows: slice) -> None:
            features[rows] = self.detector.features(np.asarray(power[rows]), exposure_ids[rows])

        for_each_batch(detect, len(power), max(1, 2**17 // power[0].size))
        return features


@dataclass(frozen=True, eq=False, repr=False)
class Replay(Simulator):
    """A simulator that is shown the same patterns again and again, as in setting the exposure.

    Attributes:
        power: (batch, rows, columns) their light, which is propagated only once.
    """

    power: Array

    def expose(self, patterns: Array, exposure_ids: Array) -> Array:
        """(batch, rows, columns) counts."""
        return self.detector.counts(self.power[: len(patterns)], np.asarray(exposure_ids))
