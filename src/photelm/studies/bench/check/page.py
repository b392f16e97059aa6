"""The page of `check`."""

from functools import partial

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from photelm.report.page import BLUE, ORANGE, Chart, Page, Table
from photelm.studies.bench.check.result import CheckResult
from photelm.studies.bench.pages import with_origin


def check_page(result: CheckResult) -> Page:
    """The findings, and the curves that they come from."""
    if bad := result.with_verdict("bad"):
        headline = f"Do not record yet. Bad: {', '.join(finding.what for finding in bad)}."
    elif poor := result.with_verdict("poor"):
        headline = f"You can record, at a cost in accuracy or time. Poor: {', '.join(one.what for one in poor)}."
    else:
        headline = "The bench is ready to record."
    rows = [(finding.what, finding.verdict, finding.text, finding.remedy) for finding in result.checks]
    closing = "To simulate the faults that were found, give rig.toml, which lies beside the report, as --rig."
    charts = {"check": partial(_chart, result)}
    page = Page("Bench check", headline, [Table("Findings", rows)], charts, closing=closing if result.rig else "")
    return with_origin(page, result.simulated)


def _chart(result: CheckResult) -> Chart:
    figure = Figure(figsize=(7.4, 5.6))
    (frame, settling), (transfer, stability) = figure.subplots(2, 2)
    frame.imshow(result.sensor_frame, cmap="inferno", vmin=0, vmax=result.max_count, interpolation="antialiased")
    row, column, height, width = result.region
    frame.add_patch(Rectangle((column - 0.5, row - 0.5), width, height, fill=False, color="cyan"))
    frame.set_title("The sensor, and the rig's region")
    curves = {
        "settling": result.settling * [1e3, 100],
        "photon transfer": result.transfer,
        "power": result.history[:, [0, 1]],
        "correlation": result.history[:, [0, 2]],
    }
    for axes, (name, curve) in zip((settling, transfer, stability, stability), curves.items(), strict=True):
        axes.plot(curve[:, 0], curve[:, 1], ".-", color=ORANGE if name == "correlation" else BLUE, label=name)
    settling.set(xlabel="Wait (ms)", ylabel="Change still to come (%)")
    transfer.set(xlabel="Mean (counts)", ylabel="Variance (counts²)")
    stability.set(xlabel="Time (s)", ylabel="Relative to the first frame")
    stability.legend()
    rows = [[name, *point] for name, curve in curves.items() for point in curve.tolist()]
    return Chart("The measurements", "With random patterns on the SLM.", figure, ["curve", "x", "y"], rows)
