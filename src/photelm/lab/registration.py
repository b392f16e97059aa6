"""Finding a camera's placement, from frames of patterns whose light is known.

Speckle gives no gradient from farther away than a grain, so a coarse search comes first. Points on the sensor are
matched with points of the rig's region, and `vote` finds the placements on which most matches agree. A point is
written as the complex number column + i row, in pixels from the middle of the rig's region.
"""

import itertools

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter, maximum_filter
from scipy.optimize import minimize

from photelm.common.types import Array
from photelm.lab.station import Station
from photelm.optics import Camera
from photelm.optics.parts.placement import Placement, Resampling, middle_of, pixel_points

FOUND = 0.4
"""The correlation from which an image counts as found."""
_MARGIN = 256  # pixels around the rig's region in which it is looked for
_ANCHORS, _REFINING_POINTS, _LAYERS = 128, 1200, 8
_LEAST_FOR_SIGNATURES = 16  # patterns
_SURE = 0.6  # a correlation at which the search ends
_REACH = 1.2  # pixels within which a sharp point agrees with a placement
_LARGEST_ZOOM = 2.6  # either way, so that scales from 0.4 to 2.5 are found
_MOST_TRIALS, _POLISHED, _KEPT = 12_000, 60, 3  # placements
_MOST_SPOTS = 24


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

    With many patterns it finds any rotation and scale, and with few any shift and flip, and a small rotation.

    Args:
        expected: (patterns, points) the counts of an aligned camera.
        points: (points,) where those were read.
        frames: (patterns, height, width) the counts that the sensor, or a part of it, really gave.
        middle: Where the middle of the rig's region should lie in those frames, as column + i row.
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
        starts += vote(*_matched_signatures(expected, points, frames, middle), _REACH)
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


def locate_spots(camera: Camera, expected: Array, measured: Array) -> list[Placement]:
    """The few placements under which most spots of one frame fall where they were seen.

    Args:
        camera: It reads one region, or single pixels at even steps.
        expected: (rows, columns) the frame of spots that this camera would take.
        measured: (rows, columns) the frame that the real one took.
    """
    points = pixel_points(camera)
    step = max(camera.region_step, 1)
    placements = []
    for blur in (1.0, 2.5):  # the second is for spots that are out of focus
        seen, known = points[_peaks(measured, blur)], points[_peaks(expected, blur)]
        candidates = np.tile(known, (len(seen), 1))  # spots look alike, so each may be any of the known ones
        placements += vote(seen, candidates, step * (0.5 + 0.7 * blur))
    return placements


def vote(seen: Array, candidates: Array, reach: float) -> list[Placement]:
    """The few placements on which most matches agree, the best first. Most of the matches may be wrong.

    Any two matches fix a placement, and the others vote on it (Fischler and Bolles, 1981).

    Args:
        seen: (points,) on the sensor, the most trusted first.
        candidates: (points, choices) for each, the points of the rig's region of which it may be the image.
        reach: In pixels. A match that misses by much more has no vote.
    """
    if len(seen) < 3 or np.unique(candidates).size < 3:  # two matches agree with anything
        return []
    seen, candidates = seen.astype(np.complex64), candidates.astype(np.complex64)  # there are millions of misses
    trust = np.linspace(1, 0.5, len(seen))
    ranked = []
    for mirrored in (False, True):
        known = candidates.conj() if mirrored else candidates
        factors, shifts = _fixed_by_pairs(seen, known)
        landed = factors[:, None, None] * known + shifts[:, None, None]  # (trials, points, choices)
        misses = np.abs(landed - seen[:, None])
        agreement = np.exp(-0.5 * (misses.min(axis=2) / reach) ** 2)
        votes = agreement @ trust
        for trial in np.argsort(-votes)[:_POLISHED]:
            # A fit to all the matches that agree is more exact than the two that began it.
            nearest = known[np.arange(len(seen)), misses[trial].argmin(axis=1)]
            terms = np.column_stack([nearest, np.ones(len(seen))])
            factor, shift = np.linalg.lstsq(terms * agreement[trial, :, None], seen * agreement[trial])[0]
            if _is_plausible(factor):
                ranked.append((votes[trial], Placement.of(factor, shift, mirrored)))
    ranked.sort(key=lambda own: -own[0])

    # Many pairs fix nearly the same placement.
    distinct: list[Placement] = []
    for _, placement in ranked:
        gaps = [np.abs(placement.moved(candidates) - other.moved(candidates)).max() for other in distinct]
        if all(gap > 2 * reach for gap in gaps):
            distinct.append(placement)
        if len(distinct) == _KEPT:
            break
    return distinct


