"""A real bench: devices, acquisition and calibration."""

from photelm.lab.bench_file import BenchFile, BenchSource
from photelm.lab.devices import Display, PlayingDisplay, Sensor, TriggeredSensor
from photelm.lab.station import Station, open_station

__all__ = [
    "BenchFile",
    "BenchSource",
    "Display",
    "PlayingDisplay",
    "Sensor",
    "Station",
    "TriggeredSensor",
    "open_station",
]
