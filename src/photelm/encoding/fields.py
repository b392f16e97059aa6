"""Complex optical fields."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, spread_rows, take
from photelm.common.types import Array, Shape
from photelm.encoding.base import Encoding


@dataclass(frozen=True, eq=False)
class FieldEncoding(Encoding):
    """One cell per sample of the field. Its values are complex.

    Attributes:
        peak: The amplitude that becomes 1.
    """

    kind = "field"
    peak: float

    @classmethod
    def of(cls, shape: Shape, peak: float) -> Self:
        """The encoding for fields of a known size.

        Args:
            peak: The amplitude that becomes 1.
        """
        return cls(np.arange(shape[0] * shape[1]).reshape(shape), peak)

    @classmethod
    def fit(cls, samples: Array) -> Self:
        """The encoding whose peak is the greatest amplitude in training.

        Args:
            samples: (samples, rows, columns) complex fields.
        """
        some = take(samples, spread_rows(len(samples), 500))
        if some.ndim != 3:
            raise PhotelmError(f"complex samples are fields, of shape (samples, y, x), not {samples.shape}.")
        return cls.of(some.shape[1:], float(np.abs(some).max()) or 1.0)

    def _encode(self, samples: Samples) -> Array:
        fields = np.asarray(samples)
        if fields.shape[1:] != self.cells or fields.dtype.kind != "c" or not np.isfinite(fields.sum()):
            raise PhotelmError(
                f"the model takes finite complex fields of shape {self.cells}, not {fields.dtype} {fields.shape[1:]}."
            )
        values = fields.reshape(len(fields), -1).astype(np.complex64, copy=False)
        return np.asarray(values * (1 / np.maximum(np.abs(values), np.float32(self.peak))))

    def patterns(self, values: Array) -> Array:
        return values.reshape(-1, *self.cells)

    def picture(self, values: Array) -> Array:
        return np.asarray(np.abs(values).reshape(self.cells))
