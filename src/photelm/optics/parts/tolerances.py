"""How far a real bench may be from its description."""

from typing import Annotated

from pydantic import Field

from photelm.common.spec import Spec
from photelm.common.units import Quantity


class Tolerances(Spec):
    """The errors, either way, that trained optics must survive. They act only while the optics is trained."""

    shift: Annotated[float, Quantity("m", 0, 1e-3, "6 um")] = 1e-6
    """Of the camera and of each phase plate, along y and along x."""
    defocus: Annotated[float, Quantity("m", 0, 0.05, "0.2 mm")] = 1e-5
    """Of the camera, along the beam."""
    phase_scale: float = Field(0.02, ge=0, le=0.15)
    """Relative error of the SLM's phase."""
    scale: float = Field(0.001, ge=0, le=0.1)
    """Relative error of the image's size on the camera, as from a lens of another focal length once it is in focus."""
