"""`predict --bench` and `adapt` on the bench of tests/judge_bench.py, which shares no code with the simulator.

    python benchmarks/closed_loop.py [free-space] [diffractive] [--seeds 101 102 ...]

Every accuracy is on the 360 test samples of the digits. Nothing was tuned on the default seeds.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import photelm
from photelm.common.types import no_progress
from photelm.data import load_dataset
from photelm.lab import BenchFile
from photelm.studies.bench.live import station_for

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from judge_bench import Table

QUIET = {"progress": no_progress}
DIGITS = load_dataset("digits")


def accuracy(model, rows, table, folder):
    answers = photelm.predict(model, DIGITS.samples[rows], bench=table.bench_file(folder), **QUIET)
    return f"{np.mean(answers['prediction'] == DIGITS.targets[rows]):.2%}"


def refusal(model, rows, table, folder):
    try:
        return f"not refused: {accuracy(model, rows, table, folder)}"
    except photelm.PhotelmError as error:
        return "refused, naming the placement" if "turned by" in str(error) else f"refused: {error}"


def adapted(simulated, table, folder):
    shown = table.shown
    found = photelm.adapt(simulated, "digits", bench=table.bench_file(folder), samples=100, **QUIET)
    cost = f"{table.shown - shown} patterns, {found.bench_seconds:.0f} s on the bench"
    return found.model, f"adapted {accuracy(found, simulated.test_rows, table, folder)} ({cost})"


def free_space(seeds, folder):
    simulated = photelm.run("digits", **QUIET)
    rows = simulated.test_rows
    print(f"simulated {simulated.metrics['accuracy']:.2%}")
    for seed in seeds:
        askew = {"seed": seed, "flip_x": seed % 2 == 0, "flip_y": seed % 3 == 0}
        table = Table(**askew)
        model, report = adapted(simulated, table, folder)
        bench = BenchFile.load(table.bench_file(folder))
        bench = bench.model_copy(update={"slm": bench.slm.model_copy(update={"phase_tolerance": 4.0})})
        recording = photelm.record("digits", bench=bench, out=folder / f"recording-{seed}", **QUIET)
        print(
            f"seed {seed}: aligned {accuracy(simulated, rows, Table(seed=seed, aligned=True), folder)}",
            f"askew {refusal(simulated, rows, table, folder)}",
            report,
            f"full recording {photelm.fit(recording, **QUIET).metrics['accuracy']:.2%}",
            drift(model, rows, Table(**askew, drift=0.5), folder),
            sep="; ",
        )


def drift(model, rows, table, folder):
    """Predict until the drift is noticed. The bench is then frozen as it is, and scored without any probes."""
    many = np.tile(rows, 8)
    try:
        photelm.predict(model, DIGITS.samples[many], bench=table.bench_file(folder), **QUIET)
    except photelm.PhotelmError as error:
        table.show, walked = frozen(table, table.shown), table.faults.drift * table.shown / 1000
        late = unwatched(model, rows, table, folder)
        return f"drift stopped it after {len(error.answers)} answers, at {walked:.2f} px and {late:.2%}"
    return "drift not noticed"


def frozen(table, count):
    def show(gray):
        Table.show(table, gray)
        table.shown = count

    return show


def unwatched(model, rows, table, folder):
    """The accuracy without any probes."""
    encoding = model.setup.encoding
    with station_for(model, BenchFile.load(table.bench_file(folder))) as station:
        station.exposure, station.flush = model.setup.exposure, 1
        features = model.front.features(station.expose(encoding.patterns(encoding.values(DIGITS.samples[rows]))))
    return np.mean(model.readout.decide(model.readout.scores(features)) == DIGITS.targets[rows])


def diffractive(seeds, folder):
    simulated = photelm.run("digits", "diffractive", train_optics=True, epochs=15, **QUIET)
    print(f"simulated {simulated.metrics['accuracy']:.2%}")
    for seed in seeds:
        table = Table("diffractive", seed, windows=40)
        refused = refusal(simulated, simulated.test_rows, table, folder)
        print(f"seed {seed}: askew {refused}; {adapted(simulated, table, folder)[1]}")


if __name__ == "__main__":
    parts = {"free-space": free_space, "diffractive": diffractive}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103, 104, 105])
    asked = parser.parse_args()
    for name in asked.parts:
        with tempfile.TemporaryDirectory() as scratch:
            print(name)
            parts[name](asked.seeds, Path(scratch))
