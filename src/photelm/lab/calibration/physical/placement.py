"""The coarse geometry, from a frame of spots. Speckle says nothing until the sensor is placed within a grain."""

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter

from photelm.common.types import Array
from photelm.lab.calibration.physical.light import sample_pitch
from photelm.optics import Camera

_PEAKS, _BRIGHTEST = 24, 7
_LARGEST_ZOOM = 1.6
_KEPT = 3  # placements for each blur


def placements(camera: Camera, expected: Array, measured: Array) -> list[Camera]:
    """The cameras for which most spots fall where they were seen, with any rotation, and mirrored or not.

    Two seen spots and two expected ones fix a placement. Every such choice is tried, and the other spots vote.

    Args:
        expected: (rows, columns) the frame of spots that this camera would take.
        measured: (rows, columns) the frame that the real one took.
    """
    stride = sample_pitch(camera) / camera.pixel_pitch
    found = []
    for blur in (1.0, 2.5):  # the second is for spots that are out of focus
        known, seen = _peaks(expected, blur), _peaks(measured, blur)
        if min(len(known), len(seen)) < 3:
            continue
        y, x = camera.turned(stride * known.imag, stride * known.real)
        known = (x + 1j * y) / sample_pitch(camera)  # on the table, about the window's center
        for mirrored in (False, True):
            for votes, turn, shift in _matches(-seen.conj() if mirrored else seen, known, 0.5 + 0.7 * blur):
                center = complex(*camera.offset[::-1]) + shift * sample_pitch(camera)
                fields = {"rotation": float(np.angle(turn)), "magnification": 1 / abs(turn), "mirrored": mirrored}
                found.append((blur, votes, camera.model_copy(update={**fields, "offset": (center.imag, center.real)})))
    found.sort(key=lambda own: -own[1])
    return [own for blur in (1.0, 2.5) for own in [camera for used, _, camera in found if used == blur][:_KEPT]]


def _peaks(frame: Array, blur: float) -> Array:
    """(peaks,) column + i row about the frame's center, the brightest first."""

    smooth = gaussian_filter(frame - frame.min(), blur, mode="constant")
    is_peak = (smooth == maximum_filter(smooth, 2 * round(1.5 * blur) + 1)) & (smooth > 1.5 * np.median(smooth))
    rows, columns = np.nonzero(is_peak)
    order = np.argsort(-smooth[rows, columns])[:_PEAKS]
    return np.asarray(columns[order] - (frame.shape[1] - 1) / 2 + 1j * (rows[order] - (frame.shape[0] - 1) / 2))


def _matches(seen: Array, known: Array, tolerance: float) -> list[tuple[float, complex, complex]]:
    """The best few (votes, turn, shift) for which turn * seen + shift lies on known points."""
    first, second = np.triu_indices(min(len(seen), _BRIGHTEST), 1)
    start, end = np.nonzero(~np.eye(len(known), dtype=bool))
    turns = (known[end] - known[start]) / (seen[second] - seen[first])[:, None]
    shifts = known[start] - turns * seen[first, None]
    is_fair = np.abs(np.log(np.abs(turns))) < np.log(_LARGEST_ZOOM)
    turns, shifts = turns[is_fair], shifts[is_fair]
    distances = np.abs((turns[:, None] * seen + shifts[:, None])[:, :, None] - known)
    nearness = np.exp(-0.5 * (distances.min(axis=2) / tolerance) ** 2)
    votes = nearness @ np.linspace(1, 0.5, len(seen))  # faint peaks are more often ghosts
    matches: list[tuple[float, complex, complex]] = []
    for best in np.argsort(-votes)[:60]:
        weights = nearness[best]
        terms = np.column_stack([seen, np.ones(len(seen))]) * weights[:, None]
        turn, shift = np.linalg.lstsq(terms, known[distances[best].argmin(axis=1)] * weights)[0]
        if all(np.abs((turn - own[1]) * seen + shift - own[2]).max() > 2 * tolerance for own in matches):
            matches.append((float(votes[best]), complex(turn), complex(shift)))
    return matches[:_KEPT]
