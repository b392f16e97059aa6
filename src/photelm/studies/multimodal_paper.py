"""The free-space paper (Kumari et al., arXiv:2605.29043): four kinds of data through one unchanged rig."""

from dataclasses import replace

from photelm.data import load_dataset
from photelm.data.splits import split_dataset
from photelm.rig import Rig
from photelm.studies.points import Point, Problem

PUBLISHED = {"mnist": 0.9656, "fsdd": 0.9567, "mushroom": 1.0, "abalone": 0.0699}
DEFAULT, NOISE, FOURIER = "free-space", "paper's rig, noise", "paper's rig, Fourier"
PAPER_SPLIT, SPEAKERS, MANY_SPLITS = "the paper's", "one speaker held out", "random"


def multimodal_points(quick: bool, seed: int, repeats: int, samples: int | None) -> list[Point]:
    """The paper's splits through three rigs; and through the default rig, FSDD by speaker and Abalone reshuffled."""
    paper = Rig.load("multimodal")
    if quick:  # the same patches, on a sensor with larger pixels
        paper = paper.with_settings(
            {"camera.pixels": [205, 256], "camera.pixel_pitch": "26 um", "camera.binning": 2, "camera.jitter": 1}
        )
    rigs = {DEFAULT: Rig.load("free-space"), NOISE: paper, FOURIER: paper.with_settings({"embedding.kind": "fourier"})}
    rigs = {name: rig.with_features(1024 if quick else None) for name, rig in rigs.items()}
    samples = samples or (1500 if quick else None)
    datasets = {name: load_dataset(name) for name in PUBLISHED}
    points = []

    def add(problem: Problem, split: str, names: list[str], seeds: range) -> None:
        points.append(Point(problem, None, seed, {"split": split, "model": "linear"}))
        for name in names:
            # The paper scales each sample to unit length.
            point = Point(
                problem,
                rigs[name],
                seed,
                {"split": split, "model": name},
                None,
                "sqrt" if name == DEFAULT else "sample",
            )
            points.extend(replace(point, seed=own) for own in seeds)

    for dataset in datasets.values():
        add(Problem.of(dataset, seed, samples), PAPER_SPLIT, list(rigs), range(seed, seed + repeats))
    by_speaker = load_dataset("fsdd", group="speaker")
    for split in split_dataset(by_speaker, seed, folds=6):
        add(Problem.of(by_speaker, seed, samples, split), SPEAKERS, [DEFAULT], range(seed, seed + 1))
    for number in range(5 if quick else 20):
        reshuffled = Problem.of(replace(datasets["abalone"], is_test=None), seed + number, samples)
        add(reshuffled, MANY_SPLITS, [DEFAULT], range(seed, seed + 1))
    return points