def placed(camera: Camera, placement: Placement) -> Camera:
    """The simulated camera on whose sensor the image of the given one has that placement."""

    def on_table(own: Camera, step: Array) -> complex:
        """A step on the sensor as x + i y, in m."""
        y, x = own.turned(step.imag, step.real)
        return complex(x, y)

    is_flipped = placement.flip_rows != placement.flip_columns
    magnification = camera.magnification * placement.scale
    unturned = camera.model_copy(
        update={"mirrored": camera.mirrored != is_flipped, "magnification": magnification, "rotation": 0.0}
    )
    # A point and its image on the new sensor are the same place on the table. Two points fix the rest.
    middle, neighbor = placement.moved(np.array([0, 1]))
    turn = on_table(camera, np.array(1)) / on_table(unturned, neighbor - middle)
    turned = unturned.model_copy(update={"rotation": float(np.angle(turn))})
    shift = on_table(turned, middle)
    return turned.model_copy(update={"offset": (camera.offset[0] - shift.imag, camera.offset[1] - shift.real)})


def _fixed_by_pairs(seen: Array, known: Array) -> tuple[Array, Array]:
    """The factors and the shifts, both (trials,), for which factor * known + shift = seen holds at two points."""
    choices = known.shape[1]
    pairs = np.transpose(np.tril_indices(len(seen), -1))  # those of the most trusted points come first
    first, second = pairs[: _MOST_TRIALS // choices**2].T
    known_steps = known[second, None, :] - known[first, :, None]  # (pairs, choices, choices)
    with np.errstate(divide="ignore", invalid="ignore"):  # both may have the same candidate, which is dropped below
        factors = (seen[second] - seen[first])[:, None, None] / known_steps
        shifts = seen[first, None, None] - factors * known[first, :, None]
    kept = _is_plausible(factors)
    return factors[kept], shifts[kept]


def _is_plausible(factors: Array) -> Array:
    scales = np.abs(factors)
    return np.asarray((scales > 1 / _LARGEST_ZOOM) & (scales < _LARGEST_ZOOM))


def _peaks(frame: Array, blur: float) -> tuple[Array, Array]:
    """The rows and the columns of the brightest spots, the brightest first, since faint ones are more often ghosts."""
    smooth = gaussian_filter(frame - frame.min(), blur, mode="constant")
    is_highest = smooth == maximum_filter(smooth, 2 * round(1.5 * blur) + 1)
    rows, columns = np.nonzero(is_highest & (smooth > 1.5 * np.median(smooth)))
    order = np.argsort(-smooth[rows, columns])[:_MOST_SPOTS]
    return rows[order], columns[order]


def _matched_signatures(expected: Array, points: Array, frames: Array, middle: complex) -> tuple[Array, Array]:
    """Matches for `vote`: some of the points, each with the pixel that varies most like it from pattern to pattern."""
    # Samples resemble each other. Whitening makes each count as news, which keeps chance matches weak.
    strengths, axes = np.linalg.eigh(_unit(expected) @ _unit(expected).T)
    whitening = (axes / np.sqrt(np.abs(strengths) + 0.1 * strengths.mean() + 1e-12)).T
    lively = np.argsort(-expected.var(axis=0))[: max(_ANCHORS, len(points) // 2)]
    anchors = np.random.default_rng(0).permutation(lively)[:_ANCHORS]
    on_sensor = _unit(whitening @ frames.reshape(len(frames), -1))
    signatures = _unit(whitening @ expected[:, anchors])
    # A few at a time, since each is compared with every pixel.
    pixels = np.concatenate([(part @ on_sensor).argmax(axis=1) for part in np.array_split(signatures.T, 8)])
    likest_first = np.argsort(-np.sum(signatures * on_sensor[:, pixels], axis=0))
    rows, columns = np.divmod(pixels[likest_first], frames.shape[2])
    return columns + 1j * rows - middle, points[anchors[likest_first], None]


def _unit(columns: Array) -> Array:
    return np.asarray(columns / (np.linalg.norm(columns, axis=0) + 1e-12))


def _by_shifting(wanted: Array, points: Array, layers: Array, middle: complex, last: Placement) -> list[Placement]:
    """For each flip and some small rotations, the shift at which the cross-correlation peaks.

    With too few patterns for signatures, only the whole image can be recognized. Patches of it could be matched for
    `vote`, but in one frame of the `diffractive` rig they did not find the camera, and this does.
    """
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
