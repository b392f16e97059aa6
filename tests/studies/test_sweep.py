import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from photelm import PhotelmError, Result, Rig, drift, run
from photelm.data import Dataset, load_dataset
from photelm.report.page import Page, Table
from photelm.simulation import Optics
from photelm.studies.papers.claims import judge
from photelm.studies.results.written_files import RECORD
from photelm.studies.sweep import scoring, sweep

from support import csv_rows, result_in

DIGITS = load_dataset("digits")
RIG = Rig.load("free-space").with_settings({"camera.pixels": [16, 16]})
GRID = {"to-camera.distance": [f"{mm} mm" for mm in range(51, 59)], "camera.saturation": [0.01, 0.5]}
COMMAND = ("sweep", "digits", "--set", "camera.pixels=[16,16]", "--samples", 600)
SMALL_RELAY = """
for_color = ["slm.color=tiles", "slm.active_area=[64, 192]", "fan-out.tiles=3", "camera.pixels=[68, 324]"]
slm = { active_area = [64, 64], macropixel = 2 }
elements = [{ kind = "fan-out", copies = [2, 2], size = 3 }]
camera = { pixels = [68, 68], layout = "copies", binning = 8, features = 16, shortcut = true }
"""


def assert_loads_alike(folder, result):
    loaded = Result.load(folder)
    assert loaded.summary()["metrics"] == result.metrics == result_in(folder)["metrics"] != {}
    assert all(table.equals(result.tables[name]) for name, table in loaded.tables.items())
    assert list(loaded.figures) == list(result.figures) and len(repr(loaded)) < 1500


def test_a_point_scores_as_a_run_does_and_an_exposure_costs_no_propagation(monkeypatch):
    alone = run(DIGITS, RIG, settings={"camera.saturation": 0.3}, n_features=64)
    propagated, power = [], Optics.__call__
    monkeypatch.setattr(
        Optics, "__call__", lambda self, shown, *more: propagated.append(len(shown)) or power(self, shown)
    )
    result = sweep([DIGITS], RIG, {"camera.saturation": [0.01, 0.3, 0.9], "features": [64, 256]})
    assert 1797 <= sum(propagated) < 2 * 1797  # six points, and a few frames to set each exposure
    (point,) = result.where(**{"camera.saturation": 0.3, "features": 64}).points
    expected = (alone.score.value, alone.model.readout.penalty)
    assert (point.score.test, point.score.chosen_penalty) == pytest.approx(expected)


def test_numbers_lie_where_their_values_put_them_and_the_headline_names_the_best():
    grid = {"to-camera.distance": ["60 mm", "5 cm", "90 mm"], "penalty": [0.1, 10, 1000], "scaling": ["sqrt", "none"]}
    result = sweep(DIGITS, RIG, grid, samples=100, n_features=16)
    distance, penalty, scaling = (figure.axes[0] for figure in result.figures.values())
    assert distance.lines[0].get_xdata().tolist() == pytest.approx([50, 60, 90])
    assert (distance.get_xscale(), distance.get_xlabel()) == ("linear", "to-camera.distance (mm)")
    assert (penalty.get_xscale(), penalty.lines[0].get_xdata().tolist()) == ("log", [0.1, 10, 1000])
    assert [label.get_text() for label in scaling.get_xticklabels()] == ["sqrt", "none"]
    assert f"scaling={result.best['digits']['scaling']} for digits." in result.page().headline


def test_a_headline_that_ends_in_a_colon_stands_right_above_its_table():
    page = Page("Title", "Scores by state:", [Table("First", [["a"]]), Table("Second", [["b"]])], lead=["Simulated."])
    assert re.search(r"Scores by state:</p>\s*<div class=\"wide\"><table>", page.html())
    assert str(page).splitlines() == ["Scores by state:", "  a", "Second:", "  b"]


def test_a_rigs_own_arrays_are_used_and_are_not_mistaken_for_the_drawn_ones(tmp_path):
    def loss(rig):
        result = sweep(DIGITS, rig, {"features": [16]}, samples=200, checkpoint=tmp_path)
        return result.where(model="optical").values("validation_loss")

    drawn = [loss(RIG.built(seed).without_arrays("camera")) for seed in (0, 1)]
    assert loss(RIG) == pytest.approx(drawn[0]) and drawn[0] != pytest.approx(drawn[1])


def test_uneven_classes_are_shown_as_percentages():
    x = np.random.default_rng(0).normal(size=(200, 3))
    result = sweep(x, RIG, {"features": [16]}, target=np.where(x[:, 0] > 1, "rare", "usual"), repeats=2)
    mean, deviation = result.where(model="optical").mean_and_deviation()
    assert result.metrics == {"balanced_accuracy": mean}
    assert f"{mean:.2%} ± {100 * deviation:.2f}" in repr(result)
    assert result.figures["field-1"].axes[0].get_ylabel() == "Test balanced accuracy (%)"


def test_a_users_file_in_the_way_is_noticed_before_any_point(tmp_path):
    (tmp_path / "points.csv").write_text("mine")
    with pytest.raises(PhotelmError, match="in the way"):
        sweep(DIGITS, RIG, {"features": [4]}, checkpoint=tmp_path, overwrite=True)
    assert not (tmp_path / "points").exists()


