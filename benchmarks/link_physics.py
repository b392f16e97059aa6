"""Compare the simulated path with theory: python benchmarks/link_physics.py"""

import numpy as np
from scipy.integrate import trapezoid

from photelm.optics import Channel, r0_from_cn2
from photelm.optics.atmosphere.correction import fiber_mode
from photelm.optics.atmosphere.propagation import SampledChannel

PAIR = ((0, 0), (1, 0))
WAVELENGTH = 1550e-9


def gaussian_fields(channel, r0, count, seed=0):
    path = SampledChannel(channel, WAVELENGTH, r0)
    return path, path.received(path.draw(count, r0, np.random.default_rng(seed)), path.beacon)[:, 0]


def rytov_index(cn2, distance, waist, radius):
    """First-order Rytov theory for a collimated Gaussian beam, `radius` off its axis (Andrews and Phillips, ch. 8)."""
    k = 2 * np.pi / WAVELENGTH
    fresnel = 2 * distance / (k * waist**2)
    theta, big_lambda = 1 / (1 + fresnel**2), fresnel / (1 + fresnel**2)
    kappa, xi = np.geomspace(1e-3, 1e4, 4000)[:, None], (np.arange(100) + 0.5) / 100
    damping = np.exp(-big_lambda * distance * kappa**2 * xi**2 / k)
    on_axis = damping * (1 - np.cos(distance * kappa**2 / k * xi * (1 - (1 - theta) * xi)))
    integral = trapezoid(kappa[:, 0] ** (-8 / 3) * on_axis.mean(axis=1), kappa[:, 0])
    plane = 1.23 * cn2 * k ** (7 / 6) * distance ** (11 / 6)
    radial = 4.42 * plane * big_lambda ** (5 / 6) * radius**2 / (waist**2 * (1 + fresnel**2))
    return 8 * np.pi**2 * k**2 * distance * 0.033 * cn2 * integral + radial


def scintillation(waist, count, cn2=1e-15, distance=1000):
    """Simulated and theoretical, within a fifth of the beam's radius."""
    channel = Channel(modes=PAIR, waist=waist, distance=distance, layers=4)
    path, fields = gaussian_fields(channel, r0_from_cn2(cn2, distance, WAVELENGTH), count)
    radii = np.hypot(path.window.positions, path.window.positions[:, None])
    near = radii < path.beam_radius(distance) / 5
    light = np.abs(fields[:, near]) ** 2
    found = np.mean(light.var(axis=0) / light.mean(axis=0) ** 2)
    return found, rytov_index(cn2, distance, waist, np.sqrt(np.mean(radii[near] ** 2)))


def wander(waist, count, cn2=1e-15, distance=1000):
    """The rms distance of the beam's centroid from the axis in m, simulated and from the mean force on the beam."""
    channel = Channel(modes=PAIR, waist=waist, distance=distance, layers=4)
    path, fields = gaussian_fields(channel, r0_from_cn2(cn2, distance, WAVELENGTH), count)
    light = np.abs(fields) ** 2
    centers = [light.sum(axis=axis) @ path.window.positions for axis in (1, 2)]
    z = np.linspace(0, distance, 500)
    radius = np.hypot(waist, WAVELENGTH * z / (np.pi * waist))
    # 4 pi^2 0.033 times the integral of kappa^(-2/3) exp(-kappa^2 w^2 / 4) is 4.568 w^(-1/3).
    theory = 4.568 * cn2 * trapezoid((distance - z) ** 2 * radius ** (-1 / 3), z)
    return np.sqrt(np.sum(np.square(centers)) / count), np.sqrt(theory)


def downlink_scintillation(count, zenith=0.5):
    """From 600 km, against the plane wave's 2.25 k^(7/6) sec^(11/6) times the integral of Cn2 h^(5/6)."""
    h = np.linspace(0, 30e3, 30001)
    cn2 = 0.00594 * (21 / 27) ** 2 * (1e-5 * h) ** 10 * np.exp(-h / 1000)
    cn2 += 2.7e-16 * np.exp(-h / 1500) + 1.7e-14 * np.exp(-h / 100)
    r0 = r0_from_cn2(trapezoid(cn2, h) / np.cos(zenith), 1, WAVELENGTH)
    channel = Channel(modes=PAIR, waist=0.05, distance=600e3, layers=6, zenith=zenith, aperture=0.5)
    path, fields = gaussian_fields(channel, r0, count)
    light = np.abs(fields[:, np.hypot(path.window.positions, path.window.positions[:, None]) < 0.23]) ** 2
    theory = 2.25 * (2 * np.pi / WAVELENGTH) ** (7 / 6) * trapezoid(cn2 * h ** (5 / 6), h) / np.cos(zenith) ** (11 / 6)
    return light.var() / light.mean() ** 2, theory


def coupling(r0, count, diameter=0.1):
    """A plane wave's mean coupling into one mode, simulated and from the overlap with the coherence function."""
    path, fields = gaussian_fields(Channel(modes=PAIR, waist=2, aperture=diameter), r0, count)
    calm = path.received(path.still_air(), path.beacon)[0, 0]
    found = np.mean(np.abs(np.tensordot(fields, fiber_mode(calm), 2)) ** 2) / np.sum(np.abs(calm) ** 2)
    x = (np.arange(256) - 128) * diameter / 128
    radii = np.hypot(x, x[:, None])
    mode = np.exp(-((1.121 * 2 * radii / diameter) ** 2))
    pupil = radii < diameter / 2
    overlap = np.fft.fftshift(np.fft.ifft2(np.abs(np.fft.fft2(mode * pupil)) ** 2).real)
    return found, np.sum(overlap * np.exp(-3.44 * (radii / r0) ** (5 / 3))) / (np.sum(mode**2) * pupil.sum())


if __name__ == "__main__":
    for waist in (0.02, 0.05):
        print("Waist {} m, scintillation: {:.4f}, theory {:.4f}".format(waist, *scintillation(waist, 2000)))
        print("Waist {} m, wander: {:.5f} m, theory {:.5f} m".format(waist, *wander(waist, 1000)))
    print("Downlink, scintillation: {:.4f}, theory {:.4f}".format(*downlink_scintillation(300)))
    for r0 in (0.1, 0.05, 0.02):
        print("r0 {} m, coupling: {:.2f} dB, theory {:.2f} dB".format(r0, *10 * np.log10(coupling(r0, 4000))))
