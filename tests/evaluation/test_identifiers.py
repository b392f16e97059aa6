import numpy as np
import pandas as pd
import pytest

from photelm import PhotelmError
from photelm.data import Dataset
from photelm.evaluation.identifiers import without_identifiers

RNG = np.random.default_rng(0)
ILL = np.repeat(["no", "yes"], 200)
GAPS = 1000 + np.cumsum(RNG.integers(1, 4, 400))
WIDE_GAPS = 1000 + np.cumsum(RNG.integers(1, 200, 400))
DRAWN = np.sort(RNG.choice(10**7, 400, replace=False))
VISITS = np.repeat(RNG.permutation(100), 4)
SHUFFLED = RNG.permutation(400)


def checked(name, column, targets=ILL, order=slice(None), use=()):
    table = pd.DataFrame({name: column, "noise": np.random.default_rng(1).random(400)})
    return without_identifiers(Dataset("t.csv", table.iloc[order], targets[order], real_inputs=tuple(use)))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), SHUFFLED])
@pytest.mark.parametrize("name", ["patient_id", "PatientID", "MRN", "Sample No.", "subject", "column 1", "Unnamed: 0"])
@pytest.mark.parametrize("column", [GAPS, DRAWN, [f"P-{n}" for n in GAPS]])
def test_a_named_identifier_is_left_out(name, column, order):
    found = checked(name, column, order=order)
    assert list(found.samples) == ["noise"] and name in found.set_aside[0]


@pytest.mark.parametrize(
    ("name", "column", "order"),
    [
        ("1", DRAWN, SHUFFLED),
        ("ref", GAPS, SHUFFLED),
        ("ref", WIDE_GAPS, SHUFFLED),
        ("ref", DRAWN, slice(None)),
        ("ref", DRAWN, SHUFFLED),
        ("timestamp", 1.7e9 + np.cumsum(RNG.random(400)), SHUFFLED),
        ("elapsed_s", np.arange(400) / 2, slice(None)),
        ("sample", 1 + np.arange(400) / 10, SHUFFLED),
        ("batch", np.arange(400) // 50, SHUFFLED),
        ("patient_id", np.where(RNG.random(400) < 0.3, RNG.integers(0, 50, 400), np.arange(400) // 8), SHUFFLED),
        ("patient", VISITS, SHUFFLED),
        ("donor_id", VISITS // 10 + 10 * (ILL == "yes"), SHUFFLED),
        ("ref", [f"P{n:03}" for n in VISITS], SHUFFLED),
        ("taken", pd.date_range("2020-01-01", periods=400), SHUFFLED),
    ],
)
def test_a_doubtful_column_that_tells_the_target_is_asked_about(name, column, order):
    with pytest.raises(PhotelmError, match=f"--use '{name}'"):
        checked(name, column, order=order)
    assert checked(name, column, order=order, use=[name]).samples.shape[1] == 2


def test_a_numbering_in_order_of_a_measured_target_is_asked_about_in_an_array_too():
    samples = np.column_stack([RNG.random(400), GAPS])
    with pytest.raises(PhotelmError, match="column '2'"):
        without_identifiers(Dataset("a.npz", samples, np.sort(RNG.normal(size=400))))


@pytest.mark.parametrize(
    ("name", "column", "order"),
    [
        ("platelets", np.rint(RNG.normal(3e5, 3e4, 400) + 1e5 * (ILL == "yes")), SHUFFLED),
        ("pressure", np.rint(RNG.normal(120, 10, 400) + 50 * (ILL == "yes")), slice(None)),
        ("refractive index", 1.4 + np.arange(400) / 4001, slice(None)),
        ("wavelength (nm)", 400 + np.arange(400), slice(None)),
        ("NO", np.rint(RNG.normal(3e5, 3e4, 400) + 6e4 * (ILL == "yes")), SHUFFLED),
        ("ID (um)", np.rint(RNG.normal(3e5, 3e4, 400) + 3e5 * (ILL == "yes")), SHUFFLED),
        ("reaction time", RNG.normal(1, 0.1, 400) + (ILL == "yes"), SHUFFLED),
        ("store_id", RNG.integers(1, 6, 400), slice(None)),
        ("color", np.where(ILL == "yes", "red", "blue"), slice(None)),
        ("ref", RNG.permutation(400), slice(None)),
    ],
)
def test_a_measurement_or_a_harmless_column_stays(name, column, order):
    found = checked(name, column, order=order)
    assert list(found.samples) == [name, "noise"] and not found.set_aside


def test_many_sums_of_counts_are_no_identifiers():
    counts = RNG.poisson(1e9 + 1e6 * (ILL == "yes")[:, None], (400, 36))
    assert without_identifiers(Dataset("a.npz", counts, ILL)).samples is counts


@pytest.mark.parametrize("order", [slice(None), SHUFFLED])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.4])
def test_empty_cells_do_not_hide_a_numbering(share, order):
    with pytest.raises(PhotelmError, match="may be an identifier"):
        checked("vial", np.where(np.random.default_rng(2).random(400) < share, np.nan, np.arange(400)), order=order)


@pytest.mark.parametrize(
    ("name", "start", "order"),
    [("MJD", 60310, SHUFFLED), ("t_s", 3.8e9, SHUFFLED), ("Zeit (s)", 0, slice(None)), ("uptime_ms", 0, slice(None))],
)
def test_a_clock_under_any_usual_name_is_asked_about(name, start, order):
    ticks = np.random.default_rng(2).exponential(0.01, 400)
    with pytest.raises(PhotelmError, match="may be an identifier"):
        checked(name, start + np.cumsum(ticks), order=order)
    assert name in checked(name, ticks + 0.1 * (ILL == "yes")).samples  # a measured duration


@pytest.mark.parametrize("form", ["P{:03d}_rep{}", "{}-{}", "mouse {} run {}", "s{}_{}.tif"])
def test_replicates_that_an_identifier_names_become_a_group(form):
    names = [form.format(row // 4, row % 4 + 1) for row in range(400)]
    groups = checked("sample_id", names).groups
    assert np.array_equal(groups[:, None] == groups, np.arange(400)[:, None] // 4 == np.arange(400) // 4)
    assert checked("sample_id", names, ILL[SHUFFLED]).groups is None


def test_an_identifier_that_names_the_class_makes_no_groups():
    assert checked("sample_id", [f"{ill}_{row}" for row, ill in enumerate(ILL)]).groups is None


def test_names_that_give_the_class_away_are_asked_about_under_any_header():
    names = np.repeat([first + second for first in "abcdefgh" for second in "aeiou"], 10)
    with pytest.raises(PhotelmError, match="--group 'wafer'"):
        checked("wafer", names)
    assert "wafer" in checked("wafer", names[SHUFFLED]).samples


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize("targets", [ILL, np.repeat([0, 0.5, 1.1, 2.3, 5.7], 80)])
def test_unix_time_is_a_clock_under_any_header(unit, targets):
    with pytest.raises(PhotelmError, match="may be an identifier"):
        checked("created", unit * (1.7e9 + np.cumsum(np.random.default_rng(2).random(400))), targets, SHUFFLED)


@pytest.mark.parametrize(
    ("name", "column"), [("current (mA)", np.arange(400)), ("Id", np.sort(np.random.default_rng(2).random(400)) / 1e3)]
)
def test_a_swept_quantity_is_an_input(name, column):
    assert name in checked(name, column, np.sqrt(column)).samples
