"""Light and its detection: the parts of a rig, and the diffraction between them."""

from photelm.optics.atmosphere.beams import laguerre_gauss
from photelm.optics.atmosphere.channel import Channel
from photelm.optics.atmosphere.turbulence import phase_screens, r0_from_cn2, r0_from_strehl
from photelm.optics.element import Element
from photelm.optics.elements.fan_out import FanOut
from photelm.optics.elements.free_space import FreeSpace
from photelm.optics.elements.lens import Lens
from photelm.optics.elements.polarizer import Polarizer
from photelm.optics.elements.scattering import ScatteringMedium
from photelm.optics.elements.second_pass import SlmPass
from photelm.optics.elements.stops import Iris, ZeroOrderBlock
from photelm.optics.elements.transmission_matrix import TransmissionMatrix
from photelm.optics.engine.path import LightPath
from photelm.optics.fiber.loop import FiberLoop
from photelm.optics.fiber.measured import MeasuredFiber
from photelm.optics.fiber.modes import FiberModes
from photelm.optics.fiber.multimode import Fiber
from photelm.optics.parts.camera import Camera
from photelm.optics.parts.embedding import Embedding
from photelm.optics.parts.laser import Laser
from photelm.optics.parts.slm import SLM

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
