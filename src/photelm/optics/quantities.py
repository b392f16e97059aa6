"""The quantities that many parts of a rig have, with their plausible ranges."""

from typing import Annotated

from photelm.common.units import Quantity

APERTURE = Quantity("m", 1e-7, 0.5, "2 mm")
PITCH = Quantity("m", 1e-8, 1e-2, "8 um")
Aperture = Annotated[float, APERTURE]
Offset = Annotated[float, Quantity("m", -0.1, 0.1, "0.5 mm")]
PLANCK_TIMES_C = 1.986_445_857e-25  # J m
