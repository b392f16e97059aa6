"""The compiler takes an element at its word. For a user's own element, that word is checked."""

from collections.abc import Callable
from typing import Any

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.errors import PhotelmError, blamed_on
from photelm.common.types import Array
from photelm.optics.engine.steps import Step
from photelm.simulation.reference import Reference

_ROUNDING = 1e-4  # relative errors of the field
_DISAGREEMENT = 0.02  # of the power; the compiler's own tolerance is twenty times less


def _has_own_elements(reference: Reference) -> bool:
    """Whether any element is of a class that does not come with photelm."""
    return any(type(element).__module__.partition(".")[0] != "photelm" for element in reference.elements)


def check_steps(reference: Reference, device: Device = NUMPY) -> None:
    """Refuse a step that is falsely declared linear, or that cannot work on the device. The error names its element."""
    if not _has_own_elements(reference):
        return
    patterns, steps, before = reference.probes(), reference.path.steps, 0
    fields = list(reference.fields(patterns))
    for name, path in reference.path_after.items():
        for number in range(before, len(path.steps)):
            with blamed_on(name):
                if steps[number].is_linear and np.iscomplexobj(fields[number + 1]):
                    _check_linear(steps[number].without_constant(), fields[number])
                if not device.is_numpy:
                    _check_on(device, steps[number], fields[number], patterns)
        before = len(path.steps)


def _check_linear(step: Step, fields: Array) -> None:
    """A mixture of the rig's own three fields must give the same mixture of their results."""
    weights = np.array([0.7, 0.4j, -0.2])
    mixed = step.apply(np.tensordot(weights, fields, 1)[None], None)
    if _differs(mixed[0], np.tensordot(weights, step.apply(fields.copy(), None), 1), _ROUNDING):
        raise PhotelmError(
            f"its step {type(step).__name__} is declared linear, but a sum of fields does not give the sum of their "
            "results. Make it a subclass of Nonlinear, or use `path.nonlinear`."
        )


def _check_on(device: Device, step: Step, fields: Array, patterns: Array) -> None:
    tensor: Any = device.put(fields.astype(np.complex64))
    try:
        step.on(device).apply(1 * tensor.requires_grad_(), device.put(patterns))
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise PhotelmError(
            f"in training and on a GPU its step gets PyTorch's tensors, on which it fails: {error} Use operators, "
            "`abs` and `phasor`, or take functions from `array_api_compat.array_namespace(fields)`."
        ) from error


def check_compiled(reference: Reference, compiled: Callable[[Array], Array], read: Callable[[Array], Array]) -> None:
    """Refuse compiled optics that disagrees with what `read` makes of the plain propagation's frames."""
    patterns = reference.probes()
    if _has_own_elements(reference) and _differs(compiled(patterns), read(reference.power(patterns)), _DISAGREEMENT):
        raise PhotelmError(
            "the compiled optics disagrees with plain propagation, so an element of your own is not what it declares. "
            "A Linear step must give the same result at every call, treat each field of a batch by itself, and "
            "state its true `shape`."
        )


def _differs(found: Array, expected: Array, tolerance: float) -> bool:
    return not np.linalg.norm(found - expected) <= tolerance * np.linalg.norm(expected)  # NaN differs too
