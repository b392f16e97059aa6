import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from photelm import PhotelmError
from photelm.readout import ReadoutTrainer, RidgeReadout, Sums, default_folds

from support import relative_error


def problem(rows, width, targets=2, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(100, rng.uniform(1, 5, width), size=(rows, width))
    return x, x @ rng.normal(size=(width, targets)) + noise * rng.normal(size=(rows, targets))


@pytest.mark.parametrize(("rows", "width"), [(200, 30), (30, 200), (13_000, 20)], ids=["primal", "dual", "sums"])
@pytest.mark.parametrize("scaling", ["none", "feature", "sqrt", "sample"])
def test_predictions_equal_scikit_learns(rows, width, scaling):
    x, y = problem(rows, width)
    centered = x - x.mean(axis=1, keepdims=True)
    scaled = {
        "none": x,
        "feature": StandardScaler().fit_transform(x),
        "sqrt": np.sqrt(x),
        "sample": centered / np.linalg.norm(centered, axis=1, keepdims=True),
    }[scaling]
    ours = RidgeReadout(3.0, scaling).fit(x, y).predict(x)
    assert ours == pytest.approx(Ridge(3.0).fit(scaled, y).predict(scaled), abs=1e-6)


def test_single_precision_survives_a_large_mean():
    x, y = problem(13_000, 40)
    x = (x + 30_000).astype(np.float32)
    assert relative_error(RidgeReadout(1.0).fit(x, y).coef_, Ridge(1.0).fit(x.astype(float), y).coef_) < 1e-4


@pytest.mark.parametrize(("rows", "width"), [(150, 40), (60, 90)])
def test_the_penalty_curve_equals_refitting(rows, width):
    x, y = problem(rows, width, targets=1, noise=20)
    curve = RidgeReadout().fit(x, y).trainer_.finish().validation
    folds = default_folds(rows)
    for penalty, loss in list(zip(curve.penalties, curve.losses, strict=True))[::6]:
        errors = [
            Ridge(penalty).fit(x[folds != k], y[folds != k, 0]).predict(x[folds == k]) - y[folds == k, 0]
            for k in range(5)
        ]
        assert loss == pytest.approx(np.mean(np.concatenate(errors) ** 2) / y.var(), rel=1e-5)


def test_streaming_equals_one_batch():
    x, y = problem(15_000, 10, noise=50)
    streamed = RidgeReadout()
    for rows in np.array_split(np.arange(len(x)), 11):
        streamed.partial_fit(x[rows], y[rows])
    whole = RidgeReadout().fit(x, y)
    assert streamed.penalty_ == pytest.approx(whole.penalty_)
    assert streamed.coef_ == pytest.approx(whole.coef_)


def test_sums_merge():
    x, y = problem(100, 700)
    first, second = Sums(700, 2), Sums(700, 2)
    first.add(x[:30], y[:30]), second.add(x[30:], y[30:])
    first.merge(second)
    assert np.tril(first.xx) == pytest.approx(np.tril(99 * np.cov(x.T)), abs=1e-7)


@pytest.mark.parametrize("penalty", [1e-15, 0, None])
def test_a_tiny_penalty_stays_well_conditioned(penalty):
    x, y = problem(150, 50, noise=0)
    assert RidgeReadout(penalty).fit(x[:100], y[:100]).score(x[100:], y[100:]) > 0.999


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_integer_frames_give_the_weights_of_floats(dtype):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, np.iinfo(dtype).max, (300, 20)).astype(dtype), rng.normal(size=300)
    assert np.array_equal(RidgeReadout().fit(x, y).coef_, RidgeReadout().fit(x.astype(float), y).coef_)


def test_folds_keep_copies_of_a_row_together():
    rng = np.random.default_rng(0)
    x, y = np.repeat(rng.normal(size=(40, 100)), 5, axis=0), np.repeat(rng.normal(size=40), 5)
    leaky, grouped = (RidgeReadout().fit(x, y, folds).penalty_ for folds in (None, np.arange(200) // 40))
    assert grouped > 1000 * leaky
    with pytest.raises(PhotelmError, match="two fold numbers"):
        RidgeReadout().fit(x, y, np.zeros(200, int))


def test_probabilities_match_the_true_ones():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=20_000)
    x = rng.normal(size=(20_000, 3)) + np.outer(labels - 0.5, [2, 0, 0])
    trainer = ReadoutTrainer(classes=np.arange(2))
    trainer.add(x, labels)
    readout = trainer.finish()
    assert readout.probabilities(readout.scores(x))[:, 1] == pytest.approx(1 / (1 + np.exp(-2 * x[:, 0])), abs=0.05)


@parametrize_with_checks([RidgeReadout()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
