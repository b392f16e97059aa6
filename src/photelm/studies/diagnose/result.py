"""The result of `diagnose`. It holds statistics and what the figures show, but no inputs or features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from photelm import diagnostics
from photelm.common.types import Array, Columns
from photelm.evaluation import Score
from photelm.studies.results import Result


@dataclass(frozen=True, eq=False)
class Theory:
    """How well a theory's kernel fits that of the features.

    Attributes:
        scale: The one factor that is fitted.
        correlation: Pearson's r over all pairs of samples.
        explained: The share of the variance between pairs that it accounts for.
        gamma: The fitted width of the angular RBF, in 1/rad^2; None for the others.
        curve: (angles,) its mean at each angle between inputs.
    """

    scale: float
    correlation: float
    explained: float
    gamma: float | None
    curve: Array


@dataclass(frozen=True, eq=False)
class Geometry:
    """How the features follow their inputs.

    Attributes:
        pearson: The correlation of distances between inputs with distances between features.
        spearman: The same, for their ranks.
        distances: (pairs, 2) those two distances for some pairs of samples.
        by_angle: (3, angles) angles between inputs in degrees, and the kernel's mean and deviation at each.
    """

    pearson: float
    spearman: float
    distances: Array
    by_angle: Array
    theories: dict[str, Theory]


@dataclass(frozen=True, eq=False)
class Separation:
    """The kernel within classes against that between them.

    Attributes:
        per_class: Cohen's d for each class of three or more samples.
        edges: (bins + 1,) of a histogram of the kernel's values.
        within: (bins,) the density of pairs from one class.
        between: (bins,) that of pairs from different classes.
    """

    cohens_d: float
    per_class: dict[str, float]
    edges: Array
    within: Array
    between: Array


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Diagnosis(Result):
    """Statistics of up to a thousand samples, in order of target.

    Attributes:
        name: Of the result or the file that was diagnosed.
        simulated: Whether the features are simulated.
        targets: (samples,) their labels, or their first target.
        kernels: By name, up to (200, 200) of each centered kernel, over its greatest entry.
        geometry: None if the inputs are not known.
        alignment: The centered kernel alignment with the targets, of the "features" and of the "inputs".
        separation: None in a regression.
        effective_rank: The exponential of the entropy of the singular values.
        participation_ratio: The number of directions that share the variance.
        spectrum: The singular values, greatest first.
        plane: (samples, 2) their places by t-SNE.
        by_feature_count: The test score after binning to each number of features.
        n_train: The number of samples that those readouts were trained on.
    """

    study = "diagnose"
    drawn_by = "photelm.studies.diagnose.page:diagnosis_page"
    name: str
    simulated: bool
    targets: Array
    kernels: dict[str, Array]
    geometry: Geometry | None
    alignment: dict[str, float]
    separation: Separation | None
    effective_rank: float
    participation_ratio: float
    spectrum: Array
    plane: Array
    by_feature_count: dict[int, Score]
    n_train: int

    @property
    def regime(self) -> tuple[str, str]:
        """The name of the regime in which the features work, and a sentence on it."""
        distances = (self.geometry.pearson, self.geometry.spearman) if self.geometry else None
        return diagnostics.regime(distances, self.separation.cohens_d if self.separation else None)

    @property
    def folder_name(self) -> str:
        return f"diagnose-{Path(self.name).stem}"

    def findings(self) -> dict[str, Any]:
        geometry, separation = self.geometry, self.separation
        ranks = {"effective_rank": self.effective_rank, "participation_ratio": self.participation_ratio}
        distances = {"pearson": geometry.pearson, "spearman": geometry.spearman} if geometry else {}
        classes = {"cohens_d": separation.cohens_d} if separation else {}
        return {
            "simulated": self.simulated,
            "metrics": {"cka": self.alignment["features"], **distances, **classes, **ranks},
            "n_samples": len(self.targets),
            "regime": self.regime[0],
            "distance_preservation": distances or None,
            "kernel_fits": {
                name: {key: value for key, value in vars(theory).items() if key != "curve"}
                for name, theory in (geometry.theories.items() if geometry else ())
            },
            "cka": self.alignment,
            "separation": {**classes, "per_class": separation.per_class} if separation else None,
            **ranks,
            "by_feature_count": [{"n_features": n, **score.values} for n, score in self.by_feature_count.items()],
        }

    def columns(self) -> dict[str, Columns]:
        rows = self.findings()["by_feature_count"]
        return {"by-feature-count": {name: [row[name] for row in rows] for name in rows[0]}}
