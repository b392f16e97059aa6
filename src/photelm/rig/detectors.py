"""Kinds of detector that can take the place of a rig's camera, for studies that count photons."""

from collections.abc import Container
from numbers import Real
from typing import Any

from photelm.common.errors import PhotelmError, suggest
from photelm.rig.description import Rig

DETECTORS: dict[str, dict[str, float]] = {
    "camera": {},
    "photodiode": {"quantum_efficiency": 0.8, "read_noise": 500},
    "counter": {"quantum_efficiency": 0.8, "read_noise": 0},
    "click": {"quantum_efficiency": 0.8, "read_noise": 0, "bit_depth": 1, "full_well": 1, "black_level": 0},
}
"""Assumed values. The camera is the rig's own, and one that clicks tells only no photon from some."""


def with_detector(
    rig: Rig, detector: str, photons: float | None, kept: Container[str] = (), keeps_camera: bool = False
) -> Rig:
    """The rig with detectors of a kind. For a given number of photons, each feature is one detector.

    Args:
        detector: One of `DETECTORS`.
        photons: In one frame; None leaves the camera's pixels and its gain as they are.
        kept: Settings such as "camera.read_noise" that the user has made, and that stay.
        keeps_camera: Whether the kind "camera" keeps its pixels and its full well, and only gets finer counts.
    """
    if detector not in DETECTORS:
        raise PhotelmError(f"there is no detector {detector!r}. {suggest(str(detector), list(DETECTORS))}")
    fields: dict[str, Any] = dict(DETECTORS[detector])
    if photons is not None:
        if not (isinstance(photons, Real) and 0 < float(photons) <= 1e18):
            raise PhotelmError(f"--photons is a number above 0 and at most 1e18, such as 1000, not {photons}.")
        if rig.camera.exposure is not None or rig.camera.frames > 1:
            raise PhotelmError("--photons sets the light of one frame. Leave camera.exposure and camera.frames unset.")
        if keeps_camera and detector == "camera":
            fields = {"bit_depth": 16}
        else:
            rig, fields = unbinned(rig), linear_gain(photons) | fields
    settings = {f"camera.{key}": value for key, value in fields.items() if f"camera.{key}" not in kept}
    return rig.with_settings(settings) if settings else rig


def in_light_of(other: Rig, rig: Rig) -> Rig:
    """`rig` with the photons and the kind of detector of `other`, if that one counts its photons."""
    if other.camera.photons is None:
        return rig
    fields = ("photons", "quantum_efficiency", "read_noise", "bit_depth", "full_well", "black_level")
    return unbinned(rig).with_settings({f"camera.{name}": getattr(other.camera, name) for name in fields})


def unbinned(rig: Rig) -> Rig:
    """The rig with one large pixel for each feature, if its features lie on a grid of such pixels."""
    camera, side = rig.camera, rig.camera.binning
    if camera.layout != "grid" or side == 1 or camera.region_step % side:
        return rig
    if camera.region_step and any(
        count // regions % side for count, regions in zip(camera.pixels, camera.regions, strict=True)
    ):
        return rig
    fields = {"pixels": [count // side for count in camera.pixels], "pixel_pitch": camera.pixel_pitch * side}
    fields |= {"binning": 1, "region_step": camera.region_step // side}
    return rig.with_settings({f"camera.{key}": value for key, value in fields.items()})


def linear_gain(photons: float) -> dict[str, Any]:
    """A camera's fields for one count per electron, or as few more as keep that many photons from saturating."""
    return {"bit_depth": 16, "full_well": max(2**16 - 1, 1.1 * photons), "black_level": 0, "gamma": 1}
