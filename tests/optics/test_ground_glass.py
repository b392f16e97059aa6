"""Speckle behind ground glass, against its theory (Goodman; Feng, Kane, Lee and Stone)."""

import math

import numpy as np
import pytest
from scipy.special import j1

from photelm.common.errors import PhotelmError
from photelm.rig import Rig
from photelm.simulation import Reference

from support import fourier_lens, gap

WAVELENGTH, DIAMETER, DISTANCE, CELLS = 532e-9, 0.4e-3, 0.03, 48
GRAIN = WAVELENGTH * DISTANCE / DIAMETER


def speckle(pitch, pixels=96, tilts=(0,), seed=0, after=(), offset=0, waist=1.0, sampling=1, **glass):
    """Frames behind glass that is lit by plane waves."""
    glass = {"kind": "ground-glass", "diameter": DIAMETER, "distance": DISTANCE} | glass
    slm = {"encoding": "field", "active_area": [100, 100]}
    camera = {"pixels": [pixels, pixels], "pixel_pitch": pitch, "offset": [0, offset]}
    rig = Rig.from_dict({"slm": slm, "elements": [glass, *after], "camera": camera, "sampling": sampling}).built(seed)
    x = np.arange(CELLS) * 0.8e-3 / CELLS
    waves = np.exp(2j * np.pi * np.array(tilts)[:, None, None] * x / WAVELENGTH) * np.ones((CELLS, 1))
    profile = np.exp(-(((x - x.mean()) / waist) ** 2))
    waves = waves * np.outer(profile, profile)
    return Reference(rig, (CELLS, CELLS)).power(waves)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_grains_have_the_size_and_statistics_of_developed_speckle():
    frames = np.concatenate([speckle(GRAIN / 5, 160, seed=seed) for seed in range(4)])
    for lag in (1, 2, 3, 4, 6):
        argument = np.pi * lag / 5
        airy = (2 * j1(argument) / argument) ** 2
        assert correlation(frames[..., lag:], frames[..., :-lag]) == pytest.approx(airy, abs=0.04)
    assert frames.std() / frames.mean() == pytest.approx(0.99, abs=0.04)
    assert np.mean(frames > 2 * frames.mean()) == pytest.approx(math.exp(-2), abs=0.012)


def test_large_pixels_lower_the_contrast_as_goodman_says():
    # The squared contrast is the mean of the squared coherence over all pairs of points in a pixel.
    first, second = np.random.default_rng(0).random((2, 100_000, 2))
    argument = np.pi * 2 * np.linalg.norm(first - second, axis=1)
    frames = np.concatenate([speckle(2 * GRAIN, 20, seed=seed, angle=0.6) for seed in range(4)])
    assert frames.std() / frames.mean() == pytest.approx(np.mean((2 * j1(argument) / argument) ** 2) ** 0.5, rel=0.08)


@pytest.mark.parametrize(("glass", "degrees"), [({"grit": 880}, 7.5), ({"angle": "4 deg"}, 4)])
def test_the_light_fills_the_stated_cone(glass, degrees):
    cone, pitch = math.radians(degrees), 10e-6
    passed = np.pi * DIAMETER**2 / 4 / 0.8e-3**2
    variance = (cone * DISTANCE) ** 2 / (8 * math.log(2)) + DIAMETER**2 / 16
    for offset in (0, cone * DISTANCE / 2):
        found = np.mean([speckle(pitch, 48, seed=seed, offset=offset, **glass).mean() for seed in range(6)])
        expected = passed * pitch**2 / (2 * np.pi * variance) * math.exp(-(offset**2) / 2 / variance)
        assert found == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize(("sampling", "error"), [(1, 0.03), (2, 0.005)])
def test_leaving_out_the_light_that_misses_the_camera_hardly_changes_a_frame(sampling, error):
    part = speckle(10e-6, 32, waist=9e-5, sampling=sampling, angle="5 deg")
    whole = speckle(10e-6, 32, waist=9e-5, angle="5 deg", distance=None, after=[gap(DISTANCE)])
    assert np.linalg.norm(part - whole) < error * np.linalg.norm(whole)


@pytest.mark.parametrize("memory", [None, 1e-3, 2e-3])
def test_the_speckle_follows_a_tilt_as_far_as_the_memory_range(memory):
    pitch, shifts = 15e-6, np.array([0, 1, 2, 4, 8])
    tilts = shifts * pitch / DISTANCE
    frames = np.array([speckle(pitch, 64, tilts, seed, memory_range=memory) for seed in range(3)])
    for index, shift in enumerate(shifts[1:], start=1):
        argument = 1.4914 * tilts[index] / (memory or 1e3)
        found = correlation(frames[:, 0, :, :-shift], frames[:, index, :, shift:])
        assert found == pytest.approx((argument / np.sinh(argument)) ** 2, abs=0.08)


def test_elements_behind_the_stated_distance_are_refused():
    with pytest.raises(PhotelmError, match="Set it to none"):
        speckle(10e-6, 8, after=fourier_lens(0.1))
