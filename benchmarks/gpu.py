"""Whole studies in Python on a GPU, without their pages: python benchmarks/gpu.py

It needs MNIST and the extra `gpu`. The first call also starts CUDA.
"""

import time
from functools import partial

import photelm
from photelm.data import load_dataset


def report(name, study, device="cuda", runs=1):
    for _ in range(runs):
        start = time.perf_counter()
        result = study(device=device, progress=lambda *told: None)
        score = f", accuracy {result.score.value:.2%}" if hasattr(result, "score") else ""
        print(f"{name} on {device}: {time.perf_counter() - start:.2f} s{score}", flush=True)


mnist = load_dataset("mnist")
report("free-space", partial(photelm.run, mnist), runs=6)
report("free-space", partial(photelm.run, mnist), device="cpu")
for rig in ("convolution", "dmd", "ground-glass", "multi-pass", "multimodal"):
    report(rig, partial(photelm.run, mnist, rig))
report("forecast", partial(photelm.forecast, "santafe"))
report("link", photelm.link)
