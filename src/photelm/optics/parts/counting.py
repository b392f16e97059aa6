"""A pixel's Gaussian noise, for whole arrays and in one compiled loop. Both give the same counts, bit for bit."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from photelm.common.types import Array

_EXACT_SHORTCUTS = {"afn", "ninf", "nnan", "nsz"}  # with these, the power becomes a square root, and nothing is fused


def with_noise(electrons: Any, variance: Any, normal: Any, half: Any = 0.5) -> Any:
    """For arrays on any device, or for single numbers. An array of variances is overwritten."""
    signal = variance
    signal **= half
    signal *= normal
    signal += electrons
    return signal


def _count(parts: Array, normal: Array, power: float, read: float, gain: float, black: float, top: float) -> Array:
    counts = np.empty((1, parts.shape[1]), np.float32)
    half = np.float32(0.5)  # a plain 0.5 would make the loop work in double precision
    for pixel in range(parts.shape[1]):
        real, imaginary = parts[0, pixel], parts[1, pixel]
        electrons = power * (real * real + imaginary * imaginary)
        signal = with_noise(electrons, electrons + read, normal[pixel], half) * gain + black
        counts[0, pixel] = np.rint(min(max(signal, np.float32(0)), top))
    return counts


@cache
def counting_loop() -> Callable[..., Array]:
    """From the real and imaginary field (2, pixels) to counts (1, pixels), in one pass over the memory and not ten.

    Loading it takes half a second, and compiling it a few, once after each installation.
    """
    import numba

    numba.extending.register_jitable(fastmath=_EXACT_SHORTCUTS)(with_noise)
    types = "f4[:, ::1](f4[:, ::1], f4[::1], f4, f4, f4, f4, f4)"
    loop: Callable[..., Array] = numba.njit(types, nogil=True, cache=True, fastmath=_EXACT_SHORTCUTS)(_count)
    return loop
