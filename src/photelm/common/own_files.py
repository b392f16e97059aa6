"""Single files that photelm wrote, and may therefore replace. A hidden checksum beside each tells them apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from photelm.common.errors import PhotelmError
from photelm.common.files import checksum, write_text


def check_replaceable(path: Path, overwrite: bool) -> None:
    """Refuse to write where a file of the user's is, or an earlier output that is to stay.

    Args:
        path: The file that is to be written. It need not exist.
        overwrite: Whether an earlier output of photelm's may be replaced.
    """
    if path.is_dir():
        raise PhotelmError(f"{path} is a folder. Give --out the name of a file.")
    if not path.exists():
        return
    record = _record_of(path)
    is_ours = record.is_file() and record.read_bytes() == checksum(path).encode()
    if path.stat().st_size and not is_ours:
        raise PhotelmError(
            f"{path} is a file that this command did not write, or that was changed since, "
            "so even --overwrite leaves it alone. Move it, or choose another --out."
        )
    if not overwrite:
        raise PhotelmError(f"{path} exists. Choose another --out, or pass --overwrite.")


@contextmanager
def own_file(path: Path, overwrite: bool) -> Iterator[None]:
    """Write a file within this context, and it is remembered as photelm's own.

    Args:
        path: The file.
        overwrite: Whether an earlier output of photelm's may be replaced.
    """
    check_replaceable(path, overwrite)
    yield
    write_text(_record_of(path), checksum(path))


def _record_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.photelm")
