"""Measured features in one array file, for `diagnose`."""

from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.samples import spread_rows
from photelm.common.stored_arrays import ARRAY_SUFFIXES, StoredArray, open_arrays
from photelm.common.types import Array
from photelm.data.array_files import find_array, has_array, read_targets, sample_axis

_MOST_SAMPLES = 4000


def read_features(path: Path) -> tuple[Array, Array, Array | None]:
    """Up to 4,000 samples of the features H, their targets y and, if the file has them, their inputs X."""
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise PhotelmError(f"{path} is no array file. Give the folder of a result, or a .npz, .mat or HDF5 file.")
    arrays = open_arrays(path)
    part = "_train" if has_array(arrays, "y_train") else ""
    targets = read_targets(find_array(arrays, f"y{part}", path), path)
    rows = spread_rows(len(targets), _MOST_SAMPLES)

    def some(stored: StoredArray) -> Array:
        axis = sample_axis(stored.shape, len(targets), path)
        require_memory(16 * np.prod(stored.shape) * len(rows) / len(targets), f"reading {path}", "Bin the frames.")
        blocks = np.unique(rows // 256) * 256
        return np.concatenate([stored.read(slice(n, n + 256), axis)[rows[rows // 256 * 256 == n] - n] for n in blocks])

    if not has_array(arrays, f"H{part}"):
        return some(find_array(arrays, f"X{part}", path)), targets[rows], None
    inputs = some(find_array(arrays, f"X{part}", path)) if has_array(arrays, f"X{part}") else None
    return some(find_array(arrays, f"H{part}", path)), targets[rows], inputs
