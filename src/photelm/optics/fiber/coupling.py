"""How a deformation couples a fiber's modes."""

import numpy as np
from scipy.linalg import eigh, qr

from photelm.common.types import Array, Arrays


class Deformation:
    """A short stretch in which the fiber is bent (`order` 1) or its core is made elliptical (`order` 2).

    It adds the phase s (r / radius)^order cos(order (phi - direction)), spread along the fiber as a Gaussian
    whose standard deviation is `width` in m. So it changes l by `order`, and couples two modes only as far as
    its spectrum holds their difference in beta. `modes` has the arrays radii, profiles, azimuthal and beta.

    Args:
        radius: Of the core, in m.
        order: 1 for a bend, 2 for a squeeze.
        width: In m.
    """

    def __init__(self, modes: Arrays, radius: float, order: int, width: float) -> None:
        radii, beta, self._orders = modes["radii"], modes["beta"], modes["azimuthal"]
        weights = 2 * np.pi * radii * np.gradient(radii) * np.minimum(radii / radius, 2) ** order
        angles = np.linspace(0, 2 * np.pi, 2 * np.abs(self._orders).max() + 4, endpoint=False)
        turns = np.abs(self._orders)[:, None] * angles
        around = np.where(self._orders[:, None] < 0, np.sin(turns), np.cos(turns))
        around /= np.linalg.norm(around, axis=1, keepdims=True)
        overlap = ((modes["profiles"] * weights) @ modes["profiles"].T) * ((around * np.cos(order * angles)) @ around.T)
        self._phases, shapes = eigh(overlap * np.exp(-(((beta[:, None] - beta) * width) ** 2) / 2), driver="evd")
        self._shapes = np.where(np.abs(shapes) < 1e-12, 0, shapes).astype(np.float32)  # subnormal numbers are slow
        self._partner = np.empty(len(beta), int)
        self._partner[np.lexsort((beta, self._orders))] = np.lexsort((beta, -self._orders))

    def __call__(self, amplitudes: Array, strength: float, direction: float = 0.0) -> Array:
        """Mode amplitudes after the deformation, which is unitary.

        Args:
            amplitudes: (modes, columns) in complex64.
            strength: The phase s at the core's rim, in rad.
            direction: The angle around the fiber's axis, in rad.
        """
        if not strength:
            return amplitudes
        inside = _real_product(self._shapes.T, self._turned(amplitudes, -direction))
        inside *= np.exp(1j * strength * self._phases).astype(np.complex64)[:, None]
        return self._turned(_real_product(self._shapes, inside), direction)

    def _turned(self, amplitudes: Array, angle: float) -> Array:
        cosine, sine = (f(self._orders * angle).astype(np.float32)[:, None] for f in (np.cos, np.sin))
        return np.asarray(cosine * amplitudes - sine * amplitudes[self._partner])


def _real_product(real: Array, amplitudes: Array) -> Array:
    return np.asarray(real @ np.ascontiguousarray(amplitudes).view(np.float32)).view(np.complex64)


def turn_polarizations(amplitudes: Array, rotations: Array) -> Array:
    """Amplitudes after each mode's polarization has turned on the Poincare sphere.

    Args:
        amplitudes: (2 modes, columns), horizontal first.
        rotations: (3, modes) each mode's axis of rotation times its angle in rad.
    """
    angle = np.linalg.norm(rotations, axis=0)
    x, y, z = rotations * np.sinc(angle / (2 * np.pi)) / 2
    keep, swap = (part.astype(np.complex64)[:, None] for part in (np.cos(angle / 2) + 1j * z, y + 1j * x))
    horizontal, vertical = np.split(amplitudes, 2)
    return np.vstack([keep * horizontal + swap * vertical, keep.conj() * vertical - swap.conj() * horizontal])


def haar_unitary(size: int, rng: np.random.Generator) -> Array:
    """A unitary matrix drawn uniformly from the group, by QR with its phases fixed (Mezzadri's method)."""
    gaussian = rng.standard_normal((size, 2 * size), np.float32).view(np.complex64)
    unitary, triangle = qr(gaussian.T, overwrite_a=True, check_finite=False)
    return np.asarray(unitary * np.sign(np.diagonal(triangle)))


def on_both_polarizations(matrix: Array, amplitudes: Array) -> Array:
    """A matrix times amplitudes, for each polarization in turn if it covers only one.

    Args:
        matrix: (modes, modes) or (2 modes, 2 modes).
        amplitudes: (2 modes, columns).
    """
    product: Array = matrix @ amplitudes.reshape(-1, len(matrix), amplitudes.shape[1])
    return product.reshape(amplitudes.shape)
