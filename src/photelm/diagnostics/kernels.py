"""The kernel that features have, and those that theory offers."""

from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array
from photelm.diagnostics.geometry import correlation, pairs


@dataclass(frozen=True, eq=False)
class KernelFit:
    """A theory's double-centered kernel, times the one factor that fits the measured kernel best.

    Attributes:
        kernel: (samples, samples) the theory's kernel, scaled.
        scale: That factor.
        correlation: Pearson's r with the measured kernel, over all pairs.
    """

    kernel: Array
    scale: float
    correlation: float
    explained: float
    """The share of the variance between pairs that the scaled kernel accounts for."""
    gamma: float | None = None
    """Of the angular RBF."""


def unit_rows(rows: Array) -> Array:
    """Each row over its length. A row of zeros stays as it is.

    Args:
        rows: (samples, values).
    """
    length = np.linalg.norm(rows.astype(float), axis=1, keepdims=True)
    return np.asarray(rows / np.where(length > 0, length, 1))


def normalized(features: Array) -> Array:
    """Each sample centered and of unit length, as in the free-space paper.

    Args:
        features: (samples, features).
    """
    return unit_rows(features - features.mean(axis=1, keepdims=True, dtype=float))


def cosine_kernel(rows: Array) -> Array:
    """(samples, samples) the cosine of the angle between each two rows.

    Args:
        rows: (samples, values).
    """
    unit = unit_rows(rows)
    return np.asarray(np.clip(unit @ unit.T, -1, 1))


def double_centered(kernel: Array) -> Array:
    """The kernel that the samples have once their mean is taken away.

    Args:
        kernel: (samples, samples).
    """
    return np.asarray(kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean())


def feature_kernel(features: Array) -> Array:
    """(samples, samples) the double-centered kernel of normalized features.

    Args:
        features: (samples, features).
    """
    return double_centered(cosine_kernel(normalized(features)))


def theory_kernels(inputs: Array, phase_depth: float = np.pi) -> dict[str, Array]:
    """Kernels for `inputs` x in [0, 1]. The exact one is that of |W u|^2 with u = exp(i phase_depth x).

    Args:
        inputs: (samples, values) from 0 to 1.
        phase_depth: The phase of a full-scale input, in rad.
    """
    cosine, squares = cosine_kernel(inputs), unit_rows(inputs) ** 2
    angle, fields = np.arccos(cosine), np.exp(1j * phase_depth * inputs.astype(float))
    return {
        "Gaussian": 1 + cosine**2,
        "phase": 1 + cosine**2 - squares @ squares.T,
        "arc-cosine 0": 1 - angle / np.pi,
        "arc-cosine 1": (np.sin(angle) + (np.pi - angle) * cosine) / np.pi,
        # For unit-modulus W this is less by a constant, which centering removes.
        "exact": 1 + np.abs(fields @ fields.conj().T / inputs.shape[1]) ** 2,
    }


def fit_theories(kernel: Array, inputs: Array, phase_depth: float = np.pi) -> dict[str, KernelFit]:
    """Each theory fitted to the double-centered `kernel`, on pairs of different samples.

    Args:
        kernel: (samples, samples) of the features.
        inputs: (samples, values) from 0 to 1.
        phase_depth: The phase of a full-scale input, in rad.
    """
    from scipy.optimize import minimize_scalar

    measured, squared_angle = pairs(kernel), np.arccos(cosine_kernel(inputs)) ** 2

    def fit(theory: Array, gamma: float | None = None) -> KernelFit:
        centered = double_centered(theory)
        expected = pairs(centered)
        scale = float(expected @ measured / (expected @ expected or 1))
        explained = 1 - np.mean((measured - scale * expected) ** 2) / (measured.var() or np.inf)
        return KernelFit(scale * centered, scale, correlation(measured, expected), float(explained), gamma)

    def angular(log_gamma: float) -> KernelFit:
        return fit(np.exp(-np.exp(log_gamma) * squared_angle), float(np.exp(log_gamma)))

    best = minimize_scalar(lambda x: -angular(x).explained, bounds=(-5, 5), options={"xatol": 1e-2})
    return {name: fit(k) for name, k in theory_kernels(inputs, phase_depth).items()} | {"angular RBF": angular(best.x)}
