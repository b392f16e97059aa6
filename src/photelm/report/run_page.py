"""The report of one run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast

from photelm.common.types import Progress, no_progress
from photelm.model import FeatureMap, Result
from photelm.model.excerpt import Excerpt
from photelm.model.result import FILES, versions
from photelm.report.optics_charts import draw_examples, draw_light
from photelm.report.page import Chart, Table, chart_files, write_page
from photelm.report.readout_charts import draw_confusion, draw_frames, draw_penalties, draw_residuals, draw_weights
from photelm.report.rig_drawing import draw_rig
from photelm.rig import Rig

_CHARTS: dict[str, Callable[[Result], Chart]] = {
    "rig": lambda result: draw_rig(Rig.from_toml(result.rig_text)),
    "frames": lambda result: draw_frames(result.model.front, cast(Excerpt, result.excerpt)),
    "examples": lambda result: draw_examples(result.model.feature_map, cast(Excerpt, result.excerpt)),
    "confusion": lambda result: draw_confusion(result.truth, result.predicted),
    "residuals": lambda result: draw_residuals(result.truth, result.predicted),
    "penalty": lambda result: draw_penalties(result.model.readout),
    "weights": lambda result: draw_weights(result.model),
    "light": lambda result: draw_light(result.model.feature_map),
}
RUN_OUTPUTS = (*FILES, "report.html", *chart_files(_CHARTS))


def write_report(result: Result, folder: Path, progress: Progress = no_progress) -> None:
    """Write report.html, which needs no other file, and each of its figures as SVG and CSV under figures/."""
    front, readout = result.model.front, result.model.readout
    validated = readout.validation is not None and len(readout.validation.penalties) > 1
    left_out = {"confusion" if readout.classes is None else "residuals", "" if validated else "penalty"}
    if isinstance(front, FeatureMap):
        left_out.add("frames")
        lead = ["Every figure on this page is simulated, from the assumed values in the rig below."]
        source = ("Encoding", "{} on {} by {} cells".format(front.encoding.kind, *front.encoding.cells))
    else:
        left_out |= {"examples", "light", "" if result.rig_text else "rig"}
        lead = ["The bench was virtual, so every figure on this page is simulated."] * front.simulated
        source = ("Frames", "{} by {} pixels, binned by {}".format(*front.pixels, front.binning))
    if result.excerpt is None:
        left_out |= {"frames", "examples"}
        lead.append("This result holds none of the samples. With --keep-samples, the page shows a few.")
    facts = [
        ("Split", result.data["split"]),
        source,
        ("Light", result.light_line()),
        (
            "Readout",
            f"penalty {readout.penalty:.4g} ({'validated' if validated else 'fixed'}), scaling {readout.scaling}",
        ),
        ("Seed", str(next(iter(result.repeats)))),
        ("Versions", ", ".join(f"{name} {number}" for name, number in versions().items())),
        ("Data credit", result.data["credit"]),
    ]
    write_page(
        folder / "report.html",
        title=result.title,
        lead=lead + result.data["notes"],
        tables=[Table("Scores", result.score_lines(), caption=result.headline())],
        charts={name: partial(draw, result) for name, draw in _CHARTS.items() if name not in left_out},
        progress=progress,
        appendix=[Table("How it was made", [fact for fact in facts if fact[1]])],
        listing=result.rig_text,
        mark="Simulated" if front.simulated else "Measured",
    )
