"""The quick ways for large problems, against plain solves in double precision."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from photelm import Model, PhotonicRegressor
from photelm.evaluation import scoring
from photelm.readout import ReadoutTrainer, ridge, trainer
from photelm.readout.byte_sums import ByteSums
from photelm.readout.path import solve_near, solve_refined
from photelm.readout.sums import Sums


def counts(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    hidden = rng.standard_normal((rows, 12))
    light = np.abs(hidden @ rng.standard_normal((12, width)) + 1j) ** 2
    return rng.poisson(4 * light).clip(0, 255).astype(np.float32), np.tanh(hidden[:, :2] * hidden[:, 2:4])


def test_sums_of_bytes_are_those_of_double_precision():
    x, y = counts(9001, 530)
    y = y + np.linspace(1000, 1010, len(y))[:, None]  # far from zero, and drifting
    intake = ByteSums(Sums(530, 2), 0.5)
    for rows in (slice(0, 7), slice(7, None)):
        intake.add(x[rows].astype(np.uint8), y[rows])
        sums = intake.settled()
    assert sums.y_mean == pytest.approx(y.mean(axis=0), abs=1e-6)
    centered = 0.5 * (x - x.mean(axis=0, dtype=float))
    assert np.tril(sums.xx) == pytest.approx(np.tril(centered.T @ centered), rel=1e-11, abs=1e-5)
    assert sums.xy == pytest.approx(centered.T @ y, abs=1e-5 * np.abs(centered.T @ y).max())


def test_more_bright_rows_than_32_bits_can_sum():
    x = np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (140_000, 3), p=[0.001, 0.999])
    intake = ByteSums(Sums(3, 1), 1.0)
    intake.add(x, np.zeros((len(x), 1)))
    assert np.tril(intake.settled().xx) == pytest.approx(np.tril(np.cov(x.T, ddof=0)) * len(x), abs=1e-3)


def test_no_kind_of_processor_saturates():
    """Each family of kernels that this processor has is switched off in turn, down to plain C."""
    code = """if True:
        import numkong, numpy as np
        from photelm.readout.byte_sums import ByteSums
        from photelm.readout.sums import Sums
        x = np.random.default_rng(0).choice(np.array([0, 254, 255], np.uint8), (4096, 520), p=[0.02, 0.08, 0.9])
        centered = x - x.mean(axis=0)
        for family in [None, *(name for name, on in reversed(numkong.get_capabilities().items()) if on)]:
            if family not in (None, "serial"):
                numkong.disable_capability(family)
            intake = ByteSums(Sums(520, 1), 1.0)
            intake.add(x, np.zeros((4096, 1)))
            assert np.abs(np.tril(intake.settled().xx - centered.T @ centered)).max() < 1e-5, family
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("rank", [400, 15])
def test_one_factorization_gives_every_penalty_near_it(rank):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((900, rank)) / np.arange(1, rank + 1) @ rng.standard_normal((rank, 400))
    y = np.column_stack([np.sin(x[:, :2]), -np.sin(x[:, :2]).sum(axis=1), np.zeros(900)])  # dependent, as classes are
    matrix, right = x.T @ x, x.T @ y
    penalties = matrix.trace() / 400 * np.logspace(-5, 3, 9)
    exact = np.array([np.linalg.solve(matrix + penalty * np.eye(400), right) for penalty in penalties])
    lower = np.asfortranarray(np.tril(matrix))
    errors = x @ (solve_near(lower, right, penalties, 300 * penalties[0]) - exact)
    assert np.sqrt(np.mean(errors**2, axis=1)).max() < 3e-3
    assert solve_refined(lower, right, penalties[3]) == pytest.approx(exact[3], abs=1e-9 * np.abs(exact[3]).max())
    assert rank == 400 or solve_refined(lower, right, 1e-6 * penalties[0]) is None


@pytest.mark.parametrize(("scaling", "error"), [("none", 1e-5), ("feature", 1e-5), ("sqrt", 5e-3)])
@pytest.mark.parametrize("for_good", [False, True])
def test_a_streamed_readout_of_bytes_is_scikit_learns(monkeypatch, scaling, error, for_good):
    x, y = counts(6000, 320)

    def trained(quick):
        monkeypatch.setattr(trainer, "KEPT_ROWS", 500)
        monkeypatch.setattr(ridge, "_LEAST_LARGE", 100 if quick else 10**6)
        own = ReadoutTrainer(scaling, as_bytes=quick)
        for rows in np.array_split(np.arange(6000), 9):
            own.add(x[rows], y[rows])
        return own.finish(for_good)

    quick, plain = trained(True), trained(False)
    assert quick.penalty == pytest.approx(plain.penalty, rel=1e-2)
    assert quick.validation.losses == pytest.approx(plain.validation.losses[-len(quick.validation.losses) :], rel=5e-3)
    scaled = {"none": x, "feature": x / x.std(axis=0, dtype=float), "sqrt": np.sqrt(x)}[scaling].astype(float)
    peer = Ridge(quick.penalty).fit(scaled, y).predict(scaled)
    assert np.sqrt(np.mean((quick.scores(x) - peer) ** 2)) < error


