"""The optical reservoirs beside every baseline, and beside a reservoirpy network without noise.

The peer has as many units as our digital baseline, and the same view, tuning and readout.

pip install reservoirpy; python benchmarks/reservoirs.py [SERIES]...

Beside the named series there is lorenz: 5,000 steps of 0.02, of which 55 make a Lyapunov time.
"""

import sys

import numpy as np
from reservoirpy.nodes import Reservoir
from scipy.integrate import solve_ivp

from photelm import forecast
from photelm.data.series import NAMED, load_series
from photelm.model.digital_reservoir import UNITS, DigitalReservoir
from photelm.training.forecasting import train_forecaster


class Peer(DigitalReservoir):
    """reservoirpy draws the weights and runs the network."""

    def run(self, inputs, knobs, start=0, memory=None):
        states = []
        for own in knobs:
            network = Reservoir(
                UNITS,
                lr=own["leak"],
                sr=own["radius"],
                input_scaling=own["input_gain"],
                bias=own["bias"] * self.biases,
                input_connectivity=1.0,
                rc_connectivity=0.025,
                seed=self.seed,
            )
            states.append(network.run(2 * inputs.astype(float) - 1))
        return np.array(states), None


def peer_nrmse(series, n_train, view):
    horizon, truth = series.horizon, series.goal[n_train:]
    targets = None if series.targets is None else series.targets[:n_train]
    peer = train_forecaster(
        Peer(series.values.shape[1], 0), series.values[:n_train], targets, horizon, 100, view_kind=view
    )
    predicted = peer.predict(series.values)[n_train - horizon :][: len(truth)]
    return np.sqrt(np.mean((predicted - truth) ** 2 / truth.var(axis=0)))


def lorenz():
    def slope(time, point):
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    return solve_ivp(slope, (0, 110), [1, 1, 20], t_eval=0.02 * np.arange(500, 5500), rtol=1e-9, atol=1e-9).y.T


for name in sys.argv[1:] or [*NAMED, "lorenz"]:
    data = lorenz() if name == "lorenz" else name
    result = forecast(data, steps=400 if name == "lorenz" else 200, keep_samples=True)
    print(f"{name}: {result.page()}")
    peer = peer_nrmse(load_series(data), result.n_train, result.methods["esn"].view)
    print(f"  reservoirpy  {peer:.3g}", flush=True)
