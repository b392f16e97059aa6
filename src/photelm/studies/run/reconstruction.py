"""What the result of a reconstruction keeps, and how its page shows that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.image_scale import ImageScale
from photelm.common.samples import spread_rows
from photelm.common.types import Array
from photelm.encoding import Encoded
from photelm.evaluation.image_metrics import image_scores
from photelm.model import FeatureMap, Model

if TYPE_CHECKING:
    from photelm.report.page import Chart

_EXAMPLES = 6


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Each test image's scores and, if samples may be shown, a few of the images.

    Attributes:
        scores: (test samples,) by metric.
        shown: (examples,) the places among the test samples of those below. It is empty for private data.
        truth: (examples, pixels) their true images.
        predicted: (examples, pixels) the readout's output for them.
        features: (examples, features) what the camera saw of them.
    """

    scores: dict[str, Array]
    shown: Array
    truth: Array
    predicted: Array
    features: Array

    @classmethod
    def of(
        cls,
        model: Model,
        truth: Array,
        predicted: Array,
        seen: Callable[[Array], tuple[Array | None, Array | None]] | None,
    ) -> Self:
        """Score every image, and keep a few that are drawn without a look at their scores.

        Args:
            truth: (test samples, pixels).
            seen: Gives the encoded inputs and the measured features of some test samples; None to keep no image.
        """
        assert model.images is not None
        shown, features = np.arange(0), np.zeros((0, 0))
        if seen is not None:
            shown = spread_rows(len(truth), _EXAMPLES)
            inputs, measured = seen(shown)
            if isinstance(model.front, FeatureMap) and inputs is not None:
                measured = to_numpy(next(model.front.stream(Encoded(inputs))))
            features = np.asarray(measured)
        return cls(image_scores(truth, predicted, model.images), shown, truth[shown], predicted[shown], features)

    def draw_images(self, model: Model) -> "Chart":
        """Truth, speckle and reconstruction of each example."""
        from matplotlib.figure import Figure

        from photelm.report.page import Chart
        from photelm.studies.charts.readout import on_sensor

        assert model.images is not None
        speckle = on_sensor(model.front, self.features)
        panels = {
            "Truth": _unit(model.images, self.truth),
            "Speckle": speckle / (np.nanmax(speckle) or 1),
            "Reconstruction": _unit(model.images, self.predicted),
        }
        figure = Figure(figsize=(0.5 + 1.2 * len(self.shown), 4.1))
        grid = figure.subplots(3, len(self.shown), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
        for line, (name, images) in zip(grid, panels.items(), strict=True):
            line[0].set_ylabel(name)
            for axes, image in zip(line, images, strict=True):
                axes.imshow(image, cmap="inferno" if name == "Speckle" else "gray", vmin=0, vmax=1)
                axes.set_aspect("auto" if len(image) == 1 else "equal")
                axes.spines[:].set_visible(False)
        for axes, correlation in zip(grid[-1], self.scores["correlation"][self.shown], strict=True):
            axes.set_xlabel(f"{correlation:.3f}")
        values = {"truth": self.truth, "features": self.features, "reconstruction": self.predicted}
        rows = (
            (name, example, number, round(value, 4))
            for name, lines in values.items()
            for example, line in enumerate(lines.tolist())
            for number, value in enumerate(line)
        )
        caption = "Test images drawn at random, each with its correlation. The speckle is the camera's features."
        return Chart("Truth, speckle and reconstruction", caption, figure, ["panel", "example", "index", "value"], rows)

    def draw_scores(self) -> "Chart":
        """Histograms of the test images' scores."""
        from matplotlib.figure import Figure

        from photelm.report.page import BLUE, Chart

        figure = Figure(figsize=(7.4, 2.6))
        rows: list[tuple[str, float, float, int]] = []
        for axes, name, label in zip(
            figure.subplots(1, 2), ("correlation", "ssim"), ("Correlation", "SSIM"), strict=True
        ):
            counts, edges = np.histogram(self.scores[name].round(6), bins=40)
            axes.stairs(counts, edges, fill=True, color=BLUE)
            axes.set(xlabel=label, ylabel="Test images")
            rows += [(name, float(edges[n]), float(edges[n + 1]), int(count)) for n, count in enumerate(counts)]
        caption = "How each test image compares with its reconstruction."
        return Chart("Scores of single images", caption, figure, ["metric", "from", "to", "images"], rows)


def _unit(scale: ImageScale, values: Array) -> Array:
    return ((scale.images(values) - scale.low) / (scale.high - scale.low)).clip(0, 1)
