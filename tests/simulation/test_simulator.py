import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from photelm import PhotelmError, Rig
from photelm.optics import Camera
from photelm.simulation.exposure import choose_exposure, lit_pixels

from support import SMALL, patterns, simulator


def bench(seed=0, **settings):
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    return simulator(Rig.load("free-space").with_settings(SMALL | changes), (7, 7), seed)


SHOWN = patterns(200, (7, 7))


def test_two_exposures_differ_and_the_seed_repeats_both():
    first, second = (choose_exposure(bench(), SHOWN)[0] for _ in range(2))
    frames = first.expose(SHOWN[[0, 0]], np.arange(2))
    assert not np.array_equal(*frames)
    np.random.seed(1)  # noqa: NPY002
    assert np.array_equal(frames, second.expose(SHOWN[[0, 0]], np.arange(2)))


def test_batches_and_threads_change_results_by_rounding_at_most():
    rig = choose_exposure(bench(), SHOWN)[0]
    whole = rig.expose(SHOWN, np.arange(200))
    with threadpool_limits(1):
        pieces = np.concatenate([rig.expose(SHOWN[rows], rows) for rows in np.array_split(np.arange(200), 7)])
    assert np.abs(whole - pieces).max() <= 1
    assert np.mean(whole != pieces) < 1e-3


@pytest.mark.parametrize(("saturation", "power"), [(0.01, 1e-7), (0.3, 1e-3), (0.05, 1e-11)])
def test_the_exposure_reaches_the_stated_saturation(saturation, power):
    rig = bench(camera__saturation=saturation, laser__power=power)
    frames = choose_exposure(rig, SHOWN)[1]
    assert np.mean(frames[:, lit_pixels(rig, SHOWN)] == 255) == pytest.approx(saturation, rel=0.1)


class Spot:
    """A bench of its own: speckle on a known square, an undeclared black level, and one hot pixel."""

    def __init__(self, side, counts_per_second, bits):
        self.camera, self.exposure = Camera(saturation=0.3, bit_depth=bits), 0.123
        self.square = np.zeros((64, 64), bool)
        self.square[5 : 5 + side, 9 : 9 + side] = True
        self.rate = counts_per_second

    def at(self, exposure):
        self.exposure = exposure
        return self

    def expose(self, patterns, exposure_ids):
        speckle = np.random.default_rng(0).exponential(size=(len(patterns), 64, 64))
        counts = self.rate * self.exposure * speckle * self.square + 0.02 * self.camera.max_count
        counts[:, 5, 9] = self.camera.max_count
        return np.round(counts.clip(0, self.camera.max_count))


@pytest.mark.parametrize(("side", "rate", "bits"), [(12, 1e3, 8), (32, 1e8, 8), (50, 1e5, 12), (32, 1e3, 4)])
def test_saturation_is_counted_over_the_pixels_that_the_beam_reaches(side, rate, bits):
    spot = Spot(side, rate, bits)
    assert np.array_equal(lit_pixels(spot, SHOWN), spot.square)
    assert spot.exposure == 0.123
    frames = choose_exposure(spot, SHOWN)[1]
    assert np.mean(frames[:, spot.square] == spot.camera.max_count) == pytest.approx(0.3, abs=0.02)


def test_counts_follow_from_power_and_exposure():
    rig = bench(camera__exposure=1e-5, camera__full_well=1e5, camera__bit_depth=16)
    photons = 1e-7 * 1e-5 * rig.optics(SHOWN).sum() / (6.62607015e-34 * 299792458 / 532e-9)
    assert rig.expose(SHOWN, np.arange(200)).sum() == pytest.approx(photons * 0.7 * 65535 / 1e5, rel=5e-3)


@pytest.mark.parametrize(("exposure", "message"), [(1e-11, "dark"), (50, "saturated")])
def test_a_useless_exposure_is_an_error(exposure, message):
    with pytest.raises(PhotelmError, match=f"the camera is {message}"):
        choose_exposure(bench(camera__exposure=exposure), SHOWN)


def test_a_camera_beside_the_beam_is_an_error():
    with pytest.raises(PhotelmError, match="camera catches only"):
        bench(camera__offset=["30 mm", "30 mm"]).optics.light_budget(SHOWN)
