import imagecodecs
import numpy as np
import pytest
import soundfile
import tifffile
from PIL import Image, ImageOps

from photelm import PhotelmError
from photelm.data import read_frames
from photelm.data.image_files import read_image
from photelm.data.media import read_sound

RNG = np.random.default_rng(0)
GRAY, COLOR = RNG.integers(0, 256, (5, 7), np.uint8), RNG.integers(0, 256, (5, 7, 3), np.uint8)
DEEP, DEEP_COLOR = RNG.integers(0, 4096, (5, 7), np.uint16), RNG.integers(0, 65536, (5, 7, 3), np.uint16)
PALETTE = RNG.integers(0, 256, (256, 3), np.uint8)
FALLING = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def raw(content):
    return lambda path: path.write_bytes(content)


FILES = {
    "white.tif": (tiff(255 - GRAY, photometric="miniswhite"), GRAY),
    "deep white.tif": (tiff(65535 - DEEP, photometric="miniswhite", byteorder=">"), DEEP),
    "palette.tif": (tiff(GRAY, colormap=PALETTE.T * np.uint16(257)), PALETTE[GRAY]),
    "gray palette.tif": (tiff(255 - GRAY, colormap=FALLING), GRAY),
    "bilevel.tif": (tiff(GRAY < 99, photometric="miniswhite"), 255 * (GRAY >= 99)),
    "cmyk.tif": (lambda path: Image.fromarray(COLOR).convert("CMYK").save(path), COLOR),
    "planar.tif": (tiff(np.moveaxis(COLOR, 2, 0), photometric="rgb", planarconfig="separate"), COLOR),
    "opaque.tif": (lambda path: Image.fromarray(GRAY).convert("LA").save(path), GRAY),
    "deep color.tif": (tiff(DEEP_COLOR, photometric="rgb", compression="lzw"), DEEP_COLOR),
    "packed.tif": (tiff(DEEP, bitspersample=12), DEEP),
    "float64.tif": (tiff(DEEP / 7, compression="zlib"), DEEP / 7),
    "signed.tif": (tiff(DEEP.astype(np.int16) - 99), DEEP - 99.0),
    "deep color.png": (raw(imagecodecs.png_encode(DEEP_COLOR)), DEEP_COLOR),
    "deep opaque.png": (raw(imagecodecs.png_encode(np.dstack([DEEP, 0 * DEEP + 65535]))), DEEP),
    "12 bits.pgm": (raw(b"P5\n# a camera\n7 5\n4095\n" + DEEP.astype(">u2").tobytes()), DEEP),
    "16 bits.pgm": (raw(b"P5 7 5 65535\n" + DEEP.astype(">u2").tobytes()), DEEP),
    "text.pgm": (raw(b"P2 7 5 4095\n" + " ".join(map(str, DEEP.flat)).encode()), DEEP),
    "deep.ppm": (raw(b"P6 7 5 65535\n" + DEEP_COLOR.astype(">u2").tobytes()), DEEP_COLOR),
    "lossless.webp": (lambda path: Image.fromarray(COLOR).save(path, lossless=True), COLOR),
}


@pytest.mark.parametrize("name", FILES)
def test_run_and_fit_read_the_stored_counts(tmp_path, name):
    save, expected = FILES[name]
    save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), expected)
    assert np.array_equal(read_frames(tmp_path / name), expected[None])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_are_upright_as_pillow_turns_them(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(GRAY).save(tmp_path / "a.png", exif=exif)
    tifffile.imwrite(tmp_path / "a.tif", GRAY, extratags=[(274, "H", 1, orientation)])
    with Image.open(tmp_path / "a.png") as stored:
        expected = np.asarray(ImageOps.exif_transpose(stored))
    assert np.array_equal(read_image(tmp_path / "a.png"), expected)
    assert np.array_equal(read_image(tmp_path / "a.tif"), expected)
    Image.fromarray(COLOR).convert("CMYK").save(tmp_path / "b.tif", exif=exif)
    assert read_image(tmp_path / "b.tif").shape[:2] == expected.shape


def test_what_is_transparent_is_white(tmp_path):
    Image.fromarray(np.dstack([COLOR, 255 * (GRAY > 99).astype(np.uint8)])).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png"), np.where(GRAY[..., None] > 99, COLOR, 255))


def test_a_stack_is_not_one_image_and_damage_is_named(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([GRAY] * 5))
    with pytest.raises(PhotelmError, match="stack of 5"):
        read_image(tmp_path / "a.tif")
    for name in ("b.tif", "b.png", "b.pgm"):
        (tmp_path / name).write_bytes(b"P5 7 5 4095\n12")
        with pytest.raises(PhotelmError, match="damaged"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("shape", [(3000,), (2**18,), (300_000, 2)])
def test_a_flac_stream_that_does_not_state_its_length(tmp_path, shape):
    wave = RNG.integers(-99, 99, shape, np.int16)
    soundfile.write(tmp_path / "a.flac", wave, 8000)
    content = bytearray((tmp_path / "a.flac").read_bytes())
    content[22:42] = bytes(20)  # the count of samples and the checksum, which an encoder cannot know in advance
    (tmp_path / "a.flac").write_bytes(content)
    assert np.array_equal(read_sound(tmp_path / "a.flac").waveform * 2**15, wave)
