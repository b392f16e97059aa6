"""The physical twin on the bench from first principles (tests/judge_bench.py). Everything here is simulated.

    python benchmarks/twin.py digits 101 102 103 104 105
    python benchmarks/twin.py mnist 101 102 103 104 105          # its first 3,000 training and 1,000 test samples
    python benchmarks/twin.py diffractive 101 102 103 104 105    # on digits

Each seed draws other faults. Times are CPU seconds, and include the simulation of the bench.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import photelm
from photelm.data import load_dataset
from photelm.evaluation import Inputs, pose_problems
from photelm.lab import BenchFile
from photelm.training.optics import train_optics

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from judge_bench import Table

EPOCHS = 20


def samples_of(name):
    """(samples, targets) for training, and the same for testing."""
    problem = pose_problems(load_dataset(name), 0)[0]
    data, split = problem.dataset, problem.split
    return [(data.samples[rows], data.targets[rows]) for rows in (split.train[:3000], split.test[:1000])]


def calibrated(table, rig, folder):
    bench, started = BenchFile.load(table.bench_file(folder)), time.process_time()
    twin = photelm.calibrate_rig(bench=bench, rig=rig)
    figures = {"frames": table.frames, "seconds": time.process_time() - started, "correlation": twin.correlation}
    assert twin.failure is None, twin.failure
    return bench, twin.rig, figures


def on_bench(result, test, bench, folder):
    """The accuracy in percent of a model, as it is, on the bench."""
    recording = photelm.record(test[0], bench=bench, model=result, out=folder)
    return 100 * np.mean(photelm.predict(result, recording)["prediction"] == test[1])


def twin_only(name, seed, folder):
    train, test = samples_of(name)
    bench, twin, figures = calibrated(Table("free-space", seed=seed), "free-space", folder)
    trained = photelm.run(train, twin, test=test)
    # The reference takes the SLM's response as it is, so `record` must not refuse it.
    lenient = bench.model_copy(update={"slm": bench.slm.model_copy(update={"phase_tolerance": 4.0})})
    recording = photelm.record(train, test=test, bench=lenient, out=folder / "all")
    return figures | {
        "on the twin": 100 * trained.metrics["accuracy"],
        "twin's readout on the bench": on_bench(trained, test, bench, folder / "test"),
        "full recording": 100 * photelm.fit(recording).metrics["accuracy"],
    }


def trained_mask(seed, folder):
    train, test = samples_of("digits")
    bench, twin, figures = calibrated(Table("diffractive", seed=seed), "diffractive", folder)
    problem = pose_problems(load_dataset("digits"), 0)[0]
    rig = train_optics(twin, problem, Inputs.fit(problem, 0), epochs=EPOCHS).rig
    trained = photelm.run(train, rig, test=test)
    adapted = photelm.adapt(trained, train, bench=bench, samples=100)
    return figures | {
        "on the twin": 100 * trained.metrics["accuracy"],
        "after adapt": 100 * np.mean(photelm.predict(adapted, test[0], bench=bench)["prediction"] == test[1]),
    }


if __name__ == "__main__":
    case, rows = sys.argv[1], []
    for seed in map(int, sys.argv[2:]):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            rows.append(trained_mask(seed, folder) if case == "diffractive" else twin_only(case, seed, folder))
        print(seed, ", ".join(f"{key} {value:.5g}" for key, value in rows[-1].items()), flush=True)
    print("mean", ", ".join(f"{key} {np.mean([row[key] for row in rows]):.5g}" for key in rows[0]))
