"""The page of `photelm design`."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from photelm.common.files import write_json
from photelm.report.page import BLUE, GRAY, ORANGE, Chart, Table, chart_files, plain, write_page
from photelm.report.rig_drawing import draw_rig
from photelm.studies.design.study import ERROR, Design
from photelm.studies.run.result import FILES, Result


def _history(found: Design) -> Chart:
    figure = Figure(figsize=(7.4, 3))
    axes = figure.add_subplot(xlabel="Trial", ylabel="Validation loss", yscale="log")
    for family in dict.fromkeys(trial["family"] for trial in found.trials):
        own = [trial for trial in found.trials if trial["family"] == family]
        (dots,) = axes.plot(
            [t["number"] for t in own], [t["loss"] or math.nan for t in own], "o", markersize=4, label=plain(family)
        )
        axes.plot(
            [t["number"] for t in own],
            [t.get("first_loss", math.nan) for t in own],
            "x",
            markersize=3,
            color=dots.get_color(),
        )
    figure.legend(loc="outside right center")
    header = ["number", "family", "state", "first_loss", "loss", "seconds", "settings", "error"]
    caption = (
        "Crosses: on a small share of the training samples. Dots: on a larger one, for trials that were not pruned."
    )
    return Chart("The search", caption, figure, header, ([trial.get(key) for key in header] for trial in found.trials))


def _fields(found: Design) -> Chart:
    keys = list(found.settings)
    figure = Figure(figsize=(7.4, 1.2 + 0.3 * len(keys)))
    left, right = figure.subplots(1, 2, sharey=True)
    rows = [[key, found.importances.get(key, math.nan), *found.tolerances.get(key, (math.nan,) * 2)] for key in keys]
    left.barh(range(len(keys)), [row[1] for row in rows], color=BLUE)
    left.set_yticks(range(len(keys)), [plain(key, 30) for key in keys])
    left.set(xlabel="Importance" if found.importances else "Too few trials to tell importance")
    for column, style, color, name in ((2, "<", BLUE, "low"), (3, ">", ORANGE, "high")):
        right.plot([row[column] for row in rows], range(len(keys)), style, color=color, label=f"{ERROR:.0%} too {name}")
    right.axvline(found.loss, color=GRAY, lw=0.8)
    right.set(xlabel="Validation loss")
    right.locator_params(axis="x", nbins=4)
    figure.legend(loc="outside upper right", ncols=2)
    caption = "Left: by a random forest fitted to the trials. Right: retrained with one field set wrong."
    return Chart("Which fields matter", caption, figure, ["field", "importance", "loss_low", "loss_high"], rows)


_CHARTS: dict[str, Callable[[Design], Chart]] = {
    "rig": lambda found: draw_rig(found.rig),
    "search": _history,
    "fields": _fields,
}
DESIGN_OUTPUTS = (*FILES, "report.html", *chart_files(_CHARTS))


def design_lines(found: Design) -> list[tuple[str, str]]:
    """What to tell a reader: the winner's settings, and its score beside the default rig's and the baselines'.

    Args:
        found: The outcome of a search.
    """

    def scored(result: Result) -> str:
        return f"{result.score.metric} {result.score.describe()}"

    pruned = sum(trial["state"] != "complete" for trial in found.trials)
    return [
        ("Search", f"{len(found.trials)} trials in {found.seconds:.0f} s, {pruned} of them pruned or failed"),
        ("Winner", found.family),
        *((key, f"{value:.4g}" if isinstance(value, float) else str(value)) for key, value in found.settings.items()),
        ("Test, designed", scored(found.result)),
        (f"Test, {found.default.model.feature_map.rig.name}", scored(found.default)),
        *found.result.score_lines()[1:],  # the first is the designed rig's score, which stands above
    ]


def write_design(found: Design, folder: Path) -> None:
    found.result.save(folder)
    tolerances = {key: [None if math.isnan(loss) else loss for loss in own] for key, own in found.tolerances.items()}
    facts = {key: getattr(found, key) for key in ("family", "settings", "loss", "importances", "seconds", "trials")}
    extra = {"design": facts | {"tolerances": tolerances}, "default": found.default.score.values}
    write_json(folder / "result.json", found.result.summary() | extra)
    write_page(
        folder / "report.html",
        title=f"A rig designed for {found.result.data['name']}",
        lead=[
            "Every figure on this page is simulated. The search saw training samples alone; the test set "
            "was scored once "
            "it had ended. The winner is in rig.toml, and values below are in SI units.",
            *found.result.data["notes"],
        ],
        tables=[Table("The result", design_lines(found))],
        charts={name: partial(draw, found) for name, draw in _CHARTS.items()},
        listing=found.rig.to_toml(),
    )
