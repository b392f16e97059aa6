"""The page of `run` and of `fit`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from photelm.common.names import listed
from photelm.evaluation.metrics import recalls, show
from photelm.model import FeatureMap
from photelm.optics.drawing import rounded
from photelm.report.page import Chart, Page, Table
from photelm.report.rig_drawing import draw_rig
from photelm.simulation.demands import Demands
from photelm.studies.charts.optics import draw_examples, draw_light
from photelm.studies.charts.readout import draw_confusion, draw_frames, draw_penalties, draw_residuals, draw_weights
from photelm.studies.run.cost_page import cost_table, draw_networks, pair_table
from photelm.studies.run.result import RunResult
from photelm.studies.run.training_charts import training_charts


def run_page(result: RunResult) -> Page:
    """The scores, the rig, a few samples if they may be shown, and what the readout learned."""
    front, name, rig = result.model.front, result.data.name, result.described_rig
    lead = []
    if isinstance(front, FeatureMap):
        title = f"{name} through {front.rig.name} (simulated)"
        lead.append("Every figure on this page is simulated, from the assumed values in the rig below.")
    elif front.simulated:
        title = f"{name} on a virtual bench (simulated)"
        lead.append("The bench was virtual, so every figure on this page is simulated.")
    else:
        title = f"{name} (measured)"
    if result.reconstruction is not None:
        lead.append("The model's weights are made of the training images. Share model.npz only as you would those.")
    if result.excerpt is None and not (result.reconstruction and len(result.reconstruction.shown)):
        lead.append("This result holds none of the samples. With --keep-samples, the page shows a few.")
    return Page(
        title=title,
        headline=_headline(result),
        tables=[Table("Scores", score_lines(result)), cost_table(result.cost)],
        closing=result.verdict,
        charts=_charts(result),
        understood=result.data.understood,
        notes=result.data.notes,
        lead=lead,
        appendix=[
            *([pair_table(result)] if result.pairs else []),
            *demand_tables(result),
            Table("How it was made", _facts(result)),
        ],
        listing=rig.to_toml() if rig else "",
        mark="Simulated" if front.simulated else "Measured",
    )


def score_lines(result: RunResult) -> list[tuple[str, str]]:
    """Titles, each with a score and its spread."""
    score, metric = result.score, result.score.metric
    lines = [("Optical readout", score.describe())]
    if len(result.repeats) > 1:
        values = [own.value for own in result.repeats.values()]
        mean, deviation = show(metric, float(np.mean(values))), show(metric, float(np.std(values, ddof=1)))
        lines.append((f"Mean of {len(values)} seeds", f"{mean} (standard deviation {deviation})"))
    if result.folds:
        lines.append(("By fold", listed((show(metric, fold.value) for fold in result.folds), 12)))
    for name, baseline in result.baselines.items():
        verdict = ", better than the optics" if baseline.beats(score) else ""
        if chance := [
            pair.p for pair in result.pairs if (pair.first, pair.second) == ("optical", name) and pair.p > 0.05
        ]:
            verdict = f", level with the optics (p = {chance[0]:.2g})"
        lines.append((result.title_of(name), baseline.describe() + verdict))
    if result.reconstruction is not None:
        mean_image = result.baselines["mean_image"].describe("ssim")
        lines.append(("SSIM", f"{score.describe('ssim')}; the mean image has {mean_image}"))
    if metric == "balanced_accuracy":
        constant = show("accuracy", result.baselines["constant"].values["accuracy"])
        lines.append(("Plain accuracy", f"{score.describe('accuracy')}; the constant guess has {constant}"))
        worst_first = sorted(recalls(result.truth, result.predicted).items(), key=lambda pair: pair[1])
        lines.append(("Recall per class", listed(f"{label} {share:.1%}" for label, share in worst_first)))
    if training := result.training:
        scores = dict(training.misalignment["all at once"])
        askew = " and ".join(show(metric, scores[sign]) for sign in (-1, 1))
        aligned = f"{show(metric, scores[0])} aligned, on {training.n_tested:,} samples"
        lines.append(("Misaligned, either way", f"{askew}, against {aligned}"))
    if light := _light(result):
        lines.append(("Light", light))
    return lines


def demand_tables(result: RunResult) -> list[Table]:
    """What the result's rig demands of the hardware; nothing for frames from an unknown rig."""
    front, rig = result.model.front, result.described_rig
    if rig is None:
        return []
    light = front.lighting.budget["camera"] if isinstance(front, FeatureMap) and front.lighting else None
    return [Table("What the rig demands", Demands.of(rig, light, front.exposure).lines())]


