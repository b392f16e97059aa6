"""Sources of features. A readout cannot tell a simulator from a recording, or either from a baseline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np
from array_api_compat import array_namespace

from photelm.common.resources import BLOCK_VALUES, for_each_batch
from photelm.common.types import Array
from photelm.encoding.images import ImageEncoding
from photelm.evaluation.inputs import Inputs
from photelm.model import FeatureMap
from photelm.readout import Scaling
from photelm.readout.trainer import KEPT_ROWS, LEAST_PENALTY

ReadoutChoice = Literal["auto", "ridge", "logistic", "lasso"]
ReadoutKind = ReadoutChoice | Literal["network"]
BASELINE_TITLES = {
    "constant": "Constant guess",
    "mean_image": "Mean image",
    "linear": "Linear baseline",
    "cos_sin": "Cos and sin baseline",
    "random_features": "Digital random features",
    "order": "The row's place alone",
    "untrained": "The optics before training",
    "digital_network": "Digital network, as wide",
}


@dataclass(frozen=True, eq=False)
class FeatureSource:
    """Features for any rows of a problem, and the way in which a readout takes them.

    Attributes:
        stream: Takes row numbers, and yields their features as blocks of (rows, features).
        penalty: The ridge penalty; None to choose it on validation samples.
        least_penalty: The least that validation tries, relative to the features' mean power.
        are_bytes: Whether the features are whole numbers from 0 to 255, in NumPy.
        unseen: If the features were trained, the training rows that were kept out of that. Only those validate.
        readout: Its kind. With "auto", validation chooses between ridge and logistic regression where
            that is cheap. With "network", a hidden layer is tried as well.
    """

    stream: Callable[[Array], Iterator[Array]]
    n_features: int
    scaling: Scaling = "none"
    penalty: float | None = None
    least_penalty: float = LEAST_PENALTY
    are_bytes: bool = False
    unseen: Array | None = None
    readout: ReadoutKind = "ridge"

    @classmethod
    def reading(
        cls, read: Callable[[Array], Array], n_features: int, scaling: Scaling = "none", penalty: float | None = None
    ) -> Self:
        """A source that asks a function for one block at a time.

        Args:
            read: Takes row numbers, and returns (rows, features).
            penalty: The ridge penalty; None to validate it.
        """
        size = max(1, BLOCK_VALUES // max(n_features, 1))

        def stream(rows: Array) -> Iterator[Array]:
            return (read(rows[start : start + size]) for start in range(0, len(rows), size))

        return cls(stream, n_features, scaling, penalty)


def in_memory(
    features: Array, scaling: Scaling = "none", penalty: float | None = None, are_bytes: bool = False
) -> FeatureSource:
    """Features that are known already.

    Args:
        features: (samples, features) for every row of the data.
        penalty: The ridge penalty; None to validate it.
        are_bytes: Whether they are whole numbers from 0 to 255, in NumPy.
    """
    source = FeatureSource.reading(features.__getitem__, features.shape[1], scaling, penalty)
    return replace(source, are_bytes=are_bytes)


def simulated(
    inputs: Inputs, optics: FeatureMap, scaling: Scaling = "sqrt", penalty: float | None = None
) -> FeatureSource:
    """The camera's features behind a simulated rig. Each row has noise of its own.

    Args:
        penalty: The ridge penalty; None to validate it.
    """
    stream = partial(optics.stream, inputs.samples, times=inputs.times(optics))
    return FeatureSource(stream, optics.rig.camera.n_features, scaling, penalty, are_bytes=optics.gives_bytes)


def constant() -> FeatureSource:
    """No features at all, so that the readout answers with the commonest class or the mean."""
    return FeatureSource.reading(lambda rows: np.zeros((len(rows), 1)), 0, penalty=1.0)


def place_in_time(places: Array) -> FeatureSource:
    """Smooth curves through `places` (samples,), from 0 to 1. They know when a sample was taken, and nothing else."""
    waves = np.arange(1, 61)
    return FeatureSource.reading(lambda rows: np.cos(np.pi * places[rows, None] * waves) / waves, len(waves))


def linear(inputs: Inputs) -> FeatureSource:
    """The encoded samples themselves."""
    if _is_worth_bytes(inputs):
        return _by_gray_level(inputs, np.arange(256)[:, None])
    return FeatureSource.reading(lambda rows: inputs.device.put(inputs.real_values(rows)), inputs.width)


def cos_sin(inputs: Inputs, depth: float = np.pi) -> FeatureSource:
    """The light as it leaves the SLM: the cosine and the sine of each phase.

    Args:
        depth: The phase of a full-scale value, in rad.
    """
    if _is_worth_bytes(inputs):
        angles = np.linspace(0, depth, 256)
        parts = np.column_stack([np.cos(angles), np.sin(angles)])
        parts -= parts.min(axis=0)
        return _by_gray_level(inputs, np.rint(parts * 255 / (parts.max() or 1)))

    def read(rows: Array) -> Array:
        phases = float(depth) * inputs.device.put(inputs.real_values(rows))
        xp = array_namespace(phases)
        both: Array = xp.concat([xp.cos(phases), xp.sin(phases)], axis=1)
        return both

    return FeatureSource.reading(read, 2 * inputs.width)


def _is_worth_bytes(inputs: Inputs) -> bool:
    """Whether the samples are many 8-bit images. Those lose nothing in bytes, whose sums are quicker."""
    has_eight_bits = isinstance(inputs.encoding, ImageEncoding) and inputs.encoding.bits == 8
    return has_eight_bits and inputs.device.is_numpy and len(inputs.train) > KEPT_ROWS


def _by_gray_level(inputs: Inputs, table: Array) -> FeatureSource:
    """Features that `table` (256, 1 or 2) gives for each value's gray level, as whole numbers up to 255."""
    words = table.astype(np.uint8).view(f"u{table.shape[1]}").ravel()  # so that one look-up fetches a whole row

    def read(rows: Array) -> Array:
        found = np.empty((len(rows), inputs.width), words.dtype)

        def look_up(some: slice) -> None:
            found[some] = words.take((inputs.values(rows[some]) * 255 + 0.5).astype(np.uint8))

        for_each_batch(look_up, len(rows), 256)
        return found.view(np.uint8)

    return replace(FeatureSource.reading(read, table.shape[1] * inputs.width), are_bytes=True)


def random_features(inputs: Inputs, width: int, seed: int) -> FeatureSource:
    """Rectified Gaussian projections of the centered input, with biases of half their spread."""
    rng, device = np.random.default_rng(seed), inputs.device
    some = inputs.real_values(rng.permutation(inputs.train)[:2000])
    spread = np.float32(np.sqrt(some.var(axis=0).sum()) or 1)
    weights = rng.standard_normal((inputs.width, width), np.float32) / spread
    bias = rng.standard_normal(width, np.float32) / 2 - some.mean(axis=0) @ weights
    weights, bias = device.put(weights), device.put(bias)
    return FeatureSource.reading(lambda rows: (device.put(inputs.real_values(rows)) @ weights + bias).clip(0), width)


def baselines(inputs: Inputs | None, depth: float = np.pi) -> dict[str, FeatureSource]:
    """What every optical score stands beside, by the names in `BASELINE_TITLES`.

    Args:
        inputs: The samples and their encoding; None if only measured features are known.
        depth: The SLM's phase for a full-scale value, in rad.
    """
    found = {"constant": constant()}
    if inputs is not None:
        found["linear"] = linear(inputs)
        if inputs.width == inputs.encoding.n_values:  # a complex field is its own cosine and sine
            found["cos_sin"] = cos_sin(inputs, depth)
    return found
