"""Time every command and Python call against the Gram product: one 60,000 x 4,096 float32 H.T @ H.

    python benchmarks/speed.py [--only TEXT] [--runs N] [--list]

Each job runs in a process of its own, on a small and a large input. A command is timed from start to end, with its
page. A Python call is timed without its imports and preparations, but its peak memory includes them.
It needs MNIST and Fashion-MNIST, the extras `design` and `train`, and a Unix. Run nothing else meanwhile.
BLAS gets the processor's own kernels, whatever OPENBLAS_CORETYPE says.
"""

import argparse
import compileall
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import photelm

PRESETS = ("free-space", "fiber", "fiber-loop", "scattering", "multimodal", "multi-pass", "convolution", "dmd")
IMPORTS = "import time, numpy as np, pandas as pd, photelm\nrng = np.random.default_rng(0)\n"
SECONDS_BETWEEN_GRAMS = 30


@dataclass(frozen=True)
class Job:
    """A command's arguments or, if `before` is given, a Python statement that follows that code."""

    text: str
    before: str | None = None
    label: str = ""

    @property
    def name(self):
        return f"{self.text} {self.label}".strip()


def images(count, side):
    """Code for X and y: blurred noise, whose class is the brightest of four quadrants."""
    return (
        "from scipy.ndimage import gaussian_filter\n"
        f"X = gaussian_filter(rng.random(({count}, {side}, {side}), np.float32), (0, 2, 2))\n"
        f"y = X.reshape({count}, 2, {side // 2}, 2, -1).sum((2, 4)).reshape(-1, 4).argmax(1)\n"
    )


def table(name, rows, columns):
    """A job that writes a CSV file, whose target depends on its first ten columns."""
    code = f"t = pd.DataFrame(rng.normal(size=({rows}, {columns})).round(4)).add_prefix('x')\n"
    code += "t['label'] = np.where(t.iloc[:, :10].sum(axis=1) > 0, 'high', 'low')"
    return Job(f"t.to_csv('{name}', index=False)", code)


CLASSES = """from scipy.ndimage import gaussian_filter
y = rng.integers(300, size=30_000)
X = gaussian_filter(rng.normal(size=(300, 20, 20)), (0, 1.5, 1.5))[y]
X += 1.1 * gaussian_filter(rng.normal(size=X.shape), (0, 1.2, 1.2))
X = ((X - X.min()) / np.ptp(X) * 255).astype(np.uint8)"""
GRAM = Job("H.T @ H", "H = rng.standard_normal((60_000, 4096), np.float32)")
# The files that jobs name. Each is made once, untimed, when it is first needed.
INPUTS = {
    "wide.csv": table("wide.csv", 300, 5000),
    "long.csv": table("long.csv", 100_000, 20),
    "images.npz": Job("np.savez('images.npz', X=X, y=y)", images(1500, 16)),
    "classes.npz": Job("np.savez('classes.npz', X=X, y=y)", CLASSES),
    "series.npy": Job("np.save('series.npy', np.sin(np.arange(30_000) / 7) + rng.normal(0, 0.1, 30_000))", ""),
    "digits-result": Job("run digits --out digits-result"),
    "mnist-result": Job("run mnist --out mnist-result"),
    "small-recording": Job("record digits --bench virtual --samples 300 --out small-recording"),
    "large-recording": Job("record mnist --bench virtual --samples 5000 --out large-recording"),
    "bench-result": Job("fit small-recording --out bench-result"),
    **{f"{rig}-model": Job(f"run images.npz --rig {rig} --out {rig}-model") for rig in PRESETS},
}
COMMANDS = """
    --help
    rig free-space
    rig fiber
    run digits
    run mnist
    run fashion-mnist --rig fiber
    run mnist --rig convolution
    run mnist --rig dmd
    run mnist --rig ground-glass
    run mnist --rig scattering
    run mnist --rig led
    run mnist --rig kerr-fiber
    run mnist --rig fiber-loop
    run mnist --rig fiber-loop-mask
    run mnist --rig fiber-25um
    run mnist --rig fiber-50um
    run mnist --rig diffractive
    run mnist --rig diffractive-plate
    run mnist --rig diffractive-stack
    run mnist --rig multi-pass
    run mnist --rig multimodal
    run classes.npz
    run mnist --features 16384
    run wide.csv --target label
    run long.csv --target label
    run digits --rig multi-pass --features 1024
    run images.npz --rig multi-pass
    run digits --rig diffractive --train-optics --epochs 2
    run mnist --rig diffractive --train-optics --epochs 2
    run mnist --rig diffractive --train-optics
    predict digits-result digits --out out.csv
    predict mnist-result mnist --out out.csv
    diagnose digits-result
    diagnose mnist-result
    fit small-recording
    fit large-recording
    sweep digits --vary camera.bit_depth=4,8,12
    sweep mnist --rig fiber --samples 10000 --vary slm.phase_depth=1.5,3,6
    drift digits --rig fiber-25um --vary fiber.warming=0,1,5
    drift mnist --rig fiber --samples 10000 --vary fiber.warming=0,1,5
    design digits --minutes 1
    design mnist --minutes 10
    forecast santafe
    forecast series.npy
    link --strehl 0.5
    link
    check --bench virtual
    check --bench virtual --rig fiber
    calibrate phase --bench virtual
    calibrate rig --bench virtual
    calibrate twin --bench virtual --cells 8
    calibrate twin --bench virtual --cells 16
    refine digits --rig diffractive --bench virtual --samples 200 --epochs 1
    refine mnist --rig diffractive --bench virtual --samples 2000 --epochs 1
    record digits --bench virtual --samples 300 --out out
    record mnist --bench virtual --samples 5000 --out out
    adapt bench-result digits --bench virtual --samples 100
    adapt bench-result digits --bench virtual --samples 1000
    export small-recording --out out.mat
    export large-recording --out out.mat
    reproduce multimodal --quick
    reproduce fiber --quick
    reproduce oam --quick
"""


