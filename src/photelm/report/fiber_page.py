"""The page of `photelm reproduce fiber`."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Progress, no_progress
from photelm.report import outcome_charts as charts
from photelm.report.page import Chart, Table, chart_files, write_page
from photelm.report.readout_charts import draw_confusion
from photelm.studies import fiber_paper as paper
from photelm.studies.claims import RULE, Verdict
from photelm.studies.ledger import Outcomes

_DATA = (paper.MNIST, paper.FASHION)


def verdict_text(verdict: Verdict) -> str:
    return verdict.word + ("" if math.isnan(verdict.effect) else f" ({verdict.effect:+.2f} ± {verdict.half_width:.2f})")


def claims_table(outcomes: Outcomes) -> Table:
    columns = [paper.fiber_verdicts(outcomes, readout) for readout in paper.READOUTS]
    rows = [[verdicts[0].claim, *map(verdict_text, verdicts)] for verdicts in zip(*columns, strict=True)]
    return Table("The paper's claims", rows, ("Claim", "Penalty 1 on raw counts", "Validated penalty"), RULE)


def _design_map(outcomes: Outcomes) -> Chart:
    figure, rows = Figure(figsize=(7.4, 9)), []
    for line, (panel, benches) in zip(figure.subplots(4, 2), paper.PANELS.items(), strict=True):
        for axes, data in zip(line, _DATA, strict=True):
            for shift, readout in zip((-0.07, 0.07), paper.READOUTS, strict=True):
                groups = {bench: outcomes.where(data=data, bench=bench, readout=readout) for bench in benches}
                rows += [[panel, data, readout, *row] for row in charts.plot_scores(axes, groups, shift, label=readout)]
            axes.set_title(f"{panel}: {data}")
    figure.axes[0].legend(title="Readout")
    caption = "Means and standard deviations over seeds. OM1 is 1 m long; the loop is made of the 50 um fiber."
    return Chart("The design map", caption, figure, ["panel", "data", "readout", "bench", *charts.SCORE_COLUMNS], rows)


def _confusion(data: str, outcomes: Outcomes) -> Chart:
    point, outcome = outcomes.where(data=data, bench=paper.PAPERS_BEST[data], readout="paper's").pairs[0]
    trial = point.problem.trial
    chart = draw_confusion(trial.dataset.targets[trial.split.test], np.array(outcome["details"]["predicted"]))
    return replace(chart, title=f"{data} on the paper's best bench ({paper.PAPERS_BEST[data]})")


def _weights(outcomes: Outcomes) -> Chart:
    figure, rows = Figure(figsize=(7.4, 5)), []
    for line, readout in zip(figure.subplots(2, 3, width_ratios=[1, 1, 1.3]), paper.READOUTS, strict=True):
        for axes, data in zip(line, _DATA, strict=False):
            pairs = outcomes.where(data=data, bench=paper.WEIGHTS_BENCH, readout=readout).pairs
            sizes = np.array([outcome["details"]["weight_sizes"] for _, outcome in pairs])
            sizes /= sizes.mean(axis=1, keepdims=True)
            point = pairs[0][0]
            assert point.rig is not None
            corners = point.rig.camera.realize(np.random.default_rng(0)) // point.rig.camera.binning
            image = np.full(corners.max(axis=0) + 1, np.nan)
            image[tuple(corners.T)] = sizes[0]
            axes.imshow(image, cmap="viridis", vmin=0, vmax=2.5)
            axes.set(title=f"{data}, {readout}", xticks=[], yticks=[])
            radii = paper.weight_radii(point)
            rings = np.unique((radii * 8).astype(int), return_inverse=True)[1]
            middle, *profiles = (np.bincount(rings, values) / np.bincount(rings) for values in (radii, *sizes))
            line[2].errorbar(middle, np.mean(profiles, axis=0), np.std(profiles, axis=0), fmt=".-", label=data)
            rows += [[data, readout, *pair] for pair in zip(radii.tolist(), sizes[0].tolist(), strict=True)]
        line[2].set(xlabel="Radius over the core's", ylabel="Size of the weights")
        line[2].legend()
    caption = f"Root mean square over classes, relative to its mean (0 to 2.5), on the bench '{paper.WEIGHTS_BENCH}'."
    return Chart(
        "Readout weights and their radial profile", caption, figure, ["data", "readout", "radius", "size"], rows
    )


_CHARTS: dict[str, Callable[[Outcomes], Chart]] = {
    "design-map": _design_map,
    **{f"confusion-{data}": partial(_confusion, data) for data in _DATA},
    "weights": _weights,
}
FIBER_OUTPUTS = (*charts.POINT_FILES, *chart_files(_CHARTS))


def write_fiber(outcomes: Outcomes, folder: Path, reduced: bool, progress: Progress = no_progress) -> None:
    verdicts = {
        readout: [
            {k: None if v != v else v for k, v in vars(verdict).items()}
            for verdict in paper.fiber_verdicts(outcomes, readout)
        ]
        for readout in paper.READOUTS
    }
    charts.write_points(outcomes, folder, {"claims": verdicts, "reduced": reduced})
    assumed = ", ".join(f"{key} = {value}" for key, value in paper.ASSUMED.items())
    write_page(
        folder / "report.html",
        title="The fiber's design map",
        lead=[
            "A simulation of Rawlings and Cox, arXiv:2509.20818. The paper gives no wavelength, NA, camera or strength "
            f"of mixing. Assumed, beyond the fiber presets: {assumed}; with pellets, fiber.mixing = 1; when saturated, "
            "30% of the pixels. At that linewidth the loop's round trips add in intensity.",
            *["This run is smaller than the paper's, so its verdicts hold for this size only."] * reduced,
        ],
        tables=[claims_table(outcomes), *charts.failure_tables(outcomes)],
        charts={
            name: partial(draw, outcomes)
            for name, draw in _CHARTS.items()
            if name == "design-map" or not outcomes.failures
        },
        progress=progress,
        appendix=[charts.credits(outcomes)],
    )
