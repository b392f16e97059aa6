"""All-optical inference: the readout as one mask and one photodiode per mode."""

from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array
from photelm.evaluation import evaluate, sources
from photelm.model import ledger
from photelm.rig.detectors import DETECTORS
from photelm.studies.link.frames import Frames
from photelm.studies.link.transmissions import Transmissions

PHOTONS = np.logspace(4, 11, 15)
BITS = (1, 2, 4, 8)
_IN_LEDGER = "photodiode_bandwidth_hz electronics_joules_per_photodiode comparator_seconds laser_wall_plug_efficiency"
ASSUMED = {
    "photodiode_efficiency": DETECTORS["photodiode"]["quantum_efficiency"],
    "photodiode_noise_electrons": DETECTORS["photodiode"]["read_noise"],
    "fan_out_path_m": 0.2,
    **{name: ledger.ASSUMED[name][0] for name in _IN_LEDGER.split()},
}


@dataclass(frozen=True, eq=False)
class Masks:
    """The light is split evenly over the masks. The greatest photodiode signal plus its bias names the mode.

    Attributes:
        levels: (modes, rows, columns) transmission in 8 bits.
        biases: (modes,) to add to the signals, as shares of the sent power.
        linear_accuracy: Of the masks' weights behind the camera: what is lost by taking no square root.
        accuracies: By the masks' bit depth, at each of `PHOTONS` per symbol, over all strengths.
        photons: The fewest of `PHOTONS` at which 8-bit masks come within a point of their best.
        latency: Of one decision, in s, estimated from `ASSUMED`.
    """

    levels: Array
    biases: Array
    linear_accuracy: float
    accuracies: dict[int, list[float]]
    photons: float
    latency: float
    energy: float


def optical_masks(sent: Transmissions, frames: Frames) -> Masks:
    """Train a readout that is linear in the light, turn it into masks, and test them with noisy photodiodes."""
    rig, modes, count = frames.receivers.optics.rig, sent.test_labels.mode, sent.n_symbols
    camera, feature_pixels = rig.camera, rig.pooling.feature_pixels
    optics = frames.receivers.optics
    counts = sources.in_memory(optics.device.put(frames.counts["receiver"]), are_bytes=optics.gives_bytes)
    linear = evaluate(sent.problem(), counts)
    light = frames.test_light.reshape(len(modes), -1)
    weights = np.zeros((light.shape[1], count))
    np.add.at(weights, feature_pixels, linear.readout.weights[:, None])
    biases = linear.readout.intercept + camera.black_level * weights.sum(axis=0)
    # What all masks share at a pixel cannot change which signal is greatest, so it is taken off.
    weights -= weights.min(axis=1, keepdims=True)
    top = weights.max() or 1.0

    counts_per_electron = (camera.max_count - camera.black_level) / camera.full_well
    counts_per_share = frames.light.photons_per_symbol * camera.quantum_efficiency * counts_per_electron
    mean_counts = frames.counts["receiver"][~sent.is_test].mean(axis=0, dtype=float) / camera.binning**2
    mean_light = np.zeros(len(weights))
    mean_light[feature_pixels] = (mean_counts[:, None] - camera.black_level) / counts_per_share

    rng = np.random.default_rng(sent.seed)
    accuracies: dict[int, list[float]] = {}
    for bits in BITS:
        levels = _quantized(weights / top * (2**bits - 1), rng)
        transmission = levels / (2**bits - 1)
        # The bias also takes up what rounding does to the mean training frame.
        offsets = (biases / (top * counts_per_share) + mean_light @ (weights / top - transmission)) / count
        signals = light @ transmission / count
        accuracies[bits] = []
        for electrons in PHOTONS * ASSUMED["photodiode_efficiency"]:
            read = rng.poisson(signals * electrons) + offsets * electrons
            read += rng.normal(0, ASSUMED["photodiode_noise_electrons"], signals.shape)
            accuracies[bits].append(float(np.mean(read.argmax(axis=1) == modes)))
    finest = np.array(accuracies[BITS[-1]])
    photons = float(PHOTONS[np.argmax(finest >= finest.max() - 0.01)])

    cost = ledger.Ledger.of_photodiodes(rig, photons, count, ASSUMED["fan_out_path_m"])
    latency, energy = cost.seconds or 0.0, cost.joules or 0.0
    masks = levels.T.reshape(count, *camera.pixels).astype(np.uint8)
    return Masks(masks, offsets, float(np.mean(linear.predicted == modes)), accuracies, photons, latency, energy)


def _quantized(values: Array, rng: np.random.Generator) -> Array:
    """Rounded with the error carried along the pixels, since neighbors see much the same light."""
    return np.asarray(np.diff(np.floor(np.cumsum(values, axis=0) + rng.random(values.shape[1])), axis=0, prepend=0))
