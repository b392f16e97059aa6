"""Nothing of the user's is deleted or replaced, and no result is left half replaced."""

import json
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from photelm import Model, PhotelmError, Rig
from photelm.common.archive import save_archive
from photelm.common.files import checksum, write_csv
from photelm.studies.results.folder import check_folder, result_folder, unused_folder
from photelm.studies.results.written_files import RECORD, Written

from support import blobs, link_or_skip

LATER_PARTS = ("tolerances", "for_color", "drift")  # which format 1 did not have
STORED = Path(__file__).parents[1] / "stored/format-1"
OLD = {"result.json": "1", "model.npz": "old", "rig.toml": "old", "figures/a.svg": "old", "gone.csv": "old"}
NEW = {"result.json": "2", "model.npz": "new", "rig.toml": "new", "figures/a.svg": "new", "added.csv": "new"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, overwrite=True, **options):
    with result_folder(folder, overwrite, **options) as scratch:
        put(scratch, files)


def content(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_result_is_replaced_whole_on_request_and_other_files_stay(tmp_path):
    mine = {"notes.txt": "mine", "figures/mine.svg": "mine", "unfinished-chapters/new/one.tex": "mine"}
    put(tmp_path, mine)
    write(tmp_path, OLD, overwrite=False)
    with pytest.raises(PhotelmError, match="--overwrite"):
        write(tmp_path, NEW, overwrite=False)
    write(tmp_path, NEW)
    assert content(tmp_path) == NEW | mine


def test_an_edited_file_is_the_users(tmp_path):
    write(tmp_path, OLD)
    edited = {"rig.toml": "edited", "gone.csv": "edited"}
    put(tmp_path, edited)
    for _ in range(2):
        write(tmp_path, NEW)
        assert content(tmp_path) == NEW | edited | {"rig-of-result.toml": "new"}


def test_a_users_file_in_the_way_is_refused_early_or_the_work_is_kept(tmp_path):
    put(tmp_path, {"result.json": '{"format": 1}'})
    with pytest.raises(PhotelmError, match="did not write it"):
        check_folder(tmp_path, overwrite=True)
    with pytest.raises(PhotelmError, match="new result is in"):
        write(tmp_path, NEW)
    (kept,) = tmp_path.glob("new-result-*")
    assert content(kept) == NEW and (tmp_path / "result.json").read_text() == '{"format": 1}'


@pytest.mark.parametrize("name", ["result.npz", "report.html", "model.npz", "test-predictions.csv"])
def test_a_users_file_of_a_usual_name_is_noticed_before_the_data_is_read(photelm, name):
    put(Path("r"), {name: "mine"})
    assert "in the way" in photelm("run", "missing.csv", "--out", "r", "--overwrite", fails=True).err


def test_only_the_same_study_resumes(tmp_path):
    write(tmp_path, OLD, study="sweep-1")
    check_folder(tmp_path, overwrite=False, study="sweep-1")
    write(tmp_path, NEW, study="run")
    with pytest.raises(PhotelmError, match="--overwrite"):
        check_folder(tmp_path, overwrite=False, study="sweep-1")


def test_a_record_cannot_claim_files_outside_its_folder(tmp_path):
    put(tmp_path, {"data/mine.txt": "mine", "r/notes": ""})
    link_or_skip(tmp_path / "r/link", tmp_path / "data")
    names = ["../data/mine.txt", "link/mine.txt", str(tmp_path / "data/mine.txt")]
    Written("run", dict.fromkeys(names, checksum(tmp_path / "data/mine.txt"))).save(tmp_path / "r")
    write(tmp_path / "r", NEW)
    assert content(tmp_path / "data") == {"mine.txt": "mine"}


@pytest.mark.parametrize("step", range(len(OLD) + len(NEW) + 1))
@pytest.mark.parametrize("failure", [PermissionError, KeyboardInterrupt])
def test_a_failure_at_any_move_leaves_the_earlier_result_whole(tmp_path, monkeypatch, step, failure):
    write(tmp_path, OLD)
    moves, replace = [], Path.replace

    def fail_once(source, target):  # as Windows does with a file that is open
        if source.parent != target.parent:
            moves.append(source)
            if len(moves) == step + 1:
                raise failure
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises((PhotelmError, KeyboardInterrupt)) as caught:
        write(tmp_path, NEW)
    if failure is PermissionError:
        (kept,) = tmp_path.glob("new-result-*")
        assert str(kept) in str(caught.value)
        assert content(tmp_path) == OLD | {f"{kept.name}/{name}": text for name, text in NEW.items()}
    else:
        assert content(tmp_path) == OLD
    assert sorted(Written.read(tmp_path).unchanged(tmp_path)) == sorted(OLD)


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_results_get_the_usual_permissions(tmp_path):
    put(tmp_path, {"plain/file": ""})
    with result_folder(tmp_path / "r", False) as scratch:
        write_csv(scratch / "figures/a.csv", ["a"], [])
        modes = {stat.S_IMODE(path.stat().st_mode) for path in (scratch, scratch.parent)}
    assert modes == {stat.S_IMODE((tmp_path / "plain").stat().st_mode)}
    assert (tmp_path / "r/figures/a.csv").stat().st_mode == (tmp_path / "plain/file").stat().st_mode


STOPPED = """
import os, signal, sys
from pathlib import Path
import photelm
from photelm.cli import main

number, options, replace = int(sys.argv[1]), sys.argv[2:], Path.replace

def stop_halfway(source, target):
    if target == Path("r/result.json"):
        Path.replace = replace
        os.kill(os.getpid(), number)
    return replace(source, target)

class Stopped(photelm.Result):
    study = "stem"
    page = findings = None

    def _write(self, folder, progress, column_width):
        (folder / "result.json").write_text("stopped")
        (folder / "model.npz").write_text("stopped")
        if not options:
            os.kill(os.getpid(), number)

Path.replace = stop_halfway
def run(data: str):
    '''Stop.

    Args:
        data: Unused.
    '''
    return Stopped()

photelm.run = run
main(["run", "digits", "--overwrite", *options])
"""


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
def test_nothing_unfinished_stays_after_sigterm_or_a_kill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path("r"), OLD)

    def stop(number, *options):
        return subprocess.run([sys.executable, "-c", STOPPED, str(int(number)), *options]).returncode

    assert stop(signal.SIGTERM, "--out", "r") == 143 and content(Path("r")) == OLD
    assert stop(signal.SIGKILL, "--out", "r") == -9 and content(Path("r")) != OLD
    with pytest.raises(PhotelmError, match="--overwrite"):
        write(Path("r"), NEW, overwrite=False)
    assert content(Path("r")) == OLD
    assert stop(signal.SIGKILL) == -9 and list(Path("results/stem").iterdir())
    with pytest.raises(ZeroDivisionError), unused_folder("other"):
        raise ZeroDivisionError
    assert not list(Path("results").iterdir())


