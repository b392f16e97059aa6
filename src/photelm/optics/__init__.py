"""Light and its detection: the parts of a rig, and the diffraction between them.

Importing an element here is all that it takes to let rig files name it.
"""

from photelm.common.devices import phasor as phasor
from photelm.optics.atmosphere.beams import laguerre_gauss as laguerre_gauss
from photelm.optics.atmosphere.channel import Channel as Channel
from photelm.optics.atmosphere.turbulence import phase_screens as phase_screens
from photelm.optics.atmosphere.turbulence import r0_from_cn2 as r0_from_cn2
from photelm.optics.atmosphere.turbulence import r0_from_strehl as r0_from_strehl
from photelm.optics.element import Element as Element
from photelm.optics.elements.aberration import Aberration as Aberration
from photelm.optics.elements.fan_out import FanOut as FanOut
from photelm.optics.elements.free_space import FreeSpace as FreeSpace
from photelm.optics.elements.ground_glass import GroundGlass as GroundGlass
from photelm.optics.elements.lens import Lens as Lens
from photelm.optics.elements.phase_plate import PhasePlate as PhasePlate
from photelm.optics.elements.polarizer import Polarizer as Polarizer
from photelm.optics.elements.scattering import ScatteringMedium as ScatteringMedium
from photelm.optics.elements.second_pass import SlmPass as SlmPass
from photelm.optics.elements.stops import Iris as Iris
from photelm.optics.elements.stops import ZeroOrderBlock as ZeroOrderBlock
from photelm.optics.elements.transmission_matrix import TransmissionMatrix as TransmissionMatrix
from photelm.optics.engine.path import LightPath as LightPath
from photelm.optics.engine.steps import Driven as Driven
from photelm.optics.engine.steps import Linear as Linear
from photelm.optics.engine.steps import Nonlinear as Nonlinear
from photelm.optics.engine.trainable import Trainable as Trainable
from photelm.optics.fiber.kerr import KerrFiber as KerrFiber
from photelm.optics.fiber.loop import FiberLoop as FiberLoop
from photelm.optics.fiber.measured import MeasuredFiber as MeasuredFiber
from photelm.optics.fiber.modes import FiberModes as FiberModes
from photelm.optics.fiber.multimode import Fiber as Fiber
from photelm.optics.parts.camera import Camera as Camera
from photelm.optics.parts.drift import Drift as Drift
from photelm.optics.parts.embedding import Embedding as Embedding
from photelm.optics.parts.laser import Laser as Laser
from photelm.optics.parts.slm import SLM as SLM
from photelm.optics.parts.tolerances import Tolerances as Tolerances
