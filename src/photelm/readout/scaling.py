"""Feature scaling."""

from typing import Literal, get_args

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import as_type
from photelm.common.errors import PhotelmError, suggest
from photelm.common.resources import for_each_batch
from photelm.common.types import Array

Scaling = Literal["none", "sample", "feature", "sqrt"]
"""'sample' centers each row and gives it unit length; 'feature' gives each column unit variance."""
_ROOT_STEP: float = 255**-0.5  # so that the root of the highest count is 255 steps


def check_scaling(scaling: str) -> None:
    """Refuse a name that is no `Scaling`."""
    if scaling not in get_args(Scaling):
        raise PhotelmError(f"there is no scaling {scaling!r}. {suggest(str(scaling), get_args(Scaling))}")


def scale_rows(features: Array, scaling: Scaling, in_steps: bool = False) -> Array:
    """The part of a scaling that needs nothing but the row. Single precision stays; all else becomes double.

    Args:
        features: (samples, features) on any device. They are not changed.
        scaling: "sqrt" keeps the sign of a negative count. "feature" needs all rows, and does nothing here.
        in_steps: Whether square roots are rounded as by `scaled_bytes`.
    """
    xp = array_namespace(features)
    if scaling == "sqrt" and in_steps:
        steps: Array = xp.round(scale_rows(255 * as_type(features, "float64"), scaling))
        return steps * _ROOT_STEP
    scaled = features if features.dtype == xp.float32 else as_type(features, "float64")
    if scaling == "sqrt":
        scaled = xp.sqrt(scaled) if scaled.min() >= 0 else xp.copysign(xp.sqrt(xp.abs(scaled)), scaled)
    elif scaling == "sample":
        scaled = scaled - xp.mean(scaled, axis=1, keepdims=True)
        length = xp.linalg.vector_norm(scaled, axis=1, keepdims=True)
        scaled /= xp.where(length > 0, length, 1.0)
    return scaled


def byte_step(scaling: Scaling) -> float | None:
    """What one step of a byte stands for when 8-bit counts are scaled; None if they do not fit bytes any more.

    Args:
        scaling: Square roots are rounded to 256 even steps.
    """
    return {"none": 1.0, "feature": 1.0, "sqrt": _ROOT_STEP}.get(scaling)


def scaled_bytes(counts: Array, scaling: Scaling) -> Array:
    """(samples, features) as `scale_rows`, but in uint8 and in units of `byte_step`.

    Args:
        counts: (samples, features) whole numbers from 0 to 255, in NumPy.
        scaling: One that has a `byte_step`.
    """
    if counts.dtype == np.uint8 and scaling != "sqrt":
        return counts.copy()
    steps = np.empty(counts.shape, np.uint8)

    def convert(rows: slice) -> None:
        values = counts[rows]
        if scaling == "sqrt":
            values = values * np.float32(255)
            np.sqrt(values, out=values)
            values += 0.5
        steps[rows] = values

    for_each_batch(convert, len(counts), max(1, 2**17 // counts.shape[1]))
    return steps
