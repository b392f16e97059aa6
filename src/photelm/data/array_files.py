"""Samples and targets in NumPy files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import check_finite
from photelm.common.types import Array, Arrays
from photelm.data.dataset import Dataset


def read_array_dataset(path: Path, target: str | None) -> Dataset:
    arrays = _read(path)
    targets = _find(arrays, target or "y", path)
    if targets.dtype.kind == "S":
        targets = np.char.decode(targets, "utf-8")
    if targets.ndim == 2 and targets.shape[1] == 1:
        targets = targets[:, 0]
    return Dataset(path.name, _samples(arrays, path), targets)


def read_array_samples(path: Path) -> Array:
    return _samples(_read(path), path)


def _samples(arrays: Arrays, path: Path) -> Array:
    samples = _find(arrays, "X", path)
    if not samples.ndim:
        raise PhotelmError(f"X in {path} is a single number. Give one sample per row.")
    check_finite(samples, f"X in {path}")
    return samples


def _read(path: Path) -> Arrays:
    try:
        with path.open("rb") as file:
            stored = np.load(file)
            return {"X": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise PhotelmError(
            f"{path} is damaged, or holds Python objects, which are unsafe to load. "
            "Save it again with numpy.savez, with text labels as y.astype(str)."
        ) from None


def _find(arrays: Arrays, key: str, path: Path) -> Array:
    matches = [key] if key in arrays else [name for name in arrays if name.lower() == key.lower()]
    if len(matches) != 1:
        raise PhotelmError(
            f"{path} holds {', '.join(arrays) or 'nothing'}, and no {key!r}. "
            "Save it as numpy.savez(path, X=samples, y=targets)."
        )
    return arrays[matches[0]]
