from pathlib import Path

import numpy as np
import pytest

import photelm
from photelm import PhotelmError

from support import BENCH_RIG, blobs

STORED = Path(__file__).parents[1] / "stored/format-1/recording"


def test_a_second_recording_is_the_test_set(tmp_path):
    x, y = blobs(100)
    first = photelm.record((x[:70], y[:70]), BENCH_RIG, bench="virtual", out=tmp_path / "a")
    plain = photelm.fit(first)
    later = photelm.record(x[70:], bench="virtual", out=tmp_path / "b", model=plain.model)
    with pytest.raises(PhotelmError, match="--test-labels"):
        photelm.fit(first, test=later)
    result = photelm.fit(first, test=later, test_labels=y[70:])
    assert result.truth.tolist() == y[70:].tolist() and result.metrics["accuracy"] > 0.9
    assert result.predicted.tolist() == photelm.predict(plain, later).prediction.tolist()
    assert result.baselines["linear"].value > 0.9
    with pytest.raises(PhotelmError, match="does not match"):
        photelm.fit(first, test=STORED, test_labels=np.arange(60) % 3)


def test_an_exported_recording_is_predicted_only_by_a_model_of_such_a_file(tmp_path):
    photelm.export(STORED, out=tmp_path / "e.npz")
    with pytest.raises(PhotelmError, match=r"exported recording.*own folder"):
        photelm.predict(photelm.fit(STORED), tmp_path / "e.npz")
    result = photelm.fit(tmp_path / "e.npz")
    assert photelm.predict(result, tmp_path / "e.npz").prediction.tolist() == result.predicted.tolist()
