"""The page of `photelm sweep`."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Progress, no_progress
from photelm.report.page import GRAY, Chart, Table, chart_files, plain, write_page
from photelm.studies.sweep import charts
from photelm.studies.sweep.outcomes import Outcomes
from photelm.studies.sweep.study import BASELINES

Grid = Mapping[str, Sequence[Any]]
_MOST_FIELDS = 20
_MOST_LINES = 8
SWEEP_OUTPUTS = (*charts.POINT_FILES, *chart_files(f"field-{number}" for number in range(1, _MOST_FIELDS + 1)))


def _combinations(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _named(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items())


def _data_names(outcomes: Outcomes) -> list[str]:
    return list(dict.fromkeys(point.problem.name for point, _ in outcomes.pairs))


def _best(outcomes: Outcomes, grid: Grid) -> dict[str, Any]:
    """The settings with the least validation loss: choosing by the test score would flatter it."""
    losses: dict[str, list[float]] = {}
    for point, outcome in outcomes.where(model="optical").pairs:
        losses.setdefault(_named({key: point.labels[key] for key in grid}), []).append(
            outcome.get("validation_loss", np.inf)
        )
    return min(_combinations(grid), key=lambda settings: float(np.mean(losses.get(_named(settings), np.inf))))


def sweep_table(outcomes: Outcomes, grid: Grid) -> Table:
    """The best point of each data set, beside its baselines.

    Args:
        outcomes: Of the sweep's points.
        grid: The values of each varied key.
    """
    rows = []
    for name in _data_names(outcomes):
        own = outcomes.where(data=name)
        best = _best(own, grid)
        scores = (own.where(model="optical", **best), *(own.where(model=model) for model in BASELINES))
        rows.append([name, _named(best), *map(charts.described, scores)])
    caption = "Chosen on held-out training samples. Test scores are means ± standard deviations over seeds."
    return Table("The best point", rows, ("Data", "Settings", "Test score", *BASELINES.values()), caption)


def _field(outcomes: Outcomes, grid: Grid, key: str) -> Chart:
    names, rest = _data_names(outcomes), {other: values for other, values in grid.items() if other != key}
    figure, rows = Figure(figsize=(7.4, 0.3 + 2.8 * len(names))), []
    for axes, name in zip(figure.subplots(len(names), squeeze=False)[:, 0], names, strict=True):
        own, lines = outcomes.where(data=name), _combinations(rest)
        if len(lines) > _MOST_LINES:
            lines = [{other: value for other, value in _best(own, grid).items() if other != key}]
        for number, fixed in enumerate(lines):
            groups = {str(value): own.where(model="optical", **fixed, **{key: value}) for value in grid[key]}
            shift, label = 0.03 * (number - (len(lines) - 1) / 2), plain(_named(fixed) or "optical", 48)
            rows += [
                [name, _named(fixed), *row] for row in charts.plot_scores(axes, groups, shift, fmt="o-", label=label)
            ]
        factor = charts.axis_label(charts.metric_of(own))[1]
        for (model, title), style in zip(BASELINES.items(), (":", "--"), strict=True):
            for score in own.where(model=model).values():
                axes.axhline(score * factor, color=GRAY, ls=style, label=title.lower())
        axes.set(title=plain(name, 40), xlabel=plain(key, 40))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    caption = "Bars: standard deviation over seeds, or the 95% interval of a single score."
    return Chart(f"Against {key}", caption, figure, ["data", "others", key, *charts.SCORE_COLUMNS], rows)


def write_sweep(outcomes: Outcomes, grid: Grid, folder: Path, progress: Progress = no_progress) -> None:
    best = {name: _best(outcomes.where(data=name), grid) for name in _data_names(outcomes)}
    charts.write_points(outcomes, folder, {"grid": grid, "best": best})
    write_page(
        folder / "report.html",
        title=f"Sweep of {', '.join(grid)}",
        lead=["Every figure on this page is simulated. points.csv has one row per point."],
        tables=[sweep_table(outcomes, grid), *charts.failure_tables(outcomes)],
        charts={
            f"field-{n}": partial(_field, outcomes, grid, key) for n, key in enumerate(list(grid)[:_MOST_FIELDS], 1)
        },
        progress=progress,
        appendix=[charts.credits(outcomes)],
    )
