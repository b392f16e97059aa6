"""A `save` replaces only its own kind, and only `record` writes into a recording."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import photelm as library
from photelm import Model, PhotelmError, Rig
from photelm.common.archive import save_archive
from photelm.common.files import checksum
from photelm.model.forecaster import Forecaster

from support import BENCH_RIG

STORED = Path(__file__).parents[1] / "stored"
MODEL, FORECASTER = Model.load(STORED / "format-1/model.npz"), Forecaster.load(STORED / "format-1/forecaster.npz")
OWN_FILES = [
    (MODEL, ["format-1/model.npz", "format-1/fitted.npz", "format-2/model.npz", "format-2/fitted.npz"]),
    (FORECASTER, ["format-1/forecaster.npz"]),
    (BENCH_RIG, ["format-1/rig.toml", "format-2/rig.toml", "format-1/results/calibrate-twin/twin.toml"]),
]
TEXTS = {
    "bench.toml": '[slm]\ndriver = "alp"\n[camera]\ndriver = "a.py:B"',
    "faults.toml": "format = 1\n[virtual]\nlag = 2",
    "notes.toml": "# only a comment",
    "table.csv": "a,b\n1,2",
}


def contents(folder):
    return {path: path.is_file() and checksum(path) for path in folder.rglob("*")}


@pytest.mark.parametrize(("thing", "names"), OWN_FILES, ids=["model", "forecaster", "rig"])
def test_a_save_replaces_its_own_kind_of_any_format_and_nothing_else(tmp_path, thing, names):
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(text)
    np.savez(tmp_path / "mydata.npz", X=np.eye(3), readout=1, wiring=1, format=1)
    shutil.copy(STORED / "format-2/recording/setup.npz", tmp_path)
    for number, name in enumerate(name for other, own in OWN_FILES if other is not thing for name in own):
        shutil.copy(STORED / name, tmp_path / f"other-{number}{Path(name).suffix}")
    (tmp_path / "folder").mkdir()
    before = contents(tmp_path)
    for path in before:
        with pytest.raises(PhotelmError, match="left alone"):
            thing.save(path)
    assert contents(tmp_path) == before

    path = tmp_path / f"own{Path(names[0]).suffix}"
    for earlier in (b"", *((STORED / name).read_bytes() for name in names)):
        path.write_bytes(earlier)
        thing.save(path)
        assert path.read_bytes() != earlier and type(thing).load(path)


def test_a_later_format_and_a_rig_written_by_hand_are_replaced_too(tmp_path):
    save_archive(tmp_path / "model.npz", {"format": 99, "readout": {}})
    MODEL.save(tmp_path / "model.npz")
    assert (Model.load(tmp_path / "model.npz").readout.weights == MODEL.readout.weights).all()
    for text in ("[slm]\nfill_factor = 0.5", 'format = 99\n[[elements]]\nkind = "my-own"'):
        (tmp_path / "rig.toml").write_text(text)
        BENCH_RIG.save(tmp_path / "rig.toml")
        assert Rig.load(tmp_path / "rig.toml") == BENCH_RIG


@pytest.fixture
def recording(photelm):
    return Path(shutil.copytree(STORED / "format-2/recording", "rec")).absolute()


@pytest.mark.parametrize(
    "command",
    [
        "fit rec --out rec/features/c",
        "run digits --out rec/new/result",
        "run digits --out rec",
        "sweep digits --vary features=4 --out rec/sweep",
        "record digits --bench virtual --out rec/inner",
        "export rec --out rec/h.npz",
        "export rec --out rec/planes.zip",
        "predict model.npz rec --out elsewhere/../rec/p.csv",
        "rig free-space --out rec/rig.toml",
    ],
)
def test_no_command_writes_into_a_recording(photelm, recording, command):
    MODEL.save("model.npz")
    before = contents(recording)
    assert "lies in the recording" in photelm(*command.split(), fails=True).err
    assert contents(recording) == before


def test_nor_does_python_or_the_default_folder(photelm, recording, monkeypatch):
    before, result = contents(recording), library.Result.load(STORED / "format-1/results/fit")
    monkeypatch.chdir(recording / "features")
    for save in (MODEL.save, FORECASTER.save, BENCH_RIG.save, result.save, lambda _: result.save()):
        with pytest.raises(PhotelmError, match="lies in the recording"):
            save("c/new")
    assert "lies in the recording" in photelm("run", "digits", fails=True).err
    assert contents(recording) == before
