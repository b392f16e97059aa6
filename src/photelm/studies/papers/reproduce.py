"""The reproductions of the fiber paper and of the multimodal paper, and their results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from photelm.common.progress import ProgressBar
from photelm.common.resources import check_repeats
from photelm.common.shared_help import shares_options
from photelm.common.types import Columns, Progress
from photelm.studies.options import PointOptions
from photelm.studies.papers import fiber_paper, multimodal_paper
from photelm.studies.papers.claims import AGREES, DISAGREES, INCONCLUSIVE, Verdict, flips
from photelm.studies.papers.fiber_benches import Assumptions
from photelm.studies.papers.fiber_drift import explanations
from photelm.studies.papers.multimodal_geometry import Judged, judge_geometry
from photelm.studies.papers.paper_points import AS_ASSUMED
from photelm.studies.sweep.result import PointsResult
from photelm.studies.sweep.scoring import score_study


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FiberResult(PointsResult):
    """The fiber paper's design map, with a verdict on each claim.

    Attributes:
        assumed: The values that the paper does not state.
        reduced: Whether the run has fewer samples than the paper.
    """

    study = "reproduce_fiber"
    drawn_by = "photelm.studies.papers.fiber_page:fiber_page"
    assumed: Assumptions
    reduced: bool

    def findings(self) -> dict[str, Any]:
        claims = {readout: fiber_paper.fiber_verdicts(self, readout).values() for readout in fiber_paper.READOUTS}
        words = Counter(verdict.word for verdict in claims[fiber_paper.VALIDATED])
        tried = {point.labels["values"] for point in self.points}
        others = self.assumed.alternatives()
        return {
            "metrics": {word: words[word] for word in (AGREES, DISAGREES, INCONCLUSIVE)},
            "claims": {readout: list(map(asdict, verdicts)) for readout, verdicts in claims.items()},
            "assumed": asdict(self.assumed),
            "alternatives": {name: asdict(other) for name, other in others.items() if name in tried},
            "robustness": [asdict(found) for found in fiber_paper.fiber_robustness(self)],
            "drift": [asdict(found) for found in explanations(self)],
            "reduced": self.reduced,
            **super().findings(),
        }

    def columns(self) -> dict[str, Columns]:
        verdicts = fiber_paper.fiber_verdicts(self, fiber_paper.VALIDATED)
        return {"claims": _verdict_columns(verdicts.values())} | super().columns()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultimodalResult(PointsResult):
    """Four kinds of data through one free-space rig, beside the paper's scores.

    Attributes:
        reduced: Whether the run has fewer samples or features than the paper.
        geometry: The verdicts on its claims about kernels and distances.
    """

    study = "reproduce_multimodal"
    drawn_by = "photelm.studies.papers.multimodal_page:multimodal_page"
    reduced: bool
    geometry: list[Judged] = field(default_factory=list)

    @property
    def flipped_by(self) -> dict[str, Verdict]:
        """The alternatives that reverse the verdict on the two masks for MNIST."""
        verdicts = multimodal_paper.mask_verdicts(self)
        varied = {name: found for (_, name), found in verdicts.items() if name in multimodal_paper.ALTERNATIVES}
        return flips(verdicts["mnist", AS_ASSUMED], varied)

    def findings(self) -> dict[str, Any]:
        main = self.where(values=AS_ASSUMED, split=multimodal_paper.PAPER_SPLIT, model=multimodal_paper.FOURIER)
        by_data = {point.data: main.where(data=point.data) for point in main.points}
        verdicts = multimodal_paper.mask_verdicts(self)
        return {
            "metrics": {f"{name}/{found.metric}": found.mean_and_deviation()[0] for name, found in by_data.items()},
            "published": multimodal_paper.PUBLISHED,
            "claims": [{"data": data, "values": name} | asdict(found) for (data, name), found in verdicts.items()],
            "flipped_by": list(self.flipped_by),
            "geometry": list(map(asdict, self.geometry)),
            "reduced": self.reduced,
            **super().findings(),
        }


@shares_options(PointOptions)
def reproduce_fiber(
    *,
    quick: bool = False,
    samples: int | None = None,
    n_features: int | None = None,
    repeats: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> FiberResult:
    """The design map, a verdict on each claim, and the assumptions that reverse it. The same command resumes.

    Args:
        quick: A small version: few samples, 256 features, and 1,550 nm, where the fibers have fewer modes.
        samples: Use only this many samples of each data set, training and test together.
        n_features: The number of camera features; by default 4,096.
        repeats: Build each bench from this many seeds; by default 3, or 2 if quick.
        seed: Fixes the split, and is the first of the benches' seeds.
    """
    assumed = Assumptions(features=n_features)
    if quick:
        assumed = Assumptions(wavelength=1550e-9, features=n_features or 256)
    points = fiber_paper.fiber_points(assumed, quick, seed, _repeats(repeats, quick), samples)
    scored = score_study("fiber", points, checkpoint, overwrite, scheduler, progress or ProgressBar())
    return FiberResult(**scored, assumed=assumed, reduced=quick or samples is not None)


@shares_options(PointOptions)
def reproduce_multimodal(
    *,
    quick: bool = False,
    coarse: bool = False,
    samples: int | None = None,
    repeats: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    checkpoint: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> MultimodalResult:
    """Images, speech, tables and regression through one free-space rig. The same command resumes.

    Args:
        quick: A small version: few samples, 256 features and a coarse sensor.
        coarse: Simulate the camera's pixels in blocks of 5 x 5, several times faster.
        samples: Use only this many samples of each data set, training and test together.
        repeats: Build each rig from this many seeds; by default 3, or 2 if quick.
        seed: Fixes the splits, and is the first of the rigs' seeds.
    """
    points = multimodal_paper.multimodal_points(quick, seed, _repeats(repeats, quick), samples, coarse)
    progress = progress or ProgressBar()
    scored = score_study("multimodal", points, checkpoint, overwrite, scheduler, progress)
    return MultimodalResult(**scored, reduced=quick or samples is not None, geometry=judge_geometry(points, progress))


def _repeats(given: int | None, quick: bool) -> int:
    if given is None:
        return 2 if quick else 3
    check_repeats(given)
    return given


def _verdict_columns(verdicts: Iterable[Verdict]) -> Columns:
    rows = [asdict(verdict) for verdict in verdicts]
    return {key: [row[key] for row in rows] for key in rows[0]}
