"""Splits and scores against SciPy, scikit-learn and brute force. benchmarks/mutants shows what these notice."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, recall_score, root_mean_squared_error

from photelm.common.folds import group_folds, stratified_folds
from photelm.data import Dataset
from photelm.evaluation.metrics import Score, mean_interval, recalls, score_labels, score_values
from photelm.evaluation.problem import Problem, pose_problems
from photelm.evaluation.scoring import evaluate, pooled, validate
from photelm.evaluation.sources import FeatureSource
from photelm.evaluation.splits import Split

from support import splits_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100, 6))
VALUES = X @ RNG.normal(size=6) + RNG.normal(size=100)
LABELS = RNG.permutation(np.repeat([0, 1, 2], [70, 20, 10]))
ROWS = np.arange(100)


def source(penalty=None):
    return FeatureSource(lambda rows: (X[block] for block in np.array_split(rows, 3)), 6, "none", penalty)


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_stratified_and_drawn_anew_for_each_seed(seed):
    folds = stratified_folds(np.column_stack([VALUES, X[:, 0]]), 5, seed)
    runs = folds[np.argsort(VALUES)].reshape(20, 5)
    assert (np.sort(runs) == np.arange(5)).all()
    assert len(set(runs[:, 0])) > 2  # no fold always gets the smallest of a run
    neighbors = stratified_folds(np.zeros(100), 5, seed).reshape(20, 5)
    assert (np.sort(neighbors) != np.arange(5)).any()  # the order of the rows plays no part
    for groups in (None, ROWS // 4):
        first, again, other = (splits_of(Dataset("d", X, LABELS, groups=groups), seed + k)[0] for k in (0, 0, 1))
        assert len(first.test) == 20
        assert np.array_equal(np.sort([*first.train, *first.test]), ROWS)
        assert np.array_equal(first.test, again.test) and not np.array_equal(first.test, other.test)


def test_folds_of_groups_are_even_in_samples():
    groups = np.repeat(np.arange(42), [15, 15] + [1] * 40)
    spreads = [np.ptp(np.bincount(group_folds(groups, 2, seed))) for seed in range(20)]
    assert max(spreads) <= 15 and np.median(spreads) <= 2


@pytest.mark.parametrize("size", [2, 20])
def test_validation_keeps_tied_rows_together(size):
    ties, train = np.arange(1000) // size, np.arange(99, 1000)
    folds = Split(train, np.arange(99), "", ties).validation_folds()
    assert len(set(zip(ties[train], folds, strict=True))) == len(set(ties[train]))
    assert np.bincount(folds) == pytest.approx([180] * 5, abs=20)
    assert np.array_equal(Split(train, np.arange(99), "", folds=ties).validation_folds(), ties[train])


def test_a_chain_of_groups_and_copies_stays_together():
    samples = X.copy()
    samples[[2, 50]] = samples[[1, 3]]  # rows 0 and 1 are a group, 1 and 2 copies, 2 and 3 a group, 3 and 50 copies
    splits = splits_of(Dataset("d", samples, VALUES, groups=ROWS // 2), 0, 4)
    assert sorted(np.isin([0, 1, 2, 3, 50, 51], split.test).sum() for split in splits) == [0, 0, 0, 6]
    assert np.array_equal(np.sort(np.concatenate([split.test for split in splits])), ROWS)


def test_a_given_test_set_holds_unless_it_leaks():
    samples = X.copy()
    samples[99] = samples[0]
    (split,) = splits_of(Dataset("d", samples, VALUES, is_test=ROWS >= 75), 0)
    assert (split.train.tolist(), split.test.tolist()) == (list(range(75)), list(range(75, 99)))
    assert (split.n_overlap, split.n_copies) == (1, 1)
    (split,) = splits_of(Dataset("d", X, VALUES, is_test=ROWS >= 75, groups=ROWS // 10), 0)
    assert not set(split.train // 10) & set(split.test // 10)
    assert len(splits_of(Dataset("d", X, VALUES, is_test=ROWS >= 75), 0, folds=3)) == 3


@pytest.mark.parametrize("seed", range(6))
def test_a_class_is_tested_if_it_can_be_trained_too(seed):
    labels = np.concatenate([[7, 8, 9], ROWS[3:] % 2])
    (split,) = splits_of(Dataset("d", X, labels, "classification"), seed)
    assert set(labels[split.test]) == {0, 1}
    (split,) = splits_of(Dataset("d", X, ROWS // 10, "classification", groups=ROWS // 5), seed)
    assert set(split.test // 10) == set(split.train // 10) == set(range(10))


def test_a_shrunk_problem_keeps_its_sides_and_proportions():
    (whole,) = pose_problems(Dataset("d", X, VALUES))
    small = whole.shrunk(50).split
    assert (len(small.train), len(small.test)) == (40, 10)
    assert set(small.train) < set(whole.split.train) and set(small.test) < set(whole.split.test)
    assert not np.array_equal(pose_problems(Dataset("d", X, VALUES), seed=1)[0].split.test, whole.split.test)


def test_scores_of_labels_equal_their_peers():
    predicted = np.where(ROWS % 4 == 0, 0, LABELS)
    score = score_labels(LABELS, predicted)
    wilson = binomtest(int(np.sum(predicted == LABELS)), 100).proportion_ci(method="wilson")
    assert (score.metric, score.value) == ("accuracy", np.mean(predicted == LABELS))
    assert score.intervals["accuracy"] == pytest.approx(tuple(wilson))
    assert score.values["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(LABELS, predicted))
    assert list(recalls(LABELS, predicted).values()) == pytest.approx(recall_score(LABELS, predicted, average=None))
    # A mean of three recalls is as precise as 9 / sum(1 / n) equal samples. Wilson's bound is then n / (n + z^2).
    count = 9 / (1 / 70 + 1 / 20 + 1 / 10)
    assert score_labels(LABELS, LABELS).intervals["balanced_accuracy"] == pytest.approx((count / (count + 3.84146), 1))


def test_scores_of_values_equal_their_peers():
    truth, predicted, span = X[:, :2], X[:, 2:4], np.array([2.0, 8.0])
    score = score_values(truth, predicted, span)
    assert score.values["rmse"] == pytest.approx(root_mean_squared_error(truth.ravel(), predicted.ravel()))
    assert score.value == pytest.approx(root_mean_squared_error((truth / span).ravel(), (predicted / span).ravel()))
    squares = np.mean((truth - predicted) ** 2, axis=1)
    assert np.square(score.intervals["rmse"]) == pytest.approx(mean_interval(squares))
    assert Score({"nrmse": 1}, {}).beats(Score({"nrmse": 2}, {}))
    assert Score({"accuracy": 0.9}, {}).beats(Score({"accuracy": 0.8}, {}))


def test_a_bootstrap_interval_matches_the_normal_one():
    values, weights = np.random.default_rng(1).normal(size=3000), np.arange(3000) % 2
    for chosen, interval in [(values, mean_interval(values)), (values[1::2], mean_interval(values, None, weights))]:
        error = chosen.std() / np.sqrt(len(chosen))
        assert (interval - chosen.mean()) / error == pytest.approx([-1.96, 1.96], abs=0.22)


def test_a_problem_widens_its_intervals_for_ties_and_picks_its_headline():
    bad = np.isin(ROWS // 10, [1, 4, 8])  # whole groups go wrong together
    for targets, predicted in [(LABELS, np.where(bad, 5, LABELS)), (VALUES, VALUES + bad)]:
        free, tied = (Problem(Dataset("d", X, targets), Split(ROWS, ROWS, "", ties)) for ties in (None, ROWS // 10))
        narrow, wide = (problem.score(predicted) for problem in (free, tied))
        assert wide.metric == ("balanced_accuracy" if targets is LABELS else "nrmse")
        assert 2 < np.ptp(wide.intervals[wide.metric]) / np.ptp(narrow.intervals[wide.metric]) < 6
    assert free.score(VALUES[:5] + 1, ROWS[:5]).value == pytest.approx(1 / np.ptp(VALUES))


def test_cross_validation_equals_scikit_learns():
    problems = pose_problems(Dataset("d", X, VALUES), folds=4)
    expected = np.empty(100)
    for split in (problem.split for problem in problems):
        expected[split.test] = Ridge(3).fit(X[split.train], VALUES[split.train]).predict(X[split.test])
    rows, predicted, score = pooled([evaluate(problem, source(3)) for problem in problems])
    assert np.array_equal(rows, ROWS) and predicted == pytest.approx(expected)
    assert score.values["rmse"] == pytest.approx(root_mean_squared_error(VALUES, expected))


def test_validation_holds_out_the_problems_own_folds():
    folds = ROWS % 2
    found = validate(Problem(Dataset("d", X, VALUES), Split(ROWS[:80], ROWS[80:], "", folds=folds)), source(3))
    even, odd = ROWS[:80:2], ROWS[1:80:2]
    expected = [Ridge(3).fit(X[kept], VALUES[kept]).predict(X[held]) for kept, held in [(odd, even), (even, odd)]]
    assert found.answers.ravel() == pytest.approx(np.concatenate(expected))


@pytest.mark.parametrize("weighted", [True, False])
def test_classes_and_their_weights_come_from_training_rows(weighted):
    labels = np.where(ROWS == 99, 5, LABELS)
    (problem,) = pose_problems(Dataset("d", X, labels, "classification", ROWS >= 80), class_weights=weighted)
    readout = evaluate(problem, source()).readout
    assert readout.classes.tolist() == [0, 1, 2]
    assert (readout.class_weights is not None) == weighted


def test_a_data_set_prints_in_one_line():
    dataset = Dataset("d", X, LABELS, "classification", ROWS >= 80, ROWS // 10)
    assert repr(dataset) == "<Dataset d: 100 samples of shape (6,), 3 classes, 20 for testing, 10 groups>"
