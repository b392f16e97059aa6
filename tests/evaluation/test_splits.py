from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from photelm import PhotelmError
from photelm.data import Dataset, load_dataset
from photelm.evaluation import pose_problems

from support import splits_of


def noise(count=150, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((count, 4)), rng.integers(0, 3, count)


@pytest.mark.parametrize("seed", range(3))
def test_folds_cover_the_data_once_and_are_stratified(seed):
    samples, _ = noise(120)
    labels = np.random.default_rng(seed).permutation(np.repeat([0, 1, 2], [60, 40, 20]))
    splits = splits_of(Dataset("d", samples, labels), seed, folds=4)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(120))
    for split in splits:
        assert np.bincount(labels[split.test]).tolist() == [15, 10, 5]
        assert sorted([*split.train, *split.test]) == list(range(120))
    assert np.bincount(labels[splits_of(Dataset("d", samples, labels), seed)[0].test]).tolist() == [12, 8, 4]


def test_the_only_sample_of_a_class_stays_in_training():
    labels = np.append(np.arange(40) % 2, 7)
    for seed in range(20):
        assert 40 in splits_of(Dataset("d", noise(41)[0], labels), seed)[0].train


@pytest.mark.parametrize("folds", [None, 4])
@pytest.mark.parametrize(
    "form", [np.asarray, pd.DataFrame, lambda rows: rows.reshape(-1, 2, 2), lambda rows: list(rows.reshape(-1, 2, 2))]
)
@pytest.mark.parametrize("grouped", [False, True])
def test_copies_and_groups_stay_on_one_side_of_every_split(form, folds, grouped):
    samples, labels = noise()
    source = np.random.default_rng(0).permutation(np.append(np.arange(150), np.repeat(np.arange(20), 3)))
    groups = np.arange(210) // 2 if grouped else None
    splits = splits_of(Dataset("d", form(samples[source]), labels[source], groups=groups), 0, folds)
    for split in splits:
        assert split.n_copies == 60
        for tied in (source, groups) if grouped else (source,):
            assert not set(tied[split.train]) & set(tied[split.test])
            inner = split.validation_folds()
            assert len(set(zip(tied[split.train], inner, strict=True))) == len(set(tied[split.train]))
            assert len(set(inner)) == 5


def test_a_picture_saved_in_two_formats_is_a_copy(tmp_path):
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 255, (20, 5, 5), np.uint8)):
        (tmp_path / str(number % 2)).mkdir(exist_ok=True)
        for suffix in ("png", "bmp"):
            Image.fromarray(pixels).save(tmp_path / str(number % 2) / f"{number}.{suffix}")
    assert splits_of(load_dataset(tmp_path), 0)[0].n_copies == 20


def test_rows_of_few_possible_values_are_independent():
    bits = np.random.default_rng(0).integers(0, 2, (400, 2))
    split = splits_of(Dataset("xor", pd.DataFrame(bits), bits[:, 0] ^ bits[:, 1]), 0)[0]
    assert (split.n_copies, len(split.test), len(np.unique(bits[split.train], axis=0))) == (396, 80, 4)


def test_a_given_test_set_is_scored_without_its_overlap():
    samples, labels = noise()
    rows = np.append(np.arange(100), np.arange(90, 150))
    dataset = Dataset("d", samples[rows], labels[rows], is_test=np.arange(160) >= 100)
    split = splits_of(dataset, 0)[0]
    assert (split.n_overlap, split.test.tolist(), len(split.train)) == (10, list(range(110, 160)), 100)
    assert "10 of its 60" in split.notes[-1]
    with pytest.raises(PhotelmError, match="all 10 test samples"):
        splits_of(dataset.subset(np.arange(110)), 0)


def test_groups_are_not_named_and_impossible_folds_are_refused():
    dataset = Dataset("d", *noise(), groups=np.repeat(["Ada", "Bo", "Cy"], 50))
    assert splits_of(dataset, 0)[0].description == "1 of 3 groups held out whole, with seed 0"
    with pytest.raises(PhotelmError, match="3 groups"):
        splits_of(dataset, 0, 4)
    with pytest.raises(PhotelmError, match="2 to 150 folds"):
        splits_of(replace(dataset, groups=None), 0, 10**12)


@pytest.mark.parametrize("burst", [2, 3, 8])
def test_exposures_of_one_pattern_stay_together_in_any_order(burst):
    rng = np.random.default_rng(0)
    source = rng.permutation(np.repeat(np.arange(100), burst))
    exposures = rng.poisson(rng.exponential(60, (100, 12, 12))[source])
    split = splits_of(Dataset("d", exposures, rng.integers(0, 4, 100)[source]), 0)[0]
    assert not set(source[split.train]) & set(source[split.test])


def test_rows_that_differ_by_rounding_stay_together():
    samples, labels = noise()
    table = pd.DataFrame(np.vstack([samples.round(4), samples.round(3), samples.astype("f4")]))
    split = splits_of(Dataset("d", table, np.tile(labels, 3)), 0)[0]
    assert not set(split.train % 150) & set(split.test % 150)


@pytest.mark.parametrize("width", [1, 3, 5, 10, 100])
def test_independent_samples_and_tight_classes_are_not_tied(width):
    rng = np.random.default_rng(width)
    labels = np.arange(400) % 50
    for samples in (
        rng.lognormal(size=(400, width)),
        rng.normal(size=(50, width))[labels] + rng.normal(0, 1e-3, (400, width)),
    ):
        ties = splits_of(Dataset("d", samples, labels), 0)[0].ties
        assert ties is None or len(np.unique(ties)) > 350
    assert splits_of(Dataset("d", *load_digits(return_X_y=True)), 0)[0].ties is None


