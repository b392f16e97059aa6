"""The engine and the parts against closed forms. Every test here takes a few milliseconds."""

import math

import numpy as np
import pytest

from photelm.optics import SLM, Camera, Embedding, Laser
from photelm.optics.elements.stops import disk_cover, square_cover
from photelm.optics.engine.fresnel import chirp_integral, pixel_response, sample_response
from photelm.optics.engine.products import Dense, Screen
from photelm.optics.engine.sampling import Axis, Section
from photelm.optics.engine.spectrum import Spectrum
from photelm.optics.parts import noise

WAVELENGTH = 5e-7


def random_ray(rng):
    """A gap, a lens and a gap."""
    first, second = (np.array([[1, length], [0, 1]]) for length in rng.uniform(0.01, 0.05, 2))
    return second @ np.array([[1, 0], [-rng.uniform(-15, 15), 1]]) @ first


def midpoints(half_width, count=4000):
    return half_width * (2 * (np.arange(count) + 0.5) / count - 1), 2 * half_width / count


@pytest.mark.parametrize("quadratic", [-30, 0, 0.5, 30])
def test_the_chirp_integral_equals_a_plain_sum(quadratic):
    linear, (t, step) = np.random.default_rng(0).uniform(-80, 80, 20), midpoints(0.8)
    expected = step * np.exp(1j * (quadratic * t**2 + linear[:, None] * t)).sum(axis=1)
    assert chirp_integral(quadratic, linear, 0.8) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_pixel_diffracts_as_collins_integral_says(seed):
    rng = np.random.default_rng(seed)
    ray, points, tilt = random_ray(rng), rng.uniform(-5e-4, 5e-4, 9), rng.uniform(-5e3, 5e3)
    (a, b), (_, d) = ray
    x, step = midpoints(5e-5)
    x, out = x + 2e-4, points[:, None]
    phase = np.pi * (a * x**2 - 2 * x * out + d * out**2) / (WAVELENGTH * b) + 2 * np.pi * tilt * x
    expected = step * np.exp(1j * phase).sum(axis=1) / np.sqrt(1j * WAVELENGTH * b * 1e-4)
    found = pixel_response(points, np.array([2e-4]), 1e-4, tilt, ray, WAVELENGTH)
    assert found[:, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("ray", [random_ray(np.random.default_rng(0)), np.array([[0, 0.1], [-10, 0]])])
def test_a_sampled_gaussian_follows_the_abcd_law(ray):
    axis, points, waist = Axis(64, 1e-5), np.linspace(-3e-4, 3e-4, 11), 8e-5
    coefficients = np.exp(-((axis.positions / waist) ** 2)) * math.sqrt(axis.pitch)
    (a, b), (c, d) = ray
    q = -1j * np.pi * waist**2 / WAVELENGTH
    expected = np.exp(1j * np.pi * points**2 * (c * q + d) / (a * q + b) / WAVELENGTH) / np.sqrt(a + b / q)
    found = sample_response(points, axis.positions, axis.pitch, ray, WAVELENGTH) @ coefficients
    assert found == pytest.approx(expected, abs=1e-4)


def test_ray_matrices_multiply_in_the_order_of_the_beam():
    section = Section(Axis(4, 1e-5), WAVELENGTH).through(np.array([[1, 0], [-10, 1]]))
    assert section.through(np.array([[1, 0.1], [0, 1]])).ray[0, 0] == pytest.approx(0)  # parallel rays meet


@pytest.mark.parametrize("fill", [1.0, 0.8])
def test_pixels_are_orthonormal(fill):
    axis = Axis(5, 1e-5, 3e-6, fill)
    assert Section(axis, WAVELENGTH).onto(axis) == pytest.approx(np.eye(5), abs=1e-6)


@pytest.mark.parametrize("linewidth", [2e8, 3e9])
def test_the_sampled_line_has_the_coherence_of_a_gaussian(linewidth):
    line, delays = Spectrum.sampled(linewidth, 1e-9), np.linspace(0, 1e-9, 7)
    expected = np.exp(-((np.pi * linewidth * delays) ** 2) / (4 * math.log(2)))
    assert line.coherence(delays) == pytest.approx(expected)
    assert np.cos(np.outer(delays, line.detunings)) @ line.shares == pytest.approx(expected, abs=0.02)


def test_offsets_are_added():
    fields = np.full((1, 1, 1, 2), 2.0)
    assert Screen(np.array([[3.0, 4]]), np.ones((1, 2)))(fields).ravel().tolist() == [7, 9]
    assert Dense(np.eye(2), (1, 2), np.ones(2))(fields).ravel().tolist() == [3, 3]


@pytest.mark.parametrize(("cover", "area"), [(disk_cover, np.pi / 4), (square_cover, 1)])
def test_an_opening_has_its_area_and_its_center(cover, area):
    axis = Axis(60, 0.05)
    shares = cover(axis, axis, 1.0, (0.5, -0.25)) * axis.pitch**2
    assert shares.sum() == pytest.approx(area)
    assert [shares.sum(side) @ axis.positions / area for side in (1, 0)] == pytest.approx([0.5, -0.25])


@pytest.mark.parametrize(("profile", "radius"), [("flat", 2.5e-4), ("gaussian", 2.5e-4)])
def test_a_beam_has_unit_power_and_its_width(profile, radius):
    axis = Axis(200, 1e-5)
    power = Laser(profile=profile, diameter=1e-3).illumination(axis, axis, 1.0) ** 2
    assert power.sum() == pytest.approx(1, abs=1e-3)
    assert math.sqrt(power.sum(0) @ axis.positions**2) == pytest.approx(radius, rel=2e-3)


def test_the_slm_shows_the_nearest_level_on_top_of_its_mask():
    rng, slm = np.random.default_rng(0), SLM(phase_depth=4.0, gray_levels=64)
    values, mask = rng.random((1, 20, 20)), rng.integers(0, 64, (20, 20))
    shown = slm.reflections()[slm.hologram(values, mask)]
    error = np.angle(shown * np.exp(-1j * (4 * values + 2 * np.pi * mask / 64)))
    assert np.abs(error).max() == pytest.approx(np.pi / 64, rel=0.02)


@pytest.mark.parametrize("share", [0.01, 0.04])
def test_the_cover_glass_gives_the_first_two_orders_of_a_lossless_etalon(share):
    reflections = SLM(unmodulated=share).reflections()
    r, round_trip = math.sqrt(share), np.exp(2j * np.pi * np.arange(256) / 256)
    etalon = (r + round_trip) / (1 + r * round_trip)  # Gires and Tournois; its size is 1 at every phase
    assert np.fft.fft(reflections)[:2] / 256 == pytest.approx(np.fft.fft(etalon)[:2] / 256, abs=1e-6)
    # Only the light that would go back and forth again is missing.
    assert np.mean(np.abs(reflections) ** 2) == pytest.approx(1 - share * (1 - share), abs=1e-6)


def test_a_block_of_the_mask_starts_with_the_active_area():
    blocks = Embedding(kind="noise", block=4).blocks(np.arange(5, 13), 5)
    assert (blocks - blocks[0]).tolist() == [0, 0, 0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    "fields", [{}, {"shot_noise": False}, {"bit_depth": 16}, {"frames": 4}, {"full_well": 8000, "read_noise": 50}]
)
def test_both_detectors_follow_emva_1288(fields):
    camera = Camera(**{"bit_depth": 11, "black_level": 100, "read_noise": 40} | fields)
    gain = (2**camera.bit_depth - 101) / camera.full_well
    variance = (gain**2 * (2000 * camera.shot_noise + camera.read_noise**2) + 1 / 12) / camera.frames
    electrons, keys = np.full((100, 200), 2000, np.float32), noise.subkeys(np.arange(100), 0)
    for counts in (camera.detect(electrons, keys), camera.detect_sums(electrons[..., None], keys)):
        error = 4 * math.sqrt(variance / counts.size) + gain  # the table's steps are two electrons
        assert counts.mean(dtype=float) == pytest.approx(100 + 2000 * gain, abs=error)
        assert counts.var(dtype=float) == pytest.approx(variance, rel=0.04)


@pytest.mark.parametrize("mean", [0.3, 8, 200])
def test_poisson_counts_have_equal_mean_and_variance(mean):
    counts = noise.poisson(noise.subkeys(np.arange(100), 1), np.full((100, 300), mean))
    assert (counts.mean(), counts.var()) == pytest.approx((mean, mean), rel=0.04)


def test_a_grid_of_features_is_centered_on_the_sensor():
    corners = Camera(pixels=(11, 11), binning=3).realize(np.random.default_rng(0))
    assert np.unique(corners).tolist() == [1, 4, 7]
