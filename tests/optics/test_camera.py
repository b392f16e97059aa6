import numpy as np
import pytest
from scipy import stats

from photelm.optics import Camera
from photelm.optics.parts import noise
from photelm.rig import Rig

KEYS = np.arange(400, dtype=np.uint64)


def counts(camera, electrons):
    return camera.detect(np.full((len(KEYS), 500), electrons, np.float32), KEYS)


@pytest.mark.parametrize(("bit_depth", "frames"), [(8, 1), (12, 1), (12, 4)])
def test_the_photon_transfer_curve_follows_emva_1288(bit_depth, frames):
    camera = Camera(bit_depth=bit_depth, black_level=10, frames=frames, read_noise=20)
    gain = (camera.max_count - 10) / camera.full_well
    for electrons in (5000, 20_000):
        read = counts(camera, electrons)
        assert read.mean() == pytest.approx(10 + gain * electrons, abs=4 * float(read.std()) / read.size**0.5)
        assert read.var() == pytest.approx((gain**2 * (electrons + 400) + 1 / 12) / frames, rel=0.02)


def test_few_photons_are_counted_as_poisson():
    read = counts(Camera(full_well=255, read_noise=0), 1.5).astype(int)
    assert np.bincount(read.ravel())[:6] / read.size == pytest.approx(stats.poisson(1.5).pmf(range(6)), abs=4e-3)


def test_counts_stop_at_full_well():
    assert (counts(Camera(), 1e6) == 255).all()


def test_noise_is_independent_between_frames_and_pixels():
    values = noise.normal(noise.subkeys(KEYS, 0), 2000)
    assert np.std(np.corrcoef(values)[np.triu_indices(400, 1)]) == pytest.approx(2000**-0.5, rel=0.03)
    assert abs(np.mean(values[:, 1:] * values[:, :-1])) < 4e-3


def test_binning_sums_squares_of_pixels():
    frames = np.random.default_rng(0).integers(0, 256, (3, 8, 8)).astype(np.float32)
    features = Rig(camera=Camera(pixels=(8, 8), binning=4)).built(0).pooling(frames)
    assert np.array_equal(features, frames.reshape(3, 2, 4, 2, 4).sum(axis=(2, 4)).reshape(3, 4))


def test_patches_are_jittered_and_stay_on_the_sensor():
    lattice, moved = (
        Camera(pixels=(100, 120), layout="patches", binning=5, features=90, jitter=jitter).realize(
            np.random.default_rng(0)
        )
        for jitter in (0, 3)
    )
    assert np.abs(moved - lattice).max() == 3
    assert (moved >= 0).all() and (moved <= [95, 115]).all()


@pytest.mark.parametrize("count", [1, 7, 1000, 1024, 5000])
def test_any_feature_count_reads_the_same_region(count):
    rig = Rig.load("free-space")
    camera = rig.with_features(count).camera
    assert len(np.unique(camera.realize(np.random.default_rng(0)), axis=0)) == count
    assert camera.pixels[0] * camera.pixel_pitch == pytest.approx(64 * rig.camera.pixel_pitch)


@pytest.mark.parametrize("frames", [1, 3])
def test_one_draw_per_patch_has_the_statistics_of_one_per_pixel(frames):
    camera = Camera(binning=8, frames=frames)
    patch = np.random.default_rng(0).exponential(15_000, 64).astype(np.float32)  # an eighth of it saturates
    keys = np.arange(20_000, dtype=np.uint64)
    pixelwise = camera.detect(np.tile(patch, (len(keys), 1)), keys).sum(axis=1, dtype=float)
    summed = camera.detect_sums(np.tile(patch, (len(keys), 1, 1)), keys).astype(float)
    assert summed.mean() == pytest.approx(pixelwise.mean(), abs=0.25)
    assert summed.std() == pytest.approx(pixelwise.std(), rel=0.03)
