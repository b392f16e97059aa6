"""Recording in triggered bursts, on emulated devices: python benchmarks/triggered.py rate [SAMPLES] | shifts [RUNS]

The real ALP4lib and the drivers alp and pylon run on tests/emulated_bench.py. This needs: pip install ALP4lib
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import photelm
from photelm.data import load_dataset

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from emulated_bench import Table


def recorded(table, folder, *arguments, **options):
    with table.installed(), contextlib.redirect_stdout(io.StringIO()):  # ALP4lib prints
        return photelm.record(*arguments, bench=table.bench_file(folder), out=folder / "recording", **options)


def rate(folder, samples=70_000):
    """MNIST on 1080 x 1920 mirrors and 64 x 64 pixels, from the call of `record` to its return."""
    table = Table()
    start = time.process_time()
    recording = recorded(table, folder, "mnist", "dmd", samples=samples)
    seconds = time.process_time() - start - table.spent
    print(f"{seconds:.1f} s of processor time without the emulation: {samples / seconds:,.0f} samples a second")
    print(f"{table.time:.1f} s on the devices' clock, at an exposure of {1e6 * recording.facts['exposure']:.0f} us")
    print(f"{seconds + table.time:.1f} s in all, since the two take turns; taken again: {recording.retries}")
    print(f"A readout on that recording scores {photelm.fit(recording).score.value:.2%}")


def shifts(folder, runs=200):
    """Each recorded frame must be nearest to the light of its own sample, which the emulation knows."""
    digits, shifted, faults, again = load_dataset("digits"), 0, 0, 0
    rig = photelm.Rig.load("dmd").with_settings({"camera.pixels": [16, 16], "slm.code": "threshold"})
    for seed in range(runs):
        lost, extra = 10 ** np.random.default_rng(seed).uniform(-3, -1.5, 2)
        table, own = Table(seed, lost, lost if seed % 2 else extra, pixels=16, cells=8), folder / str(seed)
        own.mkdir()
        recording = recorded(table, own, digits, rig.with_settings({"slm.thresholds": [0.3]}), seed, samples=256)
        mirrors = recording["inputs"][:] > np.float32(0.3)
        expected = np.minimum(table.light(mirrors) * recording.facts["exposure"] + 2, 255)
        distances = np.linalg.norm(recording["features"][:][:, None] - expected, axis=2)
        shifted += np.sum(distances.diagonal() > distances.min(axis=1) + 1e-3)
        faults, again = faults + table.faults, again + sum(recording.retries.values())
    print(f"{runs} runs, {faults:,} lost or extra triggers, {again:,} bursts taken again, {shifted} labels shifted")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"rate": rate, "shifts": shifts}[sys.argv[1]](Path(scratch), *map(int, sys.argv[2:]))
