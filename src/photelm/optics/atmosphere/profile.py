"""Where along a path the turbulence is: spread evenly, or after Hufnagel and Valley's profile of heights."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array

USUAL_GROUND_CN2 = 1.7e-14  # m^(-2/3); with the wind below, this is the model "HV 5/7"
_HIGH_WIND = 21.0  # m/s
_TOP = 30e3  # m; the air above adds nothing


@dataclass(frozen=True, eq=False)
class Layers:
    """Slabs of air, each of which one screen stands for, in the order in which the light meets them.

    Attributes:
        positions: (layers,) each screen's distance from the transmitter, in m.
        lengths: (layers,) a slab's integral of Cn2 over the Cn2 at the ground, in m, apart from `aloft`.
        aloft: (layers,) the part of that integral which does not follow the ground's Cn2, in m^(1/3).
        winds: (layers,) how much faster than at the ground the air moves, in m/s.
    """

    positions: Array
    lengths: Array
    aloft: Array
    winds: Array

    def shares(self, integral: float) -> Array:
        """(layers,) each slab's share of the turbulence.

        Args:
            integral: Of Cn2 along the whole path, in m^(1/3). The air near the ground makes up what is not aloft.
        """
        ground_cn2 = max(integral - self.aloft.sum(), 1e-40) / self.lengths.sum()
        strengths = self.aloft + ground_cn2 * self.lengths
        return np.asarray(strengths / strengths.sum())


def level_layers(distance: float, count: int) -> Layers:
    """Equal slabs along a horizontal path, each with its screen in the middle.

    Args:
        distance: The length of the path, in m; 0 for one thin screen.
    """
    positions = (np.arange(count) + 0.5) * distance / count
    return Layers(positions, np.full(count, (distance or 1) / count), np.zeros(count), np.zeros(count))


def slant_layers(distance: float, count: int, zenith: float, uplink: bool) -> Layers:
    """Slabs of the Hufnagel-Valley profile over flat ground, with Bufton's wind.

    Args:
        distance: The length of the path, in m.
        zenith: The path's angle from the vertical, in rad.
    """
    edges = np.append(0, np.geomspace(1e-5, 1, 4000)) * min(_TOP, distance * math.cos(zenith))
    heights, steps = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / math.cos(zenith)
    tropopause = 0.00594 * (_HIGH_WIND / 27) ** 2 * (1e-5 * heights) ** 10 * np.exp(-heights / 1000)
    aloft = steps * (tropopause + 2.7e-16 * np.exp(-heights / 1500))
    lengths = steps * np.exp(-heights / 100)
    usual = aloft + USUAL_GROUND_CN2 * lengths
    flicker = usual * heights ** (5 / 6)  # what each height adds to a plane wave's scintillation
    # Low air bends the wavefront and high air makes it flicker, so both count when the slabs are cut.
    weights = usual / usual.sum() + flicker / flicker.sum()
    slab = ((np.cumsum(weights) - weights / 2) * count / 2).astype(int)

    def summed(values: Array) -> Array:
        totals = np.bincount(slab, values, count)
        return totals if uplink else totals[::-1]

    height = (summed(flicker) / summed(usual)) ** (6 / 5)  # at which one screen flickers as its slab does
    along = height / math.cos(zenith)
    winds = 30 * np.exp(-(((height - 9400) / 4800) ** 2))
    return Layers(along if uplink else distance - along, summed(lengths), summed(aloft), winds)
