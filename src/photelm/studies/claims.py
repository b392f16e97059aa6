"""The rule by which a simulation agrees with a paper's claim."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

MARGIN = 0.5
RULE = (
    f"An effect is the difference of two means over seeds, with its 95% interval from Student's t. It is present if it "
    f"is at least {MARGIN} points and its interval lies above zero, and absent if its interval lies below {MARGIN} "
    "points. Anything else is inconclusive. The rule and the comparisons are fixed in the source."
)


@dataclass(frozen=True)
class Verdict:
    """`effect` and `half_width` are in percentage points."""

    claim: str
    effect: float
    half_width: float
    word: str


def judge(claim: str, first: Sequence[float], second: Sequence[float], claims_effect: bool = True) -> Verdict:
    """Whether shares in `first` exceed those in `second`, which the paper affirms or denies."""
    if min(len(first), len(second)) < 2:
        return Verdict(claim, np.nan, np.nan, "inconclusive")
    effect = 100 * float(np.mean(first) - np.mean(second))
    error = 100 * np.sqrt(sum(np.var(values, ddof=1) / len(values) for values in (first, second)))
    half = float(stdtrit(len(first) + len(second) - 2, 0.975) * error)
    present, absent = effect >= MARGIN and effect > half, effect + half < MARGIN
    word = "inconclusive" if not present and not absent else "agrees" if present == claims_effect else "disagrees"
    return Verdict(claim, effect, half, word)
