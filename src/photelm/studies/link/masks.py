"""All-optical inference: the readout as one mask and one photodiode per mode."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from photelm.common.types import Array
from photelm.optics import Fiber, FreeSpace
from photelm.optics.fiber.span import LIGHT_SPEED
from photelm.studies.link.study import Link, train_on

PHOTONS = np.logspace(4, 11, 15)
BITS = (1, 2, 4, 8)
ASSUMED = {
    "photodiode_efficiency": 0.8,
    "photodiode_noise_electrons": 500,
    "photodiode_bandwidth_hz": 1e9,
    "electronics_joules_per_photodiode": 2e-12,
    "comparator_seconds": 1e-9,
    "fan_out_path_m": 0.2,
    "laser_wall_plug_efficiency": 0.2,
}


@dataclass(frozen=True, eq=False)
class Masks:
    """The light is split evenly over the masks. The greatest photodiode signal plus its bias names the mode."""

    levels: Array
    """(modes, rows, columns) transmission in 8 bits."""
    biases: Array
    """(modes,) to add to the signals, as shares of the sent power."""
    digital_accuracy: float
    linear_accuracy: float
    """Of the same weights behind the camera: what is lost by taking no square root."""
    accuracies: dict[int, list[float]]
    """By the masks' bit depth, at each of `PHOTONS` per symbol, over all strengths."""
    photons: float
    """The fewest of `PHOTONS` at which 8-bit masks come within a point of their best."""
    latency: float
    energy: float

    def summary(self) -> dict[str, Any]:
        facts = {key: value for key, value in vars(self).items() if key not in ("levels", "biases")}
        return facts | {"photons_tried": PHOTONS.tolist(), "assumed": ASSUMED}


def optical_masks(found: Link) -> Masks:
    frames, modes = found.frames, found.tested[2]
    optics, camera = frames.optics, frames.optics.rig.camera
    readout, scores = train_on(found.weather, frames.features, None, "none")
    count = len(readout.intercept)
    weights = np.zeros((frames.test_light[0].size, count))
    np.add.at(weights, optics.rig.pooling.feature_pixels, readout.weights[:, None])
    biases = readout.intercept + camera.black_level * weights.sum(axis=0)
    # What all masks share at a pixel cannot change which signal is greatest, so it is taken off.
    weights -= weights.min(axis=1, keepdims=True)
    top = weights.max() or 1.0
    counts_per_share = (
        frames.photons_per_symbol
        * camera.quantum_efficiency
        * (camera.max_count - camera.black_level)
        / camera.full_well
    )
    light = frames.test_light.reshape(len(modes), -1)
    mean_light = frames.features[~found.weather.is_test].mean(axis=0, dtype=float)
    mean_pixels = np.zeros(len(weights))
    mean_pixels[optics.rig.pooling.feature_pixels] = (
        mean_light[:, None] / camera.binning**2 - camera.black_level
    ) / counts_per_share

    rng = np.random.default_rng(found.weather.seed)
    accuracies: dict[int, list[float]] = {}
    for bits in BITS:
        levels = _quantized(weights / top * (2**bits - 1), rng)
        transmission = levels / (2**bits - 1)
        # The bias also takes up what rounding does to the mean training frame.
        offsets = (biases / (top * counts_per_share) + mean_pixels @ (weights / top - transmission)) / count
        signals = light @ transmission / count
        accuracies[bits] = []
        for electrons in PHOTONS * ASSUMED["photodiode_efficiency"]:
            read = rng.poisson(signals * electrons) + rng.normal(
                0, ASSUMED["photodiode_noise_electrons"], signals.shape
            )
            accuracies[bits].append(float(np.mean((read + offsets * electrons).argmax(axis=1) == modes)))
    photons = float(PHOTONS[np.argmax(np.array(accuracies[BITS[-1]]) >= max(accuracies[BITS[-1]]) - 0.01)])
    elements = optics.rig.elements
    path = sum(e.distance for e in elements if isinstance(e, FreeSpace)) + sum(
        e.length * e.n_core for e in elements if isinstance(e, Fiber)
    )
    latency = (
        (path + ASSUMED["fan_out_path_m"]) / LIGHT_SPEED
        + 1 / ASSUMED["photodiode_bandwidth_hz"]
        + ASSUMED["comparator_seconds"]
    )
    energy = (
        photons * frames.photon_energy / ASSUMED["laser_wall_plug_efficiency"]
        + count * ASSUMED["electronics_joules_per_photodiode"]
    )
    return Masks(
        levels.T.reshape(count, *camera.pixels).astype(np.uint8),
        offsets,
        float(found.credit("receiver_pooled").mean()),
        float(np.mean(scores.argmax(axis=1) == modes)),
        accuracies,
        photons,
        latency,
        energy,
    )


def _quantized(values: Array, rng: np.random.Generator) -> Array:
    """Rounded with the error carried along the pixels, since neighbors see much the same light."""
    return np.asarray(np.diff(np.floor(np.cumsum(values, axis=0) + rng.random(values.shape[1])), axis=0, prepend=0))
