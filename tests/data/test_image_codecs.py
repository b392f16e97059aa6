"""The core install has no imagecodecs. Here it writes the files, and a process that lacks it reads them."""

import itertools
import subprocess
import sys

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from photelm.data.image_files import read_image

READER = """
import sys
from pathlib import Path
sys.modules["imagecodecs"] = None
import numpy as np
from photelm import PhotelmError
from photelm.data.image_files import count_images, read_images

found = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        found[path.name] = read_images(path, range(count_images(path)))
    except PhotelmError as error:
        found[path.name] = str(error)
np.savez(Path(sys.argv[1], "found.npz"), **found)
"""


def write_ordinary_files(folder):
    """Yields the name of each file, and its images."""
    rng = np.random.default_rng(0)
    dtypes = ("uint8", "uint16", "int16", "uint32", "float32", "float64")
    layouts = ({}, {"rowsperstrip": 8}, {"tile": (16, 32)})
    cases = itertools.product(dtypes, layouts, "<>", (None, "contig", "separate"), (False, True))
    for number, (dtype, layout, order, planes, predictor) in enumerate(cases):
        top = 1e3 if dtype.startswith("float") else np.iinfo(dtype).max
        images = rng.uniform(0, top, (2, 21, 37, 3) if planes else (2, 21, 37)).astype(dtype)
        tifffile.imwrite(
            folder / f"{number}.tif",
            np.moveaxis(images, 3, 1) if planes == "separate" else images,
            photometric="rgb" if planes else "minisblack",
            planarconfig=planes,
            compression="lzw",
            predictor=predictor and not dtype.startswith("float"),
            byteorder=order,
            **layout,
        )
        yield f"{number}.tif", images
    gray = rng.integers(0, 256, (21, 37), np.uint8)
    for compression in ("tiff_lzw", "packbits", "tiff_adobe_deflate", "group4"):
        Image.fromarray(gray > 99).save(folder / f"{compression}.tif", compression=compression)
        yield f"{compression}.tif", np.uint8(255) * (gray > 99)[None]
    Image.fromarray(gray).save(folder / "jpeg.tif", compression="jpeg")
    yield "jpeg.tif", tifffile.imread(folder / "jpeg.tif")[None]
    for channels in (2, 3, 4):
        image = rng.integers(0, 2**16, (21, 37, channels), np.uint16)
        if channels != 3:
            image[..., -1] = 2**16 - 1
        (folder / f"{channels}.png").write_bytes(imagecodecs.png_encode(image))
        yield f"{channels}.png", image[None, ..., 0] if channels == 2 else image[None, ..., :3]


def test_ordinary_images_need_no_extra_and_the_others_name_it(tmp_path):
    expected = dict(write_ordinary_files(tmp_path))
    counts = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    tifffile.imwrite(tmp_path / "rare.tif", counts, compression="jpeg2000")
    tifffile.imwrite(tmp_path / "packed.tif", counts, bitspersample=12)
    tifffile.imwrite(tmp_path / "floats.tif", counts / 7, compression="zlib", predictor=True)
    tifffile.imwrite(tmp_path / "cut.tif", counts, compression="lzw")
    (tmp_path / "cut.tif").write_bytes((tmp_path / "cut.tif").read_bytes()[:-500])
    subprocess.run([sys.executable, "-c", READER, tmp_path], check=True)
    with np.load(tmp_path / "found.npz") as found:
        for name, images in expected.items():
            np.testing.assert_array_equal(found[name], images, err_msg=name, strict=True)
        for name in ("rare.tif", "packed.tif", "floats.tif"):
            assert ".[codecs]" in str(found[name])
        assert "damaged" in str(found["cut.tif"])
    assert np.array_equal(read_image(tmp_path / "packed.tif"), counts)
