"""Which encoding suits which samples."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, Sound, is_listed, is_table
from photelm.common.types import Color, Shape
from photelm.encoding.arrays import ArrayEncoding
from photelm.encoding.audio import AudioEncoding
from photelm.encoding.base import Encoding
from photelm.encoding.fields import FieldEncoding
from photelm.encoding.images import ImageEncoding, looks_like_images
from photelm.encoding.tables import TableEncoding

ENCODINGS: dict[str, type[Encoding]] = {
    encoding.kind: encoding for encoding in (ArrayEncoding, AudioEncoding, FieldEncoding, ImageEncoding, TableEncoding)
}


def fit_encoding(samples: Samples, seed: int, cells: int | Shape | None = None, color: Color = "mosaic") -> Encoding:
    """The encoding that suits the samples, fitted to them.

    Args:
        cells: About how many cells per side, or (rows, columns); by default as the data suggests.
    """
    grid = cells if cells is None or isinstance(cells, tuple) else (cells, cells)
    if grid is not None and not 1 <= min(grid) <= 1024:
        raise PhotelmError(f"the number of cells per side must be from 1 to 1,024, not {cells}.")
    if not (len(samples) if is_listed(samples) else samples.size):
        raise PhotelmError("there are no samples, or they hold no values. Give one sample per row.")
    if is_table(samples):
        return TableEncoding.fit(samples, np.random.default_rng(seed), grid)
    if is_listed(samples) and isinstance(next(iter(samples)), Sound):
        return AudioEncoding.fit(samples, grid)
    if not is_listed(samples) and samples.dtype.kind == "c":
        return FieldEncoding.fit(samples)
    if is_listed(samples) or looks_like_images(samples.shape):
        return ImageEncoding.fit(samples, grid, color)
    return ArrayEncoding.fit(samples, np.random.default_rng(seed), grid)
