"""A delay reservoir whose frames come from a bench."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.lab import BenchFile, BenchSource, open_station
from photelm.lab.darks import dark_frame
from photelm.lab.timing import apply_settings, measure_timing
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import DelayReservoir
from photelm.studies.bench.readiness import reference_frame
from photelm.studies.bench.record.acquisition import samples_between_references, watch


@contextmanager
def on_bench(forecaster: Forecaster, bench: BenchSource) -> Iterator[None]:
    """While this is open, the forecaster shows its steps on a bench, under the guards of a recording.

    Args:
        forecaster: With a delay reservoir. If it was trained on a bench, this must be the same one, and unchanged.
        bench: The file that names the devices, or virtual.
    """
    reservoir = forecaster.reservoir
    if not isinstance(reservoir, DelayReservoir):
        raise PhotelmError("only the reservoir delay runs on a bench, since it needs no feedback.")
    wiring = reservoir.wiring
    with open_station(BenchFile.load(bench), reservoir.rig, reservoir.seed) as station:
        trial = np.random.default_rng(0).uniform(0.2, 0.8, (16, *wiring["place"].shape))
        apply_settings(station, measure_timing(station, trial, reservoir.exposure if reservoir.is_measured else None))
        dark, power, due = dark_frame(station), 1.0, 0
        first = wiring["reference"] if reservoir.is_measured else reference_frame(station, dark)

        def measure(patterns: Array) -> Array:
            nonlocal dark, power, due
            features, between = [], samples_between_references(station)
            for some in np.split(patterns, range(between, len(patterns), between)):
                if due <= 0:
                    dark, due = dark_frame(station), between
                    power = watch(station, first, dark, "the forecaster holds only for the bench as it was")[1]
                features += [station.rig.pooling(frames - dark) / power for frames in station.stream(some)]
                due -= len(some)
            return np.concatenate(features)

        reservoir.measure, reservoir.exposure, wiring["reference"] = measure, station.exposure, first
        try:
            yield
        finally:
            reservoir.measure = None
