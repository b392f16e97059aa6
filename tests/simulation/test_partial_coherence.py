"""Broad spectra, extended sources and incoherent scenes against closed forms, from Goodman's books."""

import numpy as np
import pytest
from scipy.special import j1

import photelm
from photelm import PhotelmError, Rig
from photelm.optics import SLM, Camera, Embedding, FreeSpace, GroundGlass, Iris, Laser, Lens
from photelm.simulation import Optics, Reference

from support import patterns, relative_error

WAVELENGTH, PITCH = 532e-9, 8e-6
SMALL_LED = {"slm.active_area": [64, 64], "camera.pixels": [16, 16], "plate.pixels": [24, 24], "plate.spots": 4}


def frame(laser, elements, camera, pattern, **slm):
    slm = SLM(**{"active_area": (64, 64)} | slm)
    rig = Rig(laser=laser, slm=slm, embedding=Embedding(kind="none"), elements=elements, camera=camera)
    return Reference(rig.built(), pattern.shape).power(pattern[None].astype(np.float32))[0].astype(float)


def contrast(path_spread=0.0, **laser):
    """Behind ground glass that a square of 512 um lights evenly, over some thousand grains."""
    glass = GroundGlass(angle=0.6, diameter=1e-3, distance=0.05, path_spread=path_spread)
    speckle = frame(
        Laser(accuracy=0.03, **laser), [glass], Camera(pixels=(130, 130), pixel_pitch=16e-6), np.zeros((1, 1))
    )
    return speckle.std() / speckle.mean()


@pytest.mark.parametrize("spread", [0.5, 1.5])
def test_speckle_contrast_falls_with_the_bandwidth(spread):
    """`spread` is the rms of the paths times that of the wavenumber."""
    bandwidth = spread / 1e-3 * np.sqrt(8 * np.log(2)) * WAVELENGTH**2 / (2 * np.pi)
    ratio = contrast(1e-3, bandwidth=bandwidth) / contrast(1e-3)
    assert ratio == pytest.approx((1 + 4 * spread**2) ** -0.25, rel=0.03)


@pytest.mark.parametrize("angle", [0.6e-3, 1.2e-3])
def test_speckle_contrast_falls_with_the_size_of_the_source(angle):
    """Each point shifts the speckle, whose correlation is that of a square. Pairs of points are drawn at random."""
    rng = np.random.default_rng(0)
    points = angle / 2 * np.sqrt(rng.random((2, 10**5))) * np.exp(2j * np.pi * rng.random((2, 10**5)))
    apart = (points[0] - points[1]) * 64 * PITCH / WAVELENGTH
    expected = np.sqrt(np.mean(np.sinc(apart.real) ** 2 * np.sinc(apart.imag) ** 2))
    assert contrast(source_size=0.1 * angle) / contrast() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("angle", [0.7e-3, 1.4e-3, 3.2e-3])
def test_youngs_fringes_follow_van_cittert_and_zernike(angle):
    holes = np.zeros((8, 8))
    holes[4, [2, 6]] = 1
    apart, camera = 32 * PITCH, Camera(pixels=(128, 128), pixel_pitch=32e-6)
    fringe = np.exp(2j * np.pi * apart / (WAVELENGTH * 0.1) * 32e-6 * (np.arange(128) - 63.5))
    coherent, partial = (
        frame(laser, [Lens(focal_length=0.1), FreeSpace(distance=0.1)], camera, holes, encoding="scene").sum(0) @ fringe
        for laser in (Laser(), Laser(source_size=0.1 * angle))
    )
    argument = np.pi * angle * apart / WAVELENGTH
    assert partial / coherent == pytest.approx(2 * j1(argument) / argument, rel=0.03)  # the last one is negative


@pytest.mark.parametrize("period", [32, 16, 10])
def test_an_incoherent_scene_is_imaged_with_the_transfer_function_of_a_round_pupil(period):
    lens = [FreeSpace(distance=0.1), Lens(focal_length=0.1), FreeSpace(distance=0.1)]
    relay = [*lens, Iris(diameter=1e-3), *(own.model_copy() for own in lens)]
    turns = 2 * np.pi * (np.arange(160) - 79.5) / period
    scene, camera = 0.5 + 0.5 * np.cos(turns)[None], Camera(pixels=(2, 4 * period), pixel_pitch=PITCH)
    line = frame(Laser(incoherent=True), relay, camera, scene, encoding="scene", active_area=(160, 160)).sum(0)
    modulation = 2 * np.mean(line * np.cos(turns[80 - 2 * period : 80 + 2 * period])) / line.mean()
    share = WAVELENGTH * 0.1 / 1e-3 / (period * PITCH)  # of the cutoff
    expected = 2 / np.pi * (np.arccos(share) - share * np.sqrt(1 - share**2)) * np.sinc(1 / period) ** 2
    # The scene ends after 80 pixels, so its mean lacks what the Airy rings would bring from beyond.
    missing = 2 / np.pi**2 * WAVELENGTH * 0.1 / 1e-3 * np.sqrt(8) / np.pi / (80 * PITCH)
    assert modulation * (1 - missing) == pytest.approx(expected, rel=0.03)


