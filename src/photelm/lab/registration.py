"""Finding a camera's placement, from frames of patterns whose light is known."""

import itertools

import numpy as np
from scipy import fft
from scipy.optimize import minimize

from photelm.common.types import Array
from photelm.lab.station import Station
from photelm.optics.parts.placement import Placement, Resampling, middle_of, pixel_points

FOUND = 0.4
"""The correlation from which an image counts as found."""
_MARGIN = 256  # pixels around the rig's region in which it is looked for
_ANCHORS, _REFINING_POINTS, _LAYERS = 128, 1200, 8
_LEAST_FOR_SIGNATURES = 16  # patterns
_SURE = 0.6  # a correlation at which the search ends
_REACH = 2.0  # pixels within which a match agrees with a placement


def locate(station: Station, patterns: Array, expected: Array) -> tuple[Placement, float]:
    """Show some patterns, and return where their image lies on the sensor and how like the expected one it is.

    Args:
        station: Ready to show patterns. Its placement stays as it is.
        patterns: (patterns, *cells).
        expected: (patterns, pixels) what `station.probe` would give for the frames of an aligned camera.
    """
    camera, corner = station.camera, station.corner
    top, left = (max(start - _MARGIN, 0) for start in corner)
    bottom, right = np.add(corner, camera.extent) + _MARGIN
    frames = np.array([station.expose_whole(pattern)[top:bottom, left:right].copy() for pattern in patterns])
    everywhere, middle = pixel_points(camera), middle_of(camera, corner) - complex(left, top)
    points = station.probe(everywhere.real) + 1j * station.probe(everywhere.imag)
    return register(expected, points.astype(complex), frames, middle, station.placement or Placement())


def register(
    expected: Array, points: Array, frames: Array, middle: complex, last: Placement
) -> tuple[Placement, float]:
    """The placement under which the frames are most like what is expected, and their correlation under it.

    Speckle gives no gradient from farther away than a grain. So a coarse search comes first: with many patterns
    it finds any rotation and scale, and with few it finds any shift and flip, and a small rotation.

    Args:
        expected: (patterns, points) the counts of an aligned camera.
        points: (points,) where those were read: column + i row, in pixels from the middle of the rig's region.
        frames: (patterns, height, width) the counts that the sensor, or a part of it, really gave.
        middle: Where the middle of the rig's region should lie in those frames, likewise.
    """
    # Amplitudes keep a few bright grains from deciding alone.
    expected, frames = (np.sqrt(np.maximum(counts, 0), dtype=np.float32) for counts in (expected, frames))
    if len(frames) > 2:  # the mean frame is mostly the beam's outline and the black level
        expected -= expected.mean(axis=0)
        frames -= frames.mean(axis=0)
    else:
        expected -= expected.mean()
        frames -= frames.mean()
    # A few mixtures of the patterns hold most of what tells one pixel from another.
    mixtures = np.linalg.eigh(expected @ expected.T)[1][:, -_LAYERS:]
    wanted, layers = expected.T @ mixtures, np.tensordot(frames, mixtures, (0, 0))
    some = np.random.default_rng(0).permutation(len(points))[:_REFINING_POINTS]

    def likeness(placement: Placement) -> float:
        seen = Resampling(middle + placement.moved(points[some]), frames.shape[1:])(layers)
        return float(np.sum(_unit(seen.ravel() - seen.mean()) * _unit(wanted[some].ravel())))

    starts = [last]
    if len(frames) >= _LEAST_FOR_SIGNATURES:
        starts += _by_signatures(expected, points, frames, middle)
    if max(map(likeness, starts)) < _SURE:
        starts += _by_shifting(wanted[:, -3:], points, layers[..., -3:], middle, last)
    start, radius = max(starts, key=likeness), max(float(np.abs(points).max()), 1)

    def nudged(steps: Array) -> Placement:
        """Each step moves the farthest point by one pixel."""
        rows, columns, turn, growth = steps.tolist()
        shift = start.shift[0] + rows, start.shift[1] + columns
        rotation, scale = start.rotation + np.degrees(turn / radius), start.scale * np.exp(growth / radius)
        return start.model_copy(update={"shift": shift, "rotation": float(rotation), "scale": float(scale)})

    options = {"initial_simplex": 0.5 * np.eye(5, 4), "xatol": 0.02, "fatol": 1e-4, "maxfev": 300}
    best = minimize(lambda steps: -likeness(nudged(steps)), np.zeros(4), method="Nelder-Mead", options=options)
    return nudged(best.x), -float(best.fun)


