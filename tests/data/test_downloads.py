import hashlib
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from photelm import PhotelmError
from photelm.data import downloads

CONTENT = b"0123456789" * 100
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("PHOTELM_DATA", str(tmp_path / "own"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads.pooch, "os_cache", lambda name: tmp_path / "cache")
    for folder, content in (("whole", CONTENT), ("cut", CONTENT[:500])):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("folder", "cause"), [("cut", "fails its checksum"), ("absent", "download failed")])
def test_a_broken_download_caches_nothing_and_says_where_to_put_the_file(mirror, tmp_path, folder, cause):
    with pytest.raises(PhotelmError, match=f"{cause}.*by hand and put it in"):
        downloads.fetch("set", "file", CHECKSUM, [f"{mirror}/{folder}/"])
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_the_next_mirror_is_tried(mirror):
    assert downloads.fetch("set", "file", CHECKSUM, [f"{mirror}/cut/", f"{mirror}/whole/"]).read_bytes() == CONTENT


def test_a_folder_comes_from_an_archive_only_if_its_contents_are_right(mirror, tmp_path):
    checksum = hashlib.sha256(b"file" + CONTENT).hexdigest()
    for name in ("cut", "whole"):
        with tarfile.open(tmp_path / f"{name}.tar.gz", "w:gz") as archive:
            archive.add(tmp_path / name, "release/clips")
    with pytest.raises(PhotelmError, match="fails its checksum"):
        downloads.fetch_folder("set", "clips", checksum, f"{mirror}/cut.tar.gz")
    assert not list((tmp_path / "cache/set").iterdir())
    (path,) = downloads.fetch_folder("set", "clips", checksum, f"{mirror}/whole.tar.gz")
    assert path.read_bytes() == CONTENT
