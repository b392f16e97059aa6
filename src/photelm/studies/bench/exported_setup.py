"""The setup that travels with an exported recording, so that the file is matched as its folder would be."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from photelm.common.archive import load_archive, save_archive
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays
from photelm.common.types import Array
from photelm.data.containers.array_names import is_export
from photelm.data.recording import FORMAT
from photelm.data.roles import is_path
from photelm.model.setup import Setup
from photelm.studies.migrations.setups import setup_of_export


def packed(setup: Setup) -> Array:
    """(bytes,) the setup as the content of a .npz file, which a MATLAB file can hold too."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "setup.npz")
        save_archive(file, {"format": FORMAT, "setup": setup.to_tree()})
        return np.fromfile(file, np.uint8)


def exported_setup(data: Any) -> Setup | None:
    """The setup of an exported recording, or None for any other data."""
    path = Path(data).expanduser() if is_path(data) else Path()
    arrays = open_arrays(path) if path.is_file() and path.suffix.lower() in ARRAY_SUFFIXES else {}
    if not is_export(arrays):
        return None
    if "setup" not in arrays:
        return setup_of_export(arrays)
    with TemporaryDirectory() as folder:
        file = Path(folder, f"setup of {path.name}")
        arrays["setup"].read().astype(np.uint8).tofile(file)
        return Setup.from_tree(load_archive(file, FORMAT)["setup"])
