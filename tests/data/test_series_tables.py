import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from photelm import PhotelmError, PhotonicForecaster
from photelm.data.series import load_series

N = 60
FLOW = np.sin(np.arange(N) / 3).round(4)
STEPS = np.arange(N)
DAYS = np.datetime64("2019-12-10") + STEPS
IRREGULAR = np.cumsum(np.random.default_rng(0).exponential(size=N) + 0.01)
SHUFFLED = np.random.default_rng(0).permutation(N)
FORWARD = FLOW[:, None].tolist()


def saved(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".mat":
        savemat(path, arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    return path


@pytest.mark.parametrize("rows", [STEPS, STEPS[::-1], SHUFFLED], ids=["oldest", "newest", "shuffled"])
@pytest.mark.parametrize(
    ("file", "name", "clock"),
    [
        ("s.npz", "time", STEPS / 2),
        ("s.npz", "when", DAYS),
        ("s.npz", "dates", DAYS.astype(str)),
        ("s.mat", "t", STEPS / 2),
        ("s.mat", "date", DAYS.astype("U10")),
        ("s.h5", "run/timestamps", (1.6e9 + 100 * IRREGULAR).astype(">u4")),
        ("s.h5", "when", DAYS.astype("S10")),
    ],
)
def test_another_array_of_a_file_is_its_clock(tmp_path, file, name, clock, rows):
    arrays = {
        name: clock[rows],
        "x": FLOW[rows],
        "y": 2 * FLOW[rows],
        "rate": 2.0,
        "log": np.array([*FLOW[1:], "off"], "S"),
    }
    path = saved(tmp_path / file, arrays)
    assert load_series(path).values.tolist() == FORWARD
    driven = load_series(path, ["y"])
    assert driven.values.tolist() == (driven.targets / 2).tolist() == FORWARD


def test_the_clock_is_the_one_in_the_datas_group(tmp_path):
    arrays = {"a/time": STEPS, "b/time": STEPS[::-1], "b/X": FLOW[::-1], "c/time": STEPS}
    assert load_series(saved(tmp_path / "s.h5", arrays)).values.tolist() == FORWARD


@pytest.mark.parametrize(
    ("name", "clock"), [("tvec", STEPS), ("time", np.where(STEPS % 5, STEPS, np.nan)), ("dates", DAYS.astype(object))]
)
def test_a_doubtful_array_is_asked_about(tmp_path, name, clock):
    path = saved(tmp_path / "s.npz", {name: clock[::-1], "X": FLOW[::-1]})
    with pytest.raises(PhotelmError, match=f"{name}.*--newest-first"):
        load_series(path)
    assert load_series(path, newest_first=True).values.tolist() == FORWARD


@pytest.mark.parametrize("form", ["csv", "npy", "npz", "array", "frame"])
def test_a_first_column_of_times_is_read_alike_in_every_form(tmp_path, form):
    def source(rows):
        np.savetxt(tmp_path / "s.csv", rows, delimiter=",")
        np.save(tmp_path / "s.npy", rows)
        np.savez(tmp_path / "s.npz", X=rows, other=FLOW)
        return {"array": rows, "frame": pd.DataFrame(rows)}.get(form, tmp_path / f"s.{form}")

    assert load_series(source(np.column_stack([STEPS / 2, FLOW]))).values.tolist() == FORWARD
    for clock in (STEPS / 2, IRREGULAR):
        backward = source(np.column_stack([clock, FLOW])[::-1])
        with pytest.raises(PhotelmError, match="runs like a clock"):
            load_series(backward)
        assert load_series(backward, time=["0" if form == "frame" else "1"]).values.tolist() == FORWARD


@pytest.mark.parametrize(
    "index", [1900 + STEPS, 1 + STEPS, 10 * STEPS, (1.6e9 + 100 * IRREGULAR).astype(int), IRREGULAR]
)
def test_an_unnamed_index_of_numbers_never_turns_time_around(index):
    series = pd.Series(FLOW, index)
    assert load_series(series).values.tolist() == FORWARD
    with pytest.raises(PhotelmError, match="'index' runs like a clock"):
        load_series(series.iloc[::-1])
    assert load_series(series.iloc[::-1], time=["index"]).values.tolist() == FORWARD


def test_the_row_numbers_left_by_sorting_and_filtering_are_no_clock():
    frame = pd.DataFrame({"date": DAYS[::-1], "flow": FLOW[::-1]}).sort_values("date").iloc[:-5]
    assert load_series(frame).values.tolist() == FORWARD[:-5]


@pytest.mark.parametrize(
    "index", [DAYS, DAYS - DAYS[0], DAYS.astype(object), pd.period_range("2020-01", periods=N, freq="M")]
)
def test_the_estimator_refuses_times_that_run_backward(index):
    with pytest.raises(PhotelmError, match="sort_index"):
        PhotonicForecaster().fit(pd.Series(FLOW, index).iloc[::-1])
