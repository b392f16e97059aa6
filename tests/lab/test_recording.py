import errno
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

from photelm import PhotelmError, Rig, studies
from photelm.data import load_dataset
from photelm.data.recording import Recording, is_recording, locked
from photelm.lab import BenchFile
from photelm.studies.bench.record import record
from photelm.studies.run.recorded import fit_recording

from support import BENCH_RIG, csv_rows, result_in

DIGITS = load_dataset("digits")


def recorded(path, slm=None, camera=None, samples=300, **faults):
    bench = BenchFile.model_validate({"slm": slm or {}, "camera": camera or {}, "virtual": faults})
    return record(DIGITS, BENCH_RIG, bench, path, samples=samples)


def worst_error(recording, clean):
    """Of any sample, against how much samples differ, after one common scale."""
    found, expected = (np.concatenate([block for _, block in own.corrected()]) for own in (recording, clean))
    fair = (found < 170) & (expected < 170)
    errors = np.where(fair, found * expected[fair].sum() / found[fair].sum() - expected, 0)
    return np.linalg.norm(errors, axis=1).max() / np.linalg.norm(expected - expected.mean(axis=0), axis=1).mean()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("clean"))


@pytest.fixture
def rig_file(photelm):
    Path("rig.toml").write_text(BENCH_RIG.to_toml())
    return "--rig", "rig.toml"


def test_record_then_fit_agrees_with_run(tmp_path):
    recording = recorded(tmp_path, samples=None)
    assert abs(np.corrcoef(recording["order"][:], np.arange(1797))[0, 1]) < 0.1
    low, high = studies.run(DIGITS, BENCH_RIG).score.intervals["accuracy"]
    assert low < fit_recording(tmp_path).score.value <= high


@pytest.mark.parametrize(
    "faults",
    [
        {"settling": 0.08},
        {"lag": 5},
        {"stale": 0.2},
        {"stale": 0.3, "lag": 1},
        {"dropped": 0.1},
        {"timeouts": 0.2},
        {"missed": 0.05},
        {"power_drift": 0.3, "settling": 0.05},
        {"settling": 0.03, "lag": 2, "stale": 0.05, "dropped": 0.03, "timeouts": 0.05, "missed": 0.02},
    ],
    ids=str,
)
def test_faults_are_corrected(tmp_path, clean, faults):
    assert worst_error(recorded(tmp_path, **faults), clean) < 0.1  # a wrong frame gives about 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settling": 0.01, "slm": {"settle": 0.001}}, r"needs 11\.3 ms"),
        ({"lag": 3, "camera": {"flush": 1}}, "lags by 3"),
        ({"lag": 40}, "lags? by over"),
        ({"timeouts": 1}, "TimeoutError"),
        ({"gamma": 1.5}, "calibrate phase"),
        ({"decorrelation": 1}, "not stable|agreed|do not follow"),
    ],
    ids=str,
)
def test_faults_are_caught(tmp_path, options, message):
    with pytest.raises(PhotelmError, match=message):
        recorded(tmp_path, **options)


def test_drifting_speckle_is_told_and_then_stops_the_recording(tmp_path):
    with pytest.raises(PhotelmError, match="optics has changed"):
        recorded(tmp_path, decorrelation=900, settling=0.1, samples=None, slm={"settle": 0.3})
    assert "speckle drifted" in " ".join(fit_recording(tmp_path).data["notes"])


def test_a_full_disk_loses_nothing_and_only_the_same_experiment_resumes(tmp_path, clean, monkeypatch):
    from photelm.data import recording

    def fail_later(path, tree, write=recording.write_json):
        if tree["done"] > 128:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, tree)

    with monkeypatch.context() as patch, pytest.raises(PhotelmError, match="Make room"):
        patch.setattr(recording, "write_json", fail_later)
        recorded(tmp_path)
    assert Recording(tmp_path).done == 128
    with pytest.raises(PhotelmError, match="another data"):
        recorded(tmp_path, samples=301)
    with pytest.raises(PhotelmError, match="another rig"):
        record(DIGITS, BENCH_RIG.with_features(9), BenchFile(), tmp_path, samples=300)
    with pytest.raises(PhotelmError, match="optics has changed"):
        recorded(tmp_path, gamma=2)
    assert worst_error(recorded(tmp_path), clean) < 0.1


def test_a_killed_recording_resumes(photelm, rig_file, clean):
    command = ["record", "digits", "--bench", "virtual", "--samples", "300", "--out", "rec", *rig_file]
    with subprocess.Popen([sys.executable, "-m", "photelm", *command]) as process:
        while process.poll() is None and not (is_recording(Path("rec")) and Recording(Path("rec")).done):
            time.sleep(0.002)
        process.kill()
    assert Recording(Path("rec")).done < 300
    photelm(*command)
    assert worst_error(Recording(Path("rec")), clean) < 0.1


