"""The orbital angular momentum (OAM) of a field, over all radial orders."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.fft import fft, next_fast_len
from scipy.sparse import csr_array

from photelm.common.types import Array


def oam_spectrum(fields: Array) -> tuple[Array, Array]:
    """The power at each azimuthal order l about the center of the grid, within the inscribed disk.

    The field is resampled on rings, and each ring is Fourier transformed along its angle.

    Args:
        fields: (count, size, size) complex amplitudes whose squares are powers.

    Returns:
        The orders l in rising order (orders,), and the power in each (count, orders).
    """
    onto_rings, angles = _rings(fields.shape[-1])
    orders = np.arange(angles) - angles // 2
    powers = np.empty((len(fields), angles), np.float32)
    for start in range(0, len(fields), 32):  # few enough to stay in the processor's cache
        some = fields[start : start + 32]
        columns = np.ascontiguousarray(some.reshape(len(some), -1).T, np.complex64)
        rings = (onto_rings @ columns.view(np.float32)).view(np.complex64)
        harmonics = fft(rings.reshape(-1, angles, len(some)), axis=1, norm="ortho")
        powers[start : start + 32] = np.sum(np.abs(harmonics) ** 2, axis=0)[orders].T
    return orders, powers


@lru_cache(maxsize=2)
def _rings(size: int) -> tuple[Any, int]:
    """A sparse matrix from pixels to rings at the nodes of a Gauss-Legendre rule; and the points a ring."""
    angles = next_fast_len(max(64, 2 * size))
    nodes, widths = np.polynomial.legendre.leggauss(max(16, size // 3))
    radii = (nodes + 1) * size / 4
    points = np.outer(radii, np.exp(2j * np.pi * np.arange(angles) / angles)).ravel()
    areas = np.repeat(2 * np.pi * radii / angles * widths * size / 4, angles)
    rows, row_weights = _cubic_taps(points.imag + (size - 1) / 2, size)
    columns, column_weights = _cubic_taps(points.real + (size - 1) / 2, size)
    pixels = rows[:, :, None] * size + columns[:, None]
    weights = row_weights[:, :, None] * column_weights[:, None] * np.sqrt(areas)[:, None, None]
    places = np.repeat(np.arange(len(points)), 16), pixels.ravel()
    matrix = csr_array((weights.ravel().astype(np.float32), places), (len(points), size**2))
    matrix.eliminate_zeros()
    return matrix, angles


def _cubic_taps(positions: Array, size: int) -> tuple[Array, Array]:
    """The four pixels around each position, and their weights in Keys' cubic interpolation."""
    pixels = np.floor(positions).astype(int)[:, None] + np.arange(-1, 3)
    distance = np.abs(positions[:, None] - pixels)
    near = np.polyval([1.5, -2.5, 0, 1], distance)
    far = np.polyval([-0.5, 2.5, -4, 2], distance)
    inside = (pixels >= 0) & (pixels < size)
    return np.clip(pixels, 0, size - 1), np.where(distance < 1, near, far) * inside
