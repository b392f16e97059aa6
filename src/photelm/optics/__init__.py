"""Light and its detection: the parts of a rig, and the diffraction between them."""

from photelm.optics.beams import laguerre_gauss
from photelm.optics.camera import Camera
from photelm.optics.channel import Channel
from photelm.optics.element import Element
from photelm.optics.embedding import Embedding
from photelm.optics.fan_out import FanOut
from photelm.optics.fiber import Fiber
from photelm.optics.fiber_loop import FiberLoop
from photelm.optics.fiber_modes import FiberModes
from photelm.optics.free_space import FreeSpace
from photelm.optics.laser import Laser
from photelm.optics.lens import Lens
from photelm.optics.measured_fiber import MeasuredFiber
from photelm.optics.path import LightPath
from photelm.optics.polarizer import Polarizer
from photelm.optics.scattering import ScatteringMedium
from photelm.optics.second_pass import SlmPass
from photelm.optics.slm import SLM
from photelm.optics.stops import Iris, ZeroOrderBlock
from photelm.optics.transmission_matrix import TransmissionMatrix
from photelm.optics.turbulence import phase_screens, r0_from_cn2, r0_from_strehl

__all__ = [
    "SLM",
    "Camera",
    "Channel",
    "Element",
    "Embedding",
    "FanOut",
    "Fiber",
    "FiberLoop",
    "FiberModes",
    "FreeSpace",
    "Iris",
    "Laser",
    "Lens",
    "LightPath",
    "MeasuredFiber",
    "Polarizer",
    "ScatteringMedium",
    "SlmPass",
    "TransmissionMatrix",
    "ZeroOrderBlock",
    "laguerre_gauss",
    "phase_screens",
    "r0_from_cn2",
    "r0_from_strehl",
]
