"""Exact counts from two kinds of file that Pillow can decompress but would round: LZW TIFF, and 16-bit color PNG.

This spares the core install the imagecodecs library, which is the extra `codecs`.
"""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.types import Array

_LZW = 5  # the number of that compression in TIFF
_NO_PREDICTOR, _DIFFERENCES = 1, 2


def is_plain_lzw(page: Any) -> bool:
    """Whether `read_lzw_page` can read a page: it is flat, has whole bytes per value, and leaves out no strip."""
    if page.compression != _LZW or page.predictor not in (_NO_PREDICTOR, _DIFFERENCES):
        return False
    is_ordinary = page.imagedepth == 1 and page.fillorder == 1 and all(page.databytecounts)
    return bool(is_ordinary and page.bitspersample in (8, 16, 32, 64))


def read_lzw_page(page: Any) -> Array:
    """The stored values of an LZW page, in the shape that tifffile gives it.

    Args:
        page: A page of tifffile, for which `is_plain_lzw` holds.
    """
    n_planes, _, rows, columns, colors = page.shaped
    dtype = page.dtype.newbyteorder(page.parent.byteorder)
    # A strip is a tile as wide as the image, except that the last one is not padded.
    height, width = (page.tilelength, page.tilewidth) if page.is_tiled else (rows, columns)
    down, across = -(-rows // height), -(-columns // width)
    stored = page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts, sort=False)
    pieces = [content for content, _ in stored]
    per_plane = len(pieces) // n_planes
    shape = (down * across * height, width * colors * dtype.itemsize)
    planes = [
        _decompressed(pieces[start : start + per_plane], shape, page.tilelength or page.rowsperstrip)
        for start in range(0, len(pieces), per_plane)
    ]
    tiles = np.array(planes).view(dtype).astype(page.dtype).reshape(n_planes, down, across, height, width, colors)
    if page.predictor == _DIFFERENCES:  # each value was stored as its step from the one to its left
        steps = tiles.view(f"u{dtype.itemsize}")
        np.cumsum(steps, axis=4, out=steps, dtype=steps.dtype)
    whole = tiles.swapaxes(2, 3).reshape(n_planes, down * height, across * width, colors)
    return np.asarray(whole[:, :rows, :columns].reshape(page.shape))


def _decompressed(strips: list[bytes], shape: tuple[int, int], rows_per_strip: int) -> Array:
    """The bytes in LZW strips. They are wrapped as an 8-bit gray image, which Pillow hands back unchanged."""
    import tifffile
    from PIL import Image

    file = BytesIO()
    # tifffile copies ready strips as they are, but only under the name of a compression that it has.
    tifffile.imwrite(file, iter(strips), shape=shape, dtype="uint8", compression="zlib", rowsperstrip=rows_per_strip)
    file.seek(0)
    with tifffile.TiffFile(file) as wrapped:
        wrapped.pages.first.tags["Compression"].overwrite(_LZW)
    with Image.open(file) as image:
        return np.asarray(image)


def read_deep_png(path: Path, layout: str) -> Array:
    """(rows, columns, channels) the counts of a 16-bit PNG file with color or opacity.

    Args:
        layout: Pillow's name for its pixels: "RGB;16B", "RGBA;16B" or "LA;16B".
    """
    from PIL import Image

    def unpacked(as_layout: str) -> Array:
        with Image.open(path) as image:
            image.tile = [image.tile[0]._replace(args=as_layout)]
            return np.asarray(image).astype(np.uint16)

    if layout == "LA;16B":  # its four bytes pass for one 8-bit color with opacity
        pairs = unpacked("RGBA")
        return np.asarray(pairs[..., ::2] << 8 | pairs[..., 1::2])
    # Pillow keeps each value's high byte. Told the opposite byte order, it keeps the low one.
    counts: Array = unpacked(layout) << 8 | unpacked(layout.replace("16B", "16L"))
    with Image.open(path) as image:
        if "transparency" in image.info:  # one color stands for transparent, which is shown as white
            counts[(counts == image.info["transparency"]).all(axis=2)] = 2**16 - 1
    return counts