def test_the_number_of_waves_follows_the_accuracy():
    rig = Rig.load("free-space").with_settings({"laser.bandwidth": "80 nm", "slm.active_area": [96, 96]})
    rough, fine, finest = (
        Reference(rig.with_settings({"laser.accuracy": own}).built(), (8, 8)) for own in (0.03, 0.003, 1e-4)
    )
    assert len(rough.waves) < len(fine.waves) < len(finest.waves)
    shown = patterns(2, (8, 8), seed=5)
    assert relative_error(rough.power(shown), finest.power(shown)) < 0.03
    assert relative_error(fine.power(shown), finest.power(shown)) < 0.003


def test_a_fiber_takes_light_far_from_its_wavelength():
    """Without mixing, it is then the fiber that was built for that light, at the edge of a band or within it."""
    settings = {"fiber.core_diameter": "20 um", "fiber.mixing": 0, "fiber.length": "0.2 mm", "laser.linewidth": 0}
    rig = Rig.load("fiber").with_settings(settings | {"fiber.launch_fill": None, "fiber.launch_focal_length": "20 mm"})
    far, blank = rig.laser.wavelength * np.exp(0.2), np.zeros((1, 4, 4), np.float32)
    plain = {"embedding.kind": "none", "slm.carrier_period": None}
    found = Reference(rig.with_settings(plain | {"laser.lines": [[far, 1]]}).built(), (4, 4)).power(blank)
    expected = Reference(rig.with_settings(plain | {"laser.wavelength": far}).built(), (4, 4)).power(blank)
    assert relative_error(found, expected) < 0.01


def test_light_that_needs_too_many_waves_is_refused():
    rig = Rig.load("ground-glass").with_settings({"glass.path_spread": "10 cm", "laser.bandwidth": "30 nm"})
    with pytest.raises(PhotelmError, match=r"more than 1,024 waves.*narrow laser.bandwidth"):
        Reference(rig.built(), (8, 8))


def test_incoherent_light_is_linear_in_the_scene_and_is_the_mean_over_random_phases():
    rig = Rig.load("led").with_settings(SMALL_LED | {"laser.bandwidth": 0}).built()
    optics, (first, second) = Optics.compile(rig, (4, 4)), np.round(127 * patterns(2)) / 255
    frames = optics(np.array([first, second, first + second], np.float32))
    assert relative_error(frames[0] + frames[1], frames[2]) < 1e-5

    coherent = Reference(rig.with_settings({"laser.incoherent": False}), (4, 4))
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random((1500, 1, 64, 64)))
    fields = coherent.panel.field(coherent.panel.hologram(first[None])) * phases
    for step in coherent.path.steps:
        fields = step(fields)
    assert relative_error(frames[0], coherent._sensed(fields).mean(0)) < 0.04


def test_a_phase_pattern_vanishes_in_incoherent_light():
    with pytest.raises(PhotelmError, match="incoherent light shows no phase"):
        Rig.load("free-space").with_settings({"laser.incoherent": True})


def test_an_led_encoder_is_trained_drawn_costed_and_saved(tmp_path):
    pytest.importorskip("torch")
    from sklearn.datasets import load_digits

    images, labels = load_digits().images[:700], load_digits().target[:700]
    rig = Rig.load("led").with_settings(SMALL_LED)
    before, after = (photelm.run((images, labels), rig, n_features=4, train_optics=own) for own in (False, True))
    assert after.score.value > before.score.value + 0.02
    after.save(tmp_path / "led")
    assert np.array_equal(photelm.Model.load(tmp_path / "led").predict(images), after.model.predict(images))
    assert "an LED" in (tmp_path / "led/methods.md").read_text(encoding="utf-8")
    assert rig.trace(patterns(1, (8, 8))[0])["plate"].share < 1
