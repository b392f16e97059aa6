"""Files meet their targets by key, in every command."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import photelm
from photelm import PhotelmError
from photelm.data import load_dataset, read_frames

from support import frames_of, measured

IMAGES = np.random.default_rng(0).integers(0, 255, (40, 8, 8), np.uint8)
LOADERS = pytest.mark.parametrize(
    "load", [measured, lambda data, labels, **roles: load_dataset(data, labels=labels, **roles)]
)


def saved(folder, form, numbers, start=0):
    folder.mkdir()
    for number in numbers:
        Image.fromarray(IMAGES[number]).save(folder / form.format(number + start))
    return folder


def without(*numbers):
    return [number for number in range(40) if number not in numbers]


@LOADERS
@pytest.mark.parametrize("form", ["gt_{}.png", "speckle_{:03}.bmp", "run2_object{}_v1.png"])
def test_two_folders_meet_on_their_numbers(tmp_path, load, form):
    frames, images = saved(tmp_path / "a", "speckle_{}.png", without(10)), saved(tmp_path / "b", form, without(30, 31))
    dataset = load(frames, images, task="reconstruction")
    assert np.array_equal(frames_of(dataset).reshape(37, -1), dataset.targets)
    assert dataset.set_aside == (
        "2 of the 39 samples, for want of a target",
        "1 of the 38 targets, for want of a sample",
    )


@pytest.mark.parametrize("start", [1, 1000])
def test_counters_may_start_differently_if_nothing_is_missing(tmp_path, start):
    frames = saved(tmp_path / "a", "speckle_{}.png", without(), start)
    dataset = measured(frames, saved(tmp_path / "b", "gt_{}.png", without()), task="reconstruction")
    assert np.array_equal(frames_of(dataset).reshape(40, -1), dataset.targets)
    with pytest.raises(PhotelmError, match="different starts|one for each"):  # noqa: RUF043
        measured(frames, saved(tmp_path / "c", "gt_{}.png", without(7)), task="reconstruction")


@LOADERS
@pytest.mark.parametrize(("column", "form"), [("frame", "{}"), ("file", "f{}.png"), ("shot no.", "{}"), ("n", "{}")])
def test_a_table_meets_files_of_which_one_is_missing(tmp_path, load, column, form):
    table = pd.DataFrame({column: map(form.format, range(40)), "value": IMAGES[:, 0, 0] + 0.5})
    table.to_csv(tmp_path / "labels.csv", index=False)
    dataset = load(saved(tmp_path / "a", "f{}.png", without(10)), tmp_path / "labels.csv", target="value")
    assert len(dataset.targets) == 39 and np.array_equal(frames_of(dataset)[:, 0, 0] + 0.5, dataset.targets)


@pytest.mark.parametrize(
    ("name", "codec", "layout", "error"),
    [
        ("a.avi", "ffv1", "gray", 0),
        ("a.mkv", "ffv1", "gray16le", 0),
        ("a.avi", "rawvideo", "bgr24", 0),
        ("a.mp4", "mpeg4", "yuv420p", 4),
    ],
)
def test_frames_in_a_video(tmp_path, name, codec, layout, error):
    av = pytest.importorskip("av")
    labels = np.random.default_rng(0).integers(0, 2, 40)
    frames = (40 + np.arange(40)[:, None, None] + 100 * np.equal.outer(labels, np.arange(32) // 16)[:, None]).repeat(
        16, 1
    )
    frames = frames.astype("u2") * 200 if "16" in layout else frames.astype("u1")
    with av.open(tmp_path / name, "w") as video:
        stream = video.add_stream(codec, 25, width=32, height=16, pix_fmt=layout)
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray16le" if "16" in layout else "gray")))
        video.mux(stream.encode())
    assert (
        np.abs(read_frames(tmp_path / name).reshape(40, 16, 32, -1) - frames[..., None].astype(float)).mean() <= error
    )
    result = photelm.fit(tmp_path / name, labels=labels)
    assert photelm.predict(result, tmp_path / name).prediction.tolist() == labels.tolist()


@pytest.mark.parametrize("study", ["run", "fit", "sweep", "drift", "design", "record", "adapt", "refine", "diagnose"])
def test_every_study_takes_the_same_roles(photelm, study):
    text = photelm(study, "--help").out
    assert all(
        f"--{role} " in text for role in ("target", "labels", "group", "time", "key", "axis", "shuffled", "test")
    )
