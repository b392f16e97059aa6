"""The page of `photelm reproduce fiber`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from photelm.report.page import GRAY, Chart, Page, Table
from photelm.rig import Rig
from photelm.studies.charts.readout import draw_confusion
from photelm.studies.papers import fiber_paper as paper
from photelm.studies.papers.claims import AGREES, DISAGREES, RULE, flips_text
from photelm.studies.papers.fiber_drift import PHASES, explanations
from photelm.studies.papers.paper_points import AS_ASSUMED, BASELINES, CONTROL
from photelm.studies.papers.reproduce import FiberResult
from photelm.studies.sweep import charts
from photelm.studies.sweep.outcomes import Outcomes

_DATA = (paper.MNIST, paper.FASHION)


def _claims_table(outcomes: Outcomes) -> Table:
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
    for bench in dict.fromkeys(point.labels["bench"] for point in outcomes.points):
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


def _drift_tables(result: FiberResult) -> list[Table]:
    rows = [
        [found.data, found.bench, f"{found.published:.1f}%", *(f"{own:.1f}%" for own in found.simulated), str(found)]
        for found in explanations(result)
    ]
    header = ("Data", "Bench", "Paper", *(f"{phase:g} rad" for phase in PHASES), "Does drift explain it?")
    caption = (
        "The patches of the beam drift by that rms phase during one recording, in which the test samples come last. "
        "These are for one seed, with a validated penalty. Drift can explain only a score that the paper has lower."
    )
    caption += " This run is smaller than the paper's, which lowers its scores by itself." * result.reduced
    return [Table("The paper's scores, and drift", rows, header, caption)] if rows else []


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
    details = outcomes.where(data=data, bench=paper.PAPERS_BEST[data], readout=paper.PAPERS_READOUT).points[0].details
    assert details is not None
    chart = draw_confusion(details.truth, details.predicted)
    return replace(chart, title=f"{data} on the paper's best bench ({paper.PAPERS_BEST[data]})")


def _weights(outcomes: Outcomes) -> Chart:
    figure, rows = Figure(figsize=(7.4, 5)), []
    for line, readout in zip(figure.subplots(2, 3, width_ratios=[1, 1, 1.3]), paper.READOUTS, strict=True):
        for axes, data in zip(line, _DATA, strict=False):
            points = outcomes.where(data=data, bench=paper.WEIGHTS_BENCH, readout=readout).points
            sizes = np.array([point.details.weight_sizes for point in points if point.details])
            sizes /= sizes.mean(axis=1, keepdims=True)
            camera = Rig.from_dict(points[0].full_rig or {}).camera
            corners = camera.realize(np.random.default_rng(0)) // camera.binning
            image = np.full(corners.max(axis=0) + 1, np.nan)
            image[tuple(corners.T)] = sizes[0]
            axes.imshow(image, cmap="viridis", vmin=0, vmax=2.5)
            axes.set(title=f"{data}, {readout}", xticks=[], yticks=[])
            radii = paper.weight_radii(points[0])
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


def fiber_page(result: FiberResult) -> Page:
    """The verdict on each claim, what reverses it, and the design map."""
    main = result.where(values=AS_ASSUMED)
    lead = [
        f"A simulation of Rawlings and Cox, arXiv:2509.20818, with {charts.size_of(main)}. The paper gives no "
        "wavelength, NA, launch, camera or strength of mixing, so each verdict holds for the assumed values below. "
        "Beside it stand the other values that reverse it."
    ]
    notes = charts.failure_notes(result)
    if result.reduced:
        notes.append("This run is smaller than the paper's, so its verdicts hold for this size only.")
    robustness = paper.fiber_robustness(result)
    words = [found.verdict.word for found in robustness]
    drawn = {"design-map": _design_map} if result.failures else _CHARTS
    return Page(
        title="The fiber's design map (simulated)",
        headline=f"With a validated penalty, the simulation agrees with {words.count(AGREES)} of the paper's "
        f"{len(words)} claims and disagrees with {words.count(DISAGREES)}.",
        tables=[
            _claims_table(result),
            _scores_table(main),
            *_drift_tables(result),
            Table("Assumed values", result.assumed.described(), caption="All others are those of the fiber presets."),
        ],
        charts={name: partial(draw, main) for name, draw in drawn.items()},
        notes=notes,
        lead=lead,
        appendix=[_alternatives_table(robustness), *charts.appendix(result)],
    )
