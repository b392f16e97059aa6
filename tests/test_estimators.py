import pickle

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from photelm import OpticalFeatures, PhotelmError, PhotonicClassifier, PhotonicRegressor

from support import blobs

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
