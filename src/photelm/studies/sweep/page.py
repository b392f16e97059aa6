"""The page of `photelm sweep`."""

from functools import partial

from matplotlib.figure import Figure

from photelm.common.units import in_one_unit
from photelm.report.page import GRAY, Chart, Page, Table, plain
from photelm.studies.sweep import charts
from photelm.studies.sweep.result import SweepResult, combinations

_MOST_FIELDS = 20
_MOST_LINES = 8


def sweep_page(result: SweepResult) -> Page:
    """The best point of each data set beside its baselines, and the score against each field."""
    rows = []
    for name, best in result.best.items():
        optical = result.where(data=name, model="optical", **best)
        scores = (optical, *(result.where(data=name, model=model) for model in result.baselines))
        rows.append([name, charts.named(best), optical.metric.replace("_", " "), *map(charts.described, scores)])
    header = ("Data", "Settings", "Metric", "Test score", *result.baselines.values())
    caption = "Chosen on held-out training samples. Test scores are means ± standard deviations over seeds."
    winners = ", and at ".join(f"{settings} for {name}" for name, settings, *_ in rows)
    fields = enumerate(list(result.grid)[:_MOST_FIELDS], start=1)
    return Page(
        title=f"Sweep of {', '.join(result.grid)} (simulated)",
        headline=f"Of {len(combinations(result.grid)):,} settings, the validation loss is least at {winners}.",
        tables=[Table("The best point", rows, header, caption)],
        charts={f"field-{number}": partial(_field, result, key) for number, key in fields},
        understood=[line for facts in result.data for line in facts.understood],
        notes=[*(note for facts in result.data for note in facts.notes), *charts.failure_notes(result)],
        lead=["Every figure on this page is simulated. points.csv has one row per point."],
        appendix=charts.appendix(result),
    )


def _field(result: SweepResult, key: str) -> Chart:
    grid, names = result.grid, [facts.name for facts in result.data]
    rest = {other: values for other, values in grid.items() if other != key}
    places, unit = in_one_unit(list(dict.fromkeys(map(str, grid[key])))) or ([], "")
    figure, rows = Figure(figsize=(7.4, 0.3 + 2.8 * len(names))), []
    for axes, name in zip(figure.subplots(len(names), squeeze=False)[:, 0], names, strict=True):
        own, lines = result.where(data=name), combinations(rest)
        if len(lines) > _MOST_LINES:
            lines = [{other: value for other, value in result.best[name].items() if other != key}]
        for number, fixed in enumerate(lines):
            groups = {str(value): own.where(model="optical", **fixed, **{key: value}) for value in grid[key]}
            shift, label = 0.03 * (number - (len(lines) - 1) / 2), plain(charts.named(fixed) or "optical", 48)
            rows += [
                [name, charts.named(fixed), *row]
                for row in charts.plot_scores(axes, groups, shift, "o-", places, label=label)
            ]
        factor = charts.axis_label(own.metric)[1]
        for (model, title), style in zip(result.baselines.items(), (":", "--", "-."), strict=False):
            for score in own.where(model=model).values():
                axes.axhline(score * factor, color=GRAY, ls=style, label=title.lower())
        axes.set(title=plain(name, 40), xlabel=plain(f"{key} ({unit})" if unit else key, 40))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    caption = "Bars: standard deviation over seeds, or the 95% interval of a single score."
    return Chart(f"Against {key}", caption, figure, ["data", "others", key, *charts.SCORE_COLUMNS], rows)
