"""A real bench: devices, acquisition and calibration."""

from photelm.lab.bench_file import BenchFile
from photelm.lab.devices import Display, Sensor
from photelm.lab.station import Station, open_station

__all__ = ["BenchFile", "Display", "Sensor", "Station", "open_station"]
