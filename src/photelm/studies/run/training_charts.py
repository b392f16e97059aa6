"""The figures of trained optics."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from photelm.report.page import BLUE, GRAY, ORANGE, Chart, plain
from photelm.studies.run.trained import Training

_COLORS = (BLUE, ORANGE, GRAY, "#009e73", "#cc79a7")
_DETECTOR_TITLES = {
    "trained": "Trained, reading only some",
    "untrained": "Before training",
    "random": "Random optics (free-space)",
}
Curves = Mapping[str, Sequence[tuple[float, float]]]


def training_charts(training: Training, metric: str) -> dict[str, Callable[[], Chart]]:
    """Each figure's drawing function, by the name of its files."""
    charts = {"masks": partial(_draw_masks, training)} if training.masks else {}
    charts["detector-light"] = partial(_draw_light, training)
    for name, draw in (
        ("learning", _draw_learning),
        ("photons", _draw_photons),
        ("misalignment", _draw_misalignment),
        ("detectors", _draw_detectors),
    ):
        charts[name] = partial(draw, training, metric)
    return dict(charts)


def _draw_masks(training: Training) -> Chart:
    count = len(training.masks)
    figure = Figure(figsize=(7.4, 5.6 if count == 1 else 7.4 / count + 0.6))
    for axes, (title, mask) in zip(figure.subplots(1, count, squeeze=False)[0], training.masks.items(), strict=True):
        figure.colorbar(axes.imshow(mask, cmap="viridis"), location="top", label=plain(title, 40), shrink=0.8)
    width = max(mask.shape[1] for mask in training.masks.values())
    rows = (
        [title, row, *line.round(4).tolist(), *[""] * (width - len(line))]
        for title, mask in training.masks.items()
        for row, line in enumerate(mask)
    )
    caption = (
        "What the training found, pixel by pixel. The folder masks/ holds the bitmaps of the SLM and of any plates."
    )
    return Chart("Trained masks", caption, figure, ["mask", "row", *map(str, range(width))], rows)


def _draw_light(training: Training) -> Chart:
    light = training.group_light
    figure = Figure(figsize=(7.4, max(3.0, 1.3 + 0.2 * len(light))))
    axes = figure.subplots()
    shown = axes.imshow(light / light.mean(), cmap="inferno", aspect="auto", vmin=0)
    figure.colorbar(shown, label="Relative light")
    axes.set_yticks(range(len(light)), map(plain, training.groups))
    axes.set(xlabel="Detector")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return Chart(
        "Light on the detectors",
        f"The mean for each class, or each fifth of the targets. Together the detectors get "
        f"{100 * training.efficiency:.3g}% of the laser's power; "
        f"before training, {100 * training.untrained_efficiency:.3g}%.",
        figure,
        ["group", *map(str, range(light.shape[1]))],
        ([name, *line.tolist()] for name, line in zip(training.groups, light, strict=True)),
    )


def _draw_learning(training: Training, metric: str) -> Chart:
    curves = {
        "Validation": [(check.epoch, check.validation) for check in training.curve],
        "Training": [(check.epoch, check.training) for check in training.curve],
    }
    caption = "The readout at each check. The optics is kept as it was at the dotted line, where it validated best."
    chart, axes = _lines("Learning curve", caption, curves, "Epoch", metric)
    axes.axvline(min(training.curve, key=lambda check: check.loss).epoch, color=GRAY, linestyle=":")
    return chart


def _draw_photons(training: Training, metric: str) -> Chart:
    caption = (
        "Each feature is one detector, with shot noise and the camera's quantum efficiency and read noise. "
        f"The readout is solved again for each point, and scored on {training.n_tested:,} samples."
    )
    label = "Photons per sample that reach the detectors"
    chart, axes = _lines("Score against photons", caption, {"Trained": training.photons}, label, metric)
    axes.set_xscale("log")
    return chart


def _draw_misalignment(training: Training, metric: str) -> Chart:
    caption = (
        f"The readout stays as it was trained, and is scored on {training.n_tested:,} samples. "
        "The tolerances are those of the rig below. A shift is along both axes at once."
    )
    curves = {name.capitalize(): curve for name, curve in training.misalignment.items()}
    return _lines("Score against misalignment", caption, curves, "Error, in units of its tolerance", metric)[0]


def _draw_detectors(training: Training, metric: str) -> Chart:
    caption = (
        f"This rig is read at only some of its detectors, without training the optics again, on {training.n_tested:,} "
        "samples. The random optics has all training and test samples, and under --photons the same light."
    )
    curves = {_DETECTOR_TITLES[name]: curve for name, curve in training.detectors.items() if curve}
    chart, axes = _lines("Score against the number of detectors", caption, curves, "Detectors", metric)
    axes.set_xscale("log")
    return chart


def _lines(title: str, caption: str, curves: Curves, label: str, metric: str) -> tuple[Chart, Axes]:
    figure = Figure(figsize=(5.2, 3.0))
    axes = figure.subplots()
    is_share = metric.endswith("accuracy")
    for (name, curve), color in zip(curves.items(), _COLORS, strict=False):
        x, y = np.transpose(curve)
        axes.plot(x, 100 * y if is_share else y, "o-", color=color, label=name, markersize=3)
    axes.set(xlabel=label, ylabel=f"{metric.replace('_', ' ').capitalize()} (%)" if is_share else metric.upper())
    if len(curves) > 1:
        axes.legend()
    rows = [(name, *point) for name, curve in curves.items() for point in curve]
    return Chart(title, caption, figure, ["curve", label, metric], rows), axes
