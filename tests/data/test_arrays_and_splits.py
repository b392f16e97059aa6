import h5py
import numpy as np
import pytest
from scipy.io import savemat

from photelm import PhotelmError
from photelm.data import Dataset, load_dataset
from photelm.data.splits import split_dataset

X = np.random.default_rng(0).integers(0, 4096, (6, 4, 5)).astype(np.uint16)
Y = np.array([1, 2, 3, 1, 2, 3])


def matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["y"] = np.moveaxis(X, 0, -1).T, Y[None].astype(float)


SAVERS = {
    "a.npz": lambda path: np.savez_compressed(path, x=np.asfortranarray(X), Y=Y[:, None]),
    "split.npz": lambda path: np.savez(path, X_train=X[:4], y_train=Y[:4], X_test=X[4:], y_test=Y[4:]),
    "last.mat": lambda path: savemat(path, {"X": np.moveaxis(X, 0, -1), "y": Y.astype(float)}),
    "struct.mat": lambda path: savemat(path, {"data": {"X": X, "y": Y}}),
    "new.mat": matlab_73,
}


@pytest.mark.parametrize("name", SAVERS)
def test_array_files_hold_the_same_data(tmp_path, name):
    SAVERS[name](tmp_path / name)
    dataset = load_dataset(tmp_path / name)
    assert np.array_equal(dataset.samples, X)
    assert dataset.targets.tolist() == Y.tolist() and dataset.targets.dtype.kind == "i"


def test_a_npy_file_with_its_targets_elsewhere_or_in_a_column(tmp_path):
    np.save(tmp_path / "x.npy", X[:, 0]), np.save(tmp_path / "y.npy", Y)
    assert load_dataset(tmp_path / "x.npy", str(tmp_path / "y.npy")).targets.tolist() == Y.tolist()
    assert np.array_equal(load_dataset(tmp_path / "x.npy", "5").samples, X[:, 0, :4])


def test_an_ambiguous_sample_axis_is_not_guessed(tmp_path):
    savemat(tmp_path / "a.mat", {"X": np.zeros((6, 4, 6)), "y": Y})
    with pytest.raises(PhotelmError, match="first axis or the last"):
        load_dataset(tmp_path / "a.mat")


@pytest.mark.parametrize("seed", range(4))
def test_folds_cover_the_data_and_keep_classes_even_and_groups_whole(seed):
    rng = np.random.default_rng(seed)
    labels, groups = rng.integers(3, size=200), rng.integers(9, size=200)
    for own in (None, groups):
        splits = split_dataset(Dataset("d", labels, labels, groups=own), seed, folds=4)
        assert np.array_equal(np.sort(np.concatenate([split.test for split in splits])), np.arange(200))
        for split in splits:
            if own is None:
                assert np.bincount(labels[split.test]) == pytest.approx(np.bincount(labels) / 4, abs=1.5)
            else:
                assert not set(groups[split.train]) & set(groups[split.test])