def python_calls():
    """The calls that no command stands for. A study's function is its command without the page."""
    for rig in PRESETS:
        before = images(1, 16) + "from photelm import Model"
        yield Job(f"Model.load('{rig}-model').predict(X)", before)
    for rig in ("free-space", "fiber"):
        yield Job(f"Rig.load('{rig}').trace(X[0])", images(1, 28) + "from photelm import Rig")
    for result in ("digits-result", "mnist-result"):
        yield Job(f"Result.load('{result}')", "from photelm import Result")
        yield Job("result.save('out')", f"result = photelm.Result.load('{result}')", f"({result})")
    estimators = "from photelm import OpticalFeatures, PhotonicClassifier, PhotonicForecaster, PhotonicRegressor, run\n"
    for count in (500, 20_000):
        before, label = estimators + images(count, 28), f"({count:,} samples)"
        yield Job("run((X, y))", before, label)
        yield Job("PhotonicClassifier().fit(X, y).predict(X)", before, label)
        yield Job("PhotonicRegressor().fit(X, X[:, 9, 9]).predict(X)", before, label)
        yield Job("OpticalFeatures().fit_transform(X)", before, label)
        yield Job("PhotonicForecaster().fit(series)", f"{before}series = np.sin(np.arange({count}) / 7)", label)


def measure(job, folder):
    """Seconds and peak GB of one run, in `folder`."""
    command = [sys.executable, "-m", "photelm", *shlex.split(job.text)] if job.before is None else None
    code = f"{IMPORTS}{job.before}\nstart = time.perf_counter()\n{job.text}\nprint(time.perf_counter() - start)"
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command or [sys.executable, "-c", code], cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        last_line = output.read().strip().rpartition("\n")[2]
    if status:
        raise ChildProcessError(last_line)
    return seconds if command else float(last_line), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def seconds_and_gigabytes(command):
    """For the other benchmarks: one run of a command, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        return measure(Job(command), folder)


def prepare(job, folder):
    """Make the inputs that a job names, and remove what the last one wrote, so that nothing is resumed."""
    for name, maker in INPUTS.items():
        if maker is not job and name in f"{job.text} {job.before}" and not (folder / name).exists():
            prepare(maker, folder)
            measure(maker, folder)
    for name in ("results", "out"):
        shutil.rmtree(folder / name, ignore_errors=True)
    for path in folder.glob("out.*"):
        path.unlink()


def main(jobs, runs, folder):
    """Print a Markdown table with the medians, and return how many jobs failed."""
    compileall.compile_dir(Path(photelm.__file__).parent, quiet=1)  # as an ordinary install does
    grams, gram_at, failures = [measure(GRAM, folder)[0]], time.perf_counter(), 0
    print("| Job | Seconds | Products | Least to most | Peak GB |\n| --- | --- | --- | --- | --- |")
    for job in jobs:
        results = []
        try:
            for _ in range(runs):
                prepare(job, folder)
                seconds, gigabytes = measure(job, folder)
                # A shared machine changes speed, so each run is compared with the products nearest to it.
                if time.perf_counter() - gram_at > SECONDS_BETWEEN_GRAMS:
                    grams.append(measure(GRAM, folder)[0])
                    gram_at = time.perf_counter()
                results.append((seconds, seconds / statistics.mean(grams[-2:]), gigabytes))
        except ChildProcessError as error:
            failures += 1
            print(f"| `{job.name}` | failed: {error} | | | |", flush=True)
            continue
        seconds, ratios, gigabytes = zip(*results, strict=True)
        medians = f"{statistics.median(seconds):.2f} | {statistics.median(ratios):.2f}"
        print(
            f"| `{job.name}` | {medians} | {min(ratios):.2f} to {max(ratios):.2f} | {max(gigabytes):.2f} |", flush=True
        )
    print(f"\nH.T @ H: median {statistics.median(grams):.2f} s, from {min(grams):.2f} to {max(grams):.2f} s")
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", metavar="TEXT", help="jobs with this in their name; $ marks its end")
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="of each job (default: 5)")
    parser.add_argument("--list", action="store_true", help="name the jobs, and run none")
    options = parser.parse_args()
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(setting, None)
    everything = [*(Job(line.strip()) for line in COMMANDS.strip().splitlines()), *python_calls()]
    chosen = [job for job in everything if any(text in f"{job.name}$" for text in options.only or [""])]
    if not chosen or options.runs < 1:
        parser.error("that leaves nothing to run")
    if options.list:
        print(*(job.name for job in chosen), sep="\n")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(main(chosen, options.runs, Path(scratch)) > 0)
