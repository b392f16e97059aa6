"""Random numbers that depend only on a frame's key, and so not on batches, threads or call order."""

from functools import cache

import numpy as np
from scipy.special import ndtri

from photelm.common.types import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _scramble(words: Array) -> Array:
    """The output function of SplitMix64, in place."""
    words ^= words >> np.uint64(30)
    words *= np.uint64(0xBF58476D1CE4E5B9)
    words ^= words >> np.uint64(27)
    words *= np.uint64(0x94D049BB133111EB)
    words ^= words >> np.uint64(31)
    return words


def subkeys(keys: Array, number: int) -> Array:
    """Keys (frames,) of uint64 for a stream that is independent of those with another `number`."""
    salt = _scramble(np.array([number % 2**64], np.uint64) + _GOLDEN)
    return _scramble(_scramble(keys.astype(np.uint64) + _GOLDEN) ^ salt)


def _words(keys: Array, count: int) -> Array:
    return _scramble(keys[:, None] + _GOLDEN * np.arange(1, count + 1, dtype=np.uint64))


@cache
def _normal_quantiles() -> Array:
    quantiles = ndtri((np.arange(2**16) + 0.5) / 2**16)
    return np.asarray(quantiles / quantiles.std(), np.float32)


def normal(keys: Array, count: int) -> Array:
    """(frames, count) standard normal values, from a table of 65,536 quantiles that ends at 4.3 sigma."""
    return _normal_quantiles().take(_words(keys, -(-count // 4)).view("<u2")[:, :count])


def poisson(keys: Array, means: Array, exact_below: float = 30.0) -> Array:
    """Poisson counts for `means` (frames, count): exact for small means, a rounded Gaussian for the rest."""
    uniform = ((_words(keys, means.shape[1]) >> np.uint64(12)) + 0.5).ravel() / 2.0**52
    flat = means.ravel().astype(float)
    counts = np.where(flat < exact_below, 0, np.rint(flat + np.sqrt(flat) * ndtri(uniform)))
    # Inversion: walk up the distribution until it has used up the uniform number.
    pending = np.flatnonzero(flat < exact_below)
    left, probability = uniform[pending], np.exp(-flat[pending])
    for count in range(1, int(4 * exact_below)):
        left -= probability
        more = left > 0
        pending, left = pending[more], left[more]
        if not len(pending):
            break
        counts[pending] = count
        probability = probability[more] * flat[pending] / count
    return counts.reshape(means.shape).astype(np.float32)
