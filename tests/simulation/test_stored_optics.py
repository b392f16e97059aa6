"""A model's file holds its compiled optics, and the shortcuts for multi-pass rigs are exact."""

import numpy as np
import pytest

import photelm
from photelm.common.archive import load_archive, save_archive
from photelm.encoding import fit_encoding
from photelm.model import FeatureMap
from photelm.model.model import FORMAT
from photelm.optics.engine.products import Separable
from photelm.simulation import Optics
from photelm.simulation.mirrored import Mirrored, mirrored

IMAGES = np.random.default_rng(0).random((40, 6, 6))


def saved_model(rig, path):
    model = photelm.run((IMAGES, np.arange(40) % 2), rig, n_features=64, penalty=1.0, progress=lambda *_: None).model
    model.save(path)
    return model


@pytest.mark.parametrize("rig", ["free-space", "fiber-25um", "multi-pass"])
def test_a_loaded_model_compiles_nothing_and_answers_alike(rig, tmp_path, monkeypatch):
    expected = saved_model(rig, tmp_path / "model.npz").scores(IMAGES[:1])
    monkeypatch.setattr("photelm.simulation.optics.Reference", None)
    assert np.array_equal(photelm.Model.load(tmp_path).scores(IMAGES[:1]), expected)


@pytest.mark.parametrize("compiled", [{}, {"compiled": {"layout": 99}}])
def test_a_file_without_usable_products_is_compiled(compiled, tmp_path):
    path = tmp_path / "model.npz"
    expected = saved_model("free-space", path).scores(IMAGES)
    tree = load_archive(path, FORMAT)
    del tree["compiled"]
    save_archive(path, tree | compiled)
    assert np.array_equal(photelm.Model.load(path).scores(IMAGES), expected)


@pytest.mark.parametrize("after", [64, 90])
def test_only_symmetric_steps_are_folded_and_give_the_same_field(after):
    rng = np.random.default_rng(1)
    rows, columns, fields = (rng.normal(size=(*size, 2)) @ [1, 1j] for size in [(after, 70), (66, 80), (2, 1, 70, 80)])
    plain = Separable(rows + rows[::-1, ::-1], columns + columns[::-1, ::-1])
    assert isinstance(mirrored(plain), Mirrored)
    np.testing.assert_allclose(mirrored(plain)(fields), plain(fields), atol=1e-9)
    assert not isinstance(mirrored(Separable(rows, plain.columns)), Mirrored)


@pytest.mark.parametrize("settings", [{}, {"camera.offset": ["100 um", "-200 um"], "slm.phase_depth": "1 pi"}])
def test_multi_pass_is_right_on_patterns_that_it_was_not_probed_with(settings):
    optics = Optics.compile(photelm.Rig.load("multi-pass").with_settings(settings).built(0), (28, 28))
    rows, columns = np.indices((28, 28))
    patterns = np.array([0 * rows, rows % 2, (rows + columns + 1) % 2, np.hypot(rows - 9, columns - 15) < 6], "f4")
    exact = optics.reference.power(patterns)
    errors = np.linalg.norm(optics(patterns) - exact, axis=(1, 2)) / np.linalg.norm(exact, axis=(1, 2))
    assert errors.max() < 2e-3


def test_an_unchanged_element_is_not_drawn_again_unless_it_would_differ():
    first = photelm.Rig.load("free-space").with_features(16).to_dict()
    first["elements"].insert(1, {"kind": "scattering", "name": "glass", "angle": 1e-3})
    first, encoding = photelm.Rig.from_dict(first), fit_encoding(IMAGES, 0)
    second = first.with_settings({"slm.phase_depth": 2.0})
    earlier = FeatureMap.fit(first, encoding, IMAGES, 0)
    own = FeatureMap.fit(first.built(5), encoding, IMAGES, 0)
    for like, seed, is_shared in [(earlier, 0, True), (earlier, 1, False), (own, 0, False)]:
        found = FeatureMap.fit(second, encoding, IMAGES, seed, like).rig.arrays["glass/surfaces"]
        assert np.shares_memory(found, like.rig.arrays["glass/surfaces"]) == is_shared
        assert np.array_equal(found, second.built(seed).arrays["glass/surfaces"])
