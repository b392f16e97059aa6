"""How many patterns `calibrate twin` shows, on a bench that shares no code with photelm.

    python benchmarks/matrix_frames.py 16 28

Each argument is a number of cells per side. The bench is a Gaussian matrix onto 16 x 16 pixels, with about 2,000
photons each. The twin is then judged on new patterns, against the matrix itself.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import photelm
from photelm.simulation import forward


class Table:
    """Serves as the SLM, the camera and their clock."""

    def __init__(self, cells):
        self.cells, self.shown, self.time, self.rng = cells, 0, 0.0, np.random.default_rng(cells)
        self.matrix = self.rng.normal(size=(cells**2, 256, 2)) @ [1, 1j] / (2**0.5 * cells)
        self.light, self.exposure = np.zeros(256), 1e-3

    def show(self, gray):
        self.shown += 1
        self.light = np.abs(np.exp(2j * np.pi * gray[::4, ::4].ravel() / 256) @ self.matrix) ** 2

    def grab(self):
        return np.minimum(self.rng.poisson(1e6 * self.exposure * self.light) // 3, 4095).reshape(16, 16).astype("u2")

    def set_exposure(self, seconds):
        self.exposure = seconds
        return seconds

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds


class Device:
    def __init__(self, shape, bit_depth):
        self.shape, self.bit_depth, self.clock = tuple(shape), bit_depth, sys.modules["__main__"].TABLE
        self.show, self.grab, self.set_exposure = self.clock.show, self.clock.grab, self.clock.set_exposure

    def close(self):
        pass


if __name__ == "__main__":
    for side in map(int, sys.argv[1:]):
        TABLE, area = Table(side), [4 * side] * 2
        rig = photelm.Rig.from_dict({"slm": {"pixels": area, "active_area": area}, "camera": {"pixels": [16, 16]}})
        with tempfile.TemporaryDirectory() as folder:
            bench = Path(folder, "bench.toml")
            bench.write_text(
                f"[slm]\ndriver = '__main__:Device'\noptions = {{shape = {area}, bit_depth = 8}}\n"
                "[camera]\ndriver = '__main__:Device'\noptions = {shape = [16, 16], bit_depth = 12}\n"
            )
            start = time.process_time()
            twin = photelm.calibrate_twin(bench=bench, rig=rig, cells=side)
        new = np.random.default_rng(1).random((200, side, side), np.float32)
        found = forward(twin.rig, new).reshape(200, -1)
        true = np.abs(np.exp(1j * np.pi * new.reshape(200, -1)) @ TABLE.matrix) ** 2
        worst = min(np.corrcoef(ours, theirs)[0, 1] for ours, theirs in zip(found.T, true.T, strict=True))
        print(
            f"N = {side**2}: {twin.n_frames / side**2:.1f} N pairs, and {TABLE.shown / side**2:.1f} N patterns with "
            f"those for timing and references. R2 {twin.r2:.4f}; the worst pixel correlates by {worst:.4f} with the "
            f"matrix. {time.process_time() - start:.0f} s of processor time."
        )
