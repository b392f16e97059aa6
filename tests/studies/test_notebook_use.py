"""Small things that a user meets in a notebook."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import photelm
from photelm.data.series import load_series
from photelm.lab import BenchFile


@pytest.fixture(scope="module")
def digits():
    data = load_digits()
    return data.images[:150], data.target[:150]


@pytest.fixture(scope="module")
def result(digits):
    return photelm.run(digits, n_features=16)


def test_an_unknown_figure_names_the_right_one(result):
    assert "confusion" in result.figures
    assert result.figures.get("confussion") is None
    with pytest.raises(KeyError, match="confusion"):
        result.figures["confussion"]


def test_a_result_loads_from_its_json_file(digits, tmp_path):
    fitted = photelm.fit(digits)
    assert photelm.Result.load(fitted.save(tmp_path / "out") / "result.json").metrics == fitted.metrics


def test_data_from_memory_is_diagnosed_when_given_again(result, digits):
    assert photelm.diagnose(result, data=digits).metrics


def test_a_lag_of_one_frame_is_singular():
    text = repr(photelm.check(bench=BenchFile.model_validate({"virtual": {"lag": 1}}), n_features=16))
    assert "1 frame" in text
    assert "1 frames" not in text


@pytest.mark.parametrize(
    ("form", "step"), [("%Y%m", "MS"), ("%y%m%d", "D"), ("%Y%m%d", "D"), ("%Y%m%d%H", "h"), ("%Y%m%d%H%M%S", "min")]
)
@pytest.mark.parametrize("has_gap", [False, True])
def test_dates_written_as_numbers_are_uneven_only_with_a_gap(form, step, has_gap):
    dates = pd.date_range("2020-10-26", periods=100, freq=step)
    if has_gap:
        dates = dates.delete([40, 41])
    table = pd.DataFrame({"date": np.array(dates.strftime(form), np.int64), "flow": np.sin(np.arange(len(dates)))})
    assert ("uneven" in " ".join(load_series(table).notes)) == has_gap
