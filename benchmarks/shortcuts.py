"""What each of the compiler's shortcuts saves: CPU time with it and without it, side by side.

OMP_NUM_THREADS=1 python benchmarks/shortcuts.py
"""

import time
from unittest.mock import patch

import numpy as np

from photelm import Rig
from photelm.optics.engine.products import Dense
from photelm.simulation import Optics

COMPILER = "photelm.simulation.compiler"
# The preset, its cells and frames, and what takes the shortcut's place.
SHORTCUTS = {
    "three real products": ("scattering", 28, 512, f"{COMPILER}.ThreeProductDense", Dense),
    "a fiber's real modes": ("fiber", 28, 512, "photelm.simulation.responses._real_if_it_is", lambda step: step),
    "a fiber's symmetries": ("fiber", 112, 512, f"{COMPILER}.onto_modes", lambda steps, tolerance: list(steps)),
    "real patterns": ("dmd", 28, 512, f"{COMPILER}.DenseOnReals", Dense),
    "real modes of the light": ("ground-glass", 28, 512, "photelm.simulation.responses._LEAST_REAL", 10**9),
    "mirrored planes": ("multi-pass", 28, 128, f"{COMPILER}.mirrored", lambda step: step),
    "the camera's real modes": ("multi-pass", 28, 128, f"{COMPILER}.real_modes", lambda *given: None),
}


def seconds(job):
    start = time.process_time()
    return job(), time.process_time() - start


def times(rig, patterns):
    """The seconds for compiling, and the least of three for the frames."""
    optics, compiling = seconds(lambda: Optics.compile(rig, patterns.shape[1:]))
    return np.array([compiling, min(seconds(lambda: optics(patterns))[1] for _ in range(3))])


for name, (preset, side, count, target, plain) in SHORTCUTS.items():
    patterns = np.random.default_rng(0).random((count, side, side), np.float32)
    patterns = patterns.round() if preset == "dmd" else patterns  # like drawings, which take one mirror state a cell
    rig = Rig.load(preset).coded_for(patterns).built()
    quick = times(rig, patterns)
    with patch(target, plain):
        compiling, frames = times(rig, patterns) / quick
    print(f"Without {name}, {preset} takes {compiling:.2f} times as long to compile, and {frames:.2f} times per frame")
