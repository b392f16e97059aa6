import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from photelm import Rig, studies
from photelm.data import Dataset, load_dataset
from photelm.simulation import Simulator
from photelm.studies.papers.claims import judge
from photelm.studies.results.written_files import RECORD
from photelm.studies.sweep import outcomes as ledger
from photelm.studies.sweep.points import Problem
from photelm.studies.sweep.study import sweep, sweep_points

from support import csv_rows, result_in

DIGITS = load_dataset("digits")
RIG = Rig.load("free-space").with_settings({"camera.pixels": [16, 16]})
GRID = {"to-camera.distance": [f"{mm} mm" for mm in range(51, 59)], "camera.saturation": [0.01, 0.5]}
COMMAND = ("sweep", "digits", "--set", "camera.pixels=[16,16]", "--samples", 600)


def test_a_point_scores_as_a_run_does_and_an_exposure_costs_no_propagation(monkeypatch):
    propagated, power = [], Simulator.power
    monkeypatch.setattr(Simulator, "power", lambda self, shown: propagated.append(len(shown)) or power(self, shown))
    outcomes = sweep([DIGITS], RIG, {"camera.saturation": [0.01, 0.3, 0.9], "features": [64, 256]})
    assert sum(propagated) == 1797 + 8  # and eight for the light budget
    alone = studies.run(DIGITS, RIG.with_settings({"camera.saturation": 0.3}).with_features(64))
    ((_, outcome),) = outcomes.where(**{"camera.saturation": 0.3, "features": 64}).pairs
    assert (outcome["test"], outcome["chosen_penalty"]) == pytest.approx(
        (alone.score.value, alone.model.readout.penalty)
    )


def test_a_failed_point_is_recorded_and_the_rest_are_kept(photelm):
    out = photelm(*COMMAND, "--vary", "iris.diameter=1 um,2 mm,5", "--repeats", 2, "--out", "s").out
    assert "4 of 8 points failed" in out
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

    Path("s", RECORD).unlink()  # as format 1 left it
    again = (*COMMAND, "--vary", "iris.diameter=1 um,2 mm,5", "--repeats", 2, "--out", "s")
    assert "--overwrite" in photelm(*again, "--scaling", "none", fails=True).err
    photelm(*again)
    assert "Did you mean" in photelm(*COMMAND, "--vary", "iris.diamter=1 mm", fails=True).err


def test_a_damaged_point_is_computed_again(tmp_path):
    def scores():
        return sweep([DIGITS], RIG, {"features": [4, 9, 16, 25]}, tmp_path, samples=100).values()

    expected = scores()
    damages = [b"", b'{"format": 1, "te', b"\xff\x00\xfe", b"[]", b'{"format": 1}', b'{"format": 1, "test": null}']
    for path, damage in zip(tmp_path.glob("*.json"), damages, strict=True):
        path.write_bytes(damage)
    assert scores() == expected


@pytest.mark.parametrize("shape", [(32, 32), (32, 32, 3)])
def test_each_varied_rig_gets_the_cells_that_it_can_show(shape):
    images = Dataset("images", np.random.default_rng(0).random((40, *shape)), np.arange(40) % 2)
    points = sweep_points([images], RIG, {"rig": ["convolution", "free-space"]})
    alone = [Problem.of(images, cells=Rig.load(name).slm.most_cells) for name in ("convolution", "free-space")]
    cells = [point.problem.inputs.encoding.cells for point in points]
    assert cells[:2] == [problem.inputs.encoding.cells for problem in alone]
    assert cells[0] != cells[1] == cells[2] == cells[3]
    small = RIG.with_settings({"slm.active_area": [64, 64]})
    assert not sweep([images], small, {"slm.macropixel": [4, 8]}).failures


def test_a_killed_sweep_resumes(photelm, monkeypatch):
    command = [*map(str, COMMAND), "--vary", "to-camera.distance=" + ",".join(GRID["to-camera.distance"]), "--out", "s"]
    with subprocess.Popen([sys.executable, "-m", "photelm", *command]) as process:
        while len(list(Path("s/points").glob("[!.]*.json"))) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    done, scored, score = len(list(Path("s/points").glob("[!.]*.json"))), [], ledger.score_together
    monkeypatch.setattr(ledger, "score_together", lambda job: scored.extend(job) or score(job))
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
    assert "another rig" in photelm("drift", "digits", "--vary", "fiber.na=0.1,0.12", *bench[:4], fails=True).err


@pytest.mark.parametrize(
    ("gain", "spread", "claimed", "word"),
    [(2, 0.1, True, "agrees"), (2, 0.1, False, "disagrees"), (0, 0.1, True, "disagrees"), (1, 2, True, "inconclusive")],
)
def test_the_rule_for_claims(gain, spread, claimed, word):
    scores = 0.9 + spread / 100 * np.array([-1, 0, 1])
    assert judge("", scores + gain / 100, scores, claimed).word == word
