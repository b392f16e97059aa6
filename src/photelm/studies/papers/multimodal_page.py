"""The page of `photelm reproduce multimodal`."""

from functools import partial

from matplotlib.figure import Figure

from photelm.evaluation.metrics import show
from photelm.report.page import BLUE, ORANGE, Chart, Page, Table
from photelm.report.rig_drawing import draw_rig
from photelm.rig import Rig
from photelm.studies.papers import multimodal_geometry
from photelm.studies.papers import multimodal_paper as paper
from photelm.studies.papers.claims import RULE, flips_text
from photelm.studies.papers.paper_points import AS_ASSUMED, BASELINES, CONTROL
from photelm.studies.papers.reproduce import MultimodalResult
from photelm.studies.sweep import charts
from photelm.studies.sweep.outcomes import Outcomes

_MODELS = (*BASELINES, paper.NOISE, paper.FOURIER, paper.DEFAULT)
_OTHER_SPLITS = {"fsdd": paper.SPEAKERS, "abalone": paper.MANY_SPLITS}


def _scores_table(outcomes: Outcomes) -> Table:
    rows = []
    for name, split in [*((name, paper.PAPER_SPLIT) for name in paper.PUBLISHED), *_OTHER_SPLITS.items()]:
        own = outcomes.where(data=name, split=split, values=AS_ASSUMED)
        published = show(own.metric, paper.PUBLISHED[name]) if split == paper.PAPER_SPLIT else ""
        tried = _MODELS if split == paper.PAPER_SPLIT else (*BASELINES, paper.DEFAULT)
        scores = [charts.described(own.where(model=model)) if model in tried else "" for model in _MODELS]
        rows.append([name, split, published, *scores])
    caption = (
        "Accuracy, or NRMSE for Abalone: mean ± standard deviation over seeds, or in the last two rows over splits. "
        + charts.BASELINE_NOTE
    )
    return Table("Scores", rows, ["Data", "Split", "Paper (measured)", *_MODELS], caption)


def _masks_table(outcomes: Outcomes) -> Table:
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


def _geometry_tables(result: MultimodalResult) -> list[Table]:
    rows = [
        [own.claim, own.measure, ", ".join(f"{value:.2f}" for value in own.values), own.word] for own in result.geometry
    ]
    header = ("Claim", "Measure", "By seed", "Verdict")
    return (
        [Table("The paper's claims on kernels and distances", rows, header, multimodal_geometry.RULE)] if rows else []
    )


def _tasks(outcomes: Outcomes) -> Chart:
    figure, rows = Figure(figsize=(7.4, 5.4)), []
    for axes, (name, published) in zip(figure.subplots(2, 2).flat, paper.PUBLISHED.items(), strict=True):
        own = outcomes.where(data=name, split=paper.PAPER_SPLIT)
        rows += [[name, *row] for row in charts.plot_scores(axes, {m: own.where(model=m) for m in _MODELS}, color=BLUE)]
        axes.axhline(published * charts.axis_label(own.metric)[1], color=ORANGE, lw=1)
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


def multimodal_page(result: MultimodalResult) -> Page:
    """Every score beside the paper's, and how the two masks rank."""
    fields = next(point.full_rig for point in result.points if point.labels["model"] == paper.NOISE)
    rig, main = Rig.from_stored(fields or {}), result.where(values=AS_ASSUMED)
    on_mnist = paper.mask_verdicts(result)["mnist", AS_ASSUMED]
    notes = charts.failure_notes(result)
    if result.reduced:
        notes.append("This run has fewer samples or features than the paper, so its scores are not comparable.")
    return Page(
        title="One rig, four kinds of data (simulated)",
        headline=f"On MNIST, the claim that the Fourier mask beats the noise mask: {on_mnist}. "
        f"Other assumptions that flip it: {flips_text(result.flipped_by)}.",
        tables=[_scores_table(result), _masks_table(result), *_geometry_tables(result)],
        charts={
            "tasks": partial(_tasks, main),
            "other-splits": partial(_other_splits, main),
            "rig": partial(draw_rig, rig),
        },
        notes=notes,
        lead=[
            "A simulation of Kumari et al., arXiv:2605.29043. The paper gives no beam size, focus or iris, so those "
            "are assumed. No rig changes between the tasks."
        ],
        appendix=charts.appendix(result),
        listing=rig.to_toml(),
    )
