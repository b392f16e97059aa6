import numpy as np
import pytest
from scipy.special import expit

from photelm.model.probes import Probes
from photelm.readout import Readout, Validation

PLAIN = Readout(np.eye(3), np.zeros(3), "none", penalty=1.0)  # its scores are the features
TRUE = np.random.default_rng(0).normal(size=(400, 3))


def taken(count, seed, noise=0.2):
    return TRUE + np.random.default_rng(seed).normal(0, noise, (count, *TRUE.shape))


PROBES = Probes(np.zeros((len(TRUE), 2, 2)), taken(4, seed=1))


def test_the_difference_is_an_offset_without_the_noise():
    assert PROBES.difference(PLAIN, taken(1, seed=2)[0] + 0.3) == pytest.approx(0.3, rel=0.07)


def test_noise_alone_is_no_sure_difference_but_an_offset_or_more_noise_is():
    assert [PROBES.sure_difference(PLAIN, taken(4, seed)) for seed in range(2, 7)] == [0] * 5
    assert PROBES.sure_difference(PLAIN, taken(4, seed=2) + 0.3) == pytest.approx(0.3, rel=0.07)
    assert PROBES.sure_difference(PLAIN, taken(4, seed=2, noise=0.4)) > np.sqrt(0.4**2 - 0.2**2) * 0.9


def test_a_regression_at_its_limit_errs_by_just_under_5_percent_more():
    validation = Validation(np.ones(1), losses=np.array([0.04]), accuracies=None, n_rows=100)
    readout = Readout(np.eye(3), np.zeros(3), "none", 1.0, validation=validation)
    error = np.sqrt(0.04)  # the targets have a variance of about 1
    assert 1.04 < np.hypot(error, PROBES.limit(readout)) / error < 1.05


def test_a_classifier_at_its_limit_loses_no_more_than_a_point_of_accuracy():
    rng = np.random.default_rng(0)
    log_odds = rng.uniform(-10, 10, 200_000)
    is_second = rng.random(len(log_odds)) < expit(log_odds)
    accuracy = np.mean((log_odds > 0) == is_second)
    validation = Validation(np.ones(1), np.ones(1), np.array([accuracy]), len(log_odds))
    readout = Readout(np.eye(2), np.zeros(2), "none", 1.0, np.arange(2), sharpness=5, validation=validation)
    errors = rng.normal(0, PROBES.limit(readout), (2, len(log_odds)))
    disturbed = log_odds + readout.sharpness * (errors[1] - errors[0])
    assert 0.003 < accuracy - np.mean((disturbed > 0) == is_second) < 0.01
