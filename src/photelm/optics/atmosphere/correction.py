"""What a receiving telescope can do to the arriving light: track it, flatten it, and focus it into one mode."""

import numpy as np
from numpy.polynomial.legendre import legvander

from photelm.common.devices import phasor
from photelm.common.types import Array


def without_tilt(fields: Array, beacon: Array) -> Array:
    """The fields behind an ideal tip-tilt mirror, which centers the focal spot of a beacon that came the same way.

    Args:
        fields: (screens, beams, y, x) complex amplitudes.
        beacon: (screens, y, x) likewise.
    """
    size = fields.shape[-1]
    # The phase between neighbors, weighted by their light.
    pairs = [(np.vdot(own[..., :-1, :], own[..., 1:, :]), np.vdot(own[..., :-1], own[..., 1:])) for own in beacon]
    slopes = np.angle(pairs).T
    down, across = phasor((-slopes[..., None] * (np.arange(size) - (size - 1) / 2)).astype(np.float32))
    return np.asarray(fields * (down[:, :, None] * across[:, None])[:, None])


def flattened(fields: Array, order: int) -> Array:
    """The fields behind ideal adaptive optics, which has no noise and no delay.

    As behind a Shack-Hartmann sensor, the mirror's shape is fitted to the wavefront's slopes where there is light.

    Args:
        fields: (count, size, size) complex amplitudes.
        order: The highest radial order of the Zernike modes that are corrected: 1 for tip and tilt alone.
    """
    size = fields.shape[-1]
    # Polynomials up to a degree span the same shapes as Zernike's modes up to that order.
    lines = legvander(np.linspace(-1, 1, size), order).T.astype(np.float32)
    shapes = np.array([np.outer(lines[m], lines[n]) for m in range(order + 1) for n in range(order + 1 - m)][1:])
    slopes = np.hstack([np.diff(shapes, axis=axis).reshape(len(shapes), -1) for axis in (1, 2)])
    phases = np.empty(fields.shape, np.float32)
    for number, field in enumerate(fields):
        pairs = np.append(field[1:] * field[:-1].conj(), field[:, 1:] * field[:, :-1].conj())
        light = np.abs(pairs)
        lit = light > 1e-3 * light.max()
        seen = slopes[:, lit].astype(float)
        weighted = seen * light[lit]
        amounts = np.linalg.lstsq(weighted @ seen.T, weighted @ np.angle(pairs[lit]), rcond=1e-12)[0]
        phases[number] = np.tensordot(amounts, shapes, 1)
    return np.asarray(fields * phasor(-phases))


def fiber_mode(calm: Array) -> Array:
    """(size, size) a single-mode fiber's Gaussian, as seen in the aperture through the objective that couples best.

    Args:
        calm: (size, size) the field that arrives through still air.
    """
    size = len(calm)
    waists = np.geomspace(1, size, 200)[:, None]  # in samples
    lines = (2 / np.pi / waists**2) ** 0.25 * np.exp(-(((np.arange(size) - (size - 1) / 2) / waists) ** 2))
    best = lines[np.abs(np.sum(lines @ calm * lines, axis=1)).argmax()]
    return np.outer(best, best).astype(np.float32)
