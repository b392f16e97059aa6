import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError
from photelm.data.series import load_series

N = 60
FLOW = np.sin(np.arange(N) / 3).round(4)
DAYS = pd.date_range("2019-12-10", periods=N)
MONTHS = pd.date_range("1949-01-01", periods=N, freq="MS")
NIGHT = pd.date_range("2020-01-01 23:30", periods=N, freq="min")
HOURS = pd.date_range("2020-01-13", periods=N, freq="h")
TURN = pd.date_range("2019-12-30 20:00", periods=N, freq="95min")
AUTUMN = pd.date_range("2023-10-29", periods=N, freq="7min", tz="Europe/Berlin")  # summer time ends
FALLING = (100 - np.cumsum(1.1 + FLOW)).round(4)
SHUFFLED = np.random.default_rng(0).permutation(N)
CLOCKS = {
    "years": {"year": 1900 + np.arange(N)},
    "Jahr": {"Jahr": 1900 + np.arange(N)},
    "decimal-years": {"decimal date": (1958 + np.arange(N) / 12).round(2)},
    "epoch": {"timestamp": 1_600_000_000 + np.cumsum(np.arange(N) % 7 + 1)},
    "ts": {"ts": 1_600_000_000_000 + 250 * np.arange(N)},
    "seconds": {"Time (s)": np.arange(N) / 8},
    "compact": {"date": DAYS.strftime("%Y%m%d")},
    "iso": {"when": NIGHT.strftime("%Y-%m-%dT%H:%M:%S+01:00")},
    "german": {"Datum": DAYS.strftime("%d.%m.%Y")},
    "american": {"when": HOURS.strftime("%m/%d/%Y %I:%M %p")},
    "either-order": {"when": MONTHS.strftime("%d/%m/%Y")},
    "months": {"month": MONTHS.strftime("%Y-%m")},
    "month-names": {"month": MONTHS.strftime("%b %Y")},
    "quarters": {"period": [f"Q{n % 4 + 1} {2000 + n // 4}" for n in range(N)]},
    "weeks": {"week": pd.date_range("2020-06-01", periods=N, freq="7D").strftime("%G-W%V")},
    "midnight": {"time": NIGHT.strftime("%H:%M:%S")},
    "date-and-time": {"time": NIGHT.strftime("%H:%M"), "date": NIGHT.strftime("%Y-%m-%d")},
    "year-and-month": {"month": MONTHS.month, "year": MONTHS.year},
    "year-and-name": {"Year": MONTHS.year, "Month": MONTHS.strftime("%B")},
    "date-and-hour": {"day": HOURS.strftime("%Y-%m-%d"), "hr": HOURS.hour},
}


def read(folder, columns, rows=slice(None), **options):
    pd.DataFrame(columns).iloc[rows].to_csv(folder / "s.csv", index=False)
    return load_series(folder / "s.csv", **options).values


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), SHUFFLED], ids=["oldest", "newest", "shuffled"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_time_runs_forward(tmp_path, clock, rows):
    assert read(tmp_path, CLOCKS[clock] | {"flow": FLOW}, rows).tolist() == FLOW[:, None].tolist()


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1)], ids=["oldest", "newest"])
@pytest.mark.parametrize(
    "clock",
    [HOURS.strftime("%H:%M"), MONTHS.strftime("%b"), pd.date_range("1967", periods=N, freq="MS").strftime("%b-%y")],
)
def test_a_clock_that_starts_again_goes_on(tmp_path, clock, rows):
    assert read(tmp_path, {"when": clock, "flow": FLOW}, rows)[:, 0].tolist() == FLOW.tolist()


