import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

pytest.importorskip("torch")

import photelm
from photelm import PhotelmError, PhotonicClassifier, PhotonicRegressor, Rig
from photelm.data import Dataset, load_dataset
from photelm.evaluation import Inputs, pose_problems
from photelm.evaluation.seen import having_seen
from photelm.nn.misalignment import misaligned
from photelm.simulation import Reference
from photelm.training.optics import forget, train_optics

from support import relative_error

# The preset with a third of its pixels per side, and cells and regions to suit the 8 x 8 digits.
SMALL = {"slm.active_area": [192, 192], "camera.pixel_pitch": "20 um", "camera.region_step": 58}
RIG = Rig.load("diffractive").with_settings(SMALL)
X, Y = load_digits(return_X_y=True)
IMAGES = X.reshape(-1, 8, 8)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    result = photelm.run("digits", RIG, train_optics=True, epochs=25)
    return result, result.save(tmp_path_factory.mktemp("trained") / "result")


def test_training_beats_the_same_optics_untrained_and_survives_its_tolerances(trained):
    result, _ = trained
    assert result.score.value > 0.96 > 0.92 > result.baselines["untrained"].value
    assert result.baselines["digital_network"].value > 0.95
    assert abs(result.training.misalignment_loss) < 0.02
    by_scale = dict(result.training.misalignment["scale"])
    assert by_scale[1] == pytest.approx(by_scale[0], abs=0.02) and by_scale[4] < by_scale[0] - 0.05
    assert result.training.efficiency > result.training.untrained_efficiency
    photons = dict(result.training.photons)
    assert photons[1e2] < 0.6 and photons[1e7] > 0.96


def test_an_error_of_scale_is_that_of_a_lens_with_another_focal_length():
    rig, shown = RIG.with_settings({"tolerances.scale": 0.02}).built(0), IMAGES[:2] / 16
    longer = dict.fromkeys(["to-lens.distance", "lens.focal_length", "to-camera.distance"], 0.175 * 1.02)
    built, off, expected = (
        Reference(own, (8, 8)).power(shown)
        for own in (rig, misaligned(rig, (0, 0, 0, 0, 1)), rig.with_settings(longer))
    )
    assert relative_error(off, expected) < 1e-3 and relative_error(built, expected) > 0.1


def test_the_saved_rig_is_the_trained_one_and_its_bitmap_is_what_the_slm_shows(trained):
    result, folder = trained
    again = photelm.run("digits", folder / "rig.toml")
    assert again.score.value == pytest.approx(result.score.value, abs=0.01)
    shown = Reference(Rig.load(folder / "rig.toml"), (8, 8)).panel.hologram(np.zeros((1, 8, 8)))[0]
    for name in ("slm.png", "slm.bmp"):
        bitmap = np.array(Image.open(folder / "masks" / name))
        assert bitmap.shape == (1200, 1920) and np.array_equal(bitmap[504:696, 864:1056], shown)
    loaded = photelm.Result.load(folder)
    assert loaded.summary() == result.summary() and len(repr(loaded)) < 1500
    assert {"masks", "detector-light", "learning", "photons", "misalignment", "detectors"} <= set(loaded.figures)


def test_a_trained_rig_is_never_tested_on_what_it_has_seen(trained):
    result, folder = trained
    digits, order = load_dataset("digits"), np.random.default_rng(0).permutation(len(Y))
    shuffled = digits.samples[order], digits.targets[order]
    again = photelm.run(shuffled, folder / "rig.toml", seed=5, settings={"camera.bit_depth": 10})
    assert set(order[again.test_rows]) == set(result.test_rows)
    assert again.score.value == pytest.approx(result.score.value, abs=0.01)
    with pytest.raises(PhotelmError, match="trained on 1,437 of the 1,797"):
        photelm.run("digits", result.rig, folds=3)


