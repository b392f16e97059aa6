"""A rig file reads arrays only from its own folder, and what is stored shows no path of this machine."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from photelm import PhotelmError, Rig
from photelm.optics import Lens
from photelm.rig import register_element

MATRIX = np.random.default_rng(0).normal(size=(4, 4))


@pytest.fixture
def home(tmp_path):
    """The rig's folder. Beside it lie private arrays."""
    (tmp_path / "home/arrays").mkdir(parents=True)
    for path in ("private.npy", "home/arrays/own.npy"):
        np.save(tmp_path / path, MATRIX)
    with h5py.File(tmp_path / "private.h5", "w") as file:
        file["T"] = MATRIX
    return tmp_path / "home"


def rig_naming(file, home, kind="transmission-matrix", key="file"):
    (home / "rig.toml").write_text(f"format = 1\n[[elements]]\nkind = '{kind}'\n{key} = '{file}'\n")
    return home / "rig.toml"


def matrix_of(rig):
    return rig.built(0).arrays["transmission-matrix/matrix"]


@pytest.mark.parametrize(
    "file", ["{out}/private.npy", "../private.npy", "arrays/../../private.npy", "link.npy", "up/private.npy"]
)
@pytest.mark.parametrize(("kind", "key"), [("transmission-matrix", "file"), ("fiber-loop", "mask_file")])
def test_a_path_that_leads_out_is_refused(home, file, kind, key):
    (home / "link.npy").symlink_to(home.parent / "private.npy")
    (home / "up").symlink_to(home.parent)
    with pytest.raises(PhotelmError, match=r"only from its own folder.*--trust"):
        Rig.load(rig_naming(file.format(out=home.parent), home, kind, key))


@pytest.mark.parametrize("file", ["arrays/own.npy", "{home}/arrays/own.npy", "arrays/../arrays/own.npy"])
def test_a_path_inside_opens_as_in_format_1(home, file):
    assert Rig.load(rig_naming(file.format(home=home), home)).files() == [home.resolve() / "arrays/own.npy"]


@pytest.mark.parametrize("way", ["link", "virtual", "external"])
def test_hdf5_that_refers_to_another_file_is_refused(home, way):
    with h5py.File(home / "tm.mat", "w") as file:
        if way == "link":
            file["group/T"] = h5py.ExternalLink(str(home.parent / "private.h5"), "T")
        elif way == "virtual":
            layout = h5py.VirtualLayout((4, 4), float)
            layout[:] = h5py.VirtualSource(home.parent / "private.h5", "T", (4, 4))
            file.create_virtual_dataset("T", layout)
        else:
            file.create_dataset("T", (4, 4), float, external=[(str(home.parent / "private.npy"), 128, 128)])
    with pytest.raises(PhotelmError, match="refers to another file"):
        Rig.load(rig_naming("tm.mat", home))


def test_a_path_nested_in_a_users_element_is_confined_too(home):
    @register_element
    class Plates(Lens):
        kind: str = "plates"
        focal_length: float = 0.1
        plates: dict[str, list[Path]]

    (home / "rig.toml").write_text("elements = [{kind = 'plates', plates = {red = ['../private.npy']}}]")
    with pytest.raises(PhotelmError, match="only from its own folder"):
        Rig.load(home / "rig.toml")
    Rig.load(home / "rig.toml", trusted=True).save(home / "new.toml")
    assert np.array_equal(np.load(Rig.load(home / "new.toml").files()[0]), MATRIX)


def test_a_saved_rig_moves_with_only_the_arrays_that_it_uses(home, tmp_path):
    savemat(tmp_path / "lab.mat", {"file": MATRIX, "dark": np.ones(4), "patients": np.arange(9)})
    settings = {"file": tmp_path / "lab.mat", "key": "file", "background": "dark"}
    rig = Rig.load(rig_naming("arrays/own.npy", home))
    rig = rig.with_settings({f"transmission-matrix.{key}": value for key, value in settings.items()})
    rig.save(tmp_path / "first/rig.toml")
    Rig.load(tmp_path / "first/rig.toml").save(tmp_path / "first/rig.toml")
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert np.array_equal(matrix_of(Rig.load(moved / "rig.toml")), matrix_of(rig))
    (copy,) = moved.glob("*.npz")
    with np.load(copy) as arrays:
        assert set(arrays) == {"file", "dark"}
    for text in (rig.to_toml(), json.dumps(rig.to_dict()), (moved / "rig.toml").read_text()):
        assert tmp_path.name not in text
    assert Rig.from_dict(pickle.loads(pickle.dumps(rig.to_dict()))) == rig


def test_files_of_one_name_stay_apart(home):
    np.save(home / "own.npy", 2 * MATRIX.T)
    files = [home / "own.npy", home / "arrays/own.npy"]
    first, second = (Rig(elements=[{"kind": "transmission-matrix", "file": file}]) for file in files)
    assert first.optics_key() != second.optics_key()
    Rig(elements=[{"kind": "transmission-matrix", "file": file} for file in files]).save(home / "both.toml")
    assert [file.read_bytes() for file in Rig.load(home / "both.toml").files()] == [f.read_bytes() for f in files]


def test_the_rig_command_prints_and_collects(photelm, home):
    expected = matrix_of(Rig.load(rig_naming("arrays/own.npy", home)))
    (home / "other.toml").write_text(photelm("rig", home / "rig.toml").out)
    Path("elsewhere").mkdir()
    with Path("elsewhere/other.toml").open("w") as file:
        subprocess.run([sys.executable, "-m", "photelm", "rig", home / "rig.toml"], stdout=file, check=True)
    photelm("rig", rig_naming(home.parent / "private.npy", home), "--trust", "--out", "new/rig.toml")
    for path in (home / "other.toml", Path("elsewhere/other.toml"), Path("new/rig.toml")):
        assert np.array_equal(matrix_of(Rig.load(path)), expected)
        assert home.parent.name not in path.read_text()
    assert "a new name" in photelm("rig", "fiber", "--out", "new/rig.toml", fails=True).err


def test_the_settings_for_color_cannot_name_a_file(home):
    path = rig_naming("arrays/own.npy", home)
    path.write_text(f"for_color = ['transmission-matrix.file={home.parent / 'private.npy'}']\n{path.read_text()}")
    with pytest.raises(PhotelmError, match="may not name a file"):
        Rig.load(path).suited_to(np.random.default_rng(0).random((4, 8, 8, 3)))
