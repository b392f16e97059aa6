import link_physics
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import j0

from photelm import PhotelmError
from photelm.optics import Channel, laguerre_gauss, phase_screens, r0_from_cn2, r0_from_strehl
from photelm.optics.atmosphere.correction import fiber_mode, flattened, without_tilt
from photelm.optics.atmosphere.propagation import SampledChannel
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
    return path, path.received(path.draw(count, r0, rng))


@pytest.mark.parametrize(("strehl", "share", "brightest"), [(0.9, 90.5, 99.8), (0.5, 49.7, 64.9), (0.1, 18.4, 25.6)])
def test_the_ideal_sorter_matches_independent_calculations(strehl, share, brightest):
    path, fields = received(Channel(), r0_from_strehl(strehl, 0.01), 1000)
    ports = np.abs(np.tensordot(fields, path.undisturbed.conj(), ((2, 3), (1, 2)))) ** 2
    assert 100 * np.mean(ports.diagonal(axis1=1, axis2=2) / ports.sum(axis=2)) == pytest.approx(share, abs=3)
    assert 100 * np.mean(ports.argmax(axis=2) == np.arange(11)) == pytest.approx(brightest, abs=3)


def test_mean_crosstalk_equals_its_integral_over_the_coherence_function():
    r0 = r0_from_strehl(0.5, 0.01)
    path, fields = received(Channel(modes=[(2, 0), (3, 0), (0, 0)]), r0, 6000)
    modes, axis = path.undisturbed, path.window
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
    inside = np.hypot(path.window.positions, path.window.positions[:, None]) < 0.014
    assert np.abs(fields[0] / path.undisturbed)[:, inside] == pytest.approx(1, abs=0.01)
    assert (
        np.ptp(np.angle(fields[0, 1] / path.undisturbed[1] / fields[0, 1, 9, 9] * path.undisturbed[1, 9, 9])[inside])
        < 0.01
    )


def test_jitter_moves_the_beam_by_angle_times_distance():
    path, fields = received(Channel(modes=PAIR, distance=500, jitter=1e-5), np.inf, 400)
    centers = np.sum(np.abs(fields[:, 0]) ** 2, axis=1) @ path.window.positions
    assert centers.std() == pytest.approx(5e-3, rel=0.1)


def test_scintillation_is_rytovs_for_a_gaussian_beam():
    found, theory = link_physics.scintillation(0.05, 600)
    assert found == pytest.approx(theory, rel=0.1)


def test_a_beam_wanders_as_theory_says():
    found, theory = link_physics.wander(0.02, 400)
    assert found == pytest.approx(theory, rel=0.1)


def test_a_downlink_scintillates_as_a_plane_wave():
    found, theory = link_physics.downlink_scintillation(60)
    assert found == pytest.approx(theory, rel=0.15)


@pytest.mark.parametrize("uplink", [False, True])
def test_a_slant_path_has_r0_of_5_cm_and_keeps_the_light_of_its_closed_form(uplink):
    channel = Channel(modes=PAIR, waist=0.05, distance=6e5, layers=6, zenith=0, uplink=uplink, aperture=0.3)
    air = channel.air
    assert r0_from_cn2(air.aloft.sum() + 1.7e-14 * air.lengths.sum(), 1, 500e-9) == pytest.approx(0.05, rel=0.02)
    assert (np.diff(air.positions) > 0).all() and (air.positions[0] < 1e3) == uplink
    path = SampledChannel(channel, 1550e-9, 0.19)
    power = np.sum(np.abs(path.received(path.still_air())[0, 0]) ** 2)
    assert power == pytest.approx(1 - np.exp(-2 * (0.15 / path.beam_radius(6e5)) ** 2), rel=0.02)


def test_an_inner_scale_smooths_the_screens_as_its_spectrum_says():
    def from_spectrum(r):
        def part(f):
            return f ** (-8 / 3) * np.exp(-((2 * np.pi * f * 12 / 5.92) ** 2)) * (1 - j0(2 * np.pi * f * r))

        return 4 * np.pi * 0.0229 * quad(part, 0, 1, limit=500)[0]

    found = screen_statistics.measured_structure(phase_screens(4000, 32, 1, 1, 0, inner_scale=12), [1, 4])
    assert found == pytest.approx([from_spectrum(1), from_spectrum(4)], rel=0.05)


def test_single_mode_coupling_meets_its_integral():
    assert link_physics.coupling(np.inf, 1)[0] == pytest.approx(0.8145, abs=0.02)  # 0.1 dB, for the rim's pixels
    found, theory = link_physics.coupling(0.05, 1000)
    assert 10 * np.log10(found / theory) == pytest.approx(0, abs=0.5)


def test_correction_leaves_nolls_residuals():
    _, fields = link_physics.gaussian_fields(Channel(modes=PAIR, waist=2, aperture=0.1), 0.1, 300)
    for corrected, residual in ((without_tilt(fields[:, None], fields)[:, 0], 0.134), (flattened(fields, 3), 0.0401)):
        strehl = np.abs(corrected.sum(axis=(1, 2))) ** 2 / np.abs(corrected).sum(axis=(1, 2)) ** 2
        assert -np.log(strehl.mean()) == pytest.approx(residual, rel=0.25)  # a fit to slopes leaves a little more


def test_fades_from_jitter_follow_their_power_law():
    path, fields = link_physics.gaussian_fields(Channel(modes=PAIR, jitter=2e-5), np.inf, 3000)
    coupled = np.abs(np.tensordot(fields, fiber_mode(path.undisturbed[0]), 2)) ** 2
    exponent = 2 * (2e-5 * np.pi * 0.01 / 1550e-9) ** 2  # the coupling is a uniform number to this power
    assert 10 * np.log10(np.quantile(coupled, [0.01, 0.1])) == pytest.approx([-20 * exponent, -10 * exponent], abs=0.5)


def test_wind_carries_frozen_screens():
    path = SampledChannel(Channel(modes=PAIR), 1e-6, 0.02)
    ((screens,),) = (air.screens for air in path.blown(10, 0.02, 5, np.random.default_rng(0)))
    moved = round(5 * 3 * path.time_step(5) / path.window.pitch)
    assert moved and np.array_equal(screens[3, :, :-moved], screens[0, :, moved:])


def test_the_grid_follows_the_turbulence_up_to_a_limit():
    assert SampledChannel(Channel(), 1e-6, 0.004).window.pitch <= 0.004 / 8
    with pytest.raises(PhotelmError, match="samples across"):
        received(Channel(), 1e-4, 1)
