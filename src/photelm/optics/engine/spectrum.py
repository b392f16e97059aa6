"""The laser's line, as the few frequencies whose intensities add up to it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

LIGHT_SPEED = 299_792_458.0  # m/s
MOST_CHANNELS = 32


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum:
    """A Gaussian line, as a few frequencies.

    Attributes:
        width: Its standard deviation, in rad/s.
        detunings: (frequencies,) in rad/s from its center.
        shares: (frequencies,) of the power; they add up to 1.
    """

    width: float
    detunings: Array
    shares: Array

    @classmethod
    def sampled(cls, linewidth: float, delay_spread: float) -> Self:
        """A line with enough frequencies for the rig, by Gauss-Hermite quadrature where a few will do.

        Args:
            linewidth: The full width at half maximum, in Hz.
            delay_spread: By how much the paths' delays differ, in s.
        """
        width = 2 * math.pi * linewidth / math.sqrt(8 * math.log(2))
        turn = width * delay_spread
        if turn < 2.5:
            points, shares = np.polynomial.hermite_e.hermegauss(1 if turn < 0.2 else 2 + int(2 * turn))
        else:
            # Even steps repeat in delay, and the repeat must lie past the longest delay.
            points = np.linspace(-2.8, 2.8, check_channels(math.ceil(5.6 * (turn + 3) / (2 * math.pi)) + 1))
            shares = np.exp(-(points**2) / 2)
        return cls(width, width * points, shares / shares.sum())

    def coherence(self, delays: Array) -> Array:
        """The field's correlation with itself: the line's Fourier transform (the Wiener-Khinchin theorem).

        Args:
            delays: In s; the result has their shape.
        """
        return np.exp(-((self.width * delays) ** 2) / 2)


def check_channels(count: int) -> int:
    """Return `count`, unless so many channels would be too slow to simulate."""
    if count > MOST_CHANNELS:
        raise PhotelmError(
            f"the light falls into {count:,} parts that add in intensity, and the limit is {MOST_CHANNELS}. "
            "Lower laser.linewidth, or shorten the fiber."
        )
    return count
