import numpy as np
import pytest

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


def built(cells=(6, 6), rig=RIG):
    realization = rig.built(0, patterns(20, cells))
    return Simulator.of(realization, cells), realization.arrays_of("fan-out")


@pytest.mark.parametrize("cells", [(6, 6), (4, 5)])
def test_the_fast_path_equals_propagation_through_the_exported_mask(cells):
    (bench, arrays), shown = built(cells), patterns(2, cells, seed=1)
    panel, mask = bench.optics.reference.panel, RIG.elements[0].pupil(arrays, (6, 6))
    fields = np.zeros((2, 64, 96), complex)  # SLM pixels, over the whole image of the sensor
    fields[:, :24, :24] = panel.field(panel.hologram(shown))[:, 0]
    image = np.fft.ifft2(np.fft.fft2(fields) * np.tile(mask, (4, 4)))
    expected = np.sum(np.abs(image.reshape(2, 16, 4, 24, 4)) ** 2, axis=(2, 4))
    assert relative_error(bench.optics(shown), expected) < 2e-3


def test_the_mask_is_passive_between_its_samples_too():
    greatest = np.abs(RIG.elements[0].pupil(built()[1], (6, 6), oversampling=32)).max()
    assert 0.9 < greatest <= 1


def test_features_are_sums_of_noisy_saturating_pixels():
    (bench, _), shown = built(), patterns(3, (6, 6))
    bench = bench.at(1e-5)
    frames = bench.expose(shown, np.arange(3))
    assert 0.02 < np.mean(frames == 255) < 0.9
    assert np.array_equal(bench.features(shown, np.arange(3))[:, 9 + 4], frames[:, 2:6, 10:14].sum(axis=(1, 2)))


def test_kernels_follow_the_training_patches():
    stripes = np.repeat(patterns(20, (6, 1)), 6, axis=2)
    kernels = RIG.with_settings({"fan-out.bias": 0}).built(0, stripes).arrays_of("fan-out")["kernels"]
    assert np.ptp(kernels.reshape(-1, 3, 3), axis=2) == pytest.approx(0, abs=1e-6)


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
