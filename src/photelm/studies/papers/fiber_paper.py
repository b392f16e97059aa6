"""The fiber paper's design map (Rawlings and Cox, arXiv:2509.20818), and how firm each verdict on it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from photelm.common.types import Array
from photelm.data import load_dataset
from photelm.evaluation import pose_problems
from photelm.rig import Rig
from photelm.studies.papers.claims import Verdict, flips, judge
from photelm.studies.papers.fiber_benches import Assumptions
from photelm.studies.papers.fiber_drift import DRIFTING, drift_points, with_drift
from photelm.studies.papers.paper_points import AS_ASSUMED, CONTROL, baseline_points, smaller_problem
from photelm.studies.sweep.outcomes import Outcome, Outcomes
from photelm.studies.sweep.points import EncodedProblem, Point

MNIST, FASHION = "mnist", "fashion-mnist"
PAPERS_READOUT, VALIDATED = "paper's", "validated"
READOUTS: dict[str, dict[str, Any]] = {PAPERS_READOUT: {"penalty": 1.0, "scaling": "none"}, VALIDATED: {}}
PANELS = {
    "Core": ("25 um", "50 um", "OM1"),
    "Length": ("OM1", "2 m", "3 m"),
    "Mixing and saturation": ("OM1", "saturated", "pellets", "pellets, saturated"),
    "Loop": ("50 um", "0 dB", "6 dB", "high dB"),
}
PAPERS_BEST = {MNIST: "6 dB", FASHION: "pellets, saturated"}
WEIGHTS_BENCH = "pellets, saturated"
_QUICK_ALTERNATIVES = ("centered launch", "pellet mixing 0.3", "5% saturated")
_DRIFT = 2  # rad rms, as an alternative for all benches alike


@dataclass(frozen=True)
class _Claim:
    """The bench `first` beats `second`, by `published` points; or, without `effect`, they score alike."""

    text: str
    data: str
    first: str
    second: str
    effect: bool = True
    published: float | None = None


_CLAIMS = (
    _Claim("Mixing helps Fashion-MNIST (82.0% to 87.1%)", FASHION, "pellets", "OM1", published=5.1),
    _Claim("Mixing makes no difference to MNIST (93.7% to 93.3%)", MNIST, "pellets", "OM1", effect=False),
    _Claim("OM1 beats the 25 um core on MNIST", MNIST, "OM1", "25 um"),
    _Claim("OM1 beats the 50 um core on MNIST", MNIST, "OM1", "50 um"),
    _Claim("OM1 beats the 25 um core on Fashion-MNIST", FASHION, "OM1", "25 um"),
    _Claim("OM1 beats the 50 um core on Fashion-MNIST", FASHION, "OM1", "50 um"),
    _Claim("1 m beats 3 m on MNIST", MNIST, "OM1", "3 m"),
    _Claim("3 m hardly harms Fashion-MNIST", FASHION, "OM1", "3 m", effect=False),
    # The loop is made of the 50 um fiber, but the paper's figures compare it with OM1.
    _Claim("The loop helps its own fiber on MNIST", MNIST, "6 dB", "50 um"),
    _Claim("The loop beats OM1 on MNIST (93.7% to 96.5%)", MNIST, "6 dB", "OM1", published=2.8),
    _Claim("The loop harms its own fiber on Fashion-MNIST", FASHION, "50 um", "6 dB"),
    _Claim(
        "The best OM1 bench beats the loop on Fashion-MNIST (81.1% to 87.1%)",
        FASHION,
        "pellets, saturated",
        "6 dB",
        published=6.0,
    ),
    _Claim("6 dB in the loop beats none on MNIST", MNIST, "6 dB", "0 dB"),
    _Claim("6 dB in the loop beats much more on MNIST", MNIST, "6 dB", "high dB"),
    _Claim("Saturation helps Fashion-MNIST", FASHION, "pellets, saturated", "pellets"),
    _Claim("Saturation makes no difference to MNIST", MNIST, "saturated", "OM1", effect=False),
)
_WEIGHTS_CLAIM = "MNIST puts more of its weight than Fashion-MNIST on the outer half of the core"


@dataclass(frozen=True)
class Robustness:
    """One claim under the assumed values and under others, all with a validated penalty."""

    verdict: Verdict
    """Under the assumed values, at full size."""
    control: Verdict
    """Under the assumed values, at the smaller size at which the alternatives are tried."""
    alternatives: dict[str, Verdict]
    """Under each alternative that changes one of the claim's benches."""
    flipped_by: dict[str, Verdict]
    """Those of them that reverse `verdict`, or settle it if it is inconclusive."""


