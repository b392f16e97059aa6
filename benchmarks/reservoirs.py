"""Our reservoirs against a tuned reservoirpy network with as many features, read through the same camera.

pip install reservoirpy; python benchmarks/reservoirs.py
"""

import numpy as np
from reservoirpy.nodes import Reservoir
from scipy.stats import qmc

from photelm import Rig
from photelm.data.series import load_series
from photelm.model.forecaster import train_in_time
from photelm.model.reservoirs import DEFAULT_RIGS
from photelm.studies.forecast import forecast

RIGS = {kind: Rig.load(preset) for kind, preset in DEFAULT_RIGS.items()}
CAMERA = RIGS["echo"].camera
SPANS = {"lr": (0.1, 1.0), "sr": (0.3, 1.6), "input_scaling": (0.03, 4.0), "bias": (0.05, 2.0)}


def peer_states(series, n_train, knobs):
    """The network runs without noise. Its states span the camera's range, and get its noise and its 8 bits."""
    low, high = series.values[:n_train].min(axis=0), series.values[:n_train].max(axis=0)
    bias = knobs["bias"] * np.random.default_rng(0).uniform(-1, 1, CAMERA.n_features)
    network = Reservoir(
        CAMERA.n_features, **knobs | {"bias": bias}, input_connectivity=1.0, rc_connectivity=0.02, seed=0
    )
    states = network.run(2 * (series.values - low) / (high - low) - 1)
    darkest, brightest = np.quantile(states[100:n_train:7], [0.001, 0.999])
    electrons = np.maximum(states - darkest, 0) / (brightest - darkest) * CAMERA.full_well
    return CAMERA.detect(electrons.astype(np.float32), np.arange(len(states)))


def peer_nrmse(series, n_train):
    """Tuned as ours are: 36 candidates in three narrowing rounds, validated on training steps."""
    goal, horizon = series.values if series.targets is None else series.targets, series.horizon
    lows, highs = np.log(list(SPANS.values())).T
    sampler, best, least = qmc.Halton(len(SPANS), rng=0), (lows + highs) / 2, np.inf
    start = type(series)(series.name, series.values[:3100])
    for width in (1, 0.5, 0.25):
        for point in np.clip(best + width * (highs - lows) * (sampler.random(12) - 0.5), lows, highs):
            states = peer_states(start, 3100, dict(zip(SPANS, np.exp(point), strict=True)))
            if (loss := train_in_time(states, goal, horizon, 100).validation.losses.min()) < least:
                best, least = point, loss
    states = peer_states(series, n_train, dict(zip(SPANS, np.exp(best), strict=True)))
    predicted = train_in_time(states[:n_train], goal, horizon, 100).scores(
        states[n_train - horizon : len(states) - horizon]
    )
    return np.sqrt(np.mean((predicted - goal[n_train:]) ** 2)) / goal[n_train:].std()


for name in ("mackey-glass", "narma10", "santafe"):
    found = forecast(load_series(name), RIGS, steps=0)
    scores, peer = (
        {kind: found.score(kind).value for kind in found.predictions},
        peer_nrmse(found.series, found.n_train),
    )
    listed = ", ".join(f"{kind} {value:.4f}" for kind, value in scores.items())
    print(
        f"{name}: {listed}, reservoirpy {peer:.4f}; {found.best} over reservoirpy {scores[found.best] / peer:.2f}",
        flush=True,
    )
