"""From the counts of the receiver and of each rival to the probability of each symbol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, itemgetter
from typing import Self

import numpy as np

from photelm.common.types import Array, Progress, no_progress
from photelm.evaluation import Problem, evaluate, sources
from photelm.evaluation.sources import ReadoutKind
from photelm.optics.atmosphere.oam_spectrum import oam_spectrum
from photelm.readout import Readout, Scaling
from photelm.studies.link.frames import TRACKED, Receivers, as_shares
from photelm.studies.link.transmissions import Transmissions

RIVALS = {
    "sorter_centroid": "Sorter of all radial orders, centroid",
    "sorter_spectrum": "Sorter of all radial orders, trained",
    "sorter_argmax": "Sorter, brightest port",
    "sorter_trained": "Sorter, trained readout",
    "camera_only": "Camera behind a lens",
    "camera_astigmatic": "Camera behind an astigmatic lens",
}
KIND_OF = dict(zip(RIVALS, ("spectrum", "spectrum", "ports", "ports", "lens", "astigmatic"), strict=True))
"""The kind of `Rival` that each of those reads."""
_SPARE_ORDERS = (10, 25, 3)  # ports of the OAM spectrum that may be read on each side of the alphabet

Counts = Mapping[str, Array]
Describe = Callable[[Counts], Array]


@dataclass(frozen=True, eq=False)
class Reader:
    """One method's way from the detectors' counts to each symbol's probability, (frames, symbols).

    Attributes:
        front: The name of the counts that it reads.
        merit: Its share of right frames on validation screens.
    """

    front: str
    chances: Describe
    merit: float

    @classmethod
    def of(cls, front: str, readout: Readout, describe: Describe | None = None) -> Self:
        """A readout, on the counts or on what `describe` makes of them."""
        features = describe or itemgetter(front)
        merit = readout.validation.accuracy if readout.validation else 0.0
        return cls(front, lambda counts: readout.probabilities(readout.scores(features(counts))), merit)


def trained_readout(
    problem: Problem, features: Array, scaling: Scaling, kind: ReadoutKind = "auto", are_bytes: bool = False
) -> Readout:
    """The readout that every study has, for the features (frames, features) of a problem's training frames."""
    source = replace(sources.in_memory(features, scaling, None, are_bytes), readout=kind)
    return evaluate(problem.on_rows(problem.split.train), source).readout


def train_readers(
    sent: Transmissions,
    counts: Counts,
    receivers: Receivers,
    kind: ReadoutKind,
    train_rivals: bool = True,
    most_frames: int | None = None,
    progress: Progress = no_progress,
) -> tuple[dict[str, Reader], str]:
    """The readers for an experiment of one strength, and the name of the best rival on its validation screens."""
    problem, fronts = sent.problem(), receivers.fronts
    problem = problem.on_rows(problem.split.train[:most_frames])
    orders, powers = oam_spectrum(fronts["spectrum"].alphabet.of(sent.path.beams.fields))
    spectrum = _Spectrum(np.rint(as_shares(powers) @ orders), receivers.optics.rig.camera.read_noise)

    def trained(front: str, candidates: list[Describe], scaling: Scaling = "none") -> Reader:
        progress("Readouts", len(readers), 2 * len(RIVALS) + 3)  # which also lets a stopped study end soon
        tried = (Reader.of(front, trained_readout(problem, own(counts), scaling, kind), own) for own in candidates)
        return max(tried, key=attrgetter("merit"))

    readers: dict[str, Reader] = {}
    for ending in ("", TRACKED):
        name, ports = "spectrum" + ending, "ports" + ending
        tie_breaker = ports if fronts[ports].alphabet is fronts[name].alphabet else None
        centroids = [partial(spectrum.nearest, name, tie_breaker, spare) for spare in _SPARE_ORDERS]
        rules = [(_by_rule(name, choose, counts, problem), choose) for choose in centroids]
        readers["sorter_centroid" + ending], centroid = max(rules, key=lambda rule: rule[0].merit)
        readers["sorter_argmax" + ending] = _by_rule(ports, partial(_brightest, ports), counts, problem)
        if not train_rivals:
            continue
        readers["sorter_spectrum" + ending] = trained(name, [partial(spectrum.features, name, centroid)])
        readers["sorter_trained" + ending] = trained(ports, [partial(_roots_and_shares, ports)])
        for method in ("camera_only", "camera_astigmatic"):
            front = KIND_OF[method] + ending
            readers[method + ending] = trained(
                front, [partial(_roots, own) for own in (front, f"{front}_coarse") if own in counts]
            )
    best = max(readers, key=lambda method: readers[method].merit)  # of equals, the simplest comes first
    for name in ("receiver", "unitary", "fiber"):
        if name in counts:
            readers[name] = trained(name, [itemgetter(name)], "sqrt")
    return readers | {"best_baseline": readers[best]}, best


def _by_rule(front: str, choose: Describe, counts: Counts, problem: Problem) -> Reader:
    """A rule's choice, which is believed as often as it was right in training."""
    train, symbols = problem.split.train, problem.dataset.targets
    count, n_right = symbols.max() + 1, np.sum((choose(counts) == symbols)[train])
    right = max((n_right + 1) / (len(train) + 2), 1.01 / count)
    chances = np.where(np.eye(count), right, (1 - right) / (count - 1))
    return Reader(front, lambda counts: np.asarray(chances[choose(counts)]), float(n_right / len(train)))


def _brightest(name: str, counts: Counts) -> Array:
    return np.asarray(counts[name].argmax(axis=1))


def _roots(name: str, counts: Counts) -> Array:
    return np.asarray(np.sqrt(as_shares(counts[name])))


def _roots_and_shares(name: str, counts: Counts) -> Array:
    return np.hstack([_roots(name, counts), as_shares(counts[name])])


@dataclass(frozen=True, eq=False)
class _Spectrum:
    """Reads a sorter of all radial orders, for symbols whose mean l is `sent_orders` (symbols,)."""

    sent_orders: Array
    read_noise: float

    def features(self, name: str, centroid: Describe, counts: Counts) -> Array:
        _, shares = self._shares(counts[name], _SPARE_ORDERS[0])
        return np.hstack([shares, np.sqrt(shares), np.eye(len(self.sent_orders))[centroid(counts)]], dtype=np.float32)

    def nearest(self, name: str, ports: str | None, spare: int, counts: Counts) -> Array:
        """(frames,) the symbol whose l is nearest the centroid. Among those of one l, the brightest port decides."""
        orders, shares = self._shares(counts[name], spare)
        distances = np.abs((shares @ orders)[:, None] - self.sent_orders)
        is_nearest = distances == distances.min(axis=1, keepdims=True)
        return np.asarray(np.where(is_nearest, 0 if ports is None else counts[ports], -1).argmax(axis=1))

    def _shares(self, electrons: Array, spare: int) -> tuple[Array, Array]:
        """The orders that are read, and their shares of the light. What may be mere read noise counts as none."""
        orders = np.arange(electrons.shape[1]) - electrons.shape[1] // 2
        read = (orders >= self.sent_orders.min() - spare) & (orders <= self.sent_orders.max() + spare)
        return orders[read], as_shares(np.where(electrons > 2 * self.read_noise, electrons, 0)[:, read])
