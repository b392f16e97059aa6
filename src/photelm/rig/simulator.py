"""The simulated bench."""

import copy
from collections.abc import Callable

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import NUMPY, Device, to_numpy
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

    def __init__(
        self,
        realization: Realization,
        cells: Shape,
        seed: int = 0,
        form: str | None = None,
        reference: Reference | None = None,
        device: Device = NUMPY,
    ) -> None:
        self.realization, self.cells, self.seed = realization, cells, seed
        self.camera, self.device = realization.rig.camera, device
        self.exposure = self.camera.exposure
        self.reference = reference or Reference(realization, cells)
        self.modulator, self.operator = compile_optics(self.reference, form, device)

    def expose(self, patterns: Array, exposure_ids: Array) -> Array:
        """Counts (batch, rows, columns) for `patterns` (batch, *cells) in [0, 1], or complex.

        The noise of a frame is fixed by the seed and its entry in `exposure_ids` (batch,).
        """
        ids = np.asarray(exposure_ids)
        return to_numpy(
            self._simulate(patterns, self.camera.pixels, lambda power, rows: self._counts(power, ids[rows]))
        )

    def features(self, patterns: Array, exposure_ids: Array) -> Array:
        """(batch, features): as `expose`, summed over each feature's pixels. They stay on the device."""
        shape = (self.camera.n_features,)
        return self._simulate(patterns, shape, lambda power, rows: self._features(power, exposure_ids[rows]))

    def power(self, patterns: Array) -> Array:
        """(batch, rows, columns) the share of the laser's power on each sensor pixel, without noise."""
        return to_numpy(self._simulate(patterns, self.camera.pixels, lambda power, rows: power))

    def features_from(self, power: Array, exposure_ids: Array) -> Array:
        """As `features`, from the result of `power`."""
        features = np.empty((len(power), self.camera.n_features), np.float32)

        def detect(rows: slice) -> None:
            features[rows] = self._features(np.array(power[rows]), exposure_ids[rows])

        for_each_batch(detect, len(power), max(1, 2**17 // power[0].size))
        return features

    def with_camera_of(self, realization: Realization) -> "Simulator":
        """A simulator for a rig with the same optics, which need not be compiled again."""
        other = copy.copy(self)
        other.realization, other.camera = realization, realization.rig.camera
        other.exposure = other.camera.exposure
        return other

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

    def _electrons_per_share(self) -> float:
        if self.exposure is None:
            raise PhotelmError("the exposure is not set. Call `set_exposure`, or give the rig a camera.exposure.")
        laser = self.realization.rig.laser
        return laser.power * self.exposure * self.camera.electrons_per_joule(laser.wavelength)

    def _counts(self, power: Array, ids: Array) -> Array:
        power *= self._electrons_per_share()
        return self.camera.detect(power.reshape(len(power), -1), subkeys(ids, self.seed)).reshape(power.shape)

    def _features(self, power: Array, ids: Array) -> Array:
        if not self.camera.sums_many_pixels:
            return self.realization.features(self._counts(power, ids))
        pixels = self.realization.feature_pixels
        electrons = array_namespace(power).take(power.reshape(len(power), -1), self.device.put(pixels.ravel()), axis=1)
        electrons = electrons.reshape(len(power), *pixels.shape)
        electrons *= self._electrons_per_share()
        return self.camera.detect_sums(electrons, subkeys(ids, self.seed))

    def _simulate(self, patterns: Array, shape: tuple[int, ...], finish: Callable[[Array, slice], Array]) -> Array:
        check_patterns(patterns, self.cells)
        shown = self.device.put(patterns)
        xp = array_namespace(shown)
        frames: Array = xp.empty((len(patterns), *shape), dtype=xp.float32, device=shown.device)

        def simulate(batch: slice) -> None:
            for piece, power in self.operator(self.modulator(shown[batch]), patterns[batch]):
                rows = slice(batch.start + piece.start, batch.start + piece.stop)
                frames[rows] = finish(power, rows)

        if len(patterns) <= min(16, self.operator.batch_size):  # a feedback loop's few frames are not worth threads
            simulate(slice(0, len(patterns)))
        else:
            for_each_batch(
                simulate, len(patterns), min(self.operator.batch_size, -(-len(patterns) // 2)), self.device.is_numpy
            )
        return frames


def check_patterns(patterns: Array, cells: Shape) -> None:
    sizes = np.abs(patterns) if np.iscomplexobj(patterns) else patterns
    if patterns.shape[1:] != cells or not (sizes.min() >= 0 and sizes.max() <= 1 + 1e-6):
        raise PhotelmError(
            f"patterns must have the shape (batch, {cells[0]}, {cells[1]}), and values in [0, 1] or complex ones of "
            "size at most 1."
        )
