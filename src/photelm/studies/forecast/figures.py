"""The page and the files of `photelm forecast`."""

from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from photelm.common.files import write_columns, write_json
from photelm.common.types import Array
from photelm.common.versions import versions
from photelm.model.forecaster import FILE_NAME
from photelm.report.page import GRAY, Chart, Table, chart_files, plain, write_page
from photelm.report.rig_drawing import draw_rig
from photelm.studies.forecast.study import TITLES, Forecast

_TABLES = ("test-predictions.csv", "future.csv")
FORECAST_OUTPUTS = (
    FILE_NAME,
    *_TABLES,
    "result.json",
    "report.html",
    *chart_files(["ahead", "free-run", "memory", "rig"]),
)


def forecast_table(found: Forecast) -> Table:
    """The scores of the reservoirs and the baselines.

    Args:
        found: The forecast.
    """
    is_memory = found.series.name == "memory"
    rows = []
    for name in found.predictions:
        title = f"{TITLES[name]} (chosen)" if name == found.best else TITLES[name]
        extra = ""
        if is_memory:
            extra = f"{found.explained(name).sum():.1f}"
        elif name in found.free_runs:
            steps = found.valid_steps(name)
            extra = f"{int(np.median(steps))} ({steps.min()} to {steps.max()})"
        rows.append([title, found.score(name).describe(), extra])
    caption = (
        f"On the last {len(found.truth):,} steps, with 95% intervals over stretches of time. "
        "NRMSE is over the standard deviation. Validation chose among the optical reservoirs."
    )
    if found.free_runs:
        caption += (
            f" A free run is good until it strays by 0.4 standard deviations. The table gives the median and the "
            f"range of {len(found.starts)} runs of {found.free_runs['linear'].shape[1]} steps from different starts."
        )
    return Table(
        "Scores",
        rows,
        ["", f"NRMSE, {found.horizon} ahead", "Memory capacity" if is_memory else "Good free-run steps"],
        caption,
    )


def _traces(title: str, caption: str, truth: Array, traces: dict[str, Array], found: Forecast) -> Chart:
    shown = min(truth.shape[1], 3)
    figure = Figure(figsize=(7.4, 0.8 + 1.9 * shown))
    for output, axes in enumerate(figure.subplots(shown, squeeze=False)[:, 0]):
        axes.plot(truth[:, output], color=GRAY, lw=2.5, alpha=0.5, label="Truth")
        axes.set(
            xlabel="Test step", ylabel=plain(found.series.columns[output]), ylim=axes.margins(y=0.2) or axes.get_ylim()
        )
        for name, trace in traces.items():
            axes.plot(trace[: len(truth), output], lw=0.9, label=TITLES[name])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    rows = (
        [found.series.columns[output], step, truth[step, output], *(trace[step, output] for trace in traces.values())]
        for output in range(shown)
        for step in range(len(truth))
    )
    return Chart(title, caption, figure, ["output", "step", "truth", *traces], rows)


def _memory(found: Forecast) -> Chart:
    figure, curves = Figure(figsize=(5, 3)), {name: found.explained(name) for name in (*found.forecasters, "esn")}
    axes = figure.add_subplot(xlabel="Delay (steps)", ylabel="Share of the input recalled")
    delays = np.arange(1, found.truth.shape[1] + 1)
    for name, curve in curves.items():
        axes.plot(delays, curve, ".-", label=TITLES[name])
    axes.legend()
    return Chart(
        "Memory",
        "The capacity is the sum.",
        figure,
        ["delay", *curves],
        np.column_stack([delays, *curves.values()]).tolist(),
    )


def write_forecast(found: Forecast, folder: Path) -> None:
    """Write the chosen forecaster, its forecasts and the page.

    Args:
        found: The forecast.
        folder: Where to write.
    """
    best, names = found.forecasters[found.best], found.series.columns
    best.save(folder / FILE_NAME)
    table = {"step": found.n_train + np.arange(len(found.truth))}
    for name, truth, predicted in zip(names, found.truth.T, found.predictions[found.best].T, strict=True):
        table |= {f"true {name}": truth, f"predicted {name}": predicted}
    write_columns(folder / _TABLES[0], table)
    if found.future is not None:
        write_columns(
            folder / _TABLES[1],
            {"steps ahead": np.arange(1, len(found.future) + 1)} | dict(zip(names, found.future.T, strict=True)),
        )
    write_json(folder / "result.json", found.summary() | {"versions": versions()})
    traces = {name: own for name, own in found.predictions.items() if name != "persistence"}
    charts = {
        "ahead": partial(
            _traces, f"{found.horizon} ahead", "Each forecast knows the true past.", found.truth[:200], traces, found
        )
    }
    if found.series.name == "memory":
        charts = {"memory": partial(_memory, found)}
    if found.free_runs:
        first = {name: runs[0] for name, runs in found.free_runs.items() if name != "persistence"}
        caption = "The first of the free runs. Each forecast is the next input."
        charts["free-run"] = partial(_traces, "Free run", caption, found.truth[: len(first["linear"])], first, found)
    rig = best.rig
    knobs = [
        (f"{kind}: {name}", f"{value:.3g}")
        for kind, own in (found.forecasters | {"esn": found.digital}).items()
        for name, value in own.knobs.items()
    ]
    write_page(
        folder / "report.html",
        title=f"Forecasting {found.series.name}",
        lead=[found.headline(), "Every figure on this page is simulated.", *found.series.notes],
        tables=[forecast_table(found)],
        charts=charts | {"rig": partial(draw_rig, rig)},
        appendix=[
            Table("Tuned on training steps", knobs, caption=found.series.credit and f"Data: {found.series.credit}")
        ],
        listing=rig.to_toml(),
    )
