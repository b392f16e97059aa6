"""Counts that fell below zero in an unsigned type, where 100 - 103 gives 65533.

Saturated pixels are as high. But they hold one value each, pile up at the very top, and have bright neighbors.
Pixels that wrapped around are the noise of the dark background.
"""

from collections.abc import Iterable

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

_MOST_PIXELS = 2**15  # about as many are looked at in each image


def check_no_underflow(images: Iterable[Array]) -> None:
    """Refuse images whose darkest pixels wrapped around to the top of 16 or 32 bits.

    Args:
        images: Some images or rows of features from all over a set, as they were stored.
    """
    parts = [image[:: 1 + image.size // _MOST_PIXELS].copy() for image in map(np.atleast_2d, images)]
    counts = np.array([part for part in parts if part.shape == parts[0].shape])
    greatest = float(counts.max(initial=0))
    for bits in (16, 32):
        if 15 / 16 * 2**bits <= greatest < 2**bits and _has_wrapped(counts.astype(np.int64), 2**bits):
            raise PhotelmError(
                f"dark pixels of the images read nearly {2**bits - 1}: they fell below zero and wrapped around, as "
                f"when a dark frame is subtracted in uint{bits}. Subtract it in floating point, or recover the "
                f"counts with frames.astype('uint{bits}').astype('int{bits}')."
            )


def _has_wrapped(counts: Array, end: int) -> bool:
    """`counts` are (images, rows, columns, ...), and `end` is the count that wraps to zero."""
    is_high = counts >= end - end // 16
    depths = np.where(is_high, end - counts, 0)  # how far below zero they would be
    if not (is_high & (depths < depths.max(axis=0))).any():  # each pixel has one high value
        return False
    shallow, deep = np.quantile(depths[is_high], [0.1, 0.9])
    reaches_zero = shallow <= deep / 2
    first, second, third = np.append(np.unique(depths[is_high], return_counts=True)[1], 0)[:3].astype(float)
    piles_up = first * third > 2 * second**2  # the tail of noise falls ever faster, not slower
    is_edge = is_high[:, :, 1:] != is_high[:, :, :-1]
    neighbors = np.minimum(counts[:, :, 1:], counts[:, :, :-1])[is_edge]
    lies_in_the_dark = (neighbors < end // 16).sum() > 0.75 * len(neighbors)
    return bool(reaches_zero and lies_in_the_dark and not piles_up)
