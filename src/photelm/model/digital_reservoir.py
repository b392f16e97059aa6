"""The baseline for the optical reservoirs: a plain echo state network, without noise."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from photelm.common.types import Array
from photelm.model.reservoirs import Dynamics, Knobs

UNITS = 400
_LINKS = 10  # per unit, on average


class DigitalReservoir(Dynamics):
    """h <- (1 - leak) h + leak tanh(W h + W_in x + b), in double precision (Jaeger, 2001)."""

    kind = "esn"
    SPANS: ClassVar = {"leak": (0.2, 1.0), "radius": (0.6, 1.4), "input_gain": (0.03, 3.0), "bias": (0.1, 2.0)}
    LEAST_PENALTY = 1e-13  # there is no noise to hide the faintest directions
    TUNING_STEPS = 8000  # a step costs little

    def __init__(self, channels: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        links = rng.normal(size=(UNITS, UNITS)) * (rng.random((UNITS, UNITS)) < _LINKS / UNITS)
        self.seed = seed
        self.links = csr_array(links / np.abs(np.linalg.eigvals(links)).max())
        self.input_weights = rng.uniform(-1, 1, (channels, UNITS))
        self.biases = rng.uniform(-1, 1, UNITS)

    def run(
        self, inputs: Array, knobs: Sequence[Knobs], start: int | Array = 0, memory: Array | None = None
    ) -> tuple[Array, Array]:
        leak, radius, input_gain, bias = (np.array([[setting[name]] for setting in knobs]) for name in self.SPANS)
        state = np.zeros((len(knobs), UNITS)) if memory is None else memory
        states = np.empty((len(knobs), len(inputs), UNITS))
        for step, drive in enumerate((2 * inputs.astype(float) - 1) @ self.input_weights):
            total = radius * (self.links @ state.T).T + input_gain * drive + bias * self.biases
            states[:, step] = state = (1 - leak) * state + leak * np.tanh(total)
        return states, state
