import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from photelm import Rig, studies
from photelm.data import Dataset

RIG = Rig.load("free-space").with_features(128)


def rare(edges, seed, count=3000):
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=2 * count)
    samples = np.column_stack([risk + rng.normal(0, 0.8, 2 * count), rng.random((2 * count, 2))])
    return Dataset("rare", samples, np.digitize(risk, edges), is_test=np.arange(2 * count) >= count)


@pytest.mark.parametrize(("edges", "seed"), [([2.2], 0), ([1.5], 1), ([-2, 1.8], 2), ([1, 2], 3)])
def test_rare_classes_are_found_about_as_well_as_by_a_weighted_logistic_regression(edges, seed):
    data = rare(edges, seed)
    result = studies.run(data, RIG)
    peer = LogisticRegression(class_weight="balanced").fit(data.samples[:3000], data.targets[:3000])
    expected = balanced_accuracy_score(result.truth, peer.predict(data.samples[3000:]))
    assert result.score.metric == "balanced_accuracy"
    assert result.score.value == pytest.approx(balanced_accuracy_score(result.truth, result.predicted))
    assert result.score.value == pytest.approx(expected, abs=0.06)
    assert result.baselines["constant"].value == pytest.approx(1 / (len(edges) + 1))
    chances = result.model.predict_proba(data.samples[:200])
    assert np.array_equal(chances.argmax(axis=1), result.model.predict(data.samples[:200]))


def test_without_weights_the_rare_class_is_missed_and_the_summary_shows_it():
    result = studies.run(rare([2.2], 0), RIG, class_weights=False)
    assert result.summary()["recall"]["1"] < 0.2 and result.score.values["accuracy"] > 0.97
    assert "Recall per class" in str(result.page())
