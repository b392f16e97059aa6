"""The free-space paper's claims on the kernel of its features, and on the distances that they keep."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from photelm import diagnostics
from photelm.common.samples import spread_rows
from photelm.common.types import Progress
from photelm.diagnostics.kernels import normalized
from photelm.diagnostics.separation import PRESERVING_CORRELATION
from photelm.evaluation import sources
from photelm.studies.papers.claims import AGREES, DISAGREES, INCONCLUSIVE
from photelm.studies.papers.multimodal_paper import FOURIER, PAPER_SPLIT
from photelm.studies.papers.paper_points import AS_ASSUMED
from photelm.studies.sweep.points import Point

_SAMPLES = 600
_HIGH, _WEAK = 0.8, 0.4
RULE = (
    f"Each value is from {_SAMPLES} training samples at most, through the paper's rig with the Fourier mask. The paper "
    f"gives words, which are read as correlations: high from {_HIGH}, strong from {PRESERVING_CORRELATION}, and weak "
    f"below {_WEAK}. A claim agrees if it holds for every seed, and disagrees if it holds for none."
)

Statistics = dict[str, dict[str, float]]
"""Of one seed: by data set, then by name."""


@dataclass(frozen=True)
class Judged:
    """One claim.

    Attributes:
        values: What it rests on, for each seed.
        word: "agrees", "disagrees" or "inconclusive".
    """

    claim: str
    measure: str
    values: list[float]
    word: str


def _kernel(name: str) -> tuple[str, Callable[[Statistics], float], float, float]:
    return f"Pearson's r with the {name} kernel", lambda own: own["mnist"][name], _HIGH, 1


def _distances(data: str, least: float, most: float) -> tuple[str, Callable[[Statistics], float], float, float]:
    return "Spearman's correlation of distances", lambda own: own[data]["distances"], least, most


# Each claim has a measure, the function that gives it, and the range in which the claim holds.
_CLAIMS = {
    "On MNIST, the optics computes an angular RBF kernel": _kernel("angular RBF"),
    "On MNIST, it computes the phase kernel": _kernel("phase"),
    "Abalone's distances are strongly preserved": _distances("abalone", PRESERVING_CORRELATION, 1),
    "MNIST's distances are moderately preserved": _distances("mnist", _WEAK, PRESERVING_CORRELATION),
    "The spoken digits' distances are weakly preserved": _distances("fsdd", -1, _WEAK),
    "The classes of MNIST and Mushroom lie further apart than those of the spoken digits": (
        "The smaller Cohen's d, less that of the spoken digits",
        lambda own: min(own["mnist"]["d"], own["mushroom"]["d"]) - own["fsdd"]["d"],
        0,
        np.inf,
    ),
}


def judge_geometry(points: list[Point], progress: Progress) -> list[Judged]:
    """Args:
    points: From `multimodal_points`.
    """
    wanted = {"values": AS_ASSUMED, "split": PAPER_SPLIT, "model": FOURIER}
    chosen = sorted((point for point in points if point.labels == wanted), key=lambda point: point.seed)
    by_seed: dict[int, Statistics] = {}
    for done, point in enumerate(chosen):
        progress("Kernels and distances", done, len(chosen))
        by_seed.setdefault(point.seed, {})[point.data.problem.dataset.name] = _statistics(point)
    judged = []
    for claim, (measure, value_of, least, most) in _CLAIMS.items():
        values = [value_of(own) for own in by_seed.values()]
        holds = [least <= value <= most for value in values]
        word = AGREES if all(holds) else INCONCLUSIVE if any(holds) else DISAGREES
        judged.append(Judged(claim, measure, values, word))
    return judged


def _statistics(point: Point) -> dict[str, float]:
    assert point.rig is not None
    problem, inputs = point.data.problem, point.data.inputs
    rows = problem.split.train[spread_rows(len(problem.split.train), _SAMPLES)]
    features = np.concatenate(list(sources.simulated(inputs, inputs.optics(point.rig, point.seed)).stream(rows)))
    values, kernel = inputs.values(rows).astype(float), diagnostics.feature_kernel(features)
    found = {"distances": diagnostics.distance_preservation(values, normalized(features))[1]}
    if problem.are_labels:
        found["d"] = diagnostics.class_separation(kernel, problem.dataset.targets[rows])[0]
    if problem.dataset.name == "mnist":
        fits = diagnostics.fit_theories(kernel, values, point.rig.slm.phase_depth)
        found |= {name: fit.correlation for name, fit in fits.items()}
    return found
