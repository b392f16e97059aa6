"""The optical reservoirs beside every baseline, and beside a reservoirpy network without noise.

The peer has as many units as our digital baseline, and the same tuning and readout.

pip install reservoirpy; python benchmarks/reservoirs.py [SERIES]...
"""

import sys

import numpy as np
from reservoirpy.nodes import Reservoir

from photelm import Rig
from photelm.data.series import NAMED, load_series
from photelm.model.digital_reservoir import UNITS, DigitalReservoir
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import DEFAULT_RIGS
from photelm.studies.forecast.figures import forecast_table
from photelm.studies.forecast.study import forecast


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


def peer_nrmse(found):
    series, n_train, horizon = found.series, found.n_train, found.horizon
    targets = None if series.targets is None else series.targets[:n_train]
    peer = Forecaster.train(Peer(series.values.shape[1], 0), series.values[:n_train], targets, horizon, 100)
    predicted = peer.predict(series.values)[n_train - horizon :][: len(found.truth)]
    return np.sqrt(np.mean((predicted - found.truth) ** 2 / found.truth.var(axis=0)))


rigs = {kind: Rig.load(preset) for kind, preset in DEFAULT_RIGS.items()}
for name in sys.argv[1:] or NAMED:
    found = forecast(load_series(name), rigs)
    print(f"{name}: {found.headline()}")
    for row in forecast_table(found).rows:
        print(*row, sep=" | ")
    print(f"reservoirpy | {peer_nrmse(found):.3g}", flush=True)
