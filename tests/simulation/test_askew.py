"""A turned sensor, aberrations, an offset beam and a bent phase response, against closed forms and symmetries."""

import math

import numpy as np
import pytest

from photelm import Rig
from photelm.common.devices import Device
from photelm.optics import SLM, Aberration, Laser
from photelm.optics.elements.aberration import noll_orders
from photelm.optics.engine.sampling import Axis
from photelm.simulation import Optics, Reference, forward

PATTERNS = np.random.default_rng(0).random((3, 4, 4), np.float32)
SMALL = Rig.load("free-space").with_settings({"slm.active_area": [64, 64], "camera.pixels": [16, 16]})


def error(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(second)


def frames(rig=SMALL, **camera):
    return forward(rig.with_settings({f"camera.{key}": value for key, value in camera.items()}), PATTERNS)


def with_plate(rig, place, **fields):
    elements = list(rig.elements)
    elements.insert(place, Aberration(**fields))
    return rig.with_settings({"elements": elements})


def test_quarter_turns_and_mirrors_only_reorder_the_pixels():
    upright = frames()
    assert error(frames(mirrored=True), upright[:, :, ::-1]) < 3e-3
    assert error(frames(mirrored=True, rotation="180 deg"), upright[:, ::-1]) < 3e-3
    assert error(frames(rotation="90 deg"), np.rot90(upright, 1, (1, 2))) < 3e-3


def test_a_magnified_picture_is_that_of_smaller_pixels():
    assert error(frames(magnification=1.25), frames(pixel_pitch=5.86e-6 / 1.25)) < 3e-3


def test_turned_regions_integrate_the_light_over_their_own_squares():
    settings = {"rotation": 0.5, "offset": [1e-5, -2e-5], "pixels": [4, 4], "regions": [2, 2], "region_step": 9}
    rig = SMALL.with_settings({f"camera.{key}": value for key, value in settings.items()}).built()
    reference = Reference(rig, (4, 4))
    field = reference.panel.field(reference.panel.hologram(PATTERNS[:1]))
    for step in reference.path.steps:
        field = step(field)
    # The midpoint rule on 12 x 12 points in each pixel, placed by hand.
    lines = (np.array([0, 1, 9, 10])[:, None] - 5 + (np.arange(12) - 5.5) / 12).ravel() * 5.86e-6
    v, u = (own.ravel() for own in np.meshgrid(lines, lines, indexing="ij"))
    y, x = 1e-5 + u * math.sin(0.5) + v * math.cos(0.5), -2e-5 + u * math.cos(0.5) - v * math.sin(0.5)
    down, across = reference.path.sections
    intensity = np.abs(np.sum((down.at(y) @ field[0, 0]) * across.at(x), axis=1)) ** 2
    expected = intensity.reshape(4, 12, 4, 12).mean(axis=(1, 3)) * 5.86e-6**2
    assert error(reference.power(PATTERNS[:1])[0], expected) < 3e-3
    assert error(forward(rig, PATTERNS[:1])[0], expected) < 5e-3


def test_zernike_terms_are_nolls_and_orthonormal():
    assert [noll_orders(n) for n in range(4, 12)] == [(2, 0), (2, -2), (2, 2), (3, -1), (3, 1), (3, -3), (3, 3), (4, 0)]
    axis = Axis(200, 1e-5)
    inside = np.hypot(*np.meshgrid(axis.positions, axis.positions)) < 1e-3
    terms = np.array([Aberration(diameter=2e-3, zernike=row).phase(axis, axis)[inside] for row in np.eye(18).tolist()])
    assert terms @ terms.T / inside.sum() == pytest.approx(np.eye(18), abs=0.02)


def test_zernike_defocus_in_the_pupil_is_a_defocused_camera():
    # A distance z behind the focus delays the pupil's ray at radius r by -pi z r^2 / (wavelength f^2).
    size = -math.pi * 3e-4 * 2e-3**2 / (532e-9 * 0.05**2) / (2 * math.sqrt(3))
    assert error(frames(with_plate(SMALL, 4, diameter=4e-3, zernike=[size])), frames(defocus=3e-4)) < 5e-3
    assert error(frames(), frames(defocus=3e-4)) > 0.1


def test_zernike_defocus_between_two_planes_is_a_lens():
    gaps = [{"kind": "free-space", "distance": 0.02}, {"kind": "free-space", "distance": 0.03}]
    lens = {"kind": "lens", "focal_length": 0.5}
    size = -math.pi * 2.5e-3**2 / (532e-9 * 0.5) / (2 * math.sqrt(3))
    plate = with_plate(SMALL.with_settings({"elements": gaps}), 1, diameter=5e-3, zernike=[size])
    assert error(frames(plate), frames(SMALL.with_settings({"elements": [gaps[0], lens, gaps[1]]}))) < 0.02


@pytest.mark.parametrize("profile", ["flat", "gaussian"])
def test_an_offset_beam_keeps_its_power_and_has_its_center_there(profile):
    axis = Axis(200, 1e-5)
    power = Laser(profile=profile, diameter=6e-4, offset=(2e-4, -1e-4)).illumination(axis, axis, 1.0) ** 2
    found = power.sum(), power.sum(axis=1) @ axis.positions, power.sum(axis=0) @ axis.positions
    assert found == pytest.approx((1, 2e-4, -1e-4), rel=1e-3)


def test_a_bent_response_compiles_exactly_and_a_table_straightens_it():
    settings = {"slm.phase_curve": [0.4, -0.1], "slm.unmodulated": 0.05, "slm.unmodulated_phase": 1.0}
    rig = with_plate(SMALL.with_settings(settings), 0, diameter=1e-3, zernike=[0, 0.5]).built()
    assert rig.slm.phase(np.array([105])) == pytest.approx(math.pi + 0.4)
    assert error(forward(rig, PATTERNS), Reference(rig, (4, 4)).power(PATTERNS)) < 5e-3
    slm = SLM(phase_curve=(0.4, -0.1), straightened=True)
    assert slm.bare().phase(slm.straightening()) == pytest.approx(np.arange(256) * math.tau / 256, abs=0.02)


def test_training_sees_the_light_of_an_askew_and_aberrated_rig():
    pytest.importorskip("torch")
    from photelm.nn import OpticalLayer

    settings = {"slm.active_area": [96, 96], "slm.tiles": [1, 1], "slm.crosstalk": 0, "camera.region_step": 40}
    settings |= {"camera.rotation": "93 deg", "camera.mirrored": True, "camera.magnification": 1.1}
    rig = with_plate(Rig.load("diffractive").with_settings(settings), 0, diameter=1.1e-3, zernike=[0, 0.8, 0.3])
    rig, device = rig.built(), Device("cpu")
    exact, light = forward(rig, PATTERNS), OpticalLayer(rig, (4, 4)).light(PATTERNS).detach().numpy()
    assert error(light, rig.pooling(exact)) < 0.02  # it places squares to a quarter pixel
    assert error(Reference(rig, (4, 4)).power(device.put(PATTERNS)).numpy(), exact) < 1e-3
    assert error(Optics.compile(rig, (4, 4), device=device)(PATTERNS), exact) < 1e-3
