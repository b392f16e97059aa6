"""A recording as one file for other programs."""

from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import atomically
from photelm.common.own_files import check_outside_recordings
from photelm.common.resources import require_memory
from photelm.common.types import Array
from photelm.data.recording import Recording


def export_recording(recording: Recording, path: Path, setup: Array) -> None:
    """Write H_train, y_train, H_test and y_test, corrected and in the data's order, with groups, times and setup.

    Args:
        setup: (bytes,) how the bench was set up, for photelm to read again.
    """
    from scipy.io import savemat

    check_outside_recordings(path)
    shape = recording.done, recording["features"].shape[1]
    if path.suffix.lower() not in (".npz", ".mat"):
        raise PhotelmError(f"cannot export as {path.name}. Give a name that ends in .npz or .mat.")
    if path.suffix.lower() == ".mat" and 4 * shape[0] * shape[1] >= 2**31:
        raise PhotelmError("the features exceed the 2 GB that MATLAB reads from such a file. Export as .npz.")
    require_memory(12 * shape[0] * shape[1], "exporting", "Read the recording with zarr instead.")
    features, is_test = np.empty(shape, np.float32), recording.column("is_test")
    for rows, block in recording.corrected():
        features[rows] = block
    columns = {
        "H": features,
        "y": recording.column("targets"),
        "groups": recording.column("groups"),
        "times": recording["times"][: recording.done][recording.rows],
    }
    arrays: dict[str, Any] = {"mask": recording["mask"][:], "rig": recording.facts["rig"], "setup": setup}
    parts = {"": np.ones(recording.done, bool)} if is_test is None else {"_train": ~is_test, "_test": is_test}
    for suffix, chosen in parts.items():
        arrays |= {name + suffix: column[chosen] for name, column in columns.items() if column is not None}
    with atomically(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".npz":
            np.savez(file, **arrays)
        else:
            savemat(file, arrays, oned_as="column")
