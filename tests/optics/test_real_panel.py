"""Tiles, crosstalk, phase errors, phase plates and camera regions, against closed forms and plain FFTs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.special import jv

from photelm import PhotelmError, Rig
from photelm.optics import SLM
from photelm.simulation import Reference, forward

SMALL = {"slm.active_area": [36, 36], "camera.pixel_pitch": "60 um", "camera.region_step": 30}


def test_crosstalk_is_a_gaussian_blur_of_the_phase():
    phase = np.random.default_rng(0).random((2, 9, 11))
    for sigma in (0.4, 0.5, 1.3):
        expected = gaussian_filter(phase, (0, sigma, sigma), mode="nearest")
        assert SLM(crosstalk=sigma).blurred(phase) == pytest.approx(expected, abs=1e-3)


def test_a_sine_grating_diffracts_as_a_bessel_function_of_its_blurred_depth():
    slm, period, depth = SLM(crosstalk=1.0, phase_scale=0.9, gray_levels=4096), 8, 1.5
    levels = slm.gray(depth * (1 + np.sin(2 * np.pi * np.arange(800) / period)))
    first_order = abs(np.fft.fft(slm.reflect(levels[None])[0, 80:720])[640 // period]) / 640
    assert first_order == pytest.approx(jv(1, 0.9 * depth * np.exp(-2 * (np.pi / period) ** 2)), rel=2e-3)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from([0, 0.5, 0.9]), st.sampled_from([1, 1.05]), st.sampled_from(["1.2 pi", "2 pi"]), st.integers(1, 3)
)
def test_the_compiled_optics_is_exact_on_a_real_panel(crosstalk, scale, depth, block):
    changes = {"slm.crosstalk": crosstalk, "slm.phase_scale": scale, "embedding.depth": depth, "embedding.block": block}
    rig = Rig.load("diffractive").with_settings(SMALL | changes).built(2)
    patterns = np.random.default_rng(0).random((2, 3, 5))
    truth = Reference(rig, (3, 5)).power(patterns)
    assert forward(rig, patterns) == pytest.approx(truth, abs=0.01 * truth.max())


def test_tiles_show_copies_and_regions_are_parts_of_the_whole_sensor():
    rig = Rig.load("diffractive").with_settings(SMALL).built(0)
    patterns = np.random.default_rng(0).random((1, 4, 4))
    regions = Reference(rig, (4, 4)).power(patterns)[0]
    plain = rig.model_copy(
        update={"camera": rig.camera.unbroken(), "slm": rig.slm.model_copy(update={"tiles": (1, 1)})}
    )
    whole = Reference(plain, (12, 12)).power(np.tile(patterns, (1, 3, 3)))[0]
    rows, columns = (30 * np.arange(count)[:, None] + np.arange(8) for count in (4, 5))
    assert regions == pytest.approx(whole[np.ix_(rows.ravel(), columns.ravel())], rel=1e-4)


def test_defocus_is_more_distance():
    rig, patterns = Rig.load("free-space").with_features(16), np.random.default_rng(0).random((1, 7, 7))
    moved = forward(rig.with_settings({"camera.defocus": "-1 mm"}), patterns)
    assert moved == pytest.approx(forward(rig.with_settings({"to-camera.distance": "52 mm"}), patterns), rel=1e-3)


@pytest.mark.parametrize("levels", [2, 4, 8])
def test_a_stepped_plate_has_the_textbook_efficiency(levels):
    """A blaze of N levels sends sinc(1/N)^2 of the light into its first order (Goodman, section 9.2)."""
    optics = [{"kind": "free-space", "name": name, "distance": "100 mm"} for name in ("to-lens", "to-camera")]
    fields = {
        "slm": {"active_area": [64, 64], "pixel_pitch": "16 um"},
        "elements": [
            {"kind": "phase-plate", "levels": levels},
            optics[0],
            {"kind": "lens", "focal_length": 0.1},
            optics[1],
        ],
        "camera": {"pixels": [1, 1], "pixel_pitch": "20 um"},
    }
    rig, blank = Rig.from_dict(fields), np.zeros((1, 1, 1))
    blaze = np.tile(2 * np.pi * (np.arange(64) % levels) / levels, (64, 1))
    order = rig.with_settings({"camera.offset": [0, 532e-9 * 0.1 / (levels * 16e-6)]})
    deflected = forward(order.with_arrays({"phase-plate/phase": blaze}), blank)
    assert deflected / forward(rig, blank) == pytest.approx(np.sinc(1 / levels) ** 2, rel=0.01)


@pytest.mark.parametrize("count", [1, 2, 16, 20, 21, 100])
def test_any_number_of_detectors_keeps_off_the_zero_order(count):
    camera = Rig.load("diffractive").with_features(count).camera
    assert camera.n_features == count and max(camera.extent) <= 808
    assert all(
        np.abs(axis.positions[lines]).min() > 1e-5 for axis, lines in zip(camera.axes, camera.sensor_lines, strict=True)
    )


def test_what_cannot_be_built_is_refused():
    rig = Rig.load("diffractive")
    for changes, cause in (({"camera.region_step": 5}, "overlap"), ({"slm.tiles": [5, 5]}, "whole number of tiles")):
        with pytest.raises(PhotelmError, match=cause):
            rig.with_settings(changes)
    with pytest.raises(PhotelmError, match="has no arrays"):
        rig.with_settings({"embedding.kind": "trained"}).built()
