"""`predict` on a bench and `adapt`, judged by a bench that shares no code with the simulator."""

import ast
from pathlib import Path

import judge_bench
import numpy as np
import pytest
from judge_bench import Table

import photelm
from photelm import PhotelmError
from photelm.common.types import no_progress
from photelm.data import load_dataset
from photelm.lab import BenchFile, open_station
from photelm.lab.registration import locate, placed, vote
from photelm.optics import Camera
from photelm.optics.parts.placement import Placement, Resampling, pixel_points
from photelm.simulation import Simulator, choose_exposure
from photelm.studies.bench.adapt.correction import SmallRidge

from support import BENCH_RIG, csv_rows

QUIET = {"progress": no_progress}


@pytest.fixture(scope="module")
def digits():
    whole = load_dataset("digits")
    return whole.samples[:600], whole.targets[:600]


@pytest.fixture(scope="module")
def simulated(digits):
    return photelm.run(digits, n_features=1024, **QUIET)


@pytest.fixture(scope="module")
def tested(digits, simulated):
    return digits[0][simulated.test_rows], digits[1][simulated.test_rows]


@pytest.fixture(scope="module")
def adapted(digits, simulated, tmp_path_factory):
    bench = Table(seed=1, flip_x=True).bench_file(tmp_path_factory.mktemp("bench"))
    return photelm.adapt(simulated, digits, bench=bench, samples=50, **QUIET), bench


def accuracy(model, tested, bench):
    return np.mean(photelm.predict(model, tested[0], bench=bench, **QUIET)["prediction"] == tested[1])


def test_the_judge_imports_nothing_of_photelm():
    tree = ast.parse(Path(judge_bench.__file__).read_text(encoding="utf-8"))
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports and not [line for line in imports if "photelm" in line]


@pytest.mark.parametrize(
    "preset, count, faults",
    [
        ("free-space", 1, {"flip_y": True}),
        ("free-space", 20, {"rotation": -70.0, "scale": 0.8, "flip_x": True, "flip_y": True}),
        ("diffractive", 20, {"windows": 30}),
    ],
)
def test_registration_finds_where_the_judge_put_its_camera(preset, count, faults, tmp_path):
    rig, table = photelm.Rig.load(preset).built(0), Table(preset, seed=4, **faults)
    patterns = np.random.default_rng(0).random((count, 8, 8), np.float32)
    simulator, expected = choose_exposure(Simulator.of(rig, (8, 8)), patterns)
    with open_station(BenchFile.load(table.bench_file(tmp_path)), rig) as station:
        station.exposure, station.flush = simulator.exposure, 1
        found, likeness = locate(station, patterns, expected.reshape(count, -1))
    true = table.faults
    assert likeness > 0.6
    assert (found.flip_rows, found.flip_columns) == (true.flip_y, true.flip_x)
    assert found.shift == pytest.approx(true.shift, abs=0.3)
    assert found.rotation == pytest.approx(true.rotation, abs=0.4)
    assert found.scale == pytest.approx(true.scale, abs=0.008)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_placement_is_the_map_that_it_was_made_of(mirrored):
    for factor, shift, point in np.random.default_rng(0).normal(size=(20, 3, 2)) @ [1, 1j]:
        wanted = factor * (point.conjugate() if mirrored else point) + shift
        assert Placement.of(factor, shift, mirrored).moved(np.array(point)) == pytest.approx(wanted)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("scale", [0.4, 1.0, 2.5])
@pytest.mark.parametrize("is_matched", [False, True])
def test_the_vote_finds_a_placement_among_false_points(mirrored, scale, is_matched):
    rng = np.random.default_rng(0)
    known, noise, false = rng.uniform(-1, 1, (3, 24, 2)) @ [1, 1j]
    known *= 40
    true = scale * np.exp(2j) * (known.conj() if mirrored else known) + 5 - 3j
    seen = np.where(np.arange(24) % 3, true + 0.3 * noise, 40 * scale * false)
    candidates = known[:, None] if is_matched else np.tile(rng.permutation(known), (24, 1))
    assert vote(seen, candidates, reach=1.2)[0].moved(known) == pytest.approx(true, abs=0.5)


@pytest.mark.parametrize("seen", [[], [1, 9j], [4j] * 5])
def test_the_vote_finds_nothing_in_fewer_than_three_places(seen):
    known = np.array([0, 10, 10j, -7, 3 - 8j])[: len(seen), None]
    assert vote(np.array(seen, complex), known, reach=1.2) == []


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("flips", [{}, {"flip_rows": True}, {"flip_rows": True, "flip_columns": True}])
def test_a_placed_camera_sees_each_place_where_the_placement_puts_it(mirrored, flips):
    camera = Camera(pixels=(4, 6), offset=(1e-4, -3e-5), rotation=0.4, magnification=1.2, mirrored=mirrored)
    placement = Placement(shift=(3, -5), rotation=70, scale=0.8, **flips)
    moved, landed = placed(camera, placement), placement.moved(pixel_points(camera))
    y, x = moved.turned(landed.imag, landed.real)
    np.testing.assert_allclose([y + moved.offset[0], x + moved.offset[1]], camera.places(*np.indices((4, 6))))


