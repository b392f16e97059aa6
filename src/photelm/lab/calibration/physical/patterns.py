"""What is shown to calibrate a rig, and which pixels are read."""

import math

import numpy as np

from photelm.common.types import Array
from photelm.lab.calibration.physical.light import bare_optics, focusing_phase, sample_pitch
from photelm.optics import Camera
from photelm.rig import Realization

_MOST_SAMPLES = 96  # per side of the window
_BLOCKS = (8, 3, 5, 12)  # pixels per side. Small blocks show the crosstalk, and large ones the zero order
_SAMPLES_PER_SPOT, _FEWEST_SPOTS, _MOST_SPOTS = 170, 8, 24


def window(rig: Realization) -> Camera:
    """The camera that reads the middle of the rig's region, and skips pixels where the speckle is coarse."""
    camera = rig.camera
    grain = min(section.finest_detail for section in bare_optics(rig).path.sections) * camera.magnification
    stride = max(1, min(int(grain / camera.pixel_pitch / 1.5), min(camera.extent) // 32))
    stride -= 1 - stride % 2  # with an odd stride, the window can have the region's own center
    counts = [min((extent - 1) // stride + 1, _MOST_SAMPLES) for extent in camera.extent]
    pixels = tuple(count - (extent - count) % 2 for count, extent in zip(counts, camera.extent, strict=True))
    lattice = {"regions": pixels, "region_step": stride} if stride > 1 else {"regions": (1, 1), "region_step": 0}
    return camera.model_copy(update={"pixels": pixels, "binning": 1, "layout": "grid", "features": None, **lattice})


def spots(rig: Realization, rng: np.random.Generator) -> Array:
    """(rows, columns) gray levels that focus the light on scattered points, which can be told from far away.

    Args:
        rig: Its camera is the `window`.
    """
    camera, slm = rig.camera, rig.slm
    count = np.clip(math.prod(camera.pixels) // _SAMPLES_PER_SPOT, _FEWEST_SPOTS, _MOST_SPOTS)
    half = 0.45 * np.array(camera.pixels)
    points = [rng.uniform(-half, half)]
    while len(points) < count:  # of a few trials the loneliest is taken, so that no two spots merge
        trials = rng.uniform(-half, half, (6, 2))
        points.append(trials[np.linalg.norm(trials[:, None] - points, axis=2).min(axis=1).argmax()])
    y, x = camera.turned(*np.transpose(points) * sample_pitch(camera) / camera.pixel_pitch)
    return slm.gray(focusing_phase(rig, y + camera.offset[0], x + camera.offset[1], rng))


def speckles(rig: Realization, rng: np.random.Generator) -> Array:
    """(holograms, rows, columns) blocks of several sizes, at random gray levels over the whole range."""
    slm = rig.slm
    rows, columns = (np.arange(count) for count in slm.active_area)
    carrier = slm.carrier(columns + (slm.pixels[1] - len(columns)) // 2)
    holograms = []
    for block in _BLOCKS:
        levels = rng.integers(slm.gray_levels, size=(len(rows) // block + 1, len(columns) // block + 1))
        holograms.append((levels[np.ix_(rows // block, columns // block)] + carrier) % slm.gray_levels)
    return np.array(holograms)
