import numpy as np
import pytest

from photelm import PhotelmError, Rig
from photelm.simulation import forward

from support import SMALL, fourier_lens, gap, patterns, relative_error

BLANK, IMAGE = np.zeros((1, 1)), patterns(1, (7, 7))[0]
RIG = Rig.load("free-space").with_settings(SMALL)


def power_on(plane):
    return plane.intensity.sum() * np.diff(plane.y)[0] * np.diff(plane.x)[0]


def test_a_gaussian_beam_spreads_and_keeps_its_power():
    laser = {"profile": "gaussian", "diameter": 2e-4, "power": 1e-3}
    rig = Rig.from_dict({"laser": laser, "slm": {"active_area": [80, 80]}, "elements": [gap(0.05), gap(0.15)]})
    planes = rig.trace(BLANK)
    assert [plane.distance for plane in planes] == pytest.approx([0, 0.05, 0.2, 0.2])
    for plane in planes[:-1]:
        radius = np.hypot(1e-4, plane.distance * 532e-9 / (np.pi * 1e-4))
        expected = 2e-3 / (np.pi * radius**2) * np.exp(-2 * (plane.y[:, None] ** 2 + plane.x**2) / radius**2)
        assert relative_error(plane.intensity, expected) < 0.01
        assert np.abs(plane.field) ** 2 == pytest.approx(plane.intensity)
        assert (plane.share, power_on(plane) / 1e-3) == pytest.approx((1, 1), abs=0.01)


def test_a_rectangle_focuses_to_a_sinc():
    focus = Rig.from_dict({"slm": {"active_area": [16, 32]}, "elements": fourier_lens(0.1)}).trace(BLANK)[-2]
    scale = 8e-6 / (532e-9 * 0.1)
    expected = np.outer(np.sinc(16 * scale * focus.y), np.sinc(32 * scale * focus.x)) ** 2
    assert relative_error(focus.intensity / focus.intensity.max(), expected / expected.max()) < 1e-6


@pytest.mark.parametrize("preset", ["free-space", "fiber-25um", "multi-pass", "convolution"])
def test_the_camera_plane_is_the_simulators_frame(preset):
    rig = Rig.load(preset)
    rig = rig if preset == "convolution" else rig.with_settings(SMALL)
    planes, frame = rig.trace(IMAGE, seed=3), forward(rig, IMAGE[None], seed=3)[0]
    camera = planes["camera"]
    assert planes.names == ["slm", *(element.name for element in rig.elements), "camera"]
    assert relative_error(camera.intensity * rig.camera.pixel_pitch**2 / rig.laser.power, frame) < 5e-3
    assert camera.share == pytest.approx(frame.sum(), rel=5e-3)
    assert relative_error(np.sum(np.abs(camera.components) ** 2, axis=0), camera.intensity) < 0.3
    assert all(np.iscomplexobj(plane.field) for plane in planes)


def test_an_image_is_the_same_in_any_ordinary_form():
    rig, gray = RIG.with_settings({"elements": []}), (200 * IMAGE).astype(np.uint8)
    expected = rig.trace(gray / 255)[0].field
    for image in (gray, np.dstack([gray] * 3), gray.repeat(16, 0).repeat(24, 1), (gray / 255).tolist()):
        assert relative_error(rig.trace(image)[0].field, expected) < 5e-3
    assert rig.trace(16.0 * (IMAGE > 0.5))[0].field == pytest.approx(rig.trace(IMAGE > 0.5)[0].field)


@pytest.mark.parametrize(("image", "message"), [(np.ones(64), "reshape"), ([[np.nan]], "NaN"), ("a.png", "numbers")])
def test_what_is_no_image_is_refused(image, message):
    with pytest.raises(PhotelmError, match=message):
        RIG.trace(image)


def test_planes_show_themselves():
    planes = RIG.trace(IMAGE)[3:5]
    assert "iris" in planes and "iris at 400 mm" in repr(planes) and len(repr(planes)) < 300
    assert len(planes.figure().axes) == 3
    assert planes._repr_html_().startswith("<img")
    with pytest.raises(PhotelmError, match="iris"):
        planes["iriss"]
