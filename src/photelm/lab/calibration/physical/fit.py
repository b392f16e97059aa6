"""Fit a rig to frames: the camera's placement by search, then everything by least squares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import approx_fprime, least_squares

from photelm.common.types import Array, Progress, no_progress
from photelm.lab.calibration.physical.light import Light
from photelm.lab.calibration.physical.unknowns import Unknown, Unknowns
from photelm.lab.registration import locate_spots, placed
from photelm.rig import Realization

# The blur in pixels, whether all unknowns are free, and the most steps. Blurred frames have a wider valley.
_STAGES = ((2.0, False, 3), (0.0, False, 4), (0.0, True, 6))
_NUDGE = 0.02  # of an unknown's spread, for its derivative
_PIXELS_PER_ERROR = 16  # a model's errors are shared by neighboring pixels, so they count as fewer
_SETTLED = 0.03  # a smaller relative gain ends a stage


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of `fit_rig`.

    Attributes:
        rig: With the fitted optics, SLM and camera placement. The laser's power and the noise are as they were.
        unknowns: As they were found, with their standard errors.
        undetermined: The names of those whose error the frames did not even bring to a third of what it was.
    """

    rig: Realization
    unknowns: list[Unknown]
    undetermined: list[str]


def fit_rig(
    rig: Realization, levels: Array, frames: Array, spots: int | None = None, progress: Progress = no_progress
) -> Fit:
    """The rig that explains some frames best. Each frame may have its own exposure and black level.

    Args:
        rig: The start, with its mask. Its camera reads one region, or single pixels at even steps.
        levels: (holograms, rows, columns) the gray levels that the active area showed.
        frames: (holograms, rows, columns) the counts for each.
        spots: The number of the hologram that makes spots. Without one, the camera must be placed within a grain.
    """
    top = rig.camera.max_count
    blurred = Misfit(frames, top, _STAGES[0][0])
    cameras = [rig.camera]
    if spots is not None:
        expected = Light(rig, levels[[spots]])(rig)[0]
        cameras += [placed(rig.camera, own) for own in locate_spots(rig.camera, expected, frames[spots])]
    # The placement and the focus that explain the blurred frames best are the start.
    focus = rig.camera.defocus + Unknowns(rig).depth_of_focus * np.array([0, -0.6, 0.6, -1.2, 1.2, -2, 2, -3, 3])
    trials = []
    for camera in cameras:
        trial = rig.model_copy(update={"camera": camera})
        trials.append((blurred.size(Light(trial, levels)(trial)), trial))
    trials.sort(key=lambda own: own[0])
    for _, best in trials[: 1 if trials[0][0] < 0.6 else 3]:
        light = Light(best, levels)
        for defocus in focus[1:]:
            trial = best.model_copy(update={"camera": best.camera.model_copy(update={"defocus": float(defocus)})})
            trials.append((blurred.size(light(trial)), trial))
    unknowns = Unknowns(min(trials, key=lambda own: own[0])[1])

    names = [own.name for own in unknowns.all]
    start, spread, low, high = np.array([(own.value, own.spread, own.low, own.high) for own in unknowns.all]).T

    def rig_at(point: Array) -> Realization:
        return unknowns.rig(dict(zip(names, (start + spread * point).tolist(), strict=True)))

    def residuals(misfit: Misfit, light: Light, point: Array) -> Array:
        return misfit(light(rig_at(point)))

    # A point counts each unknown in its spreads, from its start.
    bounds = (low - start) / spread, (high - start) / spread
    point = np.zeros(len(names)).clip(*bounds)
    for done, (blur, frees_all, most_steps) in enumerate(_STAGES):
        progress("Fitting the twin", done, len(_STAGES))
        misfit, light = Misfit(frames, top, blur), Light(rig_at(point), levels)
        free = np.flatnonzero([frees_all or own.is_coarse for own in unknowns.all])
        point, errors = _improved(partial(residuals, misfit, light), point, free, bounds, most_steps)
    progress("Fitting the twin", len(_STAGES), len(_STAGES))
    found = [
        replace(own, value=float(value), spread=float(error * own.spread))
        for own, value, error in zip(unknowns.all, start + spread * point, errors, strict=True)
    ]
    fitted = unknowns.simplified(rig_at(point))
    if fitted.laser.diameter is None:  # a flat beam has no center
        errors[[name.startswith("beam offset") for name in names]] = 1
    return Fit(fitted, found, [name for name, error in zip(names, errors, strict=True) if error > 1 / 3])


