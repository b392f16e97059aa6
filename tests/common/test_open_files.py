"""Another program that holds a file for a moment stops no write, and one that holds on is named."""

import errno
import os
import threading
from collections import Counter
from pathlib import Path

import pytest

from photelm import PhotelmError, Result, fit, record
from photelm.common import files
from photelm.data.recording import Recording

from support import BENCH_RIG


def recorded(path, progress=None):
    return record("digits", BENCH_RIG, bench="virtual", out=path, samples=130, progress=progress)


def hold(monkeypatch, is_held):
    """Refuse as Windows does to move or delete the files for which `is_held(path)`."""

    def refusing(change):
        def changed(path, *target, **options):
            if is_held(Path(*target or [path])):
                raise PermissionError(errno.EACCES, "Access is denied", str(path))
            return change(path, *target, **options)

        return changed

    monkeypatch.setattr(Path, "replace", refusing(Path.replace))
    monkeypatch.setattr(Path, "unlink", refusing(Path.unlink))


def test_a_scanner_that_opens_every_file_stops_nothing(tmp_path, monkeypatch):
    expected, attempts = recorded(tmp_path / "plain"), Counter()

    def every_other_time(path):
        attempts[path] += 1
        return attempts[path] % 2 and path.name != "photelm.lock"

    hold(monkeypatch, every_other_time)
    found = recorded(tmp_path / "scanned")
    assert (found["features"][:] == expected["features"][:]).all() and attempts[found.path / "features/c/0/0"] == 2
    result = fit(found)
    for _ in range(2):
        result.save(tmp_path / "result", overwrite=True)
    assert Result.load(tmp_path / "result").metrics == result.metrics


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
def test_a_file_that_is_really_open_for_a_moment(tmp_path):
    opened = []

    def scan(stage, done, total):
        if stage == "Recording" and done < total:
            opened.append((tmp_path / "progress.json").open("rb"))
            threading.Timer(1.5, opened[-1].close).start()

    assert recorded(tmp_path, scan).done == 130 and len(opened) == 3


def test_a_file_that_stays_open_is_named_as_the_cause(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(PhotelmError) as caught:
        patch.setattr(files, "_PATIENCE", 0.05)
        hold(patch, lambda path: path.name == "progress.json" and path.exists())
        recorded(tmp_path)
    assert "progress.json" in str(caught.value) and "Close any program" in str(caught.value)
    assert "disk" not in str(caught.value).replace(str(tmp_path), "")
    assert Recording(tmp_path).done == 0 and recorded(tmp_path).done == 130