def test_a_run_at_work_is_left_alone_and_keeps_its_result(tmp_path):
    with pytest.raises(PhotelmError, match="meanwhile"), result_folder(tmp_path, False) as scratch:
        put(scratch, NEW)
        write(tmp_path, OLD, overwrite=False)
    assert content(next(tmp_path.glob("new-result-*"))) == NEW


@pytest.mark.parametrize("own_rig", [False, True])
def test_a_result_of_format_1_is_replaced_without_the_users_files(tmp_path, own_rig):
    rig = Rig.load(STORED / "rig.toml")
    summary = {"format": 1, "simulated": True, "readout": {}}
    summary["rig"] = {key: value for key, value in rig.to_dict().items() if key not in LATER_PARTS}
    mine = {"figures/mine.svg": "<svg/>", "figures/mine.csv": "mine", "points.csv": "mine", "excerpt.npz": "edited"}
    put(tmp_path, {"rig.toml": (STORED / "rig.toml").read_text(), "model.npz": "old", "test-predictions.csv": "old"})
    put(tmp_path, {"figures/b.svg": "old", "figures/b.csv": "old", "result.json": json.dumps(summary)})
    put(tmp_path, {"report.html": '<img src="data:image/svg+xml;base64,b2xk"><a href="figures/b.svg">'})
    if own_rig:
        mine["rig.toml"] = rig.with_settings({"camera.bit_depth": 13}).to_toml()
    put(tmp_path, mine)
    os.utime(tmp_path / "excerpt.npz", (0, (tmp_path / "report.html").stat().st_mtime + 60))
    with pytest.raises(PhotelmError, match="--overwrite"):
        write(tmp_path, NEW, overwrite=False)
    write(tmp_path, NEW)
    assert content(tmp_path) == NEW | mine | ({"rig-of-result.toml": "new"} if own_rig else {})


