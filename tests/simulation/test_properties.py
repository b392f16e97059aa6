"""Small rigs against closed forms, from the pattern to the counts."""

import numpy as np
import pytest

from photelm.rig import Rig
from photelm.simulation import Detector, Reference, Simulator, choose_exposure, forward
from photelm.simulation.panel import LitPixels

from support import fourier_lens, gap, patterns, relative_error

SHOWN = patterns(3, (2, 2))


def tiny(elements=(), **parts):
    slm = {"pixels": [16, 16], "active_area": [8, 8]} | parts.pop("slm", {})
    camera = {"pixels": [8, 8], "pixel_pitch": 8e-6} | parts.pop("camera", {})
    return Rig.from_dict({"slm": slm, "camera": camera, "elements": list(elements), **parts})


def test_the_slm_reflects_the_inscribed_square_less_its_gaps():
    budget = Reference(tiny(slm={"fill_factor": 0.8}).built(), (2, 2)).light_budget(SHOWN)
    assert budget["slm"] == pytest.approx(0.8 * 2 / np.pi, rel=1e-5)


def test_a_pixel_shows_the_cell_that_holds_its_center_and_nothing_outside():
    rig = tiny(laser={"field_stop": False, "diameter": 7.5e-5}, slm={"phase_depth": 2 * np.pi})
    gray = LitPixels(rig.built(), (1, 3)).hologram(np.array([[[1, 2, 3]]]) / 256)[0]
    assert gray[4].tolist() == [0, 1, 1, 1, 2, 2, 3, 3, 3, 0]


@pytest.mark.parametrize("form", [None, "staged", "dense"])
@pytest.mark.parametrize(("block", "encoding"), [(1, "phase"), (4, "phase"), (4, "amplitude")])
def test_compiled_optics_equals_the_plain_sum_over_pixels(form, block, encoding):
    elements = [gap(2e-3), {"kind": "iris", "diameter": 6e-5}, gap(1e-3)]
    slm = {"unmodulated": 0.1, "carrier_period": 4, "encoding": encoding}
    rig = tiny(elements, slm=slm, embedding={"kind": "noise", "block": block}).built()
    optics = Simulator.of(rig, (2, 2), form=form).optics
    assert relative_error(optics(SHOWN), optics.reference.power(SHOWN)) < 5e-3


def test_a_carrier_sends_its_first_order_along_the_axis():
    rig = tiny(fourier_lens(0.01), slm={"carrier_period": 4}, camera={"pixels": [1, 1], "pixel_pitch": 1e-6})
    plain = rig.with_settings({"slm.carrier_period": "none"})
    blank = np.zeros((1, 1, 1))
    assert forward(rig, blank) / forward(plain, blank) == pytest.approx(np.sinc(1 / 4) ** 2, rel=1e-2)


def test_polarizers_follow_malus():
    rig = tiny([{"kind": "polarizer", "angle": 0.3}, {"kind": "polarizer", "angle": 1.0}])
    assert forward(rig, SHOWN[:1]).sum() == pytest.approx(2 / np.pi * (np.cos(0.3) * np.cos(0.7)) ** 2, rel=1e-3)


def test_a_second_pass_doubles_the_phase():
    twice = tiny([{"kind": "slm-pass"}, gap(2e-3)], slm={"phase_depth": 1.0, "gray_levels": 65536})
    once = tiny([gap(2e-3)], slm={"phase_depth": 2.0, "gray_levels": 65536})
    assert relative_error(forward(twice, SHOWN), forward(once, SHOWN)) < 5e-3


def test_a_matrix_passes_its_stated_share(tmp_path):
    np.save(tmp_path / "matrix.npy", 7 * np.eye(64))
    rig = tiny([{"kind": "transmission-matrix", "file": str(tmp_path / "matrix.npy"), "transmission": 0.5}])
    assert forward(rig, SHOWN[:1]).sum() == pytest.approx(0.5 * 2 / np.pi, rel=1e-3)


@pytest.mark.parametrize("binning", [2, 8])
def test_features_count_the_photons_on_their_own_pixels(binning):
    camera = {"pixels": [8, 16], "binning": binning, "bit_depth": 16}
    power = np.random.default_rng(0).uniform(0.2, 1, (1, 8, 16)).astype(np.float32).repeat(200, axis=0) / 100
    electrons = power[0] * 1e-7 * 1e-5 * 0.7 / (6.62607015e-34 * 299792458 / 532e-9)
    expected = electrons.reshape(8 // binning, binning, -1, binning).sum(axis=(1, 3)).ravel() * 65535 / 30_000
    first, other = (
        Detector(tiny(camera=camera).built(), 1e-5, seed).features(power, np.arange(200)) for seed in (0, 1)
    )
    assert first.mean(axis=0) == pytest.approx(expected, rel=2e-3)
    assert abs(np.corrcoef((first - expected).ravel(), (other - expected).ravel())[0, 1]) < 0.2


@pytest.mark.parametrize("black_level", [0, 60])
def test_the_exposure_saturates_its_share_with_noise_of_its_own(black_level):
    rig = tiny([gap(2e-3)], camera={"saturation": 0.1, "black_level": black_level})
    shown = patterns(60)
    bench, frames = choose_exposure(Simulator.of(rig.built(), (4, 4)), shown, np.ones((8, 8), bool))
    assert np.mean(frames == 255) == pytest.approx(0.1, abs=0.006)
    assert not np.array_equal(frames, bench.expose(shown, np.arange(60)))