def _unit(columns: Array) -> Array:
    return np.asarray(columns / (np.linalg.norm(columns, axis=0) + 1e-12))


def _by_signatures(expected: Array, points: Array, frames: Array, middle: complex) -> list[Placement]:
    """Find pixels by how they vary from pattern to pattern, and take the placement on which most of them agree."""
    # Samples resemble each other. Whitening makes each count as news, which keeps chance matches weak.
    strengths, axes = np.linalg.eigh(_unit(expected) @ _unit(expected).T)
    whitening = (axes / np.sqrt(np.abs(strengths) + 0.1 * strengths.mean() + 1e-12)).T
    lively = np.argsort(-expected.var(axis=0))[: max(_ANCHORS, len(points) // 2)]
    anchors = np.random.default_rng(0).permutation(lively)[:_ANCHORS]
    seen = _unit(whitening @ frames.reshape(len(frames), -1))
    signatures = np.array_split((whitening @ expected[:, anchors]).T, 8)
    rows, columns = np.divmod(np.concatenate([(part @ seen).argmax(axis=1) for part in signatures]), frames.shape[2])
    targets, (first, second) = columns + 1j * rows - middle, np.triu_indices(len(anchors), 1)
    placements = []
    for mirrored in (False, True):
        # Any two matches fix a placement (Fischler and Bolles, 1981).
        sources = points[anchors].conj() if mirrored else points[anchors]
        factors = (targets[first] - targets[second]) / (sources[first] - sources[second])
        misses = factors[:, None] * (sources - sources[first, None]) - (targets - targets[first, None])
        agree = (abs(misses) < _REACH) & (abs(factors[:, None]) > 0.4) & (abs(factors[:, None]) < 2.5)
        if agree.any():
            kept = agree[agree.sum(axis=1).argmax()]
            factor, shift = np.polyfit(sources[kept], targets[kept], 1)
            placements.append(Placement.of(factor, shift, mirrored))
    return placements


def _by_shifting(wanted: Array, points: Array, layers: Array, middle: complex, last: Placement) -> list[Placement]:
    """For each flip and some small rotations, the shift at which the cross-correlation peaks."""
    height, width = layers.shape[:2]
    spectra = fft.rfft2(layers, axes=(0, 1))
    step = min(float(np.degrees(1.5 / max(np.abs(points).max(), 1))), 3.0)
    placements = []
    for flip_rows, flip_columns, turns in itertools.product((False, True), (False, True), range(-3, 4)):
        changes = {"flip_rows": flip_rows, "flip_columns": flip_columns, "rotation": last.rotation + turns * step}
        trial = last.model_copy(update=changes)
        landed, template = middle + trial.moved(points), np.zeros_like(layers)
        template[np.rint(landed.imag).astype(int) % height, np.rint(landed.real).astype(int) % width] = wanted
        overlap = fft.irfft2(np.sum(spectra * fft.rfft2(template, axes=(0, 1)).conj(), axis=2), (height, width))
        row, column = divmod(int(overlap.argmax()), width)
        down, across = (row + height // 2) % height - height // 2, (column + width // 2) % width - width // 2
        placements.append(trial.model_copy(update={"shift": (last.shift[0] + down, last.shift[1] + across)}))
    return placements
