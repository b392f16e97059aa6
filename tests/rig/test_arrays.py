"""A rig that carries arrays."""

import numpy as np
import pytest

from photelm import PhotelmError, Rig
from photelm.simulation import forward

from support import gap, patterns

RIG = Rig.from_dict(
    {
        "slm": {"pixels": [32, 32], "active_area": [16, 16]},
        "embedding": {"kind": "noise", "block": 4},
        "elements": [{"kind": "scattering", "diameter": 2e-4}, gap(0.005)],
        "camera": {"pixels": [8, 8]},
    }
)
BUILT, SHOWN = RIG.built(1), patterns(2)


def test_one_seed_gives_one_realization_and_arrays_outrank_the_seed():
    assert RIG.built(1) == BUILT == BUILT.built(2) != RIG.built(2)
    assert np.array_equal(forward(BUILT, SHOWN, seed=2), forward(RIG, SHOWN, seed=1))
    assert not np.allclose(forward(RIG, SHOWN, seed=2), forward(RIG, SHOWN, seed=1))


def test_a_given_mask_is_the_one_that_is_shown():
    flat = RIG.with_arrays({"embedding/mask": np.zeros_like(BUILT.arrays["embedding/mask"])})
    assert forward(flat, SHOWN) == pytest.approx(forward(RIG.with_settings({"embedding.kind": "none"}), SHOWN))


def test_arrays_are_saved_beside_the_rig_and_missed_when_gone(tmp_path):
    BUILT.save(tmp_path / "rig.toml")
    assert Rig.load(tmp_path / "rig.toml") == BUILT
    next(tmp_path.glob("arrays-*.npz")).unlink()
    with pytest.raises(PhotelmError, match="missing"):
        Rig.load(tmp_path / "rig.toml")


@pytest.mark.parametrize("setting", [{"laser.power": 1e-6}, {"embedding.depth": 1.0}, {"camera.bit_depth": 12}])
def test_a_setting_that_the_arrays_do_not_depend_on_keeps_them(setting):
    assert BUILT.with_settings(setting).arrays == BUILT.arrays


def test_a_new_layout_or_a_removed_element_drops_only_its_own_arrays():
    assert BUILT.with_features(16).arrays == BUILT.without_arrays("camera").arrays
    assert BUILT.with_settings({"elements": []}).arrays == BUILT.without_arrays("scattering").arrays


@pytest.mark.parametrize(
    ("key", "value"),
    [("scattering.angle", 0.1), ("embedding.block", 2), ("laser.wavelength", 6e-7), ("slm.pixels", [64, 64])],
)
def test_a_setting_that_would_misuse_the_arrays_is_refused(key, value):
    with pytest.raises(PhotelmError, match=f"{key}: this rig carries arrays"):
        BUILT.with_settings({key: value})
