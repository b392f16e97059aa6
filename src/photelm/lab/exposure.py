"""Choosing the exposure on a camera that offers only a range of them, and where every frame takes time."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab.station import LONGEST_LAG, Station, random_patterns
from photelm.simulation import choose_exposure

_ROUNDS = 8
_SETTLING_TIME = 1.0  # s, in which an automatic control undoes most of a change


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
        level = filled_range(frame, 0.99, camera.max_count)
        if 0.5 < level < 1:
            return
        station.exposure = before / 6 if level == 1 else before * min(0.8 / max(level, 1e-3), 16)
        if station.exposure == before:  # the end of the camera's range
            refuse_saturation(station, frame, camera.saturation + 0.5)
            _refuse_stuck_pixels(station, frame)
            if np.ptp(frame) < camera.max_count / 50:
                raise too_dark(before)
            return


def filled_range(frames: Array, quantile: float, max_count: int) -> float:
    """How far a quantile of the counts lies from the darkest pixel (0) toward saturation (1)."""
    bright, darkest = float(np.quantile(frames, quantile)), float(frames.min())
    return 1.0 if bright >= max_count else (bright - darkest) / (max_count - darkest)


def too_dark(exposure: float) -> PhotelmError:
    """The error for a search that ends at this exposure, in s, without enough light."""
    return PhotelmError(
        f"the camera is dark, even at its longest exposure of {exposure:.3g} s. Check the laser and the "
        "alignment with `photelm check --live`, or raise camera.longest_exposure in the bench file."
    )


def final_exposure(station: Station, patterns: Array) -> None:
    """Go on from the rough exposure to the one that saturates as much as the rig asks for.

    Args:
        patterns: (count, rows, columns) some of what will be shown.
    """
    refuse_saturation(station, choose_exposure(station, patterns)[1], station.camera.saturation + 0.2)


def refuse_automatic_control(station: Station) -> None:
    """Step through some exposures. A camera that evens them out would also even out what the samples do."""
    usual, top = station.exposure, station.camera.max_count
    assert usual is not None
    station.expose(random_patterns(station, 1))
    shorter, before, noise = _settled(station, usual / 2)
    for wanted in (usual, 2 * usual, 4 * usual, 8 * usual):
        longer, after, new_noise = _settled(station, wanted)
        factor, black = longer / shorter, before.min()
        fair = (before > black + 0.1 * top) & (before < 0.45 * top)  # they are lit, and twice that does not saturate
        if factor > 1.4 and fair.sum() >= max(8, len(fair) / 50):
            response = np.median((after[fair] - black) / (before[fair] - black))
            # Some drivers hide their least exposure. Below it the noise stays the same, whereas gain raises it.
            is_clamped = wanted == usual and noise[fair].mean() < 1.15 * new_noise[fair].mean()
            if response < factor**0.3 and not is_clamped:
                raise PhotelmError(
                    f"the camera adjusts itself: {factor:.2g} times the exposure gives {response:.2f} times the "
                    "counts. Turn its automatic gain and its automatic exposure off."
                )
        shorter, before, noise = longer, after, new_noise
    station.exposure = usual


def _settled(station: Station, seconds: float) -> tuple[float, Array, Array]:
    """The exposure that is taken, and each probed pixel's counts and variance once the camera has reacted to it."""
    station.exposure = seconds
    probes: list[Array] = []
    end = station.clock.now() + _SETTLING_TIME
    while station.clock.now() < end or len(probes) < 2 * LONGEST_LAG:
        station.clock.sleep(_SETTLING_TIME / 100)
        probes.append(station.probe(station.grab()))
    last = np.array(probes[-12:])
    typical = np.median(last, axis=0)
    squares = (last - typical) ** 2
    calmest = np.argsort(squares.mean(axis=1))[:8]  # without torn frames
    return station.exposure or seconds, typical, squares[calmest].mean(axis=0)


def _refuse_stuck_pixels(station: Station, frame: Array) -> None:
    """Light that saturates some pixels at the least exposure brings others near that. A defect does not."""
    top = station.camera.max_count
    full = frame >= top
    if full.mean() >= 0.01 and np.quantile(frame[~full], 0.99) < top / 2:
        raise PhotelmError(
            f"{full.mean():.1%} of the camera's pixels seem stuck: they read {top} even at the least exposure, where "
            "the others are dim. Turn on the camera's correction of defective pixels, move the region with "
            "camera.corner in the bench file, or set the rig's camera.exposure yourself."
        )


def refuse_saturation(station: Station, frames: Array, most: float) -> None:
    """End a search whose last frames still have more than this share of their pixels saturated."""
    saturated = float(np.mean(frames >= station.camera.max_count))
    if saturated > min(most, 0.98):
        raise PhotelmError(
            f"the camera is saturated: {saturated:.0%} of its pixels are, even at its least exposure of "
            f"{1e6 * (station.exposure or 0):.4g} us. Dim the laser, or add a neutral-density filter."
        )
