"""The reservoir without feedback, in simulation and on a bench."""

import numpy as np
import pytest

from photelm import PhotelmError, Result, forecast
from photelm.model.forecaster import Forecaster
from photelm.studies.forecast.on_bench import on_bench

from support import BENCH_RIG


def henon(steps):
    values = [0.1, 0.1]
    for _ in range(steps + 48):
        values.append(1 - 1.4 * values[-1] ** 2 + 0.3 * values[-2])
    return np.array(values[50:])


@pytest.mark.parametrize("rig", ["delay", "fiber-25um"])
def test_any_rig_makes_the_products_that_a_linear_forecast_lacks(rig):
    result = forecast(henon(500), reservoir="delay", rig=rig, n_features=256, view="level", steps=0)
    assert result.methods["delay"].score.value < 0.15 < 0.7 < result.methods["linear"].score.value


def test_it_runs_on_a_bench_and_its_forecaster_holds_only_there(tmp_path):
    series = henon(400)
    result = forecast(series, bench="virtual", rig=BENCH_RIG, view="level", steps=5, keep_samples=True)
    assert result.chosen == "delay" and result.methods["delay"].score.value < 0.2
    assert "from the virtual bench" in str(result.page())
    result.save(tmp_path / "out")
    assert Result.load(tmp_path / "out").headline == result.headline
    saved = Forecaster.load(tmp_path / "out")
    with pytest.raises(PhotelmError, match="trained on a bench"):
        saved.predict(series[:50, None])
    with on_bench(saved, "virtual"):
        predicted = saved.predict(series[:80, None])
    assert np.std(predicted[30:-1, 0] - series[31:80]) < 0.2 * series.std()


def test_only_it_runs_on_a_bench():
    with pytest.raises(PhotelmError, match="only the reservoir delay"):
        forecast(henon(100), reservoir="echo", bench="virtual")
