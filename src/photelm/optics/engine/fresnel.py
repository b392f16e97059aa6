"""Closed forms for one pixel, or one band-limited sample, sent through a paraxial system.

A system with ray matrix [[A, B], [C, D]] maps a field u(x) to Collins's integral

    U(x') = (i lambda B)^(-1/2) Integral u(x) exp(i pi (A x^2 - 2 x x' + D x'^2) / (lambda B)) dx.

For both kinds of source it reduces to Fresnel integrals, so no distance can alias or wrap around.
"""

import numpy as np
from scipy.special import wofz

from photelm.common.types import Array

_EIGHTH_TURN = np.exp(0.25j * np.pi)


def chirp_integral(quadratic: float, linear: Array, half_width: float) -> Array:
    """The integral of exp(i (quadratic t^2 + linear t)) over |t| <= half_width.

    Args:
        quadratic: In rad per unit of t squared.
        linear: In rad per unit of t; the result has its shape.
    """
    if abs(quadratic) * half_width**2 < 1e-9:
        return np.asarray(2 * half_width * np.sinc(linear * half_width / np.pi), complex)
    if quadratic < 0:
        return chirp_integral(-quadratic, linear, half_width).conj()
    # Written with the Faddeeva function, the large phase of a distant stationary point cancels exactly.
    root = np.sqrt(quadratic)
    stationary = -linear / (2 * quadratic)
    total = np.zeros(linear.shape, complex)
    for end in (-half_width, half_width):
        side = np.where(end >= stationary, 1, -1)
        edge_wave = wofz(_EIGHTH_TURN * root * np.abs(end - stationary))
        total -= np.sign(end) * side * edge_wave * np.exp(1j * (quadratic * end**2 + linear * end))
    inside = (-half_width < stationary) & (stationary <= half_width)
    total[inside] += 2 * np.exp(-1j * quadratic * stationary[inside] ** 2)
    return np.asarray(total * np.sqrt(np.pi) / (2 * root) * _EIGHTH_TURN)


def pixel_response(points: Array, centers: Array, width: float, tilt: float, ray: Array, wavelength: float) -> Array:
    """The field (points, centers), in m^-1/2, of unit-power slits with a phase ramp of `tilt` cycles/m.

    Args:
        points: (points,) where the field is wanted, in m.
        centers: (centers,) of the slits, in m.
        width: Of a slit, in m.
        ray: (2, 2) the ray matrix from the slits to the points.
        wavelength: In m.
    """
    (a, b), (c, _) = ray
    out, source = points[:, None], centers[None, :]
    if abs(wavelength * b) < 1e-9 * abs(a) * width**2:
        lit = np.abs(out / a - source) < width / 2
        phase = np.pi * c * out**2 / (wavelength * a) + 2 * np.pi * tilt * out / a
        return np.asarray(lit * np.exp(1j * phase) / np.sqrt(complex(a * width)))
    scale = np.pi / (wavelength * b)
    across_slit = chirp_integral(scale * a, 2 * scale * (a * source - out) + 2 * np.pi * tilt, width / 2)
    ramp = np.exp(2j * np.pi * tilt * source)
    return np.asarray(_point_response(out, source, ray, wavelength) * across_slit * ramp / np.sqrt(width))


def sample_response(points: Array, centers: Array, pitch: float, ray: Array, wavelength: float) -> Array:
    """The field (points, centers), in m^-1/2, of unit-power sinc functions spaced by `pitch`.

    Args:
        points: (points,) where the field is wanted, in m.
        centers: (centers,) of the sinc functions, in m.
        pitch: Their spacing, in m.
        ray: (2, 2) the ray matrix from the samples to the points.
        wavelength: In m.
    """
    (a, b), (c, _) = ray
    out, source = points[:, None], centers[None, :]
    band = 0.5 / pitch
    if abs(a) < 1e-7 * abs(wavelength * b) * band**2:  # a Fourier plane, where the band has a sharp edge
        lit = np.abs(out - a * source) <= abs(wavelength * b) * band
        return np.asarray(lit * _point_response(out, source, ray, wavelength) * np.sqrt(pitch))
    plane_waves = chirp_integral(-np.pi * wavelength * b / a, 2 * np.pi * (out / a - source), band)
    curvature = np.exp(1j * np.pi * c * out**2 / (wavelength * a))
    return np.asarray(plane_waves * curvature * np.sqrt(complex(pitch / a)))


def _point_response(out: Array, source: Array, ray: Array, wavelength: float) -> Array:
    (a, b), (_, d) = ray
    phase = np.pi * (a * source**2 - 2 * source * out + d * out**2) / (wavelength * b)
    return np.asarray(np.exp(1j * phase) / np.sqrt(1j * wavelength * b))
