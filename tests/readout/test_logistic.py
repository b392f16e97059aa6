from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LogisticRegression

from photelm.data import Dataset
from photelm.evaluation import Problem, Split, evaluate, sources
from photelm.readout.logistic import logistic_readout
from photelm.readout.penalty_path import Standardized


def evaluated(features, labels, kind):
    rows = np.arange(len(labels))
    problem = Problem(Dataset("made", features, labels, "classification"), Split(rows[::2], rows[1::2], "halves"))
    return evaluate(problem, replace(sources.in_memory(features), readout=kind))


@pytest.mark.parametrize("scaling", ["none", "feature"])
def test_the_solution_is_scikit_learns(scaling):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 6)) @ rng.normal(size=(6, 6)) * [1, 1, 1, 10, 10, 0.1] + 50
    labels = np.array(["a", "b", "c"])[(x[:, :3] + 2 * rng.normal(size=(400, 3))).argmax(axis=1)]
    readout = logistic_readout(Standardized.of(x, scaling), labels, [np.arange(400) % 4 == 0], penalty=5.0)
    scaled = (x - x.mean(axis=0)) / (x.std(axis=0) if scaling == "feature" else 1)
    peer = LogisticRegression(C=0.2, tol=1e-8, max_iter=10_000).fit(scaled, labels)
    found = replace(readout, sharpness=1.0).probabilities(readout.scores(x))
    assert found == pytest.approx(peer.predict_proba(scaled), abs=0.01)


def test_validation_finds_that_ridge_masks_a_middle_class():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=1200)
    x = np.column_stack([labels + 0.2 * rng.normal(size=1200), rng.normal(size=1200)])
    ridge, chosen = (evaluated(x, labels, kind) for kind in ("ridge", "auto"))
    assert ridge.score.value < 0.85 and chosen.readout.kind == "logistic"
    assert chosen.score.value == pytest.approx(1 - 4 / 3 * 0.0062, abs=0.015)  # Bayes's limit, with Q(2.5)


def test_a_network_reads_what_no_line_can():
    x = np.random.default_rng(0).normal(size=(1600, 2))
    labels = (x[:, 0] * x[:, 1] > 0).astype(int)
    linear, network = (evaluated(x, labels, kind) for kind in ("auto", "network"))
    assert linear.score.value < 0.65 and network.score.value > 0.96 and network.readout.kind == "network"


def test_the_lasso_is_scikit_learns_and_finds_the_few_features_that_matter():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 40)) + rng.normal(size=(600, 1)) + 20
    y = x[:, :3] @ [2, -1, 0.5] + 0.3 * rng.normal(size=600)
    rows = np.arange(600)
    problem = Problem(Dataset("made", x, y, "regression"), Split(rows[:400], rows[400:], "made"))
    fixed, chosen = (
        evaluate(problem, replace(sources.in_memory(x, penalty=own), readout="lasso")) for own in (0.05, None)
    )
    peer = Lasso(0.05, tol=1e-10, max_iter=100_000).fit(x[:400], y[:400])
    assert fixed.readout.weights[:, 0] == pytest.approx(peer.coef_, abs=0.01)
    assert fixed.predicted == pytest.approx(peer.predict(x[400:]), abs=0.03)
    assert (
        np.flatnonzero(fixed.readout.weights).tolist()[:3] == [0, 1, 2] and np.count_nonzero(fixed.readout.weights) < 10
    )
    assert chosen.score.values["rmse"] == pytest.approx(0.3, abs=0.04)


def test_a_rare_class_is_found_by_the_logistic_readout_too():
    rng = np.random.default_rng(0)
    labels = (rng.random(6000) < 0.03).astype(int)
    found = evaluated(rng.normal(size=(6000, 2)) + [2, 0] * labels[:, None], labels, "logistic")
    assert found.score.metric == "balanced_accuracy" and found.score.value == pytest.approx(0.841, abs=0.05)