def parts_of(start, pace, **parts):
    times = pd.date_range(start, periods=N, freq=pace)
    return {name: times.strftime(form) for name, form in parts.items()}


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1)], ids=["oldest", "newest"])
@pytest.mark.parametrize(
    "clock",
    [
        parts_of("2024-03-05", "h", YY="%Y", MM="%m", DD="%d", hh="%H", mm="%M"),
        parts_of("2024-03-05", "h", yr="%Y", mo="%m", dy="%d", hr="%H", mn="%M"),
        parts_of("2024-12-31 20:00", "10min", a="%y", b="%m", c="%d", d="%H", e="%M"),
        parts_of("2021-01-20", "D", YEAR="%Y", MO="%m", DY="%d"),
        parts_of("2021-01-20", "95min", DD="%d", hh="%H", mm="%M"),
        parts_of("2021-01-20", "7D", Y="%Y", M="%m", D="%d"),
        parts_of("2024-03-05", "100ms", when="%Y/%m/%d %H:%M:%S") | {"ms": np.arange(N) % 10 * 100},
        parts_of("2024-03-05 23:59:58", "83ms", Date="%Y-%m-%d", Time="%H:%M:%S", Fraction=".%f"),
        {"Time": HOURS.strftime("%m/%d/%Y %H:%M:%S:250")},
    ],
)
def test_columns_that_count_like_an_odometer_are_one_clock(tmp_path, clock, rows):
    assert read(tmp_path, clock | {"flow": FLOW}, rows).tolist() == FLOW[:, None].tolist()


def test_a_part_of_a_clock_never_sorts_the_rows(tmp_path):
    with pytest.raises(PhotelmError, match="--in-order"):
        read(tmp_path, parts_of("2024-03-05", "h", mo="%m", dy="%d", hr="%H") | {"flow": FLOW}, SHUFFLED)


def test_numbered_sites_are_no_part_of_the_time(tmp_path):
    with pytest.raises(PhotelmError, match="a series for each 'site'"):
        read(tmp_path, {"date": DAYS[np.arange(N) // 5], "site": np.arange(N) % 5 + 1, "flow": FLOW})


def test_a_sawtooth_beside_the_clock_is_a_channel(tmp_path):
    assert read(tmp_path, {"date": DAYS, "phase": np.arange(N) * 7 % 60, "flow": FLOW}).shape == (N, 2)


def test_a_record_number_beside_the_clock_is_no_channel(tmp_path):
    assert read(tmp_path, {"date": DAYS, "record": 3066 + np.arange(N), "flow": FLOW}).shape == (N, 1)


def test_dates_and_times_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"day": NIGHT.normalize(), "at": NIGHT.time, "flow": FLOW})
    table[::-1].to_excel(tmp_path / "s.xlsx", index=False)
    assert load_series(tmp_path / "s.xlsx").values.tolist() == FLOW[:, None].tolist()


@pytest.mark.parametrize("name", ["voltage", "T (K)", "min"])
@pytest.mark.parametrize("values", [FALLING, FALLING[::-1]], ids=["falling", "rising"])
def test_a_measurement_is_no_clock(tmp_path, name, values):
    assert read(tmp_path, {name: values, "flow": FLOW}).tolist() == np.column_stack([values, FLOW]).tolist()


def test_row_numbers_and_an_ignored_clock_do_not_hide_the_order(tmp_path):
    columns = {"n": np.arange(N)[::-1], "date": DAYS, "flow": FLOW}
    for ignore in ((), ["date"]):
        assert read(tmp_path, columns, slice(None, None, -1), ignore=ignore).tolist() == FLOW[:, None].tolist()


@pytest.mark.parametrize(
    ("name", "values"), [("Messpunkt", np.arange(N)[::-1] * 5), ("time left", FALLING), ("t", FALLING)]
)
def test_a_doubtful_column_is_asked_about(tmp_path, name, values):
    columns = {name: values, "flow": FLOW}
    with pytest.raises(PhotelmError, match=r"--time COLUMN.*--in-order"):
        read(tmp_path, columns)
    assert read(tmp_path, columns, time=[name])[:, 0].tolist() == FLOW[::-1].tolist()
    assert read(tmp_path, columns, in_order=True).tolist() == np.column_stack([values, FLOW]).tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"date": DAYS[np.arange(N) // 2], "site": ["a", "b"] * (N // 2)},
        {"start": DAYS, "due": DAYS[::-1]},
        {"time": FLOW + 2},
    ],
)
def test_clocks_that_give_no_single_order_are_asked_about(tmp_path, columns):
    with pytest.raises(PhotelmError, match="--in-order"):
        read(tmp_path, columns | {"flow": FLOW})
    assert read(tmp_path, columns | {"flow": FLOW}, in_order=True)[:, -1].tolist() == FLOW.tolist()


