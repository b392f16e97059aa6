from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from photelm import PhotelmError
from photelm.data import read_frames
from photelm.data.frame_labels import load_frames
from photelm.data.frames import saturation_level
from photelm.model.frame_map import FrameMap

from support import csv_rows, data_path, result_in

FRAMES = np.random.default_rng(0).choice([0, 447, 4095], (11, 6, 6)).astype(np.uint16)


def folder_of(path, frames=FRAMES, suffix="png"):
    path.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(path / f"f{number}.{suffix}")
    return path


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["run/counts"] = FRAMES


SAVERS = {
    "png": folder_of,
    "tiffs": lambda path: folder_of(path, suffix="TIF"),
    "lzw.tif": lambda path: tifffile.imwrite(path, FRAMES, compression="lzw"),
    "imagej.tif": lambda path: tifffile.imwrite(path, FRAMES, imagej=True, truncate=True, byteorder=">"),
    "a.npy": lambda path: np.save(path, FRAMES[..., None]),
    "a.npz": lambda path: np.savez_compressed(path, frames=FRAMES, y=np.arange(11)),
    "last.mat": lambda path: savemat(path, {"stack": np.moveaxis(FRAMES, 0, -1)}),
    "a.h5": hdf5,
}


@pytest.mark.parametrize("name", SAVERS)
def test_counts_and_their_order_are_kept(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert np.array_equal(read_frames(tmp_path / name), FRAMES)


def test_gray_frames_saved_as_color(tmp_path):
    gray = (FRAMES // 17).astype(np.uint8)
    assert np.array_equal(read_frames(folder_of(tmp_path, np.repeat(gray[..., None], 3, axis=3), "bmp")), gray)


def test_real_speckle():
    assert read_frames(data_path("measured/diffuser-speckle/letter_E.npy")).shape == (5, 256, 256)


@pytest.mark.parametrize(("counts", "top"), [([0, 16, 65520], 65520), ([0, 447, 4095], 4095), ([3, 900], 1023)])
def test_the_saturation_level(counts, top):
    assert saturation_level(np.array(counts, np.uint16)) == top


def test_region_binning_and_dark_frame():
    front = FrameMap.of((6, 6), (2, 0, 4, 6), 2, np.full((3, 6, 6), 10))
    assert np.array_equal(
        front.features(FRAMES), FRAMES[:, 2:].reshape(11, 2, 2, 3, 2).sum(axis=(2, 4)).reshape(11, 6) - 40.0
    )


LABELS = list("aabbaabbaab")
TABLES = {
    "no header": "\n".join(LABELS),
    "header": "\n".join(["kind", *LABELS]),
    "by name, in another order": "kind;File\n" + "".join(f"{LABELS[n]};F{n + 1}.png\n" for n in reversed(range(11))),
    "by stem, no header": "".join(f"f{n + 1},{LABELS[n]}\n" for n in reversed(range(11))),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_labels_pair_with_their_frames(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    assert load_frames(folder_of(tmp_path / "f"), tmp_path / "labels.csv").dataset.targets.tolist() == LABELS


def test_doubtful_pairings_are_refused(tmp_path):
    folder, labels = folder_of(tmp_path / "f"), tmp_path / "labels.csv"
    labels.write_text("\n".join([*LABELS, "a"]))
    with pytest.raises(PhotelmError, match="11 frames and 12 labels"):
        load_frames(folder, labels)
    Image.fromarray(FRAMES[0]).save(folder / "dark.png")
    with pytest.raises(PhotelmError, match="not one numbered series"):
        load_frames(folder, labels)
    np.savez(tmp_path / "cube.npz", H=FRAMES[:6], y=np.arange(6))
    with pytest.raises(PhotelmError, match="--axis"):
        load_frames(tmp_path / "cube.npz")
    assert np.array_equal(load_frames(tmp_path / "cube.npz", axis="last").stack.read(slice(0, 1))[0], FRAMES[:6, :, 0])


def test_fit_and_predict_on_folders(photelm):
    rng = np.random.default_rng(0)
    for name in ("left", "right"):
        folder_of(Path("frames") / name, rng.poisson(rng.exponential(300, (80, 80)), (15, 80, 80)).astype(np.uint16))
    out = photelm("fit", "frames", "--folds", 3, "--out", "r").out
    assert "(measured)" in out and "2 x 2 pixels" in out
    assert (result_in("r")["simulated"], result_in("r")["metrics"]) == (False, {"accuracy": 1})
    photelm("predict", "r", "frames/right", "--out", "p.csv")
    assert [row["prediction"] for row in csv_rows("p.csv")] == ["right"] * 15
