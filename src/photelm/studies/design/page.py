"""The page of `photelm design`."""

import math
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from photelm.report.page import BLUE, GRAY, ORANGE, Chart, Page, Table, plain
from photelm.report.rig_drawing import draw_rig
from photelm.studies.design.budget import RESOURCES
from photelm.studies.design.result import DesignResult
from photelm.studies.design.search import ERROR
from photelm.studies.run.cost_page import cost_table
from photelm.studies.run.methods import run_methods
from photelm.studies.run.page import demand_tables, score_lines


def design_page(found: DesignResult) -> Page:
    """The winner's score and settings, the search, and which fields matter."""
    assert found.rig is not None
    pruned = sum(trial.state != "complete" for trial in found.trials)
    lines = [
        ("Test, designed", found.score.describe()),
        (f"Test, {found.default_name}", found.default.describe()),
        *score_lines(found)[1:],  # the first is the designed rig's score
        ("Winner", found.family),
        *((key, f"{value:.4g}" if isinstance(value, float) else str(value)) for key, value in found.settings.items()),
    ]
    return Page(
        title=f"A rig designed for {found.data.name} (simulated)",
        headline=f"{len(found.trials)} trial{'s' * (len(found.trials) != 1)} in {found.search_seconds:.0f} s, "
        f"{pruned} of them pruned or failed. "
        f"Test {found.score.metric.replace('_', ' ')} with 95% intervals, and the winner in SI units:",
        tables=[Table("The result", lines), cost_table(found.cost)],
        charts={
            **({"front": partial(_fronts, found)} if found.fronts else {}),
            "rig": partial(draw_rig, found.rig),
            "search": partial(_history, found),
            **({"fields": partial(_fields, found)} if found.importances or found.tolerances else {}),
        },
        understood=found.data.understood,
        notes=found.data.notes,
        lead=[
            "Every figure on this page is simulated. The search saw training samples alone, and the test set "
            "was scored once it had ended. The winner is in rig.toml."
        ],
        appendix=demand_tables(found),
        listing=found.rig.to_toml(),
    )


def design_methods(found: DesignResult) -> list[str]:
    """The sentences of methods.md."""
    search = f"The rig was the best of {len(found.trials)} that a search tried, on training samples alone."
    return [*run_methods(found), search]


def _fronts(found: DesignResult) -> Chart:
    figure, rows = Figure(figsize=(0.8 + 3.2 * len(found.fronts), 2.8)), []
    for axes, (name, front) in zip(
        figure.subplots(1, len(found.fronts), squeeze=False)[0], found.fronts.items(), strict=True
    ):
        others = [trial.tried for trial in found.trials if trial.tried]
        for tried, look, label in (
            (others, {"color": GRAY, "ls": "", "marker": "."}, "Trials"),
            (front, {"color": BLUE, "marker": "o"}, "The front"),
        ):
            merits = [own.loss if own.accuracy is None else 100 * own.accuracy for own in tried]
            axes.semilogx([own.costs[name] for own in tried], merits, label=label, **look)
        axes.set(
            xlabel=RESOURCES[name],
            ylabel="Validation " + ("accuracy (%)" if found.task == "classification" else "loss"),
        )
        rows += [[name, own.costs[name], own.loss, own.accuracy] for own in front]
    figure.axes[0].legend()
    caption = "The trials, and the winner on smaller budgets, all with a ridge on a part of the training samples."
    return Chart("What the budget buys", caption, figure, ["resource", "cost", "loss", "accuracy"], rows)


def _history(found: DesignResult) -> Chart:
    figure = Figure(figsize=(7.4, 3))
    axes = figure.add_subplot(xlabel="Trial", ylabel="Validation loss", yscale="log")
    for family in dict.fromkeys(trial.family for trial in found.trials):
        rows = [(own.number, own.loss, own.first_loss, own.quick_loss) for own in found.trials if own.family == family]
        numbers, losses, first_losses, quick_losses = np.array(rows, float).T
        (dots,) = axes.plot(numbers, losses, "o", markersize=4, label=plain(family))
        axes.plot(numbers, first_losses, "x", markersize=3, color=dots.get_color())
        axes.plot(numbers, quick_losses, "_", markersize=4, color=dots.get_color())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter("{x:.3g}")
    axes.yaxis.set_minor_formatter("{x:.3g}" if np.ptp(np.log10(axes.get_ylim())) < 1 else "")
    figure.legend(loc="outside right center")
    header = ["number", "family", "state", "quick_loss", "first_loss", "loss", "seconds", "settings", "error"]
    caption = "Dashes: on few training samples. Crosses and dots: on more and still more, until a trial was pruned."
    return Chart(
        "The search", caption, figure, header, ([getattr(trial, key) for key in header] for trial in found.trials)
    )


def _fields(found: DesignResult) -> Chart:
    keys = list(found.settings)
    figure = Figure(figsize=(7.4, 1.2 + 0.3 * len(keys)))
    left, right = figure.subplots(1, 2, sharey=True)
    rows = [[key, found.importances.get(key, math.nan), *found.tolerances.get(key, (math.nan,) * 2)] for key in keys]
    left.barh(range(len(keys)), [row[1] for row in rows], color=BLUE)
    left.set_yticks(range(len(keys)), [plain(key, 30) for key in keys])
    left.set(xlabel="Importance" if found.importances else "Too few trials to tell importance")
    for column, style, color, name in ((2, "<", BLUE, "low"), (3, ">", ORANGE, "high")):
        losses = np.array([row[column] for row in rows], float)
        right.plot(losses, range(len(keys)), style, color=color, label=f"{ERROR:.0%} too {name}")
    right.axvline(found.loss, color=GRAY, lw=0.8)
    right.set(xlabel="Validation loss")
    right.locator_params(axis="x", nbins=4)
    figure.legend(loc="outside upper right", ncols=2)
    caption = "Left: by a random forest fitted to the trials. Right: retrained with one field set wrong."
    return Chart("Which fields matter", caption, figure, ["field", "importance", "loss_low", "loss_high"], rows)
