import numpy as np
import pytest

import photelm
from photelm import Rig
from photelm.encoding import fit_encoding
from photelm.simulation import forward

IMAGES = np.random.default_rng(0).integers(256, size=(40, 6, 8, 3), dtype=np.uint8)


def shown(color, images=IMAGES):
    encoding = fit_encoding(images, 0, color=color)
    return encoding.patterns(encoding.values(images))


def test_tiles_are_the_three_colors_side_by_side():
    assert shown("tiles") == pytest.approx(np.concatenate(np.moveaxis(IMAGES, 3, 0), axis=2) / 255, abs=1e-6)


def test_exposures_add_in_intensity():
    rig = Rig.load("free-space").with_features(64)
    each = [forward(rig, IMAGES[:3, ..., color] / np.float32(255)) for color in range(3)]
    assert forward(rig, shown("exposures")[:3]) == pytest.approx(np.mean(each, axis=0), rel=1e-2)


@pytest.mark.parametrize("color", ["tiles", "exposures"])
def test_a_run_learns_from_color_says_how_and_keeps_it(color, tmp_path):
    labels = np.arange(40) % 2
    images = (
        IMAGES // 2 + np.uint8(120) * np.eye(3, dtype=np.uint8)[labels][:, None, None] * (np.arange(8) < 4)[:, None]
    )
    if color == "exposures":  # the sum over colors cannot tell which of them is lit
        images[labels == 0] //= 2
    result = photelm.run((images, labels), n_features=64, settings={"slm.color": color}, keep_samples=True)
    assert result.metrics["accuracy"] == 1
    assert any("a red, a green and a blue" in note for note in result.data.notes)
    assert result.figures["examples"]
    result.model.save(tmp_path / "model.npz")
    assert np.array_equal(photelm.Model.load(tmp_path / "model.npz").scores(images), result.model.scores(images))


def test_the_settings_for_color_apply_to_color_alone_and_yield_to_the_users():
    rig = Rig.load("convolution").with_settings({"camera.binning": 9})
    assert rig.suited_to(IMAGES[..., :1].repeat(3, axis=3)) == rig == rig.suited_to(np.ones((4, 5)))
    colored = rig.suited_to(IMAGES)
    assert (colored.slm.color, colored.camera.binning, colored.for_color) == ("tiles", 9, ())
    assert Rig.from_toml(rig.to_toml()) == rig
    assert colored.elements[0].finest_feature(colored.laser.wavelength, colored.slm) > 2 * colored.laser.wavelength


@pytest.mark.parametrize("size", [(5, 7), (120, 90), (33, 200)])
def test_convolution_has_room_for_color_images_of_any_size(size):
    images = np.random.default_rng(0).random((3, *size, 3))
    slm = Rig.load("convolution").suited_to(images).slm
    rows, columns = fit_encoding(images, 0, slm.most_cells, slm.color).cells
    assert max(rows, columns // 3) == min(32, max(size))
    assert rows * slm.macropixel <= slm.active_area[0]
    assert columns * slm.macropixel <= slm.active_area[1]