def _improved(
    residuals: Callable[[Array], Array], point: Array, free: Array, bounds: tuple[Array, Array], most_steps: int
) -> tuple[Array, Array]:
    """A point with smaller residuals, and the standard errors (free,) there. All are in units of the spreads.

    Args:
        point: (unknowns,) the start. A Gaussian prior about zero holds what the frames do not.
        free: (free,) the numbers of the unknowns that may change.
        bounds: The lowest and the highest point.
    """

    def moved(step: Array) -> Array:
        trial = point.copy()
        trial[free] += step
        return trial

    def error_of(left: Array) -> float:
        """The standard error of one residual."""
        return float(np.sqrt(_PIXELS_PER_ERROR * np.mean(left**2)))

    error = error_of(residuals(point))

    def with_prior(step: Array) -> Array:
        trial = moved(step)
        return np.concatenate([residuals(trial) / error, trial[free]])

    def jacobian(step: Array) -> Array:
        # SciPy's own differences are so small that they drown in the rounding of single precision.
        return np.asarray(approx_fprime(step, with_prior, _NUDGE))

    # From a step of zero, SciPy's first move is at most 1, which is one spread.
    room = [(bound - point)[free] for bound in bounds]
    best = least_squares(
        with_prior, np.zeros(len(free)), jacobian, room, method="dogbox", ftol=_SETTLED, max_nfev=most_steps + 1
    )
    # The errors go by what is left in the end, and not by what was left at the start.
    slopes = best.jac[: -len(free)] / error_of(best.fun[: -len(free)])
    curvature = slopes.T @ slopes + np.eye(len(free))
    return moved(best.x).clip(*bounds), np.sqrt(np.diag(np.linalg.inv(curvature)))


class Misfit:
    """What is left of some frames once a prediction, with the best gain and offset for each, is taken away.

    Args:
        frames: (holograms, rows, columns) counts.
        max_count: Saturated pixels are left out.
        blur: In pixels, the standard deviation of a Gaussian that smooths both.
    """

    def __init__(self, frames: Array, max_count: int, blur: float = 0.0) -> None:
        self._blur = blur
        light = frames - frames.min(axis=(1, 2), keepdims=True)
        # Noise and the model's errors both grow with the light.
        weights = np.ones_like(light) if blur else (light + light.mean(axis=(1, 2), keepdims=True) + 1e-6) ** -0.5
        self._weights = weights * (frames < max_count - 0.5)
        self._headroom = max_count / (np.quantile(light, 0.95, axis=(1, 2)) + 1)
        self._flat, self._frames = self._smoothed(np.ones_like(light)), self._smoothed(frames)
        self._varying = self._without_offset(self._frames)

    def __call__(self, predicted: Array) -> Array:
        """(holograms * pixels,) the residuals. Their squares sum to the share of the variance that is unexplained.

        Args:
            predicted: (holograms, rows, columns) in any unit.
        """
        shape, gains = self._regressed(predicted)
        sizes = np.linalg.norm(self._varying, axis=1, keepdims=True) * np.sqrt(len(gains)) + 1e-12
        return np.asarray((gains[:, None] * shape - self._varying) / sizes).ravel()

    def size(self, predicted: Array) -> float:
        """The share of the variance that is unexplained."""
        return float(np.sum(self(predicted) ** 2))

    def lines(self, predicted: Array) -> tuple[Array, Array]:
        """The gains and the offsets, both (holograms,), that turn a prediction into counts."""
        gains = self._regressed(predicted)[1]
        left = self._frames - gains[:, None] * self._smoothed(self._clipped(predicted))
        return gains, _dot(left, self._flat) / _dot(self._flat, self._flat)

    def _regressed(self, predicted: Array) -> tuple[Array, Array]:
        shape = self._without_offset(self._smoothed(self._clipped(predicted)))
        return shape, np.maximum(_dot(shape, self._varying), 0) / _dot(shape, shape)

    def _clipped(self, predicted: Array) -> Array:
        """A zero order in the wrong place must not outweigh all else."""
        ceilings = 2 * self._headroom * np.quantile(predicted, 0.95, axis=(1, 2))
        return np.asarray(np.minimum(predicted, ceilings[:, None, None]))

    def _smoothed(self, frames: Array) -> Array:
        weighted = frames * self._weights.astype(float)
        smooth: Array = gaussian_filter(weighted, (0, self._blur, self._blur), mode="constant")
        return smooth.reshape(len(frames), -1)

    def _without_offset(self, frames: Array) -> Array:
        return np.asarray(frames - self._flat * (_dot(frames, self._flat) / _dot(self._flat, self._flat))[:, None])


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("np,np->n", first, second) + 1e-300)
