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


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_exports_are_matched_as_their_recordings_are(tmp_path, suffix):
    first, other = (
        photelm.record(blobs(60), BENCH_RIG, seed, bench="virtual", out=tmp_path / str(seed)) for seed in (0, 1)
    )
    same, unlike = (photelm.export(own, out=own.path.with_suffix(suffix)).path for own in (first, other))
    photelm.fit(same).model.save(model := tmp_path / "model.npz")
    assert "Only the test part" in photelm.predict(model, same).attrs["notes"][0]
    assert photelm.predict(model, first).prediction.tolist() == blobs(60)[1].tolist()
    with np.load(photelm.export(other, out=tmp_path / "whole.npz")) as arrays:
        np.savez(old := tmp_path / "old.npz", **{name: arrays[name] for name in arrays if name != "setup"})
    for data in (unlike, other, old):
        with pytest.raises(PhotelmError, match="another mask"):
            photelm.predict(model, data)
    with pytest.raises(PhotelmError, match="another mask"):
        photelm.fit(same, test=unlike)
    with pytest.raises(PhotelmError, match="another seed"):
        photelm.record(blobs(60), BENCH_RIG, 1, bench="virtual", out=first.path)


def test_an_export_keeps_groups_whole(tmp_path):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    x, y = rng.normal(size=(30, 16))[groups] + 0.02 * rng.normal(size=(120, 16)), groups % 2
    recording = photelm.record((x, y), BENCH_RIG, bench="virtual", out=tmp_path / "a", group=groups)
    exported = photelm.export(recording, out=tmp_path / "e.npz").path
    assert np.load(exported)["groups_test"].tolist() == groups[recording.column("is_test")].tolist()
    assert photelm.fit(exported, folds=5).metrics["accuracy"] < 0.75


def test_an_option_that_a_recording_does_not_take_is_named():
    for option, value in (("task", "regression"), ("binning", 2)):
        with pytest.raises(PhotelmError, match=f"Leave out .*--{option}"):
            photelm.fit(STORED, **{option: value})