def test_validation_goes_on_downward_while_the_least_penalty_is_the_best(monkeypatch):
    monkeypatch.setattr(trainer, "KEPT_ROWS", 500)
    monkeypatch.setattr(ridge, "_LEAST_LARGE", 100)
    x = np.random.default_rng(0).standard_normal((3000, 200)) * np.logspace(0, -3, 200)
    own = ReadoutTrainer()
    own.add(x, 1000 * x[:, -1])
    readout = own.finish()
    assert len(readout.validation.penalties) == 32 and readout.validation.losses.argmin() == 0


@pytest.mark.parametrize("outlier", [0, 1e7])
@pytest.mark.parametrize("large", [False, True])
def test_folds_by_subtraction_score_as_folds_that_are_fitted_anew(monkeypatch, outlier, large):
    monkeypatch.setattr(ridge, "_LEAST_LARGE", 50 if large else 10**6)
    monkeypatch.setattr(ridge, "_SIZE_PER_TARGET", 10)
    monkeypatch.setattr(ridge, "_SMALL_PRODUCT", 0)  # single precision, in which a subtraction can go wrong
    (x, y), folds = counts(600, 80), np.arange(600) % 5
    x[0, 0] += outlier  # it makes up nearly all of the sums, and lies in the first fold
    own = ReadoutTrainer(penalty=300.0 if outlier else None)
    own.add(x, y, folds)
    found = own.validation()
    peer = Ridge(found.penalties[found.losses.argmin()])
    first = peer.fit(x[folds > 0].astype(float), y[folds > 0]).predict(x[folds == 0].astype(float))
    assert found.answers[1:120] == pytest.approx(first[1:], abs=2e-3)
    assert found.n_rows == 600
    assert (len(found.penalties) < 32) == (large or bool(outlier))


@pytest.mark.parametrize("rows", [200, 330, 360, 900], ids=["dual", "folds-short-of-rows", "folds-square", "primal"])
def test_about_as_many_rows_as_features_need_no_slow_reduction_and_score_as_scikit_learn(monkeypatch, rows):
    monkeypatch.setattr(ridge, "_LEAST_LARGE", 50)
    monkeypatch.setattr(ridge, "_SIZE_PER_TARGET", 10)
    monkeypatch.setattr(ridge, "_SMALL_PRODUCT", 0)
    monkeypatch.delattr(ridge, "_solve_all")
    (x, y), folds = counts(rows, 288), np.arange(rows) % 5
    own = ReadoutTrainer()
    own.add(x, y, folds)
    found = own.validation()
    answers = [
        cross_val_predict(Ridge(each), x.astype(float), y, cv=PredefinedSplit(folds)) for each in found.penalties
    ]
    assert found.losses == pytest.approx([np.mean((each - y) ** 2 / y.var(axis=0)) for each in answers], rel=3e-3)


def test_rounded_roots_are_rounded_in_prediction_too(monkeypatch, tmp_path):
    """With one input, the readout learns from the rounding itself, so exact roots would then mislead it."""
    x = np.random.default_rng(1).random((3000, 1))
    errors = []
    for kept in (2000, 1999):
        for module in (trainer, scoring):
            monkeypatch.setattr(module, "KEPT_ROWS", kept)
        fitted = PhotonicRegressor(settings={"camera.pixels": [32, 32]}).fit(x[:2000], np.sin(6 * x[:2000, 0]))
        fitted.model_.save(tmp_path / "model.npz")
        model = Model.load(tmp_path / "model.npz")
        assert model.readout.in_steps == (kept < 2000)
        errors.append(np.std(model.predict(x[2000:]) - np.sin(6 * x[2000:, 0])))
    assert errors[1] / errors[0] == pytest.approx(0.95, abs=0.12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("are_classes", [True, False])
def test_a_search_among_many_targets_finds_as_good_a_penalty_as_trying_all(monkeypatch, seed, are_classes):
    # A few features of a far larger scale give the loss two valleys, or put its floor far down.
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(13_000, 60)), rng.normal(size=(60, 50))
    weights[5:] *= (0.03, 0.3)[seed % 2]
    targets = x @ weights + rng.normal(0, (0.01, 1, 4)[seed % 3], (13_000, 50))
    targets = targets.argmax(axis=1) if are_classes else targets
    x[:, :5] *= 10 ** rng.uniform(1, 3)

    def validation():
        own = ReadoutTrainer(classes=np.arange(50) if are_classes else None)
        own.add(x, targets)
        return own.validation()

    searched = validation()
    monkeypatch.setattr("photelm.readout.trainer._MANY_TARGETS", 1000)
    whole = validation()
    assert len(searched.penalties) <= 3 < len(whole.penalties)
    assert searched.loss == pytest.approx(whole.loss, rel=2e-3)
