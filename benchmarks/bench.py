"""The bench's figures: python benchmarks/bench.py overhead | kills | fit | twin"""

import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import seconds_and_gigabytes

PHOTELM = [sys.executable, "-m", "photelm"]


def overhead(folder):
    """The whole recording loop, between devices that take no time."""
    import numpy as np

    from photelm import Rig
    from photelm.data import load_dataset
    from photelm.lab import BenchFile, Station
    from photelm.lab.virtual import VirtualClock
    from photelm.rig import Realization
    from photelm.studies import record
    from photelm.studies.points import Problem

    class Devices:
        bit_depth, shown, grabbed = 8, 0, 0

        def __init__(self, shape):
            self.shape = shape

        def show(self, gray):
            Devices.shown = int(gray[400:800:40, 760:1160:40].sum()) % len(frames)

        def set_exposure(self, seconds):
            self.seconds = seconds
            return seconds

        def grab(self):
            self.grabbed += 1
            return frames[Devices.shown][self.grabbed % 2] if self.seconds > 1e-6 else dark

    rng, dark = np.random.default_rng(0), np.zeros((1024, 1280), np.uint8)
    frames = [
        rng.integers(100, size=dark.shape, dtype="u1") + rng.integers(2, size=(2, *dark.shape), dtype="u1")
        for _ in range(97)
    ]
    station = Station(
        Realization.draw(Rig.load("multimodal"), 0),
        BenchFile(),
        Devices((1200, 1920)),
        Devices(dark.shape),
        VirtualClock(),
    )
    station.exposure, station.flush, station.noise = 1e-3, 1, 0.15
    problem = Problem.of(load_dataset("mnist"), samples=1000)
    about = {"notes": [], "name": "", "split": "", "credit": ""}
    recording = record.begin_recording(
        station, problem, folder / "recording", {"seed": 0, "choice of --frames": False}, about
    )
    start, grabbed = time.perf_counter(), station.sensor.grabbed
    record.acquire(station, problem, recording)
    milliseconds = 1e3 * (time.perf_counter() - start)
    print(
        f"{milliseconds / 1000:.1f} ms a sample, of {(station.sensor.grabbed - grabbed) / 1000:.1f} camera frames each"
    )


def kills(folder):
    import numpy as np

    from photelm.data import load_dataset
    from photelm.data.recording import Recording, is_recording

    def done():
        return (
            json.loads((folder / "killed/progress.json").read_text())["done"] if is_recording(folder / "killed") else 0
        )

    command = [*PHOTELM, "record", "digits", "--bench", "virtual", "--out"]
    subprocess.run([*command, folder / "whole"], check=True)
    rng, stops = np.random.default_rng(0), []
    for number in range(20):
        with subprocess.Popen([*command, folder / "killed"]) as process:
            # Every fourth kill falls in the start-up, and the others after the next block is stored.
            before = done()
            while number % 4 and done() == before and process.poll() is None:
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.2 if number % 4 else 2))
            assert process.poll() is None
            process.kill()
        stops.append(done())
    subprocess.run([*command, folder / "killed"], check=True)
    whole, killed = (Recording(folder / name) for name in ("whole", "killed"))
    first, second = (own["features"][:][own.rows].astype(float) for own in (whole, killed))
    nearest = np.argmin((first**2).sum(axis=1) - 2 * second @ first.T, axis=1)
    print("Killed at", stops, "of", killed.total)
    print("Each sample once:", np.array_equal(np.sort(killed["order"][:]), np.arange(killed.total)))
    print("Labels right:", np.array_equal(killed.column("targets"), load_dataset("digits").targets))
    print("Frames nearest to their own in an unbroken recording:", np.sum(nearest == np.arange(killed.total)))


def write_frames(folder):
    import numpy as np
    import tifffile

    rng = np.random.default_rng(0)
    classes, labels = rng.integers(200, size=(10, 256, 256), dtype="u2"), rng.integers(10, size=20_000)
    np.save(folder / "labels.npy", labels)
    frames = (classes[label] + rng.integers(3800, size=(256, 256), dtype="u2") for label in labels)
    tifffile.imwrite(folder / "frames.tif", frames, shape=(20_000, 256, 256), dtype="u2")


def fit(folder):
    writer = multiprocessing.Process(target=write_frames, args=(folder,))
    writer.start()
    writer.join()
    print("{:.0f} s, {:.2f} GB".format(*seconds_and_gigabytes(f"fit {folder}/frames.tif --labels {folder}/labels.npy")))


def twin(folder):
    """A readout trained on the twin against one trained on the bench, both tested on the bench."""
    import numpy as np

    from photelm import Rig, studies
    from photelm.data import load_dataset
    from photelm.data.recording import Recording
    from photelm.studies.fit import fit_recording
    from photelm.studies.recorded import recording_scores

    for job in ("calibrate twin --out twin", "record mnist --samples 14000 --out recording"):
        subprocess.run([*PHOTELM, *job.split(), "--bench", "virtual"], cwd=folder, check=True)
    recording = Recording(folder / "recording")
    same_samples = load_dataset("mnist").subset(np.sort(recording["order"][:]))
    model = studies.run(same_samples, Rig.load(folder / "twin/twin.toml")).model
    right = model.readout.decide(recording_scores(model, recording)) == same_samples.targets
    print(
        f"Trained on the twin {right[same_samples.is_test].mean():.2%}, on the bench "
        f"{fit_recording(recording.path).score.value:.2%}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {job.__name__: job for job in (overhead, kills, fit, twin)}[sys.argv[1]](Path(scratch))
