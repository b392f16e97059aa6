"""A model takes only recordings that match it, and a damaged recording is never read."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from photelm import Model, PhotelmError, Rig, export, fit, predict, record, run
from photelm.data import load_dataset
from photelm.data.export import export_recording
from photelm.data.recording import Recording
from photelm.lab import BenchFile, Station, open_station
from photelm.studies.bench.matching import recorded_setup, recording_scores

from support import BENCH_RIG, csv_rows

DIGITS = load_dataset("digits")
OLD = Path(__file__).parents[1] / "stored/format-1/recording"


def bench(**tables):
    return BenchFile.model_validate({"slm": {"phase_tolerance": 4}} | tables)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return record(DIGITS, BENCH_RIG, bench=bench(), out=tmp_path_factory.mktemp("first"), samples=400)


@pytest.fixture(scope="module")
def models(first, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    fit(first.path).model.save(path)
    return {"fitted": Model.load(path), "simulated": run(DIGITS, BENCH_RIG).model}


@pytest.mark.parametrize("kind", ["fitted", "simulated"])
def test_new_samples_are_recorded_as_the_model_needs(photelm, models, kind):
    models[kind].save("model.npz")
    np.save("new.npy", DIGITS.samples[1000:1060])
    photelm("record", "new.npy", "--model", "model.npz", "--bench", "virtual", "--out", "second")
    photelm("predict", "model.npz", "second", "--out", "p.csv")
    assert np.mean([int(row["prediction"]) for row in csv_rows("p.csv")] == DIGITS.targets[1000:1060]) > 0.9
    export("second", out="h.npz")
    assert np.load("h.npz")["H"].shape == (60, 400)
    with pytest.raises(PhotelmError, match="holds no targets"):
        fit(Path("second"))


@pytest.mark.parametrize("kind", ["fitted", "simulated"])
def test_a_single_sample_can_be_recorded_and_predicted(tmp_path, models, kind):
    recording = record(DIGITS.samples[3:4], model=models[kind], bench=bench(), out=tmp_path)
    assert models[kind].readout.decide(recording_scores(models[kind], recording)).tolist() == [3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "another mask, from seed 1"),
        ({"data": replace(DIGITS, samples=DIGITS.samples * 3 + 5)}, "another encoding.*--model"),
        ({"rig": {"slm.phase_depth": "1 pi"}}, "slm.phase_depth is 3.14"),
        ({"rig": {"to-camera.distance": "60 mm"}}, "to-camera.distance"),
        ({"bench": {"virtual": {"bits_in_16": 12}}}, "bit depth of 12"),
        ({"bench": {"virtual": {"gamma": 2}}}, "correlation"),
        ({"bench": {"slm": {"sign": -1, "phase_tolerance": 4}}}, "look-up table|correlation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_recording_that_does_not_match_is_refused(tmp_path, models, changes, message):
    rig, devices = BENCH_RIG.with_settings(changes.get("rig", {})), bench(**changes.get("bench", {}))
    second = record(
        changes.get("data", DIGITS), rig, bench=devices, out=tmp_path, seed=changes.get("seed", 0), samples=40
    )
    for model in models.values():
        with pytest.raises(PhotelmError, match=message):
            recording_scores(model, second)


def test_another_camera_region_is_named(first):
    setup = recorded_setup(first)
    assert "region at [4, 0]" in setup.difference(replace(setup, corner=[4, 0]))


def test_a_changed_bench_is_refused_before_anything_is_recorded(tmp_path, models):
    for model in models.values():
        with pytest.raises(PhotelmError, match="the bench does not match"):
            record(DIGITS.samples[:30], model=model, bench=bench(virtual={"gamma": 2}), out=tmp_path / "new/second")
        assert list(tmp_path.iterdir()) == []


def test_a_brighter_laser_is_no_other_bench(tmp_path, models):
    second = record(
        DIGITS, BENCH_RIG.with_settings({"laser.power": "150 nW"}), bench=bench(), out=tmp_path, samples=100
    )
    for model in models.values():
        assert np.mean(model.readout.decide(recording_scores(model, second)) == second.column("targets")) > 0.9


def test_record_and_run_draw_the_same_kernels(tmp_path):
    small = {"fan-out.copies": [2, 2], "fan-out.size": 3, "slm.pixels": [64, 64], "slm.active_area": [64, 64]}
    small |= {"camera.pixels": [20, 20], "camera.binning": 2, "camera.stride": 2, "camera.features": 64}
    rig = Rig.load("convolution").with_settings(small)
    model, recording = run(DIGITS, rig, 3).model, record(DIGITS, rig, bench=bench(), out=tmp_path, seed=3, samples=100)
    kernels = recorded_setup(recording).rig.arrays["fan-out/kernels"]
    assert np.array_equal(kernels, model.feature_map.rig.arrays["fan-out/kernels"])
    assert np.mean(model.readout.decide(recording_scores(model, recording)) == recording.column("targets")) > 0.85


def test_a_trained_mask_is_shown_and_recorded_as_it_is(tmp_path, models):
    mask = BENCH_RIG.built(7).arrays["embedding/mask"] ** 2
    rig = BENCH_RIG.with_arrays({"embedding/mask": mask})
    rig.save(tmp_path / "rig.toml")
    options = {"bench": bench(), "out": tmp_path / "rec", "samples": 130}
    recording = record(DIGITS, tmp_path / "rig.toml", **options)
    assert np.array_equal(recording["mask"][:], mask)
    assert np.mean(predict(run(DIGITS, rig), recording)["prediction"] == recording.column("targets")) > 0.95
    fitted = fit(recording).model
    assert list(fitted.recorded_with.described_rig.arrays) == ["embedding/mask"]
    second = record(DIGITS.samples[:3], model=fitted, bench=bench(), out=tmp_path / "second")
    assert np.array_equal(second["mask"][:], mask)
    with pytest.raises(PhotelmError, match="another mask"):
        predict(models["simulated"], recording)
    assert record(DIGITS, rig, **options).done == 130
    with pytest.raises(PhotelmError, match="another set of the rig's arrays"):
        record(DIGITS, BENCH_RIG, **options)


def test_a_model_never_opens_the_files_that_its_rig_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    np.save("matrix.npy", rng.normal(size=(400, 64)) + 1j * rng.normal(size=(400, 64)))
    elements = [{"kind": "transmission-matrix", "file": "matrix.npy"}]
    rig = BENCH_RIG.with_settings({"elements": elements})
    fit(record(DIGITS, rig, bench=bench(), out="first", samples=300)).model.save("model.npz")
    Path("matrix.npy").write_text("Reading this would fail.")
    second = record(DIGITS.samples[:40], model="model.npz", bench=bench(), out="second")
    assert np.mean(predict("model.npz", second)["prediction"] == DIGITS.targets[:40]) > 0.85

    model = Model.load("model.npz")  # as if from a real bench, whose matrix was never read
    setup = replace(model.recorded_with, rig=model.recorded_with.rig.without_arrays("transmission-matrix"))
    with pytest.raises(PhotelmError, match="No file that a model names is opened"):
        record(DIGITS.samples[:3], model=replace(model, recorded_with=setup), bench=bench(), out="third")


def read_all(path):
    recording = Recording(path)
    recording.notes(), recorded_setup(recording), list(recording.corrected())
    for name in recording.facts["arrays"]:
        recording[name][:]


@pytest.mark.parametrize("damage", ["lost", "cut", "emptied"])
def test_damage_to_any_file_gets_one_message(tmp_path, first, damage):
    copy = Path(shutil.copytree(first.path, tmp_path / "copy"))
    files = [file for file in copy.rglob("*") if file.is_file() and file.name != "photelm.lock"]
    for file in [file for file in files if not set(file.relative_to(copy).parts) & set("12345")]:
        whole = file.read_bytes()
        file.write_bytes(whole[: len(whole) // 2 if damage == "cut" else 0])
        if damage == "lost":
            file.unlink()
        with pytest.raises(PhotelmError, match="is damaged"):
            read_all(copy)
        file.write_bytes(whole)
    read_all(copy)


@pytest.mark.parametrize("progress", ['{"done": 9999, "retries": {}}', '{"done": "64"}', "[]"])
def test_nonsense_in_the_progress_file_is_damage(tmp_path, progress):
    copy = Path(shutil.copytree(OLD, tmp_path / "copy"))
    (copy / "progress.json").write_text(progress)
    with pytest.raises(PhotelmError, match=r"progress\.json"):
        Recording(copy)


def test_a_lost_chunk_of_format_1_is_no_row_of_zeros(tmp_path):
    copy = Path(shutil.copytree(OLD, tmp_path / "copy"))
    (copy / "features/c/0/0").unlink()
    with pytest.raises(PhotelmError, match="features/c/0/0"):
        Recording(copy)


def test_export_never_writes_into_the_recording(tmp_path, first):
    (tmp_path / "link").symlink_to(first.path)
    for path in (first.path / "setup.npz", first.path / "new/h.mat", tmp_path / "link/features/h.npz"):
        with pytest.raises(PhotelmError, match="lies in the recording"):
            export_recording(first, path, np.zeros(0))


def test_record_refuses_the_bench_that_a_live_prediction_refuses(tmp_path, models, monkeypatch):
    grab = Station.grab  # room light, which hardly lowers the speckle's correlation

    def in_a_lit_room(station, whole=False):
        return np.minimum(grab(station, whole) + 20 * station.exposure / model.setup.exposure, 255)

    model, lenient = models["fitted"], bench(camera={"least_correlation": 0.8})
    monkeypatch.setattr(Station, "grab", in_a_lit_room)
    with pytest.raises(PhotelmError, match="scores are off"):
        predict(model, DIGITS.samples[:30], bench=lenient)
    with pytest.raises(PhotelmError, match="scores are off"):
        record(DIGITS.samples[:30], model=model, bench=lenient, out=tmp_path / "new")


@pytest.mark.parametrize(
    ("method", "returned", "message"),
    [("grab", np.ones((4, 4, 3)), r"wrong shape: \(4, 4, 3\)"), ("set_exposure", None, "returns nothing")],
)
def test_a_driver_that_returns_the_wrong_thing_is_named(monkeypatch, method, returned, message):
    with open_station(bench(), BENCH_RIG) as station:
        monkeypatch.setattr(station.sensor, method, lambda *_: returned)
        with pytest.raises(PhotelmError, match=message):
            station.at(1e-3).grab()
