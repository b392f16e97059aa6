"""The stored counts of image files. Both `run` and `fit` read images through this module."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError, missing_extra
from photelm.common.stored_arrays import readable
from photelm.common.types import Array
from photelm.data.image_codecs import is_plain_lzw, read_deep_png, read_lzw_page

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", *TIFF_SUFFIXES, ".gif", ".webp", ".pgm", ".ppm")
_ORIENTATION = 274  # the number of that tag in TIFF and Exif
_AS_STORED = ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE", "CFA", "LINEAR_RAW")


def read_image(path: Path) -> Array:
    """(rows, columns), perhaps by 3 colors: the stored counts, upright, and over white where transparent."""
    if path.suffix.lower() in TIFF_SUFFIXES and (count := count_images(path)) > 1:
        raise PhotelmError(f"{path} is a stack of {count} images, where one is needed. Save each in its own file.")
    return read_images(path, [0])[0]


def count_images(path: Path) -> int:
    """How many images a file holds, not counting previews. Only a TIFF file counts as a stack."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return 1
    with readable(path), _open_tiff(path) as tiff:
        return _imagej_count(tiff) or len(_pages(tiff)) * _planes(tiff.pages.first)


def read_images(path: Path, numbers: Sequence[int]) -> list[Array]:
    """Some images of a file, each as `read_image` gives it.

    Args:
        numbers: Which of its images to read, counted from 0.
    """
    with readable(path):
        if path.suffix.lower() not in TIFF_SUFFIXES:
            return [_plain_image(path)] * len(numbers)
        with _open_tiff(path) as tiff:
            return _tiff_images(tiff, path, numbers)


def linked_images(path: Path) -> list[tuple[Path, int]]:
    """The file and number of each image of an OME-TIFF series, in its order. For any other file, the list is empty.

    Args:
        path: An image file, which may refer to others beside it.
    """
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return []
    import tifffile

    with readable(path), tifffile.TiffFile(path, is_mmstack=False) as tiff:
        pages = [page for series in tiff.series if series.kind == "ome" for page in series] if tiff.is_ome else []
        if any(page is None for page in pages):
            raise PhotelmError(f"{path} refers to OME files that are missing. Put them beside it, under their names.")
        return [(path.with_name(page.parent.filename), page.index) for page in pages if page is not None]


def _open_tiff(path: Path) -> Any:
    import tifffile

    return tifffile.TiffFile(path, is_ome=False, is_mmstack=False)  # this file alone


