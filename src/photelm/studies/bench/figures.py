"""The pages of `photelm check` and `photelm calibrate`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from photelm.common.files import write_json, write_text
from photelm.common.types import Array, no_progress
from photelm.lab.calibration import twin
from photelm.report.page import BLUE, ORANGE, Chart, Table, chart_files, write_page
from photelm.studies.bench.check import Checkup

_PAGE = ("result.json", "report.html")
CHECK_OUTPUTS = (*_PAGE, *chart_files(["check"]))
PHASE_OUTPUTS = (*_PAGE, "phase.lut", *chart_files(["phase"]))
TWIN_OUTPUTS = (*_PAGE, *twin.FILES, *chart_files(["twin"]))


def _write(
    folder: Path, title: str, lead: str, simulated: bool, table: Table, name: str, draw: "partial[Chart]"
) -> None:
    origin, mark = (
        ("The bench is virtual, so all of this is simulated.", "Simulated") if simulated else ("", "Measured")
    )
    write_page(folder / "report.html", title, [lead, origin], [table], {name: draw}, no_progress, mark=mark)


def check_table(found: Checkup) -> Table:
    return Table("Findings", [(own.what, own.verdict, own.text, own.remedy) for own in found.findings])


def _check_chart(found: Checkup) -> Chart:
    figure, station = Figure(figsize=(7.4, 5.6)), found.station
    (frame, settling), (transfer, stability) = figure.subplots(2, 2)
    frame.imshow(found.sensor_frame, cmap="inferno", vmin=0, vmax=station.camera.max_count, interpolation="antialiased")
    height, width = station.camera.pixels
    frame.add_patch(
        Rectangle((station.corner[1] - 0.5, station.corner[0] - 0.5), width, height, fill=False, color="cyan")
    )
    frame.set_title("The sensor, and the rig's region")
    curves = {
        "settling": np.array(list(found.timing.remainders.items())).reshape(-1, 2) * [1e3, 100],
        "photon transfer": found.transfer,
        "power": found.history[:, [0, 1]],
        "correlation": found.history[:, [0, 2]],
    }
    for axes, (name, curve) in zip((settling, transfer, stability, stability), curves.items(), strict=True):
        axes.plot(curve[:, 0], curve[:, 1], ".-", color=ORANGE if name == "correlation" else BLUE, label=name)
    settling.set(xlabel="Wait (ms)", ylabel="Change still to come (%)")
    transfer.set(xlabel="Mean (counts)", ylabel="Variance (counts²)")
    stability.set(xlabel="Time (s)", ylabel="Relative to the first frame")
    stability.legend()
    rows = [[name, *row] for name, curve in curves.items() for row in curve.tolist()]
    return Chart("The measurements", "With random patterns on the SLM.", figure, ["curve", "x", "y"], rows)


def write_check(found: Checkup, folder: Path) -> None:
    simulated = found.station.bench.slm.driver == "virtual"
    write_json(
        folder / "result.json", {"format": 1, "simulated": simulated, "findings": list(map(asdict, found.findings))}
    )
    lead = "A poor finding costs accuracy or time. With a bad one, do not record."
    _write(folder, "Bench check", lead, simulated, check_table(found), "check", partial(_check_chart, found))


def _phase_chart(values: Array, phases: Array) -> Chart:
    figure = Figure(figsize=(4.6, 3))
    figure.add_subplot(xlabel="Gray level sent", ylabel="Phase over π").plot(values, phases / np.pi, ".-", color=BLUE)
    return Chart(
        "Phase response", "", figure, ["value", "phase_rad"], zip(values.tolist(), phases.tolist(), strict=True)
    )


def write_phase(values: Array, phases: Array, table: Array, simulated: bool, folder: Path) -> Table:
    write_text(folder / "phase.lut", "".join(f"{step} {value}\n" for step, value in enumerate(table)))
    write_json(folder / "result.json", {"format": 1, "simulated": simulated, "values": values, "phases": phases})
    full_turn = np.interp(2 * np.pi, np.maximum.accumulate(phases), values)
    facts = Table("The SLM", [("Range", f"{phases[-1] / np.pi:.2f} pi"), ("2 pi", f"at gray level {full_turn:.0f}")])
    lead = "Name phase.lut as slm.lut in the bench file."
    _write(folder, "SLM calibration", lead, simulated, facts, "phase", partial(_phase_chart, values, phases))
    return facts


def _twin_chart(found: twin.Twin) -> Chart:
    figure, frames = Figure(figsize=(6.4, 3)), {"Bench": found.measured, "Twin": found.predicted}
    for axes, (name, frame) in zip(figure.subplots(1, 2), frames.items(), strict=True):
        image = axes.imshow(frame, cmap="inferno", vmin=0, vmax=found.measured.max())
        axes.set(title=name, xticks=[], yticks=[])
    figure.colorbar(image, ax=figure.axes, label="Counts", shrink=0.8)
    rows = zip(*(frame.astype(float).round(2).ravel().tolist() for frame in frames.values()), strict=True)
    return Chart("A frame that was not fitted", "", figure, list(frames), rows)


def write_twin(found: twin.Twin, simulated: bool, folder: Path) -> Table:
    facts = {"cells": found.cells, "correlation": found.correlation, "residual_counts": found.residual}
    write_json(folder / "result.json", {"format": 1, "simulated": simulated} | facts)
    verdict = "good" if found.correlation >= 0.95 else "poor: add a polarizer, magnify the speckle, and check stability"
    table = Table(
        "On 100 unseen frames",
        [("Correlation", f"{found.correlation:.4f}, {verdict}"), ("Error", f"{found.residual:.2f} counts rms")],
    )
    _write(
        folder,
        "Digital twin",
        "Give twin.toml as --rig to `run` or `sweep`.",
        simulated,
        table,
        "twin",
        partial(_twin_chart, found),
    )
    return table
