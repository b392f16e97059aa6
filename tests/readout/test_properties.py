"""The readout against scikit-learn, closed forms and brute force. benchmarks/mutants shows what these notice."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from photelm.readout import ReadoutTrainer, RidgeReadout, Sums, default_folds, soft
from photelm.readout import trainer as trainer_module
from photelm.readout.calibration import calibrate
from photelm.readout.class_weights import are_uneven, choose_class_weights
from photelm.readout.ridge import RidgeProblem
from photelm.readout.scaling import scale_rows


def regression(rows, width):
    """Features whose mean drifts, and two noisy targets of very different size."""
    rng = np.random.default_rng(rows + width)
    x = rng.normal(5, rng.uniform(1, 3, width), (rows, width)) + np.linspace(0, 3, rows)[:, None]
    return x, (x @ rng.normal(size=(width, 2)) + rng.normal(7, 8, (rows, 2))) * [1, 100]


def classification(sizes):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    one_hot = np.eye(len(sizes))[labels]
    return one_hot @ rng.normal(0, 0.5, (len(sizes), 8)) + rng.normal(size=(len(labels), 8)), labels, one_hot


def peer(penalty, scaling="none"):
    return make_pipeline(StandardScaler(with_std=scaling == "feature"), Ridge(penalty))


def held_out(model, x, y, folds):
    """The answers for held-out rows, fold by fold, and those rows' targets."""
    masks = [folds == fold for fold in np.unique(folds[folds >= 0])]
    answers = [model.fit(x[~held], y[~held]).predict(x[held]) for held in masks]
    return np.concatenate(answers), np.concatenate([y[held] for held in masks])


def best_calibration(scores, one_hot, weights=None):
    doubt = 2 / (len(scores) + 2)
    truth = (1 - doubt) * one_hot + doubt / one_hot.shape[1]

    def loss(sharpness):
        return np.average(-np.sum(truth * log_softmax(sharpness * scores, axis=1), axis=1), weights=weights)

    found = minimize_scalar(loss, bounds=(0.01, 1000))
    return found.x, found.fun


@pytest.mark.parametrize("shape", [(60, 12), (30, 50)], ids=["primal", "dual"])
@pytest.mark.parametrize("scaling", ["none", "feature"])
def test_the_penalty_is_the_one_that_refitting_finds_best(shape, scaling):
    x, y = regression(*shape)
    folds = np.arange(len(x)) % 4 - 1  # a quarter of the rows is never held out
    trainer = ReadoutTrainer(scaling)
    trainer.add(x, y, folds)
    curve, readout = trainer.validation(), trainer.finish()
    best = curve.losses.argmin()
    for index in (10, 25, best):
        answers, truth = held_out(peer(curve.penalties[index], scaling), x, y, folds)
        assert curve.losses[index] == pytest.approx(np.mean((answers - truth) ** 2 / truth.var(axis=0)))
    assert curve.answers == pytest.approx(answers)
    assert readout.penalty == curve.penalties[best]
    assert readout.scores(x + 1) == pytest.approx(peer(readout.penalty, scaling).fit(x, y).predict(x + 1))
    power = 1 if scaling == "feature" else x.var(axis=0).mean()
    assert curve.penalties[[0, -1]] / (0.75 * len(x) * power) == pytest.approx([1e-7, 10**3.5], rel=0.15)


@pytest.mark.parametrize("scaling", ["none", "feature"])
def test_a_long_stream_is_validated_on_its_first_fold_and_trained_on_all(scaling, monkeypatch):
    monkeypatch.setattr(trainer_module, "KEPT_ROWS", 50)
    x, y = regression(200, 6)
    trainer = ReadoutTrainer(scaling)
    for rows in np.split(np.arange(200), [7, 40, 110]):
        trainer.add(x[rows], y[rows])
    readout, held = trainer.finish(), default_folds(200) == 0
    model = peer(readout.penalty, scaling)
    assert trainer.validation().answers == pytest.approx(model.fit(x[~held], y[~held]).predict(x[held]))
    assert readout.scores(x) == pytest.approx(model.fit(x, y).predict(x))
    trainer.add(*regression(200, 6))
    assert trainer.finish().validation.n_rows == 50


