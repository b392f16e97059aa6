import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits

from photelm import PhotelmError, fit
from photelm.encoding.choice import fit_encoding
from photelm.encoding.underflow import check_no_underflow

RNG = np.random.default_rng(0)
DIGITS = np.kron(load_digits().images[:100], np.ones((2, 2)))
EIGHT = (15 * DIGITS).astype(np.uint8)
NOISE = RNG.normal(size=DIGITS.shape)
SPECKLE = gaussian_filter(RNG.normal(size=DIGITS.shape), (0, 1.5, 1.5)) ** 2
DARK = RNG.poisson(2, (16, 16))


@pytest.mark.parametrize("share", [2, 30])
@pytest.mark.parametrize(
    ("usual", "odd"),
    [(EIGHT, EIGHT / 255), (EIGHT / 255, EIGHT), (EIGHT, EIGHT > 99), (EIGHT, EIGHT.astype("i4") * 16)],
)
def test_types_on_several_scales_are_refused(usual, odd, share):
    images = [odd[n] if n % share == 1 else usual[n] for n in range(100)]
    with pytest.raises(PhotelmError, match="several scales"):
        fit_encoding(images, 0)
    with pytest.raises(PhotelmError, match="several scales"):
        fit_encoding(usual, 0).values(images)


def test_types_on_one_scale_are_read_alike():
    images = [image.astype(("u1", "f4", "i4")[n % 3]) for n, image in enumerate(EIGHT)]
    assert fit_encoding(images, 0).values(images) == pytest.approx(fit_encoding(EIGHT, 0).values(EIGHT))


WRAPPED = {
    "even noise": (5 * DIGITS + RNG.integers(-3, 1, DIGITS.shape)).astype(int).astype("u2"),
    "too much taken off": (5 * DIGITS + 3 * NOISE - 10).astype(int).astype("u2"),
    "few pixels": (5 * DIGITS + 3 * NOISE + 6).round().astype(int).astype("u2"),
    "all 16 bits in use": (3800 * DIGITS + 20 * NOISE).round().astype(int).astype("u2"),
    "12 bits at the top": (16 * (50 * DIGITS + 2 * NOISE).round()).astype(int).astype("u2"),
    "32 bits": (5 * DIGITS + 3 * NOISE).round().astype(int).astype("u4"),
    "saved as floats": (5 * DIGITS + 3 * NOISE).round().astype(int).astype("u2").astype("f4"),
}
SATURATED = {
    "speckle": 3e6 * SPECKLE + 3 * NOISE,
    "nearly everywhere": 1e9 * SPECKLE + 3 * NOISE,
    "hot pixels": np.where(NOISE > 2, 65535, 5 * DIGITS + DARK),
    "sharp shapes": 65535 * (DIGITS > 8),
    "sharp shapes with noise": 65535 * (DIGITS > 8) + 5 * NOISE,
    "less a faint dark": 65535 * (DIGITS > 8) - DARK,
    "less a noisy dark": 65535 * (DIGITS > 8) - 100 + 3 * NOISE,
    "speckle less a noisy dark": np.minimum(3e6 * SPECKLE, 65535) - RNG.poisson(2, DIGITS.shape),
    "white paper": 65000 * (DIGITS < 8) + 300 * NOISE,
    "any count": RNG.integers(0, 65536, DIGITS.shape),
}


@pytest.mark.parametrize("frames", WRAPPED.values(), ids=WRAPPED)
def test_counts_that_wrapped_around_are_refused(frames):
    for study in (lambda: fit_encoding(frames, 0), lambda: fit(frames, labels=np.arange(100) % 2)):
        with pytest.raises(PhotelmError, match="wrapped around"):
            study()


@pytest.mark.parametrize("light", SATURATED.values(), ids=SATURATED)
def test_saturated_frames_are_accepted(light):
    frames = light.clip(0, 65535).round().astype(np.uint16)
    assert frames.max() > 65000 and check_no_underflow(frames) is None
