"""Nested settings and arrays in one .npz file, without pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import atomically, check_format

_HEADER = "header.json"


def save_archive(path: Path, tree: dict[str, Any]) -> None:
    """Store whatever JSON can hold, with arrays anywhere in it.

    Args:
        path: The .npz file, which is replaced only once the new one is whole.
    """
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


class _Tree(dict[str, Any]):
    """The content of an archive. If a part is missing, this is an archive of another kind."""

    path: Path

    def __missing__(self, key: str) -> Any:
        raise PhotelmError(
            f"{self.path} is not the kind of file that is needed here: it holds no {key!r}. "
            "A model is a result's model.npz, and a forecaster is its forecaster.npz."
        )


def load_archive(path: Path, newest_format: int) -> dict[str, Any]:
    """What `save_archive` stored. Asking the result for a part that it lacks is a PhotelmError."""
    if not path.is_file():
        if path.with_name("forecaster.npz").is_file():
            raise PhotelmError(f"{path.parent} holds a forecaster. Open it in Python, with `Forecaster.load`.")
        raise PhotelmError(f"there is no {path}. Give the folder that `photelm run` wrote.")
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as stored:
                header = str(stored[_HEADER])
                tree = _Tree(json.loads(header, object_hook=lambda node: _array_or_table(node, stored)))
            found_format = tree.pop("format")
        except MemoryError:
            raise
        except Exception as cause:  # zipfile and NumPy raise a dozen kinds, depending on which byte is wrong
            raise PhotelmError(
                f"{path} is damaged, or photelm did not write it ({cause}). Train the model again."
            ) from None
    check_format(found_format, newest_format, path)
    tree["format"], tree.path = found_format, path
    return tree


def has_part(path: Path, name: str) -> bool:
    """Whether a file is an archive, of any format, whose tree has a part of that name."""
    with path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as stored:
                return {"format", name} <= set(json.loads(str(stored[_HEADER])))
        except Exception:  # as in load_archive
            return False


def _array_or_table(node: dict[str, Any], stored: Any) -> Any:
    return stored[node["$array"]] if "$array" in node else node
