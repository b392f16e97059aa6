"""The detectors that the receiver and all its rivals share."""

import zlib

import numpy as np

from photelm.common.types import Array
from photelm.optics import Camera
from photelm.optics.parts.noise import subkeys
from photelm.rig.detectors import linear_gain


def detected(light: Array, photons: float, camera: Camera, ids: Array, seed: int, name: str) -> Array:
    """(frames, detectors) electrons, with the camera's efficiency and noise but without saturation.

    Args:
        light: (frames, detectors) shares of the sent power.
        photons: Sent per symbol.
        ids: (frames,) whole numbers, which fix the noise together with `seed` and `name`.
    """
    linear = camera.model_copy(update=linear_gain(photons * max(float(light.max()), 1e-30)))
    electrons = (light * (photons * camera.quantum_efficiency)).astype(np.float32)
    counts = linear.detect(electrons, subkeys(subkeys(ids, seed), zlib.crc32(name.encode())))
    return np.asarray(counts * np.float32(linear.full_well / linear.max_count))
