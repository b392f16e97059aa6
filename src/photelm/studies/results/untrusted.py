"""Careful looks into a folder that may come from someone else."""

import json
from pathlib import Path
from typing import Any


def is_plain_file(path: Path) -> bool:
    """Whether this is a file, and not a link to one."""
    return path.is_file() and not path.is_symlink()


def stays_inside(name: str, folder: Path) -> bool:
    """Whether a path from a folder leads to a place inside it, even through links."""
    if Path(name).anchor or ".." in Path(name).parts:
        return False
    return (folder / name).parent.resolve().is_relative_to(folder.resolve())


def json_table(path: Path) -> dict[str, Any]:
    """The table in a JSON file; empty if the file is missing, is damaged or holds something else."""
    try:
        table = json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError:
        return {}
    return table if isinstance(table, dict) else {}
