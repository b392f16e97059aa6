"""The most that a designed rig may cost, and how the score falls with less."""

import math
from dataclasses import dataclass

from photelm.common.errors import PhotelmError
from photelm.common.types import Shape
from photelm.model.ledger import showing_operations
from photelm.rig import Rig
from photelm.rig.detectors import unbinned
from photelm.studies.arguments import in_light

RESOURCES = {"photons": "Detected photons", "detectors": "Detectors", "operations": "Digital operations"}


@dataclass(frozen=True)
class Budget:
    """For one sample. None sets no limit.

    Attributes:
        photons: Detected.
        detectors: That give a feature each.
        operations: To show the sample and to read the answer.
        detector: Their kind, as for `run`.
    """

    photons: float | None = None
    detectors: float | None = None
    operations: float | None = None
    detector: str | None = None

    def __post_init__(self) -> None:
        if not all(1 <= limit < math.inf for limit in self.limits.values()):
            raise PhotelmError("a budget needs at least one photon, one detector and one operation.")

    @property
    def limits(self) -> dict[str, float]:
        """Those of `RESOURCES` that are limited."""
        return {name: limit for name in RESOURCES if (limit := getattr(self, name)) is not None}

    def applied(self, rig: Rig, cells: Shape, n_outputs: int, may_merge: bool) -> Rig:
        """The rig with as many features and as much light as the budget allows.

        Args:
            may_merge: Whether a feature may be one large detector, in place of a sum of pixels.
        """
        count = int(min(rig.camera.n_features, self.detectors or math.inf))
        if self.operations is not None:
            left = self.operations - showing_operations(rig, cells)
            count = int(min(count, left // (n_outputs + 1)))
        # Summing pixels costs operations too, and fewer features sum more of them.
        while count >= 1:
            fewer = rig.with_features(count)
            fewer = unbinned(fewer) if may_merge and (self.detectors or self.operations) else fewer
            if self.operations is None or operations_of(fewer, cells, n_outputs) <= self.operations:
                return in_light(fewer, self.photons, self.detector)
            count = int(0.8 * count)
        raise PhotelmError(
            f"showing a sample and reading even one feature take over {self.operations:,.0f} operations."
        )


def operations_of(rig: Rig, cells: Shape, n_outputs: int) -> int:
    """As in the ledger, for a readout of square roots that has no weight of 0."""
    camera = rig.camera
    return showing_operations(rig, cells) + camera.n_features * (camera.frames * camera.binning**2 + n_outputs)


@dataclass(frozen=True)
class Tried:
    """What one rig costs, and how it validated.

    Attributes:
        costs: By the names in `RESOURCES`.
        accuracy: None in a regression.
    """

    costs: dict[str, float]
    loss: float
    accuracy: float | None

    @property
    def error(self) -> float:
        """What the front is drawn by: the share of wrong answers, or else the loss."""
        return self.loss if self.accuracy is None else 1 - self.accuracy


def front_of(tried: list[Tried], resource: str) -> list[Tried]:
    """Those that no other beats at the same cost or less, from the cheapest on."""
    front: list[Tried] = []
    for own in sorted(tried, key=lambda own: (float(f"{own.costs[resource]:.3g}"), own.error)):
        if not front or own.error < front[-1].error:
            front.append(own)
    return front
