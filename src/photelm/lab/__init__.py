"""A real bench: devices, acquisition and calibration."""

from photelm.lab.bench_file import BenchFile, BenchSource
from photelm.lab.devices import Display, Sensor
from photelm.lab.station import Station, open_station

__all__ = ["BenchFile", "BenchSource", "Display", "Sensor", "Station", "open_station"]
