"""A schematic of the rig."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, Rectangle
from matplotlib.ticker import EngFormatter

from photelm import optics
from photelm.common.spec import Spec
from photelm.report.page import BLUE, GRAY, Chart, plain
from photelm.rig import Rig

_PER_ROW = 9
_INK = "#222222"
_length = EngFormatter("m").format_data


def draw_rig(rig: Rig) -> Chart:
    """The parts in order along the beam, with the distances between them."""
    parts: list[tuple[str, Spec, float]] = [("laser", rig.laser, 0)]
    parts += [("SLM", rig.slm, 0)] * (rig.slm.encoding != "field")
    gap = 0.0
    for name, part in [*((element.name, element) for element in rig.elements), ("camera", rig.camera)]:
        if isinstance(part, optics.FreeSpace):
            gap += part.distance
        else:
            parts.append((name, part, gap))
            gap = 0.0
    rows = math.ceil(len(parts) / _PER_ROW)
    columns = math.ceil(len(parts) / rows)
    figure = Figure(figsize=(7.4, 0.2 + 1.5 * rows))
    axes = figure.add_subplot(xlim=(-0.6, columns - 0.4), ylim=(0.4 - rows, 0.4))
    axes.set_axis_off()
    beam = "#2ca02c" if 495e-9 < rig.laser.wavelength < 570e-9 else BLUE if rig.laser.wavelength < 495e-9 else "#d62728"
    for index, (name, part, gap) in enumerate(parts):
        x, y = index % columns, -(index // columns)
        if index:
            axes.plot([max(x - 1, -0.6), x], [y, y], color=beam, lw=3, alpha=0.6, zorder=0)
        if x == columns - 1 and index < len(parts) - 1:
            axes.plot([x, x + 0.6], [y, y], color=beam, lw=3, alpha=0.6, zorder=0)
        if gap:
            axes.text(max(x - 0.5, -0.35), y + 0.05, _length(gap), ha="center", fontsize=7, color=GRAY)
        _symbol(axes, part, x, y)
        axes.text(x, y + 0.26, plain(name, 14), ha="center", fontsize=8, weight="bold")
        axes.text(x, y - 0.25, "\n".join(_facts(part)), ha="center", va="top", fontsize=7)
    return Chart(
        "The rig",
        f"{rig.description} Unfolded, and not to scale.",
        figure,
        ["part", "distance_before_m", "details"],
        [(name, gap, "; ".join(_facts(part))) for name, part, gap in parts],
    )


def _facts(part: Spec) -> list[str]:
    match part:
        case optics.Laser():
            return [_length(part.wavelength), EngFormatter("W").format_data(part.power), part.profile]
        case optics.SLM():
            return ["{} by {} px".format(*part.active_area), _length(part.pixel_pitch), part.encoding]
        case optics.Camera():
            return ["{} by {} px".format(*part.pixels), _length(part.pixel_pitch), f"{part.bit_depth} bit"]
        case optics.Lens():
            return [f"f = {_length(part.focal_length)}"]
        case optics.Iris():
            return [_length(part.diameter), part.shape]
        case optics.ZeroOrderBlock():
            return [_length(part.diameter)]
        case optics.Polarizer():
            return [f"{math.degrees(part.angle):.3g}°"]
        case optics.ScatteringMedium():
            return [f"{math.degrees(part.angle):.3g}° cone", _length(part.diameter)]
        case optics.FanOut():
            return ["4f relay, {} by {} copies".format(*part.copies), f"{part.size} by {part.size} taps"]
        case optics.Fiber():
            launch = [f"launch f = {_length(part.launch_focal_length)}"] if part.launch_focal_length else []
            launch = [f"launch fill {part.launch_fill:g}"] if part.launch_fill else launch
            return [f"{_length(part.core_diameter)} {part.profile}", f"NA {part.na:g}, {_length(part.length)}", *launch]
    return []


def _symbol(axes: Axes, part: Spec, x: float, y: float) -> None:
    def box(width: float, height: float, color: str, rise: float = 0, hatch: str | None = None) -> None:
        corner = (x - width / 2, y + rise - height / 2)
        axes.add_patch(Rectangle(corner, width, height, facecolor=color, edgecolor=_INK, lw=0.8, hatch=hatch))

    match part:
        case optics.Laser():
            box(0.44, 0.16, "#444444")
        case optics.SLM() | optics.SlmPass():
            box(0.12, 0.4, "#cccccc", hatch="++++")
        case optics.Camera():
            box(0.34, 0.3, "#444444")
        case optics.Lens():
            axes.add_patch(Ellipse((x, y), 0.11, 0.42, facecolor="#cfe6f5", edgecolor=_INK, lw=0.8))
        case optics.Iris():
            box(0.04, 0.15, _INK, rise=0.125)
            box(0.04, 0.15, _INK, rise=-0.125)
        case optics.ZeroOrderBlock():
            box(0.02, 0.4, "#cfe6f5")
            axes.add_patch(Circle((x, y), 0.04, color=_INK))
        case optics.Polarizer():
            box(0.08, 0.4, "white", hatch="//////")
        case optics.ScatteringMedium():
            box(0.16, 0.4, "#eeeeee", hatch="......")
        case optics.FiberLoop():
            axes.add_patch(Ellipse((x, y + 0.11), 0.4, 0.22, fill=False, edgecolor="#e69f00", lw=1.5))
            box(0.16, 0.06, "#444444")
        case optics.Fiber() | optics.MeasuredFiber():
            turn = np.linspace(0, 6 * np.pi, 200)
            axes.plot(
                x - 0.22 + 0.44 * turn / turn[-1] + 0.12 * np.sin(turn), y + 0.1 - 0.1 * np.cos(turn), color="#e69f00"
            )
        case _:
            box(0.24, 0.36, "#eeeeee", hatch="xxx")
