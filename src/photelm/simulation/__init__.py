"""Simulating a rig: its optics as a pure function, the detector behind it, and the exposure."""

from photelm.simulation.detector import Detector
from photelm.simulation.exposure import Bench, choose_exposure
from photelm.simulation.optics import Optics, forward
from photelm.simulation.reference import Reference
from photelm.simulation.simulator import Simulator

__all__ = ["Bench", "Detector", "Optics", "Reference", "Simulator", "choose_exposure", "forward"]
