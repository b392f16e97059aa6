"""The page of `photelm reproduce multimodal`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from photelm.common.types import Progress, no_progress
from photelm.evaluation.metrics import show
from photelm.report.page import BLUE, ORANGE, Chart, Table, chart_files, write_page
from photelm.report.rig_drawing import draw_rig
from photelm.studies.papers import multimodal_paper as paper
from photelm.studies.papers.claims import RULE, flips, flips_text
from photelm.studies.papers.paper_points import AS_ASSUMED, BASELINES, CONTROL
from photelm.studies.sweep import charts
from photelm.studies.sweep.outcomes import Outcomes

MULTIMODAL_OUTPUTS = (*charts.POINT_FILES, *chart_files(["tasks", "other-splits", "rig"]))
_MODELS = (*BASELINES, paper.NOISE, paper.FOURIER, paper.DEFAULT)
_OTHER_SPLITS = {"fsdd": paper.SPEAKERS, "abalone": paper.MANY_SPLITS}


def multimodal_table(outcomes: Outcomes) -> Table:
    """Every score under the assumed values, beside the paper's.

    Args:
        outcomes: Of `multimodal_points`.
    """
    rows = []
    for name, split in [*((name, paper.PAPER_SPLIT) for name in paper.PUBLISHED), *_OTHER_SPLITS.items()]:
        own = outcomes.where(data=name, split=split, values=AS_ASSUMED)
        published = show(charts.metric_of(own), paper.PUBLISHED[name]) if split == paper.PAPER_SPLIT else ""
        tried = _MODELS if split == paper.PAPER_SPLIT else (*BASELINES, paper.DEFAULT)
        scores = [charts.described(own.where(model=model)) if model in tried else "" for model in _MODELS]
        rows.append([name, split, published, *scores])
    caption = (
        "Accuracy, or NRMSE for Abalone: mean ± standard deviation over seeds, or in the last two rows over splits. "
        + charts.BASELINE_NOTE
    )
    return Table("Scores", rows, ["Data", "Split", "Paper (measured)", *_MODELS], caption)


def masks_table(outcomes: Outcomes) -> Table:
    """How the two masks rank, under the assumed values and under others.

    Args:
        outcomes: Of `multimodal_points`.
    """
    rows = []
    for (data, values), verdict in paper.mask_verdicts(outcomes).items():
        own = outcomes.where(data=data, split=paper.PAPER_SPLIT, values=values)
        scores = [charts.described(own.where(model=model)) for model in (paper.NOISE, paper.FOURIER)]
        rows.append([data, values, *scores, str(verdict)])
    caption = (
        f"{RULE} The rows from '{CONTROL}' on use a coarse sensor, 1,024 features at most and "
        f"{charts.size_of(outcomes.where(values=CONTROL))}, and change one assumption each."
    )
    header = ("Data", "Values", "Noise mask", "Fourier mask", "Verdict")
    return Table("The paper's claim that the Fourier mask beats the noise mask", rows, header, caption)


def _tasks(outcomes: Outcomes) -> Chart:
    figure, rows = Figure(figsize=(7.4, 5.4)), []
    for axes, (name, published) in zip(figure.subplots(2, 2).flat, paper.PUBLISHED.items(), strict=True):
        own = outcomes.where(data=name, split=paper.PAPER_SPLIT)
        rows += [[name, *row] for row in charts.plot_scores(axes, {m: own.where(model=m) for m in _MODELS}, color=BLUE)]
        axes.axhline(published * charts.axis_label(charts.metric_of(own))[1], color=ORANGE, lw=1)
        axes.set_title(name)
    caption = "The line is the paper's figure. Bars: standard deviation over seeds, or the 95% interval of one score."
    return Chart("Four tasks, one rig", caption, figure, ["data", "model", *charts.SCORE_COLUMNS], rows)


def _other_splits(outcomes: Outcomes) -> Chart:
    figure, rows = Figure(figsize=(7.4, 2.9)), []
    for axes, (name, split) in zip(figure.subplots(1, 2), _OTHER_SPLITS.items(), strict=True):
        for shift, model in zip((-0.1, 0, 0.1), (*BASELINES, paper.DEFAULT), strict=True):
            groups = {s: outcomes.where(data=name, split=s, model=model) for s in (paper.PAPER_SPLIT, split)}
            rows += [[name, model, *row] for row in charts.plot_scores(axes, groups, shift, label=model)]
        axes.set(title=name, xlabel="Split")
        axes.legend()
    caption = "The paper's FSDD split has every speaker on both sides, and its Abalone split is one of many possible."
    return Chart("What the paper leaves out", caption, figure, ["data", "model", "split", *charts.SCORE_COLUMNS], rows)


def write_multimodal(outcomes: Outcomes, folder: Path, reduced: bool, progress: Progress = no_progress) -> None:
    """Write the page, its figures, points.csv and result.json.

    Args:
        outcomes: Of `multimodal_points`.
        folder: Where the files go.
        reduced: Whether the run has fewer samples or features than the paper.
        progress: Is told of each figure.
    """
    rig = next(point.rig for point, _ in outcomes.pairs if point.rig and point.labels["model"] == paper.NOISE)
    main = outcomes.where(values=AS_ASSUMED)
    verdicts = paper.mask_verdicts(outcomes)
    on_mnist = verdicts["mnist", AS_ASSUMED]
    varied = {values: verdict for (_, values), verdict in verdicts.items() if values in paper.ALTERNATIVES}
    flipped_by = flips(on_mnist, varied)
    findings = {
        "published": paper.PUBLISHED,
        "claims": [{"data": data, "values": values} | asdict(verdict) for (data, values), verdict in verdicts.items()],
        "flipped_by": list(flipped_by),
        "reduced": reduced,
    }
    charts.write_points(outcomes, folder, findings)
    lead = [
        "A simulation of Kumari et al., arXiv:2605.29043. The paper gives no beam size, focus or iris, so those "
        "are assumed. No rig changes between the tasks.",
        f"On MNIST, the claim that the Fourier mask beats the noise mask: {on_mnist}. "
        f"Other assumptions that flip it: {flips_text(flipped_by)}.",
    ]
    if reduced:
        lead.append("This run has fewer samples or features than the paper, so its scores are not comparable.")
    write_page(
        folder / "report.html",
        title="One rig, four kinds of data",
        lead=lead,
        tables=[multimodal_table(outcomes), masks_table(outcomes), *charts.failure_tables(outcomes)],
        charts={
            "tasks": partial(_tasks, main),
            "other-splits": partial(_other_splits, main),
            "rig": partial(draw_rig, rig),
        },
        progress=progress,
        appendix=[charts.credits(outcomes)],
        listing=rig.to_toml(),
    )
