"""Feature scaling."""

from typing import Literal, get_args

from array_api_compat import array_namespace

from photelm.common.devices import as_type
from photelm.common.errors import PhotelmError, suggest
from photelm.common.types import Array

Scaling = Literal["none", "sample", "feature", "sqrt"]
"""'sample' centers each row and gives it unit length; 'feature' gives each column unit variance."""


def check_scaling(scaling: str) -> None:
    """Refuse a name that is no `Scaling`.

    Args:
        scaling: What the user asked for.
    """
    if scaling not in get_args(Scaling):
        raise PhotelmError(f"there is no scaling {scaling!r}. {suggest(str(scaling), get_args(Scaling))}")


def scale_rows(features: Array, scaling: Scaling) -> Array:
    """The part of a scaling that needs nothing but the row. Single precision stays; all else becomes double.

    Args:
        features: (samples, features) on any device. They are not changed.
        scaling: "sqrt" keeps the sign of a negative count. "feature" needs all rows, and does nothing here.
    """
    xp = array_namespace(features)
    scaled = features if features.dtype == xp.float32 else as_type(features, "float64")
    if scaling == "sqrt":
        scaled = xp.sqrt(scaled) if scaled.min() >= 0 else xp.copysign(xp.sqrt(xp.abs(scaled)), scaled)
    elif scaling == "sample":
        scaled = scaled - xp.mean(scaled, axis=1, keepdims=True)
        length = xp.linalg.vector_norm(scaled, axis=1, keepdims=True)
        scaled /= xp.where(length > 0, length, 1.0)
    return scaled
