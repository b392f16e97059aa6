"""The ways of naming the mode that was sent, all trained and scored on the same screens."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from photelm.common.types import Array, Progress
from photelm.evaluation import Problem
from photelm.evaluation.metrics import mean_interval, score_labels
from photelm.readout import Readout, soft
from photelm.studies.link.frames import TRACKED, Example, Frames, as_shares
from photelm.studies.link.readouts import train_readout
from photelm.studies.link.single_mode import SINGLE_MODES, Keyed, keyed
from photelm.studies.link.transmissions import Transmissions

RIVALS = {
    "sorter_centroid": "Sorter of all radial orders, centroid",
    "sorter_spectrum": "Sorter of all radial orders, trained",
    "sorter_argmax": "Sorter, brightest port",
    "sorter_trained": "Sorter, trained readout",
    "camera_only": "Camera behind a lens",
    "camera_astigmatic": "Camera behind an astigmatic lens",
}
METHODS = {
    "receiver": "Receiver, a readout per strength",
    "receiver_pooled": "Receiver, one readout",
    "best_baseline": "Best baseline",
    **RIVALS,
    **{name + TRACKED: f"{title}, with tip-tilt" for name, title in RIVALS.items()},
    "sorter_share": "Sorter, mean share of power",
}
RECEIVERS = ("receiver", "receiver_pooled")
BASELINES = tuple(method for method in METHODS if method not in RECEIVERS)
_SOFT = (*RECEIVERS, "sorter_trained", "best_baseline")  # whose probabilities are kept
_SPARE_ORDERS = (10, 25, 3)  # ports of the OAM spectrum that may be read on each side of the alphabet

Counts = Mapping[str, Array]
Reader = Callable[[Counts], Array]
"""From the detectors' counts to each mode's probability, (frames, modes)."""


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
    """Achievable bits per symbol."""

    soft: float
    hard: float


@dataclass(frozen=True, eq=False)
class Level:
    """How each of `METHODS` did at one strength of turbulence.

    Attributes:
        r0: Fried's parameter, in m; infinite in still air.
        right: (test screens,) how many of each screen's frames a method got right.
        crosstalk: (sent, found) the share of each mode's test frames that a method gives to each mode.
        best_baseline: The baseline that did best on the validation screens.
        bits_per_symbol: Of the receiver with one readout, of the trained sorter and of the best baseline.
        probabilities: (test frames, modes) from both receivers, the trained sorter and the best baseline.
        single_mode: How each single-mode link does.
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
    single_mode: dict[str, Keyed]
    example: Example


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare_methods`.

    Attributes:
        levels: The scores at each strength.
        readers: For each strength, that "receiver" and the "best_baseline", to read further frames with.
    """

    levels: list[Level]
    readout: Readout
    readers: list[dict[str, Reader]]


@dataclass(frozen=True)
class PhotonCurves:
    """How the errors fall with the light, at one strength. All readouts are trained anew at each point.

    Attributes:
        level: The number of the strength.
        photons: Sent per symbol.
        errors: For each method, the share of the test frames that it gets wrong at each of `photons`.
    """

    level: int
    photons: list[float]
    errors: dict[str, list[float]]


def compare_methods(sent: Transmissions, frames: Frames, progress: Progress, train_rivals: bool = True) -> Comparison:
    """Train and score every method. No screen is seen in both training and test.

    Args:
        train_rivals: False leaves out the rivals that need a readout, which saves time.
    """
    progress("Readouts", 0, len(sent.r0s))
    n_modes, camera = len(sent.channel.modes), frames.receivers.optics.rig.camera
    one_hot, most_bits = np.eye(n_modes), int(np.log2(len(sent.bit_modes)))
    pooled = train_readout(sent.problem(), frames.counts["receiver"], "sqrt", None, frames.receivers.optics.gives_bytes)
    alone = replace(sent, r0s=sent.r0s[:1])
    levels, kept = [], []
    for level, (strehl, r0) in enumerate(zip(sent.strehls, sent.r0s, strict=True)):
        rows = slice(level * len(alone.is_test), (level + 1) * len(alone.is_test))
        counts = {name: values[rows] for name, values in frames.counts.items()}
        readers, best = _train_readers(alone, counts, camera.read_noise, train_rivals)
        readers["receiver_pooled"] = partial(_read, pooled, lambda counts: counts["receiver"])
        tested = {name: values[alone.is_test] for name, values in counts.items()}
        chances = {method: read(tested) for method, read in readers.items()}

        answers = {method: one_hot[values.argmax(axis=1)] for method, values in chances.items()}
        answers["sorter_share"] = as_shares(frames.ports[rows][alone.is_test]).astype(float)
        by_screen = {method: answers[method].reshape(-1, n_modes, n_modes) for method in METHODS if method in answers}
        chances = {method: chances[method] for method in _SOFT if method in chances}
        coupled = {name: frames.coupled[name].reshape(len(sent.r0s), -1)[level] for name in SINGLE_MODES}
        photons = frames.receivers.photons
        found = Level(
            strehl=strehl,
            r0=r0,
            scores={method: _score(method, shares) for method, shares in by_screen.items()},
            right={method: shares.trace(axis1=1, axis2=2) for method, shares in by_screen.items()},
            crosstalk={method: shares.mean(axis=0) for method, shares in by_screen.items()},
            best_baseline=best,
            bits_per_symbol={method: _rates(sent, values) for method, values in chances.items()},
            probabilities=chances,
            single_mode={name: keyed(own, photons, camera, most_bits, sent.seed) for name, own in coupled.items()},
            example=frames.examples[level],
        )
        levels.append(found)
        kept.append({"receiver": readers["receiver_pooled"], "best_baseline": readers["best_baseline"]})
        progress("Readouts", level + 1, len(sent.r0s))
    return Comparison(levels, pooled, kept)


def photon_curves(sent: Transmissions, frames: Frames, progress: Progress) -> PhotonCurves:
    """Vary the light from a hundredth to a hundred times the study's, at the middle strength."""
    level, receivers = int(np.argsort(sent.r0s)[len(sent.r0s) // 2]), frames.receivers
    alone, light = replace(sent, r0s=(sent.r0s[level],)), receivers.light_at(sent, level)
    ids = np.flatnonzero(sent.labels.level == level)
    tried = [receivers.photons * 10.0**power for power in range(-2, 3)]
    errors: dict[str, list[float]] = {}
    for done, photons in enumerate(tried, 1):
        counts = receivers.counts(light, ids, photons)
        readers, _ = _train_readers(alone, counts, receivers.optics.rig.camera.read_noise)
        tested = {name: values[alone.is_test] for name, values in counts.items()}
        for method, read in readers.items():
            wrong = read(tested).argmax(axis=1) != alone.test_labels.mode
            errors.setdefault(method, []).append(float(wrong.mean()))
        progress("Varying the light", done, len(tried))
    return PhotonCurves(level, tried, errors)


def lead(levels: Sequence[Level], method: str, baseline: str) -> Estimate | None:
    """How much more often one method is right than another, on the same test screens; None without any.

    Args:
        method: One of `METHODS`.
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


def _train_readers(
    sent: Transmissions, counts: Counts, read_noise: float, train_rivals: bool = True
) -> tuple[dict[str, Reader], str]:
    """The readers for an experiment of one strength, and the name of the best rival on its validation screens."""
    problem, modes = sent.problem(), sent.labels.mode
    train = problem.split.train
    is_held_out = sent.labels.screen[train] % 4 == 3
    trial = problem.on_rows(train[~is_held_out], train[is_held_out])
    readers: dict[str, Reader] = {}
    merits: dict[str, float] = {}
    for ending in ("", TRACKED):
        ports, spectrum = "ports" + ending, "spectrum" + ending
        centroids = [partial(_nearest_to_centroid, sent, ending, read_noise, spare) for spare in _SPARE_ORDERS]
        centroid = max(centroids, key=lambda choose: np.mean(choose(counts)[train] == modes[train]))
        for method, choose in (("sorter_centroid", centroid), ("sorter_argmax", partial(_brightest, ports))):
            readers[method + ending] = _with_confidence(choose, counts, problem)
            merits[method + ending] = np.mean((choose(counts) == modes)[trial.split.test])
        if not train_rivals:
            continue

        designs: dict[str, list[Callable[[Counts], Array]]] = {
            "sorter_spectrum": [partial(_spectrum_features, sent, spectrum, read_noise, centroid)],
            "sorter_trained": [partial(_roots_and_shares, ports)],
        }
        for method, name in (("camera_only", "lens" + ending), ("camera_astigmatic", "astigmatic" + ending)):
            designs[method] = [partial(_roots, own) for own in (name, f"{name}_coarse") if own in counts]
        for method, candidates in designs.items():
            readers[method + ending], merits[method + ending] = _best_trained(candidates, counts, trial, problem)
    best = max(merits, key=merits.__getitem__)  # of equals, the simplest comes first
    own = partial(_read, train_readout(problem, counts["receiver"], "sqrt"), lambda counts: counts["receiver"])
    return readers | {"receiver": own, "best_baseline": readers[best]}, best


def _best_trained(
    candidates: list[Callable[[Counts], Array]], counts: Counts, trial: Problem, problem: Problem
) -> tuple[Reader, float]:
    """The features that validate best with their readout, which is then trained on all training screens."""
    held_out, tried = trial.split.test, []
    for describe in candidates:
        features = describe(counts)
        readout = train_readout(trial, features, "none")
        right = readout.scores(features[held_out]).argmax(axis=1) == problem.dataset.targets[held_out]
        tried.append((float(right.mean()), describe, readout.penalty))
    merit, describe, penalty = max(tried, key=lambda own: own[0])
    return partial(_read, train_readout(problem, describe(counts), "none", penalty), describe), merit


def _read(readout: Readout, describe: Callable[[Counts], Array], counts: Counts) -> Array:
    return readout.probabilities(readout.scores(describe(counts)))


def _with_confidence(choose: Callable[[Counts], Array], counts: Counts, problem: Problem) -> Reader:
    """A rule's choice, which is believed as often as it was right in training."""
    train, modes = problem.split.train, problem.dataset.targets
    n_modes = modes.max() + 1
    right = (np.sum((choose(counts) == modes)[train]) + 1) / (len(train) + 2)
    right = max(right, 1.01 / n_modes)
    chances = np.where(np.eye(n_modes), right, (1 - right) / (n_modes - 1))
    return lambda counts: np.asarray(chances[choose(counts)])


def _brightest(name: str, counts: Counts) -> Array:
    return np.asarray(counts[name].argmax(axis=1))


def _roots(name: str, counts: Counts) -> Array:
    return np.asarray(np.sqrt(as_shares(counts[name])))


def _roots_and_shares(name: str, counts: Counts) -> Array:
    return np.hstack([_roots(name, counts), as_shares(counts[name])])


def _spectrum_shares(sent: Transmissions, electrons: Array, read_noise: float, spare: int) -> tuple[Array, Array]:
    """The orders that are read, and their shares of the light. What may be mere read noise counts as none."""
    orders, alphabet = np.arange(electrons.shape[1]) - electrons.shape[1] // 2, np.array(sent.channel.modes)[:, 0]
    read = (orders >= alphabet.min() - spare) & (orders <= alphabet.max() + spare)
    return orders[read], as_shares(np.where(electrons > 2 * read_noise, electrons, 0)[:, read])


def _spectrum_features(
    sent: Transmissions, name: str, read_noise: float, centroid: Callable[[Counts], Array], counts: Counts
) -> Array:
    _, shares = _spectrum_shares(sent, counts[name], read_noise, _SPARE_ORDERS[0])
    choice = np.eye(len(sent.channel.modes))[centroid(counts)]
    return np.hstack([shares, np.sqrt(shares), choice], dtype=float)


def _nearest_to_centroid(sent: Transmissions, ending: str, read_noise: float, spare: int, counts: Counts) -> Array:
    """(frames,) the mode whose l is nearest the centroid. Among modes of one l, the brightest port decides."""
    orders, shares = _spectrum_shares(sent, counts["spectrum" + ending], read_noise, spare)
    distances = np.abs((shares @ orders)[:, None] - np.array(sent.channel.modes)[:, 0])
    nearest = distances == distances.min(axis=1, keepdims=True)
    return np.asarray(np.where(nearest, counts["ports" + ending], -1).argmax(axis=1))
