import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import blobs
from support import csv_rows as rows

QUICK = ("--features", 64)


def test_digits_from_run_to_predict(photelm):
    summary = photelm("run", "digits", "--features", 1024, "--repeats", 2, "--random-features", "--out", "r").out
    result = json.loads(Path("r/result.json").read_text())
    assert (result["format"], result["n_train"] + result["n_test"], result["n_features"]) == (1, 1797, 1024)
    low, high = result["confidence_intervals"]["accuracy"]
    assert 0.96 < result["baselines"]["linear"]["accuracy"] < result["metrics"]["accuracy"]
    assert low < result["metrics"]["accuracy"] <= high
    assert result["baselines"]["random_features"]["accuracy"] > 0.95
    assert result["repeats"]["seeds"] == [0, 1]
    assert f"{result['metrics']['accuracy']:.2%}" in summary
    for figure in ("rig", "examples", "confusion", "penalty", "weights", "light"):
        assert Path(f"r/figures/{figure}.svg").exists() and rows(f"r/figures/{figure}.csv")

    photelm("predict", "r", "digits", "--out", "p.csv")
    pairs = zip(rows("p.csv"), rows("r/test-predictions.csv"), strict=True)
    assert np.mean([new["prediction"] == old["truth"] for new, old in pairs]) > 0.96
    assert "--overwrite" in photelm("predict", "r", "digits", "--out", "p.csv", fails=True).err


def test_regression_with_a_test_file_and_a_printed_rig(photelm):
    x = np.random.default_rng(0).uniform(size=(300, 2))
    y = np.column_stack([x[:, 0] * x[:, 1], x[:, 0]])
    np.savez("train.npz", X=x[:200], y=y[:200])
    np.savez("test.npz", X=x[200:], y=y[200:])
    Path("mine.toml").write_text(photelm("rig", "free-space", "--set", "camera.bit_depth=12").out)
    photelm("run", "train.npz", "--test", "test.npz", "--rig", "mine.toml", *QUICK)
    result = json.loads(Path("results/train-mine/result.json").read_text())
    assert (result["n_train"], result["n_test"], result["rig"]["camera"]["bit_depth"]) == (200, 100, 12)
    assert result["metrics"]["rmse"] < result["baselines"]["linear"]["rmse"] / 3


def test_test_samples_teach_the_model_nothing(photelm):
    x, y = blobs()
    np.savez("train.npz", X=x, y=y)
    for name, scale in (("a", 1), ("b", 50)):
        np.savez("test.npz", X=scale * (x[:20] + x[20:40]) / 2, y=(scale * y[:20]) % 3)
        photelm("run", "train.npz", "--test", "test.npz", "--out", name, *QUICK)
    first, second = np.load("a/model.npz"), np.load("b/model.npz")
    assert all(np.array_equal(first[key], second[key]) for key in first)


def test_labels_stay_text(photelm):
    x, y = blobs()
    name = "d.npz" if os.name == "nt" else "<b>d.npz"  # Windows allows no < in a name
    np.savez(name, X=x, y=np.array(["<script>alert(1)</script>", "=1+1", "$\\bad{$"])[y])
    photelm("run", name, "--out", "r", *QUICK)
    page = Path("r/report.html").read_text(encoding="utf-8")
    assert "<script" not in page + Path("r/figures/confusion.svg").read_text(encoding="utf-8")
    assert "<b>" not in page and 'src="http' not in page
    assert "'=1+1" in {row["truth"] for row in rows("r/test-predictions.csv")}


X, Y = blobs()


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"X": np.where(np.arange(120)[:, None] == 7, np.nan, X), "y": Y}, (), "first at index 7"),
        ({"X": X, "y": Y[:-1]}, (), "120 samples"),
        ({"X": X, "y": 0 * Y}, (), "one class"),
        ({"X": X}, (), "no y or labels"),
        ({"X": X, "y": Y.astype(object)}, (), "unsafe"),
        ({"X": X, "y": Y}, ("--rig", "fibre"), "Did you mean 'fiber'"),
        ({"X": X, "y": Y}, ("--set", "iris.diameter=1 um"), "camera is dark"),
        ({"X": X, "y": Y}, ("--set", "camera.exposure=10 s"), "saturated"),
        ({"X": X, "y": Y}, ("--penalty", "-1"), "penalty"),
    ],
)
def test_bad_input_gets_one_message(photelm, arrays, options, message):
    np.savez("d.npz", **arrays)
    error = photelm("run", "d.npz", *options, *QUICK, fails=True).err
    assert message in error and error.count("\n") == 1


def test_help_imports_nothing_heavy():
    code = "import sys, photelm.cli; print(sorted({'sklearn', 'matplotlib', 'numpy', 'pint'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