@pytest.mark.parametrize(("enough", "cheap", "n_rows"), [(20, 99, 60), (99, 2, 60), (20, 2, 24)])
def test_only_a_costly_system_stops_validating_once_it_has_enough_rows(enough, cheap, n_rows, monkeypatch):
    monkeypatch.setattr(trainer_module, "_ENOUGH_HELD_OUT", enough)
    monkeypatch.setattr(trainer_module, "_CHEAP_SIZE", cheap)
    trainer = ReadoutTrainer()
    trainer.add(*regression(60, 6), np.arange(60) % 5)
    assert trainer.validation().n_rows == n_rows


def test_a_reused_buffer_and_a_second_fit_leave_no_trace():
    x, y = regression(40, 5)
    ours, buffer = RidgeReadout(2.0).fit(-x, y).fit(x[:20], y[:20]), x[20:30].copy()
    ours.partial_fit(buffer, y[20:30])
    buffer[:] = x[30:]
    ours.partial_fit(buffer, y[30:])
    theirs = Ridge(2.0).fit(x, y)
    assert ours.coef_ == pytest.approx(theirs.coef_)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)
    assert repr(ours.trainer_.finish()) == "<Readout: 5 features to 2 target(s), scaling none, penalty 2>"


def test_sums_equal_the_covariance_across_panels():
    x, y = regression(30, 600)
    total, other = Sums(600, 2), Sums(600, 2)
    total.add(x[:4], y[:4])
    total.add(x[4:11], y[4:11])
    other.add(x[11:], y[11:])
    total.merge(other)
    expected = 29 * np.cov(x.T, y.T)
    np.testing.assert_allclose(np.tril(total.xx), np.tril(expected[:600, :600]), atol=1e-8)
    np.testing.assert_allclose(total.xy, expected[:600, 600:], atol=1e-6)


def test_no_penalty_gives_the_shortest_least_squares_solution():
    x, y = regression(40, 5)
    x = np.column_stack([x, x[:, 0] + x[:, 1], np.ones(40)])
    expected = np.linalg.pinv(x - x.mean(axis=0), rcond=1e-10) @ y
    assert RidgeReadout(0).fit(x, y).coef_ == pytest.approx(expected.T, abs=1e-6)
    assert RidgeReadout(1, "feature").fit(x, y).predict(x) == pytest.approx(peer(1, "feature").fit(x, y).predict(x))


@pytest.mark.parametrize(("rounding", "penalty"), [([-1e-3, 1.5e-3], 5e-4), ([1e-20, 1e-18], 0)])
def test_directions_that_are_rounding_alone_get_no_weight(rounding, penalty):
    matrix = np.diag([*rounding, 1e-2, 1.0])
    problem = RidgeProblem(matrix, np.ones((4, 1)), np.zeros(4), np.zeros(1), np.ones(4), np.float32)
    assert problem.solve(np.array([penalty]))[0].ravel() == pytest.approx(
        [0, 0, 1 / (1e-2 + penalty), 1 / (1 + penalty)]
    )


def test_many_penalties_resolve_what_single_precision_cannot():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(20, 20)))[0]
    matrix = rotation * np.logspace(-10, 0, 20) @ rotation.T
    problem = RidgeProblem(matrix, np.ones((20, 1)), np.zeros(20), np.zeros(1), np.ones(20), np.float32)
    expected = np.linalg.solve(matrix + 1e-9 * np.eye(20), problem.right)
    assert problem.solve(np.array([1e-9, 1]))[0][0] == pytest.approx(expected, rel=1e-3)


def test_row_scalings():
    rows = np.array([[4.0, -9, 0, 1], [2, 2, 2, 2]])
    assert scale_rows(rows, "sqrt")[0] == pytest.approx([2, -3, 0, 1])
    assert scale_rows(rows, "sample") == pytest.approx(np.array([[5, -8, 1, 2], [0, 0, 0, 0]]) / np.sqrt(94))