def test_text_is_left_out_unless_it_may_be_the_only_clock(tmp_path):
    columns = {"flow": FLOW, "remarks": ["checked"] + [""] * (N - 1)}
    assert read(tmp_path, {"date": DAYS} | columns).tolist() == FLOW[:, None].tolist()
    with pytest.raises(PhotelmError, match="--in-order"):
        read(tmp_path, {"Monat": ["März", "Februar", "Januar"] * (N // 3), "flow": FLOW})


@pytest.mark.parametrize("clock", [{"vuosi": 1900 + np.arange(N)}, {"nr": 7 + 3 * np.arange(N)}])
def test_a_likely_clock_is_asked_about_only_if_it_would_turn_the_rows(tmp_path, clock):
    assert read(tmp_path, clock | {"flow": FLOW}).tolist() == FLOW[:, None].tolist()
    with pytest.raises(PhotelmError, match="--time COLUMN"):
        read(tmp_path, clock | {"flow": FLOW}, slice(None, None, -1))


JITTERED = (np.arange(N) + np.random.default_rng(0).uniform(0, 0.3, N)).round(3)
IRREGULAR = np.cumsum(np.random.default_rng(0).exponential(size=N) + 0.01).round(3)
BOTH_WAYS = pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1)], ids=["oldest", "newest"])


@BOTH_WAYS
@pytest.mark.parametrize(
    "name",
    ["Relative Time (s)", "elapsed_s", "seconds", "Zeit", "Zeit [s]", "ElapsedTime", "t (ms)", "days since start"],
)
def test_a_clear_name_makes_uneven_steps_a_clock(tmp_path, name, rows):
    assert read(tmp_path, {name: IRREGULAR, "flow": FLOW}, rows).tolist() == FLOW[:, None].tolist()


@BOTH_WAYS
@pytest.mark.parametrize("name", ["days_ago", "daysAgo", "year BP", "age_yr_BP", "Time (ka B.P.)", "Year (BCE)"])
def test_a_clock_may_count_backward(tmp_path, name, rows):
    assert read(tmp_path, {name: IRREGULAR[::-1], "flow": FLOW}, rows).tolist() == FLOW[:, None].tolist()


@pytest.mark.parametrize("name", ["age", "Time (kyr)", "days before launch", "hours remaining", "vor Tagen"])
def test_a_clock_that_may_count_either_way_is_asked_about(tmp_path, name):
    columns = {name: JITTERED, "flow": FLOW}
    with pytest.raises(PhotelmError, match="--newest-first"):
        read(tmp_path, columns)
    assert read(tmp_path, columns, time=[name], newest_first=True).tolist() == FLOW[::-1, None].tolist()
    assert read(tmp_path, columns, time=[name], in_order=True).tolist() == FLOW[:, None].tolist()


@pytest.mark.parametrize("values", [JITTERED, IRREGULAR], ids=["jittered", "irregular"])
def test_a_clock_of_an_unknown_name_never_turns_time_around(tmp_path, values):
    assert read(tmp_path, {"aika": values, "flow": FLOW})[:, -1].tolist() == FLOW.tolist()
    with pytest.raises(PhotelmError, match="runs like a clock"):
        read(tmp_path, {"aika": values, "flow": FLOW}, slice(None, None, -1))


@pytest.mark.parametrize(
    ("name", "values"), [("hours", FLOW + 2), ("BP", FALLING), ("current (mA)", FALLING), ("age", FLOW + 30)]
)
def test_a_measurement_with_a_name_like_a_clocks_stays_an_input(tmp_path, name, values):
    assert read(tmp_path, {name: values, "flow": FLOW}).shape == (N, 2)


