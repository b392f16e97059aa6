"""A forecaster whose reservoir only remembers its input is an autoregression, whose forecasts have a closed form."""

from dataclasses import replace

import numpy as np
import pytest

from photelm import PhotelmError
from photelm.model.forecaster import Forecaster
from photelm.model.series_view import View
from photelm.readout import Readout


class LatestInput:
    def run(self, inputs, knobs, start=0, memory=None):
        states = inputs[None] if inputs.ndim == 2 else inputs.swapaxes(0, 1)  # a free run has one input for each start
        return states, states[:, -1]

    def memory_after(self, inputs, states):
        return states[-1]


def forecaster(kind, factor):
    """It answers `factor` times what it is shown, which lies between -1 and 1."""
    readout = Readout(np.array([[2.0 * factor]]), np.array([-factor]), "none", penalty=1.0)
    view = View(kind, slope=np.eye(1), offset=np.zeros(1), floor=np.ones(1))
    return Forecaster(LatestInput(), {}, np.array([-1.0]), np.array([1.0]), readout, readout, view)


STEPS = np.arange(30.0)[:, None]


@pytest.mark.parametrize(
    ("kind", "factor", "series"),
    [("level", 0.9, 0.9**STEPS), ("change", 1.0, 50 + 0.5 * STEPS), ("growth", 1.0, 3 * 1.1**STEPS)],
)
def test_each_view_continues_the_series_that_it_suits(kind, factor, series):
    model = forecaster(kind, factor)
    assert model.predict(series[:20])[1:] == pytest.approx(series[2:21], rel=1e-4)
    runs = model.free_runs(series[:20], starts=[5, 20], steps=10)
    assert runs == pytest.approx(np.array([series[5:15], series[20:30]]), rel=1e-4)


def test_a_level_beyond_the_range_and_an_idle_reservoir_leave_the_forecast_to_persistence():
    model, series = forecaster("level", 0.5), np.array([[0.4], [3.0], [0.4]])
    assert model.predict(series)[:, 0] == pytest.approx([0.2, 3.0, 0.2], rel=1e-5)
    assert np.array_equal(replace(model, is_idle=True).predict(series), series)
    assert np.array_equal(model.run_free(series[:2], 2), [[3.0], [3.0]])


def test_a_change_is_held_within_its_reach():
    model = replace(forecaster("change", 1.0), reach=np.array([[-0.1], [0.1]]))
    assert model.predict(np.array([[0.0], [0.8]]))[1] == pytest.approx(0.9)


def test_other_channels_and_a_free_run_without_inputs_are_refused():
    with pytest.raises(PhotelmError, match=r"\(steps, 1\)"):
        forecaster("level", 1.0).predict(np.zeros((5, 2)))
    with pytest.raises(PhotelmError, match="cannot run free"):
        replace(forecaster("level", 1.0), next_step=None).run_free(np.zeros((5, 1)), 3)
