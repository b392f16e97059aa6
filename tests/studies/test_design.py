import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from photelm import PhotelmError, Result, Rig, design, run
from photelm.studies.design import schedule, search
from photelm.studies.design.journal import open_study

from support import blobs, csv_rows, result_in

SMALL = ("--rig", "free-space", "--set", "camera.pixels=[12,12]", "--set", "embedding.block=8")


def test_a_search_keeps_its_limits_resumes_and_never_sees_the_test_set(photelm, monkeypatch):
    # By this clock, judging a rig takes one second and nothing else takes any, however busy the machine is.
    judged, losses = [], search.Judge.losses
    monkeypatch.setattr(search.Judge, "losses", lambda *given: judged.append(1) or losses(*given))
    for module in (search, schedule):
        monkeypatch.setattr(module, "time", SimpleNamespace(perf_counter=lambda: float(len(judged))))
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    np.savez("train.npz", X=x, y=np.sin(4 * x[:, 0]) * x[:, 1])
    np.savez("test.npz", X=0.9 * x[:50], y=np.zeros(50))  # nothing could be learned from these
    command = ("design", "train.npz", "--test", "test.npz", *SMALL, "--sent-photons", 1e7, "--out", "d")
    command += ("--vary", "iris.diameter=2 mm,2.7 mm", "--vary", "to-camera.distance=51 mm:56 mm")
    photelm(*command, "--minutes", 0.4)
    assert 12 <= len(judged) <= 24 - schedule.REPORT_SECONDS
    before = result_in("d")["design"]["trials"]
    photelm(*command, "--minutes", 0.7)
    found = result_in("d")["design"]
    assert [trial["settings"] for trial in found["trials"][: len(before)]] == [trial["settings"] for trial in before]
    assert len(found["trials"]) > len(before) and found["loss"] < found["trials"][0]["loss"]
    assert found["loss"] < 0.5 and "slm.phase_depth" in found["tolerances"]

    rig = Rig.load(Path("d/rig.toml"))
    assert rig.elements[3].diameter in (2e-3, 2.7e-3) and 0.051 <= rig.elements[-1].distance <= 0.056
    assert rig.laser.power * rig.camera.exposure / (1.98645e-25 / 532e-9) == pytest.approx(1e7, rel=1e-4)
    assert "other data or limits" in photelm(*command, "--features", 9, fails=True).err

    loaded = Result.load("d")
    assert loaded.metrics == result_in("d")["metrics"] and loaded.rig == rig and len(repr(loaded)) < 1500
    assert len(loaded.tables["trials"]) == len(found["trials"]) and "search" in loaded.figures
    expected = loaded.model.predict(0.9 * x[:50]).tolist()
    photelm("predict", "d", "test.npz", "--out", "p.csv")
    assert [float(row["prediction"]) for row in csv_rows("p.csv")] == pytest.approx(expected)

    run("digits", n_features=4).save("d", overwrite=True)
    assert "--overwrite" in photelm(*command, fails=True).err


def test_a_rig_with_arrays_keeps_them_through_a_resumed_search(tmp_path):
    rig = Rig.load("free-space").with_settings({"camera.pixels": [8, 8]}).built(5).without_arrays("camera")
    options = {"vary": {"iris.diameter": slice(2e-3, 3e-3)}, "settings": {"embedding.block": 8}, "checkpoint": tmp_path}
    first, second = (design(blobs(), rig, minutes=1e-6, **options) for _ in range(2))
    assert first.trials == second.trials and 2e-3 <= first.settings["iris.diameter"] <= 3e-3
    assert all(np.array_equal(array, second.model.feature_map.rig.arrays[name]) for name, array in rig.arrays.items())
    assert rig.arrays and [path.name for path in tmp_path.iterdir()] == ["search.sqlite"]


def test_a_misspelled_field_is_refused(photelm):
    np.savez("d.npz", **dict(zip("Xy", blobs(), strict=True)))
    assert "iris.diamter" in photelm("design", "d.npz", "--vary", "iris.diamter=1 mm", fails=True).err


@pytest.mark.parametrize("name", ["what?mode=ro", "run #2", "100%41 sure"])
def test_the_journal_lies_where_it_was_asked_for(tmp_path, name):
    journal = tmp_path / name / "search.sqlite"
    journal.parent.mkdir()
    for count in (1, 2):
        with open_study(journal, "[]") as study:
            study.tell(study.ask(), 0.5)
            assert len(study.trials) == count
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [journal]
    with open_study(journal, '["other"]', overwrite=True) as study:
        assert not study.trials


def test_a_damaged_or_foreign_journal_gets_one_message_and_is_kept(tmp_path):
    journal = tmp_path / "search.sqlite"
    with open_study(journal, "[]") as study:
        study.tell(study.ask(), 0.5)
    with closing(sqlite3.connect(tmp_path / "mine.sqlite")) as database:
        database.execute("CREATE TABLE samples (name)")
    whole, foreign = journal.read_bytes(), (tmp_path / "mine.sqlite").read_bytes()
    for content in (b"some text" * 99, whole[: len(whole) // 2], whole[:8192] + bytes(len(whole) - 8192), foreign):
        journal.write_bytes(content)
        with pytest.raises(PhotelmError, match="Move it away"), open_study(journal, "[]"):
            pytest.fail("the search began")
        assert journal.read_bytes() == content