def test_resampling_reads_a_wave_between_its_pixels():
    rows, columns = np.indices((20, 30))
    points = np.array([10.3 + 8.6j, 14 + 9j, 20.5 + 11.25j])
    found = Resampling(points, (20, 30))(np.sin(0.9 * rows + 0.5 * columns))
    assert found == pytest.approx(np.sin(0.9 * points.imag + 0.5 * points.real), abs=0.02)


def test_the_misses_of_a_small_ridge_are_those_of_rows_left_out():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(12, 5))
    targets = features @ rng.normal(size=(5, 2)) + rng.normal(size=(12, 2))
    fit = SmallRidge.fit(features, targets)
    penalty = np.median((targets - fit(features)) / fit.duals)
    rest, center = features[1:] - features[1:].mean(axis=0), targets[1:].mean(axis=0)
    weights = np.linalg.solve(rest.T @ rest + penalty * np.eye(5), rest.T @ (targets[1:] - center))
    assert fit.misses[0] == pytest.approx(targets[0] - center - (features[0] - features[1:].mean(axis=0)) @ weights)


def test_an_aligned_bench_keeps_the_simulated_accuracy_under_a_brighter_laser(simulated, tested, tmp_path):
    table = Table(aligned=True, gain=1.4, black_level=0.02, lag=2)
    answers = photelm.predict(simulated, tested[0], bench=table.bench_file(tmp_path), **QUIET)
    assert np.mean(answers["prediction"] == tested[1]) == pytest.approx(simulated.metrics["accuracy"], abs=0.02)
    # Three frames are thrown away, and two are averaged.
    assert answers.attrs["latency"]["median"] == pytest.approx(5 * judge_bench.FRAME_TIME, abs=0.002)


@pytest.mark.parametrize(
    "faults, cause",
    [
        ({"seed": 2}, r"scores are off by .* turned by 2\.\d+ degrees.*photelm adapt"),
        ({"aligned": True, "defocus": 3e-4}, "camera is in place.*photelm adapt"),
        ({"aligned": True, "gain": 50.0}, "saturate"),
        ({"aligned": True, "defocus": 1e-2}, "No shift, rotation or flip.*photelm record"),
    ],
)
def test_a_bench_that_does_not_match_is_refused_with_its_cause(faults, cause, simulated, tested, tmp_path):
    out = tmp_path / "answers.csv"
    with pytest.raises(PhotelmError, match=cause):
        photelm.predict(simulated, tested[0][0], out, bench=Table(**faults).bench_file(tmp_path), **QUIET)
    assert not out.exists()


def test_drift_stops_a_prediction_and_the_same_call_resumes(simulated, tested, tmp_path):
    out, drifting = tmp_path / "answers.csv", Table(aligned=True, drift=30.0, drift_after=130)
    with pytest.raises(PhotelmError, match=r"has drifted.*shifted by.*needs another --out") as stop:
        photelm.predict(simulated, tested[0], out, bench=drifting.bench_file(tmp_path), **QUIET)
    kept = csv_rows(out)
    assert len(kept) == len(stop.value.answers) == 80
    assert np.mean(stop.value.answers["prediction"] == tested[1][:80]) > 0.9
    steady = Table(aligned=True).bench_file(tmp_path)
    with pytest.raises(PhotelmError, match="exists"):  # other samples do not go on from there
        photelm.predict(simulated, tested[0][::-1], out, bench=steady, **QUIET)
    answers = photelm.predict(simulated, tested[0], out, bench=steady, **QUIET)
    assert csv_rows(out)[:80] == kept and len(csv_rows(out)) == len(tested[1])
    assert "earlier, unfinished" in answers.attrs["notes"][-2]


def test_answers_are_on_disk_while_the_bench_still_works(simulated, tested, tmp_path):
    out, on_disk = tmp_path / "answers.csv", []

    def interrupt(stage, done, total):
        if done == 40:
            on_disk.extend(csv_rows(out))
            raise KeyboardInterrupt

    with pytest.raises(PhotelmError, match="first 40 of"):
        photelm.predict(simulated, tested[0], out, bench="virtual", progress=interrupt)
    assert len(on_disk) == 40


def test_an_adapted_model_works_on_its_bench_and_on_no_other(adapted, simulated, tested, tmp_path):
    found, bench = adapted
    assert found.n_fitted + len(found.test_rows) == 50
    assert set(found.test_rows) <= set(simulated.test_rows)
    assert found.scores["before"].value < 0.5 and found.placement.flip_columns
    loaded = photelm.Result.load(found.save(tmp_path / "adapted"))
    assert loaded.summary() == found.summary() and len(repr(loaded)) < 1500
    assert accuracy(tmp_path / "adapted", tested, bench) == pytest.approx(simulated.metrics["accuracy"], abs=0.03)
    with pytest.raises(PhotelmError, match="does not match"):
        accuracy(found, tested, Table(seed=3).bench_file(tmp_path))
    with pytest.raises(PhotelmError, match="--bench"):
        photelm.predict(found, np.zeros((3, 64, 64)), **QUIET)


