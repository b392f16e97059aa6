"""How rigs, models and traced light show themselves in a notebook."""

import base64
import html
import io
import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from photelm.optics import table
from photelm.optics.drawing import with_unit
from photelm.optics.plane import Plane
from photelm.report.page import GRAY, Page, Table, figure_style, plain, svg_of
from photelm.report.rig_drawing import draw_rig

_PER_ROW = 4


def figure_html(figure: Figure, description: str) -> str:
    """A figure as an HTML image that needs no file."""
    png = io.BytesIO()
    with figure_style():
        figure.savefig(png, format="png", dpi=110)
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{html.escape(description)}" src="data:image/png;base64,{encoded}">'


def rig_html(rig: table.Table) -> str:
    """A rig's name, its description and its drawing."""
    with figure_style():
        figure = draw_rig(rig).figure
    heading = f"<p><b>{html.escape(rig.name)}</b> {html.escape(rig.description)}</p>"
    return heading + figure_html(figure, "The parts of the rig along the beam")


def facts_html(title: str, facts: Mapping[str, str]) -> str:
    """A table of what something is made of."""
    return Page(title, tables=[Table(title, list(facts.items()))]).html()


def draw_planes(planes: Sequence[Plane]) -> Figure:
    """The phase in the first plane, and the intensity in every plane."""
    rows = math.ceil((len(planes) + 1) / _PER_ROW)
    with figure_style():
        figure = Figure(figsize=(2.3 * _PER_ROW, 0.3 + 2.3 * rows))
        first, *others = (figure.add_subplot(rows, _PER_ROW, number + 1) for number in range(len(planes) + 1))
        phase = np.angle(planes[0].field)
        first.imshow(phase, cmap="twilight", vmin=-np.pi, vmax=np.pi, extent=_extent(first, planes[0]))
        first.set_title(f"{plain(planes[0].name)}\nphase")
        for axes, plane in zip(others, planes, strict=True):
            # A focus is far brighter than the light around it, and would leave all else black.
            top = np.quantile(plane.intensity, 0.999) or plane.intensity.max() or 1
            norm = PowerNorm(0.5, 0, top)
            axes.imshow(plane.intensity, cmap="inferno", norm=norm, extent=_extent(axes, plane), interpolation="auto")
            axes.set_title(f"{plain(plane.name)}\n{with_unit(plane.distance)}, {100 * plane.share:.3g}%")
        caption = "Simulated. Titles give the distance and the power left. Color is the square root of intensity."
        figure.supxlabel(caption, fontsize=7, color=GRAY)
    vars(figure)["_repr_svg_"] = partial(svg_of, figure)
    return figure


def _extent(axes: Axes, plane: Plane) -> tuple[float, float, float, float]:
    """Label the axes with a unit that suits the plane, and return its outer edges in that unit."""
    scale, unit = (1e3, "mm") if np.ptp(plane.x) > 5e-4 else (1e6, "µm")
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    x, y = scale * plane.x, scale * plane.y
    half_x, half_y = (np.ptp(points) / max(len(points) - 1, 1) / 2 or 0.5 for points in (x, y))
    return x[0] - half_x, x[-1] + half_x, y[-1] + half_y, y[0] - half_y
