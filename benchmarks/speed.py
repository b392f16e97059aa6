"""Time whole photelm processes against one 60,000 x 4,096 float32 H.T @ H, measured in turn with them.

    python benchmarks/speed.py [ROUNDS]

Needs MNIST, under $PHOTELM_DATA or in the cache, and a Unix for peak memory. Run nothing else meanwhile.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

GRAM = """
import time, numpy as np
H = np.random.default_rng(0).standard_normal((60_000, 4096), np.float32)
start = time.perf_counter(); H.T @ H; print(time.perf_counter() - start)
"""
JOBS = ("--help", "run digits", "run mnist", "run mnist --rig fiber")


def gram_seconds():
    return float(subprocess.check_output([sys.executable, "-c", GRAM]))


def seconds_and_gigabytes(job):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "photelm", *job.split()]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"photelm {job} failed")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main(rounds):
    grams, runs = [gram_seconds()], {job: [] for job in JOBS}
    for _ in range(rounds):
        for job in JOBS:
            seconds, gigabytes = seconds_and_gigabytes(job)
            if "mnist" in job:
                grams.append(gram_seconds())
            # A shared machine changes speed, so each run is compared with the products just before and after it.
            runs[job].append((seconds, seconds / statistics.mean(grams[-2:]), gigabytes))
    print(f"H.T @ H: median {statistics.median(grams):.2f} s, from {min(grams):.2f} to {max(grams):.2f} s")
    for job, results in runs.items():
        seconds, ratios, gigabytes = zip(*results, strict=True)
        print(
            f"photelm {job:<27} {statistics.median(seconds):6.2f} s  {statistics.median(ratios):5.2f} x "
            f"({min(ratios):.2f} to {max(ratios):.2f})  {max(gigabytes):.2f} GB"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
