"""One check serves every kind and size of data. The labels here are noise, so only a leak can score."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import photelm
from photelm import PhotelmError, Rig, Sound
from photelm.data import Dataset, load_dataset
from photelm.evaluation import pose_problems
from photelm.evaluation.seen import having_seen

from support import BENCH_RIG, data_path, splits_of


def noisy(things, copies, shape, noise, seed=0):
    rng = np.random.default_rng(seed)
    source = rng.permutation(np.repeat(np.arange(things), copies))
    samples = rng.uniform(40, 200, (things, *shape))[source] + rng.normal(0, noise, (len(source), *shape))
    return samples, rng.permutation(things)[source] % 2, source


def shared(split, source):
    return np.isin(source[split.test], source[split.train]).mean()


@pytest.mark.parametrize(("things", "copies", "noise"), [(60, 4, 3), (60, 2, 25), (20, 50, 12), (10, 200, 4)])
def test_noisy_copies_of_images_of_unequal_sizes(things, copies, noise):
    images, labels, source = noisy(things, copies, (16, 16), noise)
    images = [image[:15] if own == source[0] else image for image, own in zip(images, source, strict=True)]
    assert shared(splits_of(Dataset("d", images, labels))[0], source) == 0


def test_takes_of_a_sound():
    waves, labels, source = noisy(40, 4, (2000,), 4)
    assert shared(splits_of(Dataset("d", [Sound(wave, 8000) for wave in waves], labels))[0], source) == 0


def test_copies_among_very_many_samples():
    samples, labels, source = noisy(26_000, 2, (12,), 1)
    assert shared(splits_of(Dataset("d", samples, labels))[0], source) < 0.001


def test_a_few_blatant_copies_are_found_too():
    samples, labels, _ = noisy(300, 1, (16, 16), 0)
    samples[1] = samples[0] + np.random.default_rng(0).normal(0, 1, (16, 16))
    ties = splits_of(Dataset("d", samples, labels))[0].ties
    assert ties[0] == ties[1] and len(np.unique(ties)) == 299


@pytest.mark.parametrize("count", [100, 500, 1797])
@pytest.mark.parametrize("name", ["digits", "mnist", "fashion-mnist"])
def test_distinct_images_are_no_copies(name, count):
    if name != "digits":
        data_path(name)
    some = load_dataset(name).subset(np.arange(count))
    assert splits_of(Dataset("d", some.samples, some.targets))[0].ties is None


def test_the_years_of_a_firm_are_no_copies():
    rng = np.random.default_rng(0)
    firms, years = np.divmod(np.arange(220), 20)
    sizes = rng.lognormal(0, 1.5, (11, 1))[firms] * np.exp(0.05 * years[:, None] + rng.normal(0, 0.1, (220, 3)))
    table = pd.DataFrame(sizes[:, :2]).assign(firm=np.array(list("abcdefghijk"))[firms], year=1935 + years)
    assert not any("another" in note for note in pose_problems(Dataset("d", table, sizes[:, 2]))[0].dataset.notes)


@pytest.mark.parametrize("name", ["population", "employed"])
def test_a_rising_count_is_a_real_input(name):
    rng = np.random.default_rng(0)
    rising = 200_000 + np.cumsum(rng.integers(150, 250, 300))
    table = pd.DataFrame({name: rising, "other": rng.random(300)})
    assert name in pose_problems(Dataset("d", table, rising / 1e4 + rng.normal(0, 0.01, 300)))[0].dataset.samples


def test_a_category_that_explains_much_of_a_regression_is_a_real_input():
    rng, states = np.random.default_rng(0), np.arange(600) % 30
    table = pd.DataFrame({"order": [f"{'abcde'[n % 5]}{'uvwxyz'[n // 5]}" for n in states], "x": rng.random(600)})
    assert pose_problems(Dataset("d", table, states + rng.normal(0, 1, 600)))[0].dataset.samples.shape[1] == 2


def test_a_copy_of_the_target_is_asked_about():
    table = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=list("abc"))
    with pytest.raises(PhotelmError, match="'c' of d equals the target"):
        pose_problems(Dataset("d", table, table["c"].to_numpy()))


@pytest.mark.parametrize("study", [photelm.run, photelm.fit])
def test_the_groups_of_an_export_hold_in_every_command(tmp_path, study):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    x = rng.normal(size=(30, 16))[groups] + rng.normal(size=(120, 16))  # too far apart to be copies
    recording = photelm.record((x, groups % 2), BENCH_RIG, bench="virtual", out=tmp_path / "a", group=groups)
    result = study(photelm.export(recording, out=tmp_path / "e.npz").path, folds=5)
    assert "whole groups" in result.data.split


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_a_trained_rig_knows_samples_and_not_files(form):
    samples, labels, _ = noisy(200, 1, (6,), 0)
    rig = having_seen(Rig.load("free-space"), Dataset("d", form(samples), labels), np.arange(160))
    less_one = Dataset("e", form(samples[1:].astype("f4")), labels[1:])
    assert pose_problems(less_one, 3, rigs=[rig])[0].split.test.tolist() == list(range(159, 199))
    with pytest.raises(PhotelmError, match="159 of the 199"):
        pose_problems(less_one, folds=5, rigs=[rig])
    mostly_new = Dataset("f", form(samples[150:]), labels[150:])
    tested = np.concatenate([own.split.test for own in pose_problems(mostly_new, folds=5, rigs=[rig])])
    assert sorted(tested) == list(range(10, 50))


@pytest.mark.parametrize("place", [17, 590, slice(None)], ids=["training", "test", "all"])
def test_one_hot_pixel_sets_no_scale_in_a_reconstruction(place):
    images = (100 + 60 * np.kron(load_digits().images[:600], np.ones((2, 2)))).astype("u2")
    frames, hot = np.random.default_rng(0).poisson(400, (600, 12, 12)), images.copy()
    hot[place, 3, 3] = 65535
    clean, spoiled = (
        photelm.fit((frames[:500], own[:500]), test=(frames[500:], own[500:]), task="reconstruction").metrics
        for own in (images, hot)
    )
    assert spoiled == pytest.approx(clean, abs=0.07)


def test_a_wild_target_that_is_kept_does_not_set_the_scale_of_the_error():
    targets = np.append(np.linspace(0, 1, 99), 1e6)
    (problem,) = pose_problems(Dataset("d", np.random.default_rng(0).random((100, 2)), targets, "regression"))
    assert problem.score(targets[:5] + 0.1, np.arange(5)).value == pytest.approx(0.1)


def test_an_input_that_runs_ahead_of_a_series_is_asked_about():
    flow = np.random.default_rng(0).random(200)
    with pytest.raises(PhotelmError, match="gives the forecast away"):
        photelm.forecast(pd.DataFrame({"next": flow[1:], "flow": flow[:-1]}), target="flow")


@pytest.mark.parametrize("copies", [2, 3, 5, 6, 8, 12, 16, 17, 30])
@pytest.mark.parametrize(("shape", "noise"), [((8,), 1), ((20,), 6), ((16, 16), 20)])
def test_copies_are_found_whatever_their_number(copies, shape, noise):
    samples, labels, source = noisy(50, copies, shape, noise, seed=copies)
    assert shared(splits_of(Dataset("d", samples, labels))[0], source) == 0


@pytest.mark.parametrize("bits", [2, 3, 4])
def test_the_corners_of_a_noisy_parity_are_no_copies(bits):
    rng = np.random.default_rng(bits)
    corners = rng.integers(0, 2, (600, bits))
    dataset = Dataset("d", corners + 0.05 * rng.normal(size=corners.shape), corners.sum(axis=1) % 2)
    assert pose_problems(dataset)[0].copies is None


def test_the_user_may_say_that_clumps_are_no_copies():
    samples, labels, _ = noisy(50, 8, (8,), 1)
    assert photelm.run((samples, labels), n_features=256).score.value < 0.75
    assert photelm.run((samples, labels), n_features=256, independent=True).score.value > 0.95


def test_copies_count_as_one_sample_in_an_interval():
    samples, labels, _ = noisy(10, 100, (16, 16), 4)
    problem = pose_problems(Dataset("d", samples, labels))[0]
    perfect = problem.score(labels[problem.split.test])
    assert perfect.intervals["accuracy"] == pytest.approx((0.342, 1), abs=1e-3)  # Wilson's, for 2 of 2


@pytest.mark.parametrize("column", [np.arange(400) // 12, 45000 + np.arange(400) / 1200], ids=["plate", "day"])
def test_a_numbering_is_asked_about_in_shuffled_rows_too(column):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=list("abc"))
    table = noise.assign(d=column, label=np.arange(400) // 100).sample(frac=1, random_state=0)
    with pytest.raises(PhotelmError, match=r"'d' of .* may be an identifier"):
        pose_problems(load_dataset(table))
