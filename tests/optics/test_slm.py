import numpy as np
import pytest

from photelm.optics import SLM, Embedding

from support import fourier_lens, simulator


def first_order(value, **slm):
    """The power in the first order of a uniform pattern, over that of a plain mirror's focus."""
    rig = {"elements": fourier_lens(0.1), "camera": {"pixels": [1, 1], "pixel_pitch": 20e-6}}
    pattern = np.full((1, 1, 1), value, np.float32)
    grating, mirror = (simulator(rig | {"slm": {"active_area": [64, 64]} | own}, (1, 1)) for own in (slm, {}))
    return grating.optics(pattern).sum() / mirror.optics(pattern).sum()


def test_gray_levels_wrap_at_two_pi():
    assert SLM(gray_levels=200).gray(np.array([0, np.pi, 2 * np.pi, -np.pi / 2])).tolist() == [0, 100, 0, 150]


@pytest.mark.parametrize("period", [2, 4, 8])
def test_a_stepped_grating_has_its_textbook_efficiency(period):
    assert first_order(0, carrier_period=period) == pytest.approx(np.sinc(1 / period) ** 2, rel=0.01)


def test_grating_depth_and_fill_factor_set_the_efficiency():
    full = first_order(0, carrier_period=16)
    assert first_order(0, carrier_period=16, carrier_depth=0.5) / full == pytest.approx(np.sinc(0.5) ** 2, rel=0.02)
    assert first_order(0, fill_factor=0.8) == pytest.approx(0.8**2, rel=0.01)


@pytest.mark.parametrize("encoding", ["amplitude", "complex"])
def test_amplitude_is_proportional_to_the_value(encoding):
    full, half = (first_order(value, carrier_period=16, encoding=encoding) for value in (1, 0.5))
    assert np.sqrt(half / full) == pytest.approx(0.5, abs=0.02)


def test_the_cover_glass_interferes_in_the_zero_order_only():
    assert first_order(1, unmodulated=0.04) == pytest.approx((0.96 - 0.2) ** 2, rel=0.01)
    ratio = first_order(1, unmodulated=0.04, carrier_period=4) / first_order(1, carrier_period=4)
    assert ratio == pytest.approx(0.96**2, rel=0.01)


def test_the_fourier_mask_is_constant_along_diagonals():
    mask = Embedding(kind="fourier", waves=50).realize((65, 65), np.random.default_rng(0))
    assert mask[1:, :-1] == pytest.approx(mask[:-1, 1:], abs=1e-5)
    assert mask.std() == pytest.approx(12**-0.5, abs=0.04)
