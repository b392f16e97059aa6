"""A rig's drift, flicker, intensity noise and gamma, in simulations and on the virtual bench."""

from pathlib import Path

import numpy as np
import pytest

import photelm
from photelm import PhotelmError, Rig
from photelm.data import load_dataset
from photelm.lab import BenchFile, open_station
from photelm.optics import Drift
from photelm.simulation import Reference, choose_exposure
from photelm.simulation.moments import Moments

from support import BENCH_RIG, SMALL, patterns, relative_error, simulator

QUIET = {"camera.shot_noise": False, "camera.read_noise": 0, "camera.bit_depth": 16}
SPECKLE = Rig.load("scattering").with_settings({"slm.active_area": [56, 56], "camera.pixels": [24, 24]} | QUIET)
DIGITS = load_dataset("digits")


def exposed(rig, shown):
    own = simulator(rig, shown.shape[1:])
    return own.at(0.3 * choose_exposure(own, patterns(16, shown.shape[1:]))[0].exposure)


def test_the_speckle_loses_its_correlation_along_a_gaussian(tmp_path):
    np.save(tmp_path / "t.npy", np.random.default_rng(0).normal(size=(1024, 784, 2)) @ [1, 1j])
    medium = [{"kind": "transmission-matrix", "file": str(tmp_path / "t.npy")}]
    parts = {"slm": {"active_area": [56, 56]}, "elements": medium, "camera": {"pixels": [32, 32]}}
    rig, times = Rig.from_dict(parts | {"drift": {"time": 100}}), np.array([0, -30, -60, -100, -200.0])
    shown = patterns(1, (7, 7)).repeat(5, axis=0)
    frames = exposed(rig.with_settings(QUIET), shown).features(shown, np.arange(5), times)
    assert np.corrcoef(frames)[0] == pytest.approx(np.exp(-((times / 100) ** 2)), abs=0.07)


@pytest.mark.parametrize("more", [{}, {"slm.crosstalk": 0.6}, {"slm.unmodulated": 0.05, "embedding.block": 4}])
def test_flicker_is_another_phase_scale_in_each_frame(more):
    rig = Rig.load("free-space").with_settings(SMALL | more)
    shown, stretches = patterns(2), np.array([0.95, 1.04], np.float32)
    found = simulator(rig.with_settings({"slm.flicker": 0.02})).optics(shown, Moments(stretches, None, 0))
    for frame, pattern, stretch in zip(found, shown, stretches.tolist(), strict=True):
        plain = Reference(rig.with_settings({"slm.phase_scale": stretch}).built(), (4, 4))
        assert relative_error(frame, plain.power(pattern[None])[0]) < 5e-3


@pytest.mark.parametrize("settings", [{}, {"camera.frames": 4}, {"camera.binning": 8}])
def test_the_lasers_noise_is_common_to_a_frame_and_averages_out(settings):
    shown = patterns(1).repeat(1500, axis=0)
    features = exposed(SPECKLE.with_settings({"laser.intensity_noise": 0.05} | settings), shown).features(
        shown, np.arange(1500)
    )
    power = features.sum(axis=1) / features.sum(axis=1).mean()
    assert power.std() == pytest.approx(0.05 / settings.get("camera.frames", 1) ** 0.5, rel=0.06)
    assert relative_error(features[0] / power[0], features[1] / power[1]) < 1e-3


@pytest.mark.parametrize("gamma", [0.45, 2.2])
def test_gamma_is_a_power_law_that_keeps_the_saturation(gamma):
    shown, ids = patterns(32), np.arange(32)
    linear, counts = choose_exposure(simulator(SPECKLE), shown)
    bent = choose_exposure(simulator(SPECKLE.with_settings({"camera.gamma": gamma})), shown)[0]
    assert bent.exposure == pytest.approx(linear.exposure, rel=0.01)
    assert relative_error(bent.at(linear.exposure).expose(shown, ids), 65535 * (counts / 65535) ** gamma) < 1e-3


@pytest.mark.parametrize("preset", ["free-space", "dmd"])
def test_the_virtual_bench_drifts_as_the_simulation_does(preset):
    small = (
        SMALL
        | {"slm.pixels": [80, 100]}
        | ({"glass.diameter": 4e-4, "glass.distance": 4e-3} if preset == "dmd" else {})
    )
    rig, shown = Rig.load(preset).with_settings(small | QUIET | {"drift.time": 1e4}), patterns(1, (7, 7))
    own = exposed(rig, shown)
    with open_station(BenchFile(), rig) as station:
        station.exposure, station.wait, station.flush = own.exposure, 0, 0
        station.clock.sleep(1e4 - station.clock.now())
        seen = station.expose(shown).reshape(1, -1)
    assert relative_error(own.features(shown, np.arange(1), np.array([1e4])), seen) < 0.01
    assert relative_error(own.features(shown, np.arange(1)), seen) > 0.2


def test_a_recordings_clock():
    train, test = np.arange(0, 80), np.arange(90, 110)
    mixed, later = (Drift(sample_time=2, order=order).times(train, test, 0) for order in ("shuffled", "test-last"))
    assert sorted(mixed[np.r_[train, test]]) == list(range(-198, 1, 2)) and mixed[test].min() < np.median(mixed[train])
    assert later[train].max() < later[test].min()


def test_run_and_sweep_agree_on_what_the_faults_cost():
    faults = {"slm.flicker": 0.02, "laser.intensity_noise": 0.05, "drift.time": 150, "drift.order": "test-last"}
    rig = BENCH_RIG.with_settings(faults)
    steady, drifting = (photelm.run(DIGITS, own).metrics["accuracy"] for own in (BENCH_RIG, rig))
    swept = photelm.sweep(DIGITS, rig, vary={"camera.gamma": [1, 0.5]}, repeats=1)
    assert steady > drifting + 0.03 > 0.3
    assert next(point.score.test for point in swept.points if point.labels.get("camera.gamma") == 1) == drifting


def test_check_measures_the_faults_into_a_rig(photelm):
    faults = {"laser.intensity_noise": 0.02, "slm.flicker": 0.01, "camera.gamma": 0.7, "drift.time": 400}
    BENCH_RIG.save("meant.toml")
    BENCH_RIG.with_settings(faults).save("real.toml")
    BENCH_RIG.save("sound.toml")
    for name in ("real", "sound"):
        Path(f"{name}-bench.toml").write_text(f"[virtual]\nrig = '{name}.toml'\n")
        photelm("check", "--bench", f"{name}-bench.toml", "--rig", "meant.toml", "--out", name)
    found, sound = (Rig.load(f"{name}/rig.toml") for name in ("real", "sound"))
    measured = found.laser.intensity_noise, found.slm.flicker, found.camera.gamma, found.drift.time
    assert measured == pytest.approx(tuple(faults.values()), rel=0.2)
    assert sound.with_settings({"drift.sample_time": 0.2, "name": BENCH_RIG.name}) == BENCH_RIG


def test_a_flickering_bench_still_records(tmp_path):
    rig = BENCH_RIG.with_settings({"slm.flicker": 0.02})
    assert photelm.record(DIGITS, rig, bench="virtual", out=tmp_path, samples=256).done == 256


def test_drift_is_refused_where_it_would_have_no_effect():
    with pytest.raises(PhotelmError, match="a forecast does not simulate drift"):
        photelm.forecast(np.sin(np.arange(500) / 5), settings={"drift.time": 10})
    with pytest.raises(PhotelmError, match="an estimator does not simulate drift"):
        photelm.PhotonicClassifier(rig=BENCH_RIG.with_settings({"drift.time": 10})).fit(DIGITS.samples, DIGITS.targets)
