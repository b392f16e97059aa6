"""The images that a reconstruction predicts, and their files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

from photelm.common.errors import PhotelmError
from photelm.common.files import DELIMITERS, atomically, write_columns
from photelm.common.image_scale import ImageScale
from photelm.common.own_files import check_replaceable, own_file
from photelm.common.types import Array
from photelm.studies.results.folder import check_folder, result_folder
from photelm.studies.run.result import named_columns

_STACKS = (".npy", ".tif", ".tiff")


@dataclass(frozen=True, eq=False, repr=False)
class PredictedImages:
    """What `predict` returns for a reconstruction. `numpy.asarray` of it gives the images.

    Attributes:
        images: (samples, rows, columns), perhaps by 3 colors, in float32 and on the scale of the training images.
        files: The file that each sample came from, if it had one.
        notes: What you should know about them.
        path: Where they were written, if they were.
    """

    images: Array
    files: Sequence[Path]
    notes: list[str]
    path: Path | None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.images, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        what = "{:,} images of {} by {} pixels".format(*self.images.shape)
        return "\n".join(
            [*(f"Note: {note}" for note in self.notes), f"Wrote {what} to {self.path}" if self.path else what]
        )


def check_image_output(out: Path, overwrite: bool) -> None:
    """Refuse a place to which images cannot be written, or where they would replace something."""
    if _is_folder(out):
        if (out / "result.json").exists():
            raise PhotelmError(f"{out} holds a result. Give --out a folder of its own for the images.")
        check_folder(out, overwrite)
    elif out.suffix.lower() in (*_STACKS, *DELIMITERS):
        check_replaceable(out, overwrite)
    else:
        raise PhotelmError(f"cannot write images as {out.name}. Give a folder, or a .npy, .tif, .csv or .tsv file.")


def write_images(found: PredictedImages, scale: ImageScale, overwrite: bool) -> None:
    """Write the images to their path, if they have one."""
    out, images = found.path, found.images
    if out is None:
        return
    if _is_folder(out):
        with result_folder(out, overwrite, out.name) as scratch:
            for stem, image in zip(_stems(found), images, strict=True):
                if scale.dtype == "uint8" or (scale.dtype == "uint16" and image.ndim == 2):
                    Image.fromarray(image.round().astype(scale.dtype)).save(scratch / f"{stem}.png")
                else:
                    _write_tiff(scratch / f"{stem}.tif", image, scale)
        return
    with own_file(out, overwrite):
        if out.suffix.lower() in DELIMITERS:
            naming = {"file": [file.as_posix() for file in found.files]} if found.files else {}
            write_columns(out, named_columns("prediction", images.astype(float).round(5)) | naming)
            return
        with atomically(out) as scratch, scratch.open("wb") as file:
            if out.suffix.lower() == ".npy":
                np.save(file, images)
            else:
                _write_tiff(file, images, scale)


def _is_folder(out: Path) -> bool:
    return out.is_dir() or not (out.suffix or out.exists())


def _write_tiff(file: Any, values: Array, scale: ImageScale) -> None:
    tifffile.imwrite(file, values, photometric="rgb" if len(scale.shape) == 3 else "minisblack")


def _stems(found: PredictedImages) -> list[str]:
    """The names of the samples' files if those all differ, and otherwise numbers from 0."""
    stems = [file.stem for file in found.files]
    if stems and max(Counter(stem.casefold() for stem in stems).values()) == 1:
        return stems
    return [f"{number:0{len(str(len(found)))}d}" for number in range(len(found))]
