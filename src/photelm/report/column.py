"""A figure at the width of a journal's column."""

import io
from itertools import combinations
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from photelm.common.errors import PhotelmError
from photelm.common.units import Quantity

_WIDTH = Quantity("m", 0.04, 0.4, "86 mm")
_INCH, _GUTTER = 0.0254, 0.006  # m
_SMALLEST_PICTURE = 0.007  # m
_TEXT = 7  # points
_PLOT_ASPECT = 0.62  # height over width
_LEAST_HEIGHT = 1.5  # inches, since text keeps its size when a drawing shrinks


def width_of(given: str | float) -> float:
    """In m, from text such as "86 mm"."""
    try:
        return float(_WIDTH.parse(given) or 0)
    except ValueError as cause:
        raise PhotelmError(f"--column-width: {cause}.") from None


def fit_to_column(figure: Figure, width: float) -> None:
    """Lay a figure out anew for a width in m, with text of 7 points. One whose words would collide spans two columns.

    Plots that stood side by side are stacked, and a legend that they share goes above them.
    """
    aspect = figure.get_figheight() / figure.get_figwidth()
    entries: dict[str, Any] = {}
    # A legend's own copies of the marks would lose the markers of error bars.
    marks = {label: mark for axes in figure.axes for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    inner = list(filter(None, (axes.get_legend() for axes in figure.axes)))
    are_alike = len({tuple(text.get_text() for text in legend.get_texts()) for legend in inner}) < 2
    for legend in [*figure.legends, *(inner if are_alike else ())]:
        for text, mark in zip(legend.get_texts(), legend.legend_handles, strict=True):
            entries[" ".join(text.get_text().split())] = marks.get(text.get_text(), mark)
        legend.remove()
    for axes in figure.axes:
        axes.tick_params(which="both", labelsize=_TEXT)
    for text in figure.findobj(Text):
        text.set_fontsize(min(float(text.get_fontsize()), _TEXT))

    plots = [axes for axes in figure.axes if axes.axison and not axes.images and axes.get_label() != "<colorbar>"]
    if plots and len(plots) == len(figure.axes) <= 4 and not figure.subfigs:
        grid, aspect = figure.add_gridspec(len(plots)), _PLOT_ASPECT * len(plots)
        for number, axes in enumerate(plots):
            axes.set_subplotspec(grid[number])
            axes.tick_params(labelleft=True)
    for own in (width, 2 * width + _GUTTER):
        _lay_out(
            figure,
            own / _INCH,
            max(aspect, _PLOT_ASPECT) * width / _INCH if plots else max(aspect * own / _INCH + 0.15, _LEAST_HEIGHT),
            entries,
        )
        if not _is_crowded(figure):
            break


def _lay_out(figure: Figure, width: float, height: float, entries: dict[str, Any]) -> None:
    """Sizes are in inches. The legend takes as many columns as fit, and its height comes on top."""
    figure.set_size_inches(width, height)
    for columns in range(min(4, len(entries)), 0, -1):
        figure.legends.clear()
        look: dict[str, Any] = {"fontsize": _TEXT, "columnspacing": 1, "handlelength": 1.6, "labelspacing": 0.3}
        legend = figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns, **look)
        box = legend.get_window_extent()
        if box.width < 0.97 * figure.bbox.width or columns == 1:
            figure.set_size_inches(width, height + box.height / figure.dpi)
            break
    figure.draw_without_rendering()


def _is_crowded(figure: Figure) -> bool:
    """Whether titles, labels or notes overlap or leave the figure, or pictures are too small to see."""
    if any(axes.images and axes.bbox.width / figure.dpi * _INCH < _SMALLEST_PICTURE for axes in figure.axes):
        return True
    texts = [*(text for legend in figure.legends for text in legend.get_texts())]
    for axes in figure.axes:
        texts += [axes.title, *axes.texts, *((axes.xaxis.label, axes.yaxis.label) if axes.axison else ())]
    boxes = [text.get_window_extent().padded(-1) for text in texts if text.get_text().strip()]
    sticks_out = any(box.x0 < 0 or box.x1 > figure.bbox.width for box in boxes)
    return sticks_out or any(first.overlaps(second) for first, second in combinations(boxes[:300], 2))


def pdf_of(figure: Figure) -> bytes:
    """With its fonts embedded as TrueType, which journals ask for."""
    pdf = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(pdf, format="pdf", dpi=600, metadata={"CreationDate": None})
    return pdf.getvalue()
