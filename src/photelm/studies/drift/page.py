"""The page of `photelm drift`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from photelm.common.names import listed
from photelm.report.page import BLUE, ORANGE, Chart, Page, Table, plain
from photelm.studies.drift.result import DriftResult
from photelm.studies.sweep.charts import axis_label


def drift_page(found: DriftResult) -> Page:
    """The scores and the speckle's correlation in each state."""
    return Page(
        title=f"{found.data.name} through {found.rig.name}, as {found.key} drifts (simulated)",
        headline=f"Test {found.one_state[0].metric.replace('_', ' ')} in each state, with 95% intervals:",
        tables=[_table(found)],
        charts={"drift": partial(_chart, found)},
        understood=found.data.understood,
        notes=found.data.notes,
        lead=["Every figure on this page is simulated. Both readouts are trained on equally many frames."],
        listing=found.rig.to_toml(),
    )


def _table(found: DriftResult) -> Table:
    rows = [
        [str(state), f"{correlation:.3f}", single.describe(), several.describe()]
        for state, correlation, single, several in zip(
            found.states, found.correlations, found.one_state, found.several_states, strict=True
        )
    ]
    rows.append(["good until", "", str(found.good_until(found.one_state)), str(found.good_until(found.several_states))])
    header = (
        found.key,
        "Speckle correlation",
        f"Trained at {found.states[0]}",
        f"Trained at {listed(found.trained_states)}",
    )
    caption = "With 95% intervals. A readout is good while its score stays in the interval of the undisturbed one."
    return Table("Scores", rows, header, caption)


def _chart(found: DriftResult) -> Chart:
    metric, places = found.one_state[0].metric, range(len(found.states))
    label, factor = axis_label(metric)
    figure = Figure(figsize=(7.4, 3))
    left, right = figure.subplots(1, 2)
    for name, scores, color in (("one state", found.one_state, BLUE), ("several states", found.several_states, ORANGE)):
        values = factor * np.array([[score.value, *score.intervals[metric]] for score in scores]).T
        left.errorbar(
            places, values[0], np.abs(values[1:] - values[0]), fmt="o-", color=color, markersize=4, label=name
        )
    left.legend(title="Trained in")
    right.plot(places, found.correlations, "o-", color=BLUE, markersize=4)
    for axes, title in ((left, label), (right, "Speckle correlation")):
        axes.set_xticks(places, map(plain, found.states))
        axes.set(xlabel=plain(found.key, 40), ylabel=title)
    columns = found.columns()["states"]
    caption = "The correlation is with the first state's frames, after the mean frame is subtracted."
    return Chart("Drift", caption, figure, list(columns), zip(*columns.values(), strict=True))
