"""The optics that couples light into a fiber."""

from typing import Annotated

import numpy as np
from pydantic import Field

from photelm.common.units import Quantity
from photelm.optics.drawing import Curve, Symbol
from photelm.optics.element import Element
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.products import Separable
from photelm.optics.engine.sampling import Axis
from photelm.optics.quantities import Offset

Tilt = Annotated[float, Quantity("rad", -0.7, 0.7, "2 deg")]


class Launched(Element):
    """A fiber with the objective and the stage in front of it."""

    na: float = Field(0.275, gt=0, le=0.7)
    """Numerical aperture."""
    launch_focal_length: Annotated[float | None, Quantity("m", 1e-4, 2, "10 mm")] = None
    """An objective with the arriving light in its front focal plane and the fiber in its back one."""
    launch_fill: Annotated[float | None, Field(gt=0, le=10)] = None
    """Replaces that focal length by the one at which the SLM's active width fills this share of the NA."""
    launch_offset: tuple[Offset, Offset] = (0.0, 0.0)
    """Center of the core, as [y, x] from the optical axis."""
    launch_tilt: tuple[Tilt, Tilt] = (0.0, 0.0)
    """Angle in air between the fiber and the optical axis, as [y, x]."""

    def symbol(self) -> Symbol:
        turn = np.linspace(0, 6 * np.pi, 200)
        return [Curve(0.44 * turn / turn[-1] - 0.22 + 0.12 * np.sin(turn), 0.1 - 0.1 * np.cos(turn))]

    def objective(self, source_width: float) -> float | None:
        """The launch's focal length in m, if it has a lens.

        Args:
            source_width: Of the SLM's active area, in m.
        """
        return source_width / 2 / (self.launch_fill * self.na) if self.launch_fill else self.launch_focal_length

    def launch(self, path: LightPath, face: Axis) -> LightPath:
        """The light on the grid `face`, as the fiber sees it.

        Args:
            path: The light in front of the objective.
            face: The grid on the fiber's end, along both y and x.
        """
        if (focal_length := self.objective(path.source_size[1])) is not None:
            path = path.through(0, focal_length, -1 / focal_length, 0)
        y, x = (
            section.onto(Axis(face.count, face.pitch, offset, tilt=np.sin(tilt) / path.wavelength))
            for section, offset, tilt in zip(path.sections, self.launch_offset, self.launch_tilt, strict=True)
        )
        return path.then(Separable(y, x)).restarted(face, face)
