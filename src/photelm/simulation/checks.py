"""The compiler takes an element at its word. For a user's own element, that word is checked."""

from collections.abc import Callable

import numpy as np

from photelm.common.errors import PhotelmError, blamed_on
from photelm.common.types import Array
from photelm.simulation.reference import Reference

_ROUNDING = 1e-4  # relative errors of the field
_DISAGREEMENT = 0.02  # of the power; the compiler's own tolerance is twenty times less


def _has_own_elements(reference: Reference) -> bool:
    """Whether any element is of a class that does not come with photelm."""
    return any(type(element).__module__.partition(".")[0] != "photelm" for element in reference.elements)


def check_linear_steps(reference: Reference) -> None:
    """Refuse a step that is declared linear, if a mixture of the rig's own fields does not give the same mixture."""
    if not _has_own_elements(reference):
        return
    steps, before = reference.path.steps, 0
    fields = list(reference.fields(_probes(reference)))
    for name, path in reference.path_after.items():
        for number in range(before, len(path.steps)):
            if not steps[number].is_linear:
                continue
            # The weights add up to 1, which allows for a constant field.
            weights = np.array([0.7, 0.4j, 0.3 - 0.4j])
            mixed = steps[number].apply(np.tensordot(weights, fields[number], 1)[None], None)
            expected = np.tensordot(weights, fields[number + 1], 1)[None]
            if np.iscomplexobj(fields[number + 1]) and _differs(mixed, expected, _ROUNDING):
                with blamed_on(name):
                    raise PhotelmError(
                        f"its step {type(steps[number]).__name__} is declared linear, but depends on the light. "
                        "Make it a subclass of Nonlinear, or use `path.nonlinear`."
                    )
        before = len(path.steps)


def check_compiled(reference: Reference, compiled: Callable[[Array], Array]) -> None:
    """Refuse compiled optics, from patterns to frames, that disagrees with the plain propagation."""
    patterns = _probes(reference)
    if _has_own_elements(reference) and _differs(compiled(patterns), reference.power(patterns), _DISAGREEMENT):
        raise PhotelmError(
            "the compiled optics disagrees with plain propagation, so an element of your own is not what it declares. "
            "A Linear step must give the same result at every call, treat each field of a batch by itself, add no "
            "light of its own, and state its true `shape`."
        )


def _probes(reference: Reference) -> Array:
    """(3, *cells) a blank pattern, which makes the brightest focus, and two random ones."""
    patterns = np.random.default_rng(0).random((3, *reference.cells), np.float32)
    patterns[0] = 0
    return np.exp(2j * np.pi * patterns) if reference.panel.takes_fields else patterns


def _differs(found: Array, expected: Array, tolerance: float) -> bool:
    return not np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)  # NaN differs too
