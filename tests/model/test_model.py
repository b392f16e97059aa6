import numpy as np
import pytest

from photelm import Model, PhotelmError, PhotonicClassifier
from photelm.rig import Realization

from support import SMALL, blobs


def test_a_saved_model_needs_no_seed_replayed(tmp_path, monkeypatch):
    x, y = blobs()
    settings = SMALL | {"fiber.core_diameter": "15 um", "fiber.launch_focal_length": "2 mm"}
    trained = PhotonicClassifier("fiber", settings=settings).fit(x, np.array(["a", "β", "c"], object)[y]).model_
    trained.save(tmp_path / "model.npz")
    monkeypatch.delattr(Realization, "built")
    loaded = Model.load(tmp_path)
    assert np.array_equal(loaded.predict_proba(x), trained.predict_proba(x))
    assert loaded.predict(x[:3]).tolist() == ["a", "β", "c"]
    for shown in (repr(loaded), loaded._repr_html_()):
        assert "a, c, β" in shown and "256" in shown and len(shown) < 1500
    assert len(repr(loaded.front)) < 100


def test_a_damaged_model_is_named(tmp_path):
    (tmp_path / "model.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(PhotelmError, match="damaged"):
        Model.load(tmp_path)
