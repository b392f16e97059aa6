"""A schematic of the rig."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Patch, Rectangle

from photelm.optics.drawing import INK, Box, Curve, Part, with_unit
from photelm.optics.table import Table
from photelm.report.page import BLUE, GRAY, Chart, plain

_PER_ROW = 9


def draw_rig(rig: Table) -> Chart:
    """The parts in order along the beam, with the distances between them.

    Args:
        rig: Any rig; it need not be built.
    """
    parts: list[tuple[str, Part, float]] = [(rig.laser.title, rig.laser, 0)]
    if rig.slm.encoding != "field":
        parts.append(("scene" if rig.slm.is_scene else "SLM", rig.slm, 0))
    gap = 0.0
    for element in rig.elements:
        if element.symbol():
            parts.append((element.name, element, gap))
            gap = 0.0
        else:
            gap += element.bench_length
    parts.append(("camera", rig.camera, gap))
    rows = math.ceil(len(parts) / _PER_ROW)
    columns = math.ceil(len(parts) / rows)
    figure = Figure(figsize=(7.4, 0.2 + 1.5 * rows))
    axes = figure.add_subplot(xlim=(-0.6, columns - 0.4), ylim=(0.4 - rows, 0.4))
    axes.set_axis_off()
    beam = _beam_color(rig.laser.wavelength)
    for index, (name, part, gap) in enumerate(parts):
        x, y = index % columns, -(index // columns)
        if index:
            axes.plot([max(x - 1, -0.6), x], [y, y], color=beam, lw=3, alpha=0.6, zorder=0)
        if x == columns - 1 and index < len(parts) - 1:
            axes.plot([x, x + 0.6], [y, y], color=beam, lw=3, alpha=0.6, zorder=0)
        if gap:
            axes.text(max(x - 0.5, -0.35), y + 0.05, with_unit(gap), ha="center", fontsize=7, color=GRAY)
        for shape in part.symbol():
            _draw_shape(axes, shape, x, y)
        axes.text(x, y + 0.26, plain(name, 14), ha="center", fontsize=8, weight="bold")
        axes.text(x, y - 0.25, "\n".join(plain(fact, 32) for fact in part.facts()), ha="center", va="top", fontsize=7)
    return Chart(
        "The rig",
        f"{rig.description} Unfolded, and not to scale.",
        figure,
        ["part", "distance_before_m", "details"],
        [(name, gap, "; ".join(part.facts())) for name, part, gap in parts],
    )


def _beam_color(wavelength: float) -> str:
    if wavelength < 495e-9:
        return BLUE
    return "#2ca02c" if wavelength < 570e-9 else "#d62728"


def _draw_shape(axes: Axes, shape: Box | Curve, x: float, y: float) -> None:
    if isinstance(shape, Curve):
        axes.plot(x + shape.x, y + shape.y, color=shape.color)
        return
    middle = y + shape.rise
    patch: Patch = Rectangle((x - shape.width / 2, middle - shape.height / 2), shape.width, shape.height)
    if shape.is_round:
        patch = Ellipse((x, middle), shape.width, shape.height)
    patch.set(facecolor=shape.color, edgecolor=INK, linewidth=0.8, hatch=shape.hatch)
    axes.add_patch(patch)
