"""The result of `adapt`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from photelm.common.types import Array, Columns
from photelm.evaluation import DataFacts, Score
from photelm.model import Model
from photelm.optics.parts.placement import Placement
from photelm.studies.results import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptResult(Result):
    """A model for one bench as it is now, and how it did on samples that it was not fitted to.

    Attributes:
        model: For `predict` on that bench.
        data: What is known about the data.
        seed: It fixed the split and the choice of samples.
        n_fitted: The number of samples that were shown to fit the model.
        test_rows: (test samples,) the row numbers of those that were shown only to test it.
        scores: On those: "before" as the earlier model reads the camera, "registered", and "after".
        is_retrained: Whether the readout was trained anew on an imitation of the bench, and not only corrected.
        likeness: The correlation of the registered frames with those that the earlier model expected.
        pictures: (3, rows, columns) counts for one pattern: expected, as the earlier model reads them, and registered.
        notes: What the user should know about the bench.
        bench_seconds: The time on the bench.
    """

    study = "adapt"
    drawn_by = "photelm.studies.bench.adapt.page:adapt_page"
    model: Model
    data: DataFacts
    seed: int
    n_fitted: int
    test_rows: Array
    scores: dict[str, Score]
    is_retrained: bool
    likeness: float
    pictures: Array
    notes: list[str]
    bench_seconds: float

    @property
    def placement(self) -> Placement:
        """How the image lies on the sensor."""
        setup = self.model.recorded_with
        assert setup is not None and setup.placement is not None
        return setup.placement

    @property
    def expected_accuracy(self) -> float | None:
        """The validated accuracy on the imitation of the bench, if a classifier was trained on that."""
        validation = self.model.readout.validation
        if not self.is_retrained or validation is None or validation.accuracies is None:
            return None
        return float(validation.accuracies[validation.losses.argmin()])

    @property
    def folder_name(self) -> str:
        return f"adapt-{Path(self.data.name).stem}"

    def findings(self) -> dict[str, Any]:
        before, after = self.scores["before"], self.scores["after"]
        return {
            "simulated": self.model.front.simulated,
            "data": asdict(self.data),
            "metrics": after.values | {f"{metric}_before": value for metric, value in before.values.items()},
            "stages": {
                stage: {**score.values, "confidence_intervals": score.intervals} for stage, score in self.scores.items()
            },
            "expected_accuracy": self.expected_accuracy,
            "n_fitted": self.n_fitted,
            "n_test": len(self.test_rows),
            "method": "retrained" if self.is_retrained else "corrected",
            "placement": self.placement.model_dump(mode="json"),
            "correlation": self.likeness,
            "exposure": self.model.front.exposure,
            "bench_seconds": round(self.bench_seconds, 2),
            "seed": self.seed,
        }

    def columns(self) -> dict[str, Columns]:
        metric = self.scores["after"].metric
        table: Columns = {"stage": list(self.scores), metric: [score.value for score in self.scores.values()]}
        for end, name in enumerate(("low", "high")):
            table[f"{metric}_{name}"] = [score.intervals[metric][end] for score in self.scores.values()]
        return {"scores": table}
