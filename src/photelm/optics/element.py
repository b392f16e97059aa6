"""What every optical element provides, and the quantities that they share."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np

from photelm.common.spec import Spec
from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.engine.path import LightPath

APERTURE = Quantity("m", 1e-7, 0.5, "2 mm")
PITCH = Quantity("m", 1e-8, 1e-2, "8 um")
Aperture = Annotated[float, APERTURE]
Offset = Annotated[float, Quantity("m", -0.1, 0.1, "0.5 mm")]


class Element(Spec):
    """A passive, linear part between the SLM and the camera."""

    made_to_order: ClassVar[bool] = False
    """Whether a bench's part is made from this element's arrays, so that they hold for that bench too."""
    is_measured: ClassVar[bool] = False
    """Whether the element stands for a whole measured bench."""

    kind: str
    name: str = ""
    """What `--set NAME.KEY=VALUE` calls this element; its kind by default."""

    @property
    def path_length(self) -> float:
        """The optical path through the element, in m: its length times its refractive index."""
        return 0.0

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        """Draw or load what makes this one specimen of the part. A saved model stores these arrays."""
        return {}

    def adapted(self, specimen: Arrays, patterns: Array, rng: np.random.Generator) -> Arrays:
        """The specimen, made to suit some training `patterns` (samples, rows, columns). Most parts are not."""
        return specimen

    def delay_spread(self, specimen: Arrays) -> float:
        """By how much, in s, the paths through this element differ. The laser's line is sampled to suit."""
        return 0.0

    @abstractmethod
    def trace(self, path: LightPath, specimen: Arrays) -> LightPath:
        """The light after this element, given the light before it and the arrays from `realize`."""