def _imagej_count(tiff: Any) -> int:
    """The images of a large stack that, as ImageJ does, lists only its first page. For any other file, 0."""
    if len(tiff.pages) > 1 or not (tiff.is_imagej or tiff.is_shaped or tiff.is_stk):
        return 0
    count = int(tiff.series[0].size // tiff.pages.first.size)
    return count if count > 1 else 0


def _pages(tiff: Any) -> Sequence[int]:
    """The numbers of the pages that are no previews. Writers put previews first, last or after each image."""
    count = len(tiff.pages)
    if count == 1 or not any(tiff.pages[number].is_reduced for number in (0, 1, count - 1)):
        return range(count)
    return [number for number in range(count) if not tiff.pages[number].is_reduced] or range(count)


def _planes(page: Any) -> int:
    """A gray page with several values per pixel holds as many frames, unless the second is opacity."""
    return 1 if page.photometric > 1 or any(page.extrasamples) else int(page.samplesperpixel)


def _tiff_images(tiff: Any, path: Path, numbers: Sequence[int]) -> list[Array]:
    import tifffile

    first = tiff.pages.first
    if _imagej_count(tiff):
        stack = tifffile.memmap(path, mode="r").reshape(-1, *first.shape)
        return [_shown(np.array(stack[number]), first, 0) for number in numbers]
    images, pages = [], _pages(tiff)
    for number in numbers:
        index, plane = divmod(number, _planes(first))
        page = tiff.pages[pages[index]]
        if page.photometric.name in _AS_STORED:
            images.append(_tiff_image(page, plane, path))
        else:  # CMYK, YCbCr and Lab hold no counts
            images.append(_plain_image(path, pages[index]))
    return images


def _tiff_image(page: Any, plane: int, path: Path) -> Array:
    """One image of a page. Where tifffile would need imagecodecs, Pillow decodes all that it can decode exactly."""
    try:
        return _shown(page.asarray(), page, plane)
    except (ValueError, NotImplementedError, ImportError) as cause:
        if "imagecodecs" not in str(cause) and not isinstance(cause, ImportError):
            raise
    if is_plain_lzw(page):
        return _shown(read_lzw_page(page), page, plane)
    if page.bitspersample == 1 and page.photometric < 2:  # black and white, as scanners write it
        return _plain_image(path, page.index)[..., 0]
    if page.bitspersample == 8 and page.compression.name == "JPEG":
        return _plain_image(path, page.index)
    raise missing_extra(f"the way in which {path} is packed or compressed", "codecs")


def _shown(values: Array, page: Any, plane: int) -> Array:
    """The values of a TIFF page, such that more is brighter."""
    image = values.astype(values.dtype.newbyteorder("="), copy=False)
    if "S" in page.axes:
        image = np.moveaxis(image, page.axes.index("S"), -1)
    if _planes(page) > 1:
        image = image[..., plane]
    kind, top = page.photometric.name, 2**page.bitspersample - 1
    if kind == "PALETTE" and not page.parent.is_imagej:  # ImageJ's palette is false color over the counts
        colors = page.colormap.T
        if page.bitspersample <= 8:
            colors = (colors >> 8 if colors.max() > 255 else colors).astype(np.uint8)
        is_gray = (colors == colors[:, :1]).all()
        image = (colors[:, 0] if is_gray else colors)[image.astype(np.intp)]
    elif top < 255:
        image, top = image.astype(np.uint8) * np.uint8(255 // top), 255
    if kind == "MINISWHITE":
        if image.dtype.kind != "u":
            raise PhotelmError(f"{page.parent.filename} is min-is-white {image.dtype}. Save it as min-is-black.")
        gray = image if image.ndim == 2 else image[..., 0]
        np.subtract(top, gray, out=gray)
    image = _over_white(image) if any(page.extrasamples) else image
    return _upright(image[..., :3] if image.ndim == 3 else image, page.tags.valueof(_ORIENTATION, 1))


def _plain_image(path: Path, page: int = 0) -> Array:
    from PIL import Image

    with path.open("rb") as file, Image.open(file) as stored:  # given a path, Pillow garbles some turned TIFFs
        stored.seek(page)
        decoder, _, offset, arguments = stored.tile[0] if stored.tile else ("", None, 0, None)
        if stored.format == "PPM" and decoder != "raw" and stored.mode != "1":
            assert isinstance(arguments, tuple)
            return _portable_map(path, stored, offset, int(arguments[-1]), is_text=decoder == "ppm_plain")
        if stored.format == "PNG" and ";16" in str(arguments) and stored.mode.startswith(("RGB", "LA")):
            image = read_deep_png(path, str(arguments))
        elif stored.mode[0] in "IF" or (stored.mode == "L" and not stored.has_transparency_data):
            image = np.asarray(stored)
            image = image.astype(np.uint16) if stored.format == "PPM" and stored.mode == "I" else image
        else:
            image = np.asarray(stored.convert("RGBA" if stored.has_transparency_data else "RGB"))
        orientation = 1 if stored.format == "TIFF" else stored.getexif().get(_ORIENTATION, 1)  # Pillow turns a TIFF
        return _upright(_over_white(image), orientation)


def _portable_map(path: Path, header: Any, offset: int, top: int, is_text: bool) -> Array:
    """The counts of a PGM or PPM file, which Pillow would stretch from 0...`top` to the full range."""
    dtype = np.dtype(np.uint8 if top < 256 else np.uint16)
    shape = (header.height, header.width, 3) if header.mode == "RGB" else (header.height, header.width)
    body = path.read_bytes()[offset:]
    values = np.array(body.split()) if is_text else np.frombuffer(body, dtype.newbyteorder(">"), np.prod(shape))
    return values.astype(dtype).reshape(shape)


def _over_white(image: Array) -> Array:
    """Without its channel of opacity, if it has one. Some cameras fill that channel with zeros."""
    if image.ndim == 2 or image.shape[2] == 3:
        return image
    colors, opacity = image[..., :-1], image[..., -1:]
    if opacity.any():
        white = np.iinfo(image.dtype).max if image.dtype.kind in "iu" else 1
        mixed = white + (colors.astype(float) - white) * (opacity / white)
        colors = (mixed.round() if image.dtype.kind in "iu" else mixed).astype(image.dtype)
    return colors[..., 0] if colors.shape[2] == 1 else colors


def _upright(image: Array, orientation: int) -> Array:
    turned = image.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else image
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return turned[::down, ::across]