def test_a_failed_point_is_recorded_and_the_rest_are_kept(photelm):
    out = photelm(*COMMAND, "--vary", "iris.diameter=1 um,2 mm,5", "--repeats", 2, "--out", "s").out
    assert "4 of 6 points failed" in out
    assert [bool(row["test"]) for row in csv_rows("s/points.csv")] == [
        False,
        False,
        True,
        True,
        False,
        False,
        True,
        True,
    ]
    assert result_in("s")["best"] == {"digits": {"iris.diameter": "2 mm"}}
    assert "--overwrite" in photelm(*COMMAND, "--vary", "iris.diameter=1 mm", "--out", "s", fails=True).err
    assert "Cos and sin baseline" in out
    grid = {"iris.diameter": ["1 um", "2 mm", 5]}
    resumed = sweep("digits", RIG, grid, samples=600, repeats=2, checkpoint="s")
    assert_loads_alike("s", resumed)

    for name in (RECORD, "result.npz", "methods.md", "references.bib", "tables.tex"):  # as format 1 left it
        Path("s", name).unlink()
    again = (*COMMAND, "--vary", "iris.diameter=1 um,2 mm,5", "--repeats", 2, "--out", "s")
    assert "--overwrite" in photelm(*again, "--scaling", "none", fails=True).err
    photelm(*again)
    assert "Did you mean" in photelm(*COMMAND, "--vary", "iris.diamter=1 mm", fails=True).err


def test_a_damaged_point_is_computed_again(tmp_path):
    def scores():
        return sweep([DIGITS], RIG, {"features": [4, 9, 16, 25]}, checkpoint=tmp_path, samples=100).values()

    expected = scores()
    damages = [b"", b'{"format": 1, "te', b"\xff\x00\xfe", b"[]", b'{"format": 1}', b'{"format": 1, "test": null}']
    for path, damage in zip(tmp_path.glob("points/*.json"), damages, strict=True):
        path.write_bytes(damage)
    assert scores() == expected


@pytest.mark.parametrize("shape", [(32, 32), (32, 32, 3)])
def test_each_varied_rig_gets_the_cells_that_it_can_show(shape, tmp_path):
    images = Dataset("images", np.random.default_rng(0).random((40, *shape)), np.arange(40) % 2)
    # In color, the preset `convolution` has a camera of 2.6 million pixels. This rig is like it, but small.
    relay = tmp_path / "relay.toml"
    relay.write_text(SMALL_RELAY)
    together = sweep([images], RIG, {"rig": [str(relay), "free-space"]}, n_features=16)
    for name in (str(relay), "free-space"):
        alone = sweep(images, name, {"features": [16]})
        losses = together.where(rig=name).values("validation_loss")
        assert losses == pytest.approx(alone.where(model="optical").values("validation_loss"))
    assert together.where(model="linear").values("n_features") == alone.where(model="linear").values("n_features")
    small = RIG.with_settings({"slm.active_area": [64, 64]})
    assert not sweep([images], small, {"slm.macropixel": [4, 8]}).failures


def test_a_killed_sweep_resumes(photelm, monkeypatch):
    command = [*map(str, COMMAND), "--vary", "to-camera.distance=" + ",".join(GRID["to-camera.distance"]), "--out", "s"]
    with subprocess.Popen([sys.executable, "-m", "photelm", *command]) as process:
        while len(list(Path("s/points").glob("[!.]*.json"))) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    done, scored, score = len(list(Path("s/points").glob("[!.]*.json"))), [], scoring.score_together
    monkeypatch.setattr(scoring, "score_together", lambda job, _: scored.extend(job) or score(job))
    photelm(*command)
    assert 0 < len(scored) == 10 - done
    assert all(row["test"] for row in csv_rows("s/points.csv"))


def test_dask_gives_the_same_numbers_though_a_worker_dies():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options, scheduler_kwargs={"dashboard": False}) as cluster, Client(cluster) as client:
        victims = [next(iter(client.run(os.getpid).values()))]

        def kill_one(stage, done, total):
            if done and victims:
                os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

        remote = sweep([DIGITS], RIG, GRID, scheduler=cluster.scheduler_address, progress=kill_one)
    local = sweep([DIGITS], RIG, GRID)
    assert not victims and not remote.failures
    assert remote.values() == local.values()
    assert remote.values("validation_loss") == pytest.approx(local.values("validation_loss"), rel=1e-4)


def test_drift_spoils_a_readout_and_training_over_states_repairs_it(photelm):
    bench = ("--rig", "fiber-25um", "--features", 256, "--out", "d")
    photelm("drift", "digits", "--vary", "fiber.warming=0,0.1,20", "--train", "0,20", *bench)
    first, near, far = result_in("d")["states"]
    assert near["correlation"] > 0.99 > 0.7 > far["correlation"]
    assert far["one_state"]["accuracy"] + 0.2 < min(first["one_state"]["accuracy"], far["several_states"]["accuracy"])
    options = {"rig": "fiber-25um", "n_features": 256}
    assert_loads_alike("d", drift(DIGITS, vary={"fiber.warming": np.array([0, 0.1, 20])}, train=[0, 20], **options))
    with pytest.raises(PhotelmError, match="another rig"):
        drift(DIGITS, vary="fiber.na=0.1,0.12", **options)


@pytest.mark.parametrize(
    ("gain", "spread", "claimed", "word"),
    [(2, 0.1, True, "agrees"), (2, 0.1, False, "disagrees"), (0, 0.1, True, "disagrees"), (1, 2, True, "inconclusive")],
)
def test_the_rule_for_claims(gain, spread, claimed, word):
    scores = 0.9 + spread / 100 * np.array([-1, 0, 1])
    assert judge("", scores + gain / 100, scores, claimed).word == word
