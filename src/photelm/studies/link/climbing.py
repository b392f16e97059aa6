"""The search by which the receiver, the fiber and every rival are tuned alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Choice = dict[str, Any]


def climb(
    loss: Callable[[Choice], float], options: Mapping[str, Sequence[Any]], starts: Iterable[Choice], rounds: int
) -> tuple[Choice, float]:
    """Change one thing at a time, to its neighbors in a list and onward for as long as that helps.

    Args:
        loss: On validation screens. It is asked once for each choice.
        options: For each thing, its values in order.
        starts: The search begins at the best of these.
        rounds: The most passes over all things.

    Returns:
        The best choice, and its loss.
    """
    known: dict[tuple[Any, ...], float] = {}

    def judged(choice: Choice) -> float:
        key = tuple(choice[name] for name in options)
        if key not in known:
            known[key] = loss(choice)
        return known[key]

    best = min(starts, key=judged)
    for name, values in list(options.items()) * rounds:
        here = values.index(best[name])
        for onward in (values[here + 1 :], values[:here][::-1]):
            for value in onward:
                if not judged(best | {name: value}) < judged(best):
                    break
                best = best | {name: value}
            if best[name] != values[here]:
                break
    return best, judged(best)
