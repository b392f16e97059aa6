"""The page that every report is laid out on, and the files of its figures."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from photelm.common.files import write_csv, write_text
from photelm.common.types import Progress, no_progress
from photelm.report.column import fit_to_column, pdf_of, width_of
from photelm.report.latex import latex_table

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
    """A figure and the numbers in it.

    Attributes:
        title: Its heading on the page.
        header: The names of the columns of its CSV file.
    """

    title: str
    caption: str
    figure: Figure
    header: Sequence[str]
    rows: Iterable[Iterable[object]]


@dataclass(frozen=True)
class Table:
    """A table for people to read.

    Attributes:
        header: The names of the columns, if it has any.
    """

    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    caption: str = ""

    def __str__(self) -> str:
        rows = [self.header, *self.rows] if self.header else self.rows
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("".join(f"  {cell:<{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows)
        return "\n".join(line.rstrip() for line in lines)


@dataclass(frozen=True, eq=False)
class Page:
    """All that a report shows. The command prints the notes, the headline and the tables.

    Attributes:
        headline: The finding, in a sentence or two.
        tables: They stand above the figures.
        charts: By the name of its files, a function that draws each figure.
        notes: What the user should know about the data and the run.
        lead: Further paragraphs, such as what was assumed.
        appendix: Tables that stand below the figures.
        understood: What was read, and what was set aside. These lines come first.
        closing: A sentence that follows the tables.
        opening: The names of the charts that stand right below the headline, above all else.
        mark: It is printed on every figure: "Simulated" or "Measured".
    """

    title: str
    headline: str = ""
    tables: Sequence[Table] = ()
    charts: Mapping[str, Callable[[], Chart]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    lead: Sequence[str] = ()
    appendix: Sequence[Table] = ()
    listing: str = ""
    mark: str = "Simulated"
    understood: Sequence[str] = ()
    opening: Sequence[str] = ()
    closing: str = ""

    def __str__(self) -> str:
        lines = [*self.understood, *(f"Note: {note}" for note in self.notes), self.headline]
        for table in self.tables:
            is_introduced = len(self.tables) == 1 or lines[-1].endswith(":")
            lines += [str(table)] if is_introduced else [f"{table.title}:", str(table)]
        return "\n".join(filter(None, [*lines, self.closing]))

    def chart(self, name: str) -> Chart:
        """Draw one figure in the project's style. It shows itself in a notebook.

        Args:
            name: A key of `charts`.
        """
        with figure_style():
            chart = self.charts[name]()
            chart.figure.supxlabel(self.mark, x=0.995, ha="right", fontsize=7, color=GRAY)
        vars(chart.figure)["_repr_svg_"] = partial(svg_of, chart.figure)
        return chart

    def in_column(self, name: str, width: str | float) -> Figure:
        """One figure, laid out for a journal's column of a width such as "86 mm"."""
        figure = self.chart(name).figure
        with figure_style():
            fit_to_column(figure, width_of(width))
        return figure

    def latex(self) -> str:
        """All tables, each with its title and the page's mark in its caption."""
        tables = [table for table in (*self.tables, *self.appendix) if table.rows]
        lead_ins = [self.headline.rstrip(":") + "." if self.headline.endswith(":") else "", *[""] * len(tables)]
        captions = (
            f"{own.title} ({self.mark.lower()}). {lead_in or own.caption}".strip()
            for own, lead_in in zip(tables, lead_ins, strict=False)
        )
        parts = [latex_table(caption, own.header, own.rows) for caption, own in zip(captions, tables, strict=True)]
        return "\n\n".join([r"% These tables need \usepackage{booktabs}.", *parts]) + "\n"

    def html(self, figures: Sequence[tuple[str, Chart, str]] | None = None) -> str:
        """The page as HTML or, without figures, its text and tables as a piece for a notebook.

        Args:
            figures: For each figure its name, its chart and its SVG in base64.
        """
        templates = jinja2.Environment(loader=jinja2.PackageLoader("photelm.report", "."), autoescape=True)
        name = "findings.html" if figures is None else "page.html"
        return templates.get_template(name).render(page=self, figures=figures)

    def write(self, folder: Path, progress: Progress = no_progress, column_width: str | float | None = None) -> None:
        """Write report.html, which needs no other file, tables.tex, and figures/NAME.svg, .csv and perhaps .pdf."""
        figures = []
        for done, name in enumerate(self.charts):
            progress("Report", done, len(self.charts))
            chart = self.chart(name)
            svg = svg_of(chart.figure)
            write_text(folder / "figures" / f"{name}.svg", svg)
            write_csv(folder / "figures" / f"{name}.csv", chart.header, chart.rows)
            if column_width is not None:
                with figure_style():
                    (folder / "figures" / f"{name}.pdf").write_bytes(pdf_of(self.in_column(name, column_width)))
            figures.append((name, chart, base64.b64encode(svg.encode()).decode()))
        write_text(folder / "tables.tex", self.latex())
        write_text(folder / "report.html", self.html(figures))


@contextmanager
def figure_style() -> Iterator[None]:
    """Figures that are made or saved meanwhile get the project's style. The user's own settings stay as they are."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text, not ours
        yield


def svg_of(figure: Figure) -> str:
    """A figure as SVG, with text that can be edited."""
    svg = io.StringIO()
    with figure_style():
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return svg.getvalue()


def plain(label: object, most: int = 24) -> str:
    """A user's label as Matplotlib must get it: short, and not taken for mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")
