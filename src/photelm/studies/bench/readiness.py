"""Make an open bench ready to show samples, and say how it is then set up."""

import hashlib
from dataclasses import replace

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.encoding import Encoding
from photelm.lab import Station
from photelm.lab.calibration.phase_response import phase_error, phase_remedy
from photelm.lab.darks import dark_frame
from photelm.lab.station import random_patterns
from photelm.lab.timing import apply_settings, measure_timing
from photelm.model import Model
from photelm.model.setup import Setup
from photelm.studies.bench.matching import match_model


def make_ready(station: Station, encoding: Encoding, values: Array, seed: int, model: Model | None = None) -> None:
    """Set the exposure and the timing. A bench that would give wrong features is refused.

    Args:
        values: (samples, values) a few encoded samples, on which the exposure is chosen.
    """
    patterns = encoding.patterns(values)
    exposure = None if model is None else model.front.exposure
    tests_camera = model is None and not station.bench.is_virtual  # a model has its probes
    apply_settings(station, measure_timing(station, patterns, exposure, tests_camera))
    if model is not None:
        features = station.rig.pooling(station.expose(patterns) - dark_frame(station))
        found = measured_setup(station, encoding, seed)
        match_model(model, found, values, features, station.bench.camera.least_correlation, "the bench")
    tolerance = station.bench.slm.phase_tolerance
    is_known = station.rig.slm.straightened  # a twin has measured the response
    if tolerance < np.pi and not is_known and (error := phase_error(station)) > tolerance:
        raise PhotelmError(
            f"the SLM's phase is up to {error:.2f} rad from linear. {phase_remedy(station)} "
            "To go on without, raise slm.phase_tolerance."
        )


def known_setup(station: Station, seed: int) -> Setup:
    """As much of the setup as is known without taking a frame."""
    writer = station.writer
    sent = (writer.table, writer.values(writer.blank), station.rig.arrays["camera/corners"])
    tables = hashlib.sha256(b"".join(array.tobytes() for array in sent)).hexdigest()
    exposure = station.exposure or 0.0
    setup = Setup(station.rig, seed, exposure, station.camera.bit_depth, corner=list(station.corner), tables=tables)
    return replace(setup, placement=station.placement)


def measured_setup(station: Station, encoding: Encoding, seed: int) -> Setup:
    """The whole setup, with a reference frame that is taken now."""
    reference = reference_frame(station, dark_frame(station))
    return replace(known_setup(station, seed), encoding=encoding, reference=reference)


def reference_pattern(station: Station) -> Array:
    """(1, rows, columns) the fixed pattern of the reference frame."""
    return random_patterns(station, 1, seed=1)


def reference_frame(station: Station, dark: Array) -> Array:
    """(pixels,) counts above the dark frame for one fixed pattern, by which a change of the bench shows.

    Args:
        dark: (rows, columns) the counts without light.
    """
    frame = station.expose(reference_pattern(station))[0]
    return station.probe(frame - dark)
