import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp
from sklearn.linear_model import Ridge

from photelm import PhotelmError, PhotonicForecaster, Result, Rig, forecast
from photelm.data.series import load_series
from photelm.model.digital_reservoir import DigitalReservoir
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import DelayReservoir, EchoReservoir, LoopReservoir
from photelm.simulation.fast_loop import fast_loop
from photelm.training.forecasting import train_forecaster
from photelm.training.in_time import train_in_time
from photelm.training.tuning import choose_view, is_clear_gain

from support import csv_rows, data_path, patterns, relative_error, result_in, simulator

LOOP = Rig.load("fast-loop").with_settings({"fiber.core_diameter": "25 um", "fiber.launch_focal_length": "5 mm"})
NOISE = np.random.default_rng(0).random((120, 1))
TIME = np.arange(500)


def test_a_steady_input_fills_the_fast_loop_to_the_coherent_loops_state():
    rig = LOOP.with_settings({"fiber.split": 0.5, "slm.unmodulated": 0})
    fast, shown = (fast_loop(rig.built(0), np.arange(4).reshape(2, 2)), np.round(patterns(3, (2, 2)) * 128) / 128)
    steady = np.repeat(np.exp(1j * np.pi * shown).reshape(3, 1, 4), fast.cells[0], axis=1)
    assert relative_error(fast(steady), simulator(rig, (2, 2)).optics(shown)) < 0.03


