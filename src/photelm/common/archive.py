"""Nested settings and arrays in one .npz file, without pickle."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import atomically, check_format

_HEADER = "header.json"


def save_archive(path: Path, tree: dict[str, Any]) -> None:
    """Store whatever JSON can hold, with arrays anywhere in it."""
    arrays: dict[str, Any] = {}

    def set_aside(array: Any) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        name = f"array{len(arrays)}"
        arrays[name] = np.array(array.tolist()) if array.dtype == object else array
        return {"$array": name}

    arrays[_HEADER] = np.array(json.dumps(tree, default=set_aside))
    with atomically(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_archive(path: Path, newest_format: int) -> dict[str, Any]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            tree: dict[str, Any] = json.loads(
                str(stored[_HEADER]), object_hook=lambda node: stored[node["$array"]] if "$array" in node else node
            )
    except FileNotFoundError:
        raise PhotelmError(f"there is no {path}. Give the folder that `photelm run` wrote.") from None
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as cause:
        raise PhotelmError(
            f"{path} is damaged, or photelm did not write it ({cause}). Train the model again."
        ) from None
    check_format(tree.get("format"), newest_format, path)
    return tree
