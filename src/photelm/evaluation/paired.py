"""Whether one method is better than another on the same test samples, beyond chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from photelm.common.types import Array
from photelm.evaluation.problem import Problem

_FLIPS, _MOST_SETS = 9999, 500


@dataclass(frozen=True)
class Pair:
    """Two methods on the same samples.

    Attributes:
        lead: Of the first: in the accuracy that heads the scores, or as its saving of normalized squared error.
        p: The chance of so large a lead, either way, if the two were equally good. It is at least 0.0001.
    """

    first: str
    second: str
    lead: float
    p: float


def paired_tests(problem: Problem, rows: Array, predictions: Mapping[str, Array], metric: str) -> list[Pair]:
    """A permutation test of every pair. For right and wrong answers, it is McNemar's exact test.

    Tied samples, such as those of one group, change sides together.

    Args:
        rows: The samples that were tested.
        predictions: By method, (rows,) or (rows, targets).
        metric: The headline's.
    """
    truth = problem.dataset.targets[rows]
    if problem.are_labels:
        _, codes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
        weights = 1 / (sizes[codes] * len(sizes)) if metric == "balanced_accuracy" else 1 / len(rows)
        merits = {name: weights * (own == truth) for name, own in predictions.items()}
    else:
        errors = {name: np.reshape(own - truth, (len(rows), -1)) / problem.span for name, own in predictions.items()}
        merits = {name: -np.mean(own**2, axis=1) / len(rows) for name, own in errors.items()}
    ties = rows if problem.split.ties is None else problem.split.ties[rows]
    sets = np.unique(ties, return_inverse=True)[1] % _MOST_SETS  # many sets behave as the samples themselves do
    pairs = list(combinations(predictions, 2))
    gains = np.column_stack([np.bincount(sets, merits[first] - merits[second]) for first, second in pairs])
    signs = 2 * np.random.default_rng(0).integers(2, size=(_FLIPS, len(gains)), dtype=np.int8) - 1
    leads = gains.sum(axis=0)
    as_large = np.sum(np.abs(signs @ gains) >= np.abs(leads) * (1 - 1e-9) - 1e-15, axis=0)
    return [
        Pair(*pair, float(lead), (int(count) + 1) / (_FLIPS + 1))
        for pair, lead, count in zip(pairs, leads, as_large, strict=True)
    ]