def _headline(result: RunResult) -> str:
    tested, metric = len(result.truth), result.score.metric
    sizes = f"{result.n_train:,} training and {tested:,} test samples"
    if result.folds:
        sizes = f"{tested:,} samples in {len(result.folds)} folds"
    metric = metric.replace("_", " ") if metric.endswith(("accuracy", "correlation")) else metric.upper()
    return f"{sizes}, {len(result.model.readout.weights):,} features. Test {metric}, with 95% intervals:"


def _light(result: RunResult) -> str:
    front, parts, saturated = result.model.front, [], result.saturated
    if isinstance(front, FeatureMap) and front.lighting:
        share, source = front.lighting.budget["camera"], front.rig.laser.title
        parts.append(f"{100 * share:.3g}% of the {source}'s power on the camera")
        saturated = front.lighting.saturated
    if isinstance(front, FeatureMap) and (camera := front.rig.camera).photons:
        noise = f"a read noise of {camera.read_noise:g} electrons" if camera.read_noise else "no read noise"
        parts.append(f"detectors {'that only click, ' * (camera.max_count == 1)}with {noise}")
    if front.exposure:
        parts += [f"{rounded(front.exposure, 's')} exposure", f"{saturated:.1%} of the lit pixels saturated"]
    return ", ".join(parts)


def _is_validated(result: RunResult) -> bool:
    validation = result.model.readout.validation
    return validation is not None and len(validation.penalties) > 1


def _charts(result: RunResult) -> dict[str, Callable[[], Chart]]:
    front, excerpt = result.model.front, result.excerpt
    charts: dict[str, Callable[[], Chart]] = {}
    if result.networks:
        charts["networks"] = partial(draw_networks, result)
    if result.described_rig is not None:
        charts["rig"] = partial(draw_rig, result.described_rig)
    if excerpt is not None and isinstance(front, FeatureMap):
        charts["examples"] = partial(draw_examples, front, excerpt)
    elif excerpt is not None:
        charts["frames"] = partial(draw_frames, front, excerpt)
    if result.training is not None:
        charts |= training_charts(result.training, result.score.metric)
    if (images := result.reconstruction) is not None:
        if len(images.shown):
            charts["images"] = partial(images.draw_images, result.model)
        charts["image-scores"] = images.draw_scores
    elif result.task == "classification":
        charts["confusion"] = partial(draw_confusion, result.truth, result.predicted)
    else:
        charts["residuals"] = partial(draw_residuals, result.truth, result.predicted)
    if _is_validated(result):
        charts["penalty"] = partial(draw_penalties, result.model.readout)
    if result.reconstruction is None:
        charts["weights"] = partial(draw_weights, result.model)
    if isinstance(front, FeatureMap):
        charts["light"] = partial(draw_light, front)
    return charts


def _facts(result: RunResult) -> list[tuple[str, str]]:
    front, readout = result.model.front, result.model.readout
    facts = {"Split": result.data.split}
    if isinstance(front, FeatureMap):
        facts["Encoding"] = "{} on {} by {} cells".format(front.encoding.kind, *front.encoding.cells)
        if front.rig.slm.has_mirrors:
            thresholds = ", ".join(f"{value:g}" for value in front.rig.slm.thresholds)
            facts["Mirrors' code"] = front.rig.slm.code + (f" at {thresholds}" if thresholds else "")
    else:
        facts["Frames"] = "{} by {} pixels, binned by {}".format(*front.pixels, front.binning)
    chosen = "validated" if _is_validated(result) else "fixed"
    facts["Readout"] = f"{readout.kind}, penalty {readout.penalty:.4g} ({chosen}), scaling {readout.scaling}"
    facts |= {result.title_of(name): own.shape for name, own in result.networks.items()}
    facts["Seed"] = str(result.seed)
    facts["Versions"] = ", ".join(f"{name} {number}" for name, number in result.versions.items())
    facts["Data credit"] = result.data.credit
    return [(name, text) for name, text in facts.items() if text]
