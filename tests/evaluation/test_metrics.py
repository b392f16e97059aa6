import numpy as np
import pytest
from scipy.stats import binomtest

from photelm.evaluation.metrics import score_labels, score_values


@pytest.mark.parametrize("right", [0, 37, 50])
def test_the_accuracy_interval_is_wilsons(right):
    interval = score_labels(np.zeros(50), np.arange(50) >= right).intervals["accuracy"]
    assert interval == pytest.approx(binomtest(right, 50).proportion_ci(method="wilson"), abs=1e-6)


@pytest.mark.parametrize("count", [800, 20_000])
def test_the_rmse_interval_has_the_width_of_gaussian_errors(count):
    score = score_values(np.zeros(count), np.random.default_rng(0).normal(0, 2, count), np.array(10.0))
    assert np.ptp(score.intervals["rmse"]) == pytest.approx(2 * 1.96 * 2 / np.sqrt(2 * count), rel=0.15)
    assert score.values["nrmse"] == pytest.approx(score.values["rmse"] / 10)
