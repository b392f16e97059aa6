"""Find the files of a named data set, or download them."""

import hashlib
import logging
import os
import tarfile
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

from photelm.common.errors import PhotelmError
from photelm.common.files import move

with warnings.catch_warnings():
    # pooch imports tqdm's notebook bar, which we never show, and which warns in a notebook without ipywidgets.
    warnings.filterwarnings("ignore", "IProgress not found")
    import pooch


def data_folders(name: str) -> list[Path]:
    """Where the files of a data set may be: under $PHOTELM_DATA, and last in the user's cache."""
    cache = pooch.os_cache("photelm") / name
    chosen = os.environ.get("PHOTELM_DATA")
    return [Path(chosen).expanduser() / name, cache] if chosen else [cache]


def fetch_folder(name: str, folder: str, sha256: str, archive_url: str) -> list[Path]:
    """The files in one folder of a data set, which is downloaded if it is not here."""
    *local, cache = (parent / folder for parent in data_folders(name))
    for place in (*local, cache):
        if place.is_dir():
            files = sorted(path for path in place.iterdir() if not path.name.startswith("."))
            if _digest((path.name, path.read_bytes()) for path in files) != sha256:
                raise PhotelmError(f"the files in {place} fail their checksum. Replace them from {archive_url}.")
            return files
    pooch.get_logger().setLevel(logging.WARNING)
    cache.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache.parent) as scratch:
        try:
            # An archive made on demand may change its bytes, so its contents are checked instead.
            with tarfile.open(pooch.retrieve(archive_url, None, fname="archive", path=scratch)) as archive:
                members = (member for member in archive if Path(member.name).parent.name == folder)
                contents = {Path(m.name).name: file.read() for m in members if (file := archive.extractfile(m))}
            failure = "" if _digest(sorted(contents.items())) == sha256 else "the download fails its checksum"
        except (tarfile.TarError, EOFError):
            failure = "the download fails its checksum"
        except OSError as cause:
            failure = f"the download failed with {type(cause).__name__}"
        if failure:
            raise PhotelmError(
                f"cannot get {name}: {failure}. Unpack {archive_url} by hand and put its folder {folder} in "
                f"{cache.parent}, or in a folder {name}/ under $PHOTELM_DATA."
            )
        unpacked = Path(scratch) / folder
        unpacked.mkdir()
        for file_name, content in contents.items():
            (unpacked / file_name).write_bytes(content)
        move(unpacked, cache)
    return sorted(cache.iterdir())


def _digest(files: Iterable[tuple[str, bytes]]) -> str:
    digest = hashlib.sha256()
    for name, content in files:
        digest.update(name.encode() + content)
    return digest.hexdigest()


def fetch(name: str, file: str, sha256: str, mirrors: Sequence[str]) -> Path:
    """The path of one file of a data set, which is downloaded if it is not here.

    A failed download leaves nothing behind.

    Args:
        mirrors: Addresses of folders that hold it, which are tried in turn.
    """
    *local, cache = data_folders(name)
    for path in (folder / file for folder in local):
        if path.is_file():
            if pooch.file_hash(path) != sha256:
                raise PhotelmError(
                    f"{path} fails its checksum, so it is cut short or is another file. "
                    f"Replace it with {mirrors[0]}{file}."
                )
            return path
    pooch.get_logger().setLevel(logging.WARNING)
    failure = ""
    for mirror in mirrors:
        try:
            return Path(pooch.retrieve(mirror + file, f"sha256:{sha256}", fname=file, path=cache))
        except ValueError:
            failure = "the download fails its checksum"
        except OSError as cause:
            failure = failure or f"the download failed with {type(cause).__name__}"
    raise PhotelmError(
        f"cannot get {file}: {failure}. Fetch {mirrors[0]}{file} by hand and put it in {cache}, "
        f"or in a folder {name}/ under $PHOTELM_DATA."
    )
