"""The rule by which a simulation agrees with a paper's claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

MARGIN = 0.5
AGREES, DISAGREES, INCONCLUSIVE = "agrees", "disagrees", "inconclusive"
RULE = (
    "An effect is the difference of two means over seeds, in points, with its 95% interval from Student's t. A claimed "
    f"gain agrees if it is at least {MARGIN} points and its interval lies above zero, and disagrees if the interval "
    f"lies below {MARGIN}. A claim of no effect agrees if the interval lies within {MARGIN} points of zero on both "
    "sides, and disagrees if it lies wholly outside that range. Anything else is inconclusive. A size agrees if the "
    "interval lies between half and twice the paper's, and disagrees if it lies wholly outside."
)


@dataclass(frozen=True)
class Verdict:
    """What became of one claim.

    Attributes:
        effect: The simulated difference in percentage points; None without two seeds.
        half_width: Of its 95% interval, in points.
        word: "agrees", "disagrees" or "inconclusive".
        published: The paper's effect in points, if it gives one.
        size: The word for the size of the effect, if the paper gives one.
    """

    claim: str
    effect: float | None
    half_width: float | None
    word: str
    published: float | None = None
    size: str | None = None

    def __str__(self) -> str:
        if self.effect is None:
            return self.word
        word = self.word
        if word == AGREES and self.size is not None:
            word += _SIZE_PHRASES[self.size]
        return f"{word} ({self.effect:+.2f} ± {self.half_width:.2f})"


_SIZE_PHRASES = {AGREES: " in size too", DISAGREES: " in direction only", INCONCLUSIVE: " in direction, size open"}


def judge(
    claim: str,
    first: Sequence[float],
    second: Sequence[float],
    claims_effect: bool = True,
    published: float | None = None,
) -> Verdict:
    """Apply `RULE` to two sets of scores.

    Args:
        first: One share in [0, 1] for each seed.
        second: The shares that `first` is compared with.
        claims_effect: True if the paper says that `first` is higher; False if it says that they are alike.
    """
    if min(len(first), len(second)) < 2:
        return Verdict(claim, None, None, INCONCLUSIVE, published)
    effect = 100 * float(np.mean(first) - np.mean(second))
    error = 100 * np.sqrt(sum(np.var(values, ddof=1) / len(values) for values in (first, second)))
    half = float(stdtrit(len(first) + len(second) - 2, 0.975) * error)
    if not claims_effect:
        word = _within(effect, half, -MARGIN, MARGIN)
    elif effect >= MARGIN and effect > half:
        word = AGREES
    else:
        word = DISAGREES if effect + half < MARGIN else INCONCLUSIVE
    size = None if published is None else _within(effect, half, published / 2, 2 * published)
    return Verdict(claim, effect, half, word, published, size)


def flips(verdict: Verdict, alternatives: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """The alternatives that reverse a verdict, or settle an inconclusive one."""
    return {name: other for name, other in alternatives.items() if other.word not in (verdict.word, INCONCLUSIVE)}


def flips_text(flipped_by: Mapping[str, Verdict]) -> str:
    """The result of `flips` in words, such as "disagrees: centered launch, 5% saturated"."""
    parts = []
    for word in (AGREES, DISAGREES):
        if names := [name for name, verdict in flipped_by.items() if verdict.word == word]:
            parts.append(f"{word}: {', '.join(names)}")
    return "; ".join(parts) or "none of those tried"


def _within(effect: float, half: float, least: float, most: float) -> str:
    if least <= effect - half and effect + half <= most:
        return AGREES
    if effect + half < least or effect - half > most:
        return DISAGREES
    return INCONCLUSIVE
