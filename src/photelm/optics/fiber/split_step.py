"""Mode amplitudes through a straight stretch of fiber whose index rises with the intensity."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from array_api_compat import array_namespace

from photelm.common.types import Array, Arrays

_CROSS_PHASE = 2 / 3  # that one polarization gives the other, in a birefringent fiber


@dataclass(frozen=True, eq=False)
class Overlap:
    """A fiber's modes at the points of a quadrature that holds the product of any four.

    Attributes:
        at_points: (modes, points) the fields, in 1/m.
        onto_modes: (points, modes) the projection back.
    """

    at_points: Array
    onto_modes: Array

    @classmethod
    def of(cls, modes: Arrays) -> Self:
        """Args:
        modes: A fiber's radii, profiles and azimuthal orders.
        """
        radii, profiles, orders = modes["radii"], modes["profiles"], modes["azimuthal"]
        fourth = profiles**4 * (radii * np.gradient(radii))
        reach = radii[np.max(np.sum(np.cumsum(fourth, axis=1) < (1 - 1e-4) * fourth.sum(axis=1)[:, None], axis=1))]
        nodes, weights = np.polynomial.legendre.leggauss(math.ceil(1.3 * np.abs(orders).max()) + 12)
        fields, areas = [], []
        for radius, weight in zip(reach * (nodes + 1) / 2, reach * weights / 2, strict=True):
            radial = np.array([np.interp(radius, radii, profile) for profile in profiles])
            # Near the axis the high orders are dark, so a ring there needs fewer points.
            highest = np.abs(orders[np.abs(radial) > 0.05 * np.abs(radial).max()]).max()
            count = 3 * highest + 1
            turns = np.abs(orders)[:, None] * 2 * np.pi * np.arange(count) / count
            around = np.where(orders[:, None] < 0, np.sin(turns), np.cos(turns)) * np.where(orders, 2**0.5, 1)[:, None]
            fields.append((radial * (np.abs(orders) <= highest))[:, None] * around)
            areas += [2 * np.pi * radius * weight / count] * count
        at_points = np.hstack(fields)
        return cls(at_points.astype(np.float32), (at_points * areas).T.astype(np.float32, order="C"))


def kicked(amplitudes: Array, at_points: Array, onto_modes: Array, strength: float) -> Array:
    """Amplitudes (batch, polarizations, modes) in sqrt(W) after the Kerr effect alone has acted over one step.

    Args:
        at_points: From an `Overlap`, on the amplitudes' device.
        onto_modes: Likewise.
        strength: The phase for unit intensity, k n2 times the step's length, in rad m^2/W.
    """
    xp, shape = array_namespace(amplitudes), amplitudes.shape
    # The modes are real, so two real products do the work of four.
    parts = xp.astype(xp.stack([amplitudes.real, amplitudes.imag]), at_points.dtype).reshape(-1, shape[2])
    real, imaginary = fields = (parts @ at_points).reshape(2, *shape[:2], -1)
    intensity = real * real + imaginary * imaginary
    if shape[1] == 2:
        intensity = intensity + _CROSS_PHASE * xp.flip(intensity, axis=1)
    pushed = ((fields * intensity).reshape(len(parts), -1) @ onto_modes).reshape(2, *shape)
    push = strength * (pushed[0] + 1j * pushed[1])
    # The part of the push along the amplitudes is a phase, which is applied exactly. The rest turns them, and so
    # the power is kept at any step length.
    power = (amplitudes.real**2 + amplitudes.imag**2).sum(-1)[..., None] + 1e-30
    phase = (amplitudes.conj() * push).real.sum(-1)[..., None] / power
    push = push - phase * amplitudes
    turned = (push.real**2 + push.imag**2).sum(-1)[..., None] / power
    result: Array = (amplitudes + 1j * push) * (xp.exp(1j * phase) / xp.sqrt(1 + turned))
    return result
