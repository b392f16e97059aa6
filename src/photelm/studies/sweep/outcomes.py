"""What became of some points: typed rows, which hold no samples."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from photelm.common.types import Array


@dataclass(frozen=True, kw_only=True)
class PointScore:
    """How one point did.

    Attributes:
        metric: Such as "accuracy", "balanced_accuracy" or "nrmse".
        test_low: The lower end of its 95% interval.
        validation_loss: On held-out training samples. Choose between points by this.
        n_train: The number of training samples.
        n_test: The number of test samples.
        exposure: The camera's, in s; None for a baseline.
        saturated: The share of the lit pixels at the highest count.
        light_on_camera: The share of the laser's power that reaches the camera.
        seconds: How long the point took.
    """

    metric: str
    test: float
    test_low: float
    test_high: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    chosen_penalty: float
    n_train: int
    n_test: int
    n_features: int
    exposure: float | None = None
    saturated: float | None = None
    light_on_camera: float | None = None
    seconds: float = 0.0
    chosen_readout: str = "ridge"


@dataclass(frozen=True, eq=False)
class Details:
    """What a paper's figures need of a point.

    Attributes:
        truth: (test samples,) the targets.
        predicted: (test samples,) the predictions.
        weight_sizes: (features,) the root mean square of each feature's weights.
    """

    truth: Array
    predicted: Array
    weight_sizes: Array


@dataclass(frozen=True, eq=False)
class Outcome:
    """One point, with its score or the reason why it has none.

    Attributes:
        labels: What sets the point apart, such as {"model": "optical", "fiber.mixing": 1}.
        seed: It fixed the rig's random parts and the noise.
        full_rig: Every field of the rig, for `Rig.from_dict`; None for a baseline.
        score: None if the point failed.
        details: Only a detailed point has them.
    """

    data: str
    labels: dict[str, Any]
    seed: int
    full_rig: dict[str, Any] | None
    score: PointScore | None
    error: str | None = None
    details: Details | None = None

    def row(self) -> dict[str, Any]:
        """Its line in points.csv."""
        found = asdict(self.score) if self.score else {"error": self.error}
        known = {name: value for name, value in found.items() if value is not None}
        return {"data": self.data, **self.labels, "seed": self.seed, **known}


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes:
    """Points to select from and to average over.

    Attributes:
        points: The outcome of each.
    """

    points: list[Outcome]

    def rows(self) -> list[dict[str, Any]]:
        """One flat row per point."""
        return [point.row() for point in self.points]

    @property
    def failures(self) -> list[Outcome]:
        """The points that have no score."""
        return [point for point in self.points if point.score is None]

    @property
    def metric(self) -> str:
        """That of the first point with a score."""
        return next((point.score.metric for point in self.points if point.score), "accuracy")

    def where(self, **labels: Any) -> "Outcomes":
        """The points that succeeded and have these labels.

        Args:
            **labels: The values to look for. `data` and `seed` count as labels too.
        """
        chosen = []
        for point in self.points:
            known = {"data": point.data, "seed": point.seed, **point.labels}
            if point.score and labels.items() <= known.items():
                chosen.append(point)
        return Outcomes(chosen)

    def values(self, key: str = "test") -> list[float]:
        """One number for each point that has it.

        Args:
            key: A field of `PointScore`.
        """
        found = (getattr(point.score, key) for point in self.points if point.score)
        return [value for value in found if value is not None]

    def mean_and_deviation(self) -> tuple[float, float]:
        """Of the test scores; NaN where there are too few."""
        values = self.values()
        mean = float(np.mean(values or np.nan))
        deviation = float(np.std(values, ddof=1)) if len(values) > 1 else np.nan
        return mean, deviation
