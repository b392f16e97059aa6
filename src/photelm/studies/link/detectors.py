"""The detectors that the receiver and all its rivals share."""

import zlib
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.types import Array
from photelm.optics import Camera
from photelm.optics.parts.noise import subkeys
from photelm.rig import Rig

DETECTORS: dict[str, dict[str, float]] = {
    "camera": {},
    "photodiode": {"quantum_efficiency": 0.8, "read_noise": 500},
    "counter": {"quantum_efficiency": 0.8, "read_noise": 0},
}
"""Assumed values. The camera is the rig's own."""


def with_detector(rig: Rig, detector: str, photons: float | None) -> Rig:
    """The rig with detectors of a kind. For a given number of photons, each feature is one detector.

    Args:
        detector: One of `DETECTORS`.
        photons: Sent per symbol; None leaves the camera's pixels and its gain as they are.
    """
    if detector not in DETECTORS:
        raise PhotelmError(f"there is no detector {detector!r}. {suggest(str(detector), list(DETECTORS))}")
    camera = rig.camera
    fields: dict[str, Any] = dict(DETECTORS[detector])
    if photons is not None:
        if not 0 < photons <= 1e18:
            raise PhotelmError(f"--photons is a number above 0 and at most 1e18, such as 1000, not {photons:g}.")
        if camera.exposure is not None or camera.frames > 1:
            raise PhotelmError("--photons sets the light of one frame. Leave camera.exposure and camera.frames unset.")
        fields |= _linear(photons)
        if camera.layout == "grid" and not camera.region_step and camera.binning > 1:
            pixels = [count // camera.binning for count in camera.pixels]
            fields |= {"pixels": pixels, "pixel_pitch": camera.pixel_pitch * camera.binning, "binning": 1}
    return rig.with_settings({f"camera.{key}": value for key, value in fields.items()}) if fields else rig


def detected(light: Array, photons: float, camera: Camera, ids: Array, seed: int, name: str) -> Array:
    """(frames, detectors) electrons, with the camera's efficiency and noise but without saturation.

    Args:
        light: (frames, detectors) shares of the sent power.
        photons: Sent per symbol.
        ids: (frames,) whole numbers, which fix the noise together with `seed` and `name`.
    """
    linear = camera.model_copy(update=_linear(photons * max(float(light.max()), 1e-30)))
    electrons = (light * (photons * camera.quantum_efficiency)).astype(np.float32)
    counts = linear.detect(electrons, subkeys(subkeys(ids, seed), zlib.crc32(name.encode())))
    return np.asarray(counts * np.float32(linear.full_well / linear.max_count))


def _linear(photons: float) -> dict[str, Any]:
    """One count per electron, or as few more as keep that many photons from saturating."""
    return {"bit_depth": 16, "full_well": max(2**16 - 1, 1.1 * photons), "black_level": 0}
