import errno
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

from photelm import PhotelmError, Result, Rig, calibrate_phase, check, diagnose, export, fit, predict, record, run
from photelm.data import load_dataset
from photelm.data.recording import Recording, is_recording, locked
from photelm.lab import BenchFile

from support import BENCH_RIG, csv_rows, result_in

DIGITS = load_dataset("digits")
SAMPLES = 200


def recorded(path, slm=None, camera=None, samples=SAMPLES, **faults):
    bench = BenchFile.model_validate({"slm": slm or {}, "camera": camera or {}, "virtual": faults})
    return record(DIGITS, BENCH_RIG, bench=bench, out=path, samples=samples)


def worst_error(recording, clean):
    """Of any sample, against how much samples differ, after one common scale."""
    found, expected = (np.concatenate([block for _, block in own.corrected()]) for own in (recording, clean))
    fair = (found < 170) & (expected < 170)
    errors = np.where(fair, found * expected[fair].sum() / found[fair].sum() - expected, 0)
    return np.linalg.norm(errors, axis=1).max() / np.linalg.norm(expected - expected.mean(axis=0), axis=1).mean()


def accuracy_of(predictions):
    return np.mean(predictions["prediction"] == DIGITS.targets[predictions["sample"]])


def reloaded(folder):
    """The result in a folder, once it has shown that it gives what the command wrote."""
    result = Result.load(folder)
    assert result.summary() == result_in(folder) and len(repr(result)) < 1500
    for name, table in result.tables.items():
        assert len(table) == len(csv_rows(f"{folder}/{name}.csv")) > 0
    assert set(result.figures) == {file.stem for file in Path(folder).glob("figures/*.svg")}
    return result


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("clean"))


@pytest.fixture
def rig_file(photelm):
    Path("rig.toml").write_text(BENCH_RIG.to_toml())
    return "--rig", "rig.toml"


def test_a_recording_goes_on_as_it_began_after_its_preset_has_changed(tmp_path):
    earlier = BENCH_RIG.with_settings({"slm.cover_glass": "lossy", "tolerances.scale": 0})
    begun = record(DIGITS, earlier, bench="virtual", out=tmp_path, samples=SAMPLES)["features"][:]
    (tmp_path / "progress.json").write_text('{"done": 0, "retries": {}}')
    assert recorded(tmp_path)["features"][:].mean() == pytest.approx(begun.mean(), rel=0.02)


def test_record_then_fit_agrees_with_run(tmp_path):
    recording = recorded(tmp_path, samples=None)
    assert abs(np.corrcoef(recording["order"][:], np.arange(1797))[0, 1]) < 0.1
    low, high = run(DIGITS, BENCH_RIG).score.intervals["accuracy"]
    assert low < fit(tmp_path).score.value <= high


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
    assert "speckle drifted" in " ".join(fit(tmp_path).data.notes)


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
        recorded(tmp_path, samples=SAMPLES + 1)
    with pytest.raises(PhotelmError, match="another rig"):
        record(DIGITS, BENCH_RIG.with_features(9), bench="virtual", out=tmp_path, samples=SAMPLES)
    with pytest.raises(PhotelmError, match="optics has changed"):
        recorded(tmp_path, gamma=2)
    assert worst_error(recorded(tmp_path), clean) < 0.1


def test_a_killed_recording_resumes(photelm, rig_file, clean):
    command = ["record", "digits", "--bench", "virtual", "--samples", str(SAMPLES), "--out", "rec", *rig_file]
    with subprocess.Popen([sys.executable, "-m", "photelm", *command]) as process:
        while process.poll() is None and not (is_recording(Path("rec")) and Recording(Path("rec")).done):
            time.sleep(0.002)
        process.kill()
    assert Recording(Path("rec")).done < SAMPLES
    assert photelm(*command).out.endswith("Recorded 200 samples. Train on them with: photelm fit rec\n")
    assert worst_error(Recording(Path("rec")), clean) < 0.1


def test_one_writer_at_a_time_and_no_foreign_folder(tmp_path):
    with locked(tmp_path / "rec"), pytest.raises(PhotelmError, match="another process"):
        recorded(tmp_path / "rec")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(PhotelmError, match="is no recording"):
        recorded(tmp_path)


def test_ctrl_c_keeps_what_was_recorded(tmp_path):
    def stop(stage, done, total):
        if stage == "Recording" and done:
            raise KeyboardInterrupt

    with pytest.raises(PhotelmError, match="keeps what was recorded, and the same command resumes"):
        record(DIGITS, BENCH_RIG, bench="virtual", out=tmp_path, progress=stop)
    assert repr(Recording(tmp_path)) == f"<Recording {tmp_path}: 64 of 1,797 samples, 400 features>"
    assert "Only 64 of 1,797" in str(Recording(tmp_path))


