"""The page of `photelm drift`."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from photelm.common.files import write_json
from photelm.common.names import listed
from photelm.common.types import Progress, no_progress
from photelm.common.versions import versions
from photelm.report.page import BLUE, ORANGE, Chart, Table, chart_files, plain, write_page
from photelm.studies.drift.study import Drift
from photelm.studies.sweep.charts import axis_label

DRIFT_OUTPUTS = ("result.json", "report.html", *chart_files(["drift"]))


def drift_table(found: Drift) -> Table:
    rows = [
        [str(state), f"{correlation:.3f}", single.describe(), several.describe()]
        for state, correlation, single, several in zip(
            found.states, found.correlations, found.single, found.several, strict=True
        )
    ]
    rows.append(["good until", "", str(found.good_until(found.single)), str(found.good_until(found.several))])
    header = (
        found.key,
        "Speckle correlation",
        f"Trained at {found.states[0]}",
        f"Trained at {listed(found.trained_states)}",
    )
    caption = "With 95% intervals. A readout is good while its score stays in the interval of the undisturbed one."
    return Table(f"Test {found.single[0].metric}", rows, header, caption)


def _chart(found: Drift) -> Chart:
    metric, places = found.single[0].metric, range(len(found.states))
    label, factor = axis_label(metric)
    figure = Figure(figsize=(7.4, 3))
    left, right = figure.subplots(1, 2)
    for name, scores, color in (("one state", found.single, BLUE), ("several states", found.several, ORANGE)):
        values = factor * np.array([[score.value, *score.intervals[metric]] for score in scores]).T
        left.errorbar(
            places, values[0], np.abs(values[1:] - values[0]), fmt="o-", color=color, markersize=4, label=name
        )
    left.legend(title="Trained in")
    right.plot(places, found.correlations, "o-", color=BLUE, markersize=4)
    for axes, title in ((left, label), (right, "Speckle correlation")):
        axes.set_xticks(places, map(plain, found.states))
        axes.set(xlabel=plain(found.key, 40), ylabel=title)
    columns = (
        map(str, found.states),
        found.correlations,
        *([s.value for s in own] for own in (found.single, found.several)),
    )
    caption = "The correlation is with the first state's frames, after the mean frame is subtracted."
    return Chart(
        "Drift", caption, figure, [found.key, "correlation", "one_state", "several_states"], zip(*columns, strict=True)
    )


def write_drift(found: Drift, seed: int, folder: Path, progress: Progress = no_progress) -> None:
    states = [
        {"state": state, "correlation": correlation, "one_state": single.values, "several_states": several.values}
        for state, correlation, single, several in zip(
            found.states, found.correlations, found.single, found.several, strict=True
        )
    ]
    facts = {"key": found.key, "trained_states": found.trained_states, "rig": found.rig.to_dict(), "seed": seed}
    write_json(
        folder / "result.json", {"format": 1, "simulated": True, "states": states, **facts, "versions": versions()}
    )
    write_page(
        folder / "report.html",
        title=f"{found.name} through {found.rig.name}, as {found.key} drifts",
        lead=["Every figure on this page is simulated. Both readouts are trained on equally many frames."],
        tables=[drift_table(found)],
        charts={"drift": partial(_chart, found)},
        progress=progress,
        listing=found.rig.to_toml(),
    )
