import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from photelm import Model, PhotonicClassifier
from photelm.encoding import fit_encoding
from photelm.encoding.arrays import ArrayEncoding
from photelm.encoding.tables import TableEncoding

RNG = np.random.default_rng(0)
LEVEL = RNG.normal(size=1000)
LOT = RNG.random(1000)
SQUEEZED = {
    "heavy tail": np.exp(4 * LEVEL),
    "negative tail": -np.exp(-4 * LEVEL),
    "both tails": np.sinh(5 * LEVEL),
    "zero-inflated": np.where(LOT < 0.6, 0, np.exp(4 * LEVEL)),
    "one code": np.where(LOT.min() == LOT, 9999, LEVEL),
    "many codes": np.where(LOT < 0.4, -999, LEVEL),
    "two codes": np.select([LOT < 0.1, LOT > 0.9], [-999, 9999], LEVEL),
    "scattered outliers": np.where(LOT < 0.05, 1e6 * LEVEL, LEVEL),
    "grades with a code": np.where(LOT < 0.1, -99, np.ceil(5 * RNG.random(1000))),
}


def scaled(column, form):
    samples = RNG.random((len(column), 784 if form == "square" else 2))
    samples[:, 0] = column
    samples = pd.DataFrame(samples) if form == "table" else samples
    return fit_encoding(samples, 0).values(samples)[:, 0]


@pytest.mark.parametrize("form", ["table", "array", "square"])
@pytest.mark.parametrize("column", SQUEEZED.values(), ids=SQUEEZED)
def test_no_column_is_squeezed(column, form):
    values = scaled(column, form)[np.unique(column, return_index=True)[1]]
    assert (np.diff(values) >= 0).all() and (values[0], values[-1]) == (0, 1)
    assert 0.12 < np.ptp(np.quantile(values, [0.25, 0.75])) < 0.6


@pytest.mark.parametrize("column", [LEVEL, LOT, LOT < 0.01, np.round(LEVEL), LOT**2])
def test_a_well_behaved_column_stays_linear(column):
    column = column.astype(float)
    assert scaled(column, "table") == pytest.approx((column - column.min()) / np.ptp(column), abs=1e-6)


def test_values_beside_a_code_stay_linear():
    is_real = LOT >= 0.4
    assert np.corrcoef(scaled(SQUEEZED["many codes"], "array")[is_real], LEVEL[is_real])[0, 1] > 0.9999


def test_flattened_images_stay_linear():
    assert fit_encoding(load_digits().data / 16, 0).bent is None


def test_encodings_of_format_1_are_linear():
    layout, rows = np.zeros((1, 1), int), np.array([[-1.0], [2.5], [20]])
    column = {"name": "0", "low": 0, "high": 10, "fill": 1, "gaps": False}
    assert ArrayEncoding(layout, np.zeros(1), np.full(1, 10.0)).values(rows).ravel().tolist() == [0, 0.25, 1]
    assert TableEncoding(layout, [column]).values(pd.DataFrame(rows)).ravel().tolist() == [0, 0.25, 1]


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_a_threshold_in_a_heavy_tail_is_learned_and_saved(tmp_path, form):
    samples, toxic = np.column_stack([SQUEEZED["heavy tail"], RNG.random((1000, 2))]), LEVEL > -0.5
    machine = PhotonicClassifier(n_features=64).fit(form(samples[:700]), toxic[:700])
    machine.model_.save(tmp_path / "model.npz")
    assert np.mean(Model.load(tmp_path / "model.npz").predict(form(samples[700:])) == toxic[700:]) > 0.92