def test_a_code_for_a_missing_target_is_asked_about():
    samples, _ = noise()
    targets = np.where(np.arange(150) % 30, samples[:, 0], -999)
    with pytest.raises(PhotelmError, match="5 targets are -999"):
        pose_problems(Dataset("d", samples, targets))
    assert pose_problems(Dataset("d", samples, targets, "regression"))


def shares_a_side(split, things):
    return not set(things[split.train]) & set(things[split.test])


@pytest.mark.parametrize("as_table", [True, False])
@pytest.mark.parametrize("extra", [np.repeat([1, 2, 3], 100), np.random.default_rng(1).normal(21, 1, (300, 2))])
def test_rows_that_differ_only_in_bookkeeping_stay_together(extra, as_table):
    rng, things = np.random.default_rng(0), np.tile(np.arange(100), 3)
    samples = np.column_stack([rng.normal(size=(100, 6)).round(2)[things], extra])
    dataset = Dataset("d", pd.DataFrame(samples) if as_table else samples, rng.integers(0, 3, 100)[things])
    assert all(shares_a_side(split, things) for split in splits_of(dataset, 0, folds=5))


@pytest.mark.parametrize("levels", [2, 25, 1000])
def test_independent_rows_of_rounded_numbers_are_no_copies(levels):
    rng = np.random.default_rng(0)
    samples = pd.DataFrame(rng.integers(0, levels, (5000, 4)))
    (split,) = splits_of(Dataset("d", samples, rng.integers(0, 2, 5000)), 0)
    assert not any("a few columns" in note for note in split.notes)


@pytest.mark.parametrize("shape", [(16, 16), (256,)])
@pytest.mark.parametrize("black", [0, 200])
def test_exposure_brackets_stay_together(shape, black):
    rng, things = np.random.default_rng(0), np.repeat(np.arange(80), 3)
    light = rng.exponential(300, (80, 256))[things] * np.tile([0.5, 1, 4], 80)[:, None]
    frames = (black + rng.poisson(light)).clip(0, 4095).reshape(-1, *shape)
    assert shares_a_side(splits_of(Dataset("d", frames, rng.integers(0, 3, 80)[things]), 0)[0], things)


@pytest.mark.parametrize("seed", range(10))
def test_whole_groups_leave_no_class_untested(seed):
    patients = np.repeat(np.arange(43), 5)
    labels = np.repeat([0, 1, 2], [15, 25, 3])[patients]
    (split,) = splits_of(Dataset("d", noise(215)[0], labels, groups=patients), seed)
    assert shares_a_side(split, patients)
    assert np.bincount(labels[split.test]).tolist() == [15, 25, 5]


@pytest.mark.parametrize("wild", [[65535] * 30, [9.9e37] * 3, [-9999], [4321.5], "total"])
def test_a_wild_target_is_asked_about(wild):
    targets = np.random.default_rng(0).normal(1, 2, 150)
    targets = np.append(targets, targets.sum() if wild == "total" else wild)
    dataset = Dataset("d", noise(len(targets))[0], np.column_stack([np.linspace(0, 1e6, len(targets)), targets]))
    with pytest.raises(PhotelmError, match="--task regression"):
        pose_problems(dataset)
    assert pose_problems(replace(dataset, task="regression"))


@pytest.mark.parametrize("seed", range(10))
def test_a_heavy_tail_is_not_wild(seed):
    rng = np.random.default_rng(seed)
    targets = np.column_stack(
        [rng.lognormal(0, 1.5, 150), rng.pareto(2, 150), rng.random(150) * (rng.random(150) < 0.3)]
    )
    assert pose_problems(Dataset("d", noise()[0], targets))


@pytest.mark.parametrize("repeats", [15, 40])
def test_dozens_of_replicates_stay_together(repeats):
    rng, things = np.random.default_rng(0), np.repeat(np.arange(20), repeats)
    spectra = rng.normal(size=(20, 50))[things] + 0.05 * rng.normal(size=(len(things), 50))
    assert shares_a_side(splits_of(Dataset("d", spectra, things % 2), 0)[0], things)


def test_the_clusters_of_a_class_are_no_replicates():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(12), 30)
    samples = rng.normal(size=(12, 30))[clusters] + 0.4 * rng.normal(size=(360, 30))
    assert splits_of(Dataset("d", samples, clusters % 2), 0)[0].ties is None


@pytest.mark.parametrize(("mean", "code"), [(500, -999), (3, -200), (50, -99)])
def test_one_negative_target_that_recurs_is_asked_about(mean, code):
    targets = mean * np.random.default_rng(0).normal(1, 0.3, 150).clip(0)
    targets[::12] = code
    with pytest.raises(PhotelmError, match=f"13 targets are {code}"):
        pose_problems(Dataset("d", noise()[0], targets))


@pytest.mark.parametrize("n_numbers", [1, 2, 4])
def test_the_rows_of_a_category_are_no_replicates(n_numbers):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, n_numbers))).assign(kind=np.repeat(list("abcdefghijklmno"), 40))
    ties = splits_of(Dataset("d", table, rng.normal(size=600)), 0)[0].ties
    assert ties is None or np.bincount(ties).max() < 5
