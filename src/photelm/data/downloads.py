"""Find the files of a named data set, or download them."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import pooch

from photelm.common.errors import PhotelmError


def data_folders(name: str) -> list[Path]:
    """Where the files of data set `name` may be: under $PHOTELM_DATA, and last in the user's cache."""
    own = os.environ.get("PHOTELM_DATA")
    return [*([Path(own).expanduser() / name] if own else []), pooch.os_cache("photelm") / name]


def fetch(name: str, file: str, sha256: str, mirrors: Sequence[str]) -> Path:
    """The path of `file`, checked against its checksum. A failed download leaves nothing behind."""
    *own, cache = data_folders(name)
    for path in (folder / file for folder in own):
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