@pytest.mark.parametrize("sizes", [(40, 40, 40), (150, 40, 15), (200, 12, 12)], ids=str)
def test_a_classifier_equals_one_built_by_brute_force(sizes):
    x, labels, one_hot = classification(sizes)
    trainer = ReadoutTrainer(classes=np.arange(3))
    trainer.add(x[:50], labels[:50])
    trainer.add(x[50:], labels[50:])
    readout = trainer.finish()
    curve, best = readout.validation, readout.validation.losses.argmin()
    scores, truth = held_out(Ridge(readout.penalty), x, one_hot, default_folds(len(x)))
    assert trainer.validation().answers == pytest.approx(scores)
    assert curve.accuracies[best] == np.mean(scores.argmax(axis=1) == truth.argmax(axis=1))
    assert curve.losses[best] == pytest.approx(best_calibration(scores, truth)[1], rel=1e-4)

    factors = np.ones(3)
    if len(set(sizes)) > 1:
        candidates = [(max(sizes) / np.array(sizes)) ** power for power in np.linspace(0, 1, 21)]
        recalls = [balanced_accuracy_score(truth.argmax(axis=1), (scores * each).argmax(axis=1)) for each in candidates]
        factors = candidates[np.flatnonzero(np.array(recalls) >= max(recalls) - 0.005)[0]]
        assert readout.class_weights == pytest.approx(factors) and factors[2] > 1
    else:
        assert readout.class_weights is None
    expected = Ridge(readout.penalty).fit(x, one_hot).predict(x) * factors
    sharpness = best_calibration(scores * factors, truth, truth @ factors)[0]
    assert readout.sharpness == pytest.approx(sharpness, rel=1.5e-3)
    assert readout.scores(x) == pytest.approx(expected)
    assert np.array_equal(readout.decide(expected), expected.argmax(axis=1))
    assert readout.probabilities(expected) == pytest.approx(softmax(sharpness * expected, axis=1), abs=2e-3)


def test_a_flawless_validation_leaves_the_doubt_of_laplaces_rule():
    one_hot = np.eye(2)[np.arange(18) % 2]
    sharpness, _ = calibrate(one_hot, one_hot)
    assert 1 / (1 + np.exp(-sharpness)) == pytest.approx(19 / 20, abs=1e-3)


def test_weights_are_for_uneven_classes_and_only_where_they_help():
    assert [are_uneven(np.array([100, least])) for least in (44, 45, 60)] == [True, False, False]
    one_hot = np.eye(2)[[0] * 9 + [1]]
    assert choose_class_weights(one_hot, one_hot, np.array([9, 1])).tolist() == [1, 1]


@pytest.mark.parametrize("n_classes", [2, 5, 10])
def test_default_folds_are_even_within_classes_that_cycle(n_classes):
    for folds in default_folds(200 * n_classes).reshape(200, n_classes).T:
        assert np.bincount(folds) == pytest.approx([40] * 5, abs=4)


def test_bits_follow_the_gray_code():
    assert soft.gray_labels(4).tolist() == [[0, 0], [0, 1], [1, 1], [1, 0]]
    assert soft.bit_llrs(np.array([[0.5, 0.25, 0.15, 0.1]]))[0] == pytest.approx(np.log([0.75 / 0.25, 0.6 / 0.4]))
    assert soft.bit_llrs(np.eye(2)).ravel().tolist() == [30, -30]


def test_the_rate_of_a_binary_symmetric_channel_is_its_capacity():
    bits = np.arange(100)[:, None] % 2
    received = bits ^ (np.arange(100)[:, None] < 10)
    llrs = (1 - 2 * received) * np.log(9)
    assert soft.achievable_rate(llrs, bits) == pytest.approx(1 + 0.1 * np.log2(0.1) + 0.9 * np.log2(0.9))
    assert soft.achievable_rate(-llrs, bits) == 0
    assert soft.hardened(llrs, bits) == pytest.approx((1 - 2 * received) * np.log(90.5 / 10.5))


def test_reliability_of_a_case_worked_by_hand():
    confidence = np.array([0.62, 0.68, 0.64, 0.9, 1.0])
    table, error = soft.reliability(np.column_stack([confidence, 1 - confidence]), np.array([0, 0, 0, 1, 0]))
    assert table == pytest.approx(np.array([[1.94 / 3, 1, 3], [0.95, 0.5, 2]]))
    assert error == pytest.approx((1.06 + 0.9) / 5)
