"""A result that photelm 0.1 wrote. It has no result.npz, so it is known only by its files."""

import html
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from photelm.common.types import Progress
from photelm.data.labels import spelled_labels
from photelm.model import Model
from photelm.studies.results.result import Result

if TYPE_CHECKING:
    from photelm.report.page import Page

_TABLES = ("test-predictions.csv", "points.csv", "likelihoods.csv", "future.csv", "figures/*.csv")
_FILES = (
    *_TABLES,
    *("model.npz", "excerpt.npz", "forecaster.npz", "masks.npz", "pupil.npz", "twin.npz"),
    *("rig.toml", "twin.toml", "phase.lut", "search.sqlite", "search.finished", "points/*"),
    *("figures/*.svg", "result.json", "report.html"),
)
_LISTS_OF_ROWS = ("levels", "states", "findings")  # in the result.json of a link, a drift and a check


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EarlierResult(Result):
    """Its figures exist only as SVG files, so `figures` is empty. Their numbers are among its `tables`.

    Attributes:
        stored: The content of its result.json.
    """

    folder: Path
    stored: dict[str, Any]

    @classmethod
    def of(cls, folder: Path, summary: dict[str, Any]) -> Self:
        """The result in a folder whose result.json holds `summary`."""
        return cls(folder=folder, stored=summary, versions=summary.get("versions", {}))

    @property
    def folder_name(self) -> str:
        return self.folder.resolve().name

    @property
    def model(self) -> Model:
        """The trained model, if the study had one."""
        return Model.load(self.folder)

    def findings(self) -> dict[str, Any]:
        return self.stored

    def summary(self) -> dict[str, Any]:
        return self.stored

    @property
    def metrics(self) -> dict[str, Any]:
        """The stored metrics or, for a study that had none, the single numbers that it found."""
        numbers = {name: value for name, value in self.stored.items() if isinstance(value, float)}
        return dict(self.stored.get("metrics", numbers))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: pd.json_normalize(self.stored[name]) for name in _LISTS_OF_ROWS if name in self.stored}
        for name in self._names(_TABLES):
            tables[name.removesuffix(".csv")] = self._read_table(name)
        return tables

    def page(self) -> "Page":
        from photelm.report.page import Page, Table

        headline = f"A result of photelm 0.1, with the tables {', '.join(self.tables)}."
        rows = [(name, f"{value:.4g}") for name, value in self.metrics.items()]
        return Page(self.folder_name, headline, [Table("Metrics", rows)] if rows else [])

    def _names(self, patterns: tuple[str, ...]) -> list[str]:
        """The files that are there, by their paths from the folder. A link could lead anywhere, and is passed over."""
        root = self.folder.resolve()
        paths = [path for pattern in patterns for path in sorted(root.glob(pattern))]
        return [path.relative_to(root).as_posix() for path in paths if path.is_file() and path == path.resolve()]

    def _read_table(self, name: str) -> pd.DataFrame:
        if name != "test-predictions.csv" or self.stored.get("task") != "classification":
            return pd.read_csv(self.folder / name)
        labels = ["truth", "prediction"]  # one such as 007 or NA is the user's text
        table = pd.read_csv(self.folder / name, dtype=dict.fromkeys(labels, str), na_filter=False)
        table[labels] = spelled_labels(table[labels].stack()).reshape(-1, 2)
        return table

    def _write(self, folder: Path, progress: Progress, column_width: str | float | None) -> None:
        for name in self._names(_FILES):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(self.folder / name, folder / name)

    def _repr_html_(self) -> str:
        if not self._names(("report.html",)):
            return super()._repr_html_()
        page = html.escape((self.folder / "report.html").read_text(encoding="utf-8"))
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 40rem; border: 0"></iframe>'
