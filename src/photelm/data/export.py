"""A recording as one file for other programs."""

from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import atomically
from photelm.common.resources import require_memory
from photelm.data.recording import Recording


def export_recording(recording: Recording, path: Path) -> None:
    """H_train, y_train, H_test and y_test, corrected and in the data's order, with times, mask and rig."""
    from scipy.io import savemat

    shape = recording.done, recording["features"].shape[1]
    if path.suffix.lower() not in (".npz", ".mat"):
        raise PhotelmError(f"cannot export as {path.name}. Give a name that ends in .npz or .mat.")
    if path.suffix.lower() == ".mat" and 4 * shape[0] * shape[1] >= 2**31:
        raise PhotelmError("the features exceed the 2 GB that MATLAB reads from such a file. Export as .npz.")
    require_memory(12 * shape[0] * shape[1], "exporting", "Read the recording with zarr instead.")
    features, is_test = np.empty(shape, np.float32), recording.column("is_test")
    assert is_test is not None
    for places, block in recording.corrected():
        features[places] = block
    columns = {
        "H": features,
        "y": recording.column("targets"),
        "times": recording["times"][: recording.done][recording.rows],
    }
    arrays: dict[str, Any] = {"mask": recording["mask"][:], "rig": recording.facts["rig"]}
    for part, chosen in (("train", ~is_test), ("test", is_test)):
        arrays |= {f"{name}_{part}": column[chosen] for name, column in columns.items() if column is not None}
    with atomically(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".npz":
            np.savez(file, **arrays)
        else:
            savemat(file, arrays, oned_as="column")
