"""Result folders that the first release wrote, from made-up data. Never write them again.

Only the sweep has kept its page and pictures. results-answers.npz holds what that release's models answered.
"""

import html
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from photelm import Model, Result, Rig, Sound
from photelm.model.forecaster import Forecaster

RESULTS = Path(__file__).parent / "stored/format-1/results"
THEN = dict(np.load(RESULTS.with_name("results-answers.npz")))
ROWS = np.arange(60)
TABLE = pd.DataFrame({"size": ROWS % 20, "color": np.array(["red", "blue", "gray"])[ROWS // 20]})
# For each kind: some of its metrics, and one of its tables with the number of rows.
KINDS = {
    "run-table": ({"accuracy": 11 / 12}, "test-predictions", 12),
    "run-images": ({"accuracy": 1}, "test-predictions", 6),
    "run-sounds": ({"accuracy": 1}, "figures/penalty", 32),
    "fit": ({"accuracy": 11 / 12}, "test-predictions", 12),
    "design": ({"accuracy": 11 / 12}, "test-predictions", 12),
    "sweep": ({}, "points", 3),
    "link": ({"photons_per_symbol": 8013918}, "levels", 2),
    "forecast": ({"nrmse": 0.3297399}, "future", 10),
    "drift": ({}, "states", 3),
    "diagnose": ({"effective_rank": 5.304961}, "figures/spectrum", 32),
    "check": ({}, "findings", 11),
    "calibrate-phase": ({}, "figures/phase", 128),
    "calibrate-twin": ({"correlation": 0.9998755}, "figures/twin", 64),
}


def contents(folder):
    files = [path for path in folder.rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_opens_shows_itself_and_is_saved_whole(kind, tmp_path):
    metrics, table, n_rows = KINDS[kind]
    folder = shutil.copytree(RESULTS / kind, tmp_path / kind)
    os.utime(folder / "result.json", (1e9, 1e9))  # copying and unpacking leave the files' times in any order
    result = Result.load(folder)
    assert result.summary() == json.loads((folder / "result.json").read_bytes())
    assert {name: result.metrics[name] for name in metrics} == pytest.approx(metrics)
    assert len(result.tables[table]) == n_rows
    assert {path.stem for path in folder.rglob("*.csv")} <= {Path(name).name for name in result.tables}
    assert table in repr(result) and len(repr(result)) < 1500
    if kind == "sweep":
        assert (folder / "report.html").read_text(encoding="utf-8") in html.unescape(result._repr_html_())
    else:
        assert table in result._repr_html_()

    (folder / "my-data.csv").write_text("private")
    copy = result.save(tmp_path / "copy")
    assert contents(copy) == contents(RESULTS / kind)
    assert Result.load(copy).summary() == result.summary()


@pytest.mark.parametrize("labels", [["007", "NA"], ["1.10", "1.1"], [3, 12]])
def test_stored_labels_keep_their_spelling(labels, tmp_path):
    shutil.copy(RESULTS / "fit/result.json", tmp_path)
    written = pd.DataFrame({"sample": [0, 1], "truth": labels, "prediction": labels[::-1]})
    written.to_csv(tmp_path / "test-predictions.csv", index=False)
    assert Result.load(tmp_path).tables["test-predictions"].to_dict() == written.to_dict()


@pytest.mark.parametrize(
    ("kind", "samples"),
    [
        ("run-table", TABLE),
        ("design", TABLE),
        ("run-images", THEN["images"]),
        ("run-sounds", [Sound(wave, 8000) for wave in THEN["waves"]]),
        ("link", THEN["fields"]),
        ("fit", THEN["counts"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stored_model_answers_as_it_did(kind, samples):
    model = Result.load(RESULTS / kind).model
    # Rounding may move a pixel by one count.
    np.testing.assert_allclose(model.predict_proba(samples), THEN[kind], atol=2e-3)
    assert np.array_equal(Model.load(RESULTS / kind).predict(samples), model.readout.classes[THEN[kind].argmax(axis=1)])


def test_a_stored_forecaster_answers_as_it_did():
    forecaster = Forecaster.load(RESULTS / "forecast")
    np.testing.assert_allclose(forecaster.predict(THEN["series"]), THEN["forecast"], atol=2e-3)
    np.testing.assert_allclose(forecaster.run_free(THEN["series"], 5), THEN["free-run"], atol=2e-3)


@pytest.mark.parametrize("name", ["run-table/rig.toml", "fit/rig.toml", "calibrate-twin/twin.toml"])
def test_a_stored_rig_opens(name):
    assert Rig.load(RESULTS / name).slm.active_area == (32, 32)
