"""Laguerre-Gauss beams."""

import math

import numpy as np
from scipy.special import eval_genlaguerre, gammaln, xlogy

from photelm.common.errors import PhotelmError
from photelm.common.types import Array


def laguerre_gauss(azimuthal: int, radial: int, waist: float, y: Array, x: Array) -> Array:
    """(y, x) a mode at its waist, in 1/m and of unit power. Its phase is +l phi.

    Args:
        azimuthal: The order l, which is the orbital angular momentum per photon in units of hbar.
        radial: The order p, at least 0.
        waist: The radius w0, in m.
        y: (y,) the positions of the rows, in m.
        x: (x,) the positions of the columns, in m.
    """
    if radial < 0 or not waist > 0:
        raise PhotelmError(f"a mode needs p of at least 0 and a waist above 0, not {radial} and {waist}.")
    order, u = abs(azimuthal), 2 * (y[:, None] ** 2 + x**2) / waist**2
    envelope = np.exp((xlogy(order, u) - u + gammaln(radial + 1) - gammaln(radial + order + 1)) / 2)
    winding = np.exp(1j * azimuthal * np.arctan2(y[:, None], x))
    return np.asarray(math.sqrt(2 / math.pi) / waist * envelope * eval_genlaguerre(radial, order, u) * winding)
