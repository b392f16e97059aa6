"""Measured features in one array file, for `diagnose`."""

from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.samples import spread_rows
from photelm.common.stored_arrays import ARRAY_SUFFIXES, StoredArray, open_arrays
from photelm.common.types import Array
from photelm.data.array_files import sample_axis, target_columns
from photelm.data.array_names import find_array, find_samples, matching, own_parts, target_names

_MOST_SAMPLES = 4000


def read_features(path: Path, target: tuple[str, ...] = ()) -> tuple[Array, Array, Array | None]:
    """Up to 4,000 samples of the features H, their targets y and, if the file has them, their inputs X.

    Args:
        path: A .npz, .mat or HDF5 file. Of one with its own split, the training part is read.
        target: The name of the targets' array, if it is not y or the like.
    """
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise PhotelmError(f"{path} is no array file. Give the folder of a result, or a .npz, .mat or HDF5 file.")
    arrays = open_arrays(path)
    name = target_names(arrays, target, path)[0]
    part = own_parts(arrays, name)[0]
    labels = find_array(arrays, name, path, part)
    targets = target_columns([labels], path)
    rows = spread_rows(len(targets), _MOST_SAMPLES)

    def some(stored: StoredArray) -> Array:
        if stored.dtype.kind not in "biuf":
            raise PhotelmError(f"{path} holds {stored.dtype} {stored.shape}. Give real features of one size.")
        axis = sample_axis(stored, len(targets), path)
        require_memory(16 * stored.size * len(rows) / len(targets), f"reading {path}", "Bin the frames.")
        blocks = np.unique(rows // 256) * 256
        return np.concatenate([stored.read(slice(n, n + 256), axis)[rows[rows // 256 * 256 == n] - n] for n in blocks])

    features = find_samples(arrays, path, None, part, [labels], remedy="Name the features H and the targets y.")
    inputs = [arrays[key] for key in matching(arrays, "X", part) if arrays[key] is not features]
    return some(features), targets[rows], some(inputs[0]) if inputs else None
