"""How many samples a second a bench can record, and what holds it back."""

from dataclasses import dataclass

from photelm.lab import Station
from photelm.lab.darks import dark_frame
from photelm.lab.station import random_patterns
from photelm.studies.bench.readiness import reference_frame
from photelm.studies.bench.record.acquisition import samples_between_references

_FEW = 8  # patterns, which are enough where each takes the same time


@dataclass(frozen=True)
class Rate:
    """What one sample takes.

    Attributes:
        seconds: With its share of the dark and reference frames, but without the disk.
        limit: What takes most of that.
        remedy: How to shorten that.
    """

    seconds: float
    limit: str
    remedy: str


def measure_rate(station: Station) -> Rate:
    """Time the steps that `record` takes."""
    clock, sequencer, between = station.clock, station.sequencer, samples_between_references(station)
    assert station.exposure is not None
    patterns = random_patterns(station, between if sequencer else _FEW)
    station.expose(patterns[:_FEW])  # the first call also lays out the cells
    start, grabbed, failed = clock.now(), station.grabbed, sequencer and sequencer.failed
    station.expose(patterns)
    showing, grabs = (clock.now() - start) / len(patterns), (station.grabbed - grabbed) / len(patterns)
    start = clock.now()
    reference_frame(station, dark_frame(station))
    watching = (clock.now() - start) / between

    exposure = "the exposure", "Raise the laser's power."
    if sequencer:
        camera = sequencer.sensor.least_period
        periods = {
            exposure
            if station.exposure > camera / 2
            else ("the camera's frame rate", "Let it read fewer rows."): camera,
            ("the SLM's frame rate", "Only a quicker SLM helps."): sequencer.display.least_period,
            ("slm.period", "Shorten it."): sequencer.shortest,
        }
        slowest = max(periods, key=periods.__getitem__)
        if sequencer.slowdown > 1:
            slowest = "bursts that fail at the devices' own rate", "Check the cable, and the camera's readout time."
        shares = {slowest: station.frames * sequencer.period}
        rest = "loading the patterns and reading the frames", "Use a smaller area, or USB 3."
        if sequencer.failed != failed:
            rest = "bursts that are taken again", "Check the trigger cable."
    else:
        shares = {
            ("the wait for the SLM", "A mirror array with a trigger cable needs none."): station.wait,
            exposure: grabs * station.exposure,
        }
        rest = "taking frames one by one", "Let a mirror array trigger the camera through a cable."
    shares[rest] = showing - sum(shares.values())
    shares["the dark and reference frames", "Their frames are taken one by one, so let the camera read fewer rows."] = (
        watching
    )
    return Rate(showing + watching, *max(shares, key=shares.__getitem__))
