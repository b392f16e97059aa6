"""The page of `photelm reproduce fiber`."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Progress, no_progress
from photelm.report.page import GRAY, Chart, Table, chart_files, write_page
from photelm.report.readout_charts import draw_confusion
from photelm.studies.papers import fiber_paper as paper
from photelm.studies.papers.claims import RULE, flips_text
from photelm.studies.papers.fiber_benches import Assumptions
from photelm.studies.papers.paper_points import AS_ASSUMED, BASELINES, CONTROL
from photelm.studies.sweep import charts
from photelm.studies.sweep.outcomes import Outcomes

_DATA = (paper.MNIST, paper.FASHION)


def claims_table(outcomes: Outcomes) -> Table:
    """The verdict on each claim with both readouts, and what reverses it.

    Args:
        outcomes: Of `fiber_points`.
    """
    papers = paper.fiber_verdicts(outcomes, paper.PAPERS_READOUT)
    rows = []
    for found in paper.fiber_robustness(outcomes):
        claim = found.verdict.claim
        rows.append([claim, str(papers[claim]), str(found.verdict), found.control.word, flips_text(found.flipped_by)])
    header = ("Claim", "Penalty 1 on raw counts", "Validated penalty", "Smaller size", "Flips with")
    caption = (
        f"{RULE} The last two columns use a validated penalty and {charts.size_of(outcomes.where(values=CONTROL))}. "
        "Where the smaller size alone changes a verdict, a flip need not be due to the alternative."
    )
    return Table("The paper's claims", rows, header, caption)


def _scores_table(outcomes: Outcomes) -> Table:
    rows = []
    for bench in dict.fromkeys(point.labels["bench"] for point, _ in outcomes.pairs):
        row = [bench]
        for data in _DATA:
            own = outcomes.where(data=data, bench=bench)
            if bench in BASELINES:
                row += ["", charts.described(own)]
            else:
                row += [charts.described(own.where(readout=readout)) for readout in paper.READOUTS]
        rows.append(row)
    header = ["Bench", *(f"{data}, {readout} readout" for data in _DATA for readout in paper.READOUTS)]
    return Table("Scores", rows, header, f"Mean ± standard deviation over seeds. {charts.BASELINE_NOTE}")


def _alternatives_table(robustness: list[paper.Robustness]) -> Table:
    rows = [
        [found.verdict.claim, name, str(verdict)]
        for found in robustness
        for name, verdict in ({CONTROL: found.control} | found.alternatives).items()
    ]
    caption = "One assumption changes at a time. A claim is listed under those that change one of its benches."
    return Table("Every alternative", rows, ("Claim", "Values", "Verdict"), caption)


def _design_map(outcomes: Outcomes) -> Chart:
    figure, rows = Figure(figsize=(7.4, 9)), []
    for line, (panel, benches) in zip(figure.subplots(4, 2), paper.PANELS.items(), strict=True):
        for axes, data in zip(line, _DATA, strict=True):
            for shift, readout in zip((-0.07, 0.07), paper.READOUTS, strict=True):
                groups = {bench: outcomes.where(data=data, bench=bench, readout=readout) for bench in benches}
                rows += [[panel, data, readout, *row] for row in charts.plot_scores(axes, groups, shift, label=readout)]
            for baseline, style in zip(BASELINES, (":", "--"), strict=True):
                for score in outcomes.where(data=data, bench=baseline).values():
                    axes.axhline(100 * score, color=GRAY, ls=style, lw=1, label=baseline)
            axes.set_title(f"{panel}: {data}")
    figure.axes[0].legend(ncols=2)
    caption = "Means and standard deviations over seeds. OM1 is 1 m long; the loop is made of the 50 um fiber."
    return Chart("The design map", caption, figure, ["panel", "data", "readout", "bench", *charts.SCORE_COLUMNS], rows)


def _confusion(data: str, outcomes: Outcomes) -> Chart:
    point, outcome = outcomes.where(data=data, bench=paper.PAPERS_BEST[data], readout=paper.PAPERS_READOUT).pairs[0]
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


def write_fiber(
    outcomes: Outcomes, assumed: Assumptions, folder: Path, reduced: bool, progress: Progress = no_progress
) -> None:
    """Write the page, its figures, points.csv and result.json.

    Args:
        outcomes: Of `fiber_points`.
        assumed: The values that those points were made with.
        folder: Where the files go.
        reduced: Whether the run has fewer samples than the paper.
        progress: Is told of each figure.
    """
    main = outcomes.where(values=AS_ASSUMED)
    robustness = paper.fiber_robustness(outcomes)
    tried = {point.labels["values"] for point, _ in outcomes.pairs}
    findings = {
        "claims": {
            readout: [asdict(verdict) for verdict in paper.fiber_verdicts(outcomes, readout).values()]
            for readout in paper.READOUTS
        },
        "assumed": asdict(assumed),
        "alternatives": {name: asdict(other) for name, other in assumed.alternatives().items() if name in tried},
        "robustness": [asdict(found) for found in robustness],
        "reduced": reduced,
    }
    charts.write_points(outcomes, folder, findings)
    lead = [
        f"A simulation of Rawlings and Cox, arXiv:2509.20818, with {charts.size_of(main)}. The paper gives no "
        "wavelength, NA, launch, camera or strength of mixing, so each verdict holds for the assumed values below. "
        "Beside it stand the other values that reverse it."
    ]
    if reduced:
        lead.append("This run is smaller than the paper's, so its verdicts hold for this size only.")
    drawn = {"design-map": _design_map} if outcomes.failures else _CHARTS
    write_page(
        folder / "report.html",
        title="The fiber's design map",
        lead=lead,
        tables=[
            claims_table(outcomes),
            _scores_table(main),
            Table("Assumed values", assumed.described(), caption="All others are those of the fiber presets."),
            *charts.failure_tables(outcomes),
        ],
        charts={name: partial(draw, main) for name, draw in drawn.items()},
        progress=progress,
        appendix=[_alternatives_table(robustness), charts.credits(outcomes)],
    )