@pytest.mark.parametrize(
    ("kind", "rig", "knobs"),
    [
        (EchoReservoir, Rig.load("echo"), {"leak": 1, "input_gain": 0.5, "feedback_gain": 0.7}),
        (LoopReservoir, LOOP, {"depth": 2, "spread": 0.5}),
        (DelayReservoir, Rig.load("delay"), {"steps": 4, "input_gain": 1}),
    ],
    ids=["echo", "loop", "delay"],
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
    assert len(result["baselines"]["esn"]["free_run_steps_by_start"]) == 20
    assert result["baselines"]["esn"]["nrmse"] < result["metrics"]["nrmse"]
    assert "loses to" in result["headline"] and "digital echo state network" in result["headline"]
    loaded = Result.load("f")
    assert json.loads(json.dumps(loaded.summary())) == result and len(repr(loaded)) < 1500
    assert {f"{name}.csv" for name in loaded.tables} == {path.name for path in Path("f").glob("*.csv")}
    assert loaded.tables["future"]["a"].tolist() == pytest.approx(future)
    assert set(loaded.figures) == {path.stem for path in Path("f/figures").iterdir()} == {"future", "errors", "rig"}
    # The series is private, so nothing in the folder is as long as its 100 test steps.
    assert all(len(csv_rows(path)) < 50 for path in Path("f").rglob("*.csv"))
    with np.load("f/result.npz") as stored:
        assert max(array.size for array in stored.values()) < 50
    Path("s.csv").write_text("x\n1\nbroken\n" + "".join(f"{value:.3f}\n" for value in WAVE))
    assert "line 3" in photelm("forecast", "s.csv", fails=True).err


STEPS = np.arange(400)
JITTER = np.random.default_rng(1).normal(size=400)
WAVE = np.sin(STEPS / 5) + 0.01 * JITTER


@pytest.fixture(scope="module")
def reservoir():
    return LoopReservoir.build(LOOP.with_settings({"fiber.split": 0.6}).with_features(64), 1, 0)


@pytest.mark.parametrize(
    ("series", "most"),
    [
        (100 + 0.5 * STEPS + 3 * WAVE, 0.3),
        (50 - 0.3 * STEPS + WAVE, 0.3),
        (np.exp(STEPS / 40) * (1 + 0.05 * WAVE), 0.3),
        (np.cumsum(JITTER), 1),
        (WAVE + 10 * (STEPS > 350), 1.02),
        (WAVE + 0.05 * np.maximum(STEPS - 330, 0), 1),
    ],
    ids=["trend", "falling-through-zero", "growth", "random-walk", "shift", "late-trend"],
)
def test_a_series_may_leave_its_training_range(reservoir, series, most):
    model = train_forecaster(reservoir, series[:320, None], None, 1, 50)
    errors = model.predict(series[:, None])[319:-1, 0] - series[320:]
    assert np.linalg.norm(errors) <= most * np.linalg.norm(np.diff(series[319:]))


def test_a_free_run_follows_a_trend_and_a_saved_model_agrees(reservoir, tmp_path):
    series = (100 + 0.5 * STEPS + 3 * WAVE)[:, None]
    train_forecaster(reservoir, series[:320], None, 3, 50).save(tmp_path / "f.npz")
    model = Forecaster.load(tmp_path / "f.npz")
    runs = model.free_runs(series, [330, 380], 20)
    assert runs[1] == pytest.approx(series[380:], abs=1.5)
    assert runs[0] == pytest.approx(model.run_free(series[:330], 20), abs=1e-3)


def test_an_input_that_leaves_its_range_still_drives_the_target(reservoir):
    drive = 0.05 * STEPS + JITTER
    target = 3 * np.roll(drive, 1) + 7
    target[0] = 7
    model = train_forecaster(reservoir, drive[:320, None], target[:320, None], 1, 50)
    assert model.predict(drive[:, None])[319:-1, 0] == pytest.approx(target[320:], abs=0.05)


def test_a_target_that_wanders_by_itself_gets_its_own_past():
    total = np.cumsum(JITTER[:200] + 0.5)
    result = forecast(JITTER[:200], target=total, reservoir="loop", rig=LOOP, n_features=64, washout=20)
    assert result.methods["loop"].score.value <= result.methods["persistence"].score.value
    assert "own past" in result.data.notes[0]


QUICK = {"reservoir": "echo", "n_features": 64, "washout": 20, "steps": 30}


def test_missing_value_codes_are_named_and_not_scored_and_kept_samples_load(tmp_path):
    values = WAVE[:250].copy()
    values[[90, 230]] = -999
    days = pd.date_range("2020-01-01", periods=250)
    result = forecast(pd.Series(values, days, name="flow")[::-1], keep_samples=True, **QUICK)
    assert "code -999 in row 19, 159" in " ".join(result.data.notes)
    assert result.metrics["nrmse"] < 0.5 * result.methods["persistence"].score.value
    assert result.methods["persistence"].good_steps.max() < 10
    tested = result.tables["test-predictions"]
    assert set(range(200, 250)) - set(tested["step"]) == {230, 231}
    assert tested["true flow"].tolist() == WAVE[tested["step"]].tolist()
    again = Result.load(result.save(tmp_path / "f"))
    assert again.tables["test-predictions"].equals(tested) and {"ahead", "free-run"} <= set(again.figures)


def test_a_wild_value_that_is_kept_does_not_make_every_free_run_good():
    values = np.where(STEPS == 90, 9999, WAVE)[:200]
    assert forecast(values, outliers="keep", **QUICK).methods["persistence"].good_steps.max() < 10
    with pytest.raises(PhotelmError, match=r"9999 at index 90.*keep_outliers"):
        PhotonicForecaster().fit(values)


@pytest.mark.parametrize(("steps", "features"), [(50, 80), (500, 8), (61_000, 3)], ids=["dual", "primal", "streamed"])
def test_held_out_answers_come_from_a_ridge_on_the_earlier_steps(steps, features):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(steps, features))
    asked = states[:, :1] + 0.3 * rng.normal(size=(steps, 1))
    readout, answers = train_in_time(states, asked)
    known = steps - min(steps // 5, 12_000)
    peer = Ridge(readout.penalty).fit(states[:known], asked[:known, 0])
    assert answers[:, 0] == pytest.approx(peer.predict(states[known:]), abs=1e-6)
    assert readout.weights[:, 0] == pytest.approx(peer.fit(states, asked[:, 0]).coef_, abs=1e-6)
    assert not hasattr(readout.validation, "answers")


def test_the_digital_baseline_is_not_held_back_by_rounding_or_its_penalty():
    x = load_series("mackey-glass").values[:1000]
    model = train_forecaster(DigitalReservoir(1, 0), x[:800], None, 10, 100)
    assert relative_error(model.predict(x)[790:-10], x[800:]) < 1e-3


def lorenz(steps, interval):
    def flow(_, v):
        return 10 * (v[1] - v[0]), v[0] * (28 - v[2]) - v[1], v[0] * v[1] - 8 / 3 * v[2]

    times = 10 + interval * np.arange(steps)
    return solve_ivp(flow, (0, times[-1]), (1, 1, 1), t_eval=times, rtol=1e-9, atol=1e-9).y.T


@pytest.mark.parametrize("interval", [0.01, 0.025])
def test_a_view_that_wins_one_step_loses_if_its_free_run_leaves_the_attractor(interval):
    x = lorenz(1600, interval)
    chosen, changes = (
        train_forecaster(DigitalReservoir(3, 0), x[:1400], None, 1, 100, view_kind=kind) for kind in (None, "change")
    )
    assert (chosen.view.kind, changes.view.kind) == ("level", "change")
    assert chosen.run_free(x[:1400], 100) == pytest.approx(x[1400:1500], abs=1)
    assert relative_error(changes.run_free(x[:1400], 200), x[1400:]) > 0.2


def test_a_lucky_free_run_does_not_take_the_laser_off_its_level():
    data_path("santafe")
    laser = load_series("santafe").values
    assert choose_view(DigitalReservoir(1, 0), laser[: round(0.8 * len(laser))], None, 1, 100) == "level"


def test_the_user_may_choose_the_view(photelm):
    np.save("s.npy", 5 + WAVE[:150])
    photelm("forecast", "s.npy", "--reservoir", "echo", "--features", 64, "--view", "growth", "--out", "f")
    assert result_in("f")["reservoirs"]["echo"]["view"] == result_in("f")["baselines"]["esn"]["view"] == "growth"
    trend = STEPS[:150] + WAVE[:150]  # validation would never choose its level
    assert PhotonicForecaster(n_features=64, view="level").fit(trend).forecaster_.view.kind == "level"
    for view, cause in (("growth", "keeps its sign"), ("levels", "no view 'levels'")):
        with pytest.raises(PhotelmError, match=cause):
            PhotonicForecaster(n_features=64, view=view).fit(WAVE)


@pytest.mark.parametrize(("steps", "tested"), [(15, 5), (25, 5), (100, 20)])
def test_a_short_random_walk_is_forecast_by_persistence(steps, tested):
    walk = np.cumsum(JITTER[:steps])
    result = forecast(walk, reservoir="loop", rig=LOOP, n_features=64)
    assert (result.n_train, result.n_test) == (steps - tested, tested)
    assert result.metrics["rmse"] == pytest.approx(np.sqrt(np.mean(np.diff(walk)[-tested:] ** 2)))


def test_a_short_wave_is_learned_and_a_shorter_series_is_refused():
    model = PhotonicForecaster(n_features=64).fit(WAVE[:80])
    errors = model.predict(WAVE[:100])[79:-1] - WAVE[80:100]
    assert np.linalg.norm(errors) < 0.5 * np.linalg.norm(np.diff(WAVE[79:100]))
    for steps in (6, 14):
        with pytest.raises(PhotelmError, match="too short"):
            forecast(WAVE[:steps])


@pytest.mark.parametrize("trials", [3, 30])
def test_chance_gives_a_clear_gain_as_rarely_in_few_trials_as_in_many(trials):
    noise = np.random.default_rng(0).normal(size=(4000, trials))
    assert np.mean([is_clear_gain(gains) for gains in noise]) == pytest.approx(0.0062, abs=0.004)  # 2.5 sigma


def test_a_forecaster_of_format_1_answers_as_it_did():
    stored = Path(__file__).parents[1] / "stored" / "format-1"
    model, then = Forecaster.load(stored / "forecaster.npz"), np.load(stored / "forecaster-answers.npz")
    # The series leaves the training range. Another processor may round a camera count the other way.
    assert model.predict(then["series"]) == pytest.approx(then["predicted"], abs=0.01)
    assert model.run_free(then["series"], 5) == pytest.approx(then["free"], abs=0.01)
