import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError, Sound
from photelm.encoding import fit_encoding
from photelm.encoding.audio import mel_power

from support import tone

RNG = np.random.default_rng(0)
AUDIO = fit_encoding([Sound(tone(440, 8000), 8000)], 0)


def loudest_band(sound):
    return AUDIO.picture(AUDIO.values([sound])[0]).mean(axis=1)[::-1].argmax()


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_a_tone_lands_in_its_mel_band_at_any_rate(rate):
    mel = 2595 * np.log10(1 + np.array([1000, 4000]) / 700)
    assert loudest_band(Sound(tone(1000, rate), rate)) == loudest_band(Sound(tone(1000, 8000), 8000))
    assert loudest_band(Sound(tone(1000, rate), rate)) == pytest.approx(29 * mel[0] / mel[1] - 1, abs=0.6)


def test_loudness_and_channels_do_not_matter():
    wave = RNG.normal(size=3000)
    values = AUDIO.values([Sound(w, 8000) for w in (wave, 1e-3 * wave, np.column_stack([wave, -wave]))])
    assert np.ptp(values, axis=0).max() < 1e-4


@pytest.mark.parametrize("wave", [RNG.normal(size=100), np.zeros(500), np.ones(1)])
def test_short_and_silent_clips_give_the_usual_shape(wave):
    assert np.isfinite(mel_power(Sound(wave, 8000), 512, 28, 4000)).all()
    values = AUDIO.values([Sound(wave, 8000)])
    assert values.shape == (1, 784) and np.isfinite(values).all()


def test_no_mel_band_is_empty():
    power = mel_power(Sound(RNG.normal(size=80_000), 8000), 128, 128, 4000).mean(axis=1)
    assert power == pytest.approx(128 * 3 / 8, rel=0.15)  # white noise under a Hann window


def test_large_images_are_averaged_down():
    images = RNG.integers(0, 256, (5, 84, 56)).astype(np.uint8)
    encoding = fit_encoding(images, 0, cells=21)
    means = images.reshape(5, 21, 4, 14, 4).mean(axis=(2, 4))
    assert encoding.patterns(encoding.values(images)) == pytest.approx((means - means.min()) / np.ptp(means), abs=1e-5)


def test_color_is_kept_and_gray_in_three_channels_is_gray():
    red, blue = np.zeros((2, 40, 40, 3))
    red[..., 0] = blue[..., 2] = 1
    encoding = fit_encoding(np.array([red, blue]), 0)
    assert encoding.patterns(encoding.values([red]))[0, :2, :2] == pytest.approx(np.array([[1, 0], [0, 0]]))
    assert fit_encoding(np.repeat(RNG.random((3, 9, 9, 1)), 3, axis=3), 0).cells == (9, 9)


def test_a_16_bit_copy_of_an_image_is_the_same_image():
    images = list(RNG.integers(0, 256, (3, 9, 9)).astype(np.uint8))
    encoding = fit_encoding(images, 0)
    assert encoding.values([images[0] * np.uint16(257)]) == pytest.approx(encoding.values(images[:1]), abs=1e-6)


TABLE = pd.DataFrame({"x": [0, 10, np.nan, 4], "kind": ["a", "b", "a", "b"], "id": list("pqrs")})


def test_gaps_unseen_categories_and_large_values():
    encoding = fit_encoding(TABLE, 0)
    new = pd.DataFrame({"KIND": ["b", "c", "a"], "x": [np.nan, 1e300, -5]})
    assert encoding.values(new) == pytest.approx(np.array([[0.4, 1, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0]]))
    assert "different in every row: id" in " ".join(encoding.notes())
    assert "Some rows have an unknown category. By column: kind (1)." in encoding.remarks(new)


def test_a_missing_column_is_named():
    with pytest.raises(PhotelmError, match="no column 'kind'"):
        fit_encoding(TABLE, 0).values(TABLE[["x"]])


def test_one_wild_value_does_not_flatten_a_column():
    column = np.append(RNG.random(99), 1e9)[:, None]
    assert fit_encoding(column, 0).values(column[:99]).std() > 0.1
