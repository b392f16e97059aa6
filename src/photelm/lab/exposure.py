"""Choosing the exposure on a camera that offers only a range of them, and where every frame takes time."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab.station import Station, random_patterns
from photelm.simulation import choose_exposure

_ROUNDS = 8


def rough_exposure(station: Station) -> None:
    """Bring one random pattern well into the camera's range, in at most eight frames of it.

    Args:
        station: Its exposure is set. Too much or too little light for any exposure is an error.
    """
    camera, pattern = station.camera, random_patterns(station, 1)
    station.exposure = 1e-3
    for _ in range(_ROUNDS):
        frame, before = station.expose(pattern), station.exposure
        assert before is not None
        if frame.max() > camera.max_count:
            raise PhotelmError(
                f"the camera gives counts of {frame.max():.0f}, and its driver claims {camera.bit_depth} bits. "
                "Set bit_depth under [camera] in the bench file."
            )
        bright = float(np.quantile(frame, 0.99))
        span = camera.max_count - float(frame.min())
        level = 1.0 if bright >= camera.max_count else (bright - float(frame.min())) / span
        if 0.5 < level < 1:
            return
        station.exposure = before / 6 if level == 1 else before * min(0.8 / max(level, 1e-3), 16)
        if station.exposure == before:  # the end of the camera's range
            _refuse_saturation(station, frame, 0.5)
            if np.ptp(frame) < camera.max_count / 50:
                raise PhotelmError(
                    f"the camera is dark, even at its longest exposure of {before:.3g} s. Check the laser and the "
                    "alignment with `photelm check --live`, or raise camera.longest_exposure in the bench file."
                )
            return


def final_exposure(station: Station, patterns: Array) -> None:
    """Go on from the rough exposure to the one that saturates as much as the rig asks for.

    Args:
        station: Its exposure is set.
        patterns: (count, rows, columns) some of what will be shown.
    """
    _refuse_saturation(station, choose_exposure(station, patterns)[1], 0.2)


def _refuse_saturation(station: Station, frames: Array, excess: float) -> None:
    saturated = float(np.mean(frames >= station.camera.max_count))
    if saturated > min(station.camera.saturation + excess, 0.98):
        raise PhotelmError(
            f"the camera is saturated: {saturated:.0%} of its pixels are, even at its least exposure of "
            f"{1e6 * (station.exposure or 0):.4g} us. Dim the laser, or add a neutral-density filter."
        )
