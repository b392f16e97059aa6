"""The free-space paper (Kumari et al., arXiv:2605.29043): four kinds of data through one unchanged rig."""

import math
from dataclasses import replace
from typing import Any

from photelm.data import load_dataset
from photelm.evaluation import pose_problems
from photelm.readout import Scaling
from photelm.rig import Rig
from photelm.studies.papers.claims import Verdict, judge
from photelm.studies.papers.paper_points import AS_ASSUMED, CONTROL, baseline_points, smaller_problem
from photelm.studies.sweep.outcomes import Outcomes
from photelm.studies.sweep.points import EncodedProblem, Point

PUBLISHED = {"mnist": 0.9656, "fsdd": 0.9567, "mushroom": 1.0, "abalone": 0.0699}
DEFAULT, NOISE, FOURIER = "free-space", "paper's rig, noise", "paper's rig, Fourier"
PAPER_SPLIT, SPEAKERS, MANY_SPLITS = "the paper's", "one speaker held out", "random"


def _iris_at(y: float, x: float) -> dict[str, Any]:
    """The iris at that place in m, with the camera behind it."""
    return {"iris.offset": [y, x], "camera.offset": [y, x]}


_SMALL_IRIS = {"iris of 1.2 mm": _iris_at(0.59e-3, 0.37e-3) | {"iris.diameter": "1.2 mm"}}
ALTERNATIVES = _SMALL_IRIS | {
    "iris on the axis": _iris_at(0, 0),
    "iris turned by 90 degrees": _iris_at(0.69e-3, -1.1e-3),  # off the line along which the Fourier mask diffracts
    "camera at 200 mm": {"to-camera.distance": "200 mm"},
    "30% saturated": {"camera.saturation": 0.3},
}


def multimodal_points(quick: bool, seed: int, repeats: int, samples: int | None, coarse: bool = False) -> list[Point]:
    """The paper's splits through three rigs, other splits through the default rig, and each alternative on MNIST.

    Args:
        quick: Whether to use few samples, 256 features, a coarse sensor and one alternative.
        samples: The most training and test samples of one data set together; None for all.
        coarse: Whether the paper's camera is simulated in blocks of 5 x 5 pixels.
    """
    paper = Rig.load("multimodal")
    small = _with_coarse_sensor(paper, 10).with_features(256 if quick else 1024)
    default = Rig.load("free-space").with_features(256 if quick else None)
    if coarse:
        paper = _with_coarse_sensor(paper, 5)
    rigs = {DEFAULT: default} | _with_each_mask(small if quick else paper)
    samples = samples or (1000 if quick else None)
    seeds = range(seed, seed + repeats)
    datasets = {name: load_dataset(name) for name in PUBLISHED}
    whole = {name: pose_problems(dataset, seed)[0] for name, dataset in datasets.items()}
    problems = {name: EncodedProblem.of(problem.shrunk(samples), seed) for name, problem in whole.items()}
    points = []
    for problem in problems.values():
        points += _points(problem, PAPER_SPLIT, AS_ASSUMED, rigs, seeds)

    by_speaker = load_dataset("fsdd", group="speaker")
    for fold in pose_problems(by_speaker, seed, folds=6):
        held_out = EncodedProblem.of(fold.shrunk(samples), seed)
        points += _points(held_out, SPEAKERS, AS_ASSUMED, {DEFAULT: default}, seeds[:1])
    for number in range(5 if quick else 20):
        (drawn,) = pose_problems(replace(datasets["abalone"], is_test=None), seed + number)
        reshuffled = EncodedProblem.of(drawn.shrunk(samples), seed + number)
        points += _points(reshuffled, MANY_SPLITS, AS_ASSUMED, {DEFAULT: default}, seeds[:1])

    smaller = smaller_problem(problems["mnist"], seed, 4000, 3000)
    varied: dict[str, dict[str, Any]] = {CONTROL: {}}
    varied |= _SMALL_IRIS if quick else ALTERNATIVES
    for values, settings in varied.items():
        points += _points(smaller, PAPER_SPLIT, values, _with_each_mask(small.with_settings(settings)), seeds)
    return points


def mask_verdicts(outcomes: Outcomes) -> dict[tuple[str, str], Verdict]:
    """Verdicts on the paper's ranking of its masks, by data set and by the values that were assumed.

    Args:
        outcomes: Of `multimodal_points`.
    """
    tried = dict.fromkeys(point.labels["values"] for point in outcomes.points)
    cases = [("fsdd", AS_ASSUMED), *(("mnist", values) for values in tried)]
    verdicts = {}
    for data, values in cases:
        own = outcomes.where(data=data, split=PAPER_SPLIT, values=values)
        fourier, noise = (own.where(model=model).values() for model in (FOURIER, NOISE))
        verdicts[data, values] = judge("The Fourier mask beats the noise mask", fourier, noise)
    return verdicts


def _points(problem: EncodedProblem, split: str, values: str, rigs: dict[str, Rig], seeds: range) -> list[Point]:
    labels = {"values": values, "split": split}
    points = baseline_points(problem, seeds[0], "model", labels) if values == AS_ASSUMED else []
    for name, rig in rigs.items():
        scaling: Scaling = "sqrt" if name == DEFAULT else "sample"  # the paper scales each sample to unit length
        points += [Point(problem, rig, seed, labels | {"model": name}, scaling=scaling) for seed in seeds]
    return points


def _with_each_mask(rig: Rig) -> dict[str, Rig]:
    return {NOISE: rig, FOURIER: rig.with_settings({"embedding.kind": "fourier"})}


def _with_coarse_sensor(rig: Rig, side: int) -> Rig:
    """The same patches, where one pixel stands for `side` x `side` pixels in all frames, with their joint noise."""
    camera = rig.camera
    readings = side**2 * camera.frames
    return rig.with_settings(
        {
            "camera.pixels": [round(count / side) for count in camera.pixels],
            "camera.pixel_pitch": camera.pixel_pitch * side,
            "camera.binning": camera.binning // side,
            "camera.jitter": camera.jitter // side,
            "camera.frames": 1,
            "camera.full_well": camera.full_well * readings,
            "camera.read_noise": camera.read_noise * math.sqrt(readings),
            "camera.bit_depth": camera.bit_depth + round(math.log2(readings) / 2),
        }
    )
