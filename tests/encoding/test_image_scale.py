from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from photelm import PhotelmError
from photelm.encoding import fit_encoding

DIGITS = load_digits().images[:600]
RNG = np.random.default_rng(0)
EVERY = slice(None)
FAULTS = {
    "one hot pixel": ((7, 0, 0), 65535),
    "hot in every frame": ((EVERY, 3, 3), 65535),
    "hot and noisy": ((EVERY, 0, 3), RNG.normal(30000, 900, 600)),
    "warm in every frame": ((EVERY, 0, 3), 1023),
    "a hot column": ((EVERY, EVERY, 1), 4095),
    "a hot cluster": ((EVERY, slice(3), slice(3)), 65535),
    "a cosmic ray": ((90, np.arange(8), np.arange(8)), 9000),
    "a cold pixel": ((12, 5, 5), -32768),
    "a dead column": ((EVERY, EVERY, 7), -9999),
    "a wild frame": ((33,), RNG.uniform(-6e4, 6e4, (8, 8))),
    "ten white frames": ((slice(10),), 65535),
}


@pytest.mark.parametrize("form", [np.asarray, list])
@pytest.mark.parametrize("name", FAULTS)
def test_outliers_leave_the_other_pixels_as_they_were(name, form):
    where, value = FAULTS[name]
    images, is_sound = 20 * DIGITS, np.ones(DIGITS.shape, bool)
    images[where], is_sound[where] = value, False
    values = fit_encoding(form(images), 0).values(form(images)).reshape(DIGITS.shape)
    assert values[is_sound] == pytest.approx(DIGITS[is_sound] / 16, abs=1e-6)


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
def test_specks_in_many_frames_cost_half_the_range_at_most(share):
    images, rng = 20 * DIGITS, np.random.default_rng(1)
    hit = np.flatnonzero(rng.random(600) < share)
    images[hit, *rng.integers(0, 8, (2, len(hit)))] = rng.uniform(3000, 65535, len(hit))
    assert 320 <= fit_encoding(images, 0).high <= 640


def test_a_hot_column_in_images_that_are_averaged_down():
    images = np.kron(DIGITS[:100], np.ones((9, 9)))
    images[:, :, 5] = 65535
    assert fit_encoding(images, 0).high == pytest.approx(16)


@pytest.mark.parametrize("ground", ["black", "noise", "fixed slope", "flicker"])
@pytest.mark.parametrize("signal", ["anywhere", "by class", "one varying spot", "in few images"])
def test_a_few_bright_pixels_are_the_signal_of_sparse_images(ground, signal):
    rng = np.random.default_rng(0)
    images = np.zeros((300, 24, 24)) if ground == "black" else rng.normal(20, 2, (300, 24, 24))
    images += np.arange(24) if ground == "fixed slope" else 0
    images += rng.normal(0, 4, (300, 1, 1)) if ground == "flicker" else 0
    rows = np.arange(300)
    where = {
        "anywhere": (rows, *rng.integers(0, 24, (2, 300))),
        "by class": (rows, 3 * (rows % 4), 5),
        "one varying spot": (rows, 12, 12),
        "in few images": (rows[::10], 7, 7),
    }
    images[where[signal]] = rng.uniform(2000, 4000, len(where[signal][0]))
    assert fit_encoding(images, 0).high == images.max()


def test_narrow_spots_and_speckle_keep_their_range():
    rng, (y, x) = np.random.default_rng(0), np.indices((24, 24))
    centers = rng.uniform(6, 18, (2, 300, 1, 1))
    spots = np.exp(-((y - centers[0]) ** 2 + (x - centers[1]) ** 2) / (2 * 0.7**2))
    for images in (spots, rng.exponential(size=spots.shape)):
        assert fit_encoding(images, 0).high == images.max()


EIGHT = (15 * DIGITS[:200]).astype(np.uint8)
TWELVE = (255 * DIGITS[:200]).astype(np.uint16)


@pytest.mark.parametrize("form", [np.asarray, list])
@pytest.mark.parametrize(
    "copy", [EIGHT * np.uint16(257), EIGHT * np.uint16(256), EIGHT.astype("f4"), EIGHT.astype("f8"), EIGHT.astype(int)]
)
def test_the_same_images_in_another_type_are_encoded_alike(form, copy):
    encoding = fit_encoding(EIGHT, 0)
    assert encoding.remarks(form(copy)) == []
    assert encoding.values(form(copy)) == pytest.approx(encoding.values(EIGHT), abs=1e-6)


@pytest.mark.parametrize("form", [np.asarray, list])
@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        (EIGHT, TWELVE, "8 bits.*12 bits in 16"),
        (TWELVE, EIGHT, "12 bits in 16.*8 bits"),
        (TWELVE, TWELVE * 16, "16 bits.*12 bits"),
        (TWELVE, TWELVE // 4, "10 bits.*12 bits"),
        (EIGHT, EIGHT / 255, "0 to 1.*8 bits"),
        (EIGHT / 255, EIGHT[:1], "8 bits.*0 to 1"),
    ],
)
def test_another_scale_is_refused_by_name(form, trained, new, message):
    with pytest.raises(PhotelmError, match=message):
        fit_encoding(form(trained), 0).check(form(new))


def test_one_dim_or_blank_image_is_no_other_scale():
    encoding = fit_encoding(EIGHT, 0)
    for image in (EIGHT[:1] // 4, EIGHT[:1] * 0):
        encoding.check(image)
        assert encoding.values(image) == pytest.approx(image.reshape(1, -1) / 240)


def test_a_model_of_format_1_has_no_levels_and_only_remarks_on_the_scale():
    assert "same scale" in replace(fit_encoding(EIGHT, 0), levels=()).remarks(EIGHT / 255)[0]


@pytest.mark.parametrize("shape", [(-1, 8, 8), (-1, 64)])
def test_flattened_images_are_checked_like_others(shape):
    images = EIGHT.reshape(shape).astype(float)
    encoding = fit_encoding(images, 0)
    encoding.check(images + np.random.default_rng(0).normal(0, 20, images.shape))
    for other, message in ((images / 255, "0 to 1"), (images[:5] * 4, "10 bits"), (images + 200, "black level")):
        with pytest.raises(PhotelmError, match=message):
            encoding.check(other)