@pytest.mark.parametrize("index", [DAYS, DAYS.tz_localize("UTC"), DAYS.to_period(), DAYS - DAYS[0], DAYS.date])
def test_an_index_of_times_is_a_clock(index):
    series = pd.Series(FLOW, index).iloc[SHUFFLED]
    assert load_series(series).values.tolist() == FLOW[:, None].tolist()
    driven = load_series(series.to_frame("flow"), 2 * series.to_numpy())
    assert driven.targets.tolist() == (2 * driven.values).tolist() == (2 * FLOW[:, None]).tolist()


def test_data_without_a_clock_is_taken_as_it_stands():
    for given in (FLOW[::-1], FLOW[::-1].tolist(), pd.Series(FLOW)[::-1], pd.DataFrame(FLOW[::-1])):
        assert load_series(given).values[:, 0].tolist() == FLOW[::-1].tolist()
        assert load_series(given, newest_first=True).values[:, 0].tolist() == FLOW.tolist()
    with pytest.raises(PhotelmError, match="60, 59 steps"):
        load_series(FLOW, FLOW[1:])


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), SHUFFLED], ids=["oldest", "newest", "shuffled"])
@pytest.mark.parametrize(
    "clock",
    [
        TURN.strftime("%a %b %d %H:%M:%S %Y"),
        [moment.ctime() for moment in TURN],
        TURN.strftime("%a %b %d %I:%M:%S %p UTC %Y"),
        TURN.strftime("%H:%M %d %b %Y"),
        TURN.strftime("%Y:%m:%d %H:%M:%S"),
        TURN.strftime("%d.%m.%Y %H:%M:%S,250"),
        AUTUMN.strftime("%a, %d %b %Y %H:%M:%S %z"),
        AUTUMN.strftime("%d/%b/%Y:%H:%M:%S %z"),
        (TURN - TURN[9]).astype(str),
        [str(span) for span in (TURN - TURN[0]).to_pytimedelta()],
        [span.isoformat() for span in TURN - TURN[0]],
        (DAYS - DAYS[0]).astype(str),
        MONTHS.strftime("%m.%Y"),
        MONTHS.strftime("%m%Y"),
        DAYS.strftime("%d%m%Y"),
    ],
    ids=lambda clock: clock[0],
)
def test_clocks_as_programs_write_them(tmp_path, clock, rows):
    assert read(tmp_path, {"date": clock, "flow": FLOW}, rows).tolist() == FLOW[:, None].tolist()


def test_what_only_looks_like_such_a_clock_does_not_sort(tmp_path):
    volts = (1.2 + FLOW / 100 + SHUFFLED % 3).round(4)
    assert read(tmp_path, {"volts": volts, "flow": FLOW})[:, 0].tolist() == volts.tolist()
    spans = pd.to_timedelta(IRREGULAR, "D").round("s")
    assert read(tmp_path, {"lap": spans[SHUFFLED], "date": DAYS, "flow": FLOW})[:, 0].tolist() == FLOW.tolist()
    for clock in ({"lap": spans[SHUFFLED]}, {"remaining": spans[::-1]}, {"when": AUTUMN.strftime("%d %b %Y %X %Z")}):
        with pytest.raises(PhotelmError, match="--in-order"):
            read(tmp_path, clock | {"flow": FLOW})


@pytest.mark.parametrize(("start", "step", "form"), [("12:30", "min", "%I:%M:%S"), ("00:57", "7s", "%M:%S.0")])
def test_a_clock_that_starts_again_does_not_sort_the_rows(tmp_path, start, step, form):
    clock = pd.date_range(f"2020-01-01 {start}", periods=N, freq=step).strftime(form)
    pd.DataFrame({"time": clock, "flow": FLOW}).to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(PhotelmError, match="--in-order"):
        load_series(tmp_path / "log.csv")
    assert load_series(tmp_path / "log.csv", in_order=True).values.ravel() == pytest.approx(FLOW)
