"""The ways of naming the symbol that was sent, all trained and scored on the same screens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from photelm.common.resources import side_by_side
from photelm.common.types import Array, Progress
from photelm.evaluation.metrics import mean_interval, score_labels
from photelm.evaluation.sources import ReadoutKind
from photelm.readout import Readout, soft
from photelm.studies.link.bit_labels import best_carriers
from photelm.studies.link.frames import TRACKED, Example, Frames, as_shares
from photelm.studies.link.readers import RIVALS, Reader, train_readers, trained_readout
from photelm.studies.link.single_mode import SINGLE_MODES, Keyed, keyed
from photelm.studies.link.transmissions import Transmissions, bit_llrs

RECEIVERS = ("receiver", "receiver_pooled")
BASELINES = ("best_baseline", *RIVALS, *(name + TRACKED for name in RIVALS), "sorter_share")
METHODS = {
    "receiver": "Receiver, a readout per strength",
    "receiver_pooled": "Receiver, one readout",
    "receiver_saved": "Receiver, its saved readout",
    "unitary": "Ideal unitary",
    "fiber": "The fiber at its best",
    "best_baseline": "Best baseline",
    **RIVALS,
    **{name + TRACKED: f"{title}, with tip-tilt" for name, title in RIVALS.items()},
    "sorter_share": "Sorter, mean share of power",
}
"""All that a link may score. It has the third only if it was saved, and the next two only if it was trained."""
_CURVE_FRAMES = 4000  # that train each readout on a curve against the light
_SOFT = (*RECEIVERS, "sorter_trained", "best_baseline")  # whose probabilities are kept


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
        mean, low, high = (100 * share for share in (self.mean, *self.interval))
        digits = 1 if high - low >= 0.5 or high == low else math.ceil(-math.log10((high - low) / 5))
        return f"{mean:+.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


@dataclass(frozen=True)
class Rates:
    """Achievable bits per symbol."""

    soft: float
    hard: float


@dataclass(frozen=True, eq=False)
class Level:
    """How the `METHODS` did at one strength of turbulence.

    Attributes:
        r0: Fried's parameter, in m; infinite in still air.
        right: (test screens,) how many of each screen's frames a method got right.
        crosstalk: (sent, found) the share of each mode's test frames that a method gives to each mode.
        best_baseline: The baseline that did best on the validation screens.
        bits_per_symbol: Of the receiver with one readout, of the trained sorter and of the best baseline.
        probabilities: (test frames, modes) from both receivers, the trained sorter and the best baseline.
        single_mode: How each single-mode link does.
        example: One frame on its way.
        carriers: For those four methods, the symbol for each Gray label.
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
    carriers: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare_methods`.

    Attributes:
        levels: The scores at each strength.
        readout: The receiver's one for all strengths.
        readers: For each strength, the "receiver_pooled" and the "best_baseline", to read further frames with.
    """

    levels: list[Level]
    readout: Readout
    readers: list[dict[str, Reader]]


@dataclass(frozen=True)
class PhotonCurves:
    """How the errors fall with the light, at one strength. Linear readouts are trained anew at each point.

    Attributes:
        level: The number of the strength.
        photons: Sent per symbol.
        errors: For each method, the share of the test frames that it gets wrong at each of `photons`.
    """

    level: int
    photons: list[float]
    errors: dict[str, list[float]]


def compare_methods(
    sent: Transmissions,
    frames: Frames,
    progress: Progress,
    train_rivals: bool = True,
    readout: ReadoutKind = "auto",
    saved: Readout | None = None,
) -> Comparison:
    """Train and score every method. No screen is seen in both training and test.

    Args:
        train_rivals: False leaves out the rivals that need a readout, which saves time.
        readout: The kind that every trained method gets.
        saved: A readout of the receiver that is scored as it is.
    """
    progress("Readouts", 0, len(sent.r0s))
    receivers, count, train = frames.receivers, sent.n_symbols, ~sent.is_test
    one_hot, own_counts = np.eye(count), receivers.optics.device.put(frames.counts["receiver"])
    pooled = trained_readout(sent.problem(), own_counts, "sqrt", readout, receivers.optics.gives_bytes)
    given = {"receiver_pooled": Reader.of("receiver", pooled)}
    if saved is not None:
        given["receiver_saved"] = Reader.of("receiver", saved)
    learns_labels, own_carriers = not receivers.are_plain, sent.alphabet.carriers
    if learns_labels and sent.alphabet.bit_symbols is None:
        own_carriers = best_carriers(pooled.probabilities(pooled.scores(own_counts[train])), sent.labels.mode[train])

    alone = replace(sent, r0s=sent.r0s[:1])

    def compared(level: int, progress: Progress) -> tuple[Level, dict[str, Reader]]:
        rows = slice(level * len(alone.is_test), (level + 1) * len(alone.is_test))
        counts = {name: values[rows] for name, values in frames.counts.items()}
        readers, best = train_readers(alone, counts, receivers, readout, train_rivals, progress=progress)
        readers |= given
        all_chances = {method: reader.chances(counts) for method, reader in readers.items()}
        chances = {method: values[alone.is_test] for method, values in all_chances.items()}

        answers = {method: one_hot[values.argmax(axis=1)] for method, values in chances.items()}
        answers["sorter_share"] = as_shares(frames.ports[rows][alone.is_test]).astype(float)
        by_screen = {method: answers[method].reshape(-1, count, count) for method in METHODS if method in answers}
        carriers = dict.fromkeys((method for method in _SOFT if method in chances), own_carriers)
        for method in carriers.keys() - RECEIVERS if learns_labels else ():
            carriers[method] = best_carriers(all_chances[method][~alone.is_test], alone.labels.mode[~alone.is_test])
        coupled = {name: frames.coupled[name].reshape(len(sent.r0s), -1)[level] for name in SINGLE_MODES}
        camera = receivers.optics.rig.camera
        found = Level(
            strehl=sent.strehls[level],
            r0=sent.r0s[level],
            scores={method: _score(method, shares) for method, shares in by_screen.items()},
            right={method: shares.trace(axis1=1, axis2=2) for method, shares in by_screen.items()},
            crosstalk={method: shares.mean(axis=0) for method, shares in by_screen.items()},
            best_baseline=best,
            bits_per_symbol={method: _rates(chances[method], own) for method, own in carriers.items()},
            probabilities={method: chances[method] for method in carriers},
            single_mode={name: keyed(own, receivers.photons, camera, sent.seed) for name, own in coupled.items()},
            example=frames.examples[level],
            carriers=carriers,
        )
        return found, {method: readers[method] for method in ("receiver_pooled", "best_baseline")}

    outcomes = side_by_side([partial(compared, level) for level in range(len(sent.r0s))], progress, "Readouts")
    return Comparison([level for level, _ in outcomes], pooled, [readers for _, readers in outcomes])


def photon_curves(sent: Transmissions, frames: Frames, progress: Progress) -> PhotonCurves:
    """Vary the light from a hundredth to a hundred times the study's, at the middle strength."""
    level, receivers = int(np.argsort(sent.r0s)[len(sent.r0s) // 2]), frames.receivers
    alone, light = replace(sent, r0s=(sent.r0s[level],)), receivers.light_at(sent, level)
    ids = np.flatnonzero(sent.labels.level == level)
    tried = [receivers.photons * 10.0**power for power in range(-2, 3)]
    errors: dict[str, list[float]] = {}
    for done, photons in enumerate(tried, 1):
        counts = receivers.counts(light, ids, photons)
        readers, _ = train_readers(alone, counts, receivers, "auto", most_frames=_CURVE_FRAMES)
        tested = {name: values[alone.is_test] for name, values in counts.items()}
        for method, reader in readers.items():
            wrong = reader.chances(tested).argmax(axis=1) != alone.test_labels.mode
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
    # Even if the two never differ, one more frame might: the rule of three.
    mean, least = float(gains.mean()), 3 / len(gains)
    return Estimate(mean / n_modes, (min(low, mean - least) / n_modes, max(high, mean + least) / n_modes))


def _score(method: str, by_screen: Array) -> Estimate:
    """From (screens, sent, found) attributions."""
    credit = by_screen.diagonal(axis1=1, axis2=2).ravel().astype(float)
    screens = np.arange(len(credit)) // by_screen.shape[1]
    if method == "sorter_share":  # a share of power, and no decision
        return Estimate(float(credit.mean()), mean_interval(credit, screens))
    return Estimate(float(credit.mean()), score_labels(credit, np.ones(len(credit)), screens).intervals["accuracy"])


def _rates(probabilities: Array, carriers: Array) -> Rates:
    llrs, labels = bit_llrs(probabilities, carriers)
    bits = soft.gray_labels(len(carriers))[labels]
    return Rates(soft.achievable_rate(llrs, bits), soft.achievable_rate(soft.hardened(llrs, bits), bits))
