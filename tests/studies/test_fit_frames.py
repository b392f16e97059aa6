from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from photelm import Model, PhotelmError, Result, fit, predict

from support import data_path, frames_of, measured, result_in

RNG = np.random.default_rng(0)
LABELS = RNG.integers(0, 3, 60)
FRAMES = RNG.poisson(RNG.uniform(20, 180, (3, 4, 5))[LABELS]).astype(np.uint8)
TABLE = pd.DataFrame(FRAMES.reshape(60, -1)).add_prefix("pixel ")


def predicted(model, source):
    return predict(model, source).prediction.astype(int).tolist()


def reloaded(result, folder):
    result.model.save(folder / "model.npz")
    return Model.load(folder / "model.npz")


SAVERS = {
    "jpg": lambda path, frame: Image.fromarray(frame).convert("RGB").save(path, quality=95),
    "png": lambda path, frame: Image.fromarray(np.dstack([frame, 255 - frame, 0 * frame])).save(path),
    "npy": np.save,
    "csv": lambda path, frame: np.savetxt(path, frame, "%d", ","),
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_fit_and_predict_take_a_folder_of_any_kind(tmp_path, suffix):
    folder = tmp_path / "frames"
    folder.mkdir()
    for number, frame in enumerate(FRAMES[:16]):
        SAVERS[suffix](folder / f"frame{number}.{suffix}", frame)
    pd.DataFrame({"label": LABELS[:16]}).to_csv(folder / "labels.csv", index=False)
    model = reloaded(fit(folder, labels=folder / "labels.csv"), tmp_path)
    (folder / "labels.csv").unlink()
    assert len(model.front.positions) == (60 if suffix == "png" else 20)
    assert predicted(model, folder) == LABELS[:16].tolist()
    assert predicted(model, folder / f"frame3.{suffix}") == [LABELS[3]]


@pytest.mark.parametrize("are_apart", [False, True])
def test_a_table_of_features_is_matched_by_name_and_loses_its_row_numbers(tmp_path, are_apart):
    table = TABLE.assign(id=1000 + 3 * np.arange(60), remark="fine")
    (table if are_apart else table.assign(label=LABELS)).to_csv(tmp_path / "a.csv")
    np.save(tmp_path / "y.npy", LABELS)
    model = reloaded(fit(tmp_path / "a.csv", labels=tmp_path / "y.npy" if are_apart else None), tmp_path)
    assert list(model.front.columns) == list(TABLE)
    TABLE.iloc[:, ::-1].assign(remark="new").to_csv(tmp_path / "b.csv", index=False)
    assert predicted(model, tmp_path / "b.csv") == LABELS.tolist()
    assert model.predict(TABLE.iloc[:, ::-1]).astype(int).tolist() == LABELS.tolist()
    TABLE.iloc[:, 1:].to_csv(tmp_path / "c.csv", index=False)
    with pytest.raises(PhotelmError, match="no column 'pixel 0'"):
        predicted(model, tmp_path / "c.csv")


def test_labels_that_are_given_apart_do_not_stay_among_the_features(tmp_path):
    TABLE.assign(digit=LABELS).to_csv(tmp_path / "a.csv", index=False)
    np.save(tmp_path / "y.npy", LABELS)
    with pytest.raises(PhotelmError, match="--ignore 'digit'"):
        fit(tmp_path / "a.csv", labels=tmp_path / "y.npy")


def test_a_test_table_in_another_order_of_columns(tmp_path):
    TABLE.assign(label=LABELS)[:40].to_csv(tmp_path / "a.csv", index=False)
    TABLE.assign(label=LABELS * 1.0).iloc[40:, ::-1].to_csv(tmp_path / "b.csv", index=False)
    result = fit(tmp_path / "a.csv", test=tmp_path / "b.csv")
    assert result.n_train == 40 and result.predicted.tolist() == result.truth.tolist()


@pytest.mark.parametrize(
    ("other", "message"), [(FRAMES * np.uint16(16), "12 bits.*8 bits"), (FRAMES / 255, "0 to 1.*8 bits")]
)
def test_frames_on_another_scale_are_refused(tmp_path, other, message):
    np.savez(tmp_path / "a.npz", H=FRAMES, y=LABELS)
    np.savez(tmp_path / "b.npz", H=other, y=LABELS)
    with pytest.raises(PhotelmError, match=message):
        fit(tmp_path / "a.npz", test=tmp_path / "b.npz")
    model = reloaded(fit(tmp_path / "a.npz"), tmp_path)
    with pytest.raises(PhotelmError, match=message):
        predicted(model, tmp_path / "b.npz")
    with pytest.raises(PhotelmError, match=message):
        model.predict(other)
    assert model.predict(list(FRAMES.astype(np.float32))).tolist() == LABELS.tolist()
    blind = fit(tmp_path / "a.npz", scaling="sample").model
    assert predicted(blind, tmp_path / "b.npz") == LABELS.tolist()


def test_cosmic_rays_cost_little(tmp_path):
    digits, rng, scores = load_digits(), np.random.default_rng(0), []
    frames = 20 * digits.images[:600]
    for _ in range(2):
        np.savez(tmp_path / "a.npz", H=frames, y=digits.target[:600])
        result = fit(tmp_path / "a.npz")
        scores.append(np.mean(result.predicted == result.truth))
        frames[np.arange(0, 600, 10), *rng.integers(0, 8, (2, 60))] = 65535
    assert scores[1] == pytest.approx(scores[0], abs=0.03) and scores[0] > 0.9


def test_a_model_of_format_1_checks_nothing_new():
    front = Model.load(Path(__file__).parents[1] / "stored/format-1/fitted.npz").front
    frames = np.full((12, *front.pixels), 1e6)
    assert np.array_equal(next(front.stream(frames))[0], np.float32(1e6 * front.binning**2) - front.dark)


def test_the_arrays_of_a_test_file_are_named_by_analogy_or_exactly(tmp_path):
    np.savez(tmp_path / "a.npz", train_raw=FRAMES[:40], train_flat=FRAMES[:40] // 2, train_digit=LABELS[:40])
    np.savez(tmp_path / "b.npz", test_raw=FRAMES[40:], day2=FRAMES[:20], test_digit=LABELS[40:], truth=LABELS[:20])
    for names, rows in (({}, 40), ({"test_key": "day2", "test_target": "truth"}, 0)):
        found = measured(tmp_path / "a.npz", target="train_digit", key="train_raw", test=tmp_path / "b.npz", **names)
        assert np.array_equal(frames_of(found)[40:], FRAMES[rows : rows + 20])
        assert np.array_equal(found.targets[found.is_test], LABELS[rows : rows + 20])


def test_measured_features_as_their_authors_saved_them(photelm):
    folder = data_path("measured/optical-encoder-features")
    train, test = (folder / f"{part}_Data_Quickdraw_Nonlinear_fc1act1.npz" for part in ("Train", "Test"))
    with pytest.raises(PhotelmError, match=r"train_data_after_intensifier.*--key"):
        measured(train, test=test)
    before = fit(train, key="data_before_intensifier", test=test)
    assert (before.n_train, len(before.truth)) == (3000, 505)
    assert np.mean(before.predicted == before.truth) == pytest.approx(0.855, abs=0.01)
    photelm("fit", train, "--test", test, "--key", "train_data_after_intensifier", "--out", "r")
    assert result_in("r")["metrics"]["accuracy"] == pytest.approx(0.879, abs=0.01)
    loaded = Result.load("r")
    assert loaded.summary()["metrics"] == result_in("r")["metrics"] and len(repr(loaded)) < 1500


IN_MEMORY = {
    "labels": (FRAMES, {"labels": LABELS}),
    "target": (FRAMES, {"target": LABELS.tolist()}),
    "a list": (list(FRAMES), {"labels": pd.Series(LABELS)}),
    "a pair": ((FRAMES, LABELS), {}),
    "last axis": (np.moveaxis(FRAMES, 0, -1), {"labels": LABELS, "axis": "last"}),
    "a table": (TABLE.assign(kind=LABELS, remark="fine"), {"target": "kind"}),
    "a table and labels": (TABLE, {"labels": LABELS}),
}


@pytest.mark.parametrize(("data", "options"), IN_MEMORY.values(), ids=IN_MEMORY)
def test_data_in_memory_is_fitted_like_a_file(tmp_path, data, options):
    np.savez(tmp_path / "a.npz", H=FRAMES, y=LABELS)
    result, expected = fit(data, **options), fit(tmp_path / "a.npz")
    assert np.array_equal(result.test_rows, expected.test_rows) and result.source is None
    assert result.model.readout.weights == pytest.approx(expected.model.readout.weights, rel=1e-3, abs=1e-6)
    assert predict(result, data, axis=options.get("axis")).prediction.tolist() == LABELS.tolist()


def test_labels_in_a_data_frame_are_paired_by_file_name(tmp_path):
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"f{number}.png")
    labels = pd.Series(LABELS, [f"f{number}.png" for number in range(60)]).sort_index()
    for given in (labels, labels.rename("kind").rename_axis("file").reset_index()):
        result = fit(tmp_path, labels=given)
        assert result.truth.tolist() == LABELS[result.test_rows].tolist()


def test_a_dark_frame_a_region_and_a_test_pair_from_python():
    result = fit(FRAMES[:40], labels=LABELS[:40], test=(FRAMES[40:], LABELS[40:]), roi=(0, 1, 4, 3), dark=FRAMES[0])
    assert result.n_train == 40 and result.model.front.dark.tolist() == FRAMES[0, :, 1:4].ravel().tolist()


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (FRAMES + np.uint16(200), "black level"),
        (FRAMES[:1] + np.uint16(100), "black level"),
        (FRAMES - 40.0, "black level"),
        (FRAMES[:5] * np.uint16(4), "10 bits.*8 bits"),
        (FRAMES[:1] // 4, "same bit depth"),
    ],
)
def test_another_black_level_and_a_few_frames_of_another_depth_are_refused(other, message):
    result = fit(FRAMES, labels=LABELS)
    with pytest.raises(PhotelmError, match=message):
        predict(result, other)
    assert predict(result, 1.2 * FRAMES).prediction.tolist() == LABELS.tolist()
    assert [predict(result, frame).prediction[0] for frame in FRAMES] == LABELS.tolist()


def test_predict_replaces_only_what_it_wrote_and_only_on_request(tmp_path):
    result, ours, theirs = fit(FRAMES, labels=LABELS), tmp_path / "ours.csv", tmp_path / "theirs.csv"
    predict(result, FRAMES, ours)
    with pytest.raises(PhotelmError, match="--overwrite"):
        predict(result, FRAMES, ours)
    predict(result, FRAMES[:3], ours, overwrite=True)
    assert len(pd.read_csv(ours)) == 3
    theirs.write_text(ours.read_text())
    ours.write_text(ours.read_text() + "2,0,0,1\n")
    for path in (ours, theirs):
        before = path.read_bytes()
        with pytest.raises(PhotelmError, match="did not write"):
            predict(result, FRAMES, path, overwrite=True)
        assert path.read_bytes() == before
