"""A mirror array against the physics of gratings, and its codes."""

import math

import numpy as np
import pytest

from photelm.common.errors import PhotelmError
from photelm.optics import SLM
from photelm.optics.parts import mirrors
from photelm.rig import Rig
from photelm.simulation import Optics, Reference
from photelm.simulation.panel import LitPixels

from support import fourier_lens


def bare(**slm):
    slm = {"encoding": "mirrors", "pixels": [48, 64], "active_area": [32, 32], "pixel_pitch": 7.56e-6} | slm
    return Rig.from_dict({"slm": slm, "elements": fourier_lens(0.02), "camera": {"pixels": [12, 12]}}).built(0)


@pytest.mark.parametrize("wavelength", [450e-9, 532e-9, 633e-9, 780e-9])
def test_blaze_is_that_of_the_transform_of_tilted_mirrors(wavelength):
    pitch, tilt, count, fine, open_ = 7.56e-6, math.radians(12), 4, 400, 384
    x = np.arange(count * fine) * pitch / fine
    # Light arrives at twice the tilt in the diagonal plane. Each mirror's own slope undoes that within the mirror.
    slope = 2 * np.pi / wavelength * math.sin(2 * tilt) / math.sqrt(2)
    within = np.arange(count * fine) % fine
    field = np.exp(1j * slope * (x - within * pitch / fine)) * (within < open_)
    orders = np.arange(-9, 9)[:, None] * 2 * np.pi / pitch + slope
    brightest = np.abs(np.exp(-1j * orders * x) @ field).max() / (count * open_)
    assert mirrors.blaze_efficiency(pitch, tilt, (open_ / fine) ** 2, wavelength) == pytest.approx(brightest**4, 1e-3)


def test_contrast_and_efficiency_set_the_light():
    rig = bare(mirror_contrast=250, fill_factor=0.9)
    on, off = Reference(rig, (4, 4)).power(np.array([np.ones((4, 4)), np.zeros((4, 4))]))
    assert on.sum() / off.sum() == pytest.approx(250, 1e-4)
    panel = rig.with_settings({"slm.encoding": "phase"})
    plain = Reference(panel, (4, 4)).power(np.zeros((1, 4, 4)))
    assert on.sum() / plain.sum() == pytest.approx(
        0.82 * mirrors.blaze_efficiency(7.56e-6, math.radians(12), 0.9, 532e-9)
    )


@pytest.mark.parametrize("amplitude", [1, 0.6, 0.3])
def test_a_lee_holograms_first_order_has_the_phase_and_amplitude(amplitude):
    wanted = amplitude * np.exp(1j * np.linspace(-3, 3, 23))
    shown = LitPixels(bare(code="lee", carrier_period=8), (1, 1)).hologram(wanted[:, None, None])
    assert set(np.unique(shown)) == {0, 1}
    first_order = np.mean(shown * np.exp(-2j * np.pi * np.arange(32) / 8), axis=(1, 2))
    assert np.abs(np.pi * first_order - wanted).max() < 0.12


def test_the_axis_follows_the_lee_order_that_has_the_right_sign():
    ramp = np.exp(2j * np.pi * np.arange(8) / 8)[None, :, None] * np.ones((1, 8, 8))
    settings = {"camera.pixel_pitch": 12e-6}
    lee = Reference(bare(code="lee").with_settings(settings), (8, 8)).power(ramp)
    phase = Reference(bare(encoding="phase").with_settings(settings), (8, 8)).power(ramp)
    assert np.corrcoef(lee.ravel(), phase.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(("code", "step"), [("threshold", 1), ("thermometer", 1 / 4), ("dither", 1 / 256)])
def test_the_share_of_mirrors_that_are_on_is_the_rounded_value(code, step):
    values = np.random.default_rng(0).random(40)
    shown = LitPixels(bare(code=code), (8, 8)).hologram(values[:, None, None] * np.ones((8, 8)))
    assert shown.mean(axis=(1, 2)) == pytest.approx(np.round(values / step) * step)


@pytest.mark.parametrize("code", ["auto", "threshold", "thermometer", "dither", "lee"])
def test_compiled_mirrors_equal_plain_propagation(code):
    rig, patterns = bare(code=code), np.random.default_rng(1).random((3, 5, 7))
    plain = Reference(rig, (5, 7)).power(patterns)
    assert np.linalg.norm(Optics.compile(rig, (5, 7))(patterns) - plain) < 3e-3 * np.linalg.norm(plain)


def test_the_code_suits_the_data():
    rng, slm = np.random.default_rng(0), SLM(encoding="mirrors")
    drawings = np.where(rng.random((200, 28, 28)) < 0.2, 0.4, 0.1)
    coded = slm.coded_for(drawings)
    assert coded.code == "threshold"
    assert 0.1 < coded.thresholds[0] < 0.4
    assert coded.coded_for(rng.random((9, 28, 28))) == coded
    table = rng.random((200, 3))[:, rng.integers(3, size=(28, 28))]
    assert slm.coded_for(table).code == "dither"
    assert slm.coded_for(np.exp(1j * table)).code == "lee"
    assert SLM().coded_for(table) == SLM()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"embedding.kind": "noise"}, "adds no phase mask"),
        ({"slm.crosstalk": 0.5}, "belongs to liquid crystals"),
        ({"slm.code": "thermometer", "slm.thresholds": [0.5]}, "takes 4 `thresholds`"),
        ({"slm.carrier_period": 4}, "only the `code` 'lee'"),
    ],
)
def test_what_mirrors_cannot_do_is_refused(settings, cause):
    with pytest.raises(PhotelmError, match=cause):
        Rig.load("dmd").with_settings(settings)


def test_a_rig_of_format_1_has_no_mirrors_and_names_no_device():
    rig = Rig.load("tests/stored/format-1/rig.toml")
    assert (rig.slm.has_mirrors, rig.slm.efficiency(532e-9), rig.slm.frame_rate, rig.camera.device) == (
        False,
        1,
        None,
        "",
    )
