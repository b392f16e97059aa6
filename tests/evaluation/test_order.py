"""Samples that were taken in the order of their targets. Nothing can be learned from drift."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

import photelm
from photelm import PhotelmError
from photelm.data import Dataset
from photelm.evaluation import pose_problems

LABELS = np.repeat(range(4), 100)
TIME = np.arange(400)[:, None]
DRIFTS = {
    "walk": lambda rng: np.cumsum(rng.normal(0, 1, (400, 144)), axis=0),
    "faint walk": lambda rng: np.cumsum(rng.normal(0, 0.15, (400, 144)), axis=0),
    "walk with pauses": lambda rng: np.cumsum(rng.normal(0, 1, (1200, 144)), axis=0)[TIME[:, 0] + 200 * LABELS],
    "ramp": lambda rng: TIME * rng.normal(0, 0.03, 144),
    "fading laser": lambda rng: -0.1 * TIME,
    "warming up": lambda rng: np.exp(-TIME / 150) * rng.normal(0, 20, 144),
    "walk under flicker": lambda rng: np.cumsum(rng.normal(0, 0.5, (400, 144)), axis=0) + rng.normal(0, 80, (400, 1)),
}


def frames(extra, seed=0):
    return 1000 + extra + np.random.default_rng(seed + 100).normal(0, 5, (400, 144))


def walk(seed=0):
    return frames(DRIFTS["walk"](np.random.default_rng(seed)), seed)


def split_of(samples, targets, measured=True, seed=0, **fields):
    features = samples.__getitem__ if measured else None
    return pose_problems(Dataset("d", samples, targets, **fields), seed, features=features)[0].split


FORMS = {"rows": np.asarray, "table": pd.DataFrame, "images": lambda rows: rows.reshape(-1, 12, 12)}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", [None, *FORMS])
@pytest.mark.parametrize("drift", DRIFTS)
def test_drift_through_classes_that_come_one_by_one_gives_no_score(drift, form, seed):
    samples = FORMS[form or "rows"](frames(DRIFTS[drift](np.random.default_rng(seed)), seed))
    with pytest.raises(PhotelmError, match="drift and class cannot be told apart"):
        split_of(samples, LABELS, measured=form is None)
    assert split_of(samples, LABELS, measured=form is None, is_shuffled=True).test.size


@pytest.mark.parametrize("signal", [0, 1, 50])
def test_steady_frames_are_tested_on_contiguous_blocks(signal):
    test = split_of(frames(np.random.default_rng(0).normal(0, signal, (4, 144))[LABELS]), LABELS).test.reshape(4, 20)
    assert (np.diff(test) == 1).all() and LABELS[test[:, 0]].tolist() == [0, 1, 2, 3]


def test_classes_that_differ_far_more_than_the_drift_are_scored():
    samples = walk() + np.random.default_rng(5).normal(0, 100, (4, 144))[LABELS]
    assert len(np.unique(split_of(samples, LABELS, measured=False).ties)) == 20


@pytest.mark.parametrize("count", [100, 150, 250, 300, 350, 400, 600, 700, 1797])
def test_sorted_digits_do_not_drift_though_writers_come_in_turn(count):
    images, labels = load_digits(return_X_y=True)
    order = np.argsort(labels[:count], kind="stable")
    assert len(np.unique(split_of(images[order], labels[order]).ties)) == 50


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_a_table_that_is_merely_sorted_is_split_as_usual(load):
    samples, labels = load(return_X_y=True)
    order = np.argsort(labels, kind="stable")
    ties = split_of(pd.DataFrame(samples[order]), labels[order], measured=False).ties
    assert ties is None or np.bincount(ties).max() <= 2


def test_mixed_classes_need_no_blocks_and_rounds_are_held_out_whole():
    assert split_of(walk(), np.arange(400) % 4).ties is None
    assert split_of(walk(), np.random.default_rng(0).random(400) < 0.03).ties is None
    assert np.array_equal(split_of(walk(), np.arange(400) // 20 % 4).ties, np.arange(400) // 20)


def test_a_faint_fading_of_the_laser_is_drift_too():
    speckle = np.random.default_rng(0).exponential(50, 144)
    with pytest.raises(PhotelmError, match="drift"):
        split_of(np.random.default_rng(1).poisson(speckle * (1 - 0.08 * TIME / 400)), LABELS)


@pytest.mark.parametrize("measured", [True, False])
@pytest.mark.parametrize("drift", ["walk", "ramp", "warming up"])
@pytest.mark.parametrize(
    "targets", [np.linspace(0, 1, 400), np.geomspace(9, 1, 400), np.arange(400) // 10 / 4], ids=["even", "log", "steps"]
)
def test_a_sweep_with_drift_gives_no_score(targets, drift, measured):
    with pytest.raises(PhotelmError, match="--shuffled"):
        split_of(frames(DRIFTS[drift](np.random.default_rng(0))), targets, measured)


def test_a_regression_that_was_only_sorted_is_scored():
    rng = np.random.default_rng(0)
    targets = np.sort(rng.random(400))
    assert split_of(frames(targets[:, None] * rng.normal(0, 20, 144)), targets).ties is None
    steps = np.arange(400) // 10 / 4
    assert split_of(frames(steps[:, None] * rng.normal(0, 5, 144)), steps).test.size
    assert split_of(walk(), rng.permutation(targets)).ties is None
    with pytest.raises(PhotelmError, match="swept"):
        split_of(walk(), targets)


def test_sweeps_back_and_forth_are_tested_on_the_last():
    targets = np.sin(np.arange(400) / 12)
    signal = targets[:, None] * np.random.default_rng(0).normal(0, 30, 144)
    drift, both = (photelm.fit(walk() + own, labels=targets, scaling="none") for own in (0, signal))
    assert drift.test_rows.tolist() == list(range(320, 400))
    assert drift.score.value > 0.8 * drift.baselines["constant"].value > 5 * both.score.value


def test_a_table_of_trends_is_scored_beside_the_place_of_its_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.cumsum(rng.normal(size=(300, 5)), axis=0) * [1, 10, 100, 1, 5], columns=list("abcde"))
    result = photelm.run(table, target="e", n_features=64)
    assert result.baselines["order"].value < 0.7 * result.baselines["constant"].value
    assert np.count_nonzero(np.diff(result.test_rows) > 1) < 5


@pytest.mark.parametrize("option", ["time", "ignore"])
def test_a_clock_tells_the_order_of_shuffled_rows(option):
    table = pd.DataFrame(walk()).assign(y=LABELS, taken=pd.date_range("2024-01-01", periods=400, freq="min"))
    with pytest.raises(PhotelmError, match="class by class"):
        photelm.run(table.sample(frac=1, random_state=0), target="y", **{option: "taken"})


def test_a_test_set_must_come_from_another_time():
    is_test = np.arange(400) % 5 == 0
    dataset = Dataset("d", walk(), LABELS, is_test=is_test)
    with pytest.raises(PhotelmError, match="class by class"):
        pose_problems(dataset)
    assert pose_problems(replace(dataset, samples=np.where(is_test[:, None], walk(1), walk())))


@pytest.mark.parametrize(
    "labels",
    [np.arange(400) // 34 % 4, np.append(np.repeat(range(4), 99), range(4)), np.where(TIME[:, 0] % 33, LABELS, 3)],
)
def test_every_class_is_tested_after_few_rounds_or_retakes(labels):
    for seed in range(5):
        assert np.bincount(labels[split_of(frames(0), labels, seed=seed).test], minlength=4).min() >= 15


def test_two_spirals_that_are_listed_in_order_are_divided_at_random():
    turn = np.linspace(0.5, 8, 150)
    arm = np.column_stack([turn * np.cos(turn), turn * np.sin(turn)])
    points = np.vstack([arm, -arm]) + 0.1 * np.random.default_rng(1).normal(size=(300, 2))
    assert photelm.run((points, np.repeat([0, 1], 150)), n_features=256).score.value > 0.7  # 0.23 by stretches
