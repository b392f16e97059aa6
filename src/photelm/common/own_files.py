"""Where photelm may write: never into a recording, and over no file but one of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from photelm.common.errors import PhotelmError
from photelm.common.files import checksum, write_text


def is_recording(path: Path) -> bool:
    """Whether a folder, which need not exist, holds a recording, be it a damaged one."""
    has_samples = (path / "features" / "c").is_dir() and (path / "references" / "c").is_dir()
    return has_samples or ((path / "progress.json").is_file() and (path / "zarr.json").is_file())


def check_outside_recordings(path: Path) -> None:
    """Refuse a file or a folder to write to, if it lies in any recording. A measurement cannot be made again."""
    # A link may lead into a recording, or lie in one.
    places = [path.resolve(), path.parent.resolve()] if path.is_symlink() else [path.resolve()]
    for folder in (folder for place in places for folder in (place, *place.parents)):
        if is_recording(folder):
            raise PhotelmError(
                f"{path} lies in the recording {folder}, which only `record` writes to. Choose a place outside it."
            )


def check_savable(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Let the `save` of a `kind` of thing, such as "model", replace only a file that holds another such."""
    check_outside_recordings(path)
    if path.is_dir() or (path.exists() and path.stat().st_size and not is_of_kind(path)):
        raise PhotelmError(f"{path} exists and is no {kind} file, so it is left alone. Move it, or give another name.")


def check_replaceable(path: Path, overwrite: bool) -> None:
    """Refuse to write where a file of the user's is, or an earlier output that is to stay.

    A hidden checksum beside each output tells the two apart.

    Args:
        path: The file that is to be written. It need not exist.
    """
    check_outside_recordings(path)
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
    """Write a file within this context, and it is remembered as photelm's own."""
    check_replaceable(path, overwrite)
    yield
    write_text(_record_of(path), checksum(path))


def _record_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.photelm")
