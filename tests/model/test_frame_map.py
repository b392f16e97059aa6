import numpy as np
import pytest

from photelm import Model, PhotelmError
from photelm.model.frame_map import FrameMap
from photelm.readout import Readout

RNG = np.random.default_rng(0)
FRAMES = RNG.integers(0, 256, (5, 12, 16), np.uint8)


def block_sums(frames, side):
    count, rows, columns = frames.shape
    blocks = frames.astype(float).reshape(count, rows // side, side, columns // side, side)
    return blocks.sum(axis=(2, 4)).reshape(count, -1)


def test_features_are_block_sums_of_the_region_above_the_mean_dark_frame():
    darks = RNG.integers(0, 9, (3, 12, 16), np.uint8)
    front = FrameMap.of((12, 16), region=(2, 3, 8, 12), binning=4, dark=darks)
    expected = block_sums((FRAMES - darks.mean(axis=0))[:, 2:10, 3:15], 4)
    assert front.features(FRAMES) == pytest.approx(expected)
    assert front.features(FRAMES.reshape(5, -1)) == pytest.approx(expected)


def test_each_color_has_features_of_its_own():
    frames = RNG.integers(0, 256, (5, 4, 6, 3), np.uint8)
    expected = np.hstack([block_sums(frames[..., color], 2) for color in range(3)])
    assert np.array_equal(FrameMap.of((4, 6, 3), None, 2, None).features(frames), expected)


@pytest.mark.parametrize(("shape", "binning"), [((64, 64), 1), ((65, 65), 2), ((640, 640), 10), ((10_000,), 1)])
def test_frames_are_binned_just_enough_for_4096_features_and_rows_never(shape, binning):
    assert FrameMap.of(shape, None, None, None).binning == binning


def test_a_cosmic_ray_is_clipped_and_usual_frames_are_not():
    frames = np.random.default_rng(1).normal(100, 5, (200, 6, 6)).astype(np.float32)
    plain = FrameMap.of((6, 6), None, 1, None)
    front = plain.clipping_outliers(plain.features(frames))
    assert np.array_equal(front.features(frames), plain.features(frames))
    frames[0, 2, 2] = 60_000
    assert front.features(frames[:1]).max() < 1000


def test_a_region_outside_and_frames_of_another_shape_are_refused():
    with pytest.raises(PhotelmError, match="does not lie in frames"):
        FrameMap.of((12, 16), (8, 0, 8, 8), 1, None)
    with pytest.raises(PhotelmError, match=r"shape \(12, 16\), not \(16, 12\)"):
        FrameMap.of((12, 16), None, 1, None).features(FRAMES.swapaxes(1, 2))


def test_a_saved_model_of_frames_is_the_same_linear_map(tmp_path):
    weights = RNG.normal(size=(12, 2))
    readout = Readout(weights, np.array([1.0, -2.0]), "none", penalty=1.0)
    Model(FrameMap.of((12, 16), None, 4, None), readout).save(tmp_path / "model.npz")
    expected = block_sums(FRAMES, 4) @ weights + [1, -2]
    assert Model.load(tmp_path).predict(FRAMES) == pytest.approx(expected, rel=1e-4)
