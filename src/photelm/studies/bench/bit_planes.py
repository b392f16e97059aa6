"""The patterns that a mirror array showed, as the 24-bit images that its controller takes."""

import zipfile
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import atomically
from photelm.common.types import Array
from photelm.data.recording import Recording
from photelm.model.setup import Setup
from photelm.optics.parts.slm import exposures
from photelm.simulation.panel import LitPixels

PLANES = 24
_COLORS = "GRB"  # the order in which Texas Instruments' DLPC350 counts the planes


def pack_planes(patterns: Array) -> Array:
    """(rows, columns, 3) a color image in uint8. Planes without a pattern are off.

    Args:
        patterns: (up to 24, rows, columns) zeros and ones.
    """
    image = np.zeros((*patterns.shape[1:], 3), np.uint8)
    for plane, pattern in enumerate(patterns):
        image[..., "RGB".index(_COLORS[plane // 8])] |= pattern.astype(np.uint8) << (plane % 8)
    return image


def export_patterns(recording: Recording, path: Path) -> None:
    """Write BMP images of the whole array in the order of showing, and patterns.csv, which lists their planes."""
    from PIL import Image

    tree = recording.setup_tree()
    setup = Setup.from_tree(tree) if tree else None
    if setup is None or setup.encoding is None or not setup.rig.slm.has_mirrors or "inputs" not in recording:
        raise PhotelmError(
            "a .zip file holds a mirror array's patterns, and this recording has none. Export as .npz or .mat."
        )
    rig, slm = setup.rig, setup.rig.slm
    panel = LitPixels(rig.with_settings({"laser.field_stop": True}), setup.encoding.cells)
    whole = pack_planes(np.broadcast_to(rig.blank_hologram(), (PLANES, *slm.pixels)))
    active = tuple(
        slice((count - size) // 2, (count + size) // 2) for count, size in zip(slm.pixels, slm.active_area, strict=True)
    )
    order, lines = recording["order"][: recording.done], ["sample,image,plane,bit"]
    turns = len(exposures(setup.encoding.patterns(recording["inputs"][:1])))  # patterns per sample
    with atomically(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, start in enumerate(range(0, len(order), PLANES // turns)):
            rows = slice(start, min(start + PLANES // turns, len(order)))
            patterns = np.stack(exposures(setup.encoding.patterns(recording["inputs"][rows])), axis=1)
            whole[active] = pack_planes(panel.hologram(patterns.reshape(-1, *patterns.shape[2:])))
            name = f"{number:06d}.bmp"
            with archive.open(name, "w") as file:
                Image.fromarray(whole).save(file, "BMP")
            for plane, sample in enumerate(order[rows].repeat(turns)):
                lines.append(f"{sample},{name},{plane},{_COLORS[plane // 8]}{plane % 8}")
        archive.writestr("patterns.csv", "\n".join(lines) + "\n")