def fiber_points(assumed: Assumptions, quick: bool, seed: int, repeats: int, samples: int | None) -> list[Point]:
    """The baselines and every bench with both readouts, and some with drift; then, on fewer samples, each alternative.

    Args:
        samples: Training and test samples together; None for the paper's 70,000.
    """
    rigs = assumed.rigs()
    others = assumed.alternatives()
    varied = {CONTROL: rigs} | {name: others[name].rigs() for name in (_QUICK_ALTERNATIVES if quick else others)}
    compared = {bench for claim in _CLAIMS for bench in (claim.first, claim.second)}
    seeds = range(seed, seed + repeats)
    points = []
    for data in (MNIST, FASHION):
        (whole,) = pose_problems(load_dataset(data), seed)
        problem = EncodedProblem.of(whole.shrunk(samples or (2500 if quick else None)), seed)
        points += baseline_points(problem, seed, "bench", {"values": AS_ASSUMED})
        for bench, rig in rigs.items():
            for readout, options in READOUTS.items():
                labels = {"values": AS_ASSUMED, "bench": bench, "readout": readout}
                detailed = bench in PAPERS_BEST.values()
                points += [Point(problem, rig, own, labels, detailed=detailed, **options) for own in seeds]
        points += drift_points(problem, rigs, seed)
        smaller = smaller_problem(problem, seed, 600 if quick else 4000, 300 if quick else 3000)
        if not quick:
            varied[f"drift of {_DRIFT} rad"] = {bench: with_drift(rig, _DRIFT, smaller) for bench, rig in rigs.items()}
        for values, benches in varied.items():
            for bench, rig in benches.items():
                if bench in compared and (values == CONTROL or rig != rigs[bench]):
                    labels = {"values": values, "bench": bench, "readout": VALIDATED}
                    points += [Point(smaller, rig, own, labels, detailed=bench == WEIGHTS_BENCH) for own in seeds]
    return points


def weight_radii(point: Outcome) -> Array:
    """(features,) each feature's distance from the fiber's axis, where 1 is the edge of the core."""
    camera = Rig.from_dict(point.full_rig or {}).camera
    centers = camera.realize(np.random.default_rng(0)) + camera.binning / 2
    return np.asarray(np.linalg.norm(2 * centers / camera.pixels - 1, axis=1))


def fiber_verdicts(outcomes: Outcomes, readout: str, values: str = AS_ASSUMED) -> dict[str, Verdict]:
    """The verdicts by claim. A claim whose benches an alternative leaves alone has none under it.

    Args:
        outcomes: Of `fiber_points`.
        readout: A key of `READOUTS`.
        values: `AS_ASSUMED`, `CONTROL`, or the name of an alternative.
    """
    changed = {point.labels["bench"] for point in outcomes.points if point.labels["values"] == values}
    varied = outcomes.where(values=values, readout=readout)
    control = outcomes.where(values=CONTROL, readout=readout)

    def points_of(data: str, bench: str) -> Outcomes:
        return (varied if bench in changed else control).where(data=data, bench=bench)

    verdicts = []
    for claim in _CLAIMS:
        if claim.first in changed or claim.second in changed:
            first, second = (points_of(claim.data, bench).values() for bench in (claim.first, claim.second))
            verdicts.append(judge(claim.text, first, second, claim.effect, claim.published))
    if WEIGHTS_BENCH in changed:
        shares = [[_outer_share(point) for point in points_of(data, WEIGHTS_BENCH).points] for data in (MNIST, FASHION)]
        verdicts.append(judge(_WEIGHTS_CLAIM, shares[0], shares[1]))
    return {verdict.claim: verdict for verdict in verdicts}


def fiber_robustness(outcomes: Outcomes) -> list[Robustness]:
    """For each claim, the alternatives under which its verdict changes.

    Args:
        outcomes: Of `fiber_points`.
    """
    names = dict.fromkeys(point.labels["values"] for point in outcomes.points)
    verdicts = {name: fiber_verdicts(outcomes, VALIDATED, name) for name in names if name != DRIFTING}
    assumed, control = verdicts.pop(AS_ASSUMED), verdicts.pop(CONTROL)
    found = []
    for claim, verdict in assumed.items():
        alternatives = {name: own[claim] for name, own in verdicts.items() if claim in own}
        found.append(Robustness(verdict, control[claim], alternatives, flips(verdict, alternatives)))
    return found


def _outer_share(point: Outcome) -> float:
    """The share of the squared weights within the core that lies on the outer half of its area."""
    radii = weight_radii(point)
    assert point.details is not None
    squares = np.square(point.details.weight_sizes)
    return float(squares[(radii > 0.5**0.5) & (radii <= 1)].sum() / squares[radii <= 1].sum())
