from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError, PhotonicForecaster, Rig
from photelm.data.series import load_series
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import EchoReservoir, LoopReservoir
from photelm.rig import Realization
from photelm.rig.fast_loop import fast_loop

from support import csv_rows, patterns, relative_error, result_in, simulator

LOOP = Rig.load("fast-loop").with_settings({"fiber.core_diameter": "25 um", "fiber.launch_focal_length": "5 mm"})
NOISE = np.random.default_rng(0).random((120, 1))
TIME = np.arange(500)


def test_a_steady_input_fills_the_fast_loop_to_the_coherent_loops_state():
    rig = LOOP.with_settings({"fiber.split": 0.5, "slm.unmodulated": 0})
    fast, shown = (
        fast_loop(Realization.draw(rig, 0), np.arange(4).reshape(2, 2), 0),
        np.round(patterns(3, (2, 2)) * 128) / 128,
    )
    steady = np.repeat(np.exp(1j * np.pi * shown).reshape(3, 1, 4), fast.cells[0], axis=1)
    assert relative_error(fast.power(steady), simulator(rig, (2, 2)).power(shown)) < 0.03


@pytest.mark.parametrize(
    ("kind", "rig", "knobs"),
    [
        (EchoReservoir, Rig.load("echo"), {"leak": 1, "input_gain": 0.5, "feedback_gain": 0.7}),
        (LoopReservoir, LOOP, {"depth": 2, "spread": 0.5}),
    ],
    ids=["echo", "loop"],
)
def test_reservoirs_are_causal_remember_and_forget(kind, rig, knobs):
    reservoir, changed = kind.build(rig, 1, 0), NOISE.copy()
    changed[40] = 1 - np.round(changed[40])
    (first,), (second,) = (reservoir.run(inputs, [knobs])[0] for inputs in (NOISE, changed))
    echo = np.linalg.norm(first - second, axis=1) / np.linalg.norm(first - first.mean(axis=0), axis=1).mean()
    assert not echo[:40].any() and echo[42] > 0.1 > echo[-1]
    start, memory = reservoir.run(NOISE[:70], [knobs])
    assert relative_error(np.hstack([start, reservoir.run(NOISE[70:], [knobs], 70, memory)[0]])[0], first) < 0.01


def test_mackey_glass_has_its_known_range_and_period():
    x = load_series("mackey-glass").values[:, 0]
    assert (x.min(), x.max(), x.mean()) == pytest.approx((0.417, 1.319, 0.93), abs=0.01)
    assert len(x) / np.abs(np.fft.rfft(x - x.mean())).argmax() == pytest.approx(50, abs=2)


def test_the_estimator_learns_a_product_of_past_inputs():
    u = np.random.default_rng(0).uniform(-1, 1, 900)
    y = np.roll(u, 1) * np.roll(u, 2)
    model = PhotonicForecaster(
        "loop", horizon=0, washout=50, rig=LOOP, settings={"fiber.split": 0.6}, n_features=256
    ).fit(u[:600], y[:600])
    assert model.score(u[600:], y[600:]) > 0.9
    with pytest.raises(PhotelmError, match="cannot run free"):
        model.forecast(u, 5)


def test_a_users_table_newest_first(photelm):
    waves = {"a": np.sin(TIME / 4), "b": np.cos(TIME / 7) ** 3}
    pd.DataFrame({"date": pd.date_range("2020-01-01", periods=500), **waves})[::-1].to_csv(
        "s.csv", index=False, sep=";"
    )
    photelm("forecast", "s.csv", "--reservoir", "echo", "--features", 256, "--washout", 30, "--steps", 10, "--out", "f")
    result = result_in("f")
    assert result["metrics"]["nrmse"] < 0.2 * result["baselines"]["persistence"]["nrmse"]
    future = np.array([float(row["a"]) for row in csv_rows("f/future.csv")])
    assert future == pytest.approx(np.sin((500 + np.arange(10)) / 4), abs=0.15)
    again = Forecaster.load("f").run_free(np.column_stack(list(waves.values())), 10)
    assert again[:, 0] == pytest.approx(future, abs=0.02)
    Path("s.csv").write_text("x\n1\n\n3\n")
    assert "line 3" in photelm("forecast", "s.csv", fails=True).err
