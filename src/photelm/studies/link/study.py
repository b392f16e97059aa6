"""How well a receiver tells OAM modes apart after turbulence, beside fair baselines."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from photelm.common.resources import BLOCK_VALUES
from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.evaluation.metrics import mean_interval, score_labels
from photelm.evaluation.splits import Split
from photelm.model import Model
from photelm.model.training import check_training_memory
from photelm.optics.atmosphere.turbulence import strehl_from_r0
from photelm.readout import Readout, Scaling, soft
from photelm.rig import Rig
from photelm.studies.link.frames import Frames, Weather, record_frames
from photelm.studies.trial import Trial

METHODS = {
    "receiver": "Receiver, a readout per strength",
    "receiver_pooled": "Receiver, one readout",
    "sorter_centroid": "Sorter of all radial orders, centroid",
    "sorter_spectrum": "Sorter of all radial orders, trained",
    "sorter_share": "Sorter, mean share of power",
    "sorter_argmax": "Sorter, brightest port",
    "sorter_trained": "Sorter, trained readout",
    "camera_only": "Camera with no fiber",
    "best_baseline": "Best baseline on training screens",
}
RECEIVERS = ("receiver", "receiver_pooled")
BASELINES = tuple(method for method in METHODS if method not in RECEIVERS)


@dataclass(frozen=True)
class Lead:
    """How much more often one method is right than another, on the same test screens.

    Args:
        mean: The difference, as a share of the frames.
        interval: Its 95% interval over screens.
    """

    mean: float
    interval: tuple[float, float]

    def describe(self) -> str:
        """In points, with the interval."""
        low, high = self.interval
        return f"{100 * self.mean:+.1f} ({100 * low:.1f} to {100 * high:.1f})"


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
    """A receiver and its baselines after the same turbulence.

    Args:
        weather: The channel and its screens.
        frames: What the detectors saw.
        model: The receiver with its one readout for all strengths.
        chances: Each trained method's probabilities (test frames, modes).
        best_baselines: For each strength, the baseline that did best on its training screens.
    """

    weather: Weather
    frames: Frames
    model: Model
    chances: dict[str, Array]
    best_baselines: list[str]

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
        if method == "sorter_centroid":
            choices = centroid_choices(self.weather, self.frames)
            return np.asarray(np.eye(ports.shape[1])[choices if everywhere else choices[self.weather.is_test]])
        if method == "best_baseline":
            parts = [self.crosstalk(best)[self.tested[0] == level] for level, best in enumerate(self.best_baselines)]
            return np.concatenate(parts)
        return np.asarray(np.eye(ports.shape[1])[self.chances.get(method, ports).argmax(axis=1)])

    def credit(self, method: str) -> Array:
        """(test frames,) what `method` attributes to the mode that was sent."""
        return np.asarray(self.crosstalk(method)[np.arange(len(self.tested[2])), self.tested[2]])

    def score(self, method: str, level: int) -> tuple[float, tuple[float, float]]:
        """The score and its 95% interval: over test screens or, for the paper's sorter, over all.

        Args:
            method: One of `METHODS`.
            level: The strength's number.
        """
        untrained = method in ("sorter_share", "sorter_argmax")
        levels, screens, modes = self.weather.labels if untrained else self.tested
        own = np.flatnonzero(levels == level)
        credit = self.crosstalk(method, untrained)[own, modes[own]]
        if method == "sorter_share":
            return float(credit.mean()), mean_interval(credit, screens[own])
        return float(credit.mean()), score_labels(credit, np.ones(len(own)), screens[own]).intervals["accuracy"]

    def lead(self, method: str, baseline: str, levels: Sequence[int]) -> Lead | None:
        """The mean lead on the same test screens, or None without any.

        Args:
            method: One of `METHODS`.
            baseline: Another.
            levels: The numbers of the strengths to average over.
        """
        own = np.isin(self.tested[0], levels)
        if not own.any():
            return None
        gains = (self.credit(method) - self.credit(baseline))[own]
        return Lead(float(gains.mean()), mean_interval(gains, self.tested[1][own]))

    def margin(self, method: str, baseline: str) -> Lead | None:
        """The lead over the Strehl ratios from 0.5 to 0.1, as the paper takes it.

        Args:
            method: One of `METHODS`.
            baseline: Another.
        """
        return self.lead(method, baseline, [n for n, strehl in enumerate(self.strehls) if 0.1 <= strehl <= 0.5])

    def headline(self) -> str:
        """One sentence that says who wins, over all strengths."""
        lead = self.lead("receiver", "best_baseline", range(len(self.strehls)))
        assert lead is not None
        receiver, baseline = (self.credit(method).mean() for method in ("receiver", "best_baseline"))
        names = "; ".join(METHODS[method].lower() for method in dict.fromkeys(self.best_baselines))
        rival = f"best baseline ({names})"
        if lead.interval[0] > 0:
            outcome = f"The receiver beats the {rival}: {receiver:.1%} against {baseline:.1%}"
        elif lead.interval[1] < 0:
            outcome = f"The {rival} beats the receiver: {baseline:.1%} against {receiver:.1%}"
        else:
            outcome = f"Neither the receiver nor the {rival} wins beyond chance: {receiver:.1%} against {baseline:.1%}"
        return f"{outcome} of the simulated test frames are right."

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
                | {"best_baseline_method": self.best_baselines[level]}
                | {"confidence_intervals": {method: interval for method, (_, interval) in scores.items()}}
                | {
                    "bits_per_symbol": {
                        method: self.rates(method, level) for method in ("receiver_pooled", "sorter_trained")
                    }
                }
            )
        margins: dict[str, dict[str, Any]] = {method: {} for method in RECEIVERS}
        for method in RECEIVERS:
            for baseline in BASELINES:
                lead = self.margin(method, baseline)
                margins[method][baseline] = lead and asdict(lead)
        return {
            "format": 1,
            "simulated": True,
            "headline": self.headline(),
            "levels": levels,
            "margins": margins,
            "calibration_error": {method: self.reliability(method)[1] for method in RECEIVERS},
            "alphabet": [self.weather.channel.modes[mode] for mode in self.alphabet],
            "screens": self.weather.screens,
            "photons_per_symbol": self.frames.photons_per_symbol,
            "light_on_camera": float(self.frames.test_light.sum(axis=(1, 2)).mean()),
            "light_passed": self.frames.passed,
            "channel": self.weather.channel.model_dump(),
            "rig": self.model.feature_map.rig.to_dict(),
            "seed": self.weather.seed,
        }


def centroid_choices(weather: Weather, frames: Frames) -> Array:
    """(frames,) the mode whose l is nearest the centroid. Among modes of one l, the brightest port decides.

    Args:
        weather: Holds the alphabet.
        frames: Holds the centroids and the ports.
    """
    orders = np.array(weather.channel.modes)[:, 0]
    distances = np.abs(frames.centroids[:, None] - orders)
    nearest = distances == distances.min(axis=1, keepdims=True)
    return np.asarray(np.where(nearest, frames.ports, -1).argmax(axis=1))


def link(weather: Weather, rig: Rig, progress: Progress = no_progress, size_launch: bool = False) -> Link:
    """Send every mode through every screen into `rig`. No screen is seen in both training and test.

    Args:
        weather: The channel and its screens.
        rig: The receiver.
        progress: Told of each stage.
        size_launch: Whether to replace the fiber's objective by one that suits the arriving light.
    """
    levels, _, modes = weather.labels
    check_training_memory(rig.camera.n_features, modes, np.arange(len(weather.channel.modes)))
    frames = record_frames(weather, rig, progress, size_launch)
    by_centroid = centroid_choices(weather, frames)
    inputs = {
        "receiver": frames.features,
        # A linear readout cannot cut the centroid into ranges itself, so it is given that choice too.
        "sorter_spectrum": np.hstack([frames.spectra, np.eye(len(weather.channel.modes))[by_centroid]]),
        "sorter_trained": frames.ports / np.maximum(frames.ports.sum(axis=1, keepdims=True), 1e-30),
        "camera_only": frames.plain_features,
    }
    untrained = {"sorter_centroid": by_centroid, "sorter_argmax": frames.ports.argmax(axis=1)}
    parts: dict[str, list[Array]] = {method: [] for method in inputs}
    best_baselines = []
    for level in range(len(weather.r0s)):
        progress("Readouts", level, len(weather.r0s) + 3)
        training = (levels == level) & ~weather.is_test
        merits = {method: np.mean((chosen == modes)[training]) for method, chosen in untrained.items()}
        for method, features in inputs.items():
            readout, scores = train_on(weather, features, level)
            parts[method].append(readout.probabilities(scores))
            assert readout.validation is not None and readout.validation.accuracies is not None
            merits[method] = readout.validation.accuracies[readout.validation.losses.argmin()]
        del merits["receiver"]
        best_baselines.append(max(merits, key=merits.__getitem__))
    readout, scores = train_on(weather, frames.features, None)
    progress("Readouts", 1, 1)
    chances = {method: np.concatenate(own) for method, own in parts.items()}
    chances["receiver_pooled"] = readout.probabilities(scores)
    return Link(weather, frames, Model(frames.optics, readout), chances, best_baselines)
