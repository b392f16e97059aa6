import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

import photelm
from photelm import PhotelmError
from photelm.common.image_scale import ImageScale
from photelm.data import load_dataset
from photelm.evaluation.image_metrics import image_scores

TASK = {"task": "reconstruction"}


def pictures(count=200, shape=(8, 10), seed=0):
    noise = np.random.default_rng(seed).standard_normal((count, *shape))
    smooth = gaussian_filter(noise, 1.5, axes=(1, 2), mode="wrap")
    return np.clip(128 + 250 * smooth, 0, 255).astype(np.uint8)


def frames_of(images):
    """A linear medium, from which a ridge regression can recover everything."""
    mixing = np.random.default_rng(1).random((images[0].size, 144))
    return (images.reshape(len(images), -1) @ mixing).reshape(-1, 12, 12).round().astype(np.uint16)


def saved(folder, images, name="{}.png"):
    folder.mkdir(parents=True)
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / name.format(number))
    return folder


def test_the_scores_follow_their_definitions():
    (first,), (second,) = pictures(1).astype(float), pictures(1, seed=1).astype(float)
    second = (first + second) / 2
    windows = []
    for top, left in np.ndindex(2, 4):
        x, y = (own[top : top + 7, left : left + 7].ravel() for own in (first, second))
        (vx, cxy), (_, vy) = np.cov(x, y)
        brightness = (2 * x.mean() * y.mean() + 2.55**2) / (x.mean() ** 2 + y.mean() ** 2 + 2.55**2)
        windows.append(brightness * (2 * cxy + 7.65**2) / (vx + vy + 7.65**2))
    scale = ImageScale((8, 10), 0, 255, "uint8")
    scores = image_scores(np.tile(first.ravel(), (3, 1)), np.array([second, first, 0 * first]).reshape(3, -1), scale)
    assert scores["ssim"][:2] == pytest.approx([np.mean(windows), 1])
    assert scores["correlation"] == pytest.approx([np.corrcoef(first.ravel(), second.ravel())[0, 1], 1, 0])


@pytest.fixture(scope="module")
def private():
    return photelm.run(pictures(400), "free-space", n_features=256, **TASK)


def test_the_inputs_are_recovered_and_the_score_is_that_of_the_predictions(private):
    truth = pictures(400)[private.test_rows]
    images = np.asarray(photelm.predict(private, truth))
    own = np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(truth, images, strict=True)])
    assert images.shape == truth.shape
    assert private.metrics["correlation"] == pytest.approx(own, abs=0.01)
    assert own > 0.5 > 0.1 > abs(private.baselines["mean_image"].value)


def test_a_private_result_holds_no_image(private, tmp_path):
    folder = private.save(tmp_path / "out")
    again = photelm.Result.load(folder)
    assert again.summary() == private.summary()
    assert again.truth.size == again.predicted.size == again.reconstruction.truth.size == 0
    assert "images" not in again.figures
    assert not (folder / "excerpt.npz").exists()
    assert again.model.predict(pictures(2)).shape == (2, 8, 10)


def test_a_public_page_shows_images():
    result = photelm.run("digits", n_features=64, **TASK)
    assert len(result.figures["images"].axes) == 18
    assert result.summary()["baselines"].keys() == {"mean_image"}


def test_predict_writes_images_and_leaves_other_files_alone(private, tmp_path):
    source = saved(tmp_path / "new", pictures(3), "photo {}.png")
    expected = photelm.predict(private, source, tmp_path / "images").images
    assert np.array_equal(Image.open(tmp_path / "images/photo 2.png"), expected[2].round())
    for name, read in (("a.npy", np.load), ("a.tif", tifffile.imread)):
        photelm.predict(private, source, tmp_path / name)
        assert np.array_equal(read(tmp_path / name), expected)
    photelm.predict(private, source, tmp_path / "a.csv")
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 4
    photelm.predict(private, source, tmp_path / "images", overwrite=True)
    with pytest.raises(PhotelmError, match="in the way"):
        photelm.predict(private, source, source, overwrite=True)


@pytest.mark.parametrize("form", ["memory", "names", "numbers", "file", "two files"])
def test_frames_meet_their_own_images(form, tmp_path):
    images = pictures(150)
    frames = frames_of(images)
    given = {"frames": frames, "labels": images}
    if form in ("names", "numbers"):
        name = "{}.png" if form == "names" else "object_{:04d}.png"
        given = {"frames": saved(tmp_path / "frames", frames), "labels": saved(tmp_path / "images", images, name)}
    elif form == "file":
        np.savez(
            tmp_path / "a.npz", x_train=frames[:120], y_train=images[:120], x_test=frames[120:], y_test=images[120:]
        )
        given = {"frames": tmp_path / "a.npz"}
    elif form == "two files":
        np.save(tmp_path / "a.npy", frames)
        tifffile.imwrite(tmp_path / "b.tif", images)
        given = {"frames": tmp_path / "a.npy", "labels": str(tmp_path / "b.tif")}
    result = photelm.fit(**given, scaling="none", **TASK)
    assert len(result.test_rows) == 30
    assert min(result.metrics.values()) > 0.99


def test_one_image_is_never_on_both_sides():
    images = pictures(30)[np.random.default_rng(0).integers(30, size=150)]
    frames = frames_of(images) + np.random.default_rng(0).integers(900, size=(150, 12, 12))
    tested = np.isin(np.arange(150), photelm.fit(frames, labels=images, **TASK).test_rows)
    assert not {own.tobytes() for own in images[tested]} & {own.tobytes() for own in images[~tested]}


def test_other_images_may_be_larger_and_in_color(tmp_path):
    large = pictures(12, (32, 16, 3)).repeat(4, axis=1).repeat(4, axis=2)
    dataset = load_dataset(saved(tmp_path / "a", pictures(12)), saved(tmp_path / "b", large), **TASK)
    assert np.array_equal(dataset.targets.reshape(-1, *dataset.image_shape), large[:, ::2, ::2])


def test_an_uncertain_pairing_is_refused(tmp_path):
    source, targets = saved(tmp_path / "a", pictures(5)), saved(tmp_path / "b", pictures(5))
    (targets / "0.png").rename(targets / "5.png")
    with pytest.raises(PhotelmError, match="different starts"):
        load_dataset(source, targets, **TASK)
    with pytest.raises(PhotelmError, match="needs images"):
        load_dataset(np.ones((20, 5)), None, **TASK)


@pytest.mark.parametrize("task", [None, "reconstruction"])
def test_a_recording_gives_its_images_back(task, tmp_path):
    data = (pictures(100, (4, 4)), np.arange(100) % 2)
    recording = photelm.record(data, bench="virtual", out=tmp_path / "r", n_features=64, task=task)
    result = photelm.fit(recording, **TASK)
    assert result.model.images.shape == (4, 4)
    assert result.metrics["correlation"] > result.baselines["mean_image"].value + 0.3


def test_a_sweep_compares_a_reconstruction_with_the_mean_image():
    images = pictures()
    swept = photelm.sweep(images, vary={"features": [64]}, **TASK)
    alone = photelm.run(images, n_features=64, **TASK)
    assert swept.baselines == {"mean_image": "Mean image"}
    assert swept.where(model="mean_image").values() == pytest.approx([alone.baselines["mean_image"].value])
