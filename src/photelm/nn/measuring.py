"""A bench in the forward pass of a network (physics-aware training: Wright et al., Nature, 2022)."""

import warnings
from contextlib import ExitStack

import numpy as np

from photelm.common.types import Array
from photelm.lab import BenchFile, open_station
from photelm.lab.darks import dark_frame
from photelm.lab.timing import apply_settings, measure_timing
from photelm.rig import Realization
from photelm.simulation.panel import LitPixels

_HEADROOM = 0.7  # of the exposure, since training gathers light on the features
_STRAY = 0.01  # the share of the pixels that may be hot or stuck


class Measuring:
    """An open bench that shows patterns under any mask.

    Args:
        patterns: (batch, *cells) on which the timing and the exposure are set.
    """

    def __init__(self, bench: BenchFile, rig: Realization, patterns: Array, seed: int) -> None:
        self._panel = LitPixels(rig, (patterns.shape[1], patterns.shape[2]))
        with ExitStack() as devices:
            self.station = station = devices.enter_context(open_station(bench, rig, seed))
            apply_settings(station, measure_timing(station, patterns))
            if station.exposure and rig.camera.exposure is None:
                station.exposure *= _HEADROOM
            self._dark, self.first_exposure = dark_frame(station), station.exposure or 1.0
            self.close = devices.pop_all().close

    def __call__(self, patterns: Array, mask: Array | None) -> Array:
        """(batch, features) counts above the dark level, as if at the first exposure.

        Args:
            mask: As in `LitPixels.background`.
        """
        station, camera = self.station, self.station.rig.camera
        while True:
            exposure = station.exposure or self.first_exposure
            holograms = (self._panel.hologram(pattern[None], mask)[0] for pattern in patterns)
            frames = np.array([station.capture(station.writer.values(own)) for own in holograms])
            # Training gathers light on the features, and would go on pushing against a saturated camera.
            saturated = float(np.mean(frames >= station.camera.max_count))
            if saturated <= 2 * camera.saturation + _STRAY or camera.exposure is not None:
                break
            station.exposure = exposure / 2
            if (station.exposure or exposure) > 0.9 * exposure:
                message = f"the camera saturates even at {exposure:.3g} s, so features are cut off. Dim the laser."
                warnings.warn(message, stacklevel=1)
                break
        return station.rig.pooling((frames - self._dark) * (self.first_exposure / exposure)).clip(0)
