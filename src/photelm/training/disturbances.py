"""Training patterns that differ a little at every showing. A mask with many pixels would learn fixed ones by heart."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from photelm.common.samples import spread_rows
from photelm.common.types import Array
from photelm.encoding.images import ImageEncoding
from photelm.evaluation import Inputs

# Both were chosen on validation samples of MNIST and Fashion-MNIST.
_JITTER = 0.25  # of the spread of a cell between patterns
_SHIFT = 0.8  # cells
_NOISE_STARTS = 2**20
_SMALLEST_SHIFTED = 16  # cells per side; in a smaller image, one cell is too much

Show = Callable[[Array, np.random.Generator | None], Array]
"""Takes row numbers, and gives their patterns (rows, *cells). Given random numbers too, it disturbs them."""


def showing(inputs: Inputs, disturbs: bool = True) -> Show:
    """Every cell gets some noise, and images are moved by a part of a cell. Complex fields stay as they are."""
    encoding = inputs.encoding
    some = encoding.patterns(inputs.values(inputs.train[spread_rows(len(inputs.train), 256)]))
    jitter = _JITTER * float(np.sqrt(some.var(axis=0).mean()))
    is_picture = isinstance(encoding, ImageEncoding) and not (encoding.color and encoding.shown_as == "mosaic")
    shifts = is_picture and min(encoding.cells) >= _SMALLEST_SHIFTED

    def show(rows: Array, rng: np.random.Generator | None) -> Array:
        patterns = encoding.patterns(inputs.values(rows))
        if rng is None or not disturbs or np.iscomplexobj(patterns):
            return patterns
        for axis in (1, 2) if shifts else ():
            shift = rng.uniform(-_SHIFT, _SHIFT, (len(rows), *[1] * (patterns.ndim - 1))).astype(np.float32)
            moved = patterns * (1 - np.abs(shift))
            for way in (1, -1):
                neighbors = np.roll(patterns, way, axis)
                neighbors *= (way * shift).clip(0)
                moved += neighbors
            patterns = moved
        start = rng.integers(_NOISE_STARTS)
        noisy = jitter * _noise(patterns.size)[start : start + patterns.size].reshape(patterns.shape)
        noisy += patterns
        return np.asarray(noisy.clip(0, 1, out=noisy))

    return show


@lru_cache(maxsize=2)
def _noise(count: int) -> Array:
    """Normal values, of which each showing takes a stretch of `count`. Drawing them anew would take too long."""
    return np.random.default_rng(0).standard_normal(_NOISE_STARTS + count, np.float32)
