"""The images that a reconstruction gives."""

from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array


@dataclass(frozen=True)
class ImageScale:
    """The size and the values of the images that a readout was trained to give.

    Attributes:
        shape: (rows, columns), perhaps by 3 colors.
        dtype: NumPy's name for the type in which the training images were stored.
    """

    shape: tuple[int, ...]
    low: float
    high: float
    dtype: str

    def images(self, outputs: Array) -> Array:
        """(images, *shape) in float32, clipped to the training range.

        Args:
            outputs: (images, pixels) from the readout.
        """
        return np.asarray(outputs.astype(np.float32).clip(self.low, self.high).reshape(-1, *self.shape))
