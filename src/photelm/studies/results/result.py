"""What every study returns: something that has metrics, tables and figures, and saves, loads and shows itself."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from photelm.common.errors import PhotelmError, suggest
from photelm.common.files import check_format, write_columns, write_json, write_text
from photelm.common.types import Columns, Progress, no_progress
from photelm.common.versions import versions
from photelm.studies.results import state
from photelm.studies.results.folder import result_folder, unused_folder

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from photelm.report.page import Page

FORMAT = 1
"""Of result.json, which has only gained keys since."""
_LONGEST_REPR = 1200
_WITHOUT_STUDY = "photelm.studies.migrations.result:EarlierResult.of"  # release 0.1 did not name the study
_KINDS: dict[str, type["Result"]] = {}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """The outcome of a study.

    A study's own result is a frozen dataclass of plain values. It says what goes into result.json (`findings`)
    and into its CSV files (`columns`), and names the function that makes its page (`drawn_by`). From those, this
    class saves, loads and shows it.

    A page imports its result, and no result imports its page. This class looks the page up by name when it is
    first needed, so a study that shows nothing never loads Matplotlib.

    Attributes:
        versions: Of Python and the libraries that made it.
    """

    study: ClassVar[str]
    """The name of the function in `photelm` that returns this kind of result."""
    drawn_by: ClassVar[str]
    """The function that takes this kind of result and returns its page, as "module:function"."""
    told_by: ClassVar[str] = ""
    """Likewise the one that returns the sentences of its methods. Without one, they are taken from the page."""
    versions: dict[str, str] = field(default_factory=versions)

    def __init_subclass__(cls) -> None:
        if "study" in vars(cls):
            _KINDS[cls.study] = cls

    def page(self) -> "Page":
        """What the report shows."""
        page: Page = resolve_name(self.drawn_by)(self)
        return page

    def paragraph(self) -> str:
        """The methods for a paper, in Markdown, with this study's own values and assumptions."""
        from photelm.studies.results import paper

        sentences = (
            resolve_name(self.told_by)(self)
            if self.told_by
            else paper.from_page(self.page(), getattr(self, "rig", None))
        )
        made_with = f"The work was done with photelm {self.versions.get('photelm', '')} [@photelm]."
        return " ".join([*sentences, made_with])

    def latex(self) -> str:
        """The report's tables for LaTeX, which need the package booktabs."""
        return self.page().latex()

    def figure(self, name: str, column_width: str | float) -> "Figure":
        """One of `figures`, laid out anew for a journal. One that cannot be read in one column spans two.

        Args:
            name: A key of `figures`.
            column_width: Such as "86 mm", or a number in m.
        """
        if name not in self.figures:
            raise PhotelmError(f"there is no figure {name!r}. {suggest(str(name), list(self.figures))}")
        return self.page().in_column(name, column_width)

    @abstractmethod
    def findings(self) -> dict[str, Any]:
        """The study's own part of result.json, with its headline numbers under "metrics"."""

    def columns(self) -> dict[str, Columns]:
        """Tables of numbers, each by the name of its CSV file without the ending."""
        return {}

    def write_extras(self, folder: Path) -> None:  # noqa: B027 (most results have none)
        """Write files for other programs, such as rig.toml.

        Args:
            folder: An empty scratch folder, whose files then move into the result's folder.
        """

    def placed_in(self, folder: Path) -> Self:
        """The result as it is stored in a folder. Only one that holds paths differs.

        Args:
            folder: The result's folder.
        """
        return self

    def taken_from(self, folder: Path) -> Self:
        """The reverse of `placed_in`.

        Args:
            folder: The result's folder.
        """
        return self

    def continues(self, folder: Path) -> bool:
        """Whether a folder holds an earlier stage of this very study, which may be replaced without asking.

        Args:
            folder: It need not exist.
        """
        return False

    @property
    def folder_name(self) -> str:
        """What the folder under results/ is called, unless the user names one."""
        return self.study.replace("_", "-")

    @property
    def failure(self) -> str | None:
        """Why the command should end with an error although it has a result, as after a bad check."""
        return None

    def summary(self) -> dict[str, Any]:
        """The content of result.json."""
        return {"format": FORMAT, "study": self.study, **self.findings(), "versions": self.versions}

    @property
    def metrics(self) -> dict[str, Any]:
        """The headline numbers by name, such as "accuracy"."""
        return dict(self.findings().get("metrics", {}))

    @property
    def tables(self) -> "dict[str, pd.DataFrame]":
        """The result's tables as data frames, by name."""
        import pandas as pd

        return {name: pd.DataFrame(columns) for name, columns in self.columns().items()}

    @cached_property
    def figures(self) -> "Mapping[str, Figure]":
        """The report's figures as Matplotlib objects, by name. Each is drawn when it is first asked for."""
        return _Figures(self.page())

    def save(
        self,
        folder: str | Path | None = None,
        overwrite: bool = False,
        progress: Progress = no_progress,
        column_width: str | float | None = None,
    ) -> Path:
        """Write the result's folder, with its report, and return the folder.

        Args:
            folder: By default a new one under results/.
            overwrite: Whether an earlier result there may be replaced. Files of your own never are.
            progress: Told of each figure.
            column_width: Such as "86 mm". Each figure is then also written as a PDF for a journal's column.
        """
        with (
            unused_folder(self.folder_name) if folder is None else nullcontext(Path(folder).expanduser()) as chosen,
            result_folder(chosen, overwrite or self.continues(chosen), self.folder_name) as scratch,
        ):
            self.placed_in(chosen)._write(scratch, progress, column_width)
        return chosen

    def _write(self, folder: Path, progress: Progress, column_width: str | float | None) -> None:
        from photelm.studies.results.paper import bibliography

        state.save_state(self, folder)
        self.write_extras(folder)
        for name, columns in self.columns().items():
            write_columns(folder / f"{name}.csv", columns)
        write_json(folder / "result.json", self.summary())
        methods = self.paragraph()
        write_text(folder / "methods.md", f"# Methods\n\n{methods}\n")
        write_text(folder / "references.bib", bibliography(methods, self.versions.get("photelm", "")))
        self.page().write(folder, progress, column_width)

    @staticmethod
    def load(folder: str | Path) -> "Result":
        """Open the result of any study, from this release or an earlier one.

        Args:
            folder: The folder that `save` or a command wrote, or the result.json in it.
        """
        folder = Path(folder).expanduser()
        if folder.name == "result.json" and folder.is_file():
            folder = folder.parent
        try:
            summary = json.loads((folder / "result.json").read_bytes())
            found_format, study = summary["format"], summary.get("study")
        except (OSError, ValueError, KeyError, TypeError) as cause:
            raise PhotelmError(f"{folder} holds no result, or a damaged one ({cause}).") from None
        check_format(found_format, FORMAT, folder / "result.json")
        if study is None:
            earlier: Result = resolve_name(_WITHOUT_STUDY)(folder, summary)
            return earlier
        getattr(import_module("photelm"), str(study), None)  # importing a study defines its result
        if study not in _KINDS:
            raise PhotelmError(f"{folder} holds a result of the unknown study {study!r}. Upgrade photelm.")
        return state.load_state(_KINDS[study], folder).taken_from(folder)

    def __repr__(self) -> str:
        page = self.page()
        lines = [f"<{type(self).__name__}: {page.title}>", page.headline, *map(str, page.tables[:1])]
        text = "\n".join(filter(None, lines))
        return text if len(text) <= _LONGEST_REPR else text[:_LONGEST_REPR].rpartition("\n")[0] + "\n  ..."

    def __str__(self) -> str:
        return str(self.page())  # as the command prints it, with the notes

    def _repr_html_(self) -> str:
        return self.page().html()


class _Figures(Mapping[str, "Figure"]):
    def __init__(self, page: "Page") -> None:
        self._page = page
        self._drawn: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> "Figure":
        if name not in self:
            raise KeyError(f"there is no figure {name!r}. {suggest(str(name), list(self))}")
        if name not in self._drawn:
            self._drawn[name] = self._page.chart(name).figure
        return self._drawn[name]

    def __contains__(self, name: object) -> bool:
        return name in self._page.charts  # without drawing it

    def __iter__(self) -> Iterator[str]:
        return iter(self._page.charts)

    def __len__(self) -> int:
        return len(self._page.charts)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self)}>"
