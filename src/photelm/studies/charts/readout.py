"""What the readout learned, and where it errs."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Array
from photelm.model import FeatureMap, Model
from photelm.model.excerpt import Excerpt
from photelm.model.frame_map import FrameMap
from photelm.readout import Readout
from photelm.report.page import BLUE, GRAY, ORANGE, Chart, plain

_MOST_MAPS = 12
_MOST_POINTS = 5000


def draw_confusion(truth: Array, predicted: Array) -> Chart:
    """How often each class was taken for each other.

    Args:
        truth: (samples,) the true labels.
        predicted: (samples,) the predicted ones.
    """
    labels, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    counts = np.zeros((len(labels),) * 2, int)
    np.add.at(counts, tuple(codes.reshape(2, -1)), 1)
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [plain(label) for label in labels]
    side = min(2.6 + 0.2 * len(labels), 6.2)
    figure = Figure(figsize=(side + 0.9, side))
    axes = figure.add_subplot(xlabel="Predicted", ylabel="True")
    figure.colorbar(
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100), label="Share of the true class (%)", shrink=0.8
    )
    every = math.ceil(len(labels) / 30)
    axes.set_xticks(range(0, len(labels), every), names[::every], rotation=90 * (max(map(len, names)) > 3))
    axes.set_yticks(range(0, len(labels), every), names[::every])
    if len(labels) <= 16:
        for row, column in np.argwhere(counts):
            color = "white" if shares[row, column] > 55 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", fontsize=7, color=color)
    rows = ([label, *line] for label, line in zip(labels.tolist(), counts.tolist(), strict=True))
    return Chart("Confusion matrix", "Counts of test samples.", figure, ["true", *map(str, labels)], rows)


def draw_residuals(truth: Array, predicted: Array) -> Chart:
    """Predictions against the truth, and a histogram of their errors.

    Args:
        truth: (samples,) or (samples, targets).
    """
    truth, predicted = (values.reshape(len(values), -1).astype(float) for values in (truth, predicted))
    shown, every = min(truth.shape[1], 4), math.ceil(len(truth) / _MOST_POINTS)
    figure = Figure(figsize=(7.4, 0.3 + 2.6 * shown))
    for target, (left, right) in enumerate(figure.subplots(shown, 2, squeeze=False)):
        name = "" if truth.shape[1] == 1 else f" target {target + 1}"
        true, guess = truth[:, target], predicted[:, target]
        left.plot(true[::every], guess[::every], ".", color=BLUE, markersize=3, alpha=0.5)
        left.axline((true.mean(), true.mean()), slope=1, color=GRAY, lw=0.8)
        left.set(xlabel=f"True{name}", ylabel=f"Predicted{name}")
        right.hist(guess - true, bins=40, color=BLUE, histtype="stepfilled")
        right.set(xlabel=f"Predicted minus true{name}", ylabel="Test samples")
    rows = (
        (target + 1, true, guess, guess - true)
        for target in range(truth.shape[1])
        for true, guess in zip(truth[:, target].tolist(), predicted[:, target].tolist(), strict=True)
    )
    caption = f"Test samples; at most {_MOST_POINTS:,} points and four targets are drawn."
    return Chart("Residuals", caption, figure, ["target", "true", "predicted", "residual"], rows)


def draw_penalties(readout: Readout) -> Chart:
    """The validation scores by which the penalty was chosen."""
    assert readout.validation is not None
    curve = readout.validation
    loss = "Squared error over variance" if curve.accuracies is None else "Log loss (nats)"
    columns = {loss: curve.losses} | ({} if curve.accuracies is None else {"Accuracy (%)": 100 * curve.accuracies})
    figure = Figure(figsize=(3.7 * len(columns) + 0.8 * (len(columns) == 1), 2.7))
    for axes, (name, values) in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns.items(), strict=True):
        # Logarithms on a linear axis: a log axis would typeset each tick as mathematics, slowly.
        axes.plot(np.log10(curve.penalties), values, ".-", color=BLUE)
        axes.axvline(math.log10(readout.penalty), color=ORANGE, lw=1)
        axes.set(xlabel="log₁₀ of the penalty", ylabel=name)
        if name == loss:
            axes.set_ylim(0.9 * values.min(), min(3 * values.min(), 1.05 * values.max()) or None)
            axes.set_title(f"chosen: {readout.penalty:.4g}", color=ORANGE)
        else:
            axes.set_ylim(max(values.min(), 100 - 4 * (100 - values.max()) - 1), values.max() + 0.3)
    return Chart(
        "Penalty curve",
        f"Scores on {curve.n_rows:,} training samples, each held out of the fit that scored it. "
        "The least loss chooses the penalty; the test samples play no part.",
        figure,
        ["penalty", *columns],
        np.column_stack([curve.penalties, *columns.values()]).tolist(),
    )


def on_sensor(front: FeatureMap | FrameMap, rows: Array) -> Array:
    """(rows, y, x): each feature's value at its place on the sensor, and NaN between the features.

    Args:
        rows: (rows, features) the values.
    """
    places = front.positions - front.positions.min(axis=0)
    step = math.gcd(front.binning, *np.unique(places).tolist())
    images = np.full((len(rows), *((places.max(axis=0) + front.binning) // step)), np.nan, np.float32)
    for offset in np.ndindex(front.binning // step, front.binning // step):
        images[:, *(places // step + offset).T] = rows
    return images


def draw_frames(front: FeatureMap | FrameMap, excerpt: Excerpt) -> Chart:
    """The features of a few test samples, as they lie on the sensor."""
    assert excerpt.features is not None
    features, truth = excerpt.features[excerpt.examples()], excerpt.targets[excerpt.examples()]
    figure = Figure(figsize=(1.2 + 1.55 * len(truth), 2.1))
    grid = figure.subplots(1, len(truth), squeeze=False, subplot_kw={"xticks": [], "yticks": []})[0]
    for axes, image, target in zip(grid, on_sensor(front, features), truth, strict=True):
        aspect: Literal["auto", "equal"] = "auto" if len(image) == 1 else "equal"
        shown = axes.imshow(image, cmap="inferno", vmin=features.min(), vmax=features.max(), aspect=aspect)
        axes.set_title(plain(target.round(3) if target.dtype.kind == "f" else target))
    figure.colorbar(shown, ax=grid, label="Counts", shrink=0.8)
    rows = np.column_stack([front.positions, features.T]).tolist()
    caption = "Test samples after binning and dark subtraction, labeled with their true targets."
    return Chart("Frames", caption, figure, ["row", "column", *map(str, truth)], rows)


def draw_weights(model: Model, names: Sequence[object] = ()) -> Chart:
    """The readout's weights, as they lie on the sensor.

    Args:
        names: Of its outputs; by default its classes, or numbers.
    """
    readout, front = model.readout, model.front
    names = names or (
        [f"target {n + 1}" for n in range(len(readout.intercept))]
        if readout.classes is None
        else readout.classes.tolist()
    )
    weights = readout.weights[:, :_MOST_MAPS]
    maps = on_sensor(front, weights.T)
    columns = min(len(maps), 5 if len(maps) <= 10 else 6)
    rows = math.ceil(len(maps) / columns)
    size = min(2.6, 6.5 / columns)
    figure = Figure(figsize=(1.1 + size * columns, 0.3 + (size + 0.2) * rows))
    grid = figure.subplots(rows, columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    limit = float(np.quantile(np.abs(weights), 0.995)) or 1.0
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, name, values in zip(grid.flat, names, maps, strict=False):
        shown = axes.imshow(
            values, cmap="RdBu_r", aspect="auto" if len(values) == 1 else "equal", vmin=-limit, vmax=limit
        )
        axes.set_title(plain(name, 16))
    figure.colorbar(shown, ax=grid, label="Weight", shrink=0.85, extend="both")
    corners = front.positions.tolist()
    digits = 7 - math.floor(math.log10(limit))  # model.npz has them all, and the rest would double a large file
    return Chart(
        "Readout weights on the camera",
        f"Each feature's weight, drawn on the sensor pixels that it sums, for {len(maps)} of {len(names)} outputs.",
        figure,
        ["row", "column", *map(str, names)],
        ([*corner, *line] for corner, line in zip(corners, readout.weights.round(digits).tolist(), strict=True)),
    )
