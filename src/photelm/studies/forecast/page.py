"""The page of `forecast`."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Array
from photelm.report.page import GRAY, Chart, Page, Table, plain
from photelm.report.rig_drawing import draw_rig
from photelm.studies.forecast.result import TITLES, ForecastResult, Traces

_COLORS = {name: f"C{number}" for number, name in enumerate(TITLES)}
_MOST_STEPS, _MOST_OUTPUTS = 200, 3


def forecast_page(result: ForecastResult) -> Page:
    """The scores, the errors over time, the future, and the test steps if they may be shown."""
    charts: dict[str, Callable[[], Chart]] = {}
    lead = ["Every figure on this page is simulated."] if result.simulated else []
    recalled = {name: method.recalled for name, method in result.methods.items() if method.recalled is not None}
    if recalled:
        delays = np.arange(1, len(result.outputs) + 1)
        labels = ("Delay (steps)", "Share of the input recalled")
        charts["memory"] = partial(_curves, "Memory", "The capacity is the sum.", labels, delays, recalled)
    elif result.tested:
        caption = "Each forecast knows the true past. On the right are the sizes of the errors, which the lines hide."
        charts["ahead"] = partial(_traces, f"{result.horizon} ahead", caption, result.tested, result.outputs)
    else:
        lead.append("This result holds none of the series. With --keep-samples it shows the test steps too.")
    if result.free_run:
        caption = "The first of the free runs. Each forecast is the next input. On the right are its errors."
        charts["free-run"] = partial(_traces, "Free run", caption, result.free_run, result.outputs)
    if result.future is not None:
        charts["future"] = partial(_future, result.future, result)
    errors = {name: method.errors for name, method in result.methods.items()}
    caption = "Each point is the error over one stretch of the test steps."
    charts["errors"] = partial(_curves, "Errors", caption, ("First step", "NRMSE"), result.stretches, errors, True)
    charts["rig"] = partial(draw_rig, result.rigs[result.chosen])
    knobs = [
        (f"{kind}: {name}", f"{value:.3g}")
        for kind, method in result.methods.items()
        for name, value in method.knobs.items()
    ]
    return Page(
        f"Forecasting {result.data.name}",
        result.headline,
        [_scores(result)],
        charts,
        result.data.notes,
        lead,
        [Table("Tuned on training steps", knobs, caption=result.data.credit and f"Data: {result.data.credit}")],
        result.rigs[result.chosen].to_toml(),
        mark="Simulated" if result.simulated else "Measured",
        understood=result.data.understood,
    )


def _scores(result: ForecastResult) -> Table:
    header, rows = ["", f"NRMSE, {result.horizon} ahead"], []
    for name, method in result.methods.items():
        row = [f"{TITLES[name]} (chosen)" if name == result.chosen else TITLES[name], method.score.describe()]
        if method.recalled is not None:
            header[2:] = ["Memory capacity"]
            row.append(f"{method.recalled.sum():.1f}")
        elif method.good_steps is not None:
            header[2:] = ["Good free-run steps"]
            row.append(f"{int(np.median(method.good_steps))} ({method.good_steps.min()} to {method.good_steps.max()})")
        rows.append(row)
    caption = (
        f"On {result.n_test:,} steps at the end of the series, with 95% intervals over stretches of time. "
        "NRMSE is over the standard deviation. Validation chose among the optical reservoirs."
    )
    if result.run_length:
        caption += (
            " A free run is good until it strays by 0.4 standard deviations. The table gives the median and the "
            f"range over runs of {result.run_length} steps from different starts."
        )
    return Table("Scores", rows, header, caption)


def _curves(
    title: str, caption: str, labels: tuple[str, str], x: Array, curves: dict[str, Array], log: bool = False
) -> Chart:
    figure = Figure(figsize=(7.4, 3))
    axes = figure.add_subplot(xlabel=labels[0], ylabel=labels[1])
    for name, curve in curves.items():
        axes.plot(x, curve, ".-", color=_COLORS[name], label=TITLES[name])
    if log and all(curve.all() for curve in curves.values()):
        axes.set_yscale("log")
    figure.legend(loc="outside upper center", ncols=3)
    header = [labels[0].partition(" (")[0].lower(), *curves]
    return Chart(title, caption, figure, header, np.column_stack([x, *curves.values()]).tolist())


def _panels(outputs: list[str], xlabel: str, with_errors: bool = False) -> Figure:
    """One panel for each of the first outputs, perhaps with one for its errors beside it."""
    shown, columns = outputs[:_MOST_OUTPUTS], 1 + with_errors
    figure = Figure(figsize=(7.4, 0.8 + 1.9 * len(shown)))
    for row, name in zip(figure.subplots(len(shown), columns, squeeze=False), shown, strict=True):
        for axes, ylabel in zip(row, (plain(name), "Size of the error"), strict=False):
            axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure


def _traces(title: str, caption: str, traces: Traces, outputs: list[str]) -> Chart:
    figure, rows = _panels(outputs, "Step", with_errors=True), []
    steps = traces.steps[:_MOST_STEPS]
    forecasts = {name: values for name, values in traces.forecasts.items() if name != "persistence"}
    for output, (axes, beside) in enumerate(zip(figure.axes[::2], figure.axes[1::2], strict=True)):
        truth, *curves = (values[:_MOST_STEPS, output] for values in (traces.truth, *forecasts.values()))
        axes.plot(steps, truth, color=GRAY, lw=2.5, alpha=0.5, label="Truth")
        axes.margins(y=0.2)
        axes.set_ylim(axes.get_ylim())  # a run that diverges must not set the scale
        span = float(np.ptp(truth)) or 1.0
        for name, curve in zip(forecasts, curves, strict=True):
            axes.plot(steps, curve, lw=0.9, color=_COLORS[name], label=TITLES[name])
            beside.semilogy(steps, np.clip(abs(curve - truth), 1e-9 * span, 10 * span), lw=0.7, color=_COLORS[name])
        rows += [[outputs[output], *row] for row in zip(steps, truth, *curves, strict=True)]
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return Chart(title, caption, figure, ["output", "step", "truth", *forecasts], rows)


def _future(future: Array, result: ForecastResult) -> Chart:
    figure, shown = _panels(result.outputs, "Steps ahead"), future[: 10 * _MOST_STEPS, :_MOST_OUTPUTS]
    ahead = np.arange(1, len(shown) + 1)
    for axes, curve in zip(figure.axes, shown.T, strict=True):
        axes.plot(ahead, curve, color=_COLORS[result.chosen])
    caption = "A free run past the end of the series. The table above says for how many steps such runs were good."
    header = ["steps ahead", *result.outputs[:_MOST_OUTPUTS]]
    return Chart("Future", caption, figure, header, np.column_stack([ahead, shown]).tolist())
