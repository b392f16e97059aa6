"""All that `adapt` does on the bench: find the image, match the exposure, and show the samples."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress
from photelm.lab import Station
from photelm.lab.darks import dark_frame
from photelm.lab.exposure import rough_exposure
from photelm.lab.registration import FOUND, locate
from photelm.lab.timing import apply_settings, measure_noise, measure_timing
from photelm.model import FeatureMap, Model
from photelm.model.probes import Probes, takes_for
from photelm.model.setup import Setup
from photelm.studies.bench.live import N_LOCATING, cure_for, known_frames
from photelm.studies.bench.readiness import known_setup, reference_frame
from photelm.studies.bench.record.plan import setup_for

_USABLE_LIGHT = (0.1, 1.5)  # of the model's counts; beyond that, noise or saturation takes over
_MOST_PIXELS = 2**14  # of a frame that is imitated pixel by pixel
_MOST_OUTSIDE = 0.25  # of the region's pixels


@dataclass(frozen=True, eq=False)
class Measurements:
    """What the bench gave. Features are counts above the dark frame, as the camera gives them.

    Attributes:
        setup: How the bench is now set up, with the camera's placement.
        dark: (features,) the counts without light.
        fitted: (samples, features) of the samples to fit.
        frames: (samples, pixels) their registered frames; None if those are large.
        tested: (samples, features) of the samples to test.
        unregistered: Likewise, from the pixels that the earlier model would have read.
        probes: For `predict` to check the bench by.
        scale: The factor that turns these features into the expected counts.
        likeness: The correlation of the registered frames with the expected ones.
        pictures: (3, rows, columns) one pattern's frame: expected, as the earlier model reads it, and registered.
        seconds: The time on the bench.
    """

    setup: Setup
    dark: Array
    fitted: Array
    frames: Array | None
    tested: Array
    unregistered: Array
    probes: Probes
    scale: float
    likeness: float
    pictures: Array
    notes: list[str]
    seconds: float


def measure(
    station: Station,
    prior: Model,
    optics: FeatureMap | None,
    fitted: Array,
    tested: Array,
    probes: Array,
    names: tuple[str, str],
    progress: Progress,
) -> Measurements:
    """Register the camera, and take the features of some patterns. A bench that is unlike the model is refused.

    Args:
        station: From `station_for`. Its exposure, timing and placement are set.
        optics: Its simulation, if it has one. Otherwise its reference frame tells where the image was.
        fitted: (samples, *cells) patterns, of which the first few also register the camera.
        tested: (samples, *cells) patterns that nothing is fitted to.
        probes: (probes, *cells) patterns.
    """
    started, (setup, encoding) = station.clock.now(), setup_for(prior)
    progress("Registering the camera", 0, 1)
    rough_exposure(station)
    apply_settings(station, measure_timing(station, fitted, station.exposure))
    patterns, expected = known_frames(station, prior, optics, np.concatenate([probes[:1], fitted[:N_LOCATING]]))
    placement, likeness = locate(station, patterns, expected)
    if likeness < FOUND:
        raise PhotelmError(
            "the bench is too unlike the model to adapt it: however the camera is shifted, turned or flipped, its "
            f"frames have a correlation of at most {likeness:.2f} with the expected ones. {cure_for(likeness, *names)}"
        )
    read_before = copy(station).read
    station.place(placement)
    assert station.resampling is not None
    missing = f"{station.resampling.outside:.1%} of the rig's region misses the sensor"
    if station.resampling.outside > _MOST_OUTSIDE:
        raise PhotelmError(f"the image is {placement}, so {missing}. Move the camera.")
    top = 2**setup.bit_depth - 1 if optics is None else optics.rig.camera.max_count
    scale = _match_exposure(station, patterns[:4], expected[:4], top)
    measure_noise(station)
    dark = dark_frame(station)

    def both_ways(pattern: Array) -> Array:
        whole = station.expose_whole(pattern)
        return np.array([read_before(whole) - np.median(dark), station.read(whole) - dark])

    features, frames, shown = [], [], np.concatenate([fitted, tested, *[probes] * takes_for(prior.readout)])
    for number, pattern in enumerate(shown):
        progress("Showing samples", number, len(shown))
        pair = both_ways(pattern)
        features.append(station.rig.pooling(pair))
        if number < len(fitted) and dark.size <= _MOST_PIXELS:
            frames.append(pair[1].ravel())
    progress("Showing samples", len(shown), len(shown))
    of_fitted, of_tested, takes = np.split(np.array(features), np.cumsum([len(fitted), len(tested)]))
    pictures = np.array([expected[0], *(scale * station.probe(frame) for frame in both_ways(patterns[0]))])
    height = len(np.unique(station.probe(np.indices(dark.shape)[0])))
    return Measurements(
        setup=replace(known_setup(station, setup.seed), encoding=encoding, reference=reference_frame(station, dark)),
        dark=station.rig.pooling(dark[None])[0],
        fitted=of_fitted[:, 1],
        frames=np.array(frames) if frames else None,
        tested=of_tested[:, 1],
        unregistered=of_tested[:, 0],
        probes=Probes(probes, takes[:, 1].reshape(-1, len(probes), takes.shape[-1])),
        scale=scale,
        likeness=likeness,
        pictures=pictures.reshape(3, height, -1).astype(np.float32),
        notes=[f"{missing}. Moving the camera gains that back."] if station.resampling.outside else [],
        seconds=station.clock.now() - started,
    )


def _match_exposure(station: Station, patterns: Array, expected: Array, top: int) -> float:
    """Fill the camera's range as the expected counts fill theirs up to `top`, and return the factor between the two."""
    station.noise = None  # it was measured on other pixels, and at another exposure
    dark, fair = dark_frame(station), expected <= np.quantile(expected, 0.7)  # the rest may saturate
    for rounds_left in reversed(range(4)):
        seen = np.array([station.probe(frame) for frame in station.expose(patterns) - dark])
        scale = float(expected[fair].sum() / max(seen[fair].sum(), 1))
        longer = scale * station.camera.max_count / top
        if abs(longer - 1) < 0.03 or not rounds_left:
            break
        station.exposure = (station.exposure or 0) * np.clip(longer, 0.05, 20)
    if not _USABLE_LIGHT[0] < 1 / longer < _USABLE_LIGHT[1]:
        cure = "Dim the laser, or add a neutral-density filter" if longer < 1 else "Let more light in"
        raise PhotelmError(
            f"at its nearest exposure, {station.exposure:.3g} s, the camera has {1 / longer:.0%} of the light that "
            f"the model needs. {cure}."
        )
    return scale
