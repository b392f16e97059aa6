"""Charts and files that every study made of points shares."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from photelm.common.files import write_json
from photelm.common.versions import versions
from photelm.evaluation.metrics import show
from photelm.report.page import Table, plain
from photelm.studies.sweep.outcomes import Outcomes

POINT_FILES = ("points.csv", "result.json", "report.html")
BASELINE_NOTE = (
    "The baselines use no optics: 'linear' is a ridge on the encoded values, and 'cos and sin' a ridge on the cosine "
    "and sine of the phases that the SLM shows."
)


def metric_of(outcomes: Outcomes) -> str:
    return str(next((outcome["metric"] for _, outcome in outcomes.pairs if "metric" in outcome), "accuracy"))


def axis_label(metric: str) -> tuple[str, float]:
    """The label of an axis of test scores, and the factor on them."""
    return ("Test accuracy (%)", 100) if metric == "accuracy" else (f"Test {metric.upper()}", 1)


def described(outcomes: Outcomes) -> str:
    """Mean and standard deviation of the test scores."""
    mean, deviation = outcomes.mean_and_deviation()
    if math.isnan(mean):
        return "failed"
    metric = metric_of(outcomes)
    spread = f"{100 * deviation:.2f}" if metric == "accuracy" else f"{deviation:.4f}"
    return show(metric, mean) + ("" if math.isnan(deviation) else f" ± {spread}")


def size_of(outcomes: Outcomes) -> str:
    """The numbers of samples of the largest point, in words.

    Args:
        outcomes: Scored points.
    """
    n_train, n_test = (max(outcomes.values(key), default=0) for key in ("n_train", "n_test"))
    return f"{n_train:,} training and {n_test:,} test samples"


def plot_scores(
    axes: Axes, groups: Mapping[str, Outcomes], shift: float = 0, fmt: str = "o", **style: Any
) -> list[list[Any]]:
    """One marker per group, and its numbers. The bar is the deviation of several scores, or the interval of one."""
    rows: list[list[Any]] = []
    for name, group in groups.items():
        mean, deviation = group.mean_and_deviation()
        single = len(group.pairs) == 1
        ends = group.values("test_low") + group.values("test_high") if single else [mean - deviation, mean + deviation]
        rows.append([name, mean, *ends, len(group.pairs)])
    label, factor = axis_label(metric_of(Outcomes([pair for group in groups.values() for pair in group.pairs])))
    bars = [[factor * abs(row[end] - row[1]) for row in rows] for end in (2, 3)]
    places = [number + shift for number in range(len(rows))]
    axes.errorbar(places, [factor * row[1] for row in rows], bars, markersize=4, capsize=2, lw=1, fmt=fmt, **style)
    slanted = sum(map(len, groups)) > 26
    axes.set_xticks(range(len(rows)), map(plain, groups), rotation=25 * slanted, ha="right" if slanted else "center")
    axes.set(ylabel=label, xlim=(-0.5, len(rows) - 0.5))
    return rows


SCORE_COLUMNS = ("mean", "low", "high", "count")


def failure_tables(outcomes: Outcomes) -> list[Table]:
    rows = [
        (point.problem.name, ", ".join(f"{k}={v}" for k, v in point.labels.items()), str(point.seed), outcome["error"])
        for point, outcome in outcomes.pairs
        if "error" in outcome
    ]
    return [Table("Points that failed", rows, ("Data", "Point", "Seed", "Cause"))] * bool(rows)


def write_points(outcomes: Outcomes, folder: Path, findings: Mapping[str, Any]) -> None:
    """points.csv, and result.json with every point's rig."""
    outcomes.write_csv(folder / "points.csv")
    rows: Sequence[dict[str, Any]] = [
        row | {"full_rig": point.rig and point.rig.to_dict()}
        for row, (point, _) in zip(outcomes.rows(), outcomes.pairs, strict=True)
    ]
    summary = {"format": 1, "simulated": True, **findings, "versions": versions(), "points": rows}
    write_json(folder / "result.json", summary)


def credits(outcomes: Outcomes) -> Table:
    problems = {point.problem.name: point.problem.trial for point, _ in reversed(outcomes.pairs)}
    rows = [
        (name, f"{len(t.split.train):,} training, {len(t.split.test):,} test", t.dataset.credit)
        for name, t in sorted(problems.items())
    ]
    return Table("Data", rows, caption="Every point, with its seed and its full rig, is in result.json.")
