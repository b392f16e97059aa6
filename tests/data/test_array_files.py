from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from photelm import PhotelmError, diagnose
from photelm.data import load_dataset

from support import frames_of, measured

X = np.random.default_rng(0).integers(0, 4096, (6, 4, 5)).astype(np.uint16)
Y = np.array([1, 2, 3, 1, 2, 3])


def matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["X"], file["y"] = np.moveaxis(X, 0, -1).T, Y[None].astype(float)


def cells(items, shape=(1, -1)):
    return np.fromiter(items, object).reshape(shape)


def cells_73(path, as_struct=False):
    """As MATLAB writes them: references into #refs#, beside variables that are no data."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def refer(name, values):
            links = []
            for number, value in enumerate(values):
                links.append(file.create_dataset(f"#refs#/{name}{number}", data=np.atleast_2d(value).T).ref)
            file[name] = np.array(links, h5py.ref_dtype)[:, None]

        refer("shots/image" if as_struct else "frames", X)
        refer("shots/label" if as_struct else "labels", Y.astype(float))
        refer("notes", [1.0, np.eye(2)])
        file.create_group("#refs#/settings")["gain"] = [[2.0]]
        file["setup"] = np.array([[file["#refs#/settings"].ref, file["notes"].ref]], h5py.ref_dtype)
        file["nothing"] = np.zeros(2, np.uint64)
        file["nothing"].attrs.update(MATLAB_class=np.bytes_("cell"), MATLAB_empty=1)


def struct_array(path):
    savemat(path, {"shots": np.array(list(zip(X, Y, strict=True)), [("image", object), ("label", object)])})


SAVERS = {
    "cells.mat": lambda path: savemat(path, {"frames": cells(X), "labels": Y, "notes": cells(["a", 1, np.eye(2)])}),
    "columns.mat": lambda path: savemat(path, {"imgs": cells(X, (-1, 1)), "y": cells(Y, (-1, 1))}),
    "structs.mat": struct_array,
    "cells of structs.mat": lambda path: savemat(
        path, {"shots": cells({"image": x, "label": y} for x, y in zip(X, Y, strict=True))}
    ),
    "new cells.mat": cells_73,
    "new structs.mat": lambda path: cells_73(path, as_struct=True),
    "camel.mat": lambda path: savemat(path, {"XTrain": X[:2], "YTrain": Y[:2], "XTest": X[2:], "YTest": Y[2:]}),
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
    frames = measured(tmp_path / name)
    assert np.array_equal(frames_of(frames), X) and frames.targets.tolist() == Y.tolist()


def test_a_npy_file_with_its_targets_elsewhere_or_in_a_column(tmp_path):
    np.save(tmp_path / "x.npy", X[:, 0]), np.save(tmp_path / "y.npy", Y)
    assert load_dataset(tmp_path / "x.npy", str(tmp_path / "y.npy")).targets.tolist() == Y.tolist()
    assert np.array_equal(load_dataset(tmp_path / "x.npy", "5").samples, X[:, 0, :4])


def test_an_ambiguous_sample_axis_is_not_guessed(tmp_path):
    savemat(tmp_path / "a.mat", {"X": np.zeros((6, 4, 6)), "y": Y})
    with pytest.raises(PhotelmError, match="first axis or the last"):
        load_dataset(tmp_path / "a.mat")


def test_cells_of_several_sizes_are_images_for_run_only(tmp_path):
    savemat(tmp_path / "a.mat", {"X": cells(x[:, : 3 + n % 2] for n, x in enumerate(X)), "y": Y})
    assert np.array_equal(load_dataset(tmp_path / "a.mat").samples[1], X[1, :, :4])
    with pytest.raises(PhotelmError, match="several sizes"):
        frames_of(measured(tmp_path / "a.mat"))


def test_one_array_is_never_both_samples_and_targets(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, data=np.eye(6), exposure=3.0)
    with pytest.raises(PhotelmError, match="cannot be both"):
        measured(path, target="data", key="data")
    with pytest.raises(PhotelmError, match="--key"):
        measured(path, path, target="data")
    with pytest.raises(PhotelmError, match="--key"):
        load_dataset(path, "data")


WRONG = {
    "other arrays": lambda path: np.savez(path, a=X, b=X),
    "no arrays": lambda path: np.savez(path),
    "text": lambda path: path.write_text("1,2,3"),
    "empty": lambda path: path.write_bytes(b""),
    "a model": lambda path: path.write_bytes((Path(__file__).parents[1] / "stored/format-1/model.npz").read_bytes()),
    "objects": lambda path: np.savez(path, X=cells([{}] * 6), y=Y),
    "words": lambda path: np.savez(path, X=X.astype(str), y=Y),
    "one number": lambda path: np.savez(path, X=1, y=1),
    "no samples": lambda path: np.savez(path, X=X[:0], y=Y[:0]),
    "complex targets": lambda path: np.savez(path, X=X, y=Y * 1j),
    "a cube of targets": lambda path: np.savez(path, X=X, y=X),
    "cut short": lambda path: (np.savez(path, X=X, y=Y), path.write_bytes(path.read_bytes()[:-99])),
}


@pytest.mark.parametrize("load", [load_dataset, measured, diagnose])
@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_file_is_named(tmp_path, name, load):
    WRONG[name](tmp_path / "wrong.npz")
    with pytest.raises(PhotelmError, match=r"wrong\.npz"):
        load(tmp_path / "wrong.npz")