@pytest.mark.parametrize(
    "command",
    [
        "predict r p.csv --out p.csv",
        "predict r p.csv --out r/../p.csv",
        "predict r p.csv --out soft.csv",
        "predict r p.csv#sheet --out hard.csv",
        "predict r/model.npz p.csv --out r/model.npz",
        "export r --out r",
        "run r --out r/",
        "run digits --test r --out linked",
        "run digits --rig r/rig.toml --out linked",
        "run digits --set matrix.file=r/model.npz --out r",
        "sweep digits r/gone.csv --vary features=4 --out r",
        "fit r --out r",
        "diagnose linked --out r",
        "calibrate phase --from r/gone.csv --out r",
    ],
)
def test_out_is_never_an_input(photelm, command):
    write(Path("r"), OLD)
    Path("p.csv").write_text("prediction\n1\n")
    Path("hard.csv").hardlink_to("p.csv")
    for link, target in (("soft.csv", "p.csv"), ("linked", "r")):
        if link in command:
            link_or_skip(link, target)
    assert "the input" in photelm(*command.split(), "--overwrite", fails=True).err
    assert content(Path("r")) == OLD and Path("p.csv").read_text() == "prediction\n1\n"


def test_predict_writes_what_the_name_says_and_replaces_only_predictions(photelm):
    Path("new.csv").write_text("size,color\n3,red\n15,blue\n")
    command = ("predict", STORED / "model.npz", "new.csv", "--overwrite", "--out")
    for _ in range(2):
        photelm(*command, "p.tsv")
    assert Path("p.tsv").read_text().startswith("prediction\tp(no)\tp(yes)\n")
    assert ".csv or .tsv" in photelm(*command, "p.xlsx", fails=True).err
    for text in ("size,color\n1,red\n", "prediction,p(no),my remark\nno,1,checked\n", "\xff\x00"):
        Path("mine.csv").write_text(text, encoding="latin-1")
        assert "did not write" in photelm(*command, "mine.csv", fails=True).err
        assert Path("mine.csv").read_text(encoding="latin-1") == text


@pytest.mark.parametrize("name", ["e.npz", "e.mat"])
def test_export_replaces_only_an_export(photelm, name):
    command = ("export", STORED / "recording", "--overwrite", "--out", name)
    photelm(*command)
    photelm(*command)
    np.savez("d.npz", **dict(zip("Xy", blobs(), strict=True)))
    Path("d.npz").replace(name)
    assert "did not write" in photelm(*command, fails=True).err


def test_a_wrong_or_damaged_model_gets_one_message(tmp_path):
    path, whole = tmp_path / "model.npz", (STORED / "fitted.npz").read_bytes()
    for tree in ({"targets": np.zeros(3)}, {"rig": {}, "readouts": []}):
        save_archive(path, {"format": 1, **tree})
        with pytest.raises(PhotelmError, match="not the kind of file"):
            Model.load(path)
    for header in ("[]", "{}", "3", '{"format": 1, "a": {"$array": "b"}}'):
        np.savez(path, **{"header.json": header})
        with pytest.raises(PhotelmError, match="damaged"):
            Model.load(path)
    weights, rng = Model.load(STORED / "fitted.npz").readout.weights, np.random.default_rng(0)
    for place in rng.integers(len(whole), size=150):
        path.write_bytes(whole[:place] + rng.bytes(4) + whole[place + 4 :])
        try:
            assert np.array_equal(Model.load(path).readout.weights, weights)
        except PhotelmError as error:
            assert "damaged" in str(error)
