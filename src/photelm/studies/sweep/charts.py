"""Charts and tables that every study made of points shares."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array
from photelm.evaluation.metrics import show
from photelm.report.page import Table, plain
from photelm.rig import Rig
from photelm.studies.results import paper
from photelm.studies.sweep.outcomes import Outcomes
from photelm.studies.sweep.result import PointsResult

SCORE_COLUMNS = ("mean", "low", "high", "count")
BASELINE_NOTE = (
    "The baselines use no optics: 'linear' reads the encoded values, and 'cos and sin' reads the cosine "
    "and sine of the phases that the SLM shows."
)


def axis_label(metric: str) -> tuple[str, float]:
    """The label of an axis of test scores, and the factor on them."""
    if metric.endswith("accuracy"):
        return f"Test {metric.replace('_', ' ')} (%)", 100
    return f"Test {metric if metric == 'correlation' else metric.upper()}", 1


def described(outcomes: Outcomes) -> str:
    """Mean and standard deviation of the test scores."""
    mean, deviation = outcomes.mean_and_deviation()
    if math.isnan(mean):
        return "failed"
    metric = outcomes.metric
    spread = f"{100 * deviation:.2f}" if metric.endswith("accuracy") else f"{deviation:.4f}"
    return show(metric, mean) + ("" if math.isnan(deviation) else f" ± {spread}")


def size_of(outcomes: Outcomes) -> str:
    """The numbers of samples of the largest point, in words."""
    n_train, n_test = (max(outcomes.values(key), default=0) for key in ("n_train", "n_test"))
    return f"{n_train:,} training and {n_test:,} test samples"


def plot_scores(
    axes: Axes,
    groups: Mapping[str, Outcomes],
    shift: float = 0,
    fmt: str = "o",
    places: Sequence[float] = (),
    **style: Any,
) -> list[list[Any]]:
    """Draw one marker per group, and return its name with the `SCORE_COLUMNS`.

    Args:
        groups: Points by name. The bar is the deviation of several scores, or the interval of one.
        shift: Of the markers along x, where groups without `places` lie 1 apart.
        places: (groups,) on a numeric axis; by default the axis has the groups' names.
        **style: Further arguments of Matplotlib's `errorbar`.
    """
    rows: list[list[Any]] = []
    for name, group in groups.items():
        mean, deviation = group.mean_and_deviation()
        ends = [mean - deviation, mean + deviation]
        if len(group.points) == 1:
            ends = group.values("test_low") + group.values("test_high")
        rows.append([name, mean, *ends, len(group.points)])
    label, factor = axis_label(Outcomes([point for group in groups.values() for point in group.points]).metric)
    x = np.array(places) if places else np.arange(len(rows)) + shift
    order = np.argsort(x)
    means, *ends = factor * np.array([row[1:4] for row in rows])[order].T
    axes.errorbar(x[order], means, np.abs(ends - means), markersize=4, capsize=2, lw=1, fmt=fmt, **style)
    axes.set(ylabel=label)
    if places:
        _scale_for(axes, np.unique(x))
    else:
        slant: dict[str, Any] = {"rotation": 25, "ha": "right"} if sum(map(len, groups)) > 26 else {}
        axes.set_xticks(range(len(rows)), map(plain, groups), **slant)
        axes.set(xlim=(-0.5, len(rows) - 0.5))
    return rows


def _scale_for(axes: Axes, rising: Array) -> None:
    """A logarithmic axis if the numbers span a decade, and lie more evenly on it. Zero gets a place beside them."""
    positive = rising[rising > 0]
    if rising[0] < 0 or len(positive) < 3 or positive[-1] < 10 * positive[0]:
        return
    linear, logarithmic = (np.diff(own).max() / np.ptp(own) for own in (positive, np.log(positive)))
    if logarithmic >= linear:
        return
    if rising[0]:
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive[0])))
        axes.autoscale(axis="x")


def named(settings: Mapping[str, Any]) -> str:
    """Such as "fiber.length=2, features=64"."""
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def failure_notes(outcomes: Outcomes) -> list[str]:
    """A sentence on the points that failed, if any did."""
    failures = outcomes.failures
    if not failures:
        return []
    tried = sum(bool(point.full_rig) or not point.score for point in outcomes.points)  # not the baselines
    return [f"{len(failures)} of {tried} points failed. The first: {failures[0].error}"]


def appendix(result: PointsResult) -> list[Table]:
    """The points that failed, if any did, and the data's sizes and credits."""
    failed = [(point.data, named(point.labels), str(point.seed), str(point.error)) for point in result.failures]
    tables = [Table("Points that failed", failed, ("Data", "Point", "Seed", "Cause"))] if failed else []
    rows = [(facts.name, facts.split, facts.credit) for facts in result.data]
    return [*tables, Table("Data", rows, caption="Every point, with its seed and its full rig, is in result.json.")]


def points_methods(result: PointsResult) -> list[str]:
    """The sentences of methods.md."""
    optical = [point for point in result.points if point.full_rig]
    varied = {
        key: dict.fromkeys(str(own.labels[key]) for own in optical if key in own.labels)
        for point in optical
        for key in point.labels
    }
    changes = "; ".join(f"{key} over {listed(values, 12)}" for key, values in varied.items() if len(values) > 1)
    papers = {"reproduce_fiber": "rawlings2025", "reproduce_multimodal": "kumari2026"}
    followed = f", after [@{papers[result.study]}]" if result.study in papers else ""
    first = {key: value for key, value in (optical[0].full_rig or {}).items() if key != "arrays"}
    try:
        rig = f"The first rig was as follows. {paper.rig_sentences(Rig.from_stored(first))}"
    except PhotelmError:  # it has an element that only its author's program knows
        rig = "Every rig is listed in result.json."
    seeds = sorted({point.seed for point in optical})
    readouts = dict.fromkeys(paper.READOUTS[point.score.chosen_readout] for point in optical if point.score)
    page = result.page()
    scores = []
    if result.study == "sweep":  # its first table has the best point of each data set
        best = page.tables[0]
        scores = ["; ".join(map(": ".join, zip(best.header, row, strict=True))) + "." for row in best.rows]
    return [
        f"We simulated {len(optical):,} photonic extreme learning machines [@huang2006]{followed}, with the "
        f"{'seeds' if len(seeds) > 1 else 'seed'} {listed(seeds)}.",
        *([f"We varied {paper.as_text(changes)}."] if changes else []),
        *map(paper.data_sentences, result.data),
        rig,
        paper.SIMULATION,
        f"Each readout was {' or '.join(readouts)}, trained anew and chosen without the test samples.",
        *map(paper.as_text, [*failure_notes(result), page.headline, *scores]),
    ]
