from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

from photelm import PhotelmError
from photelm.data import read_frames
from photelm.data.file_order import series_order
from photelm.data.frames import saturation_level
from photelm.model.frame_map import FrameMap

from support import csv_rows, data_path, frames_of, measured, result_in

FRAMES = np.random.default_rng(0).choice([0, 447, 4095], (11, 6, 6)).astype(np.uint16)


def folder_of(path, frames=FRAMES, suffix="png"):
    path.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(path / f"f{number}.{suffix}")
    return path


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["run/counts"] = FRAMES


def files_of(save, suffix):
    def saver(path):
        path.mkdir()
        for number, frame in enumerate(FRAMES):
            save(path / f"f{number}.{suffix}", frame)

    return saver


def split_stack(*names):
    def saver(path):
        path.mkdir()
        (path / "log.txt").write_text("exposure 3 ms")
        for name, part in zip(names, (FRAMES[:5], FRAMES[5:10], FRAMES[10:]), strict=True):
            tifffile.imwrite(path / name, part, photometric="minisblack")

    return saver


def ome_set(path):
    """One frame per file, under names that do not tell the order."""
    path.mkdir()
    names = [f"{letter}.ome.tif" for letter in "kbjaicgdhef"]
    planes = "".join(
        f'<TiffData FirstT="{time}" IFD="0" PlaneCount="1"><UUID FileName="{name}">urn:uuid:{time}</UUID></TiffData>'
        for time, name in enumerate(names)
    )
    for time, name in enumerate(names):
        xml = (
            '<?xml version="1.0"?>'
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{time}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" SizeX="6" SizeY="6" '
            f'SizeC="1" SizeZ="1" SizeT="11"><Channel ID="Channel:0:0" SamplesPerPixel="1"/>{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(path / name, FRAMES[time], description=xml, metadata=None)


def with_preview(path):
    with tifffile.TiffWriter(path) as tiff:
        for frame in FRAMES:
            tiff.write(frame, metadata=None)
        tiff.write(np.zeros((2, 2), np.uint8), subfiletype=1, metadata=None)


SAVERS = {
    "npy": files_of(np.save, "npy"),
    "mat": files_of(lambda path, frame: savemat(path, {"img": frame, "exposure": 3.0}), "mat"),
    "csv": files_of(lambda path, frame: np.savetxt(path, frame, "%d", ","), "csv"),
    "pandas": files_of(lambda path, frame: pd.DataFrame(frame).to_csv(path), "csv"),
    "decimal commas": files_of(
        lambda path, frame: pd.DataFrame(frame * 1.0).to_csv(path, sep=";", decimal=",", header=False, index=False),
        "csv",
    ),
    "txt": files_of(np.savetxt, "txt"),
    "micro-manager": split_stack("run.tif", "run_1.tif", "run_2.tif"),
    "andor": split_stack("run7.tif", "run7_X2.tif", "run7_X10.tif"),
    "numbered parts": split_stack("part9.tif", "part10.tif", "part11.tif"),
    "ome set": ome_set,
    "one.ome.tif": lambda path: tifffile.imwrite(path, FRAMES),
    "preview.tif": with_preview,
    "float64.tif": lambda path: tifffile.imwrite(path, FRAMES.astype(float)),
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
    np.save(tmp_path / "labels.npy", np.arange(11))
    assert np.array_equal(frames_of(measured(tmp_path / name, tmp_path / "labels.npy")), FRAMES)


def test_any_file_of_an_ome_set_stands_for_all_and_a_missing_one_is_noticed(tmp_path):
    ome_set(tmp_path / "set")
    assert np.array_equal(read_frames(tmp_path / "set/c.ome.tif"), FRAMES)
    (tmp_path / "set/d.ome.tif").unlink()
    with pytest.raises(PhotelmError, match="OME files that are missing"):
        read_frames(tmp_path / "set")


@pytest.mark.parametrize(
    "names",
    [
        "t0.125 t0.25 t0.5 t1 t1.5 t10",
        "z-10 z-2 z-1.5 z0 z0.75 z+3",
        "frame-1 frame-2 frame-10",
        "v1.1 v1.2 v1.9 v1.10 v1.11 v2.1",
        "0,05mW 0,1mW 0,15mW",
        "x0p25 x0p5 x1p0",
        "p1e-05 p0.0001 p0.01",
        "2024-01-31_23-59-58 2024-01-31_23-59-59 2024-02-01_00-00-01",
        "1700000000000000001 1700000000000000002 1700000000000000003",
        "30-01-2024_2300 31-01-2024_0000 01-02-2024_0000",
        "31.12.2023_23-59 01.01.2024_00-00 01.01.2024_00-01",
        "12-31-2023_2359 01-01-2024_0000",
        "31122023_235959 01012024_000000",
        "31-12-99_1 31-12-99_2",
        "30.01.24_2300 31.01.24_0100 31.01.24_0200",
        "a_20240131235959 a_20240201000000",
        "2024-01-31_00-10 2024-01-31_23-50",
        "img_09-59-59 img_10-00-00 img_17-30-00",
        "digit7_frame0 digit1_frame1 digit7_frame2",
        "run1_img1 run1_img2 run2_img1 run2_img2",
        "31.01.2024_f9 31.01.2024_f10 01.02.2024_f1",
        "p7_2024-01-31_235959 p2_2024-02-01_000000 p1_2024-02-01_000001",
        "1/1 1/2 2/1 2/2",
        "x0_y0 x0_y1 x1_y1",
        "img img(1) img(2) img(10)",
    ],
)
def test_numbered_names_are_put_in_order(names):
    mixed = list(np.random.default_rng(0).permutation(names.split()))
    assert [mixed[position] for position in series_order(mixed)] == names.split()


@pytest.mark.parametrize(
    "names",
    [
        "z_-1 z_-2 z_-3",
        "c0_f4 c1_f1 c1_f3",
        "f1 f01 f2",
        "f f1 f2",
        "cat1 dog2",
        "x0_y0 x1_y0 x0_y1 x1_y1",
        "01-02-2024 02-01-2024",
        "img_23-58-00 img_23-59-00 img_00-00-00",
        "img_235800 img_235900 img_000000",
        "2359 0000 0001",
        "01_01 02_01 01_02 02_02",
        "01_01_01 02_01_01 01_02_01 02_02_01",
        "31-12_2359 01-01_0000",
    ],
)
def test_names_whose_order_is_in_doubt(names):
    assert series_order(names.split()) is None


def test_a_counter_that_runs_through_the_classes_gives_the_order_of_recording(tmp_path):
    for number, label in enumerate("abbaab"):
        (tmp_path / label).mkdir(exist_ok=True)
        Image.fromarray(FRAMES[number]).save(tmp_path / label / f"shot{number}.png")
    assert measured(tmp_path).targets.tolist() == list("abbaab")


def test_a_bad_cell_in_the_first_row_of_a_frame_does_not_make_it_a_header(tmp_path):
    (tmp_path / "f.csv").write_text("#DIV/0!,2.5,3.5\n1.5,2.5,3.5\n4.5,5.5,6.5\n")
    with pytest.raises(PhotelmError, match="line 1"):
        read_frames(tmp_path / "f.csv")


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
    "by number": "frame,kind\n" + "".join(f"{n},{LABELS[n]}\n" for n in reversed(range(11))),
    "by another computer's path": "path,kind\n"
    + "".join(f"D:\\lab\\f{n + 1}.png,{LABELS[n]}\n" for n in range(11)[::-1]),
    "under a title, with an empty line": "\n".join(["Run 7", "", "label", *LABELS[:3], "", *LABELS[3:]]),
    "from pandas": pd.DataFrame({"kind": LABELS}).to_csv(),
    "by stem, no header": "".join(f"f{n + 1},{LABELS[n]}\n" for n in reversed(range(11))),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_labels_pair_with_their_frames(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    assert measured(folder_of(tmp_path / "f"), tmp_path / "labels.csv").targets.tolist() == LABELS


def test_doubtful_pairings_are_refused(tmp_path):
    folder, labels = folder_of(tmp_path / "f"), tmp_path / "labels.csv"
    labels.write_text("\n".join([*LABELS, "a"]))
    with pytest.raises(PhotelmError, match="11 samples, and there are 12 targets"):
        measured(folder, labels)
    labels.write_text("sample,label\n" + "".join(f"{n},{LABELS[n]}\n" for n in reversed(range(11))))
    with pytest.raises(PhotelmError, match="another order"):
        measured(folder, labels)
    labels.write_text("\n".join([*LABELS, "a"]))
    Image.fromarray(FRAMES[0]).save(folder / "dark.png")
    with pytest.raises(PhotelmError, match="not one numbered series"):
        measured(folder, labels)
    np.savez(tmp_path / "cube.npz", H=FRAMES[:6], y=np.arange(6))
    with pytest.raises(PhotelmError, match="--axis"):
        measured(tmp_path / "cube.npz")
    assert np.array_equal(frames_of(measured(tmp_path / "cube.npz", axis="last"))[0], FRAMES[:6, :, 0])


def test_fit_and_predict_on_folders(photelm):
    rng = np.random.default_rng(0)
    for name in ("left", "right"):
        folder_of(Path("frames") / name, rng.poisson(rng.exponential(300, (80, 80)), (15, 80, 80)).astype(np.uint16))
    out = photelm("fit", "frames", "--folds", 3, "--out", "r").out
    assert "(measured)" in out and "2 x 2 pixels" in out
    assert (result_in("r")["simulated"], result_in("r")["metrics"]["accuracy"]) == (False, 1)
    photelm("predict", "r", "frames/right", "--out", "p.csv")
    assert [row["prediction"] for row in csv_rows("p.csv")] == ["right"] * 15
