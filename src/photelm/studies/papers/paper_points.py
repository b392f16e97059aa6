"""What the reproductions of both papers share: digital baselines, and a smaller size to vary assumptions at."""

from typing import Any

from photelm.common.samples import spread_rows
from photelm.studies.sweep.points import EncodedProblem, Point

AS_ASSUMED, CONTROL = "as assumed", "as assumed, smaller"
"""Labels in the column `values`. Every other label there names an alternative, tried at the control's size."""
BASELINES = {"linear": "linear", "cos and sin": "cos_sin"}


def baseline_points(data: EncodedProblem, seed: int, column: str, labels: dict[str, Any]) -> list[Point]:
    """A ridge on the encoded values, and one on the cosine and sine of their phases."""
    return [Point(data, None, seed, labels | {column: name}, baseline=kind) for name, kind in BASELINES.items()]


def smaller_problem(data: EncodedProblem, seed: int, n_train: int, n_test: int) -> EncodedProblem:
    """The same problem on an evenly spread part of its samples.

    Args:
        n_test: The most test samples to keep. Small effects need many of them.
    """
    split = data.problem.split
    train = split.train[spread_rows(len(split.train), n_train)]
    test = split.test[spread_rows(len(split.test), n_test)]
    return EncodedProblem.of(data.problem.on_rows(train, test), seed)
