"""The files from which a lab can make a rig's masks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.types import Array
from photelm.optics.table import Table


def mask_levels(rig: Table) -> Array:
    """(rows, columns) the mask's gray levels on the SLM's pixels, whether the SLM or a plate carries them."""
    slm = rig.slm
    blocks = [
        rig.embedding.blocks(np.arange(count), (count - active) // 2)
        for count, active in zip(slm.pixels, slm.active_area, strict=True)
    ]
    return slm.gray(rig.arrays["embedding/mask"] * rig.embedding.depth)[np.ix_(*blocks)]


def blank_hologram(rig: Table) -> Array:
    """(rows, columns) the gray levels of the whole SLM without any data."""
    slm, mask = rig.slm, mask_levels(rig) * (not rig.embedding.on_plate)
    return slm.hologram(np.zeros(slm.pixels), mask + slm.carrier(np.arange(slm.pixels[1])))


def exports(rig: Table) -> dict[str, Any]:
    """By file name: arrays by name for .npz, and gray levels for images."""
    files: dict[str, Any] = {}
    if rig.embedding.on_plate and rig.embedding.kind != "none":
        files["masks/plate.png"] = mask_levels(rig).astype(np.min_scalar_type(rig.slm.gray_levels - 1))
    elif rig.embedding.kind == "trained":
        files["masks/slm.png"] = blank_hologram(rig).astype(np.min_scalar_type(rig.slm.gray_levels - 1))
        if rig.slm.gray_levels <= 256:  # many SLMs' own programs read nothing else
            files["masks/slm.bmp"] = files["masks/slm.png"]
    for element in rig.elements:
        files |= element.exports(rig.arrays_of(element.name), rig.laser.wavelength, rig.slm)
    return files


def write_exports(folder: Path, files: Mapping[str, Any]) -> None:
    """Write files that are given as by `exports`."""
    from PIL import Image

    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".npz"):
            np.savez(folder / name, **contents)
        else:
            Image.fromarray(contents).save(folder / name)
