import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from photelm import OpticalFeatures, PhotelmError, PhotonicClassifier, PhotonicRegressor, Sound

from support import blobs, tone

QUICK = {"slm.active_area": [28, 28], "embedding.block": 1, "camera.pixels": [16, 16]}


@parametrize_with_checks([kind(settings=QUICK) for kind in (OpticalFeatures, PhotonicClassifier, PhotonicRegressor)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_digits_beat_the_linear_readout():
    x, y = load_digits(return_X_y=True)
    optical = PhotonicClassifier(n_features=1024).fit(x[::2], y[::2]).score(x[1::2], y[1::2])
    assert optical > RidgeClassifier().fit(x[::2], y[::2]).score(x[1::2], y[1::2]) + 0.03


def test_a_product_is_learned_though_it_is_not_linear():
    x = np.random.default_rng(0).uniform(-1, 1, (900, 3))
    y = np.column_stack([x[:, 0] * x[:, 1], x[:, 2] ** 2])
    assert PhotonicRegressor(n_features=256).fit(x[:600], y[:600]).score(x[600:], y[600:]) > 0.97


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(OpticalFeatures(settings=QUICK), StandardScaler(), RidgeClassifier())
    search = GridSearchCV(pipeline, {"opticalfeatures__n_features": [1, 64]}, cv=2).fit(*blobs())
    assert search.best_params_ == {"opticalfeatures__n_features": 64}


def test_one_row_always_gets_one_answer():
    x, _ = blobs()
    features = OpticalFeatures(settings=QUICK).fit(x)
    whole = features.transform(x)
    assert np.array_equal(pickle.loads(pickle.dumps(features)).transform(x[::-7]), whole[::-7])


def test_a_job_that_cannot_fit_is_refused_with_its_size():
    x, y = blobs(200_000, 2)
    with pytest.raises(PhotelmError, match=r"needs about [\d,.]+ GB"):
        PhotonicClassifier(n_features=1_000_000).fit(x, y)


def test_a_data_frame_is_matched_by_name():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(size=300), "color": rng.choice(["red", "blue", None], 300)})
    y = ((table["size"] > 0) ^ (table["color"] == "red")).map({True: "yes", False: "no"})
    model = PhotonicClassifier(n_features=256).fit(table, y)
    assert model.feature_names_in_.tolist() == ["size", "color"]
    assert model.score(table[["color", "size"]], y) > 0.95
    assert np.array_equal(model.predict(table), model.predict(table[["color", "size"]]))


def test_sounds_and_uneven_images_are_samples_too():
    labels = np.arange(20) % 2
    sounds = [Sound(tone(500 + 1000 * label + n, 8000), 8000) for n, label in enumerate(labels)]
    images = [np.eye(10 + n)[:: 1 - 2 * label] for n, label in enumerate(labels)]
    for samples in (sounds, images):
        assert PhotonicClassifier(n_features=64).fit(samples[:14], labels[:14]).score(samples[14:], labels[14:]) == 1


@pytest.mark.parametrize("kind", ["ridge", "logistic", "lasso"])
def test_the_readout_is_the_one_asked_for(kind):
    x, y = load_digits(return_X_y=True)
    machine = PhotonicClassifier(n_features=64, readout=kind).fit(x[:500], y[:500])
    assert machine.model_.readout.kind == kind and 0.7 < machine.score(x[500:], y[500:]) < 0.97
