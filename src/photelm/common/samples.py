"""Collections of samples, whatever their kind."""

from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

Samples = Any
"""An array with one sample along its first axis."""


def take(samples: Samples, rows: Array | slice) -> Samples:
    return samples[rows]


def check_finite(values: Array, what: str) -> None:
    """Refuse an array that is not all finite, real numbers, and say where."""
    if values.dtype.kind not in "biuf":
        raise PhotelmError(f"{what} holds {values.dtype.name} values. Give real numbers.")
    if values.dtype.kind == "f" and values.size and not np.isfinite([values.min(), values.max()]).all():
        bad = np.flatnonzero(~np.isfinite(values.reshape(len(values), -1)).all(axis=1))
        raise PhotelmError(
            f"{what} holds NaN or infinity in {len(bad):,} of its samples, first at index {bad[0]}. "
            "Remove those samples, or fill in their values."
        )