def test_a_rig_knows_its_training_samples_in_any_file():
    digits = load_dataset("digits")
    train = np.flatnonzero(~digits.is_test)
    rig = having_seen(RIG, digits, train)
    alone = Dataset("train", digits.samples[train], digits.targets[train])
    with pytest.raises(PhotelmError, match="trained on 1,437 of the 1,437"):
        pose_problems(alone, rigs=[rig])
    part = Dataset("part", digits.samples[:600], digits.targets[:600])
    tested = pose_problems(part, rigs=[rig])[0].split.test
    assert len(tested) > 50 and digits.is_test[tested].all()


def test_a_trained_result_opens_and_predicts_without_pytorch(trained):
    code = (
        "import sys, photelm\n"
        "from photelm.data import load_dataset; data = load_dataset('digits')\n"
        "model = photelm.Result.load(sys.argv[1]).model\n"
        "print((model.predict(data.samples[:200]) == data.targets[:200]).mean(), 'torch' in sys.modules)"
    )
    accuracy, imported = subprocess.check_output([sys.executable, "-c", code, trained[1]], text=True).split()
    assert float(accuracy) > 0.96 and imported == "False"


def test_the_trained_rig_works_on_a_virtual_bench(trained, tmp_path):
    data = IMAGES[:300], Y[:300]
    photelm.record(data, bench="virtual", rig=trained[1] / "rig.toml", out=tmp_path / "recording")
    assert photelm.fit(tmp_path / "recording").score.value > 0.93


def test_a_killed_training_resumes_to_the_same_mask_and_never_reads_a_test_sample():
    problem = pose_problems(load_dataset("digits"))[0]
    whole = train_optics(RIG, problem, Inputs.fit(problem, 0), epochs=3)

    def kill(stage, done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    samples, targets = problem.dataset.samples.copy(), problem.dataset.targets.copy()
    samples[problem.split.test], targets[problem.split.test] = 16 - samples[problem.split.test], 0
    problem = replace(problem, dataset=replace(problem.dataset, samples=samples, targets=targets))
    inputs, checkpoints = Inputs.fit(problem, 0), []
    with pytest.raises(KeyboardInterrupt):
        train_optics(RIG, problem, inputs, 0, 3, checkpoints, kill)
    assert not train_optics(RIG, problem, inputs, 1, 1, []).descent.resumed_at
    resumed = train_optics(RIG, problem, inputs, 0, 3, checkpoints)
    assert 1 < resumed.descent.resumed_at < 3
    assert np.array_equal(resumed.rig.arrays["embedding/mask"], whole.rig.arrays["embedding/mask"])
    forget(checkpoints)
    assert not any(map(Path.exists, checkpoints))


def test_random_labels_stay_at_chance_and_the_probabilities_know_it():
    labels = np.random.default_rng(0).permutation(Y)
    machine = PhotonicClassifier(RIG, train_optics=True, epochs=15).fit(IMAGES[:900], labels[:900])
    assert 0.06 < machine.score(IMAGES[900:], labels[900:]) < 0.14
    assert machine.predict_proba(IMAGES[900:]).max(axis=1).mean() < 0.2


def test_a_regression_on_a_table():
    x = np.random.default_rng(0).uniform(-1, 1, (1200, 6))
    y = np.column_stack([x[:, 0] * x[:, 1], np.abs(x[:, 2])])
    scores = [
        PhotonicRegressor(RIG, 9, train_optics=train, epochs=30).fit(x[:900], y[:900]).score(x[900:], y[900:])
        for train in (False, True)
    ]
    assert scores[0] < 0.5 and scores[1] > 0.6


def test_what_cannot_be_trained_is_refused():
    with pytest.raises(PhotelmError, match="--train-optics too"):
        photelm.run("digits", epochs=3)
    with pytest.raises(PhotelmError, match="at least 1"):
        photelm.run("digits", RIG, train_optics=True, epochs=0)
    with pytest.raises(PhotelmError, match="too few"):
        PhotonicClassifier(RIG, train_optics=True).fit(IMAGES[:12], Y[:12])
