import numpy as np
import pytest
from sklearn.datasets import load_digits

from photelm import PhotelmError, Rig
from photelm.simulation import Simulator

from support import patterns, relative_error

SMALL = {
    "slm.active_area": [24, 24],
    "slm.macropixel": 4,
    "fan-out.copies": [2, 3],
    "fan-out.size": 3,
    "fan-out.bias": 1,
    "camera.pixels": [16, 24],
    "camera.binning": 4,
    "camera.stride": 2,
    "camera.features": 54,
}
RIG = Rig.load("convolution").with_settings(SMALL)
TILED = RIG.with_settings(
    {"slm.active_area": [24, 48], "fan-out.tiles": 3, "fan-out.complex_taps": True, "camera.pixels": [16, 66]}
)


def built(cells=(6, 6), rig=RIG):
    realization = rig.built(0, patterns(20, cells))
    return Simulator.of(realization, cells), realization.arrays_of("fan-out")


@pytest.mark.parametrize(("rig", "cells"), [(RIG, (6, 6)), (RIG, (4, 5)), (TILED, (6, 12))])
def test_the_fast_path_equals_propagation_through_the_exported_mask(rig, cells):
    (bench, arrays), shown = built(cells, rig), patterns(2, cells, seed=1)
    (rows, columns), (height, width) = rig.camera.pixels, rig.slm.active_area
    panel, mask = bench.optics.reference.panel, rig.elements[0].pupil(arrays, (height // 4, width // 4))
    fields = np.zeros((2, 4 * rows, 4 * columns), complex)  # SLM pixels, over the whole image of the sensor
    fields[:, :height, :width] = panel.field(panel.hologram(shown))[:, 0]
    image = np.fft.ifft2(np.fft.fft2(fields) * np.tile(mask, (4, 4)))
    expected = np.sum(np.abs(image.reshape(2, rows, 4, columns, 4)) ** 2, axis=(2, 4))
    assert relative_error(bench.optics(shown), expected) < 2e-3


@pytest.mark.parametrize(
    ("rig", "cells", "exposure", "settings"),
    [
        (RIG, (6, 6), 1e-5, {}),
        (RIG, (6, 6), 1e-7, {"camera.frames": 3, "camera.black_level": 4, "camera.features": 50}),
        (RIG, (6, 6), 1e-9, {"camera.full_well": 50, "camera.read_noise": 0.5}),
        (TILED, (6, 12), 1e-4, {}),
    ],
)
def test_the_shortcut_has_the_means_and_covariances_of_whole_frames(rig, cells, exposure, settings):
    bench, ids = built(cells, rig.with_settings(settings))[0].at(exposure), np.arange(1500)
    shown = np.repeat(patterns(1, cells), len(ids), axis=0)
    quick, whole = bench.features(shown, ids), bench.detector.pooling(bench.expose(shown, ids))
    assert np.all(np.abs(quick.mean(0) - whole.mean(0)) <= 5 * whole.std(0) * np.sqrt(2 / len(ids)) + 0.01)
    assert quick.var(0).sum() == pytest.approx(whole.var(0).sum(), rel=0.05)
    assert quick.sum(1).var() == pytest.approx(whole.sum(1).var(), rel=0.2)  # overlapping squares share noise
    assert np.array_equal(bench.features(shown[:3], ids[70:73]), quick[70:73])


@pytest.mark.parametrize(("rig", "cells"), [(RIG, (6, 6)), (TILED, (6, 12))])
def test_the_covariance_form_for_training_gives_the_light_on_each_feature(rig, cells):
    pytest.importorskip("torch")
    from photelm.nn import OpticalLayer

    (bench, _), shown = built(cells, rig), patterns(3, cells)
    light = OpticalLayer(bench.detector.rig, cells).light(shown).detach().numpy()
    assert relative_error(light, bench.detector.pooling(bench.optics(shown))) < 1e-4


@pytest.mark.parametrize("settings", [{}, {"camera.frames": 2, "camera.black_level": 4, "laser.intensity_noise": 0.1}])
def test_many_frames_get_the_very_counts_that_few_do(settings):
    bench, shown, ids = built(rig=RIG.with_settings(settings))[0].at(3e-6), patterns(1600, (6, 6)), np.arange(1600)
    many = bench.features(shown, ids)
    assert many.std() > 0 and np.array_equal(many[:800], bench.features(shown[:800], ids[:800]))
    assert np.abs(many[799:800] - bench.features(shown[799:800], ids[799:800])).max() <= 1  # a count on the edge


def test_the_mask_is_passive_between_its_samples_too():
    greatest = np.abs(RIG.elements[0].pupil(built()[1], (6, 6), oversampling=32)).max()
    assert 0.9 < greatest <= 1


def test_features_are_sums_of_noisy_saturating_pixels():
    (bench, _), shown = built(rig=RIG.with_settings({"camera.shortcut": False})), patterns(3, (6, 6))
    bench = bench.at(1e-5)
    frames = bench.expose(shown, np.arange(3))
    assert 0.02 < np.mean(frames == 255) < 0.9
    assert np.array_equal(bench.features(shown, np.arange(3))[:, 9 + 4], frames[:, 2:6, 10:14].sum(axis=(1, 2)))


def test_kernels_follow_the_training_patches():
    stripes = np.repeat(patterns(20, (6, 1)), 6, axis=2)
    kernels = RIG.with_settings({"fan-out.bias": 0}).built(0, stripes).arrays_of("fan-out")["kernels"]
    assert np.ptp(kernels.reshape(-1, 3, 3), axis=2) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("count", [3, 40, 256])
@pytest.mark.parametrize("kind", ["digits", "noise"])
def test_no_kernel_is_a_patch_of_a_sample(kind, count):
    images = (load_digits().images[:count] / 16).astype(np.float32) if kind == "digits" else patterns(count, (8, 8))
    rig = Rig.load("convolution").with_settings({"slm.active_area": [64, 64]})
    kernels = rig.built(0, images).arrays_of("fan-out")["kernels"]
    patches = np.lib.stride_tricks.sliding_window_view(images, (6, 6), (1, 2)).reshape(-1, 36).astype(float)
    patches -= patches.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(patches.T @ patches)
    whitened = patches @ (directions / np.sqrt(variances.clip(0) + 0.1 * variances.mean()) @ directions.T)
    for seen in (patches, whitened):
        likeness = np.abs(kernels @ seen.T) / np.linalg.norm(seen, axis=1)
        assert likeness.max() < 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"camera.pixels": [32, 32]}, r"\[16, 24\]"),
        ({"camera.features": 200}, "do not fit"),
        ({"slm.macropixel": "none"}, "macropixel"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(settings, message):
    with pytest.raises(PhotelmError, match=message):
        built(rig=RIG.with_settings(settings))
