"""What `run --train-optics` finds out about the trained optics, beyond its score."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.resources import side_by_side
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress
from photelm.evaluation import Evaluation, FeatureSource, Inputs, Problem, evaluate, sources
from photelm.model import FeatureMap, Model
from photelm.nn.misalignment import ERRORS, misaligned
from photelm.rig import Rig
from photelm.rig.detectors import in_light_of
from photelm.rig.exports import mask_levels
from photelm.training.curve import Check

if TYPE_CHECKING:
    from photelm.training.optics import TrainedOptics

_MOST_TESTED, _MOST_TRAINED, _MOST_VALUES = 2000, 3000, 4_000_000
_MULTIPLES = (1, 2, 4)
_RANDOM_RIG, _RANDOM_COUNTS = "free-space", (256, 1024, 4096)
_MOST_CLASSES = 24


@dataclass(frozen=True, eq=False)
class Training:
    """How the optics was trained, and what it tolerates. Every score is in the result's main metric.

    Attributes:
        curve: The checks on validation samples.
        resumed_at: The epoch at which an interrupted training was taken up; 0 if it was not.
        masks: By name, the trained arrays as pictures (rows, columns).
        efficiency: The share of the laser's power on the features' pixels.
        untrained_efficiency: The same before the training.
        groups: The classes, or ranges of the first target, for which the light is averaged.
        group_light: (groups, features) the mean share of the laser's power on each feature.
        n_tested: How many samples the three curves below are scored on, apart from that of the random rig.
        photons: Pairs of the photons that reach the detectors per sample, and the score.
        misalignment: For each kind of error, pairs of a multiple of its tolerance and the score.
        detectors: For "trained", "untrained" and "random", pairs of a number of features and the score.
    """

    curve: list[Check]
    resumed_at: float
    masks: dict[str, Array]
    efficiency: float
    untrained_efficiency: float
    groups: list[str]
    group_light: Array
    n_tested: int
    photons: list[tuple[float, float]]
    misalignment: dict[str, list[tuple[float, float]]]
    detectors: dict[str, list[tuple[int, float]]]

    @property
    def misalignment_loss(self) -> float:
        """By how much the score changes with all errors at their tolerances, for the sign that does more."""
        scores = dict(self.misalignment["all at once"])
        return max((scores[sign] - scores[0] for sign in (-1, 1)), key=abs)


def examine(trained: "TrainedOptics", model: Model, problem: Problem, inputs: Inputs, progress: Progress) -> Training:
    """Measure a trained rig. Nothing here feeds back into the model.

    Args:
        problem: The one that both were trained on. If it tests nothing, the validation samples stand in.
    """
    optics, held_out = model.feature_map, trained.descent.held_out
    whole = problem
    if not len(problem.split.test):
        whole = problem.on_rows(np.setdiff1d(problem.split.train, held_out), held_out)
    most = _MOST_VALUES // optics.rig.camera.n_features
    train, test = whole.split.train, whole.split.test
    small = whole.on_rows(
        train[spread_rows(len(train), min(_MOST_TRAINED, most))], test[spread_rows(len(test), min(_MOST_TESTED, most))]
    )
    progress("Measuring the light", 0, 1)
    before = inputs.optics(trained.untrained, optics.seed)
    light, light_before = (_light(own, inputs, small.rows) for own in (optics, before))
    groups, group_light = _by_group(small, light)
    detectors = {
        "trained": _by_detectors(small, inputs, optics),
        "untrained": _by_detectors(small, inputs, before),
        "random": _random_optics(whole, inputs, optics, progress),
    }
    return Training(
        curve=trained.descent.curve,
        resumed_at=trained.descent.resumed_at,
        masks=_pictures(trained),
        efficiency=float(light.sum(axis=1).mean()),
        untrained_efficiency=float(light_before.sum(axis=1).mean()),
        groups=groups,
        group_light=group_light,
        n_tested=len(small.split.test),
        photons=_by_photons(small, light, optics),
        misalignment=_by_misalignment(small, inputs, model, progress),
        detectors=detectors,
    )


def _pictures(trained: "TrainedOptics") -> dict[str, Array]:
    """Of the SLM's mask, only the active area."""
    rig = trained.rig
    pictures: dict[str, Array] = {}
    for name in trained.descent.values.keys() & rig.arrays.keys():
        part = name.partition("/")[0]
        if part != "embedding":
            pictures |= next(own for own in rig.elements if own.name == part).pictures(rig.arrays_of(part))
            continue
        sizes = zip(rig.slm.pixels, rig.slm.active_area, strict=True)
        active = tuple(slice((count - size) // 2, (count + size) // 2) for count, size in sizes)
        title, levels = ("Plate", mask_levels(rig)) if rig.embedding.on_plate else ("SLM mask", rig.blank_hologram())
        pictures[f"{title} (gray level)"] = levels[active].astype(np.uint16)
    return dict(sorted(pictures.items()))


def _light(optics: FeatureMap, inputs: Inputs, rows: Array) -> Array:
    """(rows, features) shares of the laser's power, without any noise."""
    blocks = (inputs.encoding.patterns(values) for values in inputs.blocks(rows))
    return np.concatenate([optics.simulator.light(own) for own in blocks])


def _score(problem: Problem, features: Array) -> float:
    """Of a new readout on `features`, which has one line for each of the problem's rows."""
    known = problem.rows
    source = FeatureSource.reading(lambda rows: features[np.searchsorted(known, rows)], features.shape[1], "sqrt")
    return evaluate(problem, replace(source, readout="auto")).score.value


def _by_group(problem: Problem, light: Array) -> tuple[list[str], Array]:
    targets = problem.dataset.targets[problem.rows]
    if problem.are_labels:
        names = np.unique(targets)[:_MOST_CLASSES]
        return list(map(str, names)), np.array([light[targets == name].mean(axis=0) for name in names])
    first = targets.reshape(len(targets), -1)[:, 0]
    fifths = np.array_split(np.argsort(first), 5)
    return [f"about {np.median(first[own]):.3g}" for own in fifths], np.array(
        [light[own].mean(axis=0) for own in fifths]
    )


def _by_photons(problem: Problem, light: Array, optics: FeatureMap) -> list[tuple[float, float]]:
    """Each feature is one detector here, with the camera's efficiency and read noise. One that only clicks stays so."""
    camera, rng, curve = optics.rig.camera, np.random.default_rng(optics.seed), []
    most = 1 if camera.max_count == 1 else None
    for photons in 10.0 ** np.arange(1, 8):
        electrons = rng.poisson(light * (photons * camera.quantum_efficiency / light.sum(axis=1).mean()))
        readings = electrons + rng.normal(0, camera.read_noise, light.shape)
        curve.append((float(photons), _score(problem, readings.clip(0, most))))
    return curve


def _by_detectors(problem: Problem, inputs: Inputs, optics: FeatureMap) -> list[tuple[int, float]]:
    features = np.concatenate(list(map(to_numpy, sources.simulated(inputs, optics).stream(problem.rows))))
    counts = np.unique(np.geomspace(1, features.shape[1], 7).round().astype(int)).tolist()
    return [(count, _score(problem, features[:, spread_rows(features.shape[1], count)])) for count in counts]


def _random_optics(problem: Problem, inputs: Inputs, optics: FeatureMap, progress: Progress) -> list[tuple[int, float]]:
    """A camera behind random optics, with all the training samples, and on as few photons as the trained rig."""
    rig, curve, earlier = Rig.load(_RANDOM_RIG), [], None
    if optics.rig.slm.encoding == "field" or max(inputs.encoding.cells) > min(rig.slm.active_area):
        return []
    counts = sorted({min(optics.rig.camera.n_features, _RANDOM_COUNTS[-1]), *_RANDOM_COUNTS})
    for count in (count for count in counts if count <= len(problem.split.train)):
        try:
            earlier = inputs.optics(in_light_of(optics.rig, rig.with_features(count)), optics.seed, earlier)
        except PhotelmError:  # so few detectors would saturate on these photons
            continue
        source = replace(sources.simulated(inputs, earlier), readout="auto")
        evaluation = evaluate(problem, source, progress, f"{count:,} random features")
        curve.append((count, evaluation.score.value))
    return curve


def _by_misalignment(
    problem: Problem, inputs: Inputs, model: Model, progress: Progress
) -> dict[str, list[tuple[float, float]]]:
    """The readout and the exposure stay as they were trained."""
    optics = model.feature_map
    moves = not optics.simulator.optics.reference.lands_on_pixels
    cases = [("all at once", sign, np.full(len(ERRORS), sign)) for sign in (-1, 1)]
    for name in dict.fromkeys(ERRORS) if moves else ["phase scale"]:
        direction = np.array(ERRORS) == name
        cases += [(name, multiple, multiple * direction) for multiple in _MULTIPLES]

    def score(own: FeatureMap) -> float:
        return Evaluation.of(model.readout, problem, sources.simulated(inputs, own)).score.value

    def score_at(shares: Array, progress: Progress) -> float:
        return score(replace(optics, rig=misaligned(optics.rig, shares.tolist(), moves), compiled=None))

    aligned = score(optics)
    scores = side_by_side([partial(score_at, shares) for _, _, shares in cases], progress, "Misaligning the bench")
    curves = {name: [(0.0, aligned)] for name, _, _ in cases}
    for (name, multiple, _), own in zip(cases, scores, strict=True):
        curves[name].append((float(multiple), own))
    return {name: sorted(curve) for name, curve in curves.items()}
