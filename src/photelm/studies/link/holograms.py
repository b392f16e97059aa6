"""The files from which a lab sends a link's symbols."""

from typing import Any

import numpy as np

from photelm.optics.engine.sampling import Axis
from photelm.rig import Rig
from photelm.simulation.panel import LitPixels
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.transmissions import Transmissions

_BENCH = "oam-bench"


def transmitter_files(sent: Transmissions, alphabet: Alphabet) -> dict[str, Any]:
    """By file name: the symbols' fields, which `--modes` takes again, and each one's hologram.

    A hologram holds the gray levels of the active area of the preset `oam-bench`, whose first order is the field.
    All share one scale, so that the symbols keep their equal power.
    """
    beams, rig = sent.path.beams, Rig.load(_BENCH)
    size = rig.slm.active_area[0]
    finer = Axis(size, 2 * beams.grid.reach / size)
    fields = alphabet.of(beams.on(finer, np.eye(2), sent.wavelength))
    bare = rig.with_settings({"elements": [], "embedding.kind": "none", "laser.field_stop": True}).built()
    levels = LitPixels(bare, (size, size)).hologram(fields / np.abs(fields).max())
    files: dict[str, Any] = {f"holograms/{number:03}.png": own.astype(np.uint8) for number, own in enumerate(levels, 1)}
    stored = {
        "fields": alphabet.of(beams.fields),
        "pitch": beams.pitch,
        "names": alphabet.names,
        "bits": alphabet.bit_labels,
    }
    return files | {"alphabet.npz": {"format": 1} | stored}
