"""The page that every report is laid out on, and the files of its figures."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from photelm.common.files import write_csv, write_text
from photelm.common.types import Progress, no_progress

BLUE, ORANGE, GRAY = "#0072b2", "#d55e00", "#666666"
_STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "image.interpolation": "none",
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "photelm",
    "text.usetex": False,
}


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure and the numbers in it."""

    title: str
    caption: str
    figure: Figure
    header: Sequence[str]
    rows: Iterable[Iterable[object]]


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    caption: str = ""


def plain(label: object, most: int = 24) -> str:
    """A user's label as Matplotlib must get it: short, and not taken for mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def chart_files(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"figures/{name}.{kind}" for name in names for kind in ("svg", "csv"))


def write_page(
    path: Path,
    title: str,
    lead: Sequence[str],
    tables: Sequence[Table],
    charts: Mapping[str, Callable[[], Chart]],
    progress: Progress = no_progress,
    appendix: Sequence[Table] = (),
    listing: str = "",
    mark: str = "Simulated",
) -> None:
    """Write the page, and beside it figures/NAME.svg and .csv for each chart. `mark` is printed on every figure."""
    shown = []
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text, not ours
        for done, (name, draw) in enumerate(charts.items()):
            progress("Report", done, len(charts))
            chart, svg = draw(), io.StringIO()
            chart.figure.supxlabel(mark, x=0.995, ha="right", fontsize=7, color=GRAY)
            chart.figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
            picture, numbers = (path.parent / file for file in chart_files([name]))
            write_text(picture, svg.getvalue())
            write_csv(numbers, chart.header, chart.rows)
            shown.append((name, chart, base64.b64encode(svg.getvalue().encode()).decode()))
    templates = jinja2.Environment(loader=jinja2.PackageLoader("photelm.report", "."), autoescape=True)
    page = templates.get_template("page.html").render(
        title=title, lead=lead, tables=tables, charts=shown, appendix=appendix, listing=listing
    )
    write_text(path, page)
