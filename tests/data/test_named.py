import numpy as np
import pandas as pd
import pytest

from photelm.data import load_dataset

from support import data_path


@pytest.mark.parametrize(("name", "first_labels"), [("mnist", [5, 0, 4]), ("fashion-mnist", [9, 0, 0])])
def test_image_sets_have_their_own_split(name, first_labels):
    data_path(name)
    dataset = load_dataset(name)
    assert dataset.samples.shape == (70_000, 28, 28)
    assert np.array_equal(np.flatnonzero(dataset.is_test), np.arange(60_000, 70_000))
    assert dataset.targets[:3].tolist() == first_labels


@pytest.mark.parametrize(
    ("name", "sizes"), [("fsdd", [2700, 300]), ("mushroom", [4124, 1520]), ("abalone", [3480, 696])]
)
def test_the_papers_splits(name, sizes):
    data_path(name)
    assert np.bincount(load_dataset(name).is_test).tolist() == sizes


def test_least_squares_finds_the_abalone_split_a_kind_one():
    data_path("abalone")
    data = load_dataset("abalone")
    x, test = pd.get_dummies(data.samples).to_numpy(float), data.is_test
    errors = x[test] @ np.linalg.lstsq(x[~test], data.targets[~test])[0] - data.targets[test]
    assert np.sqrt(np.mean(errors**2)) / 28 == pytest.approx(0.073, abs=5e-4)
