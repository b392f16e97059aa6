"""The bench's figures: python benchmarks/bench.py overhead | kills | fit | twin | cameras"""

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
    from photelm.evaluation import pose_problems
    from photelm.lab import BenchFile, Station
    from photelm.lab.virtual import VirtualClock
    from photelm.studies.bench.record.acquisition import acquire
    from photelm.studies.bench.record.folder import begin_recording
    from photelm.studies.bench.record.plan import training_plan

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
            frame = frames[Devices.shown][self.grabbed % 2]
            return frame if self.seconds >= 1e-3 else frame >> 2

    rng, dark = np.random.default_rng(0), np.zeros((1024, 1280), np.uint8)
    frames = [
        rng.integers(100, size=dark.shape, dtype="u1") + rng.integers(2, size=(2, *dark.shape), dtype="u1")
        for _ in range(97)
    ]
    station = Station(
        Rig.load("multimodal").built(0), BenchFile(), Devices((1200, 1920)), Devices(dark.shape), VirtualClock()
    )
    station.exposure, station.flush, station.noise = 1e-3, 1, 0.15
    plan = training_plan(pose_problems(load_dataset("mnist"))[0], station.rig, 0, 1000)
    recording = begin_recording(station, plan, folder / "recording")
    start, grabbed = time.perf_counter(), station.sensor.grabbed
    acquire(station, plan.inputs, recording)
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

    import photelm
    from photelm.data import load_dataset
    from photelm.data.recording import Recording
    from photelm.studies.bench.matching import recording_scores

    for job in ("calibrate twin --out twin", "record mnist --samples 14000 --out recording"):
        subprocess.run([*PHOTELM, *job.split(), "--bench", "virtual"], cwd=folder, check=True)
    recording = Recording(folder / "recording")
    same_samples = load_dataset("mnist").subset(np.sort(recording["order"][:]))
    model = photelm.run(same_samples, folder / "twin/twin.toml").model
    right = model.readout.decide(recording_scores(model, recording)) == same_samples.targets
    print(
        f"Trained on the twin {right[same_samples.is_test].mean():.2%}, on the bench "
        f"{photelm.fit(recording).score.value:.2%}"
    )


def cameras(folder):
    """Digits on virtual cameras with the habits of real ones: fitted on each recording, and by a simulated model."""
    import numpy as np

    import photelm
    from photelm.data import load_dataset
    from photelm.lab import BenchFile
    from photelm.studies.bench.matching import recording_scores

    digits, rig = load_dataset("digits"), photelm.Rig.load("free-space").with_features(1024)
    rig = rig.with_settings({"laser.power": "400 nW"})  # so bright that it wants less than the least exposure
    habits = {
        "plain": {},
        "least exposure of 200 us": {"least_exposure": 200e-6},
        "the same, steps of 50 us, black level 10": {"least_exposure": 2e-4, "exposure_step": 5e-5, "black_level": 10},
        "12 bits in 16, right": {"bits_in_16": 12},
        "12 bits in 16, left": {"bits_in_16": 12, "alignment": "left"},
    }
    for number, (name, faults) in enumerate(habits.items()):
        bench = BenchFile.model_validate({"virtual": faults})
        recording = photelm.record(digits, rig, bench=bench, out=folder / str(number))
        model = photelm.run(digits, rig.with_settings({"camera.bit_depth": faults.get("bits_in_16", 8)})).model
        right = model.readout.decide(recording_scores(model, recording)) == digits.targets
        print(
            f"{name}: fitted {photelm.fit(recording).score.value:.1%}, "
            f"simulated model {right[recording.column('is_test')].mean():.1%}, "
            f"least correlation {np.min(recording['references'][:][..., 2]):.4f}, "
            f"exposure {1e6 * recording.facts['exposure']:.0f} us, "
            f"{recording['times'][0]:.0f} s of bench time before the first sample, retaken {recording.retries}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {job.__name__: job for job in (overhead, kills, fit, twin, cameras)}[sys.argv[1]](Path(scratch))