def test_one_writer_at_a_time_and_no_foreign_folder(tmp_path):
    with locked(tmp_path / "rec"), pytest.raises(PhotelmError, match="another process"):
        recorded(tmp_path / "rec")
    with pytest.raises(PhotelmError, match="is no recording"):
        recorded(tmp_path)


def test_export_fit_predict_and_diagnose(photelm, clean):
    photelm("fit", clean.path, "--out", "direct")
    for name in ("h.npz", "h.mat"):
        photelm("export", clean.path, "--out", name)
    assert np.array_equal(np.load("h.npz")["H_test"], loadmat("h.mat")["H_test"])
    photelm("fit", "h.mat", "--out", "exported")
    assert result_in("exported")["metrics"] == result_in("direct")["metrics"]
    photelm("predict", "direct", clean.path, "--out", "p.csv")
    assert np.mean([int(row["prediction"]) == DIGITS.targets[int(row["sample"])] for row in csv_rows("p.csv")]) > 0.95
    photelm("diagnose", "direct", "--out", "d")
    assert result_in("d")["simulated"] and result_in("d")["distance_preservation"]["pearson"] > 0.5


def test_oam_modes_record_the_same_way(photelm):
    small = (
        "--set",
        "fiber.core_diameter=25 um",
        "--set",
        "slm.active_area=[160,160]",
        "--set",
        "fiber.launch_focal_length=4 mm",
    )
    photelm(
        "record",
        "oam",
        "--bench",
        "virtual",
        "--strehl",
        0.9,
        "--screens",
        10,
        "--features",
        256,
        *small,
        "--frames",
        "--out",
        "rec",
    )
    assert Recording(Path("rec"))["frames"].shape == (110, 64, 64)
    assert fit_recording(Path("rec")).score.value > 0.9


def test_check_measures_what_was_put_in(photelm, rig_file):
    Path("b.toml").write_text("[virtual]\nsettling = 0.03\nlag = 3\nflicker = 0.02\npower_drift = 0.1")
    photelm("check", "--bench", "b.toml", *rig_file, "--out", "c")
    found = {own["what"]: own for own in result_in("c")["findings"]}
    assert found["Frame lag"]["value"] == 3
    assert 0.025 < found["Settling"]["value"] < 0.05
    assert found["Sensor"]["value"] == pytest.approx(30_000 / 255, rel=0.15)
    assert found["Flicker"]["value"] == pytest.approx(0.02, rel=0.3)
    assert {what for what, own in found.items() if own["remedy"]} == {"Frame lag", "Flicker", "Power"}
    assert "counts/s" in photelm("check", "--bench", "virtual", *rig_file, "--live", "--seconds", 0).out


def test_calibration_repairs_a_nonlinear_slm(photelm, rig_file, clean):
    Path("b.toml").write_text("[virtual]\ngamma = 1.5")
    assert "calibrate phase" in photelm("check", "--bench", "b.toml", *rig_file, fails=True).err
    photelm("calibrate", "phase", "--bench", "b.toml", *rig_file, "--out", "c")
    measured = result_in("c")
    assert measured["phases"] == pytest.approx(2 * np.pi * (np.array(measured["values"]) / 210) ** 1.5, abs=0.02)
    assert worst_error(recorded(Path("rec"), {"lut": "c/phase.lut"}, gamma=1.5), clean) < 0.15


def test_a_readout_trained_on_the_twin_works_on_the_bench(photelm, rig_file, clean):
    photelm("calibrate", "twin", "--bench", "virtual", *rig_file, "--cells", 8, "--out", "t")
    assert result_in("t")["correlation"] > 0.98
    photelm("run", "digits", "--rig", "t/twin.toml", "--out", "r")
    photelm("predict", "r", clean.path, "--out", "p.csv")
    assert result_in("r")["exposure"] == pytest.approx(clean.facts["exposure"], rel=0.1)
    assert np.mean([int(row["prediction"]) == DIGITS.targets[int(row["sample"])] for row in csv_rows("p.csv")]) > 0.96
    photelm("record", "digits", "--model", "r", "--bench", "virtual", *rig_file, "--samples", 40, "--out", "new")
    photelm("predict", "r", "new", "--out", "new.csv")
    other_mask = record(DIGITS, BENCH_RIG.with_settings({"embedding.block": 4}), BenchFile(), Path("other"), samples=40)
    assert "simulated ones" in photelm("predict", "r", other_mask.path, "--out", "q.csv", fails=True).err


def test_a_sound_fiber_bench_reports_no_retakes(tmp_path):
    small = {"slm.active_area": [112, 112], "fiber.launch_focal_length": "4 mm"}
    rig = Rig.load("fiber-25um").with_settings(small).with_features(256)
    assert record(DIGITS, rig, BenchFile(), tmp_path, samples=64).retries == {}
