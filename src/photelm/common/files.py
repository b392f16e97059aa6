"""Rules for the files that photelm stores."""

import csv
import errno
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from photelm.common.errors import PhotelmError

DELIMITERS = {".csv": ",", ".tsv": "\t"}
_SIGNED_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_PATIENCE = 10.0  # s for which another program may hold a file


def patiently(change: Callable[[], object]) -> None:
    """Change a file, as soon as other programs let go of it.

    Windows refuses to move, replace or delete a file that is open, and virus scanners, indexers and
    backups open each new file for a moment.
    """
    waited, pause = 0.0, 0.01
    while True:
        try:
            change()
            return
        except PermissionError as cause:
            if cause.errno != errno.EACCES or waited > _PATIENCE:  # Windows reports an open file as EACCES
                raise
        time.sleep(pause)
        waited, pause = waited + pause, min(2 * pause, 0.25)


def move(source: Path, target: Path) -> None:
    """Put a file or a folder in the place of `target`, whose own folder is made if need be."""
    target.parent.mkdir(parents=True, exist_ok=True)
    patiently(lambda: source.replace(target))


def delete(path: Path) -> None:
    """Delete a file, if it is there."""
    patiently(lambda: path.unlink(missing_ok=True))


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a scratch file to write, which replaces `path` only once it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        patiently(lambda: _sync(scratch))
        move(scratch, path)
    finally:
        delete(scratch)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Write a file in UTF-8, whole or not at all."""
    with atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def checksum(path: Path) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def table_delimiter(path: Path) -> str:
    """What separates the cells of a table of this name. A name that promises another format is refused.

    Args:
        path: The table, which need not exist.
    """
    if path.suffix.lower() not in DELIMITERS:
        raise PhotelmError(f"cannot write a table as {path.name}. Give a name that ends in .csv or .tsv.")
    return DELIMITERS[path.suffix.lower()]


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table in which no text can be taken for a formula by a spreadsheet."""
    delimiter = table_delimiter(path)
    with atomically(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(_inert, header))
        writer.writerows([_inert(cell) if isinstance(cell, str) and cell else cell for cell in row] for row in rows)


def write_columns(path: Path, columns: Mapping[str, Any]) -> None:
    """As `write_csv`, for named arrays of equal length."""
    cells = (column.tolist() if hasattr(column, "tolist") else column for column in columns.values())
    write_csv(path, list(columns), zip(*cells, strict=True))


def write_json(path: Path, tree: Mapping[str, Any]) -> None:
    """Write a JSON file, whole or not at all.

    Args:
        tree: Its content. Arrays in it become lists.
    """
    write_text(path, json.dumps(tree, indent=2, default=lambda array: array.tolist()))


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and len(cell) > 1 and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and not _SIGNED_NUMBER.fullmatch(str(cell)) else cell


def check_format(found: object, newest: int, origin: object) -> None:
    """Refuse a file that a later release wrote."""
    if found not in range(1, newest + 1):
        raise PhotelmError(
            f"{origin} has format {found!r}, and this photelm reads formats up to {newest}. Upgrade photelm."
        )
