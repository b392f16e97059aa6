"""Feature scaling."""

from typing import Literal, get_args

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.types import Array

Scaling = Literal["none", "sample", "feature", "sqrt"]
"""'sample' centers each row and gives it unit length; 'feature' gives each column unit variance."""


def check_scaling(scaling: str) -> None:
    if scaling not in get_args(Scaling):
        raise PhotelmError(f"there is no scaling {scaling!r}. {suggest(str(scaling), get_args(Scaling))}")


def scale_rows(features: Array, scaling: Scaling) -> Array:
    """The part of a scaling that needs nothing but the row. Single precision stays; all else becomes double."""
    if features.dtype != np.float32:
        features = features.astype(np.float64, copy=False)
    if scaling == "sqrt":
        return np.sqrt(features) if features.min() >= 0 else np.copysign(np.sqrt(np.abs(features)), features)
    if scaling == "sample":
        centered = features - features.mean(axis=1, keepdims=True)
        length = np.linalg.norm(centered, axis=1, keepdims=True)
        return np.asarray(centered / np.where(length > 0, length, 1))
    return features
