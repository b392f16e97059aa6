"""A simulated rig in front of a readout, and the setup that it stands for."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from photelm import Rig
from photelm.common.archive import load_archive, save_archive
from photelm.encoding import fit_encoding
from photelm.model import FeatureMap
from photelm.model.setup import Setup

from support import SMALL, blobs

SAMPLES = blobs(40)[0]
RIG = Rig.load("free-space").with_settings(SMALL)
ENCODING = fit_encoding(SAMPLES, 0)


@pytest.fixture(scope="module")
def front():
    return FeatureMap.fit(RIG, ENCODING, SAMPLES, seed=0)


def features(front, samples=SAMPLES, rows=None):
    return np.concatenate(list(front.stream(samples, rows))).astype(float)


def test_a_sample_has_one_answer_in_any_company_but_each_row_has_its_own_noise(front):
    assert np.abs(features(front, SAMPLES[[7, 3]]) - features(front)[[7, 3]]).max() <= 1  # rounding
    first, second = features(front, SAMPLES[[7, 7]], rows=np.arange(2))
    assert np.any(first != second) and np.corrcoef(first, second)[0, 1] > 0.99


def test_half_the_exposure_gives_half_the_counts(front):
    full, half = features(front), features(front.at(front.exposure / 2))
    is_linear = (full > 30) & (full < 200)
    assert np.polyfit(full[is_linear], half[is_linear], 1)[0] == pytest.approx(0.5, rel=0.03)


def test_a_map_that_is_built_like_another_equals_a_fresh_one(front):
    rig = RIG.with_settings({"camera.bit_depth": 6})
    reused, fresh = (FeatureMap.fit(rig, ENCODING, SAMPLES, 0, like) for like in (front, None))
    assert reused.compiled is front.compiled
    assert np.array_equal(features(reused), features(fresh))


def test_a_map_reaches_a_worker_without_its_compiled_optics(front):
    sent = pickle.loads(pickle.dumps(front))
    assert sent.compiled is None
    assert np.array_equal(features(sent), features(front))


def test_a_stored_setup_is_the_same(front, tmp_path):
    setup = replace(Setup.simulated(front), corner=[4, 8], tables="abc")
    save_archive(tmp_path / "setup.npz", {"format": 1, "setup": setup.to_tree()})
    loaded = Setup.from_tree(load_archive(tmp_path / "setup.npz", 1)["setup"])
    assert setup.difference(loaded) is None
    assert (loaded.exposure, loaded.corner, loaded.tables) == (front.exposure, [4, 8], "abc")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"bit_depth": 12}, "a bit depth of 12"),
        ({"corner": [5, 8]}, "a camera region at [5, 8]"),
        ({"tables": "xyz"}, "another look-up table"),
        ({"encoding": fit_encoding(2 * SAMPLES, 0)}, "another encoding"),
        ({"rig": RIG.with_settings({"laser.wavelength": "633 nm"})}, "another rig: laser.wavelength"),
        ({"rig": RIG.built(1), "seed": 1}, "another mask, from seed 1"),
    ],
)
def test_a_setup_says_how_another_differs(front, change, words):
    setup = replace(Setup.simulated(front), corner=[4, 8], tables="abc")
    assert setup.difference(replace(setup, **change)).startswith(words)


def test_a_brighter_laser_is_the_same_setup(front):
    setup = Setup.simulated(front)
    assert setup.difference(replace(setup, rig=RIG.with_settings({"laser.power": "1 W"}), exposure=1e-6)) is None
