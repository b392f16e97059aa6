"""The page of `photelm adapt`."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from photelm.report.page import Chart, Page, Table
from photelm.studies.bench.adapt.result import AdaptResult

_STAGES = {"before": "Before", "registered": "With the camera registered", "after": "After"}
_PICTURES = ("Expected", "As the earlier model reads it", "Registered")


def adapt_page(found: AdaptResult) -> Page:
    """The scores before and after, and what was found on the bench."""
    metric = found.scores["after"].metric
    scores = [[title, found.scores[stage].describe()] for stage, title in _STAGES.items()]
    method = "trained anew on an imitation of the bench" if found.is_retrained else "corrected from its earlier weights"
    bench = [
        ["Image", str(found.placement)],
        ["Correlation with the expected frames", f"{found.likeness:.2f}"],
        ["Exposure", f"{found.model.front.exposure:.3g} s"],
        ["Readout", f"{method}, with {found.n_fitted:,} samples"],
        ["Time on the bench", f"{found.bench_seconds:.3g} s"],
    ]
    if found.expected_accuracy is not None:
        bench.append(["Accuracy on the imitation (simulated)", f"{found.expected_accuracy:.2%}"])
    is_virtual = found.model.front.simulated
    return Page(
        title=f"A model of {found.data.name}, adapted to {'a virtual' if is_virtual else 'the'} bench",
        headline=f"Test {metric.replace('_', ' ')} on {len(found.test_rows):,} samples that nothing was fitted to:",
        tables=[Table("Scores", scores, caption="With 95% intervals."), Table("The bench", bench)],
        charts={"registration": partial(_registration, found)},
        understood=found.data.understood,
        notes=[*found.data.notes, *found.notes],
        mark="Simulated" if is_virtual else "Measured",
    )


def _registration(found: AdaptResult) -> Chart:
    figure = Figure(figsize=(7.4, 2.7))
    brightest = float(np.quantile(found.pictures[0], 0.995))
    for axes, picture, title in zip(figure.subplots(1, 3), found.pictures, _PICTURES, strict=True):
        image = axes.imshow(picture, cmap="magma", vmin=0, vmax=brightest)
        axes.set(title=title, xticks=[], yticks=[])
    figure.colorbar(image, ax=figure.axes, label="Counts", shrink=0.8)
    numbers = np.vstack([np.indices(found.pictures.shape[1:]), found.pictures]).reshape(5, -1).T
    caption = "One pattern's frame. What still differs after the registration is left to the readout."
    return Chart(
        "Registration", caption, figure, ("row", "column", "expected", "before", "registered"), numbers.tolist()
    )
