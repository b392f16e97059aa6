import zipfile

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy.io import savemat

from photelm import PhotelmError, fit, run
from photelm.data.file_order import series_order
from photelm.data.loading import load_dataset

from support import frames_of, measured

RNG = np.random.default_rng(0)
LABELS = RNG.permutation(np.arange(30) % 3)
FRAMES = RNG.poisson(RNG.uniform(20, 180, (3, 6, 6))[LABELS]).astype(np.uint16)


def saved(folder, names, frames=FRAMES):
    for name, frame in zip(names, frames, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, frame)
    return folder


def mixed_table(form, column="filename"):
    return pd.DataFrame({column: map(form.format, range(30)), "label": LABELS}).sample(frac=1, random_state=0)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "form", ["img{}.tiff", "img{}.png", "img{:03}.tif", "img{:03}", "img_{}", "D:\\raw\\IMG{:04}.NEF"]
)
def test_names_may_differ_in_ending_and_leading_zeros(tmp_path, form, header):
    folder = saved(tmp_path / "f", map("img{}.tif".format, range(30)))
    mixed_table(form, "what").to_csv(tmp_path / "labels.csv", index=False, header=header)
    assert np.array_equal(measured(folder, tmp_path / "labels.csv").targets, LABELS)


@pytest.mark.parametrize(("form", "column"), [("shot{}.tif", "what"), ("img_{}0", "File name"), ("img{}0", "what")])
def test_names_of_other_files_are_never_paired_by_row(tmp_path, form, column):
    folder, table = saved(tmp_path / "f", map("img{}.tif".format, range(30))), mixed_table(form, column)
    with pytest.raises(PhotelmError, match=f"do not name one file each.*--ignore '{column}'"):
        measured(folder, table)
    assert np.array_equal(measured(folder, table, ignore=column).targets, table.label)


def test_names_with_frames_that_have_no_files_of_their_own(tmp_path):
    with pytest.raises(PhotelmError, match="no files of their own"):
        measured(FRAMES, mixed_table("img{}.tif"))
    folder = saved(tmp_path, ["run1.tif", "run2.tif"], np.split(FRAMES, 2))
    table = pd.DataFrame({"file": np.repeat(["run1.tif", "run2.tif"], 15), "label": LABELS})
    assert np.array_equal(measured(folder, table).targets, LABELS)
    with pytest.raises(PhotelmError, match="do not name one file each"):
        measured(folder, table[::-1])


def test_a_loose_name_that_fits_two_files_is_refused(tmp_path):
    folder = saved(tmp_path, ["img01.tif", *map("img{}.tif".format, range(1, 30))])
    with pytest.raises(PhotelmError, match="do not name one file each"):
        measured(folder, mixed_table("img{}.png"))


@pytest.mark.parametrize(
    ("form", "end"), [("DSC_{:04}", 10**4), ("f{:03}", 1000), ("{}", 2**16), ("run2_{:05}", 10**5)]
)
def test_a_counter_that_starts_anew_leaves_the_order_in_doubt(form, end):
    assert series_order([form.format((end - 10 + n) % end) for n in range(30) if n != 10]) is None
    for numbers in (range(end - 30, end), [*range(20), *range(50, 60)], [n for n in range(1000) if n != 500]):
        assert series_order(list(map(form.format, numbers))) == list(range(len(numbers)))


def test_such_a_counter_needs_file_names(tmp_path):
    names = [f"DSC_{(9990 + n) % 9999 + 1:04}.tif" for n in range(30)]
    with pytest.raises(PhotelmError, match="starts anew"):
        measured(saved(tmp_path, names), LABELS)
    dataset = measured(tmp_path, pd.DataFrame({"file": names, "label": LABELS}))
    assert np.array_equal(dataset.targets, LABELS[np.argsort(names)])


@pytest.mark.parametrize("classes", [3, 6])  # 6 is also the frames' height
def test_targets_with_a_column_for_each_frame(tmp_path, classes):
    path, values = tmp_path / "a.mat", RNG.random((2, 30))
    savemat(path, {"X": FRAMES.transpose(1, 2, 0), "Y": np.eye(classes)[LABELS].T, "xy": values, "day": LABELS})
    folder = saved(tmp_path / "f", map("img{}.tif".format, range(30)))
    for frames, labels in ((path, None), (folder, path), (FRAMES, path)):
        found = measured(frames, labels)
        assert np.array_equal(found.targets, LABELS) and np.array_equal(frames_of(found), FRAMES)
        for group in (None, "day"):
            assert np.array_equal(measured(frames, labels, target="xy", group=group).targets, values.T)
    assert np.array_equal(load_dataset(path).samples, FRAMES)


@pytest.mark.parametrize(("study", "options"), [(run, {"n_features": 16}), (fit, {})])
def test_a_saved_result_names_no_group_and_no_file(tmp_path, study, options):
    folder = saved(tmp_path / "f", [f"c{label}/Zorblat{n % 5}/Zorblat{n}.tif" for n, label in enumerate(LABELS)])
    for name in ("Zorblat.txt", "notes.Zorblat"):
        (folder / "c0/Zorblat1" / name).parent.mkdir(exist_ok=True)
        (folder / "c0/Zorblat1" / name).write_text("consent")
    result = study(folder, group="group", **options)
    assert result.data.understood[1] == "Set aside: 2 of the 32 files, which are no .tif."
    result.save(tmp_path / "out")
    for path in (tmp_path / "out").rglob("*.*"):
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        assert b"zorblat" not in content.replace(b"\0", b"").lower()


@pytest.mark.parametrize("pace", [1, 17])
def test_keys_that_carry_the_files_numbers_are_never_passed_over(tmp_path, pace):
    folder = saved(tmp_path / "f", (f"img_{pace * n:03}.tif" for n in range(30)))
    table = pd.DataFrame({"sample": [f"S{pace * n}" for n in range(30)], "label": LABELS})
    assert np.array_equal(measured(folder, table).targets, LABELS)
    table = table.sample(frac=1, random_state=0)
    with pytest.raises(PhotelmError, match="name it 'frame'"):
        measured(folder, table)
    dataset = measured(folder, table.rename(columns={"sample": "frame"}))
    assert np.array_equal(dataset.targets, LABELS) and "position" not in str(dataset.roles)


def test_pairing_by_position_is_said_and_so_is_a_missing_file(tmp_path):
    dataset = measured(saved(tmp_path / "f", (f"img{n}.tif" for n in range(31) if n != 7)), LABELS)
    assert "samples and targets are paired by position" in dataset.roles
    assert "numbers skip 7." in dataset.notes[0]
