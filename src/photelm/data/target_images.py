"""The images that a reconstruction is to recover, brought to one size."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image

from photelm.common.errors import PhotelmError
from photelm.common.samples import check_finite
from photelm.common.types import Array

LONGEST_SIDE = 64
"""In pixels. Larger target images are averaged down."""


def one_size(images: Iterable[Any], size: tuple[int, ...] = ()) -> tuple[Array, list[str]]:
    """A stack of that size, or else of the first image's up to `LONGEST_SIDE`; and a note if any was resized."""
    kept: list[Array] = []
    is_resized = False
    for image in map(_image, images):
        shrink = min(1, LONGEST_SIDE / max(image.shape[:2]))
        size = size or (max(1, round(shrink * image.shape[0])), max(1, round(shrink * image.shape[1])))
        if kept and image.dtype != kept[0].dtype and {image.dtype.kind, kept[0].dtype.kind} != {"f"}:
            raise PhotelmError(f"the target images are {kept[0].dtype} and {image.dtype}. Save all with one bit depth.")
        is_resized |= image.shape[:2] != size
        kept.append(image if image.shape[:2] == size else _averaged(image, size))
    if not kept:
        raise PhotelmError("there are no images to reconstruct. Give at least a few.")
    colors = max(image.shape[2] for image in kept)
    stack = np.array([image if image.shape[2] == colors else image.repeat(colors, axis=2) for image in kept])
    check_finite(stack, "the stack of target images")
    is_gray = colors == 1 or (stack == stack[..., :1]).all()
    notes = ["The target images are averaged to {} by {} pixels.".format(*size)] if is_resized else []
    return stack[..., 0] if is_gray else stack, notes


def _image(given: Any) -> Array:
    """(rows, columns, 1 or 3)."""
    image = np.asarray(given)
    image = image[..., None] if image.ndim == 2 else image
    if image.ndim == 3 and image.shape[2] not in (1, 3, 4) and len(image) in (1, 3):
        image = np.moveaxis(image, 0, 2)
    if image.ndim != 3 or image.shape[2] not in (1, 3, 4) or image.dtype.kind not in "biuf" or not image.size:
        raise PhotelmError(
            f"a reconstruction needs images as its targets, and one has the shape {np.shape(given)}. "
            "Give images of (height, width), perhaps by 3 colors, as the data or with --target."
        )
    return image[..., :3].astype(np.uint8) if image.dtype.kind == "b" else image[..., :3]


def _averaged(image: Array, size: tuple[int, ...]) -> Array:
    planes = [Image.fromarray(plane) for plane in np.moveaxis(image, 2, 0).astype(np.float32)]
    smaller = np.stack([np.asarray(plane.resize((size[1], size[0]), Image.Resampling.BOX)) for plane in planes], axis=2)
    return (smaller if image.dtype.kind == "f" else smaller.round()).astype(image.dtype)
