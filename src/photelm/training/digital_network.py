"""The baseline for trained optics: one hidden layer of as many rectifiers, trained in the same way."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from photelm.common.devices import Device, like
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress, no_progress
from photelm.evaluation import FeatureSource, Inputs, Problem
from photelm.optics import Trainable
from photelm.training.descent import Learner, descend
from photelm.training.disturbances import showing


def digital_network(
    problem: Problem, inputs: Inputs, width: int, epochs: int, seed: int, progress: Progress = no_progress
) -> FeatureSource:
    """The hidden features of a trained network, for the same ridge solve as the optics gets."""
    device = Device("cpu") if inputs.device.is_numpy else inputs.device
    show = showing(inputs)

    def cells(rows: Array, rng: np.random.Generator | None = None) -> Array:
        """(rows, values) just what the optics is shown. A complex value counts as two."""
        return np.ascontiguousarray(show(rows, rng)).reshape(len(rows), -1).view(np.float32)

    some = cells(inputs.train[spread_rows(len(inputs.train), 2000)])
    center, length = some.mean(axis=0), np.sqrt(some.var(axis=0).sum()) or np.float32(1)

    def hidden(shown: Array, weights: Array, bias: Array) -> Array:
        rectified: Array = (like(weights, (shown - center) / length) @ weights + bias).clip(0)
        return rectified

    def features(rows: Array, values: Mapping[str, Any], rng: np.random.Generator | None) -> tuple[Any, Any]:
        return hidden(cells(rows, rng), **values), 0.0

    start = np.random.default_rng(seed).standard_normal((len(center), width), np.float32)
    trainables = {"weights": Trainable(start, step=0.3), "bias": Trainable(np.zeros(width), step=0.1)}
    learner = Learner(trainables, features, width, 256, device)
    found = descend(learner, problem, epochs, seed, progress=progress, stage="Training the digital network")
    source = FeatureSource.reading(lambda rows: hidden(cells(rows), **found.values), width)
    return replace(source, unseen=found.held_out)
