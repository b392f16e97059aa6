"""Images."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import check_finite
from photelm.common.types import Array
from photelm.encoding.base import Encoding, to_unit_range


@dataclass(frozen=True, eq=False)
class ImageEncoding(Encoding):
    """One cell per pixel. All pixels share one scale, so that the picture keeps its contrast."""

    kind = "image"
    low: float
    high: float

    @classmethod
    def fit(cls, samples: Array) -> Self:
        check_finite(samples, "X")
        layout = np.arange(samples[0].size).reshape(samples.shape[1:])
        return cls(layout, float(samples.min()), float(samples.max()))

    def values(self, samples: Array) -> Array:
        images = np.asarray(samples)
        if images.shape[1:] not in (self.cells, (self.n_values,)):
            raise PhotelmError(f"the model takes images of shape {self.cells}, not {images.shape[1:]}.")
        check_finite(images, "X")
        return to_unit_range(images.reshape(len(images), -1), self.low, self.high)

    def picture(self, values: Array) -> Array:
        return values[self.layout]
