"""Where a link's light goes, and the optics that keep the most of it."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array
from photelm.model import FeatureMap
from photelm.optics import Channel
from photelm.rig import Rig

_ENCIRCLED = 0.9
_BUDGET_FIELDS = 66


@dataclass(frozen=True)
class Light:
    """How much light is sent, and where it goes.

    Attributes:
        photon_energy: In J.
        on_camera: The mean share of the sent light that the camera reads.
        passed: The share of the light that reaches it which each part passes, from the aperture on.
        still_aperture: The share that the aperture passes in still air.
        single_mode: As `passed`, for each single-mode link, with the aperture's share in still air first.
    """

    photons_per_symbol: float
    photon_energy: float
    on_camera: float
    passed: dict[str, float]
    still_aperture: float
    single_mode: dict[str, dict[str, float]]


def default_waist(channel: Channel, wavelength: float) -> float:
    """The transmitter's waist in m: 1 cm, or a wider one if that arrives narrower.

    Args:
        wavelength: In m.
    """
    # A collimated beam arrives narrowest when the path is one Rayleigh range long.
    narrowest = max(Channel().waist, math.sqrt(wavelength * channel.distance / math.pi))
    return narrowest if channel.zenith is None else min(narrowest, 0.05)  # what a terminal in flight can hold


def with_sized_launch(rig: Rig, fields: Array) -> Rig:
    """The rig with the objective at which the light fills the fiber's core and its NA equally.

    A shorter focal length would overfill the NA, and a longer one the core.

    Args:
        rig: A receiver. One that does not begin with a fiber is returned as it is.
        fields: (count, size, size) typical fields in the window that the rig's active area shows.
    """
    fiber = dict(rig.elements[0]) if rig.elements else {}
    if not {"launch_focal_length", "core_diameter", "na"} <= fiber.keys():
        return rig
    size = fields.shape[-1]
    pitch = rig.slm.active_area[1] * rig.slm.pixel_pitch / size
    radius = encircling(fields, (np.arange(size) - (size - 1) / 2) * pitch)
    frequency = encircling(np.fft.fft2(fields), np.fft.fftfreq(size, pitch))
    # Behind a focal length f, the spot's radius is wavelength f frequency, and its angle radius / f.
    spread = rig.laser.wavelength * max(frequency, 1 / (size * pitch))
    focal_length = math.sqrt(radius * fiber["core_diameter"] / 2 / (spread * fiber["na"]))
    return rig.with_settings({f"{rig.elements[0].name}.launch_focal_length": float(f"{focal_length:.2g}")})


def encircling(fields: Array, positions: Array) -> float:
    """The radius that holds most of the fields' power, in the unit of `positions`.

    Args:
        fields: (count, size, size) complex amplitudes.
        positions: (size,) of their rows and of their columns.
    """
    radii = np.hypot(positions[:, None], positions).ravel()
    power = np.sum(np.abs(fields) ** 2, axis=0, dtype=float).ravel()
    return float(np.quantile(radii, _ENCIRCLED, weights=power, method="inverted_cdf"))


def passed_shares(optics: FeatureMap, fields: Array) -> dict[str, float]:
    """The share of the light that reaches it which each part of the receiver passes.

    Args:
        fields: (count, size, size) typical fields behind the aperture.
    """
    some = fields[np.random.default_rng(0).permutation(len(fields))[:_BUDGET_FIELDS]]
    patterns = optics.encoding.patterns(optics.encoding.values(some))
    left = optics.simulator.optics.reference.light_budget(patterns)
    left["camera"] = float(optics.simulator.optics(patterns).sum(dtype=float) / len(some))
    before = 1.0
    if optics.rig.slm.encoding == "field":  # there is no SLM
        before = left.pop("slm")
    shares = {}
    for part, after in left.items():
        shares[part] = after / max(before, 1e-300)
        before = after
    return shares