def test_yesterdays_recording_moves_to_todays_bench(digits, tested, tmp_path):
    steady = {"seed": 5, "gamma": 1.0, "phase_scale": 1.0}
    yesterday = Table(**steady)
    bench = yesterday.bench_file(tmp_path)
    fitted = photelm.fit(photelm.record(digits, bench=bench, out=tmp_path / "rec", n_features=1024, **QUIET), **QUIET)
    was = fitted.metrics["accuracy"]
    assert accuracy(fitted, tested, bench) == pytest.approx(was, abs=0.02)
    moved = {"shift": tuple(np.add(yesterday.faults.shift, [2.4, -1.3])), "rotation": yesterday.faults.rotation + 1}
    today = Table(**steady, **moved).bench_file(tmp_path)
    with pytest.raises(PhotelmError, match="shifted by"):
        accuracy(fitted, tested, today)
    found = photelm.adapt(fitted, digits, bench=today, **QUIET)
    assert not found.is_retrained
    assert accuracy(found, tested, today) == pytest.approx(was, abs=0.035)
    again = photelm.record(tested[0][:30], bench=today, model=found, out=tmp_path / "new", **QUIET)
    assert np.mean(photelm.predict(found, again, **QUIET)["prediction"] == tested[1][:30]) > 0.85


def test_a_regression_adapts_to_a_camera_of_another_bit_depth(digits, tmp_path):
    data = digits[0][:150], digits[0][:150, 3].mean(axis=1) + 0.01 * np.arange(150) % 0.1
    simulated = photelm.run(data, n_features=256, task="regression", settings={"camera.bit_depth": 12}, **QUIET)
    bench, rows = Table(aligned=True, shift=(3, -2)).bench_file(tmp_path), simulated.test_rows
    with pytest.raises(PhotelmError, match=r"bit depth of 8.*photelm adapt"):
        photelm.predict(simulated, data[0], bench=bench, **QUIET)
    found = photelm.adapt(simulated, data, bench=bench, samples=40, **QUIET)
    answers = photelm.predict(found, data[0][rows], bench=bench, **QUIET)["prediction"]
    assert np.sqrt(np.mean((answers - data[1][rows]) ** 2)) == pytest.approx(simulated.metrics["rmse"], rel=0.35)


def test_adapt_refuses_what_it_cannot_do(digits, simulated, tmp_path):
    with pytest.raises(PhotelmError, match="--samples"):
        photelm.adapt(simulated, digits, bench="virtual", samples=3, **QUIET)
    with pytest.raises(PhotelmError, match="does not know: 10"):
        photelm.adapt(simulated, (digits[0], digits[1] + 1), bench="virtual", **QUIET)
    with pytest.raises(PhotelmError, match="too unlike"):
        photelm.adapt(simulated, digits, bench=Table(defocus=1e-2).bench_file(tmp_path), **QUIET)


def test_the_commands(digits, simulated, tmp_path, photelm):
    simulated.model.save(tmp_path / "model.npz")
    np.savez(tmp_path / "data.npz", X=digits[0][:100], y=digits[1][:100])
    np.save(tmp_path / "new.npy", digits[0][100:110])
    bench = Table(aligned=True, shift=(2, 1)).bench_file(tmp_path)
    for words in (
        ("adapt", tmp_path / "model.npz", tmp_path / "data.npz", "--samples", 20, "--out", tmp_path / "today"),
        ("predict", tmp_path / "today", tmp_path / "new.npy", "--out", tmp_path / "answers.csv"),
    ):
        done = photelm(*words, "--bench", bench)
    assert "Latency" in done.out
    assert [int(row["prediction"]) for row in csv_rows(tmp_path / "answers.csv")] == digits[1][100:110].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_regression_as_precise_as_the_noise_is_refused_only_after_a_change(tmp_path, seed):
    x = np.random.default_rng(seed).random((600, 2))
    data = x, np.column_stack([x.sum(axis=1), 100 * x[:, 0]])
    simulated = photelm.run(data, BENCH_RIG, n_features=64)
    adapted = photelm.adapt(simulated, data, bench="virtual")
    fitted = photelm.fit(photelm.record(data, BENCH_RIG, n_features=64, bench="virtual", out=tmp_path))
    for model, gamma in ((simulated, 1.005), (adapted, 1.005), (fitted, 1.02)):
        answers = photelm.predict(model, x[:400], bench="virtual")
        assert 0.3 < np.std(answers.iloc[:, 1] - data[1][:400, 1]) < 1.5
        with pytest.raises(PhotelmError, match="scores are off"):
            photelm.predict(model, x[:1], bench=BenchFile.model_validate({"virtual": {"gamma": gamma}}))
