"""The pages of the calibrations."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from photelm.report.page import BLUE, Chart, Page, Table
from photelm.studies.bench.calibrate.phase import PhaseResult
from photelm.studies.bench.calibrate.twin import TwinResult
from photelm.studies.bench.pages import with_origin


def phase_page(result: PhaseResult) -> Page:
    """The SLM's range, and its phase against the gray level."""
    rows = [("Range", f"{result.phases[-1] / np.pi:.2f} pi"), ("2 pi", f"at gray level {result.full_turn:.0f}")]
    headline = "Name the file phase.lut, which lies beside the report, as lut under [slm] in the bench file."
    page = Page("SLM calibration", headline, [Table("The SLM", rows)], {"phase": partial(_phase_chart, result)})
    return with_origin(page, result.simulated)


def twin_page(result: TwinResult) -> Page:
    """How well the twin predicts frames that it was not fitted to."""
    verdict = "good" if result.correlation >= 0.95 else "poor: look at gamma, polarization, grain size and drift"
    rows = [("Correlation", f"{result.correlation:.4f}, {verdict}"), ("Error", f"{result.residual:.2f} counts rms")]
    tables, charts = [Table("On unseen frames", rows)], {"twin": partial(_twin_chart, result)}
    appendix = []
    if result.r2 is not None:
        sizes = "{:,} frames, {} x {} cells, {} x {} pixels".format(
            result.n_frames, *result.cells, *result.measured.shape
        )
        rows = [("R2 on the last fifth", f"{result.r2:.4f}"), *rows, ("Pairs", sizes), ("Fitted", result.terms)]
        tried = [(terms, f"{r2:.4f}") for terms, r2 in result.tried]
        caption = "On the liveliest pixels, and the frames just before the last fifth."
        tables = [Table("On the last fifth of the frames", rows)]
        appendix = [Table("The terms that were tried", tried, ("Terms", "R2"), caption)]
        charts["frames"] = partial(_frames_chart, result)
    headline = "Give the file twin.toml, which lies beside the report, as --rig to `run` or `sweep`."
    headline = "This is no twin." if result.refusal else headline
    page = Page("Digital twin", headline, tables, charts, result.notes, appendix=appendix)
    return with_origin(page, result.simulated)


def _phase_chart(result: PhaseResult) -> Chart:
    figure = Figure(figsize=(4.6, 3))
    axes = figure.add_subplot(xlabel="Gray level sent", ylabel="Phase over π")
    axes.plot(result.values, result.phases / np.pi, ".-", color=BLUE)
    rows = list(zip(result.values.tolist(), result.phases.tolist(), strict=True))
    return Chart("Phase response", "", figure, ["value", "phase_rad"], rows)


def _twin_chart(result: TwinResult) -> Chart:
    figure, frames = Figure(figsize=(6.4, 3)), {"Bench": result.measured, "Twin": result.predicted}
    for axes, (name, frame) in zip(figure.subplots(1, 2), frames.items(), strict=True):
        image = axes.imshow(frame, cmap="inferno", vmin=0, vmax=result.measured.max())
        axes.set(title=name, xticks=[], yticks=[])
    figure.colorbar(image, ax=figure.axes, label="Counts", shrink=0.8)
    rows = np.column_stack([result.measured.ravel(), result.predicted.ravel()]).astype(float).round(2)
    return Chart("A frame that was not fitted", "", figure, list(frames), rows.tolist())


def _frames_chart(result: TwinResult) -> Chart:
    assert result.frame_r2 is not None and result.n_frames is not None
    numbers = range(result.n_frames - len(result.frame_r2) + 1, result.n_frames + 1)
    figure = Figure(figsize=(4.6, 2.6))
    figure.add_subplot(xlabel="Frame", ylabel="R²").plot(numbers, result.frame_r2, ".", color=BLUE)
    rows = list(zip(numbers, result.frame_r2.tolist(), strict=True))
    return Chart("Each frame of the last fifth", "A falling trend is drift.", figure, ["frame", "r2"], rows)
