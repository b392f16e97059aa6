import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import j0

from photelm import PhotelmError
from photelm.optics import Channel, laguerre_gauss, phase_screens, r0_from_cn2, r0_from_strehl
from photelm.optics.atmosphere.channel import SampledChannel
from photelm.optics.atmosphere.turbulence import structure_function

import screen_statistics

X = np.linspace(-6, 6, 241)


def test_modes_are_orthonormal():
    modes = [(3, 0), (-3, 0), (3, 1), (0, 2), (0, 0)]
    fields = np.array([laguerre_gauss(*mode, 1.0, X, X).ravel() for mode in modes]) * (X[1] - X[0])
    assert fields @ fields.conj().T == pytest.approx(np.eye(5), abs=1e-9)


@pytest.mark.parametrize("azimuthal", [3, -3])
def test_a_ring_is_uniform_and_winds_by_its_charge(azimuthal):
    angles = np.linspace(0, 2 * np.pi, 50)
    ring = laguerre_gauss(azimuthal, 0, 1.0, np.sin(angles), np.cos(angles)).diagonal()
    assert np.ptp(np.abs(ring)) < 1e-12
    assert np.sum(np.angle(ring[1:] / ring[:-1])) == pytest.approx(2 * np.pi * azimuthal)


@pytest.mark.parametrize("outer_scale", [np.inf, 10, 0.05])
def test_screens_have_their_structure_function(outer_scale):
    screens, lags = phase_screens(8000, 32, 1e-3, 0.02, 0, outer_scale), np.array([1, 2, 4, 8, 16])
    expected = structure_function(1e-3 * lags, 0.02, outer_scale)
    assert screen_statistics.measured_structure(screens, lags) == pytest.approx(expected, rel=0.04)


def test_the_structure_functions_follow_from_their_spectra():
    def from_spectrum(r):
        return quad(
            lambda f: 4 * np.pi * f * 0.0229 * (f**2 + 0.5**2) ** (-11 / 6) * (1 - j0(2 * np.pi * f * r)),
            0,
            3000,
            limit=5000,
        )[0]

    assert structure_function(np.array([0.1, 1]), 1, 2) == pytest.approx(
        [from_spectrum(0.1), from_spectrum(1)], rel=3e-3
    )
    assert structure_function(np.array([2.0]), 1) == pytest.approx(6.88 * 2 ** (5 / 3), rel=1e-3)


def test_nolls_variances():
    assert screen_statistics.noll_variances(phase_screens(8000, 32, 1, 32, 0)) == pytest.approx(
        (1.030, 0.134), rel=0.04
    )


def test_a_seed_alone_fixes_the_screens():
    first = phase_screens(3, 16, 1e-3, 0.05, 7)
    np.random.seed(1)  # noqa: NPY002
    assert np.array_equal(first, phase_screens(3, 16, 1e-3, 0.05, 7))
    assert not np.allclose(first[0], first[1])


def test_strengths():
    assert r0_from_cn2(1e-14, 1000, 500e-9) == pytest.approx(0.0202, abs=5e-5)
    assert r0_from_strehl(1 / 7.88, 0.01) == pytest.approx(0.01)
    for strehl in (0, 1.01, np.nan):
        with pytest.raises(PhotelmError, match="Strehl"):
            r0_from_strehl(strehl, 0.01)


def received(channel, r0, count, wavelength=1e-6):
    path, rng = SampledChannel(channel, wavelength, r0), np.random.default_rng(0)
    return path, path.received(path.screens(count, r0, rng), rng)


@pytest.mark.parametrize(("strehl", "share", "brightest"), [(0.9, 90.5, 99.8), (0.5, 49.7, 64.9), (0.1, 18.4, 25.6)])
def test_the_ideal_sorter_matches_independent_calculations(strehl, share, brightest):
    path, fields = received(Channel(), r0_from_strehl(strehl, 0.01), 1000)
    ports = np.abs(np.tensordot(fields, path.undisturbed.conj(), ((2, 3), (1, 2)))) ** 2
    assert 100 * np.mean(ports.diagonal(axis1=1, axis2=2) / ports.sum(axis=2)) == pytest.approx(share, abs=3)
    assert 100 * np.mean(ports.argmax(axis=2) == np.arange(11)) == pytest.approx(brightest, abs=3)


def test_mean_crosstalk_equals_its_integral_over_the_coherence_function():
    r0 = r0_from_strehl(0.5, 0.01)
    path, fields = received(Channel(modes=[(2, 0), (3, 0), (0, 0)]), r0, 6000)
    modes, axis = path.undisturbed, path.axes[1]
    lags = axis.pitch * np.fft.fftfreq(2 * axis.count, 0.5 / axis.count)
    coherence = np.exp(-3.44 * (np.hypot(lags, lags[:, None]) / r0) ** (5 / 3))
    products = np.fft.ifft2(np.abs(np.fft.fft2(modes[:, None] * modes.conj(), coherence.shape)) ** 2)
    ports = np.abs(np.tensordot(fields, modes.conj(), ((2, 3), (1, 2)))) ** 2
    assert ports.mean(axis=0) == pytest.approx(np.sum(products.real * coherence, axis=(2, 3)), abs=8e-3)


PAIR = ((0, 0), (1, 0))


def test_a_beam_spreads_and_an_aperture_clips_it():
    path, fields = received(Channel(modes=PAIR, distance=500, aperture=0.03), np.inf, 1)
    passed = 1 - np.exp(-2 * (0.015 / np.hypot(0.01, 1e-6 * 500 / (np.pi * 0.01))) ** 2)
    assert np.sum(np.abs(fields[0, 0]) ** 2) == pytest.approx(passed, abs=0.01)
    assert np.sum(np.abs(path.undisturbed) ** 2, axis=(1, 2)) == pytest.approx(1, abs=1e-3)


def test_jitter_moves_the_beam_by_angle_times_distance():
    path, fields = received(Channel(modes=PAIR, distance=500, jitter=1e-5), np.inf, 400)
    centers = np.sum(np.abs(fields[:, 0]) ** 2, axis=1) @ path.axes[1].positions
    assert centers.std() == pytest.approx(5e-3, rel=0.1)


def test_several_screens_scintillate_as_rytov_says():
    channel = Channel(modes=PAIR, waist=0.05, distance=1000, layers=6)  # so wide that it is nearly a plane wave
    path, rng = SampledChannel(channel, 1e-6, 0.02), np.random.default_rng(0)
    fields = path.received(path.screens(30, r0_from_cn2(2e-15, 1000, 1e-6), rng), rng)
    middle = np.abs(path.axes[1].positions) < 0.02
    intensity = (np.abs(fields[:, 0] / path.undisturbed[0]) ** 2)[:, middle][:, :, middle]
    assert intensity.var() == pytest.approx(1.23 * 2e-15 * (2 * np.pi / 1e-6) ** (7 / 6) * 1000 ** (11 / 6), rel=0.25)


def test_the_grid_follows_the_turbulence_up_to_a_limit():
    assert SampledChannel(Channel(), 1e-6, 0.004).axes[1].pitch <= 0.004 / 8
    with pytest.raises(PhotelmError, match="samples across"):
        received(Channel(), 1e-4, 1)
