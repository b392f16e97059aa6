"""How well a receiver tells OAM modes apart after turbulence, beside fair baselines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from photelm.common.resources import BLOCK_VALUES
from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.data.splits import Split
from photelm.model import Model
from photelm.model.metrics import mean_interval, score_labels
from photelm.model.training import check_training_memory
from photelm.optics.turbulence import strehl_from_r0
from photelm.readout import Readout, Scaling, soft
from photelm.rig import Rig
from photelm.studies.link_frames import Frames, Weather, record_frames
from photelm.studies.trial import Trial

METHODS = {
    "receiver": "Receiver, a readout per strength",
    "receiver_pooled": "Receiver, one readout",
    "sorter_share": "Sorter, mean share of power",
    "sorter_argmax": "Sorter, brightest port",
    "sorter_trained": "Sorter, trained readout",
    "camera_only": "Camera with no fiber",
}


def train_on(weather: Weather, features: Array, level: int | None, scaling: Scaling = "sqrt") -> tuple[Readout, Array]:
    """A readout for one strength or for all, and its scores on the test frames. Validation holds out whole screens."""
    levels, screens, modes = weather.labels
    own = np.full(len(levels), True) if level is None else levels == level
    split = Split(np.flatnonzero(own & ~weather.is_test), np.flatnonzero(own & weather.is_test), "by screen")
    trial = Trial(Dataset("link", features, modes, "classification", groups=screens), split)

    def stream(rows: Array) -> Iterator[Array]:
        return (features[block] for block in np.array_split(rows, -(-len(rows) * features.shape[1] // BLOCK_VALUES)))

    readout = trial.fit(stream, "", scaling)
    return readout, trial.scores(readout, stream)


@dataclass(frozen=True, eq=False)
class Link:
    """`chances` holds each trained method's probabilities (test frames, modes). `model` has the one readout."""

    weather: Weather
    frames: Frames
    model: Model
    chances: dict[str, Array]

    @property
    def strehls(self) -> list[float]:
        return [round(strehl_from_r0(r0, self.weather.channel.waist), 9) for r0 in self.weather.r0s]

    @cached_property
    def tested(self) -> tuple[Array, ...]:
        """`Weather.labels` of the test frames."""
        return tuple(labels[self.weather.is_test] for labels in self.weather.labels)

    @cached_property
    def alphabet(self) -> Array:
        """The modes that carry bits: the largest power of two of them, spread evenly."""
        count = len(self.weather.channel.modes)
        return np.rint(np.linspace(0, count - 1, 2 ** int(math.log2(count)))).astype(int)

    def crosstalk(self, method: str, everywhere: bool = False) -> Array:
        """(frames, modes) how each test frame, or each frame, is attributed to the modes. Rows sum to one."""
        ports = self.frames.ports if everywhere else self.frames.ports[self.weather.is_test]
        if method == "sorter_share":
            return np.asarray(ports / np.maximum(ports.sum(axis=1, keepdims=True), 1e-30))
        return np.asarray(np.eye(ports.shape[1])[self.chances.get(method, ports).argmax(axis=1)])

    def credit(self, method: str) -> Array:
        """(test frames,) what `method` attributes to the mode that was sent."""
        return np.asarray(self.crosstalk(method)[np.arange(len(self.tested[2])), self.tested[2]])

    def score(self, method: str, level: int) -> tuple[float, tuple[float, float]]:
        """The score and its 95% interval over screens. What needs no training is scored on every screen."""
        untrained = method not in self.chances
        levels, screens, modes = self.weather.labels if untrained else self.tested
        own = np.flatnonzero(levels == level)
        credit = self.crosstalk(method, untrained)[own, modes[own]]
        if method == "sorter_share":
            return float(credit.mean()), mean_interval(credit, screens[own])
        return float(credit.mean()), score_labels(credit, np.ones(len(own)), screens[own]).intervals["accuracy"]

    def margin(self, method: str, baseline: str, weakest: float = 0.5, strongest: float = 0.1) -> dict[str, Any] | None:
        """The mean lead on the same test screens, over the Strehl ratios from `weakest` to `strongest`."""
        strehl = np.array(self.strehls)[self.tested[0]]
        own = (strongest <= strehl) & (strehl <= weakest)
        lead = (self.credit(method) - self.credit(baseline))[own]
        return {"mean": float(lead.mean()), "interval": mean_interval(lead, self.tested[1][own])} if own.any() else None

    def bit_llrs(self, chances: Array, modes: Array) -> tuple[Array, Array]:
        """Log-likelihood ratios of the frames whose mode is in the alphabet, and their symbols."""
        used = np.isin(modes, self.alphabet)
        return soft.bit_llrs(chances[used][:, self.alphabet]), np.searchsorted(self.alphabet, modes[used])

    def rates(self, method: str, level: int) -> dict[str, float]:
        """Achievable bits per symbol."""
        own = self.tested[0] == level
        llrs, symbols = self.bit_llrs(self.chances[method][own], self.tested[2][own])
        bits = soft.gray_labels(len(self.alphabet))[symbols]
        return {"soft": soft.achievable_rate(llrs, bits), "hard": soft.achievable_rate(soft.hardened(llrs, bits), bits)}

    def reliability(self, method: str) -> tuple[Array, float]:
        return soft.reliability(self.chances[method], self.tested[2])

    def summary(self) -> dict[str, Any]:
        levels = []
        for level, (strehl, r0) in enumerate(zip(self.strehls, self.weather.r0s, strict=True)):
            scores = {method: self.score(method, level) for method in METHODS}
            levels.append(
                {"strehl": strehl, "r0": None if r0 == math.inf else r0}
                | {method: value for method, (value, _) in scores.items()}
                | {"confidence_intervals": {method: interval for method, (_, interval) in scores.items()}}
                | {
                    "bits_per_symbol": {
                        method: self.rates(method, level) for method in ("receiver_pooled", "sorter_trained")
                    }
                }
            )
        receivers, sorters = ("receiver", "receiver_pooled"), ("sorter_share", "sorter_argmax", "sorter_trained")
        return {
            "format": 1,
            "simulated": True,
            "levels": levels,
            "margins": {method: {sorter: self.margin(method, sorter) for sorter in sorters} for method in receivers},
            "calibration_error": {method: self.reliability(method)[1] for method in receivers},
            "alphabet": [self.weather.channel.modes[mode] for mode in self.alphabet],
            "screens": self.weather.screens,
            "photons_per_symbol": self.frames.photons_per_symbol,
            "light_on_camera": float(self.frames.test_light.sum(axis=(1, 2)).mean()),
            "channel": self.weather.channel.model_dump(),
            "rig": self.model.feature_map.rig.to_dict(),
            "seed": self.weather.seed,
        }


def link(weather: Weather, rig: Rig, progress: Progress = no_progress) -> Link:
    """Send every mode through every screen into `rig`. No screen is seen in both training and test."""
    modes = weather.labels[2]
    check_training_memory(rig.camera.n_features, modes, np.unique(modes))
    frames = record_frames(weather, rig, progress)
    shares = frames.ports / np.maximum(frames.ports.sum(axis=1, keepdims=True), 1e-30)
    inputs = {"receiver": frames.features, "sorter_trained": shares, "camera_only": frames.plain_features}
    parts: dict[str, list[Array]] = {method: [] for method in inputs}
    for level in range(len(weather.r0s)):
        progress("Readouts", level, len(weather.r0s) + 3)
        for method, features in inputs.items():
            readout, scores = train_on(weather, features, level)
            parts[method].append(readout.probabilities(scores))
    readout, scores = train_on(weather, frames.features, None)
    progress("Readouts", 1, 1)
    chances = {method: np.concatenate(own) for method, own in parts.items()}
    return Link(
        weather, frames, Model(frames.optics, readout), chances | {"receiver_pooled": readout.probabilities(scores)}
    )
