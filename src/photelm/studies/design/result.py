"""The result of `design`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from photelm.common.types import Columns
from photelm.evaluation import Score
from photelm.studies.design.budget import Tried
from photelm.studies.design.search import Trial
from photelm.studies.run.result import RunResult


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DesignResult(RunResult):
    """The winning rig with its trained model, and the search that found it.

    Losses are on held-out training samples. Only the scores have seen the test set.

    Attributes:
        name: Of the default folder.
        family: The rig that the winner is a variant of.
        settings: The winner's changes to that rig, in SI units.
        loss: The winner's validation loss.
        trials: Every rig that was tried.
        importances: Each field's share in the variation of the loss; empty after too few trials.
        tolerances: The loss with each field set 5% too low and too high; None where that cannot be built.
            Fields for which no time was left are missing.
        default_name: The first family.
        default: The test score of that family, as it was given.
        fronts: For each limited resource, the rigs that validated best for their cost, from the cheapest on.
    """

    study = "design"
    drawn_by = "photelm.studies.design.page:design_page"
    told_by = "photelm.studies.design.page:design_methods"
    name: str
    family: str
    settings: dict[str, Any]
    loss: float
    trials: list[Trial]
    importances: dict[str, float]
    tolerances: dict[str, list[float | None]]
    default_name: str
    default: Score
    fronts: dict[str, list[Tried]] = field(default_factory=dict)

    @property
    def search_seconds(self) -> float:
        """The time of all trials together, in s."""
        return sum(trial.seconds for trial in self.trials)

    @property
    def folder_name(self) -> str:
        return self.name

    def continues(self, folder: Path) -> bool:
        # No two searches take the very same times.
        earlier = reported_times(folder)
        return bool(earlier) and earlier == [trial.seconds for trial in self.trials[: len(earlier)]]

    def findings(self) -> dict[str, Any]:
        search = {key: getattr(self, key) for key in ("family", "settings", "loss", "importances", "tolerances")}
        search |= {"seconds": self.search_seconds, "trials": [asdict(trial) for trial in self.trials]}
        search["fronts"] = {name: list(map(asdict, front)) for name, front in self.fronts.items()}
        return super().findings() | {"design": search, "default": self.default.values}

    def columns(self) -> dict[str, Columns]:
        names = ("number", "family", "state", "first_loss", "loss", "second_loss", "seconds", "error", "quick_loss")
        table: Columns = {name: [getattr(trial, name) for trial in self.trials] for name in names}
        for key in dict.fromkeys(key for trial in self.trials for key in trial.settings):
            table[key] = [trial.settings.get(key) for trial in self.trials]
        return {"trials": table} | super().columns()


def reported_times(folder: Path) -> list[float]:
    """The time in s of each trial of the design in a folder; empty if it holds no design."""
    try:
        summary = json.loads((folder / "result.json").read_bytes())
        return [trial["seconds"] for trial in summary["design"]["trials"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []
