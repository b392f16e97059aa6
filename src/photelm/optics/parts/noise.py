"""Random numbers that depend only on a frame's key, and so not on batches, threads, call order or device."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from scipy.special import ndtri

from photelm.common.devices import NUMPY, Device, as_type
from photelm.common.types import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def _scramble(words: Any) -> Any:
    """The output function of SplitMix64, in place. PyTorch has only signed words, whose shifts need a mask."""
    unsigned = isinstance(words, np.ndarray)
    for shift, factor in _ROUNDS:
        words ^= words >> shift if unsigned else (words >> shift) & (2 ** (64 - shift) - 1)
        if factor > 1:
            words *= factor if unsigned else factor - 2**64
    return words


def subkeys(keys: Array, number: int) -> Array:
    """Keys (frames,) of uint64 for a stream that is independent of those with another `number`.

    Args:
        keys: (frames,) whole numbers.
    """
    return np.asarray(_scramble(_scramble(keys.astype(np.uint64) + _GOLDEN) ^ _salt(number)))


@lru_cache
def _salt(number: int) -> Any:
    return _scramble(np.array([number % 2**64], np.uint64) + _GOLDEN)[0]


def _words(keys: Array, count: int, device: Device) -> Any:
    counters = _GOLDEN * np.arange(1, count + 1, dtype=np.uint64)
    if device.is_numpy:
        return _scramble(keys[:, None] + counters)
    return _scramble(device.put(keys.view(np.int64))[:, None] + device.put(counters.view(np.int64)))


@cache
def _normal_quantiles(device: Device) -> Array:
    quantiles = ndtri((np.arange(2**16) + 0.5) / 2**16)
    return device.put(np.asarray(quantiles / quantiles.std(), np.float32))


def normal(keys: Array, count: int, device: Device = NUMPY) -> Array:
    """(frames, count) standard normal values, from a table of 65,536 quantiles that ends at 4.3 sigma.

    Args:
        keys: (frames,) from `subkeys`.
        count: Values per frame.
    """
    words, table = _words(keys, -(-count // 4), device), _normal_quantiles(device)
    if device.is_numpy:
        return np.asarray(table.take(words.view("<u2")[:, :count], mode="wrap"))  # quicker than a bounds check
    values: Array = table[words.view(array_namespace(words).int16)[:, :count].long() & 0xFFFF]
    return values


def poisson(keys: Array, means: Array, exact_below: float = 30.0) -> Array:
    """Poisson counts: exact for small means, and a rounded Gaussian for the rest.

    Args:
        keys: (frames,) from `subkeys`.
        means: (frames, count); the result has their shape.
    """
    xp, device = array_namespace(means), Device.of(means)
    bits = (_words(keys, means.shape[1], device) >> 12) & (2**52 - 1)
    uniform = (as_type(bits, "float64") + 0.5).reshape(-1) / 2.0**52
    flat = as_type(means, "float64").reshape(-1)
    deviates = ndtri(uniform) if device.is_numpy else xp.special.ndtri(uniform)
    counts = xp.where(flat < exact_below, 0.0, xp.round(flat + xp.sqrt(flat) * deviates))
    # Inversion: walk up the distribution until it has used up the uniform number.
    (pending,) = xp.nonzero(flat < exact_below)
    left, probability = uniform[pending], xp.exp(-flat[pending])
    # Sorting out the finished ones makes a GPU wait, so that comes only after a stretch of steps.
    stretch = max(4, device.batch_factor)
    for first in range(1, int(4 * exact_below), stretch):
        own, passed = flat[pending], xp.zeros_like(left)
        for count in range(first, first + stretch):
            left -= probability
            passed += left > 0
            probability = probability * own / count
        counts[pending] += passed
        (more,) = xp.nonzero(left > 0)
        if not len(more):
            break
        pending, left, probability = pending[more], left[more], probability[more]
    return as_type(counts.reshape(means.shape), "float32")
