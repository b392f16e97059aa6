"""The simulated bench."""

from collections.abc import Callable

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch
from photelm.common.types import Array, Shape
from photelm.optics.noise import subkeys
from photelm.rig.compiler import compile_optics
from photelm.rig.realization import Realization
from photelm.rig.reference import Reference

_LEAST_LIGHT = 1e-6
_BUDGET_PATTERNS = 8


class Simulator:
    """A compiled rig that shows patterns on a grid of `cells` and returns camera frames.

    `seed` fixes the camera's noise. `exposure`, in s, starts as the rig's; `set_exposure` chooses one.
    """

    def __init__(self, realization: Realization, cells: Shape, seed: int = 0, form: str | None = None) -> None:
        self.realization, self.cells, self.seed = realization, cells, seed
        self.camera = realization.rig.camera
        self.exposure = self.camera.exposure
        self.reference = Reference(realization, cells)
        self.modulator, self.operator = compile_optics(self.reference, form)

    def expose(self, patterns: Array, exposure_ids: Array) -> Array:
        """Counts (batch, rows, columns) for `patterns` (batch, *cells) in [0, 1].

        The noise of a frame is fixed by the seed and its entry in `exposure_ids` (batch,).
        """
        if self.exposure is None:
            raise PhotelmError("the exposure is not set. Call `set_exposure`, or give the rig a camera.exposure.")
        laser = self.realization.rig.laser
        electrons = laser.power * self.exposure * self.camera.electrons_per_joule(laser.wavelength)
        keys = subkeys(np.asarray(exposure_ids), self.seed)

        def detect(power: Array, frames: slice) -> Array:
            power *= electrons
            return self.camera.detect(power.reshape(len(power), -1), keys[frames]).reshape(power.shape)

        return self._frames(patterns, detect)

    def power(self, patterns: Array) -> Array:
        """(batch, rows, columns) the share of the laser's power on each sensor pixel, without noise."""
        return self._frames(patterns, lambda power, frames: power)

    def light_budget(self, patterns: Array) -> dict[str, float]:
        """The share of the laser's power left after each part. Next to none is an error."""
        few = patterns[:_BUDGET_PATTERNS]
        budget = self.reference.light_budget(few)
        budget["camera"] = float(self.power(few).sum(dtype=float) / len(few))
        for part, share in budget.items():
            if share < _LEAST_LIGHT:
                raise PhotelmError(
                    f"the camera is dark: {part} {'catches' if part == 'camera' else 'passes'} only {share:.1e} "
                    "of the laser's power. Check its size, position and angle against the beam."
                )
        return budget

    def _frames(self, patterns: Array, finish: Callable[[Array, slice], Array]) -> Array:
        if patterns.shape[1:] != self.cells or not (patterns.min() >= 0 and patterns.max() <= 1):
            raise PhotelmError(
                f"patterns must have the shape (batch, {self.cells[0]}, {self.cells[1]}) and values in [0, 1]."
            )
        frames = np.empty((len(patterns), *self.camera.pixels), np.float32)

        def simulate(batch: slice) -> None:
            for piece, power in self.operator(self.modulator(patterns[batch])):
                rows = slice(batch.start + piece.start, batch.start + piece.stop)
                frames[rows] = finish(power, rows)

        for_each_batch(simulate, len(patterns), min(self.operator.batch_size, -(-len(patterns) // 2)))
        return frames
