"""The light in one plane, as a user sees it."""

from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array
from photelm.optics.drawing import with_unit


@dataclass(frozen=True, eq=False, repr=False)
class Plane:
    """The light in one plane across the beam.

    Attributes:
        name: "slm", "camera", or the name of the element that the light has just left.
        distance: From the SLM along the bench, in m.
        y: (rows,) evenly spaced positions from the optical axis, in m.
        x: (columns,) likewise.
        components: (components, rows, columns) complex fields in sqrt(W)/m that add in intensity. Each of
            the laser's lines and directions has its own, and so has each polarization behind a fiber.
        intensity: (rows, columns) in W/m^2. On the camera, it is the mean over each pixel. Several lines
            count by their photons, as a camera sees them, and so do they in `share`.
        share: Of the laser's power, what passes this plane or, on the camera, falls on its pixels.
    """

    name: str
    distance: float
    y: Array
    x: Array
    components: Array
    intensity: Array
    share: float

    @property
    def field(self) -> Array:
        """(rows, columns) the complex field in sqrt(W)/m; the first of `components` if there are several."""
        return np.asarray(self.components[0])

    def __repr__(self) -> str:
        return (
            f"{self.name} at {with_unit(self.distance)}: {100 * self.share:.3g}% of the power, "
            f"{len(self.y)} x {len(self.x)} points"
        )
