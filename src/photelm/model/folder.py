"""The folder of a result. An earlier result is replaced only on request, and only by a whole one."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from photelm.common.errors import PhotelmError


def unused_folder(stem: str) -> Path:
    """results/STEM, with a number if that exists. It is made at once, so that no other run takes it."""
    folder, number = Path("results") / stem, 1
    if folder.parent.exists() and not folder.parent.is_dir():
        raise PhotelmError("a file named results is in the way of the default folder. Give --out a folder.")
    while True:
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            return folder
        number += 1
        folder = folder.with_name(f"{stem}-{number}")


@contextmanager
def result_folder(folder: Path, outputs: tuple[str, ...], overwrite: bool) -> Iterator[Path]:
    """Yields a scratch folder in which to write any of `outputs`, which then replace those in `folder`.

    Any reason why that could not work is found before the work starts.
    """

    def earlier() -> list[str]:
        return [] if overwrite else [name for name in outputs if (folder / name).exists()]

    if folder.exists() and not folder.is_dir():
        raise PhotelmError(f"{folder} is a file. Give --out a folder.")
    if earlier():
        raise PhotelmError(f"{folder} already holds {earlier()[0]}. Choose another --out, or pass --overwrite.")
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="unfinished-", dir=folder))
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        with suppress(OSError):
            folder.rmdir()
        raise
    if earlier():
        raise PhotelmError(f"another run wrote to {folder} meanwhile. This one's result is in {scratch}.")
    # What an earlier result has and this one has not must go, or it would pass for a part of this one.
    for name in outputs if (folder / "result.json").exists() else ():
        if (folder / name).is_file() and not (scratch / name).exists():
            (folder / name).unlink()
    for file in sorted(
        (path for path in scratch.rglob("*") if path.is_file()), key=lambda path: path.suffix == ".json"
    ):
        target = folder / file.relative_to(scratch)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)
    shutil.rmtree(scratch)
