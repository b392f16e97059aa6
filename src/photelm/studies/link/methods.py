"""The ways of naming the mode that was sent, all trained and scored on the same screens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array, Progress
from photelm.evaluation import evaluate, sources
from photelm.evaluation.metrics import mean_interval, score_labels
from photelm.readout import Readout, soft
from photelm.studies.link.frames import Example, Frames, as_shares
from photelm.studies.link.transmissions import Transmissions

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
class Estimate:
    """A score, or the lead of one score over another.

    Attributes:
        mean: As a share of the frames.
        interval: Its 95% interval over screens.
    """

    mean: float
    interval: tuple[float, float]

    def in_points(self) -> str:
        """As text, in percentage points."""
        low, high = self.interval
        return f"{100 * self.mean:+.1f} ({100 * low:.1f} to {100 * high:.1f})"


@dataclass(frozen=True)
class Rates:
    """Achievable bits per symbol.

    Attributes:
        soft: With log-likelihood ratios.
        hard: With their signs alone.
    """

    soft: float
    hard: float


@dataclass(frozen=True, eq=False)
class Level:
    """How each of `METHODS` did at one strength of turbulence.

    Attributes:
        strehl: The Strehl ratio.
        r0: Fried's parameter, in m; infinite in still air.
        scores: On the test screens or, for the paper's two untrained sorter scores, on all screens.
        right: (test screens,) how many of each screen's frames a method got right.
        crosstalk: (sent, found) the share of each mode's test frames that a method gives to each mode.
        best_baseline: The baseline that did best on the training screens.
        bits_per_symbol: Of the receiver with one readout, and of the trained sorter.
        probabilities: (test frames, modes) from each trained method.
        example: One frame on its way.
    """

    strehl: float
    r0: float
    scores: dict[str, Estimate]
    right: dict[str, Array]
    crosstalk: dict[str, Array]
    best_baseline: str
    bits_per_symbol: dict[str, Rates]
    probabilities: dict[str, Array]
    example: Example


def compare_methods(sent: Transmissions, frames: Frames, progress: Progress) -> tuple[list[Level], Readout]:
    """Train and score every method. No screen is seen in both training and test.

    Args:
        sent: The experiment.
        frames: What the detectors saw.
        progress: Told of each strength.

    Returns:
        The scores at each strength, and the receiver's one readout for all strengths.
    """
    one_hot, modes = np.eye(len(sent.channel.modes), dtype=np.float32), sent.labels.mode
    # (frames, modes) how each untrained method attributes a frame to the modes.
    untrained = {
        "sorter_centroid": one_hot[_nearest_to_centroid(sent, frames)],
        "sorter_argmax": one_hot[frames.ports.argmax(axis=1)],
        "sorter_share": as_shares(frames.ports),
    }
    features = {
        "receiver": frames.features,
        # A linear readout cannot cut the centroid into ranges itself, so it is given that choice too.
        "sorter_spectrum": np.hstack([frames.spectra, untrained["sorter_centroid"]], dtype=float),
        "sorter_trained": untrained["sorter_share"],
        "camera_only": frames.plain_features,
    }
    pooled = evaluate(sent.problem(), sources.in_memory(frames.features, "sqrt"), progress, "One readout")
    pooled_probabilities = np.split(pooled.readout.probabilities(pooled.outputs), len(sent.r0s))

    levels = []
    for level, (strehl, r0) in enumerate(zip(sent.strehls, sent.r0s, strict=True)):
        progress("Readouts", level, len(sent.r0s))
        problem = sent.problem(level)
        train, test = problem.split.train, problem.split.test
        merits = {name: untrained[name][train, modes[train]].mean() for name in ("sorter_centroid", "sorter_argmax")}
        probabilities = {"receiver_pooled": pooled_probabilities[level]}
        for method, values in features.items():
            found = evaluate(problem, sources.in_memory(values, "sqrt"))
            probabilities[method] = found.readout.probabilities(found.outputs)
            validation = found.readout.validation
            assert validation is not None and validation.accuracies is not None
            if method in BASELINES:
                merits[method] = validation.accuracies[validation.losses.argmin()]
        best = max(merits, key=merits.__getitem__)

        answers = {method: shares[test] for method, shares in untrained.items()}
        answers |= {method: one_hot[chances.argmax(axis=1)] for method, chances in probabilities.items()}
        answers["best_baseline"] = answers[best]
        # (screens, sent, found)
        by_screen = {method: answers[method].reshape(-1, *one_hot.shape).astype(float) for method in METHODS}
        scores = {method: _score(method, shares) for method, shares in by_screen.items()}
        for method in ("sorter_share", "sorter_argmax"):
            scores[method] = _score(method, untrained[method][problem.rows].reshape(-1, *one_hot.shape))
        right = {method: shares.trace(axis1=1, axis2=2) for method, shares in by_screen.items()}
        crosstalk = {method: shares.mean(axis=0) for method, shares in by_screen.items()}
        rates = {method: _rates(sent, probabilities[method]) for method in ("receiver_pooled", "sorter_trained")}
        levels.append(Level(strehl, r0, scores, right, crosstalk, best, rates, probabilities, frames.examples[level]))
    progress("Readouts", 1, 1)
    return levels, pooled.readout


def lead(levels: Sequence[Level], method: str, baseline: str) -> Estimate | None:
    """How much more often one method is right than another, on the same test screens; None without any.

    Args:
        levels: The strengths to average over.
        method: One of `METHODS`.
        baseline: Another.
    """
    if not levels:
        return None
    n_modes = len(levels[0].crosstalk[method])
    gains = np.concatenate([level.right[method] - level.right[baseline] for level in levels])
    low, high = mean_interval(gains)
    return Estimate(float(gains.mean()) / n_modes, (low / n_modes, high / n_modes))


def _score(method: str, by_screen: Array) -> Estimate:
    """From (screens, sent, found) attributions."""
    credit = by_screen.diagonal(axis1=1, axis2=2).ravel().astype(float)
    screens = np.arange(len(credit)) // by_screen.shape[1]
    if method == "sorter_share":  # a share of power, and no decision
        return Estimate(float(credit.mean()), mean_interval(credit, screens))
    return Estimate(float(credit.mean()), score_labels(credit, np.ones(len(credit)), screens).intervals["accuracy"])


def _rates(sent: Transmissions, probabilities: Array) -> Rates:
    llrs, symbols = sent.bit_llrs(probabilities)
    bits = soft.gray_labels(len(sent.bit_modes))[symbols]
    return Rates(soft.achievable_rate(llrs, bits), soft.achievable_rate(soft.hardened(llrs, bits), bits))


def _nearest_to_centroid(sent: Transmissions, frames: Frames) -> Array:
    """(frames,) the mode whose l is nearest the centroid. Among modes of one l, the brightest port decides."""
    orders = np.array(sent.channel.modes)[:, 0]
    distances = np.abs(frames.centroids[:, None] - orders)
    nearest = distances == distances.min(axis=1, keepdims=True)
    return np.asarray(np.where(nearest, frames.ports, -1).argmax(axis=1))
