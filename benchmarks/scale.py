"""Time and memory as a job grows: python benchmarks/scale.py samples | wide"""

import sys
import time
import tracemalloc

import numpy as np

from photelm import PhotonicClassifier
from photelm.data import load_dataset

mnist = load_dataset("mnist")
for count, features in {"samples": [(60_000, 4096), (600_000, 4096)], "wide": [(20_000, 16_384)]}[sys.argv[1]]:
    rows = np.arange(count) % 60_000
    x, y = mnist.samples[rows], mnist.targets[rows]
    tracemalloc.start()
    start = time.perf_counter()
    model = PhotonicClassifier(n_features=features).fit(x, y)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    accuracy = model.score(mnist.samples[60_000:], mnist.targets[60_000:])
    print(
        f"{count:,} x {features:,}: {seconds:.1f} s, {peak / 1e9:.2f} GB beyond the input, {accuracy:.2%}", flush=True
    )