def test_export_fit_predict_and_diagnose(photelm, clean):
    direct = fit(clean)
    assert "Wrote 200 samples to h.mat" in photelm("export", clean.path, "--out", "h.mat").out
    assert np.array_equal(np.load(export(clean, out="h.npz"))["H_test"], loadmat("h.mat")["H_test"])
    with pytest.raises(PhotelmError, match="--overwrite"):
        export(clean, out="h.npz")
    photelm("export", clean.path, "--out", "h.npz", "--overwrite")
    assert fit("h.mat").metrics == direct.metrics
    assert accuracy_of(predict(direct, clean)) > 0.95
    diagnosis = diagnose(direct).summary()
    assert diagnosis["simulated"] and diagnosis["distance_preservation"]["pearson"] > 0.5


def test_oam_modes_record_the_same_way(tmp_path):
    small = {"fiber.core_diameter": "25 um", "slm.active_area": [160, 160], "fiber.launch_focal_length": "4 mm"}
    options = {"strehl": [0.9], "screens": 10, "n_features": 256, "settings": small, "frames": True}
    recording = record("oam", bench="virtual", out=tmp_path, **options)
    assert recording["frames"].shape == (110, 64, 64)
    assert fit(recording).score.value > 0.9


def test_check_measures_what_was_put_in(photelm, rig_file):
    faults = {"settling": 0.03, "lag": 3, "flicker": 0.02, "power_drift": 0.1}
    result = check(bench=BenchFile.model_validate({"virtual": faults}), rig=BENCH_RIG)
    assert result.metrics["frame_lag"] == 3
    assert 0.025 < result.metrics["settling"] < 0.05
    assert result.metrics["sensor"] == pytest.approx(30_000 / 255, rel=0.15)
    assert result.metrics["flicker"] == pytest.approx(0.02, rel=0.3)
    assert {finding.what for finding in result.checks if finding.remedy} == {"Frame lag", "Flicker", "Power"}
    assert result.failure is None
    assert "counts/s" in photelm("check", "--bench", "virtual", *rig_file, "--live", "--seconds", 0).out


def test_calibration_repairs_a_nonlinear_slm(photelm, rig_file, clean):
    Path("b.toml").write_text("[virtual]\ngamma = 1.5")
    assert "calibrate phase" in photelm("check", "--bench", "b.toml", *rig_file, fails=True).err
    assert "calibrate phase" in reloaded("results/check").failure
    photelm("calibrate", "phase", "--bench", "b.toml", *rig_file)
    measured = reloaded("results/phase")
    assert measured.phases == pytest.approx(2 * np.pi * (measured.values / 210) ** 1.5, abs=0.02)
    assert worst_error(recorded(Path("rec"), {"lut": "results/phase/phase.lut"}, gamma=1.5), clean) < 0.15


def test_a_gratings_powers_calibrate_without_a_bench():
    phases = np.linspace(0, 2.5 * np.pi, 256)
    assert calibrate_phase(powers=list(np.sin(phases / 2) ** 2)).metrics["full_turn_level"] == pytest.approx(204, abs=1)
    with pytest.raises(PhotelmError, match="either --bench"):
        calibrate_phase()


def test_a_readout_trained_on_the_twin_works_on_the_bench(photelm, rig_file, clean):
    photelm("calibrate", "twin", "--bench", "virtual", *rig_file, "--cells", 8)
    twin = reloaded("results/twin")
    assert twin.correlation > 0.98
    assert twin.rig.built().arrays == Rig.load("results/twin/twin.toml").built().arrays
    model = run(DIGITS, twin.rig).model
    assert model.front.exposure == pytest.approx(clean.facts["exposure"], rel=0.1)
    assert accuracy_of(predict(model, clean)) > 0.96
    new = record(DIGITS.samples[:40], BENCH_RIG, model=model, bench="virtual", out="new")
    assert accuracy_of(predict(model, new)) > 0.9
    other_mask = BENCH_RIG.with_settings({"embedding.block": 4})
    with pytest.raises(PhotelmError, match="simulated ones"):
        predict(model, record(DIGITS, other_mask, bench="virtual", out="other", samples=40))


def test_a_sound_fiber_bench_reports_no_retakes(tmp_path):
    small = {"slm.active_area": [112, 112], "fiber.launch_focal_length": "4 mm"}
    rig = Rig.load("fiber-25um").with_settings(small).with_features(256)
    assert record(DIGITS, rig, bench="virtual", out=tmp_path, samples=64).retries == {}
