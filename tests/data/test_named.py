import numpy as np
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
