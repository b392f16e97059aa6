"""The digital networks beside a run: how large one must be to match the optics."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from photelm.evaluation import Score

EQUAL_COST = "equal_cost_network"
_LADDER = (300, 3_000, 10_000, 20_000, 40_000, 300_000)  # multiply-adds


@dataclass(frozen=True)
class Network:
    """A trained rival.

    Attributes:
        operations: Its multiply-adds for one sample.
        shape: Its layers, in words.
    """

    operations: int
    shape: str


def budgets_beside(operations: int) -> dict[str, int]:
    """The multiply-adds that each rival may take, by its name, beside a readout of so many operations."""
    others = {f"network_{own}": own for own in _LADDER if not 0.8 < own / operations < 1.25}
    return dict(sorted((others | {EQUAL_COST: operations}).items(), key=lambda pair: pair[1]))


def matching_operations(
    networks: Mapping[str, Network], scores: Mapping[str, Score], optical: Score
) -> tuple[str, float]:
    """How many multiply-adds match the optics: "about", "at most" or "more than", and that number.

    Between two networks, the logarithm of the error is taken to be linear in that of their size.
    """
    ladder = sorted((own.operations, _log_error(scores[name])) for name, own in networks.items())
    wanted = _log_error(optical)
    for number, (size, error) in enumerate(ladder):
        if error <= wanted and not number:
            return "at most", size
        if error <= wanted:
            smaller, worse = ladder[number - 1]
            return "about", smaller * (size / smaller) ** ((worse - wanted) / (worse - error))
    return "more than", ladder[-1][0]


def _log_error(score: Score) -> float:
    return math.log(max(score.value if score.metric.endswith("rmse") else 1 - score.value, 1e-4))
